//! Schemas that break the rules of their dialect, and are offered all the same.

use hostward_content::Conformance::{Breaks, Fits};
use hostward_rules::Catalog;
use hostward_rules::pins::{Diff, Listing, Lock, Offers};
use hostward_rules::schema::Schema;
use hostward_wire::json::RawValue;
use serde_json::{Value, json};

use crate::pinned::{STDIO, config, lock, pin, raws, read, tool, with_tools};

fn taking(name: &str, parameter: &Value) -> Value {
    json!({ "name": name, "inputSchema": { "type": "object", "properties": { "a": parameter } } })
}

fn offered(tool: Value) -> Value {
    let config = config(STDIO);
    let catalog = Catalog::build(&config, &lock(&config, [("s", with_tools(&[tool]))]));
    serde_json::from_str(catalog.tools().next().unwrap().definition.get()).unwrap()
}

#[test]
fn a_slip_costs_at_most_its_own_keyword() {
    // The schema, a value that fits, one that does not, and what is not enforced.
    let cases = r##"[
        [{ "items": [{ "type": "number" }], "additionalItems": false }, [1], [1, 2], []],
        [{ "minimum": 0, "exclusiveMinimum": true }, 1, 0, []],
        [{ "maximum": 0, "exclusiveMaximum": false }, 0, 1, []],
        [{ "type": "string", "required": true }, "a", 1, ["required"]],
        [{ "type": "string", "required": false, "description": null, "examples": "a" }, "a", 1, []],
        [{ "required": ["b", "b"], "properties": [] }, { "b": 1 }, {}, []],
        [{ "type": "STRING", "$id": "#/properties/a" }, "a", 1, []],
        [{ "type": "int", "maximum": 5 }, "a", 6, ["type"]],
        [{ "type": "string", "maxLength": "1", "enum": null, "anyOf": [] }, "ab", 1, ["anyOf", "maxLength"]],
        [{ "contains": { "const": 1 }, "minContains": "two" }, [1], [2], ["minContains"]],
        [{ "type": "string", "pattern": "^(a{999}){999}$" }, "a", 1, ["pattern"]],
        [{ "type": "string", "pattern": "(" }, "a", 1, ["pattern"]],
        [{ "type": "object", "patternProperties": { "(": {} }, "additionalProperties": false }, { "b": 1 }, 1,
            ["additionalProperties", "patternProperties"]],
        [{ "type": "object", "properties": { "b": "string" }, "$ref": "#/$defs/absent" }, { "b": 1 }, 1, ["$ref"]],
        [{ "type": "string", "enum": ["a"], "nullable": true }, null, "b", []],
        [{ "allOf": [{ "type": "string" }], "nullable": true }, null, 1, []],
        [{ "properties": { "b": { "default": 1 } }, "required": ["b", "c"] }, { "c": 1 }, { "b": 1 }, []],
        [{ "type": "string", "nullable": false }, "a", null, []]
    ]"##;
    let cases: Vec<(Value, Value, Value, Vec<String>)> = serde_json::from_str(cases).unwrap();
    for (parameter, fits, breaks, unenforced) in cases {
        let definitions = with_tools(&[taking("t", &parameter)]);
        assert_eq!(definitions.rejected, [], "{parameter}");
        let schema = definitions.tools["t"].input_schema();
        assert_eq!(schema.validate(&json!({ "a": fits })), Ok(()), "{parameter}");
        assert!(schema.validate(&json!({ "a": breaks })).is_err(), "{parameter}");
        assert_eq!(schema.unenforced().collect::<Vec<_>>(), unenforced, "{parameter}");
        assert_eq!(definitions.notes().len(), usize::from(!unenforced.is_empty()), "{parameter}");
        assert!(jsonschema::meta::is_valid(&offered(taking("t", &parameter))["inputSchema"]), "{parameter}");
    }
}

#[test]
fn a_misspelt_dialect_keeps_its_meaning() {
    for dialect in ["https://json-schema.org/draft-07/schema.json", "http://json-schema.org/schema#"] {
        let schema = Schema::new(json!({ "$schema": dialect, "items": [{ "type": "string" }] }));
        assert!(
            schema.validate(&json!(["a", 1])).is_ok() && schema.validate(&json!([1])).is_err(),
            "{dialect}"
        );
    }
}

#[test]
fn an_output_schema_that_says_nothing_is_not_offered() {
    let mut one = tool("t");
    one["outputSchema"] = json!({});
    let definitions = with_tools(&[one.clone()]);
    assert!(
        definitions.tools["t"].output_schema().is_none() && definitions.notes()[0].contains("outputSchema")
    );
    assert_eq!(offered(one).get("outputSchema"), None);
}

#[test]
fn half_a_surrogate_pair_spoils_neither_a_definition_nor_a_result() {
    let cut = r#"{"name":"t","description":"\ud83d \ud83d\ude00 \\ud83d \ude00","inputSchema":{}}"#;
    let listing = Listing { tools: &[RawValue::from_string(cut.into()).unwrap()], ..Listing::default() };
    assert_eq!(read(STDIO, listing).tools["t"].description(), Some("\u{fffd} 😀 \\ud83d \u{fffd}"));
    let schema = Schema::new(json!({ "additionalProperties": { "maxLength": 2 } }));
    assert!(schema.judge(r#"{"a":"b\ud83d"}"#) == Fits && schema.judge(r#"{"a":"bc\ud83d"}"#) == Breaks);
}

#[test]
fn a_tool_that_an_older_pin_had_to_leave_out_does_not_fail_its_check() {
    let listing = |declares, tools: &[Value]| {
        let offers = Offers { tools: declares, ..Offers::default() };
        pin(read(STDIO, Listing { offers, tools: &raws(tools), ..Listing::default() }))
    };
    let loose = taking("loose", &json!({ "required": true }));
    for (declares, added, fails) in [(true, loose, false), (false, tool("t"), false), (true, tool("t"), true)]
    {
        let (new, live) = (listing(declares, &[]), listing(declares, &[added]));
        let text = Lock { servers: [("s".parse().unwrap(), new.clone())].into() }.to_text();
        let old = Lock::parse(&text.replace("\"leeway\"", "\"unknown\"")).unwrap();
        let diff = Diff::between(Some(&old.servers["s"]), &live);
        assert_eq!((diff.needs_review(), diff.fails_check()), (true, fails));
        assert!(Diff::between(Some(&new), &live).fails_check());
    }
}
