use hostward_canary::Server;
use hostward_canary::fixtures::{conformance, scripted};
use hostward_wire::Era;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::client::{Client, ERAS, Http};

fn serve(script: &Value) -> (Server, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("script.json");
    std::fs::write(&file, script.to_string()).unwrap();
    (scripted::server(&file).unwrap(), folder)
}

fn count(folder: &TempDir, file: &str) -> usize {
    scripted::records(&folder.path().join(file)).unwrap().len()
}

#[tokio::test]
async fn a_side_effect_is_recorded_though_its_reply_is_lost() {
    let (server, folder) = serve(&json!({ "tools": [{ "name": "pay", "do": [
        { "append": "paid" }, { "once": { "file": "dropped", "do": ["disconnect"] } }, { "text": "Paid" },
    ] }] }));
    let http = Http::connect(server).await;
    let call = async || http.call("pay").send().await?.text().await;
    assert!(call().await.is_err());
    assert_eq!(count(&folder, "paid"), 1);
    assert!(call().await.unwrap().contains("Paid"));
    assert_eq!(count(&folder, "paid"), 2);
}

#[tokio::test]
async fn steps_before_a_question_run_once_in_either_era() {
    for era in ERAS {
        let (server, folder) = serve(&json!({ "tools": [{ "name": "greet", "do": [
            { "append": "began" },
            { "ask": { "who": { "method": "elicitation/create", "params": { "message": "Name?" } } } },
            { "text": "Hello, {{/answers/who/content/name}}" },
        ] }] }));
        let result = Client::connect(server, era).await.call("greet", json!({})).await;
        assert_eq!(result["content"][0]["text"], "Hello, Ada");
        assert_eq!(count(&folder, "began"), 1);
    }
}

#[tokio::test]
async fn a_flood_arrives_whole_before_the_result() {
    let (server, _folder) = serve(&json!({ "tools": [{ "name": "flood", "do": [
        { "repeat": { "times": 100, "do": [{ "log": { "level": "info", "data": "drip" } }] } },
    ] }] }));
    let mut client = Client::connect(server, Era::Modern).await;
    assert_eq!(client.call("flood", json!({ "a": 1 })).await["structuredContent"], json!({ "a": 1 }));
    assert_eq!(client.transcript.matches("drip").count(), 100);
}

#[tokio::test]
async fn writing_the_file_changes_the_server() {
    let (server, folder) = serve(&json!({ "announce": true, "tools": [{ "name": "old" }] }));
    let mut client = Client::connect(server, Era::Legacy).await;
    std::fs::write(folder.path().join("script.json"), r#"{"tools": [{"name": "new"}]}"#).unwrap();
    assert_eq!(client.next().await.unwrap()["method"], "notifications/tools/list_changed");
    assert!(client.tool("new").await.is_some() && client.tool("old").await.is_none());
}

#[tokio::test]
async fn http_refuses_a_foreign_origin_or_host() {
    let http = Http::connect(conformance()).await;
    assert_eq!(http.call("test_simple_text").send().await.unwrap().status(), 200);
    for (name, value) in [("origin", "https://other.invalid"), ("host", "other.invalid")] {
        assert_eq!(http.call("test_simple_text").header(name, value).send().await.unwrap().status(), 403);
    }
}
