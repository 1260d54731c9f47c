//! Legacy sessions over HTTP, and what becomes of a call whose connection breaks.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use reqwest::Method;
use serde_json::{Value, json};

use super::{ALLOW, assert_error, held_tool, serving};
use crate::support::{Client, Home, Mcp, eventually, http, serve_http, text};

fn ping(client: &Client) -> u16 {
    client.post(&json!({ "jsonrpc": "2.0", "id": 0, "method": "ping" })).send().unwrap().status().as_u16()
}

/// Sends a request on a connection that the test can break.
fn send_by_hand(client: &Client, message: &Value) -> TcpStream {
    let (request, body) = (client.post(message).build().unwrap(), message.to_string());
    let mut connection = TcpStream::connect(request.url().authority()).unwrap();
    let headers =
        request.headers().iter().map(|(name, value)| format!("{name}: {}\r\n", value.to_str().unwrap()));
    let head =
        format!("host: localhost\r\ncontent-length: {}\r\n{}", body.len(), headers.collect::<String>());
    write!(connection, "POST /mcp HTTP/1.1\r\n{head}\r\n{body}").unwrap();
    connection
}

fn initialize(url: &str) -> Value {
    let params = json!({ "protocolVersion": "2025-11-25", "capabilities": {} });
    let message = json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params });
    http(Method::POST, url).json(&message).send().unwrap().json().unwrap()
}

#[test]
fn a_session_belongs_to_its_caller_and_ends_on_delete() {
    let home = Home::new();
    home.configure("[clients]\na.token = \"token-of-a\"\nb.token = \"token-of-b\"");
    let (_gateway, url) = serve_http(&home, &[]);
    let client = Mcp::legacy().token("token-of-a").http(&url);
    for method in [Method::POST, Method::GET, Method::DELETE] {
        let request =
            http(method, &url).bearer_auth("token-of-b").header("mcp-session-id", client.session().unwrap());
        let ping = json!({ "jsonrpc": "2.0", "id": 0, "method": "ping" });
        assert_eq!(request.json(&ping).send().unwrap().status(), 404);
    }
    assert_eq!(ping(&client), 200);
    assert_eq!(client.http(Method::DELETE).send().unwrap().status(), 200);
    assert_eq!(ping(&client), 404);
}

#[test]
fn sessions_are_limited_and_only_an_unused_one_expires() {
    let home = Home::new();
    home.configure("[limits]\nmax_sessions = 2\n[http]\nsession_idle = \"1h\"");
    let (_gateway, url) = serve_http(&home, &["--no-auth"]);
    let (mut listening, idle) = (Mcp::legacy().http(&url), Mcp::legacy().http(&url));
    listening.listen(&[]);
    assert_error(&initialize(&url), -32600, "max_sessions");
    super::edit(&home, "1h", "1s");
    eventually("room for a session", || initialize(&url).get("result").map(drop));
    assert_eq!((ping(&listening), ping(&idle)), (200, 404));
}

#[test]
fn a_broken_stream_cancels_nothing_and_is_resumed_where_it_broke() {
    let progress = |n| json!({ "progress": { "progress": n } });
    let steps =
        json!([{ "append": "calls" }, progress(1), progress(2), { "wait_for": "go" }, { "text": "Done" }]);
    let home = serving(json!({ "tools": [{ "name": "slow", "do": steps }] }), "tools.slow.effect = \"read\"");
    let (_gateway, url) = serve_http(&home, &["--no-auth"]);
    let mut client = Mcp::legacy().http(&url);
    let call = client.message("tools/call", json!({ "name": "s__slow", "_meta": { "progressToken": 1 } }));
    let lines = BufReader::new(client.post(&call).send().unwrap()).lines().map(Result::unwrap);
    let seen: Vec<String> = lines.take_while(|line| !line.contains(r#""progress":2"#)).collect();
    let ids: Vec<&str> = seen.iter().filter_map(|line| line.strip_prefix("id: ")).collect();
    let [_priming, first, _second] = ids[..] else { panic!("{seen:?}") };

    home.write("s/go", "");
    let resume = |id: &str| client.http(Method::GET).header("last-event-id", id).send().unwrap();
    let rest = resume(first).text().unwrap();
    assert!(
        !rest.contains(r#""progress":1"#) && rest.contains(r#""progress":2"#) && rest.contains("Done"),
        "{rest}"
    );
    let last = rest.lines().filter_map(|line| line.strip_prefix("id: ")).next_back().unwrap();
    assert_eq!((resume(last).status().as_u16(), resume("99-1").status().as_u16()), (204, 400));
    assert_eq!(home.records("s", "calls").len(), 1);
}

#[test]
fn a_write_whose_reply_found_nobody_is_collected_and_one_that_arrived_is_not() {
    let home = serving(json!({ "tools": [held_tool()] }), ALLOW);
    let (_gateway, url) = serve_http(&home, &["--no-auth"]);
    let calls = || home.records("s", "calls").len();
    for mut client in [Mcp::modern().http(&url), Mcp::legacy().http(&url)] {
        let (before, arguments) = (calls(), json!({ "modern": client.is_modern() }));
        let call = client.message("tools/call", json!({ "name": "s__held", "arguments": arguments }));
        let connection = send_by_hand(&client, &call);
        eventually("the write", || (calls() > before).then_some(()));
        drop(connection);
        client.tools();
        let go = home.write("s/go", "");
        assert!(text(&client.call("s__held", arguments.clone())).contains("Nothing was sent a second time"));
        assert_eq!(calls(), before + 1);
        assert_eq!(text(&client.call("s__held", arguments)), "Done");
        assert_eq!(calls(), before + 2);
        std::fs::remove_file(go).unwrap();
    }
    let marked = || home.run(&["activity"]).ok().stdout.matches("It was not sent again").count();
    eventually("the two retries", || (marked() == 2).then_some(()));
}
