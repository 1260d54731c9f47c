//! What each older revision gets in place of what it cannot express.

use hostward_wire::Revision::{self, V2024_11_05, V2025_03_26, V2025_06_18};
use serde_json::{Value, json};

use super::{ALLOW, assert_error, serving};
use crate::support::{Mcp, serve_http, text};

#[test]
fn lists_and_results_fit_the_revision() {
    let audio = json!({ "type": "audio", "mimeType": "audio/wav", "data": "AAAA" });
    let link = json!({ "type": "resource_link", "uri": "note://1", "name": "one" });
    let tools = json!([
        {
            "name": "list", "title": "List", "annotations": { "readOnlyHint": true },
            "outputSchema": { "type": "array" },
            "do": [{ "result": { "content": [], "structuredContent": [9_223_372_036_854_775_807_u64] } }],
        },
        {
            "name": "rich", "outputSchema": { "type": "object", "properties": { "a": true } },
            "do": [{ "result": { "content": [audio, link], "structuredContent": { "a": 1 } } }],
        },
    ]);
    let home = serving(json!({ "tools": tools }), &format!("{ALLOW}resources.\"note://*\" = {{}}"));
    let (_gateway, url) = serve_http(&home, &["--no-auth"]);
    for revision in Revision::ALL {
        let mut client = Mcp::of(revision).http(&url);
        let (modern, structured) = (client.is_modern(), revision >= V2025_06_18);
        let tools = client.result("tools/list", json!({}))["tools"].take();
        let has = |at: usize, member: &str| tools[at].get(member).is_some();
        assert_eq!(
            (has(0, "annotations"), has(0, "title")),
            (revision >= V2025_03_26, structured),
            "{revision}"
        );
        assert_eq!((has(0, "outputSchema"), has(1, "outputSchema")), (modern, structured), "{revision}");
        assert_eq!(tools[1]["outputSchema"]["properties"]["a"].is_object(), structured && !modern);

        let (list, value) = (client.call("s__list", json!({})), json!([9_223_372_036_854_775_807_u64]));
        assert_eq!(list.get("resultType").is_some(), modern);
        if modern {
            assert_eq!(list["structuredContent"], value);
        } else {
            assert_eq!(text(&list), value.to_string());
            assert_eq!(
                list["structuredContent"],
                if structured { json!({ "result": value }) } else { Value::Null }
            );
        }

        let rich = client.call("s__rich", json!({}));
        assert_eq!(rich["content"][0]["type"], if revision == V2024_11_05 { "text" } else { "audio" });
        assert_eq!(rich["content"][1]["type"], if structured { "resource_link" } else { "text" });
        assert!(rich["content"][1].to_string().contains("note://1"));
        assert_eq!(rich["structuredContent"]["a"] == 1, structured);
        assert_eq!(text(&rich).contains(r#"{"a":1}"#), !structured);

        let missing = client.request("resources/read", json!({ "uri": "other://1" }));
        assert_error(&missing, if modern { -32602 } else { -32002 }, "");
    }
}

#[test]
fn each_member_of_a_batch_is_judged_alone() {
    let script = json!({ "tools": [{ "name": "echo" }, { "name": "wipe", "do": [{ "append": "calls" }] }] });
    let home = serving(script, &format!("{ALLOW}tools.wipe.access = \"deny\""));
    let (_gateway, url) = serve_http(&home, &["--no-auth"]);
    for mut client in [Mcp::of(V2025_03_26).stdio(&home, &[]), Mcp::of(V2025_03_26).http(&url)] {
        let note = json!({ "jsonrpc": "2.0", "method": "notifications/whatever" });
        let echo = client.message("tools/call", json!({ "name": "s__echo", "arguments": { "a": 1 } }));
        let wipe = client.message("tools/call", json!({ "name": "s__wipe" }));
        client.send(&json!([note]));
        client.send(&json!([echo, note, wipe, 5]));
        let answers = client.wait_for("a batch", |_| true);
        assert_eq!(answers.as_array().unwrap().len(), 3);
        assert_eq!((&answers[0]["id"], text(&answers[0]["result"]).as_str()), (&echo["id"], r#"{"a":1}"#));
        assert_eq!(answers[1]["result"]["_meta"]["hostward/decision"]["outcome"], "denied");
        assert_error(&answers[2], -32600, "");

        client.send(&json!(vec![1; 1001]));
        assert_error(&client.wait_for("a refusal", |_| true), -32600, "1000");
    }
    assert_eq!(home.records("s", "calls").len(), 0);
}
