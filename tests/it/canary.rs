//! `canary` and `canary scan`.

use serde_json::json;

use crate::support::Home;

#[test]
fn a_scan_finds_what_the_canary_sent() {
    let home = Home::empty();
    let mut canary = home.spawn(&["canary", "--era", "legacy"]);
    let params = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } });
    canary.send(format!(
        "{}\n",
        json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params })
    ));
    canary.wait_for("a reply", |output| output.stdout.ends_with('\n').then_some(()));
    home.write("transcript", canary.finish().ok().stdout);

    home.run(&["canary", "scan", "transcript"]).exits(1).says("instructions").says("channels got through");
    let report = home.run(&["canary", "scan", "transcript", "--json"]).exits(1).json();
    assert_eq!(report["found"][0]["group"], "definition");
}

#[test]
fn a_scan_without_markers_succeeds() {
    Home::empty().run(&["canary", "scan", "-"]).ok().says("None of the");
}

#[test]
fn bad_usage_names_what_would_work() {
    let home = Home::empty();
    home.run(&["canary", "--lie", "silense"]).exits(2).notes("silence");
    home.run(&["canary", "scan", "absent.json"]).exits(2).notes("cannot read absent.json");
}
