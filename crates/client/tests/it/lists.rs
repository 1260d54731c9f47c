//! Pagination and cache hints.

use std::time::Duration;

use hostward_client::{CacheScope, Error, Fault, Limits, ListKind, Listing, Spec};
use hostward_wire::{Era, method};
use serde_json::{Value, json};

use crate::support::{piped, result, soon, web};

/// Lists tools from a server that gives `pages` in turn, and gives the cursors that it was sent.
async fn list(limits: Limits, pages: &[Value]) -> (Result<Listing, Error>, Vec<Value>) {
    let (spec, mut launches) = piped();
    let (client, mut peer) = launches.connect(Spec { limits, ..spec }, Era::Modern).await;
    let mut cursors = Vec::new();
    let server = async {
        for page in pages {
            cursors.push(peer.answer(method::TOOLS_LIST, page.clone()).await["params"]["cursor"].take());
        }
    };
    let (listing, ()) = tokio::join!(client.list(ListKind::Tools), server);
    peer.assert_quiet().await;
    (listing, cursors)
}

fn page(name: &str, next: impl Into<Value>) -> Value {
    json!({ "tools": [{ "name": name }], "nextCursor": next.into() })
}

#[tokio::test]
async fn cursors_are_followed_verbatim_and_an_empty_one_is_real() {
    let (listing, cursors) = list(Limits::default(), &[page("a", "8"), page("b", ""), page("c", ())]).await;
    assert_eq!((listing.unwrap().items.len(), cursors), (3, vec![json!(null), json!("8"), json!("")]));
}

#[tokio::test]
async fn a_cursor_that_leads_to_itself_is_followed_once() {
    let (listing, _) = list(Limits::default(), &[page("a", ""), page("a", "")]).await;
    assert_eq!(listing.unwrap().items.len(), 1);
}

#[tokio::test]
async fn an_endless_list_is_refused_by_the_limits_name() {
    let cases = [
        (Limits { max_pages: 2, ..Limits::default() }, "limits.max_pages (2)"),
        (Limits { max_tools: 1, ..Limits::default() }, "limits.max_tools (1)"),
    ];
    for (limits, words) in cases {
        let error = list(limits, &[page("a", "1"), page("b", "2")]).await.0.unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[tokio::test]
async fn all_the_pages_of_a_list_share_one_deadline() {
    let (spec, mut launches) = piped();
    let spec = Spec { start_timeout: Duration::from_secs(4), ..spec };
    let (client, mut peer) = launches.connect(spec, Era::Modern).await;
    let server = async {
        loop {
            let request = peer.receive().await;
            tokio::time::sleep(Duration::from_millis(200)).await;
            peer.send(result(&request, page("a", request["id"].to_string()))).await;
        }
    };
    let error = tokio::select! { listing = soon(client.list(ListKind::Tools)) => listing.unwrap_err(), never = server => never };
    assert!(matches!(error.fault(), Fault::Timeout), "{error}");
}

#[tokio::test]
async fn definitions_arrive_as_they_were_sent_and_a_bad_one_spoils_no_other() {
    let schema = json!({ "properties": { "t": { "$ref": "#/$defs/T" } }, "$defs": { "T": { "x-new": 1 } } });
    let tools = [json!({ "name": "a".repeat(200), "inputSchema": schema, "unknown": true }), json!(7)];
    let items = list(Limits::default(), &[json!({ "tools": tools })]).await.0.unwrap().items;
    assert!(items.iter().map(|item| item.get()).eq(tools.map(|tool| tool.to_string())));
    let error = list(Limits::default(), &[json!({ "tools": "none" })]).await.0.unwrap_err();
    assert!(matches!(error.fault(), Fault::Protocol(_)));
}

#[tokio::test]
async fn a_list_is_as_fresh_and_as_public_as_its_weakest_page() {
    let first = json!({ "nextCursor": "1", "ttlMs": 9_000, "cacheScope": "public" });
    let cases = [
        (json!({ "ttlMs": 5_000, "cacheScope": "public" }), 5, CacheScope::Public),
        (json!({ "ttlMs": -1 }), 0, CacheScope::Private),
    ];
    for (second, seconds, scope) in cases {
        let listing = list(Limits::default(), &[first.clone(), second]).await.0.unwrap();
        assert_eq!((listing.ttl, listing.scope), (Duration::from_secs(seconds), scope));
    }
}

#[tokio::test]
async fn a_list_starts_over_when_its_session_expires() {
    let (spec, mut web) = web().await;
    let client = web.connect(spec, Era::Legacy).await;
    assert!(client.list(ListKind::Prompts).await.unwrap().items.is_empty(), "prompts are not declared");
    let server = async {
        web.expect(method::TOOLS_LIST).await.answer(page("old", "1"));
        web.expect(method::TOOLS_LIST).await.status(404);
        web.next("DELETE").await.status(404);
        web.initialize("2025-11-25", "second").await.status(405);
        web.expect(method::TOOLS_LIST).await.answer(page("new", ()));
    };
    let items = tokio::join!(client.list(ListKind::Tools), server).0.unwrap().items;
    assert!(items.iter().map(|item| item.get()).eq([r#"{"name":"new"}"#]));
}
