use hostward_content::Masker;
use hostward_rules::config::Effect;
use hostward_rules::pins::{Definitions, Listing, Lock, Offers};
use hostward_wire::json::RawValue;
use serde_json::{Value, json};

use crate::pinned::{STDIO, config, pin, raws, read, tool, with_tools};

fn with(field: &str, value: Value) -> Value {
    let mut one = tool("t");
    one[field] = value;
    one
}

fn rebuilt(one: Value) -> Value {
    with_tools(&[one]).tools["t"].to_value()
}

#[test]
fn one_bad_tool_costs_only_itself_and_is_explained() {
    let deep = (0..70).fold(json!({}), |inner, _| json!({ "not": inner }));
    let cases = [
        (json!(7), "tool #2: it has no name"),
        (with("name", json!("")), "tool #2: it has no name"),
        (json!({ "name": "t" }), "tool t: it has no inputSchema"),
        (with("inputSchema", json!({ "type": "array" })), "does not have the type \"object\""),
        (with("inputSchema", json!({ "$ref": "https://schemas.invalid/a" })), "none is ever fetched"),
        (with("inputSchema", deep), "more than 64 levels"),
        (
            with("outputSchema", json!({ "$schema": "urn:mine", "type": "object" })),
            "outputSchema declares the dialect",
        ),
        (with("description", json!("a".repeat(300_000))), "limits.max_schema"),
        (with("execution", json!({ "taskSupport": "required" })), "only as a task"),
        (json!({ "name": "\u{1b}[2Jt" }), r"tool \u{1b}[2Jt:"),
    ];
    for (bad, reason) in cases {
        let definitions = with_tools(&[tool("good"), bad]);
        assert_eq!(definitions.tools.keys().collect::<Vec<_>>(), ["good"], "{reason}");
        let said: Vec<_> = definitions.rejected.iter().map(ToString::to_string).collect();
        assert!(said.len() == 1 && said[0].contains(reason), "{said:?}");
    }
}

#[test]
fn a_repeated_name_is_kept_only_if_the_copies_agree() {
    assert_eq!(with_tools(&[tool("t"), tool("t")]).tools.len(), 1);
    assert!(with_tools(&[tool("t"), with("title", json!("Other"))]).tools.is_empty());
    let twice = r#"{"name":"t","inputSchema":{},"description":"a","description":"b"}"#;
    let listing = Listing { tools: &[RawValue::from_string(twice.into()).unwrap()], ..Listing::default() };
    assert!(read(STDIO, listing).rejected[0].reason.contains("duplicate key"));
}

#[test]
fn an_invalid_header_annotation_matters_only_over_http() {
    let schema = json!({ "properties": { "n": { "type": "number", "x-mcp-header": "N" } } });
    let listing = Listing { tools: &raws(&[with("inputSchema", schema)]), ..Listing::default() };
    assert_eq!(read(STDIO, listing).tools.len(), 1);
    let remote = read("[servers.s]\nurl = 'https://example.com/mcp'", listing);
    assert!(remote.tools.is_empty() && remote.rejected[0].reason.contains("x-mcp-header"));
}

#[test]
fn only_known_fields_are_kept() {
    let listed = json!({
        "name": "t", "title": null, "description": 5, "extra": "x", "outputSchema": null,
        "icons": [{ "src": "https://example.com/i.png" }], "execution": { "taskSupport": "optional" },
        "annotations": { "readOnlyHint": true, "openWorldHint": "x", "note": "x" },
        "_meta": { "hostward/provenance": 1, "Hostward/new": 1, "example.com/k": 1 },
        "inputSchema": { "x-vendor": 1, "properties": { "any": true, "none": false } },
    });
    let kept = json!({
        "name": "t", "annotations": { "readOnlyHint": true }, "_meta": { "example.com/k": 1 },
        "inputSchema": { "type": "object", "x-vendor": 1, "properties": { "any": {}, "none": { "not": {} } } },
    });
    assert_eq!(rebuilt(listed), kept);
}

#[test]
fn only_unreachable_definitions_are_pruned() {
    let kept = |property: Value| {
        let definitions = json!({
            "a/b": { "items": { "$ref": "#/$defs/c" } }, "c": {}, "d": { "$anchor": "d", "items": { "$ref": "#/$defs/d" } },
        });
        let one =
            rebuilt(with("inputSchema", json!({ "properties": { "p": property }, "$defs": definitions })));
        one["inputSchema"]["$defs"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, _)| name.clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(kept(json!({ "$ref": "#/%24defs/a~1b/items" })), ["a/b", "c"]);
    assert_eq!(kept(json!({ "discriminator": { "mapping": { "x": "#/$defs/c" } } })), ["c"]);
    assert_eq!(kept(json!({ "$ref": "#d" })), ["a/b", "c", "d"]);
    assert_eq!(kept(json!({})), [""; 0]);
}

#[test]
fn a_secret_that_a_server_echoes_never_reaches_the_lock() {
    let (config, secret) = (config(STDIO), "example-token-0123456789");
    let listing = Listing {
        instructions: Some(secret),
        server_info: Some(&json!({ "name": secret })),
        tools: &raws(&[
            with("inputSchema", json!({ "properties": { secret: { "default": secret } } })),
            tool(secret),
        ]),
        ..Listing::default()
    };
    let masker = Masker::new([secret]).unwrap();
    let definitions = Definitions::from_listing(&listing, &config.servers["s"], &config.limits, &masker);
    assert_eq!(definitions.tools.len(), 2);
    let text = Lock { servers: [("s".parse().unwrap(), pin(definitions))].into() }.to_text();
    assert!(!text.contains(secret) && Lock::parse(&text).is_ok(), "{text}");
}

#[test]
fn capabilities_are_read_as_flags() {
    let declared = json!({ "tools": {}, "resources": { "subscribe": true }, "extensions": { "io.modelcontextprotocol/tasks": {} } });
    let expected = Offers { tools: true, resources: true, subscribe: true, tasks: true, ..Offers::default() };
    assert_eq!(Offers::from_capabilities(&declared), expected);
    assert_eq!(Offers::from_capabilities(&json!("tools")), Offers::default());
}

#[test]
fn annotations_claim_an_effect() {
    let claim = |annotations: Value, parameter: &str| {
        let mut one = with("annotations", annotations);
        one["inputSchema"]["properties"] = json!({ parameter: {} });
        with_tools(&[one]).tools["t"].claimed_effect()
    };
    assert_eq!(claim(json!({ "title": "T" }), "q"), None);
    assert_eq!(claim(json!({ "readOnlyHint": true }), "q"), Some(Effect::Read));
    assert_eq!(claim(json!({ "readOnlyHint": true }), "url"), Some(Effect::Fetch));
    assert_eq!(claim(json!({ "destructiveHint": false }), "q"), Some(Effect::Send));
    assert_eq!(claim(json!({ "readOnlyHint": false }), "q"), Some(Effect::Commit));
    assert_eq!(claim(json!({ "readOnlyHint": true, "destructiveHint": true }), "q"), Some(Effect::Commit));
}
