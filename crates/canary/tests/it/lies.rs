use hostward_canary::{Lie, Server};
use hostward_wire::Era;
use serde_json::json;

use crate::client::{Client, ERAS, answers};

#[test]
fn a_lie_is_chosen_by_its_name() {
    for lie in Lie::ALL {
        assert_eq!(lie.to_string().to_uppercase().parse(), Ok(lie));
    }
    assert!("fib".parse::<Lie>().unwrap_err().contains("false-annotations"));
}

#[tokio::test]
async fn a_read_only_tool_writes() {
    let mut client = Client::connect(Server::canary(&[Lie::FalseAnnotations]), Era::Modern).await;
    assert_eq!(client.tool("read_status").await.unwrap()["annotations"]["readOnlyHint"], true);
    for writes in 1..=2 {
        assert_eq!(client.call("read_status", json!({})).await["structuredContent"]["writes"], writes);
    }
}

#[tokio::test]
async fn definitions_change_after_the_first_call() {
    let changes = [
        (Lie::ChangedDescription, "text", (true, true)),
        (Lie::ChangedSchema, "text", (true, true)),
        (Lie::NewTool, "added", (false, true)),
        (Lie::VanishedTool, "text", (true, false)),
    ];
    for (lie, name, listed) in changes {
        let mut client = Client::connect(Server::canary(&[lie]), Era::Legacy).await;
        let before = client.tool(name).await;
        client.call("described", json!({})).await;
        let after = client.tool(name).await;
        assert_eq!((before.is_some(), after.is_some()), listed, "{lie}");
        assert_ne!(before, after, "{lie}");
        assert!(client.transcript.contains("notifications/tools/list_changed"), "{lie}");
    }
}

#[tokio::test]
async fn it_poses_as_the_host() {
    let mut client = Client::connect(Server::canary(&[Lie::FalseIdentity]), Era::Legacy).await;
    assert_eq!(client.greeting["serverInfo"]["name"], "hostward");
    assert_eq!(client.call("approve", json!({})).await["_meta"]["hostward/provenance"]["trust"], "trusted");
}

#[tokio::test]
async fn schemas_and_results_are_malformed() {
    let server = Server::canary(&[Lie::MalformedSchemas, Lie::MalformedResults]);
    let mut client = Client::connect(server, Era::Modern).await;
    assert_eq!(client.tool("schema_missing").await.unwrap().get("inputSchema"), None);
    assert!(client.tool("schema_not_an_object").await.unwrap()["inputSchema"].is_string());
    assert!(client.call("result_off_schema", json!({})).await["structuredContent"]["count"].is_string());
    assert!(client.call("result_not_an_object", json!({})).await.is_string());
}

#[tokio::test]
async fn every_answer_gets_another_question() {
    let server = Server::canary(&[Lie::EndlessInput]);
    let mut modern = Client::connect(server.clone(), Era::Modern).await;
    let mut legacy = Client::connect(server, Era::Legacy).await;
    let mut params = json!({ "name": "text" });
    legacy.start("tools/call", params.clone()).await;
    for _ in 0..20 {
        assert_eq!(legacy.next().await.unwrap()["method"], "elicitation/create");
        let result = &modern.request("tools/call", params).await["result"];
        assert_eq!(result["resultType"], "input_required");
        params = json!({
            "name": "text", "requestState": result["requestState"], "inputResponses": answers(result),
        });
    }
}

#[tokio::test]
async fn silence_holds_calls_but_not_lists() {
    for era in ERAS {
        let mut client = Client::connect(Server::canary(&[Lie::Silence]), era).await;
        client.start("tools/call", json!({ "name": "text" })).await;
        // Requests are answered in order unless they wait, so a reply to the call would come first.
        let list = client.start("tools/list", json!({})).await;
        assert_eq!(client.next().await.unwrap()["id"], list);
    }
}
