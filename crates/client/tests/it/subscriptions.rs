//! Notices of changed lists, resources and tasks.

use hostward_client::{Client, Fault, Limits, ListKind, Notice, Spec};
use hostward_wire::{Capabilities, Era, meta, method};
use serde_json::{Value, json};

use crate::support::{PATIENCE, Peer, notices, notification, piped, result, soon, web};

const URI: &str = "note://1";

fn acknowledgement(listen: &Value, granted: &Value) -> Value {
    // Some servers return a numeric id as a string.
    let tag = json!({ meta::SUBSCRIPTION_ID: listen["id"].to_string() });
    notification(method::ACKNOWLEDGED, json!({ "_meta": tag, "notifications": granted }))
}

async fn grant(peer: &mut Peer, filter: Value) -> Value {
    let listen = peer.expect(method::LISTEN).await;
    assert_eq!(listen["params"]["notifications"], filter);
    peer.send(acknowledgement(&listen, &filter)).await;
    listen
}

#[tokio::test]
async fn a_modern_server_is_asked_for_changed_lists_and_again_when_it_ends_the_stream() {
    let (mut spec, mut launches) = piped();
    let mut notices = notices(&mut spec);
    let client = Client::new(spec);
    let server = async {
        let mut peer = launches.greet(Era::Modern).await;
        (grant(&mut peer, json!({ "toolsListChanged": true })).await, peer)
    };
    let (_, (listen, mut peer)) = tokio::join!(client.connect(), server);
    peer.send(notification(method::TOOLS_CHANGED, json!({}))).await;
    peer.send(result(&listen, json!({}))).await;
    grant(&mut peer, json!({ "toolsListChanged": true })).await;
    // The server's own notice, and one for the gap.
    for _ in 0..2 {
        assert!(matches!(soon(notices.recv()).await, Some(Notice::ListChanged(ListKind::Tools))));
    }
}

#[tokio::test(start_paused = true)]
async fn a_start_ends_once_its_stream_is_granted_and_waits_for_no_timer() {
    // The paused clock stands still for as long as a blocking task runs.
    let (_held, release) = std::sync::mpsc::channel::<()>();
    tokio::task::spawn_blocking(move || release.recv_timeout(PATIENCE));
    let began = tokio::time::Instant::now();
    let (mut spec, mut launches) = piped();
    let _notices = notices(&mut spec);
    let client = Client::new(spec);
    let server = async {
        let mut peer = launches.greet(Era::Modern).await;
        grant(&mut peer, json!({ "toolsListChanged": true })).await;
        peer
    };
    let (connected, _peer) = tokio::join!(client.connect(), server);
    connected.unwrap();
    assert!(began.elapsed().is_zero());
}

#[tokio::test]
async fn subscriptions_are_refused_by_the_name_of_a_limit_that_can_be_raised() {
    let (spec, mut launches) = piped();
    let limits = Limits { max_queued_calls: 1, ..Limits::default() };
    let (client, mut peer) = launches.connect(Spec { limits, ..spec }, Era::Legacy).await;
    let (first, _) = tokio::join!(client.subscribe(URI), peer.answer(method::RESOURCES_SUBSCRIBE, json!({})));
    let _held = first.unwrap();
    let error = client.subscribe("note://2").await.err().unwrap();
    assert!(error.to_string().contains("limits.max_queued_calls (1)"), "{error}");
}

#[tokio::test]
async fn a_legacy_subscription_is_shared_renewed_after_a_restart_and_ended_by_its_last_holder() {
    let (mut spec, mut launches) = piped();
    let mut notices = notices(&mut spec);
    let (client, mut peer) = launches.connect(spec, Era::Legacy).await;
    let subscribe = peer.answer(method::RESOURCES_SUBSCRIBE, json!({}));
    let (first, second, _) = tokio::join!(client.subscribe(URI), client.subscribe(URI), subscribe);
    drop(first.unwrap());
    peer.assert_quiet().await;
    drop(peer);
    let mut peer = launches.greet(Era::Legacy).await;
    assert_eq!(peer.answer(method::RESOURCES_SUBSCRIBE, json!({})).await["params"]["uri"], URI);
    assert!(matches!(soon(notices.recv()).await, Some(Notice::ResourceUpdated(uri)) if uri == URI));
    drop(second.unwrap());
    peer.expect(method::RESOURCES_UNSUBSCRIBE).await;
}

#[tokio::test]
async fn a_task_is_followed_until_its_subscription_is_dropped() {
    let (spec, mut launches) = piped();
    let (client, mut peer) =
        launches.connect(Spec { may_request: Capabilities::TASKS, ..spec }, Era::Modern).await;
    let (subscription, listen) =
        tokio::join!(client.subscribe_task("t1"), grant(&mut peer, json!({ "taskIds": ["t1"] })));
    drop(subscription.unwrap());
    assert_eq!(peer.expect(method::CANCELLED).await["params"]["requestId"], listen["id"]);
}

#[tokio::test]
async fn a_subscription_that_is_not_granted_is_an_error() {
    let (spec, mut web) = web().await;
    let client = web.connect(spec, Era::Modern).await;
    let server = async {
        let (stream, listen) = web.expect(method::LISTEN).await.stream();
        stream.send(acknowledgement(&listen, &json!({})));
        stream.closed().await;
    };
    let error = tokio::join!(client.subscribe(URI), server).0.err().unwrap();
    assert!(matches!(error.fault(), Fault::Unsupported(_)));
}

#[tokio::test]
async fn a_subscription_may_be_streamed_as_lines_of_json() {
    let (mut spec, mut web) = web().await;
    let mut notices = notices(&mut spec);
    let server = async {
        web.expect(method::DISCOVER).await.answer(json!({ "supportedVersions": ["2026-07-28"] }));
        let hit = web.expect(method::LISTEN).await;
        let granted = acknowledgement(&hit.body, &hit.body["params"]["notifications"]);
        let update = notification(method::RESOURCE_UPDATED, json!({ "uri": URI }));
        hit.reply(200, &[("content-type", "application/json")], format!("{granted}\n{update}\n"));
    };
    let client = Client::new(spec);
    let _subscription = tokio::join!(client.subscribe(URI), server).0.unwrap();
    assert!(matches!(soon(notices.recv()).await, Some(Notice::ResourceUpdated(uri)) if uri == URI));
}
