//! A graceful stop.

use serde_json::json;

use super::{ALLOW, arrival, assert_error, held_tool, serving};
use crate::support::{Mcp, serve_http, text};

#[test]
fn at_the_end_of_input_what_was_asked_is_answered_and_recorded() {
    let home = serving(json!({ "tools": [{ "name": "echo" }] }), "tools.echo.effect = \"read\"");
    let mut client = Mcp::modern().stdio(&home, &[]);
    client.listen(&[]);
    client.call("s__echo", json!({}));
    let last = client.message("tools/call", json!({ "name": "s__echo", "arguments": { "last": true } }));
    let mut gateway = client.process.take().unwrap();
    gateway.send(last.to_string());
    gateway.finish().ok().says(r#"{"last":true}"#).says(r#""id":1,"result":{"resultType":"complete""#);
    assert_eq!(home.run(&["audit", "export"]).ok().stdout.matches("\"s__echo\"").count(), 2);
    #[cfg(target_os = "linux")]
    assert!(!is_running(&home));
}

/// Whether any process has the user's script among its arguments.
#[cfg(target_os = "linux")]
fn is_running(home: &crate::support::Home) -> bool {
    let script = home.path("s/script.json");
    let commands = std::fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path().join("cmdline"));
    commands
        .filter_map(|file| std::fs::read_to_string(file).ok())
        .any(|line| line.contains(script.to_str().unwrap()))
}

#[test]
#[cfg(unix)]
fn a_signal_lets_a_running_call_finish() {
    for signal in ["TERM", "INT"] {
        let home = serving(json!({ "tools": [held_tool()] }), ALLOW);
        let (gateway, url) = serve_http(&home, &["--no-auth"]);
        let (mut client, mut session) = (Mcp::modern().http(&url), Mcp::legacy().http(&url));
        session.listen(&[]);
        client.listen(&[]);
        let call = client.start("tools/call", json!({ "name": "s__held" }));
        arrival(&home, "tools/call");
        gateway.signal(signal);
        assert_eq!(client.response(&json!(1))["result"]["resultType"], "complete", "the listen stream ends");
        home.write("s/go", "");
        assert_eq!(text(&client.response(&call)["result"]), "Done");
        gateway.finish().ok();
    }
}

#[test]
#[cfg(unix)]
fn a_write_that_outlasts_the_grace_is_seen_through_and_collected_later() {
    let home = serving(json!({ "tools": [held_tool()] }), ALLOW);
    let mut client = Mcp::legacy().stdio(&home, &[]);
    let call = client.start("tools/call", json!({ "name": "s__held" }));
    arrival(&home, "tools/call");
    client.process.as_ref().unwrap().signal("TERM");
    assert_error(&client.response(&call), -32603, "stopped");
    home.write("s/go", "");
    client.process.take().unwrap().finish().ok();
    assert!(text(&Mcp::legacy().stdio(&home, &[]).call("s__held", json!({}))).starts_with("Done"));
    assert_eq!(home.records("s", "calls").len(), 1);
}

#[test]
#[cfg(unix)]
fn a_second_signal_ends_the_wait() {
    let home = serving(json!({ "tools": [held_tool()] }), ALLOW);
    let mut client = Mcp::legacy().stdio(&home, &[]);
    client.start("tools/call", json!({ "name": "s__held" }));
    arrival(&home, "tools/call");
    let gateway = client.process.take().unwrap();
    gateway.signal("TERM");
    gateway.signal("INT");
    gateway.finish().exits(130);
    #[cfg(target_os = "linux")]
    crate::support::eventually("the server's end", || (!is_running(&home)).then_some(()));
}
