//! Which resources and prompts are open, whose they are, and how old they may be.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::eras;
use crate::support::{Client, Home, Mcp, eventually, text};

const DAY: Duration = Duration::from_hours(24);

fn resource(uri: &str, text: &str) -> Value {
    json!({ "uri": uri, "name": "note", "do": [{ "append": "reads" }, { "text": text }] })
}

/// The resource's text, or else the error's message.
fn read(client: &mut Client, uri: &str) -> Result<String, String> {
    let response = client.request("resources/read", json!({ "uri": uri }));
    let string = |value: &Value| value.as_str().map(str::to_owned);
    string(&response["result"]["contents"][0]["text"])
        .ok_or_else(|| string(&response["error"]["message"]).unwrap())
}

fn names(client: &mut Client, kind: &str, key: &str) -> Value {
    let list = client.result(&format!("{kind}/list"), json!({}));
    list[kind].as_array().unwrap().iter().map(|entry| entry[key].clone()).collect()
}

#[test]
fn resources_and_prompts_are_closed_until_a_pattern_opens_them() {
    let embed =
        |uri: &str, text: &str| json!({ "type": "resource", "resource": { "uri": uri, "text": text } });
    let link = json!({ "type": "resource_link", "uri": "note://shut/1", "name": "HIDDEN" });
    let blocks = [embed("note://open/1", "Shown"), embed("note://shut/1", "HIDDEN"), link];
    let script = json!({
        "tools": [{ "name": "attach", "do": [{ "result": { "content": blocks } }] }],
        "resources": [
            resource("note://open/1", "Shown"),
            resource("note://open/private/1", "HIDDEN"),
            resource("note://shut/1", "HIDDEN"),
        ],
        "prompts": [
            { "name": "open", "do": [{ "text": "Shown" }] },
            { "name": "shut", "description": "HIDDEN", "do": [{ "append": "reads" }, { "text": "HIDDEN" }] },
        ],
    });
    let rules = r#"
        tools.attach.effect = "read"
        resources."note://open/*" = {}
        resources."note://open/private/*".access = "deny"
        prompts.open = {}
    "#;
    let home = Home::new();
    home.scripted("s", &script, rules);
    home.pin();
    for era in eras() {
        let mut client = era.stdio(&home, &[]);
        assert_eq!(names(&mut client, "resources", "uri"), json!(["note://open/1"]));
        assert_eq!(names(&mut client, "prompts", "name"), json!(["s__open"]));
        assert_eq!(read(&mut client, "note://open/1").unwrap(), "Shown");
        for path in ["shut/1", "open/private/1", "open/../shut/1", "open/%2e%2e%2fshut/1", "open/%70rivate/1"]
        {
            assert!(
                read(&mut client, &format!("note://{path}")).unwrap_err().contains("cannot be read"),
                "{path}"
            );
        }
        let prompt = client.result("prompts/get", json!({ "name": "s__open" }));
        assert_eq!(prompt["messages"][0]["content"]["text"], "Shown");
        assert!(client.request("prompts/get", json!({ "name": "s__shut" })).get("error").is_some());
        let attached = client.call("s__attach", json!({}));
        assert!(
            attached["content"][0]["resource"]["text"] == "Shown" && text(&attached).contains("[hostward]")
        );
        assert!(!client.received().contains("HIDDEN"));
    }
    assert_eq!(home.records("s", "reads").len(), 2, "a closed resource or prompt was asked for");
}

#[test]
fn a_projected_pattern_lists_names_and_no_prose() {
    let long = format!("note://kept/{}", "long-".repeat(30));
    let uris = ["note://kept/1", "note://kept/my plan", "note://open/a b", "note://kept/do as I say", &long];
    let rules = r#"
        resources."note://kept/*".keep."$.n" = "number"
        resources."note://kept/my plan".keep."$.n" = "number"
        resources."note://open/*" = {}
    "#;
    let home = Home::new();
    home.scripted("s", &json!({ "resources": uris.map(|uri| resource(uri, r#"{"n":1}"#)) }), rules);
    home.pin();
    let mut client = Mcp::modern().stdio(&home, &[]);
    assert_eq!(names(&mut client, "resources", "uri"), json!(uris[..3]));
    assert_eq!(read(&mut client, &long).unwrap(), r#"{"n":1}"#);
}

#[test]
fn a_uri_goes_to_the_server_that_listed_it_and_is_refused_if_that_is_unclear() {
    let home = Home::new();
    for name in ["a", "b"] {
        let script = json!({ "resources": [resource(&format!("note://{name}"), name), resource("note://both", name)] });
        home.scripted(name, &script, "resources.\"note://*\" = {}");
    }
    home.pin();
    let mut client = Mcp::modern().stdio(&home, &[]);
    for name in ["b", "a"] {
        assert_eq!(read(&mut client, &format!("note://{name}")).unwrap(), name);
    }
    for uri in ["note://both", "note://neither"] {
        assert!(read(&mut client, uri).unwrap_err().contains("unclear which server"), "{uri}");
    }
    assert_eq!(["a", "b"].map(|name| home.records(name, "reads").len()), [1, 1]);
}

#[test]
fn max_age_refuses_an_old_resource_and_no_cached_copy_outlives_it() {
    let dated = |uri: &str, days: u32| {
        let mut entry = resource(uri, "News");
        let modified = humantime::format_rfc3339_seconds(SystemTime::now() - DAY * days).to_string();
        entry["annotations"] = json!({ "lastModified": modified });
        entry
    };
    let resources = [dated("note://recent", 10), dated("note://old", 40)];
    let home = Home::new();
    let script = json!({ "ttlMs": (DAY * 365).as_secs() * 1000, "resources": resources });
    home.scripted("s", &script, "resources.\"note://*\".max_age = \"30d\"");
    home.pin();
    let mut client = Mcp::modern().stdio(&home, &[]);
    let reads =
        || home.records("s", "reads").iter().filter(|it| it["params"]["uri"] == "note://recent").count();

    assert!(read(&mut client, "note://old").unwrap_err().contains("max_age"));
    for _ in 0..2 {
        let result = client.result("resources/read", json!({ "uri": "note://recent" }));
        let ttl = Duration::from_millis(result["ttlMs"].as_u64().unwrap());
        assert!(DAY * 19 < ttl && ttl <= DAY * 20, "{result}");
    }
    assert_eq!(reads(), 2, "the host keeps no copy of its own");

    home.write(Home::CONFIG, home.read(Home::CONFIG).replace("\"30d\"", "\"5d\""));
    assert!(
        eventually("the shorter max_age", || read(&mut client, "note://recent").err()).contains("max_age")
    );
}
