//! Servers that are noisy, missing, dying, hung or unwilling to stop.

use std::sync::Arc;
use std::time::Duration;

use hostward_client::{Client, Delivery, Fault, ListKind, Request, Spec};
use hostward_wire::{Era, json, method};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt};

use crate::support::{PATIENCE, discovered, hurried, piped, result, shell, soon, start, tool, until};

/// Script lines that answer the probe.
fn greeting() -> String {
    format!("read probe; echo '{}'", result(&json!({ "id": 1 }), discovered()))
}

#[tokio::test]
async fn noise_on_stdout_is_skipped() {
    let (spec, mut launches) = piped();
    let (client, mut peer) = launches.connect(spec, Era::Modern).await;
    let call = start(&client, tool("search"));
    let request = peer.expect(method::TOOLS_CALL).await;
    peer.send(format!("starting...\n\n[1, 2]\n{{\"id\":{},\"level\":\"info\"}}", request["id"])).await;
    peer.output.write_all(b"\xff\xfe\n").await.unwrap();
    peer.send(format!("\u{feff}{}\r", result(&request, json!({ "found": 1 })))).await;
    assert_eq!(call.result().await["found"], 1);
    peer.assert_quiet().await;
}

#[tokio::test]
async fn an_answer_that_is_not_json_fails_its_call_and_a_line_that_only_shares_its_id_does_not() {
    let (spec, mut launches) = piped();
    let (client, mut peer) = launches.connect(spec, Era::Modern).await;
    for value in [&b"NaN"[..], b"\"caf\xe9\""] {
        let call = start(&client, tool("search"));
        let end = format!(r#"}},"jsonrpc":"2.0","id":{}}}"#, peer.expect(method::TOOLS_CALL).await["id"]);
        let line = [&br#"{"result":{"mean":"#[..], value, end.as_bytes(), b"\n"].concat();
        peer.output.write_all(&line).await.unwrap();
        assert!(matches!(call.error().await.fault(), Fault::Protocol(_)));
    }
    let call = start(&client, tool("search"));
    let request = peer.expect(method::TOOLS_CALL).await;
    for members in [r#""level":"info""#, r#""jsonrpc":"2.0","method":"ping""#] {
        peer.send(format!(r#"{{{members},"id":{},"params":[NaN]}}"#, request["id"])).await;
    }
    peer.send(result(&request, json!({ "found": 1 }))).await;
    assert_eq!(call.result().await["found"], 1);
}

#[tokio::test]
async fn stderr_is_drained_and_its_tail_reaches_only_the_operator() {
    let folder = tempfile::tempdir().unwrap();
    let script = format!(
        "yes early | head -n 200000 >&2; {}; read call; echo banner; printf 'bad \\033[2Jtoken\\n' >&2; exit 3",
        greeting()
    );
    let client = Client::new(Spec { era: Some(Era::Modern), ..shell(folder.path(), &script) });
    let error = start(&client, tool("search")).error().await;
    assert_eq!(
        error.to_string(),
        "tools/call on server `tracker` (2026-07-28, stdio) failed: the server exited"
    );
    let full = error.for_operator();
    assert!(full.contains("exit status: 3") && full.contains(r"stderr: bad \u{1b}[2Jtoken"), "{full}");
    assert!(full.len() < 10_000);
}

#[tokio::test]
async fn a_server_that_cannot_be_launched_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let error = start(&Client::new(shell(&folder.path().join("gone"), "")), tool("pay")).error().await;
    assert!(matches!((error.fault(), error.delivery()), (Fault::Launch, Delivery::No)));
    assert!(error.to_string().starts_with("tools/call on server `tracker`"));
    assert!(error.for_operator().contains("No such file"));
}

#[tokio::test]
async fn a_server_that_exits_at_once_is_reported_and_not_restarted_for_every_request() {
    let folder = tempfile::tempdir().unwrap();
    let script = "echo >> starts; echo 'no token' >&2; exit 1";
    let client = Client::new(Spec { era: Some(Era::Legacy), ..shell(folder.path(), script) });
    let starts = || std::fs::read(folder.path().join("starts")).unwrap().len();
    assert!(matches!(client.list(ListKind::Tools).await.unwrap_err().fault(), Fault::Exited));
    soon(async {
        loop {
            let (before, error) = (starts(), client.list(ListKind::Tools).await.unwrap_err());
            if matches!(error.fault(), Fault::BackingOff { .. }) {
                assert!(error.for_operator().contains("stderr: no token"));
                return assert_eq!((starts(), error.delivery()), (before, Delivery::No));
            }
        }
    })
    .await;
}

#[tokio::test]
async fn a_write_that_meets_a_crash_is_of_unknown_outcome_and_is_not_sent_again() {
    let (spec, mut launches) = piped();
    let (client, mut peer) = launches.connect(spec, Era::Legacy).await;
    let generation = client.connected().unwrap().generation;
    let call = start(&client, tool("pay"));
    peer.expect(method::TOOLS_CALL).await;
    drop(peer);
    let error = call.error().await;
    assert!(matches!((error.fault(), error.delivery()), (Fault::Exited, Delivery::Maybe)));

    let call = start(&client, tool("search"));
    let mut peer = launches.greet(Era::Legacy).await;
    assert_eq!(peer.answer(method::TOOLS_CALL, json!({})).await["params"]["name"], "search");
    call.result().await;
    let error = start(&client, Request { generation: Some(generation), ..tool("pay") }).error().await;
    assert!(matches!((error.fault(), error.delivery()), (Fault::Stale, Delivery::No)));
    peer.assert_quiet().await;
}

#[tokio::test]
async fn what_never_got_through_the_pipe_was_not_delivered() {
    let (spec, mut launches) = piped();
    let (client, mut peer) = launches.connect(spec, Era::Modern).await;
    let params = json::raw(&json!({ "name": "upload", "arguments": { "text": "x".repeat(4 << 20) } }));
    let half_written = start(&client, Request { params, ..tool("upload") });
    peer.input.fill_buf().await.unwrap();
    let queued = start(&client, hurried("pay")).error().await;
    assert!(matches!((queued.fault(), queued.delivery()), (Fault::Timeout, Delivery::No)));
    drop(peer);
    let error = half_written.error().await;
    assert!(matches!((error.fault(), error.delivery()), (Fault::Exited, Delivery::No)));
}

#[tokio::test]
async fn a_hung_server_is_cancelled_checked_and_replaced() {
    let (spec, mut launches) = piped();
    let spec = Spec { start_timeout: Duration::from_secs(3), ..spec };
    let (client, mut peer) = launches.connect(spec, Era::Legacy).await;
    let call = start(&client, hurried("pay"));
    let request = peer.expect(method::TOOLS_CALL).await;
    let error = call.error().await;
    assert!(matches!((error.fault(), error.delivery()), (Fault::Timeout, Delivery::Maybe)));
    assert_eq!(peer.expect(method::CANCELLED).await["params"]["requestId"], request["id"]);
    peer.expect(method::PING).await;
    peer.ignore_the_rest().await;
    tokio::join!(client.connect(), launches.greet(Era::Legacy)).0.unwrap();
}

#[tokio::test]
async fn a_server_that_outlives_eof_and_sigterm_is_killed() {
    let folder = tempfile::tempdir().unwrap();
    let script = format!("echo $$ > pid; trap '' TERM; {}; exec sleep 120", greeting());
    let client = Client::new(Spec { era: Some(Era::Modern), ..shell(folder.path(), &script) });
    client.connect().await.unwrap();
    let pid = std::fs::read_to_string(folder.path().join("pid")).unwrap().trim().parse().unwrap();
    let pid = rustix::process::Pid::from_raw(pid).unwrap();
    assert!(rustix::process::test_kill_process(pid).is_ok());
    soon(client.shutdown()).await;
    until(|| rustix::process::test_kill_process(pid).is_err()).await;
    assert!(matches!(client.connect().await.unwrap_err().fault(), Fault::Closed));
}

#[tokio::test]
async fn a_server_starts_once_on_first_use_and_stops_with_its_last_handle() {
    let (spec, mut launches) = piped();
    let client = Client::new(spec);
    tokio::task::yield_now().await;
    assert!(launches.is_empty());
    let (first, second, mut peer) =
        tokio::join!(client.connect(), client.connect(), launches.greet(Era::Modern));
    assert!(Arc::ptr_eq(&first.unwrap(), &second.unwrap()));
    drop(client);
    assert_eq!(peer.line().await, "");
}

#[tokio::test]
async fn an_idle_server_is_stopped_but_not_during_a_call() {
    let (spec, mut launches) = piped();
    let client = Client::new(Spec { idle_timeout: Some(Duration::from_millis(20)), ..spec });
    for _ in 0..2 {
        let call = start(&client, tool("search"));
        let mut peer = launches.greet(Era::Modern).await;
        tokio::time::sleep(Duration::from_millis(100)).await;
        peer.answer(method::TOOLS_CALL, json!({})).await;
        call.result().await;
        peer.ignore_the_rest().await;
    }
}

#[tokio::test]
async fn a_silent_start_ends_at_the_requests_deadline() {
    let (spec, _launches) = piped();
    let error =
        start(&Client::new(Spec { start_timeout: PATIENCE * 10, ..spec }), hurried("pay")).error().await;
    assert!(matches!((error.fault(), error.delivery()), (Fault::Timeout, Delivery::No)));
}
