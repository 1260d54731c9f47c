//! `hooks install` and `hooks remove`.

use std::fs;

use serde_json::{Value, json};

use super::{CLAUDE, CODEX, hooks_file, status};
use crate::support::{Home, Running};

const OWN: &str = "\u{feff}{\r\n  // Mine.\r\n  \"env\": { \"API_KEY\": \"made-up-7Qx2LmV9cRt4Kp8Z\" },\r\n  \"hooks\": {\r\n    \
    \"PreToolUse\": [\r\n      // Lint first.\r\n      { \"hooks\": [{ \"type\": \"command\", \"command\": \"lint\" }] }\r\n    ]\r\n  }\r\n}\r\n";

#[test]
fn installing_keeps_the_users_own_and_removing_restores_every_byte() {
    let (home, file) = (Home::new(), hooks_file(CLAUDE));
    home.write(file, OWN);
    home.run(&["hooks", "install", CLAUDE]).exits(1).says("+").notes("--yes").lacks("7Qx2LmV9cRt4Kp8Z");
    home.run(&["hooks", "install", CLAUDE, "--dry-run"]).ok().says("hook claude-code");
    assert_eq!(home.read(file), OWN);
    home.run(&["hooks", "install", CLAUDE, "--yes"]).ok().says("not plain JSON at line 2");
    home.run(&["hooks", "status"]).ok().says("not running here").says("Claude Code ignores");
    let installed = home.read(file);
    assert!(
        ["// Mine.\r\n", "// Lint first.\r\n", "\"lint\""].iter().all(|kept| installed.contains(kept)),
        "{installed}"
    );
    home.run(&["hooks", "install", CLAUDE, "--yes"]).ok().says("already");
    assert_eq!(home.read(file), installed);
    home.run(&["hooks", "remove", CLAUDE, "--yes"]).ok();
    assert_eq!(home.read(file), OWN);
    home.run(&["hooks", "remove", CLAUDE, "--yes"]).ok().says("no hooks");
}

#[test]
fn later_edits_stay_with_or_without_the_state() {
    for loses_state in [false, true] {
        let (home, file) = (Home::new(), hooks_file(CODEX));
        home.run(&["hooks", "install", CODEX, "--yes"]).ok();
        let mut settings: Value = serde_json::from_str(&home.read(file)).unwrap();
        let own = json!({ "hooks": [{ "type": "command", "command": "lint" }] });
        settings["hooks"]["PreToolUse"].as_array_mut().unwrap().push(own.clone());
        home.write(file, settings.to_string());
        if loses_state {
            fs::remove_dir_all(home.path(Home::STATE)).unwrap();
        }
        home.run(&["uninstall", "--yes", "--delete-state"]).ok().says("Removed the hooks from Codex");
        assert_eq!(
            serde_json::from_str::<Value>(&home.read(file)).unwrap(),
            json!({ "hooks": { "PreToolUse": [own] } })
        );
        assert!(!home.path(Home::STATE).exists());
    }
}

#[test]
fn a_hook_that_shares_its_group_or_was_narrowed_is_noticed_and_comes_out() {
    let (home, file) = (Home::new(), hooks_file(CLAUDE));
    home.run(&["hooks", "install", CLAUDE, "--yes"]).ok();
    let mut settings: Value = serde_json::from_str(&home.read(file)).unwrap();
    let (group, own) =
        (&mut settings["hooks"]["PreToolUse"][0], json!({ "type": "command", "command": "lint" }));
    group["hooks"].as_array_mut().unwrap().insert(0, own.clone());
    group["matcher"] = "Bash".into();
    home.write(file, settings.to_string());
    home.run(&["hooks", "status"]).ok().says("a `matcher` keeps them");
    home.run(&["hooks", "remove", CLAUDE, "--yes"]).ok();
    assert_eq!(
        serde_json::from_str::<Value>(&home.read(file)).unwrap(),
        json!({ "hooks": { "PreToolUse": [{ "hooks": [own], "matcher": "Bash" }] } })
    );
}

#[test]
#[ignore = "needs bubblewrap and socat"]
fn confining_loosens_nothing_of_the_users_own() {
    const DENIES: &str =
        "default_permissions = \"dev\"\n[permissions.dev.network.domains]\n'pypi.org' = 'deny'\n";
    for (editor, file, own, kept) in [
        (
            CLAUDE,
            hooks_file(CLAUDE),
            r#"{"sandbox":{"autoAllowBashIfSandboxed":false}}"#,
            "Sandboxed\":false",
        ),
        (CODEX, ".codex/config.toml", "sandbox_mode = \"read-only\"\n", "extends = \":read-only\""),
        (CODEX, ".codex/config.toml", "default_permissions = \"dev\"\n", "extends = \"dev\""),
        (CODEX, ".codex/config.toml", DENIES, "\"pypi.org\" = \"deny\""),
    ] {
        let home = Home::new();
        home.write(file, own);
        for _ in 0..2 {
            home.run(&["hooks", "install", editor, "--confine-shell", "--yes"]).ok();
            assert!(home.read(file).contains(kept), "{}", home.read(file));
        }
        home.run(&["hooks", "remove", editor, "--yes"]).ok();
        assert_eq!(home.read(file), own);
    }
}

#[test]
fn a_blank_file_a_link_and_a_missing_folder_come_back_as_they_were() {
    let (home, file) = (Home::new(), hooks_file(CLAUDE));
    let hooks = |verb: &str| home.run(&["hooks", verb, CLAUDE, "--yes"]).ok();
    let reformat = || home.write(file, serde_json::from_str::<Value>(&home.read(file)).unwrap().to_string());
    hooks("install");
    hooks("install");
    hooks("remove");
    assert!(!home.path(".claude").exists());
    for (blank, is_reformatted) in [("", false), (" \r\n", false), ("\u{feff}", false), ("", true)] {
        home.write(file, blank);
        hooks("install");
        hooks("install");
        is_reformatted.then(reformat);
        hooks("remove");
        assert_eq!(home.read(file), blank);
    }

    fs::remove_file(home.path(file)).unwrap();
    hooks("install");
    fs::rename(home.path(file), home.path("kept.json")).unwrap();
    std::os::unix::fs::symlink(home.path("kept.json"), home.path(file)).unwrap();
    hooks("remove");
    assert_eq!((home.path(file).is_symlink(), &*home.read("kept.json")), (true, "{}\n"));
}

#[test]
fn each_of_an_editors_folders_keeps_its_own_hooks() {
    for (editor, variable) in [(CLAUDE, "CLAUDE_CONFIG_DIR"), (CODEX, "CODEX_HOME")] {
        let home = Home::new();
        let in_folder = |folder: &str, verb: &str| {
            let mut command = home.command(&["hooks", verb, editor, "--yes"]);
            Running::start(command.env(variable, home.path(folder))).finish().ok()
        };
        home.run(&["hooks", "install", editor, "--yes"]).ok();
        let first = home.read(hooks_file(editor));
        in_folder("work", "install").says(&format!("`{variable}="));
        in_folder("play", "install");
        home.run(&["hooks", "status"]).ok().says("work)").says("play)");
        std::os::unix::fs::symlink("work", home.path("alias")).unwrap();
        in_folder("alias", "remove").says("play stay");
        assert!(!home.path("work").exists() && home.path("play").exists());
        assert_eq!(home.read(hooks_file(editor)), first);
        home.run(&["uninstall", "--yes"]).ok();
        assert!(!home.path("play").exists() && !home.path(hooks_file(editor)).exists());
    }
}

#[test]
fn after_the_program_moves_status_says_so_and_install_mends_it() {
    let (home, file) = (Home::new(), hooks_file(CLAUDE));
    home.write(file, "{ \"model\": \"any\" }");
    home.run(&["hooks", "install", CLAUDE, "--yes"]).ok();
    let installed = home.read(file);
    let old = home.path("old").display().to_string();
    home.write(file, installed.replace(env!("CARGO_BIN_EXE_hostward"), &old));
    home.run(&["hooks", "status"]).ok().says("old is gone. Run `hostward hooks install claude-code`");
    home.write("old", "");
    home.run(&["hooks", "status"]).ok().says(&format!("they use {old}, not "));
    home.run(&["hooks", "install", CLAUDE, "--yes"]).ok();
    assert_eq!(home.read(file).matches(" hook claude-code ").count(), 3);
    assert!(!home.read(file).contains(&old));
    home.run(&["hooks", "status"]).ok().lacks("they use").lacks("is gone");
}

#[test]
fn a_file_that_cannot_be_edited_is_left_alone() {
    for text in ["{ \"hooks\": ", "{ \"hooks\": [] }", "{ \"hooks\": { \"PreToolUse\": 1 } }"] {
        let home = Home::new();
        home.write(hooks_file(CLAUDE), text);
        home.run(&["hooks", "install", CLAUDE, "--yes"]).notes("The file was not changed");
        assert_eq!(home.read(hooks_file(CLAUDE)), text);
    }
}

#[test]
fn init_names_the_hooks_as_a_next_step() {
    let home = Home::empty();
    home.write(".claude.json", r#"{ "mcpServers": { "a": { "command": "true" } } }"#);
    home.run(&["init", "--yes"]).ok().says("`hostward hooks install claude-code`").lacks("install codex");
}

#[test]
#[cfg(target_os = "linux")]
fn confining_says_what_to_install() {
    let home = Home::new().with_env("PATH", "/nowhere");
    home.run(&["hooks", "install", CLAUDE, "--confine-shell", "--yes"])
        .exits(1)
        .notes("apt install bubblewrap socat");
    assert!(!home.path(hooks_file(CLAUDE)).exists());
}

#[test]
#[ignore = "needs bubblewrap"]
fn confinement_follows_the_vouched_hosts_and_comes_out_again() {
    let (home, file) = (Home::new(), ".codex/config.toml");
    home.write("project/README", "");
    home.configure("vouch.url = [\"*.acme.example\", \"db.example:5432\"]");
    let own = "# Mine.\nsandbox_mode = \"workspace-write\"\n\n[features]\nother = true # Keep.\n";
    home.write(file, own);
    let install = |more: &[&str]| {
        home.run(&[&["hooks", "install", CODEX, "--confine-shell", "--yes"], more].concat()).ok()
    };
    fs::rename(home.path(Home::CONFIG), home.path("project/linked.toml")).unwrap();
    std::os::unix::fs::symlink(home.path("project/linked.toml"), home.path(Home::CONFIG)).unwrap();
    install(&[]).says("will not reach db.example:5432");
    assert!(home.read(file).contains("project/linked.toml\" = \"read\""));
    assert!(
        ["\"*.acme.example\" = \"allow\"", "pypi.org", "# Keep."]
            .iter()
            .all(|part| home.read(file).contains(part))
    );
    home.run(&["hooks", "remove", CODEX, "--yes"]).ok();
    assert_eq!(home.read(file), own);

    install(&[]);
    home.write(file, home.read(file) + "\n[projects.a]\ntrust_level = \"trusted\"\n");
    home.write(Home::CONFIG, "version = 1\nvouch.url = [\"new.example\"]");
    status(&home).says("have changed since the shell was confined");
    install(&["--no-registries"]);
    let text = home.read(file);
    assert!(text.contains("new.example") && !text.contains("acme") && !text.contains("pypi"), "{text}");
    home.run(&["hooks", "remove", CODEX, "--yes"]).ok();
    let text = home.read(file);
    assert!(["# Mine.", "workspace-write", "[projects.a]"].iter().all(|part| text.contains(part)), "{text}");
    assert!(!text.contains("permissions") && !text.contains("network_proxy"), "{text}");

    install(&[]);
    home.write(hooks_file(CODEX), home.read(hooks_file(CODEX)).replace("SessionStart", "Stop"));
    status(&home).says("`hostward hooks install codex --confine-shell`");
    fs::remove_dir_all(home.path(Home::STATE)).unwrap();
    install(&[]);
    home.run(&["hooks", "remove", CODEX, "--yes"]).ok().notes("stay. Look at `default_permissions`");
}
