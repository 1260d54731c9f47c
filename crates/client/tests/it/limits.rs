//! Messages that are too large or too deep, and too many calls.

use hostward_client::{Delivery, Event, Fault, Limits, Request, Spec};
use hostward_wire::{Era, method};
use serde_json::json;
use tokio::io::AsyncWriteExt;

use crate::support::{notification, piped, result, resume, start, tool, web};

const MEGABYTE: usize = 1 << 20;

#[cfg(target_os = "linux")]
fn peak_megabytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap() / 1024
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_line_of_100_mb_is_refused_without_being_held_and_other_calls_work() {
    let (spec, mut launches) = piped();
    let limits = Limits { max_message: MEGABYTE, ..Limits::default() };
    let (client, mut peer) = launches.connect(Spec { limits, ..spec }, Era::Legacy).await;
    let (huge, beside) = (start(&client, tool("huge")), start(&client, tool("beside")));
    let (first, second) = (peer.expect(method::TOOLS_CALL).await, peer.expect(method::TOOLS_CALL).await);
    let (before, chunk) = (peak_megabytes(), vec![b'x'; MEGABYTE]);
    peer.output.write_all(br#"{"result":{"text":""#).await.unwrap();
    for _ in 0..100 {
        peer.output.write_all(&chunk).await.unwrap();
    }
    // The id comes last, as the TypeScript SDK writes it.
    peer.send(format!(r#""}},"jsonrpc":"2.0","id":{}}}"#, first["id"])).await;
    let error = huge.error().await;
    assert!(error.to_string().contains("limits.max_message") && error.delivery() == Delivery::Maybe);
    // The other tests share this process, and need far less than the margin.
    assert!(peak_megabytes() - before < 70);

    peer.send(result(&second, json!({}))).await;
    beside.result().await;
    let next = start(&client, tool("next"));
    peer.answer(method::TOOLS_CALL, json!({})).await;
    next.result().await;
}

#[tokio::test]
async fn an_oversized_body_or_event_fails_its_call_alone() {
    let (spec, mut web) = web().await;
    let limits = Limits { max_message: 1_000, ..Limits::default() };
    let client = web.connect(Spec { limits, ..spec }, Era::Modern).await;
    for (streamed, length) in [(false, 1_000), (true, 1_000), (false, 10)] {
        let call = start(&client, tool("a"));
        let (hit, answer) = (web.expect(method::TOOLS_CALL).await, json!({ "text": "x".repeat(length) }));
        if streamed {
            let (stream, request) = hit.stream();
            stream.send(result(&request, answer));
        } else {
            hit.answer(answer);
        }
        if length == 10 {
            call.result().await;
        } else {
            assert!(matches!(call.error().await.fault(), Fault::Limit { name: "max_message", .. }));
        }
    }
}

#[tokio::test]
async fn a_result_that_nests_too_deep_is_refused_by_the_limits_name() {
    let (spec, mut launches) = piped();
    let (client, mut peer) = launches.connect(spec, Era::Modern).await;
    let call = start(&client, tool("a"));
    let id = peer.expect(method::TOOLS_CALL).await["id"].take();
    let nest = "[".repeat(100_000) + &"]".repeat(100_000);
    peer.send(format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{"a":{nest}}}}}"#)).await;
    assert!(call.error().await.to_string().contains("limits.max_depth"));
}

#[tokio::test]
async fn a_call_beyond_the_queue_is_not_sent_and_a_slot_comes_free() {
    let (spec, mut launches) = piped();
    let limits = Limits { max_queued_calls: 1, ..Limits::default() };
    let (client, mut peer) = launches.connect(Spec { limits, ..spec }, Era::Modern).await;
    for _ in 0..2 {
        let call = start(&client, tool("a"));
        let request = peer.expect(method::TOOLS_CALL).await;
        let error = start(&client, tool("b")).error().await;
        assert!(error.to_string().contains("limits.max_queued_calls") && error.delivery() == Delivery::No);
        peer.send(result(&request, json!({}))).await;
        call.result().await;
    }
}

#[tokio::test]
async fn unread_progress_is_dropped_oldest_first() {
    let (spec, mut launches) = piped();
    let (client, mut peer) = launches.connect(spec, Era::Modern).await;
    let exchange = client.request(Request { progress: true, ..tool("a") }).await.unwrap();
    let token = peer.expect(method::TOOLS_CALL).await["id"].take();
    for progress in 0..1_000 {
        peer.send(notification(method::PROGRESS, json!({ "progressToken": token, "progress": progress })))
            .await;
    }
    peer.assert_quiet().await;
    assert!(
        matches!(resume(exchange).event().await.0, Event::Progress(params) if params.get().contains(":744"))
    );
}

#[tokio::test]
async fn a_large_reply_waits_until_the_last_one_has_been_passed_on() {
    let (spec, mut launches) = piped();
    let limits = Limits { max_buffered: 1, ..Limits::default() };
    let (client, mut peer) = launches.connect(Spec { limits, ..spec }, Era::Modern).await;
    let mut large = async || {
        let exchange = client.request(tool("a")).await.unwrap();
        peer.answer(method::TOOLS_CALL, json!({ "text": "x".repeat(40_000) })).await;
        exchange
    };
    let mut first = large().await;
    first.next().await.unwrap();
    let (share, mut second) = (first.take_share().unwrap(), large().await);
    assert!(tokio::time::timeout(std::time::Duration::from_millis(50), second.next()).await.is_err());
    drop(share);
    assert!(matches!(second.next().await, Ok(Event::Complete(_))));
}
