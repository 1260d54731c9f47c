//! Too much of anything is refused by the limit's name, and the next call works.

use std::io::{self, Read};

use serde_json::json;

use super::{ALLOW, arrival, assert_error, held_tool, serving};
use crate::support::{Mcp, Running, eventually, serve_http, text};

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

    let home = crate::support::Home::new();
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
