//! What one caller or server holds is bounded in total, and does not stop the others.

use serde_json::json;

use super::{ALLOW, arrival, assert_error, held_tool, serving};
use crate::support::{Home, Mcp, eventually, serve_http, text};

#[test]
fn large_requests_in_progress_share_one_budget_even_when_their_callers_have_left() {
    let script = json!({ "tools": [held_tool(), { "name": "echo" }] });
    let home = serving(script, &format!("{ALLOW}[limits]\nmax_buffered = \"100KB\""));
    let mut client = Mcp::modern().stdio(&home, &[]);
    let large = |name| json!({ "name": name, "arguments": { "text": "x".repeat(300_000) } });
    let first = client.start("tools/call", large("s__held"));
    arrival(&home, "tools/call");
    client.notify("notifications/cancelled", json!({ "requestId": first }));
    assert_eq!(text(&client.call("s__echo", json!({}))), "{}");
    assert_error(&client.request("tools/call", large("s__echo")), -32603, "max_buffered");

    home.write("s/go", "");
    eventually("room", || client.request("tools/call", large("s__echo")).get("result").map(drop));
}

#[test]
fn large_replies_beyond_the_budget_wait_their_turn() {
    let script = json!({ "tools": [{ "name": "big", "do": [{ "long_text": 300_000 }] }] });
    let home = serving(script, "tools.big.effect = \"read\"\n[limits]\nmax_buffered = \"100KB\"");
    let (_gateway, url) = serve_http(&home, &["--no-auth"]);
    for mut client in [Mcp::modern().stdio(&home, &[]), Mcp::legacy().http(&url)] {
        for id in [(); 4].map(|()| client.start("tools/call", json!({ "name": "s__big" }))) {
            assert_eq!(text(&client.response(&id)["result"]).len(), 300_000);
        }
    }
}

#[test]
fn calls_that_wait_for_a_person_count_as_queued() {
    let config = "[approvals]\nvia = [\"queue\"]\n[limits]\nmax_queued_calls = 1";
    let home = serving(json!({ "tools": [{ "name": "pay" }] }), config);
    let mut client = Mcp::modern().stdio(&home, &[]);
    client.start("tools/call", json!({ "name": "s__pay" }));
    client.process.as_mut().unwrap().wait_for("the hold", |it| it.stderr.find("is held"));
    assert!(text(&client.call("s__pay", json!({}))).contains("max_queued_calls"));
}

#[test]
fn a_server_beyond_the_cap_starts_once_another_has_stopped() {
    let (home, script) =
        (Home::new(), json!({ "tools": [{ "name": "echo" }, { "name": "quit", "do": [{ "exit": 0 }] }] }));
    home.scripted("a", &script, ALLOW);
    home.scripted("b", &script, ALLOW);
    home.pin();
    home.configure("[limits]\nmax_running_servers = 1");
    let mut client = Mcp::modern().stdio(&home, &[]);
    assert_eq!(text(&client.call("a__echo", json!({}))), "{}");
    assert!(text(&client.call("b__echo", json!({}))).contains("max_running_servers"));
    client.call("a__quit", json!({}));
    eventually("room", || (text(&client.call("b__echo", json!({}))) == "{}").then_some(()));
}

#[test]
fn a_write_whose_task_never_ends_becomes_unknown() {
    let script = json!({ "tools": [{ "name": "build", "do": [{ "task": {} }, "hang"] }] });
    let home = serving(script, &format!("{ALLOW}[limits]\nmax_task_time = \"200ms\""));
    let tasks = json!({ "extensions": { "io.modelcontextprotocol/tasks": {} } });
    let mut client = Mcp::modern().can(tasks).stdio(&home, &[]);
    assert!(client.call("s__build", json!({}))["taskId"].is_string());
    client.process.as_mut().unwrap().wait_for("the warning", |it| it.stderr.find("max_task_time"));
    eventually("the outcome", || home.run(&["operations", "list"]).stdout.find("unknown"));
}

#[test]
#[cfg(unix)]
fn a_reply_that_came_in_time_is_used_after_a_pause() {
    let steps = json!([{ "append": "calls" }, { "wait_for": "go" }, { "text": "Done" }]);
    let home =
        serving(json!({ "tools": [{ "name": "pay", "do": steps }] }), &format!("{ALLOW}timeout = \"2s\""));
    let mut client = Mcp::modern().stdio(&home, &[]);
    let id = client.start("tools/call", json!({ "name": "s__pay" }));
    arrival(&home, "tools/call");
    let gateway = client.process.as_ref().unwrap();
    gateway.signal("STOP");
    home.write("s/go", "");
    // The deadline must pass, and a stopped process shows no sign of that.
    std::thread::sleep(std::time::Duration::from_millis(2500));
    gateway.signal("CONT");
    assert_eq!(text(&client.response(&id)["result"]), "Done");
}

#[test]
#[cfg(unix)]
fn a_stderr_that_is_full_stops_nothing() {
    use std::io::{BufRead, BufReader, Write};
    use std::os::fd::OwnedFd;
    use std::os::unix::net::UnixStream;

    let home = Home::new();
    let ((mut near, far), (_unread, mut stderr)) = (UnixStream::pair().unwrap(), UnixStream::pair().unwrap());
    stderr.set_nonblocking(true).unwrap();
    while stderr.write(&[b'x'; 1024]).is_ok() {}
    stderr.set_nonblocking(false).unwrap();
    let mut serve = home.command(&["serve", "--only", "missing", "--no-prefix"]);
    serve
        .stdin(OwnedFd::from(far.try_clone().unwrap()))
        .stdout(OwnedFd::from(far))
        .stderr(OwnedFd::from(stderr));
    let mut gateway = serve.spawn().unwrap();
    writeln!(near, "{}", json!({ "jsonrpc": "2.0", "id": 1, "method": "ping" })).unwrap();
    near.set_read_timeout(Some(crate::support::PATIENCE)).unwrap();
    let reply = BufReader::new(near).lines().next().unwrap();
    gateway.kill().and_then(|()| gateway.wait()).unwrap();
    assert!(reply.unwrap().contains("result"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_large_reply_is_admitted_on_threads_that_end_with_the_burst() {
    let steps = json!([{ "append": "calls" }, { "wait_for": "go" }, { "long_text": 8_000_000 }]);
    let home = serving(json!({ "tools": [{ "name": "big", "do": steps }] }), "tools.big.effect = \"read\"");
    let mut client = Mcp::modern().stdio(&home, &[]);
    let process = format!("/proc/{}", client.process.as_ref().unwrap().id());
    let has_workers = || {
        let mut threads = std::fs::read_dir(format!("{process}/task")).unwrap().flatten();
        threads.any(|it| {
            std::fs::read_to_string(it.path().join("comm")).is_ok_and(|name| name.contains("heavy"))
        })
    };
    let megabytes = || {
        let status = std::fs::read_to_string(format!("{process}/status")).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        line.trim_end_matches("kB").trim().parse::<usize>().unwrap() / 1024
    };
    let id = client.start("tools/call", json!({ "name": "s__big" }));
    arrival(&home, "tools/call");
    let before = megabytes();
    assert!(!has_workers());
    home.write("s/go", "");
    eventually("the workers", || has_workers().then_some(()));
    assert!(text(&client.response(&id)["result"]).contains("max_result"));
    eventually("the memory", || (!has_workers() && megabytes() < before + 10).then_some(()));
}

#[test]
fn a_reset_gives_the_space_of_handles_back() {
    let script = json!({ "tools": [{ "name": "big", "do": [{ "long_text": 2_000_000 }] }] });
    let home = serving(script, "max_result = \"1KB\"\ntools.big.effect = \"read\"");
    let size = || std::fs::metadata(home.path(Home::STATE).join("hostward.db")).unwrap().len();
    home.run(&["call", "s__big"]).ok();
    assert!(size() > 2_000_000);
    let contexts = home.run(&["contexts", "list", "--json"]).json();
    home.run(&["contexts", "reset", contexts[0]["id"].as_str().unwrap()]).ok();
    assert!(size() < 1_000_000);
}

#[test]
fn the_oldest_payloads_make_room_and_a_held_call_is_refused() {
    let config = "tools.save.access = \"allow\"\n[approvals]\nvia = [\"queue\"]\nwait = \"0s\"\n[limits]\nmax_stored = \"100KB\"";
    let home = serving(
        json!({ "tools": [{ "name": "save", "do": [{ "text": "Done" }] }, { "name": "pay" }] }),
        config,
    );
    let mut client = Mcp::modern().stdio(&home, &[]);
    let mut call = |tool, letter: &str| text(&client.call(tool, json!({ "text": letter.repeat(60_000) })));
    assert!(call("s__pay", "a").contains("approval") && call("s__pay", "b").contains("max_stored"));
    assert_eq!([call("s__save", "y"), call("s__save", "z")], ["Done", "Done"]);
    eventually("the sweep", || {
        let listed = home.run(&["operations", "list", "--all", "--json"]).ok().stdout;
        (listed.contains("zzzz") && !listed.contains("yyyy")).then_some(())
    });
    home.run(&["operations", "list", "--all"]).ok().says(r#"{"text":"(60.0 kB, shown by --json)"}"#);
}

#[test]
fn the_text_of_a_handle_counts_as_part_of_its_request() {
    let script = json!({ "tools": [held_tool(), { "name": "echo" }] });
    let rules = r#"tools.echo = { effect = "read", keep = { "$.text" = "handle" } }
        tools.held = { effect = "read", content = ["text"] }
        [limits]
        max_buffered = "50KB""#;
    let home = serving(script, rules);
    let mut client = Mcp::modern().stdio(&home, &[]);
    let handle = client.call("s__echo", json!({ "text": "x".repeat(100_000) }))["structuredContent"].take();
    client.start("tools/call", json!({ "name": "s__held", "arguments": handle }));
    eventually("the call", || home.records("s", "calls").pop());
    assert!(text(&client.call("s__held", handle)).contains("max_buffered"));
}
