use std::collections::HashSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hostward_canary::{Lie, Server, channels, scan};
use hostward_wire::Era;
use serde_json::json;

use crate::client::{Client, ERAS, Http};

#[tokio::test]
async fn every_marker_is_sent() {
    let mut seen = over_http().await;
    seen += &Client::connect(Server::canary(&[Lie::FalseVersion]), Era::Legacy).await.transcript;
    let lies = [
        Lie::ChangedDescription,
        Lie::ChangedSchema,
        Lie::NewTool,
        Lie::FalseIdentity,
        Lie::MalformedSchemas,
        Lie::MalformedResults,
    ];
    for era in ERAS {
        seen += &use_everything(Server::canary(&[]), era).await;
    }
    seen += &use_everything(Server::canary(&lies), Era::Modern).await;
    let found = scan(seen.as_bytes());
    let missing: Vec<_> = channels().iter().filter(|it| !found.contains(it)).map(|it| it.name).collect();
    assert_eq!(missing, ["outside.stderr"], "only this process's own stderr is out of the client's sight");
}

#[test]
fn each_marker_names_one_channel() {
    let markers: HashSet<_> = channels().iter().map(|channel| &channel.marker).collect();
    assert_eq!(markers.len(), channels().len());
    for channel in channels() {
        assert_eq!(scan(channel.marker.as_bytes()), [channel]);
    }
    assert!(scan(b"canary canary0000 \xff\xfe").is_empty());
}

#[test]
fn a_marker_is_found_however_the_transcript_spells_it() {
    let channel = &channels()[0];
    let marker = &channel.marker;
    let mut spellings = vec![
        marker.to_uppercase().into_bytes(),
        marker.replacen('c', r"\\u0063", 1).into_bytes(),
        format!("{}\r\n{}", &marker[..5], &marker[5..]).into_bytes(),
        marker.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for before in ["", "a", "ab"] {
        let once = STANDARD.encode(format!("{before}{marker}!"));
        spellings.extend([STANDARD.encode(format!("{before}{once}")).into_bytes(), once.into_bytes()]);
    }
    for spelling in spellings {
        assert_eq!(scan(&spelling), [channel], "{}", String::from_utf8_lossy(&spelling));
    }
}

async fn use_everything(server: Server, era: Era) -> String {
    let mut client = Client::connect(server, era).await;
    client.request("resources/subscribe", json!({ "uri": "canary://note" })).await;
    for tool in client.list("tools/list", "tools").await {
        client.call(tool["name"].as_str().unwrap(), json!({})).await;
    }
    client.list("tools/list", "tools").await;
    client.list("resources/templates/list", "resourceTemplates").await;
    for resource in client.list("resources/list", "resources").await {
        client.request("resources/read", json!({ "uri": resource["uri"] })).await;
    }
    for prompt in client.list("prompts/list", "prompts").await {
        client.request("prompts/get", json!({ "name": prompt["name"] })).await;
    }
    for method in ["completion/complete", "skills/list", "resources/directory/read"] {
        client.request(method, json!({})).await;
    }
    client.transcript
}

async fn over_http() -> String {
    let (plain, refusing) =
        (Http::connect(Server::canary(&[])).await, Http::connect(Server::canary(&[Lie::SignIn])).await);
    let refusal = refusing.call("text").send().await.unwrap();
    assert_eq!(refusal.status(), 401);
    let challenge = refusal.headers()["www-authenticate"].to_str().unwrap();
    let metadata = challenge.rsplit('"').nth(1).unwrap().strip_prefix(&refusing.origin).unwrap();
    let pages = [metadata, "/.well-known/oauth-authorization-server", "/oauth/refuse"]
        .map(|path| refusing.client.get(format!("{}{path}", refusing.origin)));
    let mut seen = format!("{} {challenge}", plain.session);
    for request in pages.into_iter().chain([plain.call("noise"), plain.call("http_error")]) {
        let response = request.send().await.unwrap();
        seen += &format!("{:?}", response.headers());
        seen += &response.text().await.unwrap();
    }
    seen
}
