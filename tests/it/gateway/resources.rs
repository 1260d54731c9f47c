//! Subscriptions, and the cache of resources.

use std::sync::Arc;

use hostward_host::{Caller, Files, Host, Options, Principal, Request, Resume};
use serde_json::{Value, json};

use super::{ALLOW, edit, serving_with};
use crate::support::{Client, Home, Mcp, PATIENCE, eventually, serve_http};

const UPDATED: &str = "notifications/resources/updated";

fn home(era: &str, toml: &str) -> Home {
    let update = |uri| json!({ "notify": { "method": UPDATED, "params": { "uri": uri } } });
    let resource = |uri: &str, ttl: u64| {
        let result =
            json!({ "contents": [{ "uri": uri, "text": "A note" }], "ttlMs": ttl, "cacheScope": "private" });
        json!({ "uri": uri, "name": "note", "do": [{ "append": "reads" }, { "result": result }] })
    };
    let script = json!({
        "tools": [{ "name": "touch", "do": [update("note://fresh"), update("note://kept")] }],
        "resources": [resource("note://kept", 3_600_000), resource("note://fresh", 0)],
    });
    serving_with(script, &["--era", era], &format!("{ALLOW}resources.\"note://*\" = {{}}\n{toml}"))
}

#[test]
fn an_update_reaches_its_subscribers_in_all_four_pairings() {
    for era in ["legacy", "modern"] {
        let home = home(era, "");
        let (_gateway, url) = serve_http(&home, &["--no-auth"]);
        let mut clients = [Mcp::legacy().http(&url), Mcp::modern().http(&url)];
        clients.iter_mut().for_each(|client| client.listen(&["note://kept"]));
        clients[0].call("s__touch", json!({}));
        for client in &mut clients {
            assert_eq!(client.notification(UPDATED)["uri"], "note://kept");
        }
        let [legacy, modern] = &mut clients;
        assert!(legacy.request("resources/subscribe", json!({ "uri": "closed://1" }))["error"].is_object());
        legacy.result("resources/unsubscribe", json!({ "uri": "note://kept" }));
        legacy.result("resources/subscribe", json!({ "uri": "note://fresh" }));
        for _ in 0..2 {
            legacy.call("s__touch", json!({}));
            assert_eq!(legacy.notification(UPDATED)["uri"], "note://fresh");
        }

        let filter = json!({ "resourceSubscriptions": ["closed://1", "note://fresh"] });
        modern.start("subscriptions/listen", json!({ "notifications": filter }));
        let granted = modern.notification("notifications/subscriptions/acknowledged");
        assert_eq!(granted["notifications"], json!({ "resourceSubscriptions": ["note://fresh"] }));
    }
}

#[test]
fn a_read_is_cached_for_its_ttl_until_a_notice_and_for_one_caller_only() {
    let home = home("modern", "[clients]\na.token = \"token-of-a\"\nb.token = \"token-of-b\"");
    let (_gateway, url) = serve_http(&home, &[]);
    let (mut a, mut b) =
        (Mcp::modern().token("token-of-a").http(&url), Mcp::modern().token("token-of-b").http(&url));
    let reaches_server = |client: &mut Client, uri: &str| {
        let before = home.records("s", "reads").len();
        let result: Value = client.result("resources/read", json!({ "uri": uri }));
        assert_eq!(
            (&result["contents"][0]["text"], &result["cacheScope"]),
            (&json!("A note"), &json!("private"))
        );
        home.records("s", "reads").len() > before
    };
    a.listen(&["note://kept"]);
    assert!(reaches_server(&mut a, "note://fresh") && reaches_server(&mut a, "note://fresh"));
    assert!(reaches_server(&mut a, "note://kept") && !reaches_server(&mut a, "note://kept"));
    let left = a.result("resources/read", json!({ "uri": "note://kept" }))["ttlMs"].as_u64().unwrap();
    assert!((1..3_600_000).contains(&left), "a cached copy has only what is left of its time: {left}");
    assert!(reaches_server(&mut b, "note://kept"));
    a.call("s__touch", json!({}));
    a.notification(UPDATED);
    assert!(reaches_server(&mut a, "note://kept"));
}

#[test]
fn a_subscription_that_a_reload_cuts_off_comes_back_with_its_server() {
    let home = home("modern", "");
    let mut client = Mcp::legacy().stdio(&home, &[]);
    client.listen(&["note://kept"]);
    edit(&home, "\"modern\"", "\"legacy\"");
    eventually("the changed launch", || (!client.tools().contains(&"s__touch".into())).then_some(()));
    home.pin();
    // The first is for the gap.
    assert_eq!(client.notification(UPDATED)["uri"], "note://kept");
    client.call("s__touch", json!({}));
    assert_eq!(client.notification(UPDATED)["uri"], "note://kept");
}

#[tokio::test]
async fn a_connection_that_only_carries_a_subscription_is_not_swept() {
    let home = home("modern", "");
    let mut options = Options::new(Files { config: home.path(Home::CONFIG), home: home.path(Home::STATE) });
    options.launcher = Some(env!("CARGO_BIN_EXE_hostward").into());
    let host = Host::open(options).unwrap();
    let caller = Caller::new(Arc::new(Principal { name: "ci".into(), ..Principal::default() }), "test");
    let listener = host.listen(caller.clone());
    assert!(listener.subscribe("note://kept").await.is_ok());
    host.sweep().await;
    host.sweep().await;
    let touch = Request::Tool { name: "s__touch".into(), arguments: None };
    assert!(!host.round(caller, &touch, Resume::default()).await.delivered().is_error());
    assert_eq!(tokio::time::timeout(PATIENCE, listener.next()).await.unwrap().unwrap().method, UPDATED);
    host.shutdown().await.unwrap();
}
