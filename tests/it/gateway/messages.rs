//! Ids, notifications, progress, cancellation and what `_meta` carries.

use serde_json::{Value, json};

use super::{ALLOW, arrival, assert_error, serving, serving_with};
use crate::support::{Client, Home, Mcp, serve_http, text};

#[test]
fn ids_come_back_exactly_and_notifications_get_no_answer() {
    let home = Home::new();
    let mut gateway = home.spawn(&["serve"]);
    let ids = [r#""1""#, "1", "0", "-7", "9007199254740993", "123456789012345678901234567890", r#""é""#];
    gateway.send("{\"jsonrpc\":\"2.0\",\"method\":\"notifications/whatever\"}\r\n\n");
    ids.iter()
        .for_each(|id| gateway.send(format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"method\":\"ping\"}}\n")));
    let expected = ids.map(|id| format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"result\":{{}}}}\n"));
    assert_eq!(gateway.finish().ok().stdout, expected.concat());
}

#[test]
fn a_bad_line_gets_its_error_and_the_next_is_served() {
    let home = Home::new();
    let mut client = Mcp::legacy().stdio(&home, &[]);
    let deep = format!(
        r#"{{"jsonrpc":"2.0","id":1,"method":"ping","params":{}{}}}"#,
        "[".repeat(200),
        "]".repeat(200)
    );
    for (line, code, words) in [
        ("starting...", -32700, "not JSON"),
        (r#"{"id":1,"method":"ping"}"#, -32600, "jsonrpc"),
        (r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, -32600, "id"),
        (r#"[{"jsonrpc":"2.0","id":1,"method":"ping"}]"#, -32600, "2025-03-26"),
        (&deep, -32600, "max_depth"),
        (r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":["a"]}"#, -32602, "object"),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","name":"b"}}"#,
            -32602,
            "duplicate",
        ),
        (r#"{"jsonrpc":"2.0","id":1,"method":"tools/call"}"#, -32602, "name"),
        (r#"{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{"cursor":"8"}}"#, -32602, "cursor"),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"logging/setLevel","params":{"level":"loud"}}"#,
            -32602,
            "debug",
        ),
        (r#"{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen"}"#, -32601, "method"),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"1"}}"#,
            -32600,
            "already",
        ),
    ] {
        client.process.as_mut().unwrap().send(format!("{line}\n"));
        assert_error(&client.wait_for("an error", |_| true), code, words);
    }
    assert_eq!(client.result("ping", json!({})), json!({}));
}

#[test]
fn a_client_may_fall_back_to_initialize_after_its_probe_was_answered() {
    let home = Home::new();
    let mut client = Mcp::modern().stdio(&home, &[]);
    client.send(&json!({ "jsonrpc": "2.0", "id": "early", "method": "tools/list" }));
    assert_error(&client.response(&json!("early")), -32602, "initialize");
    assert_eq!(client.result("server/discover", json!({}))["supportedVersions"], json!(["2026-07-28"]));
    let params = json!({ "protocolVersion": "2031-01-01", "capabilities": {} });
    client.send(&json!({ "jsonrpc": "2.0", "id": "a", "method": "initialize", "params": params }));
    client.send(&json!({ "jsonrpc": "2.0", "id": "b", "method": "tools/list" }));
    assert_eq!(client.response(&json!("a"))["result"]["protocolVersion"], "2025-11-25");
    assert_eq!(client.response(&json!("b"))["result"], json!({ "tools": [] }));
    assert_eq!(client.result("tools/list", json!({}))["resultType"], "complete");
}

#[test]
fn the_server_gets_a_small_id_every_digit_and_the_trace_but_no_other_meta() {
    let home = serving(json!({ "tools": [{ "name": "echo" }] }), ALLOW);
    let mut client = Mcp::modern().stdio(&home, &[]);
    let arguments: Value = serde_json::from_str(r#"{"n":123456789012345678901234567890}"#).unwrap();
    let trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let meta = json!({ "traceparent": trace, "baggage": "a\nb", "editor/file": "private", "hostward/user-text": "private" });
    let mut call =
        client.message("tools/call", json!({ "name": "s__echo", "arguments": arguments, "_meta": meta }));
    call["id"] = json!(9_007_199_254_740_993_u64);
    client.send(&call);
    assert_eq!(client.response(&call["id"])["result"]["structuredContent"], arguments);
    let sent = arrival(&home, "tools/call");
    let meta = &sent["params"]["_meta"];
    assert!(
        sent["id"].as_u64().unwrap() < 100 && meta["traceparent"].as_str().unwrap()[..35] == trace[..35],
        "{sent}"
    );
    assert!(meta["baggage"].is_null() && !sent.to_string().contains("private"), "{sent}");
}

fn every_client(home: &Home, url: &str) -> [Client; 4] {
    [
        Mcp::legacy().stdio(home, &[]),
        Mcp::modern().stdio(home, &[]),
        Mcp::legacy().http(url),
        Mcp::modern().http(url),
    ]
}

#[test]
fn progress_and_logs_come_only_when_asked_for_and_before_the_result() {
    let steps = json!([
        { "progress": { "progress": 1, "total": 2 } },
        { "log": { "level": "debug", "data": "detail" } },
        { "log": { "level": "error", "data": "trouble" } },
    ]);
    let home = serving(json!({ "tools": [{ "name": "work", "do": steps }] }), ALLOW);
    let (_gateway, url) = serve_http(&home, &["--no-auth", "--threads", "2"]);
    for mut client in every_client(&home, &url) {
        client.call("s__work", json!({}));
        assert_eq!(client.unread, Vec::<Value>::new());
        let mut meta = json!({ "progressToken": "7" });
        if client.is_modern() {
            meta["io.modelcontextprotocol/logLevel"] = json!("warning");
        } else {
            client.result("logging/setLevel", json!({ "level": "warning" }));
        }
        client.result("tools/call", json!({ "name": "s__work", "_meta": meta }));
        let [progress, log] = client.unread.as_slice() else { panic!("{}", client.received()) };
        assert_eq!(
            (&progress["params"]["progressToken"], &log["params"]["data"]),
            (&json!("7"), &json!("trouble"))
        );
    }
}

#[test]
fn cancelling_a_read_reaches_its_server_and_gets_no_response() {
    let script = json!({ "tools": [{ "name": "wait", "do": [{ "progress": { "progress": 1 } }, "hang"] }] });
    let home = serving_with(script, &["--era", "legacy"], "tools.wait.effect = \"read\"");
    let (_gateway, url) = serve_http(&home, &["--no-auth"]);
    let cancellations =
        || home.records("s", "log").iter().filter(|line| line["method"] == "notifications/cancelled").count();
    for (earlier, mut client) in every_client(&home, &url).into_iter().enumerate() {
        let call =
            client.message("tools/call", json!({ "name": "s__wait", "_meta": { "progressToken": 1 } }));
        if client.is_modern() && client.process.is_none() {
            drop(client.post(&call).send().unwrap());
        } else {
            client.send(&call);
            client.notification("notifications/progress");
            client.notify("notifications/cancelled", json!({ "requestId": call["id"] }));
        }
        crate::support::eventually("the cancellation", || (cancellations() > earlier).then_some(()));
        client.tools();
        assert_eq!(client.unread, Vec::<Value>::new());
    }
}

#[test]
fn a_write_whose_server_drops_the_connection_is_unknown_and_not_repeated() {
    let home =
        serving(json!({ "tools": [{ "name": "pay", "do": [{ "append": "calls" }, "disconnect"] }] }), ALLOW);
    let result = Mcp::legacy().stdio(&home, &[]).call("s__pay", json!({}));
    assert_eq!(result["_meta"]["hostward/decision"]["outcome"], "unknown");
    for part in ["server `s`", "2026-07-28", "stdio", "tools/call"] {
        assert!(text(&result).contains(part), "{result}");
    }
    assert_eq!(home.records("s", "calls").len(), 1);
}

#[test]
fn a_context_is_believed_only_of_a_client_that_is_trusted_to_declare_it() {
    let config = r#"tools.wipe.effect = "commit"
        [approvals]
        via = []
        [clients.plain]
        token = "plain-token"
        [clients.trusted]
        token = "trusted-token"
        contexts = "declared""#;
    let home = serving(json!({ "tools": [{ "name": "wipe" }] }), config);
    let (_gateway, url) = serve_http(&home, &[]);
    let runs = |client: &mut Client, context: &str, new: bool| {
        let meta = json!({ "hostward/context": context, "hostward/new": new });
        client.result("tools/call", json!({ "name": "s__wipe", "_meta": meta }))["isError"] != true
    };
    assert!(!runs(&mut Mcp::modern().stdio(&home, &[]), "a", true));
    assert!(!runs(&mut Mcp::modern().token("plain-token").http(&url), "a", true));
    for mut client in [
        Mcp::legacy().stdio(&home, &["--contexts", "declared"]),
        Mcp::modern().token("trusted-token").http(&url),
    ] {
        assert!(runs(&mut client, "b", true));
        assert!(!runs(&mut client, "c", false));
        let unnamed =
            client.request("tools/call", json!({ "name": "s__wipe", "_meta": { "hostward/context": "" } }));
        assert_error(&unnamed, -32602, "hostward/context");
    }
}
