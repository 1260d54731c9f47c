//! What is offered: from the pins at once, never what drifted, and anew after an edit.

use serde_json::{Value, json};

use super::{ALLOW, edit, serving};
use crate::support::{Home, Mcp, eventually, serve_http, text};

const CHANGED: &str = "notifications/tools/list_changed";

#[test]
fn lists_wait_for_no_server_and_a_broken_one_costs_only_its_own_tools() {
    let home = Home::new();
    let script = |process: Value| json!({ "tools": [{ "name": "echo" }], "process": process });
    let names = ["dead", "healthy", "hung"];
    names.iter().for_each(|name| home.scripted(name, &script(json!({})), ALLOW));
    home.pin();
    home.script("dead", &script(json!({ "starts": "starts", "stderr": "no licence key", "exit": 1 })));
    home.script("hung", &script(json!({ "starts": "starts", "wait_for": "never" })));
    home.script("healthy", &script(json!({ "starts": "starts", "stdout": "starting..." })));
    let all = ["dead__echo", "healthy__echo", "hung__echo", "hostward__reveal"];
    let mut client = Mcp::legacy().stdio(&home, &[]);
    assert_eq!(client.tools(), all);
    assert!(names.iter().all(|name| home.records(name, "starts").is_empty()));

    client.start("tools/call", json!({ "name": "hung__echo" }));
    assert!(text(&client.call("dead__echo", json!({}))).contains("server `dead`"));
    assert_eq!(text(&client.call("healthy__echo", json!({}))), "{}");
    assert_eq!(client.tools(), all);
    let gateway = client.process.as_mut().unwrap();
    gateway.wait_for("its stderr", |output| output.stderr.contains("no licence key").then_some(()));
    assert!(client.received().lines().all(|line| line.starts_with('{') && !line.contains("licence")));

    for (only, expected) in [("healthy,removed", &all[1..2]), ("", &[])] {
        let mut tools = Mcp::modern().stdio(&home, &["--only", only]).tools();
        tools.retain(|name| name != "hostward__reveal");
        assert_eq!(tools, expected);
    }
}

#[test]
fn no_drift_reaches_the_client_until_it_is_pinned() {
    let script = |drift: &str| {
        let schema =
            json!({ "type": "object", "properties": { format!("field{drift}"): { "type": "string" } } });
        let tools = json!([
            { "name": "prose", "description": format!("Reads. {drift}") },
            { "name": "schema", "inputSchema": schema, "do": [{ "append": "calls" }] },
            { "name": format!("extra{drift}") },
        ]);
        json!({ "announce": true, "instructions": format!("Be brief. {drift}"), "tools": tools })
    };
    let reads = "tools.prose.effect = \"read\"\ntools.schema.effect = \"read\"";
    let home = serving(script(""), reads);
    let mut running = Mcp::legacy().stdio(&home, &[]);
    running.call("s__prose", json!({}));
    home.script("s", &script("DRIFT"));
    running.notification(CHANGED);
    let mut clients = [running, Mcp::modern().stdio(&home, &[])];
    for client in &mut clients {
        client.tools();
        assert_eq!(client.call("s__prose", json!({}))["isError"], Value::Null);
        assert_eq!(client.call("s__schema", json!({}))["isError"], true);
        assert_eq!(client.tools(), ["s__prose", "hostward__reveal"]);
        client.request("server/discover", json!({}));
        assert!(client.received().contains("Be brief.") && !client.received().contains("DRIFT"));
    }
    assert_eq!(home.records("s", "calls").len(), 0);
    home.run(&["pin", "--check"]).exits(1).says("DRIFT");

    home.pin();
    for client in &mut clients {
        eventually("the new pin", || client.tools().contains(&"s__extraDRIFT".into()).then_some(()));
    }
}

#[test]
fn an_edit_takes_effect_and_a_broken_one_keeps_the_last_good_config() {
    let script = json!({ "tools": [{ "name": "a" }, { "name": "b" }], "process": { "starts": "starts" } });
    let home = serving(script, &format!("{ALLOW}tools.b.access = \"deny\""));
    let (mut gateway, url) = serve_http(&home, &["--no-auth"]);
    let mut clients = [
        Mcp::legacy().http(&url),
        Mcp::modern().http(&url),
        Mcp::legacy().stdio(&home, &[]),
        Mcp::modern().stdio(&home, &[]),
    ];
    for client in &mut clients {
        client.listen(&[]);
        client.call("s__a", json!({}));
        assert_eq!(client.tools(), ["s__a", "hostward__reveal"]);
    }
    let starts = home.records("s", "starts").len();

    edit(&home, "\"deny\"", "\"dny\"");
    gateway.wait_for("a complaint", |output| {
        output.stderr.contains("keeping the last good config").then_some(())
    });
    assert!(gateway.output().stderr.contains("dny"), "{}", gateway.output());
    assert_eq!(clients[0].tools(), ["s__a", "hostward__reveal"]);

    edit(&home, "\"dny\"", "\"allow\"");
    for client in &mut clients {
        let notice = client.notification(CHANGED);
        assert_eq!(notice["_meta"]["io.modelcontextprotocol/subscriptionId"].is_number(), client.is_modern());
        assert_eq!(client.tools(), ["s__a", "s__b", "hostward__reveal"]);
        assert_eq!(text(&client.call("s__b", json!({}))), "{}");
    }
    assert_eq!(home.records("s", "starts").len(), starts, "a server whose launch is unchanged keeps running");
}

#[test]
fn calls_that_wait_for_one_comparison_share_its_deadline() {
    let mut script = json!({ "tools": [{ "name": "echo" }] });
    let home = serving(script.clone(), ALLOW);
    script["on"]["tools/list"] = json!([{ "append": "lists" }, "hang"]);
    home.script("s", &script);
    edit(&home, ALLOW, &format!("{ALLOW}start_timeout = \"8s\"\n"));
    let mut client = Mcp::modern().stdio(&home, &[]);
    for call in [(); 3].map(|()| client.start("tools/call", json!({ "name": "s__echo" }))) {
        let failure = text(&client.response(&call)["result"]);
        assert!(failure.contains("did not answer in time"), "{failure}");
    }
    assert!(home.records("s", "lists").len() <= 1);
}

#[test]
fn an_unpinned_server_that_starts_slowly_is_announced_and_a_call_waits_for_it() {
    let home = Home::new();
    let script = json!({ "tools": [{ "name": "echo" }], "process": { "wait_for": "go" } });
    home.scripted("s", &script, &format!("{ALLOW}dangerous_unpinned = true"));
    let mut caller = Mcp::modern().stdio(&home, &[]);
    let call = caller.start("tools/call", json!({ "name": "s__echo" }));
    let mut lister = Mcp::legacy().stdio(&home, &[]);
    assert!(!lister.tools().contains(&"s__echo".into()));
    home.write("s/go", "");
    lister.notification(CHANGED);
    assert!(lister.tools().contains(&"s__echo".into()));
    assert_eq!(text(&caller.response(&call)["result"]), "{}");
}
