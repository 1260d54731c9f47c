//! Ids, metadata, cancellation, progress and logs.

use hostward_client::{Event, Fault, Request, Spec};
use hostward_wire::json::RawValue;
use hostward_wire::{Capabilities, Era, LogLevel, code, json, meta, method};
use serde_json::{Value, json};

use crate::support::{error, notification, piped, result, resume, start, tool};

#[tokio::test]
async fn a_servers_ids_are_echoed_exactly_and_notifications_get_no_answer() {
    let (spec, mut launches) = piped();
    let (_client, mut peer) = launches.connect(spec, Era::Legacy).await;
    for id in [r#""1""#, "1", "0", "-1", "9007199254740993", "123456789012345678901234567890"] {
        peer.send(r#"{"jsonrpc":"2.0","method":"notifications/whatever"}"#).await;
        peer.send(format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"ping"}}"#)).await;
        assert_eq!(peer.line().await.trim(), format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{}}}}"#));
    }
    peer.send(r#"{"jsonrpc":"2.0","id":7,"method":"made/up"}"#).await;
    assert_eq!(peer.receive().await["error"]["code"], code::METHOD_NOT_FOUND);
}

#[tokio::test]
async fn small_ids_match_answers_in_any_order_and_in_a_batch() {
    let (spec, mut launches) = piped();
    let (client, mut peer) = launches.connect(spec, Era::Legacy).await;
    let calls: Vec<_> = (0..100).map(|index| start(&client, tool(&index.to_string()))).collect();
    let mut answers = vec![result(&json!({ "id": 999 }), json!({}))];
    for _ in &calls {
        let request = peer.expect(method::TOOLS_CALL).await;
        assert!(request["id"].as_u64().unwrap() < 200);
        answers.insert(0, result(&request, request["params"].clone()));
    }
    peer.send(Value::from(answers)).await;
    for (index, call) in calls.into_iter().enumerate() {
        assert_eq!(call.result().await["name"], index.to_string());
    }
}

#[tokio::test]
async fn params_and_results_keep_every_digit_and_stay_on_one_line() {
    const DIGITS: &str = r#""n":123456789012345678901234567890,"f":1.10,"s":"a\nb""#;
    let (spec, mut launches) = piped();
    let (client, mut peer) = launches.connect(spec, Era::Legacy).await;
    let params =
        RawValue::from_string(format!("{{\"name\":\"a\",\r\n\"arguments\":{{\n{DIGITS}}}\n}}")).unwrap();
    let call = start(&client, Request { params, ..tool("a") });
    let expected =
        r#"{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"a","arguments":{DIGITS}}}"#;
    assert_eq!(peer.line().await.trim(), expected.replace("DIGITS", DIGITS));
    peer.send(format!(r#"{{"jsonrpc":"2.0","id":2,"result":{{{DIGITS}}}}}"#)).await;
    assert!(
        matches!(call.event().await.0, Event::Complete(result) if result.get() == format!("{{{DIGITS}}}"))
    );

    let _call = start(&client, Request { method: method::PING, params: json::raw(&json!({})), ..tool("a") });
    assert_eq!(peer.line().await.trim(), r#"{"jsonrpc":"2.0","id":3,"method":"ping"}"#);
}

#[tokio::test]
async fn a_request_carries_trace_context_and_only_the_capabilities_that_are_allowed() {
    for era in [Era::Modern, Era::Legacy] {
        let (spec, mut launches) = piped();
        let (client, mut peer) =
            launches.connect(Spec { may_request: Capabilities::FORM, ..spec }, era).await;
        let mut request = Request { capabilities: Capabilities::FORM | Capabilities::SAMPLING, ..tool("a") };
        request.trace.extend(["traceparent", "baggage", "other"].map(|key| (key.to_owned(), json!("value"))));
        let _call = start(&client, request);
        let mut expected = json!({ "traceparent": "value", "baggage": "value" });
        if era == Era::Modern {
            expected[meta::PROTOCOL_VERSION] = json!("2026-07-28");
            expected[meta::CLIENT_CAPABILITIES] = json!({ "elicitation": { "form": {} } });
            expected[meta::CLIENT_INFO] = json!({ "name": "hostward", "version": env!("CARGO_PKG_VERSION") });
        }
        assert_eq!(peer.expect(method::TOOLS_CALL).await["params"]["_meta"], expected);
    }
}

#[tokio::test]
async fn giving_up_cancels_and_the_late_answer_is_ignored() {
    for era in [Era::Modern, Era::Legacy] {
        let (spec, mut launches) = piped();
        let (client, mut peer) = launches.connect(spec, era).await;
        let call = start(&client, tool("slow"));
        let request = peer.expect(method::TOOLS_CALL).await;
        call.give_up();
        assert_eq!(peer.expect(method::CANCELLED).await["params"]["requestId"], request["id"]);
        let call = start(&client, tool("next"));
        peer.send(result(&request, json!({ "from": "slow" }))).await;
        peer.answer(method::TOOLS_CALL, json!({ "from": "next" })).await;
        assert_eq!(call.result().await["from"], "next");
    }
}

#[tokio::test]
async fn progress_and_wanted_logs_come_before_the_result() {
    let (spec, mut launches) = piped();
    let (client, mut peer) = launches.connect(spec, Era::Legacy).await;
    let call = start(&client, Request { progress: true, log_level: Some(LogLevel::Warning), ..tool("a") });
    assert_eq!(peer.answer(method::SET_LOG_LEVEL, json!({})).await["params"]["level"], "warning");
    let request = peer.expect(method::TOOLS_CALL).await;
    for token in [&json!("another"), &request["params"]["_meta"]["progressToken"]] {
        peer.send(notification(method::PROGRESS, json!({ "progressToken": token, "progress": 1 }))).await;
    }
    for level in ["debug", "error"] {
        peer.send(notification(method::LOG, json!({ "level": level, "data": "" }))).await;
    }
    peer.send(result(&request, json!({}))).await;
    let (progress, exchange) = call.event().await;
    assert!(matches!(progress, Event::Progress(params) if !params.get().contains("another")));
    let (log, exchange) = resume(exchange).event().await;
    assert!(matches!(log, Event::Log(params) if params.get().contains("error")));
    resume(exchange).result().await;
}

#[tokio::test]
async fn a_servers_error_gets_a_modern_code_and_its_words_stay_out_of_the_message() {
    let (spec, mut launches) = piped();
    let (client, mut peer) = launches.connect(spec, Era::Legacy).await;
    for (sent, seen) in [
        (code::RESOURCE_NOT_FOUND, code::INVALID_PARAMS),
        (code::UNSUPPORTED_VERSION, code::INTERNAL_ERROR),
        (7, 7),
    ] {
        let call = start(&client, tool("a"));
        let request = peer.expect(method::TOOLS_CALL).await;
        peer.send(error(&request, sent, json!(null))).await;
        let error = call.error().await;
        assert_eq!(error.rpc().unwrap().code, seen);
        assert!(!error.to_string().contains("SERVER WORDS") && error.for_operator().contains("SERVER WORDS"));
    }
}

#[tokio::test]
async fn a_result_of_the_wrong_shape_fails_its_call_alone() {
    let (spec, mut launches) = piped();
    let (client, mut peer) = launches.connect(spec, Era::Modern).await;
    for answer in
        [json!(null), json!([]), json!({ "resultType": "new" }), json!({ "resultType": "input_required" })]
    {
        let call = start(&client, tool("a"));
        peer.answer(method::TOOLS_CALL, answer).await;
        assert!(matches!(call.error().await.fault(), Fault::Protocol(_)));
    }
}

#[tokio::test]
async fn a_task_is_taken_only_if_it_was_declared() {
    let (spec, mut launches) = piped();
    let (client, mut peer) =
        launches.connect(Spec { may_request: Capabilities::TASKS, ..spec }, Era::Modern).await;
    let task = json!({ "resultType": "task", "taskId": "t1", "status": "working" });
    let call = start(&client, Request { capabilities: Capabilities::TASKS, ..tool("a") });
    peer.answer(method::TOOLS_CALL, task.clone()).await;
    assert!(matches!(call.event().await.0, Event::Task(task) if task.get().contains("t1")));
    let call = start(&client, tool("a"));
    peer.answer(method::TOOLS_CALL, task).await;
    assert!(matches!(call.error().await.fault(), Fault::Undeclared(Capabilities::TASKS)));
}
