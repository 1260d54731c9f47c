//! Grants, and what stays protected inside them.

use std::fs;
use std::os::unix::fs::symlink;

use hostward_sandbox::{Error, Plan, Tier};

use crate::support::{LANDLOCK, Machine, NAMESPACES, SETUPS, Setup};

#[tokio::test]
async fn a_server_has_its_grants_and_nothing_else() {
    for setup in SETUPS {
        let machine = Machine::new();
        let (manual, diary) = (machine.file("docs/manual", "manual"), machine.file("private/diary", "diary"));
        let config = machine.file("user/config/hostward.toml", "config");
        let neighbour = machine.file("user/state/servers/other/home/data", "data");
        let mut plan = machine.plan();
        plan.policy.read.push(machine.path("docs").into());
        plan.policy.write.push(machine.folder("work").into());
        let mut server = setup.start(&plan).await;

        assert_eq!(server.can(&["read", &manual]).await, "manual");
        server.can(&["write", &machine.path("work/new")]).await;
        assert_eq!(fs::read_to_string(machine.path("work/new")).unwrap(), "written");
        server.can(&["link", &diary, &machine.path("work/link")]).await;
        server.is_kept_from(&["read", &machine.path("work/link")]).await;
        server.is_kept_from(&["read", &machine.path("work/../private/diary")]).await;
        server.is_kept_from(&["hard-link", &manual, &machine.path("work/hard")]).await;
        for outside in [&diary, &config, &neighbour] {
            server.is_kept_from(&["read", outside]).await;
        }
        for fixed in [&manual, &diary, &config, &neighbour] {
            server.is_kept_from(&["truncate", fixed]).await;
            server.is_kept_from(&["write", fixed]).await;
        }
        server.is_kept_from(&["write", &machine.path("new")]).await;
    }
}

#[tokio::test]
async fn the_home_lasts_and_the_temporary_folder_does_not() {
    for setup in [NAMESPACES, LANDLOCK] {
        let machine = Machine::new();
        let plan = machine.plan();
        let mut first = setup.start(&plan).await;
        first.can(&["shell", "echo kept >$HOME/note && echo lost >$TMPDIR/note 2>/dev/null"]).await;
        assert!(first.spawned.child.wait().await.unwrap().success());
        assert_eq!(fs::read_dir(plan.folder.join("tmp")).into_iter().flatten().count(), 0);
        let mut second = setup.start(&plan).await;
        assert_eq!(second.can(&["shell", "cat $HOME/note; ls $TMPDIR | grep note; true"]).await, "kept\\n");
    }
}

#[tokio::test]
async fn config_and_state_are_masked_in_a_folder_that_may_be_read() {
    for setup in SETUPS {
        let machine = Machine::new();
        let config = machine.file("user/config/hostward.toml", "config");
        let key = machine.file("user/state/key", "key");
        let others = [machine.file("user/config/editor.toml", "x"), machine.file("user/notes/today", "x")];
        let mut plan = machine.plan();
        plan.policy.read.push(machine.path("user").into());
        let mut server = setup.start(&plan).await;

        for other in &others {
            server.can(&["read", other]).await;
        }
        server.can(&["write", "in-my-home"]).await;
        server.is_kept_from(&["read", &key]).await;
        server.is_kept_from(&["read", &config]).await;
        // As an editor saves, and as the first pin appears.
        fs::rename(machine.file("user/config/saved", "newer"), &config).unwrap();
        server.is_kept_from(&["read", &config]).await;
        server.is_kept_from(&["read", &machine.file("user/config/hostward.lock", "pins")]).await;
    }
}

#[tokio::test]
async fn config_and_state_are_masked_or_refused_in_a_folder_that_may_be_written() {
    for setup in SETUPS {
        let machine = Machine::new();
        let config = machine.file("user/config/hostward.toml", "config");
        let key = machine.file("user/state/key", "key");
        let mut plan = machine.plan();
        plan.policy.write.push(machine.path("").into());
        if setup.0 == Tier::Landlock {
            assert!(matches!(refusal(setup, &plan).await, Error::Exposes { .. }));
            continue;
        }
        let mut server = setup.start(&plan).await;

        server.can(&["write", &machine.path("user/new")]).await;
        for protected in [&config, &key] {
            server.is_kept_from(&["read", protected]).await;
            server.is_kept_from(&["write", protected]).await;
        }
        server.is_kept_from(&["write", &machine.path("user/config/hostward.lock")]).await;
        for folder in ["user/config", "user/state", "user"] {
            server
                .is_kept_from(&["rename", &machine.path(folder), &machine.path(&format!("{folder}-moved"))])
                .await;
        }
    }
}

#[tokio::test]
async fn grants_that_cannot_be_honoured_are_refused_by_name() {
    let machine = Machine::new();
    machine.file("user/config/hostward.toml", "config");
    symlink(machine.folder("private"), machine.folder("work") + "/planted").unwrap();
    symlink(machine.folder("user/state"), machine.path("alias")).unwrap();
    for (read, write, expected) in [
        ("work", "user/config", "hostward.toml, which servers must not reach"),
        ("user/state/servers", "work", "state, which servers must not reach"),
        ("alias", "work", "state, which servers must not reach"),
        ("missing", "work", "missing: No such file"),
        ("work/planted", "work", "the server could have made the link"),
    ] {
        let mut plan = machine.plan();
        plan.policy.read.push(machine.path(read).into());
        plan.policy.write.push(machine.path(write).into());
        for setup in [NAMESPACES, LANDLOCK] {
            let message = refusal(setup, &plan).await.to_string();
            assert!(message.contains(expected) && message.contains("[servers.notes.sandbox]"), "{message}");
        }
    }
}

#[tokio::test]
async fn a_link_to_the_config_cannot_be_replaced() {
    let machine = Machine::new();
    let link = machine.folder("work/settings") + "/hostward.toml";
    symlink(machine.file("dotfiles/hostward.toml", "config"), &link).unwrap();
    let mut plan = machine.plan();
    plan.policy.protected.push(link.clone().into());
    plan.policy.write.push(machine.path("work").into());
    let mut server = NAMESPACES.start(&plan).await;
    server.is_kept_from(&["read", &link]).await;
    server.is_kept_from(&["shell", &format!("rm {link}")]).await;
}

async fn refusal(setup: Setup, plan: &Plan) -> Error {
    setup.sandbox().spawn(plan).await.expect_err("it must be refused")
}
