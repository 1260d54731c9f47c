//! Three replicas on PostgreSQL, behind nginx.

mod deployment;
mod outages;
mod round_trips;

use std::thread;

use reqwest::Method;
use serde_json::{Value, json};

use self::deployment::Deployment;
use super::answering;
use crate::support::{Mcp, eventually, http, text};

/// Its writes count themselves, and a comment then waits for the file `open`.
fn forge() -> Value {
    let (string, question) = (
        json!({ "type": "string" }),
        json!({
            "method": "elicitation/create",
            "params": { "message": "Which?", "requestedSchema": { "type": "object", "properties": { "side": { "type": "string" } } } },
        }),
    );
    let schema = json!({ "type": "object", "properties": { "repo": string, "number": { "type": "integer" }, "body": string } });
    let tool = |name, steps| json!({ "name": name, "inputSchema": schema, "do": steps });
    json!({ "tools": [
        tool("get_pr", json!([{ "append": "reads" }, { "ask": { "q": question } }, { "text": "the {{/answers/q/content/side}}" }])),
        tool("comment_pr", json!([{ "append": "comments" }, { "wait_for": "open" }, { "text": "commented" }])),
        tool("merge_pr", json!([{ "append": "merges" }, { "text": "merged" }])),
    ] })
}

fn merge(number: u32) -> Value {
    json!({ "name": "forge__merge_pr", "arguments": { "repo": "acme/payments", "number": number } })
}

#[test]
#[ignore = "needs nginx and PostgreSQL"]
fn a_call_is_asked_on_one_replica_approved_on_another_and_run_once() {
    let team = Deployment::start(&forge(), &[]);
    let tokens = [0, 1, 2].map(|replica| team.token_for(replica));
    let merges = || team.home.records("forge", "merges").len();

    let asked = team.call(&tokens[0], &merge(1))["result"].take();
    assert_eq!(merges(), 0);
    let approved = answering(&merge(1), &asked, json!({ "approve": true }));
    assert_eq!(text(&team.call(&tokens[1], &approved)["result"]), "merged");
    thread::scope(|threads| {
        for token in &tokens {
            threads.spawn(|| team.call(token, &approved));
        }
    });
    assert_eq!(merges(), 1);

    // Through the queue, and then repeated on all three at once.
    let held = || team.run(1, &["approvals", "list", "--json"]).json().as_array().unwrap().clone();
    let earlier = held();
    team.call(&tokens[0], &merge(2));
    let new = held().into_iter().find(|held| earlier.iter().all(|other| other["id"] != held["id"])).unwrap();
    team.run(1, &["approvals", "approve", new["id"].as_str().unwrap(), "--yes"]).ok();
    thread::scope(|threads| {
        for token in &tokens {
            threads.spawn(|| team.call(token, &merge(2)));
        }
    });
    assert_eq!(merges(), 2);

    team.run(2, &["audit", "verify"]).ok();
    team.run(2, &["audit", "export"]).says("#ann");
    assert!((1..=3).all(|number| !team.home.path(format!("replica-{number}/hostward.db")).exists()));
}

#[test]
#[ignore = "needs nginx and PostgreSQL"]
fn a_client_is_led_to_the_issuer_and_what_lives_in_one_process_fails_clearly_elsewhere() {
    let team = Deployment::start(&forge(), &["--era", "legacy"]);
    let challenge = team.send(team.request(Method::POST, "/mcp")).headers()["www-authenticate"].clone();
    let metadata = challenge.to_str().unwrap().rsplit('"').nth(1).unwrap();
    let document: Value = team.send(http(Method::GET, metadata)).json().unwrap();
    assert_eq!(document["resource"], format!("{}/mcp", team.origin));
    assert_eq!(team.send(team.request(Method::GET, "/readyz")).status(), 200);
    assert_eq!(team.send(team.request(Method::GET, "/metrics").bearer_auth("metrics-token")).status(), 404);

    let tokens = [0, 1, 2].map(|replica| team.token_for(replica));
    let read = json!({ "name": "forge__get_pr", "arguments": {} });
    let answered = answering(&read, &team.call(&tokens[0], &read)["result"], json!({ "side": "left" }));
    let elsewhere = team.call(&tokens[1], &answered);
    assert!(
        elsewhere["error"]["message"].as_str().unwrap().contains("another Hostward process"),
        "{elsewhere}"
    );
    assert_eq!(text(&team.call(&tokens[0], &answered)["result"]), "the left");
    assert_eq!(team.home.records("forge", "reads").len(), 1);

    // nginx takes all of this machine's legacy requests to one replica, whichever token they have.
    team.send(team.request(Method::GET, "/legacy"));
    let replica = &team.replicas[team.replica_of("/legacy")];
    let session =
        Mcp::legacy().token(&tokens[0]).http(&format!("http://{}/mcp", replica.address)).session().unwrap();
    let post = |token: &String, method, params: Value| {
        let post = team.request(Method::POST, "/mcp").bearer_auth(token).header("mcp-session-id", &session);
        team.send(post.json(&json!({ "jsonrpc": "2.0", "id": 2, "method": method, "params": params })))
    };
    assert!(tokens.iter().all(|token| post(token, "ping", json!({})).status() == 200));
    replica.process.signal("KILL");
    let comment = json!({ "name": "forge__comment_pr", "arguments": { "repo": "acme/payments" } });
    let response = eventually("nginx to turn to another replica", || {
        Some(post(&tokens[0], "tools/call", comment.clone())).filter(|response| response.status() != 502)
    });
    assert_eq!(response.status(), 404);
    assert!(response.text().unwrap().contains("held by another replica"));
    assert!(team.home.records("forge", "comments").is_empty());
}
