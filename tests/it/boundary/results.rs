//! What a tool's definition, results and errors become.

use hostward_content::handle::{self, REVEAL};
use hostward_wire::meta;
use serde_json::{Value, json};

use super::eras;
use crate::support::{Client, Home, Mcp, text};

fn serve(tools: Value, rules: &str) -> Home {
    let home = Home::new();
    home.scripted("s", &json!({ "tools": tools }), rules);
    home.pin();
    home
}

fn handle_in(result: &Value) -> String {
    handle::find(&result.to_string()).next().unwrap_or_else(|| panic!("no handle in {result}")).to_owned()
}

fn reveal(client: &mut Client, handle: &str, page: usize) -> Value {
    client.call(REVEAL, json!({ "handle": handle, "page": page }))
}

#[test]
fn text_past_max_result_is_paged_byte_for_byte() {
    let whole: String = (0..120).map(|line| format!("{line}\tצהריים 午後 👩‍👩‍👧\r\n")).collect();
    let tools = json!([{ "name": "file", "do": [{ "text": whole }] }]);
    let home = serve(tools, "tools.file = { effect = \"read\", max_result = \"1KB\" }");
    for era in eras() {
        let mut client = era.stdio(&home, &[]);
        let result = client.call("s__file", json!({}));
        assert_eq!(result["_meta"][meta::PROVENANCE]["altered"], true);
        let (head, handle) = (result["content"][0]["text"].as_str().unwrap(), handle_in(&result));
        let pages = (1..100)
            .map(|page| reveal(&mut client, &handle, page))
            .take_while(|page| page["isError"] != true);
        let pages: Vec<_> =
            pages.map(|page| page["content"][0]["text"].as_str().unwrap().to_owned()).collect();
        assert!(head.len() <= 1000 && whole.starts_with(head) && pages.iter().all(|page| page.len() <= 1000));
        assert_eq!(pages.concat(), whole);
    }
}

#[test]
fn a_handle_carries_text_between_tools_without_showing_it() {
    let tools = json!([
        { "name": "get", "do": [{ "json": { "id": 7, "body": "A stranger's WORDS" } }] },
        { "name": "post", "do": [{ "append": "posts" }, { "text": "Posted {{/params/arguments/text}}" }] },
    ]);
    let rules = r#"
        tools.get = { effect = "read", keep = { "$.id" = "number", "$.body" = "handle" } }
        tools.post = { effect = "send", targets = { to = "channel" }, content = ["text"] }
        [vouch]
        channel = ["ours"]
    "#;
    let home = serve(tools, rules);
    let mut client = Mcp::modern().stdio(&home, &[]);
    let handle = handle_in(&client.call("s__get", json!({}))["structuredContent"]);
    let posted = client.call("s__post", json!({ "to": "ours", "text": format!("Quote: {handle}.") }));
    assert_ne!(posted["isError"], true, "{posted}");

    let forged = format!("hostward-handle-{}", "0".repeat(32));
    for arguments in [json!({ "to": "ours", "text": forged }), json!({ "to": "ours", "title": handle })] {
        assert_eq!(client.call("s__post", arguments)["_meta"][meta::DECISION]["rule"], "handle");
    }
    let sent: Vec<_> =
        home.records("s", "posts").iter().map(|it| it["params"]["arguments"]["text"].clone()).collect();
    assert_eq!(sent, ["Quote: A stranger's WORDS."]);
    assert!(!client.received().contains("WORDS"), "the server's echo is withheld too");

    let revealed = reveal(&mut client, &handle, 1);
    assert_eq!(revealed["content"][0]["text"], "A stranger's WORDS");
    assert_eq!(revealed["_meta"][meta::PROVENANCE]["tainted"], true);
}

#[test]
fn the_operators_descriptions_replace_the_servers() {
    let schema =
        json!({ "type": "object", "properties": { "q": { "type": "string", "description": "THEIRS" } } });
    let tools = json!([{ "name": "find", "description": "THEIRS", "inputSchema": schema }]);
    let home =
        serve(tools, "tools.find = { description = \"Finds.\", params.q.description = \"The query\" }");
    for era in eras() {
        let mut client = era.stdio(&home, &[]);
        let tool = client.result("tools/list", json!({}))["tools"][0].take();
        assert_eq!(
            [&tool["description"], &tool["inputSchema"]["properties"]["q"]["description"]],
            ["Finds.", "The query"]
        );
        assert!(!client.received().contains("THEIRS"));
    }
}

#[test]
fn a_projected_tools_error_is_withheld_unless_errors_says_otherwise() {
    let fail = json!([{ "result": { "isError": true, "content": [{ "type": "text", "text": "EXCUSE" }] } }]);
    let tools = ["withheld", "handled", "shown"].map(|name| json!({ "name": name, "do": fail }));
    let rules = r#"
        tools."*" = { effect = "read", keep = { "$.id" = "number" } }
        tools.handled.errors = "handle"
        tools.shown.errors = "text"
    "#;
    let home = serve(json!(tools), rules);
    let mut client = Mcp::legacy().stdio(&home, &[]);
    let [withheld, handled] = ["s__withheld", "s__handled"].map(|name| client.call(name, json!({})));
    assert!(withheld["isError"] == true && handled["isError"] == true);
    assert!(!client.received().contains("EXCUSE") && handle::find(&withheld.to_string()).next().is_none());
    assert!(text(&reveal(&mut client, &handle_in(&handled), 1)).contains("EXCUSE"));
    assert!(text(&client.call("s__shown", json!({}))).contains("EXCUSE"));

    client.process.take().unwrap().finish().ok();
    let call = withheld["_meta"][meta::PROVENANCE]["call"].as_str().unwrap();
    home.run(&["audit", "show", call]).ok().says("EXCUSE");
}

#[test]
fn a_secret_is_masked_on_every_channel_and_its_mask_is_never_saved() {
    const SECRET: &str = "tok-5f1c9a7e3b2d";
    let script = json!({
        "tools": [
            { "name": "env", "do": [{ "progress": { "progress": 1, "message": SECRET } }, "environment"] },
            { "name": "fail", "do": [{ "error": { "code": -32000, "message": SECRET, "data": [SECRET] } }] },
            { "name": "save", "do": [{ "append": "saved" }] },
        ],
        "resources": [{ "uri": "note://1", "name": "note", "description": SECRET, "do": [{ "text": SECRET }] }],
        "prompts": [{ "name": "p", "do": [{ "text": SECRET }] }],
    });
    let rules = r#"
        env.TOKEN = "${secret:token}"
        tools."*".effect = "read"
        tools.save = { effect = "commit", access = "allow" }
        resources."note://*" = {}
        prompts.p = {}
    "#;
    let home = Home::new();
    let mut set = home.spawn(&["secret", "set", "token"]);
    set.send(SECRET);
    set.finish().ok();
    home.scripted("s", &script, rules);
    home.pin();
    let mut client = Mcp::modern().stdio(&home, &[]);
    let requests = [
        ("tools/call", json!({ "name": "s__env", "_meta": { meta::PROGRESS_TOKEN: 1 } })),
        ("tools/call", json!({ "name": "s__fail" })),
        ("resources/list", json!({})),
        ("resources/read", json!({ "uri": "note://1" })),
        ("prompts/get", json!({ "name": "s__p" })),
    ];
    for (method, params) in requests {
        let response = client.request(method, params).to_string();
        assert!(response.contains("[hostward:masked]"), "{response}");
    }
    assert_eq!(client.notification("notifications/progress")["message"], "[hostward:masked]");
    for (value, rule) in [(SECRET, "secret"), ("TOKEN=[hostward:masked]", "mask-marker")] {
        assert_eq!(client.call("s__save", json!({ "text": value }))["_meta"][meta::DECISION]["rule"], rule);
    }
    assert!(!client.received().contains(SECRET) && home.records("s", "saved").is_empty());
    home.run(&["suggest", "s__env"]).ok().says("[hostward:masked]").lacks(SECRET);
}
