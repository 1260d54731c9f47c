//! The tasks extension.

use serde_json::json;

use super::{assert_error, serving};
use crate::support::{Mcp, eventually, serve_http, text};

#[test]
fn a_task_belongs_to_its_caller_and_its_result_is_projected() {
    let steps = json!([{ "task": {} }, { "wait_for": "go" }, { "json": { "total": 5, "notes": "DROPPED" } }]);
    let config = r#"tools.report = { effect = "read", keep = { "$.total" = "number" } }
        [clients]
        a.token = "token-of-a"
        b.token = "token-of-b""#;
    let home = serving(json!({ "tools": [{ "name": "report", "do": steps }] }), config);
    let (_gateway, url) = serve_http(&home, &[]);
    let tasks = json!({ "extensions": { "io.modelcontextprotocol/tasks": {} } });
    let [mut owner, mut other] =
        ["token-of-a", "token-of-b"].map(|token| Mcp::modern().token(token).can(tasks.clone()).http(&url));
    assert_eq!(owner.result("server/discover", json!({}))["capabilities"]["extensions"], tasks["extensions"]);
    let task = json!({ "taskId": owner.call("s__report", json!({}))["taskId"], "inputResponses": {} });

    for method in ["tasks/get", "tasks/update", "tasks/cancel"] {
        assert_error(&other.request(method, task.clone()), -32602, "task");
        assert_error(
            &Mcp::modern().token("token-of-a").http(&url).request(method, task.clone()),
            -32021,
            "tasks",
        );
    }
    assert_eq!(owner.result("tasks/get", task.clone())["status"], "working");
    owner.start("subscriptions/listen", json!({ "notifications": { "taskIds": [task["taskId"]] } }));
    assert_eq!(
        owner.notification("notifications/subscriptions/acknowledged")["notifications"]["taskIds"][0],
        task["taskId"]
    );
    home.write("s/go", "");
    assert_eq!(owner.notification("notifications/tasks")["taskId"], task["taskId"]);
    let done = eventually("the task", || {
        Some(owner.result("tasks/get", task.clone())).filter(|task| task["status"] == "completed")
    });
    assert_eq!(done["result"]["structuredContent"], json!({ "total": 5 }));
    assert!(!owner.received().contains("DROPPED"));

    let mut legacy = Mcp::legacy().token("token-of-a").can(tasks).http(&url);
    assert_eq!(text(&legacy.call("s__report", json!({}))), r#"{"total":5}"#);
}
