use hostward_rules::pins::{Change, Definitions, Diff, Drift, Hints, Kind, Listing, ServerPin};
use serde_json::{Value, json};

use crate::pinned::{STDIO, config, pin, raws, read, tool, with_tools};

fn rich() -> Value {
    json!({
        "name": "t", "title": "T", "description": "Old.",
        "annotations": { "title": "T", "readOnlyHint": true },
        "_meta": { "description": "a" },
        "inputSchema": {
            "type": "object", "title": "In",
            "properties": {
                "description": { "type": "string", "description": "a", "$comment": "a" },
                "mode": { "enum": [{ "description": "a" }], "const": { "title": "a" }, "default": { "title": "a" } },
                "list": { "anyOf": [{ "items": { "$ref": "#/$defs/title" }, "title": "a" }], "x-doc": { "title": "a" } },
            },
            "$defs": { "title": { "description": "a" }, "unused": { "type": "null" } },
        },
        "outputSchema": { "type": "object", "description": "a" },
    })
}

fn shown(diff: &Diff) -> Vec<String> {
    diff.changes().flat_map(|entry| &entry.lines).map(ToString::to_string).collect()
}

#[test]
fn prose_is_title_and_description_in_keyword_position_only() {
    use Change::{Changed, Prose, Same};
    let cases = [
        ("/title", json!("b"), Prose),
        ("/description", json!(null), Prose),
        ("/annotations/title", json!("b"), Prose),
        ("/inputSchema/title", json!("b"), Prose),
        ("/inputSchema/properties/description/description", json!("b"), Prose),
        ("/inputSchema/properties/list/anyOf/0/title", json!("b"), Prose),
        ("/inputSchema/$defs/title/description", json!("b"), Prose),
        ("/outputSchema/description", json!("b"), Prose),
        ("/inputSchema/$defs/unused/type", json!("string"), Same),
        ("/inputSchema/$defs/title", json!({ "type": "string" }), Changed),
        ("/inputSchema/properties/description/type", json!("number"), Changed),
        ("/inputSchema/properties/description/$comment", json!("b"), Changed),
        ("/inputSchema/properties/mode/enum/0/description", json!("b"), Changed),
        ("/inputSchema/properties/mode/const/title", json!("b"), Changed),
        ("/inputSchema/properties/mode/default/title", json!("b"), Changed),
        ("/inputSchema/properties/list/x-doc/title", json!("b"), Changed),
        ("/annotations/readOnlyHint", json!(false), Changed),
        ("/_meta/description", json!("b"), Changed),
        ("/outputSchema", json!(null), Changed),
        ("/inputSchema", json!("unusable"), Changed),
    ];
    let pinned = with_tools(&[rich()]);
    for (pointer, value, expected) in cases {
        let mut live = rich();
        *live.pointer_mut(pointer).unwrap() = value;
        let drift = Drift::between(&pinned, &with_tools(&[live]));
        assert_eq!(
            (drift.of(Kind::Tool, "t"), drift.needs_review()),
            (expected, expected != Same),
            "{pointer}"
        );
    }
}

#[test]
fn new_and_vanished_tools_are_named() {
    let drift = Drift::between(&with_tools(&[tool("a"), tool("b")]), &with_tools(&[tool("c\n"), tool("b")]));
    assert_eq!(drift.to_string(), r"tool a (vanished), tool c\n (new)");
    assert!(drift.of(Kind::Tool, "b").in_service() && !drift.of(Kind::Tool, "a").in_service());
}

#[test]
fn instructions_prompts_and_identity_drift_too() {
    let server = |instructions, version: &str, argument: Value| -> Definitions {
        let prompts = &raws(&[json!({ "name": "p", "arguments": [argument] })]);
        let server_info = Some(&json!({ "name": "n", "version": version }));
        read(STDIO, Listing { instructions, server_info, prompts, ..Listing::default() })
    };
    let pinned = server(Some("a"), "1", json!({ "name": "x" }));
    let drift = |live| Drift::between(&pinned, &live);
    let reworded = drift(server(Some("b"), "1", json!({ "name": "x", "description": "b" })));
    assert_eq!(reworded.to_string(), "instructions (reworded), prompt p (reworded)");
    assert_eq!(drift(server(Some("a"), "1", json!({ "name": "y" }))).to_string(), "prompt p (changed)");
    let renamed = drift(server(Some("a"), "2", json!({ "name": "x" })));
    assert_eq!((renamed.to_string().as_str(), renamed.needs_review()), ("serverInfo (changed)", false));
}

#[test]
fn a_diff_shows_what_a_person_would_not_see() {
    let mut live = tool("t");
    live["description"] = "Does it.\u{e0041}\u{1b}[8m\n+ name: \"fake\"".into();
    let diff = Diff::between(Some(&pin(with_tools(&[tool("t")]))), &pin(with_tools(&[live])));
    let expected = [
        r#"  name: "t""#,
        r#"- description: "Does it.""#,
        "+ description:",
        r"+   | Does it.\u{e0041}\u{1b}[8m",
        r#"+   | + name: "fake""#,
        r#"  inputSchema: {"type":"object"}"#,
    ];
    assert_eq!(shown(&diff), expected);
    assert!(diff.needs_review() && diff.changes().all(|entry| entry.hides_text));
}

#[test]
fn a_first_pin_shows_everything_with_its_cost() {
    let diff = Diff::between(None, &pin(with_tools(&[tool("t")])));
    assert!(diff.entries.iter().all(|entry| entry.change == Change::New && !entry.hides_text));
    let costs: Vec<_> = diff.entries.iter().map(|entry| (entry.kind, entry.tokens())).collect();
    let cost = hostward_content::tokens::count(&tool("t").to_string());
    assert_eq!(costs, [(Kind::Launch, None), (Kind::Capabilities, None), (Kind::Tool, Some(cost))]);
}

#[test]
fn a_changed_launch_needs_review_and_a_changed_hint_does_not() {
    let old = pin(with_tools(&[]));
    let hints = Hints { revision: Some(hostward_wire::Revision::MODERN), ..Hints::default() };
    assert!(!Diff::between(Some(&old), &ServerPin { hints, ..old.clone() }).needs_review());
    let moved = ServerPin::new(
        &config("[servers.s]\ncommand = 'go'").servers["s"],
        with_tools(&[]),
        Hints::default(),
    );
    let diff = Diff::between(Some(&old), &moved);
    assert!(diff.needs_review());
    assert_eq!(shown(&diff), [r#"- command: {"line":["run"]}"#, r#"+ command: {"line":["go"]}"#]);
}
