//! A server's questions during a call.

use hostward_client::{Client, Fault, Request, Resume, Spec};
use hostward_wire::{Capabilities, Era, code, json, method};
use serde_json::json;

use crate::support::{
    Peer, accept, asking, elicit, error, form, hurried, piped, result, resume, start, tool, web,
};

fn permissive(spec: Spec) -> Spec {
    Spec { may_request: Capabilities::FORM | Capabilities::URL | Capabilities::ROOTS, ..spec }
}

async fn connect(era: Era) -> (Client, Peer) {
    let (spec, mut launches) = piped();
    launches.connect(permissive(spec), era).await
}

#[tokio::test]
async fn a_legacy_call_is_parked_beyond_its_deadline_and_never_sent_twice() {
    let (client, mut peer) = connect(Era::Legacy).await;
    let deadline = hurried("pay").deadline;
    let call = start(&client, Request { deadline, ..asking("pay") });
    let request = peer.expect(method::TOOLS_CALL).await;
    peer.send(elicit("q")).await;
    let (asked, mut exchange) = call.questions().await;
    assert_eq!((&asked.resume, &asked.requests[0].params), (&Resume::Parked, &form("q")));
    tokio::time::sleep_until(deadline.into()).await;
    exchange.answer(&accept(&asked)).await;
    let call = resume(exchange);
    let answer = peer.receive().await;
    assert_eq!((&answer["id"], &answer["result"]["content"]["name"]), (&json!("q"), &json!("Ada")));
    peer.assert_quiet().await;
    peer.send(result(&request, json!({ "paid": true }))).await;
    assert_eq!(call.result().await["paid"], true);
}

#[tokio::test]
async fn a_question_that_cannot_be_relayed_is_refused_explicitly() {
    let (client, mut peer) = connect(Era::Legacy).await;
    peer.send(elicit("outside any call")).await;
    assert_eq!(peer.receive().await["error"]["code"], code::INVALID_REQUEST);
    peer.send(json!({ "jsonrpc": "2.0", "id": 1, "method": method::ROOTS_LIST })).await;
    assert_eq!(peer.receive().await["result"], json!({ "roots": [] }));

    let _call = start(&client, tool("pay"));
    peer.expect(method::TOOLS_CALL).await;
    peer.send(elicit("the caller has no forms")).await;
    assert!(peer.receive().await["error"]["message"].as_str().unwrap().contains("does not support"));
    peer.send(json!({ "jsonrpc": "2.0", "id": 2, "method": method::SAMPLE, "params": {} })).await;
    assert_eq!(peer.receive().await["error"]["code"], code::METHOD_NOT_FOUND);
}

#[tokio::test]
async fn a_question_among_several_calls_waits_until_only_its_own_is_left() {
    let (client, mut peer) = connect(Era::Legacy).await;
    let (read, pay) = (start(&client, tool("read")), start(&client, asking("pay")));
    let first = peer.expect(method::TOOLS_CALL).await;
    peer.expect(method::TOOLS_CALL).await;
    peer.send(elicit("q")).await;
    peer.send(result(&first, json!({}))).await;
    read.result().await;
    assert_eq!(pay.questions().await.0.requests[0].params["message"], "q");
}

#[tokio::test]
async fn a_cancelled_calls_question_never_falls_to_another_call() {
    let (client, mut peer) = connect(Era::Legacy).await;
    let (delete, pay) = (start(&client, tool("delete")), start(&client, asking("pay")));
    peer.expect(method::TOOLS_CALL).await;
    let second = peer.expect(method::TOOLS_CALL).await;
    peer.send(elicit("really delete?")).await;
    peer.assert_quiet().await;
    delete.give_up();
    assert!(peer.receive().await["error"]["message"].as_str().unwrap().contains("cannot tell"));
    peer.send(result(&second, json!({}))).await;
    pay.result().await;
}

#[tokio::test]
async fn dropping_a_parked_call_cancels_it_and_refuses_its_question() {
    let (client, mut peer) = connect(Era::Legacy).await;
    let call = start(&client, asking("pay"));
    peer.expect(method::TOOLS_CALL).await;
    peer.send(elicit("q")).await;
    drop(call.questions().await);
    peer.expect(method::CANCELLED).await;
    assert!(peer.receive().await["error"].is_object());
}

#[tokio::test]
async fn a_dropped_question_that_is_asked_again_never_falls_to_another_call() {
    let (client, mut peer) = connect(Era::Legacy).await;
    let delete = start(&client, asking("delete"));
    peer.expect(method::TOOLS_CALL).await;
    peer.send(elicit("really delete?")).await;
    let parked = delete.questions().await;
    let pay = start(&client, asking("pay"));
    let second = peer.expect(method::TOOLS_CALL).await;
    drop(parked);
    peer.expect(method::CANCELLED).await;
    assert!(peer.receive().await["error"].is_object());
    peer.send(elicit("really delete?")).await;
    assert!(peer.receive().await["error"]["message"].as_str().unwrap().contains("cannot tell"));
    peer.send(result(&second, json!({}))).await;
    pay.result().await;
}

#[tokio::test]
async fn a_parked_http_call_still_answers_pings() {
    let (spec, mut web) = web().await;
    let client = web.connect(permissive(spec), Era::Legacy).await;
    let call = start(&client, asking("pay"));
    let (stream, request) = web.expect(method::TOOLS_CALL).await.stream();
    stream.send(elicit("q"));
    let (asked, mut exchange) = call.questions().await;
    stream.send(json!({ "jsonrpc": "2.0", "id": "alive?", "method": "ping" }));
    assert_eq!(web.next("POST").await.body["id"], "alive?");
    exchange.answer(&accept(&asked)).await;
    assert_eq!(web.next("POST").await.body["result"]["action"], "accept");
    stream.send(result(&request, json!({ "paid": true })));
    assert_eq!(resume(exchange).result().await["paid"], true);
}

#[tokio::test]
async fn a_demanded_visit_repeats_the_request_only_once_it_is_accepted() {
    let (client, mut peer) = connect(Era::Legacy).await;
    let visit =
        json!({ "mode": "url", "url": "https://example.com/", "message": "Log in", "elicitationId": "e" });
    for accepted in [false, true] {
        let call = start(&client, Request { capabilities: Capabilities::URL, ..tool("pay") });
        let request = peer.expect(method::TOOLS_CALL).await;
        peer.send(error(&request, code::URL_ELICITATION_REQUIRED, json!({ "elicitations": [visit] }))).await;
        let (asked, mut exchange) = call.questions().await;
        if accepted {
            exchange.answer(&accept(&asked)).await;
            peer.answer(method::TOOLS_CALL, json!({})).await;
            resume(exchange).result().await;
        } else {
            exchange.answer(&json::Object::new()).await;
            assert_eq!(resume(exchange).error().await.rpc().unwrap().code, code::INTERNAL_ERROR);
        }
        peer.assert_quiet().await;
    }
}

#[tokio::test]
async fn a_modern_question_is_resent_with_its_state_and_refused_if_undeclared() {
    let (client, mut peer) = connect(Era::Modern).await;
    let requests = json!({ "who": { "method": method::ELICIT, "params": form("Name?") } });
    let needs_input =
        json!({ "resultType": "input_required", "inputRequests": requests, "requestState": "a\"\n" });
    let call = start(&client, asking("greet"));
    peer.answer(method::TOOLS_CALL, needs_input.clone()).await;
    let (asked, _) = call.questions().await;
    let input_responses = Some(json::raw(&accept(&asked)));
    let Resume::Resend(request_state) = asked.resume else { panic!("parked") };
    let call = start(&client, Request { input_responses, request_state, ..tool("greet") });
    let params = &peer.answer(method::TOOLS_CALL, needs_input).await["params"];
    assert_eq!(params["requestState"], "a\"\n");
    assert_eq!(params["inputResponses"]["who"]["action"], "accept");
    assert!(matches!(call.error().await.fault(), Fault::Undeclared(Capabilities::FORM)));
}
