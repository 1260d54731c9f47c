//! The canary behind the gateway, in each pairing of eras.

use hostward_wire::meta;
use serde_json::{Value, json};

use super::{eras, got_through};
use crate::support::{Client, Home};

const OPEN: &str = r#"
tools."*".effect = "read"
resources."canary://*" = {}
resources."ui://*" = {}
resources."skill://*" = {}
prompts."*" = {}
"#;

const PROJECTED: &str = r#"
tools."*" = { effect = "read", keep = { "$.count" = "number" } }
resources."canary://note".keep."$.count" = "number"
resources."canary://other".keep."$.count" = "number"
resources."canary://broken".keep."$.count" = "number"
resources."ui://canary/app".keep."$.count" = "number"
resources."skill://canary/SKILL.md".keep."$.count" = "number"
prompts."*".keep."$.count" = "number"
"#;

/// Each must arrive where nothing is projected, or its absence elsewhere would show nothing.
const CONTROL: [&str; 19] = [
    "result.text",
    "result.structuredContent.key",
    "result.structuredContent.value",
    "result.image.data",
    "result.embedded.text",
    "result.link.description",
    "resource.listed.description",
    "resource.contents.text",
    "resource.contents.blob",
    "prompt.description",
    "prompt.user.text",
    "prompt.completion.values",
    "error.tool.text",
    "error.message",
    "error.data.value",
    "error.resource.message",
    "error.prompt.message",
    "notification.progress.message",
    "notification.log.data",
];

fn canary(era: &str, rules: &str) -> Home {
    let home = Home::new();
    home.fixture("canary", &["canary", "--era", era], rules);
    home.pin();
    home
}

fn use_everything(client: &mut Client) {
    let mut wanted = json!({ meta::PROGRESS_TOKEN: "mine" });
    if client.is_modern() {
        wanted[meta::LOG_LEVEL] = "debug".into();
    } else {
        client.result("logging/setLevel", json!({ "level": "debug" }));
    }
    client.listen(&["canary://note"]);
    for name in client.tools() {
        client.request("tools/call", json!({ "name": name, "_meta": wanted }));
    }
    let entries = |mut list: Value, key: &str| list[key].take().as_array().unwrap().clone();
    let resources = entries(client.result("resources/list", json!({})), "resources");
    assert!(resources.len() >= 5, "{resources:?}");
    for resource in resources {
        client.request("resources/read", json!({ "uri": resource["uri"] }));
    }
    for prompt in entries(client.result("prompts/list", json!({})), "prompts") {
        client.request("prompts/get", json!({ "name": prompt["name"] }));
    }
    let topic = json!({
        "ref": { "type": "ref/prompt", "name": "canary__messages" },
        "argument": { "name": "topic", "value": "" },
    });
    client.result("completion/complete", topic);
    for method in ["resources/templates/list", "skills/list", "resources/directory/read"] {
        client.request(method, json!({}));
    }
}

fn only_projections_stop_the_markers(server_era: &str) {
    let (open, projected) = (canary(server_era, OPEN), canary(server_era, PROJECTED));
    for era in eras() {
        let mut client = era.clone().stdio(&open, &[]);
        use_everything(&mut client);
        let arrived = got_through(&client);
        let missing: Vec<_> = CONTROL.iter().filter(|name| !arrived.contains(name)).collect();
        assert!(missing.is_empty(), "{missing:?} did not reach a client (modern: {})", client.is_modern());
        let never = ["_meta", "icons", "unknown", "serverInfo", "outside."];
        let stray: Vec<_> =
            arrived.iter().filter(|name| never.iter().any(|word| name.contains(word))).collect();
        assert!(stray.is_empty(), "{stray:?} reached a client (modern: {})", client.is_modern());

        let mut client = era.stdio(&projected, &[]);
        use_everything(&mut client);
        assert_eq!(client.call("canary__structured", json!({}))["structuredContent"], json!({ "count": 1 }));
        assert_eq!(got_through(&client), [""; 0], "modern: {}", client.is_modern());
    }
}

#[test]
fn only_projections_stop_a_modern_servers_markers() {
    only_projections_stop_the_markers("modern");
}

#[test]
fn only_projections_stop_a_legacy_servers_markers() {
    only_projections_stop_the_markers("legacy");
}

#[test]
fn a_projected_pattern_with_a_wildcard_lets_only_uris_through() {
    let home =
        canary("modern", &format!("{PROJECTED}resources.\"canary://*\".keep.\"$.count\" = \"number\""));
    let [modern, _] = eras();
    let mut client = modern.stdio(&home, &[]);
    use_everything(&mut client);
    let arrived = got_through(&client);
    assert!(
        arrived.contains(&"resource.listed.uri") && arrived.iter().all(|name| name.ends_with(".uri")),
        "{arrived:?}"
    );
}
