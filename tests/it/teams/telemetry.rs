//! Spans and metrics.

use std::collections::BTreeMap;

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::any_value::Value::StringValue;
use opentelemetry_proto::tonic::trace::v1::Span;
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use prost::Message;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Client, Home, Mcp, Stub, http, serve_http};

const TRACE: &str = "0123456789abcdef0123456789abcdef";
const PARENT: &str = "1122334455667788";

fn home(telemetry: &str) -> Home {
    let home = Home::new();
    let tools = json!([
        { "name": "state", "do": [{ "json": { "ready": true } }] },
        { "name": "ship" },
        { "name": "odd", "do": [{ "error": { "code": 4711, "message": "a server's words" } }] },
        { "name": "shut" },
    ]);
    let rules = "tools.state.effect = 'read'\ntools.odd.effect = 'read'\ntools.shut.access = 'deny'\n\
                 [servers.s.tools.ship]\neffect = 'commit'\naccess = 'allow'\n\
                 require = { tool = 'state', expect = { '$.ready' = true } }";
    home.scripted("s", &json!({ "log": "log", "tools": tools }), rules);
    home.pin();
    home.configure(&format!("[telemetry]\n{telemetry}"));
    home
}

fn call_traced(client: &mut Client, tool: &str, flags: &str) {
    let meta = json!({ "traceparent": format!("00-{TRACE}-{PARENT}-{flags}"), "tracestate": "a=b", "baggage": "c=d" });
    client.request(
        "tools/call",
        json!({ "name": tool, "arguments": { "note": "an argument" }, "_meta": meta }),
    );
}

/// The `_meta` of the last call that the server got.
fn last_meta(home: &Home) -> Value {
    let mut calls = home.records("s", "log").into_iter().filter(|message| message["method"] == "tools/call");
    calls.next_back().unwrap()["params"]["_meta"].take()
}

fn spans(collector: &Stub) -> Vec<Span> {
    let requests = collector.requests.lock();
    let exports = requests.iter().map(|(_, body)| ExportTraceServiceRequest::decode(&**body).unwrap());
    let scopes = exports.flat_map(|export| export.resource_spans).flat_map(|resource| resource.scope_spans);
    scopes.flat_map(|scope| scope.spans).collect()
}

fn attributes(span: &Span) -> BTreeMap<&str, &str> {
    let pairs = span.attributes.iter().map(|pair| match &pair.value.as_ref().unwrap().value {
        Some(StringValue(text)) => (pair.key.as_str(), text.as_str()),
        other => panic!("{other:?}"),
    });
    pairs.collect()
}

fn hex(id: &[u8]) -> String {
    id.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn spans_continue_the_callers_trace_through_to_the_server() {
    let collector = Stub::start();
    let home = home(&format!("otlp_url = '{}'\notlp_headers.x-key = '${{env:KEY}}'", collector.url))
        .with_env("KEY", "k");
    let mut client = Mcp::modern().stdio(&home, &[]);
    call_traced(&mut client, "s__ship", "01");
    let passed_on = last_meta(&home);
    for tool in ["s__odd", "s__shut", "made_up"] {
        call_traced(&mut client, tool, "01");
    }
    call_traced(&mut client, "s__state", "00");
    client.process.take().unwrap().finish().ok();

    let spans = spans(&collector);
    let find = |name: &str, kind: SpanKind| {
        let found = spans.iter().find(|span| span.name == name && span.kind() == kind);
        found.unwrap_or_else(|| panic!("no {kind:?} span {name}: {spans:#?}"))
    };
    let [served, sent] = [SpanKind::Server, SpanKind::Client].map(|kind| find("tools/call s__ship", kind));
    let [check, read] = [SpanKind::Internal, SpanKind::Client].map(|kind| find("tools/call s__state", kind));
    assert_eq!(spans.len(), 8);
    assert!(spans.iter().all(|span| hex(&span.trace_id) == TRACE));
    assert_eq!(hex(&served.parent_span_id), PARENT);
    for (child, parent) in [(sent, served), (check, served), (read, check)] {
        assert_eq!(child.parent_span_id, parent.span_id);
    }
    assert_eq!(passed_on["traceparent"], format!("00-{TRACE}-{}-01", hex(&sent.span_id)));
    assert_eq!((&passed_on["tracestate"], &passed_on["baggage"]), (&json!("a=b"), &json!("c=d")));

    let mut said = attributes(served);
    home.run(&["audit", "show", said.remove("hostward.call").unwrap()]).ok().says("s__ship");
    let wanted = json!({
        "mcp.method.name": "tools/call", "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "s__ship",
        "jsonrpc.request.id": "1", "mcp.protocol.version": "2026-07-28", "network.transport": "pipe",
        "hostward.server": "s", "hostward.verdict": "allow", "hostward.rule": "access-allow", "hostward.status": "ok",
    });
    assert_eq!(json!(said), wanted);
    assert_eq!(attributes(sent)["network.transport"], "pipe");
    for (name, kind, error) in [
        ("tools/call s__odd", SpanKind::Client, "4711"),
        ("tools/call s__shut", SpanKind::Server, "tool_error"),
        ("tools/call", SpanKind::Server, "-32602"),
    ] {
        let span = find(name, kind);
        assert_eq!((attributes(span)["error.type"], span.status.as_ref().unwrap().code), (error, 2));
    }
    let all = format!("{spans:?}");
    assert!(!all.contains("an argument") && !all.contains("words"));
    let (head, _) = &collector.requests.lock()[0];
    assert_eq!((head.uri.path(), head.headers["x-key"].as_bytes()), ("/v1/traces", &b"k"[..]));
}

#[test]
fn a_collector_that_refuses_fails_no_call() {
    let collector = Stub::start();
    collector.answer(403, "");
    let home = home(&format!("otlp_url = '{}'", collector.url));
    home.run(&["call", "s__state"]).ok().says("ready").notes("spans are being lost");
}

#[test]
fn without_telemetry_a_trace_passes_unchanged_and_there_are_no_metrics() {
    let home = home("");
    let (_gateway, url) = serve_http(&home, &["--no-auth"]);
    call_traced(&mut Mcp::modern().http(&url), "s__state", "01");
    assert_eq!(last_meta(&home)["traceparent"], format!("00-{TRACE}-{PARENT}-01"));
    assert_eq!(http(Method::GET, &url.replace("/mcp", "/metrics")).send().unwrap().status(), 404);
}

#[test]
fn metrics_need_their_token_and_take_no_label_from_a_caller_or_a_server() {
    let home = home("metrics_token = 'scraper'\n[clients.ann]\ntoken = 'hers'");
    home.scripted(
        "live",
        &json!({ "tools": [{ "name": "unreviewed" }] }),
        "dangerous_unpinned = true\naccess = 'allow'",
    );
    let (_gateway, url) = serve_http(&home, &[]);
    let mut client = Mcp::modern().token("hers").http(&url);
    for tool in ["s__state", "s__state", "s__odd", "s__shut", "made_up", "live__unreviewed"] {
        call_traced(&mut client, tool, "01");
    }
    let scrape =
        |token| http(Method::GET, &url.replace("/mcp", "/metrics")).bearer_auth(token).send().unwrap();
    assert_eq!(scrape("hers").status(), 401);
    let metrics = scrape("scraper").text().unwrap();
    let call = r#"hostward_server="s",mcp_method_name="tools/call",gen_ai_tool_name"#;
    for line in [
        format!(r#"mcp_server_operation_duration_seconds_count{{{call}="s__state"}} 2"#),
        format!(r#"mcp_client_operation_duration_seconds_count{{{call}="s__odd",error_type="_OTHER"}} 1"#),
        r#"hostward_requests_total{hostward_server="s",verdict="deny",rule="access-deny",status="denied"} 1"#
            .into(),
        r#"hostward_content_bytes_total{hostward_server="s",stage="admitted"}"#.into(),
    ] {
        assert!(metrics.contains(&line), "{line} is not in {metrics}");
    }
    assert!(
        ["made_up", "unreviewed", "\"4711\"", "\"ann\""].iter().all(|word| !metrics.contains(word)),
        "{metrics}"
    );
}
