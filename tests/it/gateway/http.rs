//! What the HTTP endpoint checks before a request means anything.

use reqwest::Method;
use reqwest::blocking::RequestBuilder;
use serde_json::{Value, json};

use super::{ALLOW, assert_error, serving};
use crate::support::{Home, Mcp, http, serve_http};

fn status(request: RequestBuilder) -> u16 {
    request.send().unwrap().status().as_u16()
}

#[test]
fn only_local_and_listed_hosts_and_origins_are_served() {
    let home = Home::new();
    home.configure("[http]\nallowed_hosts = [\"mcp.example\"]\nallowed_origins = [\"https://app.example\"]");
    let (_gateway, url) = serve_http(&home, &["--no-auth"]);
    let mut client = Mcp::modern().http(&url);
    let list = client.message("tools/list", json!({}));
    for (name, value, expected) in [
        ("host", "rebound.example", 403),
        ("host", "mcp.example", 200),
        ("origin", "https://other.example", 403),
        ("origin", "http://localhost:3000", 200),
    ] {
        let response = client.post(&list).header(name, value).send().unwrap();
        assert_eq!(response.status(), expected, "{value}");
        assert!(!response.headers().contains_key("access-control-allow-origin"));
    }
    for request in [http(Method::OPTIONS, &url), client.post(&list)] {
        let response = request.header("origin", "https://app.example").send().unwrap();
        assert!(response.status().is_success());
        assert_eq!(response.headers()["access-control-allow-origin"], "https://app.example");
    }
}

#[test]
fn each_kind_of_request_gets_its_status() {
    let home = Home::new();
    let (_gateway, url) = serve_http(&home, &["--no-auth"]);
    let (mut modern, legacy) = (Mcp::modern().http(&url), Mcp::legacy().http(&url));
    let note = json!({ "jsonrpc": "2.0", "method": "notifications/whatever" });
    for client in [&modern, &legacy] {
        let response = client.post(&note).send().unwrap();
        assert_eq!((response.status().as_u16(), response.text().unwrap().as_str()), (202, ""));
        assert_eq!(status(client.post(&note).body("{")), 400);
        assert_eq!(status(client.post(&json!([note]))), 400);
        assert_eq!(status(client.http(Method::POST).header("content-type", "text/plain").body("{}")), 415);
        assert_eq!(status(client.http(Method::PUT)), 405);
    }
    let unknown = json!({ "jsonrpc": "2.0", "id": 1, "method": "no/such" });
    assert_eq!(status(legacy.post(&unknown)), 200, "404 would end the session");
    assert_eq!(status(http(Method::POST, &url).json(&unknown)), 400);
    let unknown = modern.message("no/such", json!({}));
    assert_eq!(status(modern.post(&unknown)), 404);
    assert_eq!(status(modern.http(Method::GET)), 405);
    assert_eq!(status(http(Method::GET, &url.replace("/mcp", "/other"))), 404);
}

#[test]
fn a_header_that_disagrees_with_the_body_stops_the_call() {
    let region = json!({ "type": "string", "x-mcp-header": "Region" });
    let schema = json!({ "type": "object", "properties": { "region": region } });
    let home = serving(
        json!({ "tools": [{ "name": "query", "inputSchema": schema, "do": [{ "append": "calls" }] }] }),
        ALLOW,
    );
    let (_gateway, url) = serve_http(&home, &["--no-auth"]);
    let call = Mcp::modern()
        .http(&url)
        .message("tools/call", json!({ "name": "s__query", "arguments": { "region": "é" } }));
    let right = [
        ("mcp-protocol-version", "2026-07-28"),
        ("mcp-method", "tools/call"),
        ("mcp-name", "s__query"),
        ("mcp-param-region", "=?base64?w6k=?="),
    ];
    let send = |headers: &[(&str, &str)]| {
        let post =
            headers.iter().fold(http(Method::POST, &url), |post, (name, value)| post.header(*name, *value));
        let response = post.json(&call).send().unwrap();
        (response.status().as_u16(), response.json::<Value>().unwrap())
    };
    for (name, _) in right {
        let missing: Vec<_> = right.into_iter().filter(|header| header.0 != name).collect();
        let wrong = [(name, "2025-11-25")];
        for headers in [[&missing, &wrong[..]].concat(), [&right[..], &wrong].concat(), missing] {
            let (status, response) = send(&headers);
            assert_eq!(status, 400, "{headers:?}");
            assert_error(&response, -32020, name);
        }
    }
    assert_eq!(home.records("s", "calls").len(), 0);
    assert_eq!((send(&right).0, home.records("s", "calls").len()), (200, 1));
}
