//! A server cannot touch other processes, and none of its own outlives the gateway.

use std::fs;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use hostward_sandbox::{Plan, Tier};
use rustix::process::{Pid, Signal, getsid, kill_process};

use crate::support::{CONTROL, LANDLOCK, Machine, NAMESPACES, SETUPS, Setup, eventually, programs};

#[tokio::test]
async fn only_listed_variables_are_seen() {
    for setup in SETUPS {
        let machine = Machine::new();
        let mut plan = machine.plan();
        plan.env.insert("TOKEN".into(), "mine".into());
        let mut server = setup.start(&plan).await;
        assert_eq!(server.can(&["variable", "TOKEN"]).await, "mine");
        assert!(std::env::var("CARGO_MANIFEST_DIR").is_ok());
        server.expect(false, &["variable", "CARGO_MANIFEST_DIR"]).await;
        for file in ["environ", "cmdline"] {
            server.is_kept_from(&["read", &format!("/proc/{}/{file}", std::process::id())]).await;
        }
        server.can(&["read", "/proc/self/status"]).await;
    }
}

#[tokio::test]
async fn a_server_inherits_only_its_three_pipes() {
    in_each_tier(async |setup| {
        let machine = Machine::new();
        let script = "for n in $(seq 0 99); do [ -L /proc/$$/fd/$n ] && readlink /proc/$$/fd/$n; done | cut -c1-4 | xargs";
        assert_eq!(setup.start(&shell(&machine, script)).await.line().await, "pipe pipe pipe", "{setup:?}");
    })
    .await;
}

#[tokio::test]
async fn a_server_signals_and_traces_no_outsider() {
    // Yama alone keeps an ordinary user's process from tracing its parent.
    let yama =
        fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").is_ok_and(|scope| scope.trim() != "0");
    let can_trace = !yama || rustix::process::geteuid().is_root();
    for setup in SETUPS {
        let machine = Machine::new();
        let mut server = setup.start(&machine.plan()).await;
        let parent = server.can(&["parent"]).await;
        server.is_kept_from(&["signal", &std::process::id().to_string()]).await;
        // With namespaces and an older Landlock the parent is the sandbox's own process 1, which can only end it.
        let is_open = setup.0 != Tier::Landlock && server.spawned.enforcement.landlock_abi < 6;
        server.expect(is_open, &["signal", &parent]).await;
        server.expect(setup.is_off() && can_trace, &["trace", &parent]).await;
        server.is_kept_from(&["read", &format!("/proc/{parent}/environ")]).await;
        server.can(&["shell", "sleep 60 & kill $!"]).await;
    }
}

#[tokio::test]
async fn the_launcher_exits_as_the_server_did() {
    for setup in [NAMESPACES, LANDLOCK, CONTROL] {
        let machine = Machine::new();
        let mut exits = setup.start(&shell(&machine, "exit 7")).await;
        assert_eq!(exits.spawned.child.wait().await.unwrap().code(), Some(7));
        let mut dies = setup.start(&shell(&machine, "kill $$")).await;
        assert_eq!(dies.spawned.child.wait().await.unwrap().signal(), Some(15));
    }
}

#[tokio::test]
async fn the_launcher_is_out_of_reach_of_the_gateways_terminal() {
    let machine = Machine::new();
    let server = CONTROL.start(&machine.plan()).await;
    let launcher = Pid::from_raw(server.spawned.child.id().unwrap().cast_signed());
    assert_eq!(getsid(launcher).ok(), launcher);
}

#[tokio::test]
async fn nothing_outlives_a_gateway_that_is_killed() {
    in_each_tier(async |setup| {
        let machine = Machine::new();
        let mut gateway =
            Command::new(&programs()[1]).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        let request = format!("host\t{:?}\t{}\t{}\n", setup.0, machine.path("server"), family(&machine));
        gateway.stdin.as_ref().unwrap().write_all(request.as_bytes()).unwrap();
        until_family_is(3, &machine).await;
        gateway.kill().unwrap();
        gateway.wait().unwrap();
        until_family_is(0, &machine).await;
    })
    .await;
}

#[tokio::test]
async fn nothing_outlives_a_server_however_it_is_stopped() {
    let stop = async |setup: Setup, how: &str| {
        let machine = Machine::new();
        let server = setup.start(&shell(&machine, &family(&machine))).await;
        until_family_is(3, &machine).await;
        let (mut child, guard) = (server.spawned.child, server.spawned.guard);
        let launcher = Pid::from_raw(child.id().unwrap().cast_signed()).unwrap();
        match how {
            "drop" => drop(guard),
            "term" => kill_process(launcher, Signal::TERM).unwrap(),
            _ => child.start_kill().unwrap(),
        }
        tokio::time::timeout(crate::support::PATIENCE / 2, child.wait()).await.unwrap().unwrap();
        assert!(how == "kill" || living(&machine) == 0, "{setup:?} {how}");
        until_family_is(0, &machine).await;
    };
    in_each_tier(async |setup| {
        tokio::join!(stop(setup, "drop"), stop(setup, "term"), stop(setup, "kill"));
    })
    .await;
}

#[tokio::test]
async fn a_server_may_tidy_up_and_its_strays_end_with_it() {
    in_each_tier(async |setup| {
        let machine = Machine::new();
        let script =
            format!("trap 'echo tidied; exit 0' TERM; setsid {} & echo ready; wait", stubborn(&machine));
        let mut server = setup.start(&shell(&machine, &script)).await;
        server.line().await;
        until_family_is(1, &machine).await;
        let launcher = Pid::from_raw(server.spawned.child.id().unwrap().cast_signed()).unwrap();
        kill_process(launcher, Signal::TERM).unwrap();
        assert_eq!(server.line().await, "tidied");
        assert!(server.spawned.child.wait().await.unwrap().success());
        assert_eq!(living(&machine), 0);
    })
    .await;
}

#[test]
fn all_of_it_holds_for_a_user_who_is_not_root() {
    Machine::new().rerun_as_user(&["files::", "network::", "processes::", "--skip", "not_root"], &[]);
}

async fn in_each_tier(test: impl AsyncFn(Setup)) {
    tokio::join!(test(NAMESPACES), test(LANDLOCK), test(CONTROL));
}

fn shell(machine: &Machine, script: &str) -> Plan {
    Plan { program: "sh".into(), args: vec!["-c".into(), script.into()], ..machine.plan() }
}

/// A process that ignores SIGTERM and the end of its input. Its last argument marks it as this machine's.
fn stubborn(machine: &Machine) -> String {
    format!("sh -c 'trap \"\" TERM; sleep 100; true' {}", machine.path("member"))
}

/// Three of those: an orphan, one in a session and group of its own, and one behind a shell.
fn family(machine: &Machine) -> String {
    let member = stubborn(machine);
    format!("({member} &); setsid {member} & {member}; true")
}

fn living(machine: &Machine) -> usize {
    let mark = format!("\0{}\0", machine.path("member"));
    let lines = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .flat_map(|entry| fs::read_to_string(entry.path().join("cmdline")));
    lines.filter(|line| line.ends_with(&mark)).count()
}

async fn until_family_is(size: usize, machine: &Machine) {
    eventually(&format!("{size} processes"), || living(machine) == size).await;
}
