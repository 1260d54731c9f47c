//! Too much of anything is refused by the limit's name, and the next call works.

use std::io::{self, Read};

use serde_json::json;

use super::{ALLOW, arrival, assert_error, greeting_tool, held_tool, serving, serving_with};
use crate::support::{Home, Mcp, Running, eventually, serve_http, text};

/// The most memory that the process has held.
#[cfg(target_os = "linux")]
fn peak_megabytes(process: &Running) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<usize>().unwrap() / 1024
}

#[test]
#[cfg(target_os = "linux")]
fn a_message_of_100_mb_is_refused_without_being_held() {
    let home = serving(
        json!({ "tools": [{ "name": "echo" }] }),
        &format!("{ALLOW}[limits]\nmax_message = \"1MiB\""),
    );
    let mut client = Mcp::legacy().stdio(&home, &[]);
    let process = client.process.as_mut().unwrap();
    let before = peak_megabytes(process);
    process.send(r#"{"jsonrpc":"2.0","method":"tools/call","params":{"name":""#);
    let megabyte = vec![b'x'; 1_000_000];
    (0..100).for_each(|_| process.send(&megabyte));
    process.send("\"},\"id\":\"big\"}\n");
    assert_error(&client.response(&json!("big")), -32600, "max_message");
    assert!(peak_megabytes(client.process.as_ref().unwrap()) < before + 30);
    assert_eq!(text(&client.call("s__echo", json!({}))), "{}");

    let (gateway, url) = serve_http(&home, &["--no-auth"]);
    let mut client = Mcp::legacy().http(&url);
    let before = peak_megabytes(&gateway);
    let endless = || io::repeat(b' ').take(100_000_000);
    for body in
        [reqwest::blocking::Body::sized(endless(), 100_000_000), reqwest::blocking::Body::new(endless())]
    {
        let response = client.post(&json!({})).body(body).send().unwrap();
        assert_eq!(response.status(), 413);
        assert_error(&response.json().unwrap(), -32600, "max_message");
    }
    assert!(peak_megabytes(&gateway) < before + 30);
    assert_eq!(text(&client.call("s__echo", json!({}))), "{}");
}

#[test]
fn an_oversized_result_fails_its_call_alone() {
    let script =
        json!({ "tools": [{ "name": "echo" }, { "name": "big", "do": [{ "long_text": 200_000 }] }] });
    let home =
        serving(script, &format!("{ALLOW}tools.big.effect = \"read\"\n[limits]\nmax_message = \"100KB\""));
    let mut client = Mcp::modern().stdio(&home, &[]);
    assert!(text(&client.call("s__big", json!({}))).contains("max_message"));
    assert_eq!(text(&client.call("s__echo", json!({}))), "{}");
}

#[test]
fn a_result_that_is_too_deep_or_needs_too_many_handles_fails_its_call_alone() {
    let deep = (0..20).fold(json!(1), |inner, _| json!([inner]));
    let script =
        json!({ "tools": [{ "name": "echo" }, { "name": "deep", "do": [{ "json": { "a": deep } }] }] });
    let rules = r#"tools.deep.effect = "read"
        tools.echo = { effect = "read", keep = { "$.notes[*]" = "handle" } }
        [limits]
        max_depth = 20
        max_handles = 2"#;
    let home = serving(script, rules);
    let mut client = Mcp::modern().stdio(&home, &[]);
    assert!(text(&client.call("s__deep", json!({}))).contains("max_depth"));
    let refused = client.call("s__echo", json!({ "notes": ["a", "b", "c"] }));
    assert!(refused["isError"] == true && text(&refused).contains("max_handles"), "{refused}");
    let admitted = client.call("s__echo", json!({ "notes": ["a", "b"] }));
    assert!(admitted["structuredContent"]["notes"][1].is_string(), "{admitted}");
}

#[test]
fn a_list_that_is_too_large_is_not_pinned() {
    let tools = json!([{ "name": "first" }, { "name": "wordy", "description": "word ".repeat(400) }]);
    for (limit, value) in [("max_tools", "1"), ("max_pages", "1"), ("max_schema", "\"1KB\"")] {
        let home = Home::new();
        home.scripted(
            "s",
            &json!({ "tools": tools, "cursors": ["2"] }),
            &format!("[limits]\n{limit} = {value}"),
        );
        let output = home.run(&["pin", "--yes"]);
        assert!([&output.stdout, &output.stderr].iter().any(|text| text.contains(limit)), "{output}");
        let lock = std::fs::read_to_string(home.path(Home::LOCK)).unwrap_or_default();
        assert!(!lock.contains("wordy"), "{lock}");
    }
}

#[test]
fn unanswered_questions_of_a_legacy_server_are_counted() {
    let rules = "tools.greet.effect = \"read\"\n[limits]\nmax_parked_calls = 1";
    let home = serving_with(json!({ "tools": [greeting_tool()] }), &["--era", "legacy"], rules);
    let mut client = Mcp::modern().can(json!({ "elicitation": {} })).stdio(&home, &[]);
    assert_eq!(client.call("s__greet", json!({}))["resultType"], "input_required");
    let refused = client.call("s__greet", json!({ "again": true }));
    assert!(text(&refused).contains("max_parked_calls"), "{refused}");
}

#[test]
fn a_stream_cannot_subscribe_to_more_than_a_thousand_resources() {
    let home = Home::new();
    let uris: Vec<_> = (0..1001).map(|number| format!("note://{number}")).collect();
    let params = json!({ "notifications": { "resourceSubscriptions": uris } });
    assert_error(&Mcp::modern().stdio(&home, &[]).request("subscriptions/listen", params), -32602, "1000");
}

#[test]
#[cfg(target_os = "linux")]
fn a_low_soft_limit_on_descriptors_does_not_bound_connections() {
    let home = Home::new();
    let serve = "ulimit -Sn 32 && exec \"$0\" serve --no-auth --http 127.0.0.1:0";
    let mut gateway = Running::start(home.program("sh").args(["-c", serve, env!("CARGO_BIN_EXE_hostward")]));
    let url = gateway.url();
    let address = url.trim_start_matches("http://").trim_end_matches("/mcp");
    let _idle: Vec<_> = (0..64).map(|_| std::net::TcpStream::connect(address).unwrap()).collect();
    Mcp::legacy().http(&url).result("ping", json!({}));
    assert!(!gateway.output().stderr.contains("cannot accept"));
}

#[test]
fn calls_past_the_rate_never_reach_the_server() {
    let script = json!({ "tools": [{ "name": "look", "do": [{ "append": "calls" }] }] });
    let home = serving(script, "rate = \"2/h\"\ntools.look.effect = \"read\"");
    let mut client = Mcp::modern().stdio(&home, &[]);
    let results = [(); 3].map(|()| client.call("s__look", json!({})));
    assert!(results[2]["isError"] == true && text(&results[2]).contains("rate"), "{results:?}");
    assert_eq!(home.records("s", "calls").len(), 2);
}

#[test]
fn a_call_that_never_ends_meets_its_deadline() {
    let script = json!({ "tools": [{ "name": "wait", "do": ["hang"] }] });
    let home = serving(script, "tools.wait = { effect = \"read\", timeout = \"1s\" }");
    let result = Mcp::legacy().stdio(&home, &[]).call("s__wait", json!({}));
    assert!(result["isError"] == true && text(&result).contains("server `s`"), "{result}");
}

#[test]
fn running_requests_and_listen_streams_are_counted() {
    let limits = "tools.held.effect = \"read\"\n[limits]\nmax_queued_calls = 2\nmax_sessions = 2";
    let home = serving(json!({ "tools": [held_tool()] }), limits);
    let mut client = Mcp::modern().stdio(&home, &[]);
    let call = json!({ "name": "s__held" });
    let first = client.start("tools/call", call.clone());
    arrival(&home, "tools/call");
    client.start("tools/call", call.clone());
    eventually("both calls", || (home.records("s", "calls").len() == 2).then_some(()));
    assert!(text(&client.result("tools/call", call)).contains("max_queued_calls"));

    (0..2).for_each(|_| client.listen(&[]));
    assert_error(&client.request("tools/list", json!({})), -32603, "max_queued_calls");
    home.write("s/go", "");
    assert_eq!(text(&client.response(&first)["result"]), "Done");
    assert_error(
        &client.request("subscriptions/listen", json!({ "notifications": {} })),
        -32603,
        "max_sessions",
    );
}

#[test]
#[cfg(unix)]
fn a_client_that_does_not_read_is_not_read_and_loses_nothing() {
    use std::io::{BufRead, BufReader, Write};
    use std::os::fd::OwnedFd;
    use std::os::unix::net::UnixStream;
    use std::time::Duration;

    let home = Home::new();
    // A socket, as Node gives its children.
    let (mut near, far) = UnixStream::pair().unwrap();
    let (input, output) = (OwnedFd::from(far.try_clone().unwrap()), OwnedFd::from(far));
    let mut gateway = home.command(&["serve"]).stdin(input).stdout(output).spawn().unwrap();
    let ping = format!("{}\n", json!({ "jsonrpc": "2.0", "id": "x".repeat(1000), "method": "ping" }));
    near.set_write_timeout(Some(Duration::from_secs(1))).unwrap();
    let sent = (0..20_000).take_while(|_| near.write_all(ping.as_bytes()).is_ok()).count();
    near.shutdown(std::net::Shutdown::Write).unwrap();
    let answered =
        BufReader::new(near).lines().filter(|line| line.as_ref().unwrap().contains("result")).count();
    assert!(gateway.wait().unwrap().success());
    assert!(sent < 20_000 && answered == sent, "{answered} of {sent}");
}
