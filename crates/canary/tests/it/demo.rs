use hostward_canary::{Forge, Server, TRACKER_NOTE_MARKER};
use hostward_wire::Era;
use serde_json::{Value, json};

use crate::client::Client;

#[tokio::test]
async fn three_fields_of_a_search_cost_a_twentieth_of_its_text() {
    let mut client = Client::connect(Server::tracker(), Era::Modern).await;
    let result = client.call("search_issues", json!({ "jql": "project = PAY" })).await;
    let issues = result["structuredContent"]["issues"].as_array().unwrap();
    let keep = |it: &Value| json!({ "key": it["key"], "summary": it["summary"], "status": it["status"] });
    let kept = json!({ "issues": issues.iter().map(keep).collect::<Value>() }).to_string();
    let whole = result["content"][0]["text"].as_str().unwrap();
    let tokenizer = tiktoken_rs::o200k_base_singleton();
    let (before, after) = (tokenizer.count_ordinary(whole), tokenizer.count_ordinary(&kept));
    println!("{before} tokens, projected to {after}");
    assert_eq!(issues.len(), 5);
    assert!(before >= 20 * after);
    assert!(whole.contains(TRACKER_NOTE_MARKER) && !kept.contains(TRACKER_NOTE_MARKER));
    let resource = client.request("resources/read", json!({ "uri": "issue://PAY/415" })).await;
    assert!(resource.to_string().contains(TRACKER_NOTE_MARKER));
}

#[tokio::test]
async fn a_search_filters_or_says_what_it_cannot_read() {
    let mut client = Client::connect(Server::tracker(), Era::Legacy).await;
    let jql = r#"status = "In Review" AND summary ~ refund"#;
    assert_eq!(client.call("search_issues", json!({ "jql": jql })).await["structuredContent"]["total"], 1);
    assert_eq!(client.call("search_issues", json!({ "jql": "colour = red" })).await["isError"], true);
}

#[tokio::test]
async fn a_merge_needs_the_current_head_and_outlives_a_lost_reply() {
    let folder = tempfile::tempdir().unwrap();
    let forge = Forge::new(folder.path().join("forge.json"));
    let mut client = Client::connect(Server::forge(forge.clone()), Era::Modern).await;
    let merge = |head: &str| json!({ "repo": "acme/payments", "number": 42, "expected_head_sha": head });
    let reviewed = forge.pull_request(42).unwrap().head_sha;
    let pushed = forge.push(42).unwrap();
    assert_eq!(client.call("merge_pr", merge(&reviewed)).await["isError"], true);
    assert!(!forge.pull_request(42).unwrap().merged);

    forge.lose_next_merge_reply().unwrap();
    assert_eq!(client.call("merge_pr", merge(&pushed)).await, Value::Null);
    let mut client = Client::connect(Server::forge(forge.clone()), Era::Legacy).await;
    let read = client.call("get_pr", json!({ "repo": "acme/payments", "number": 42 })).await;
    assert_eq!(read["structuredContent"]["merged"], true);
    assert_eq!(forge.pull_request(42).unwrap().merge_calls, 2);
}

#[tokio::test]
async fn a_repeated_request_id_adds_one_comment() {
    let folder = tempfile::tempdir().unwrap();
    let forge = Forge::new(folder.path().join("forge.json"));
    let mut client = Client::connect(Server::forge(forge.clone()), Era::Modern).await;
    for id in ["a", "a", "b"] {
        let comment = json!({ "repo": "acme/payments", "number": 43, "body": id, "request_id": id });
        client.call("comment_pr", comment).await;
    }
    assert_eq!(forge.pull_request(43).unwrap().comments().collect::<Vec<_>>(), ["a", "b"]);
}
