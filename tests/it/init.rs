//! `init`: from an editor's config to servers that answer.

use serde_json::json;

use crate::support::{Home, fixture};

const CURSOR: &str = ".cursor/mcp.json";
const TOKEN: &str = "ghp_0123456789abcdefghijABCDEFGHIJ012345";

fn with_editor() -> (Home, String) {
    let home = Home::empty();
    let tracker = json!({ "command": fixture(), "args": ["tracker"], "env": { "TRACKER_TOKEN": TOKEN } });
    let original =
        format!("\u{feff}// My servers\r\n{{ \"mcpServers\": {{ \"tracker\": {tracker}, }} }}\r\n");
    home.write(CURSOR, &original);
    (home, original)
}

#[test]
fn an_import_is_pinned_called_and_undone() {
    let (home, original) = with_editor();
    home.run(&["init", "--yes"]).ok().says("Imported 1 server").says("hostward pin").lacks(TOKEN);
    assert!(home.read(CURSOR).contains(env!("CARGO_BIN_EXE_hostward")));
    assert!(!(home.read(CURSOR) + &home.read(Home::CONFIG)).contains(TOKEN));
    home.run(&["init", "--yes"]).ok().says("nothing to import");

    home.pin();
    home.run(&["call", "tracker__search_issues", "--args", r#"{"jql":"project = PAY"}"#, "--yes"])
        .ok()
        .says("PAY-415");

    home.run(&["init", "--undo", "--dry-run"]).ok();
    assert_ne!(home.read(CURSOR), original);
    home.run(&["init", "--undo"]).ok().says(": restored");
    assert_eq!(home.read(CURSOR), original);
    home.run(&["init", "--undo"]).exits(1).notes("no import to undo");
}

#[cfg(target_os = "linux")]
#[test]
fn a_user_who_is_not_root_imports_pins_and_calls() {
    use std::os::unix::fs::MetadataExt;
    use std::os::unix::process::CommandExt;

    const NOBODY: u32 = 65534;
    let home = Home::empty();
    let succeeds = |command: &mut std::process::Command| assert!(command.status().unwrap().success());
    // The build's own folder may be closed to that user.
    succeeds(home.program("cp").args([env!("CARGO_BIN_EXE_hostward"), "hostward"]));
    succeeds(home.program("cp").arg(fixture()).arg("server"));
    let tracker =
        json!({ "command": home.path("server"), "args": ["tracker"], "env": { "API_TOKEN": TOKEN } });
    home.write(CURSOR, json!({ "mcpServers": { "tracker": tracker } }).to_string());
    let is_root = home.path("").metadata().unwrap().uid() == 0;
    if is_root {
        succeeds(home.program("chown").args(["-R", &format!("{NOBODY}:{NOBODY}"), "."]));
    }
    let run = |args: &[&str]| {
        let mut command = home.program(home.path("hostward"));
        if is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        crate::support::Running::start(command.args(args)).finish().ok()
    };
    run(&["init", "--yes"]);
    run(&["pin", "--yes", "--quiet"]);
    run(&["call", "tracker__search_issues", "--args", r#"{"jql":"project = PAY"}"#, "--yes"]).says("PAY-415");
    assert_ne!(home.path(Home::LOCK).metadata().unwrap().uid(), 0);
}

#[test]
fn nothing_is_written_without_agreement() {
    let (home, original) = with_editor();
    home.run(&["init", "--dry-run", "--yes"]).ok().says("+[servers.tracker]").lacks(TOKEN);
    home.run(&["init"]).exits(1).notes("--yes");
    let report = home.run(&["init", "--dry-run", "--json"]).ok().lacks(TOKEN).json();
    assert_eq!(
        (&report["plan"]["servers"][0]["name"], &report["applied"]),
        (&json!("tracker"), &json!(false))
    );
    assert_eq!(home.read(CURSOR), original);
    assert!(!home.path(Home::CONFIG).exists() && !home.path(Home::STATE).exists());
}

#[test]
fn an_added_server_is_offered_to_the_editor() {
    let (home, _) = with_editor();
    home.run(&["init", "--yes"]).ok();
    home.run(&["add", "wiki", "--url", "https://wiki.example.com/mcp"]).ok().says(CURSOR);
    assert!(home.read(CURSOR).contains("tracker,wiki"));
}

#[test]
fn a_file_that_cannot_be_imported_is_named_and_left_alone() {
    let home = Home::empty();
    home.write("mcp.json", "{ \"mcpServers\": {");
    home.run(&["init", "--from", "mcp.json", "--yes"]).exits(2).notes("mcp.json");
    home.run(&["init", "--from", "absent.json", "--yes"]).exits(2).notes("absent.json");
    assert_eq!(home.read("mcp.json"), "{ \"mcpServers\": {");
    assert!(!home.path(Home::CONFIG).exists());
}
