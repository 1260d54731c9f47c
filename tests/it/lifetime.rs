//! When a server's processes run.

use std::fs;

use serde_json::json;

use crate::support::{Home, Mcp, eventually, serve_http, text};

fn has_children(parent: u32) -> bool {
    let line = format!("\nPPid:\t{parent}\n");
    let processes = fs::read_dir("/proc").unwrap().flatten();
    processes
        .flat_map(|process| fs::read_to_string(process.path().join("status")))
        .any(|it| it.contains(&line))
}

#[test]
fn an_idle_server_is_stopped_and_starts_again_for_the_next_call() {
    let home = Home::new();
    let tools = json!([{ "name": "look", "do": [{ "text": "seen" }] }]);
    let script = json!({ "tools": tools, "process": { "starts": "starts" } });
    home.scripted("s", &script, "idle_timeout = '200ms'\ntools.look.effect = 'read'");
    home.pin();
    let (gateway, url) = serve_http(&home, &["--no-auth"]);
    let mut client = Mcp::modern().http(&url);
    let starts = || home.read("s/starts").lines().count();
    for _ in 0..2 {
        let before = starts();
        assert!(text(&client.call("s__look", json!({}))).contains("seen"));
        assert!(starts() > before);
        eventually("the server to stop", || (!has_children(gateway.id())).then_some(()));
    }
}
