use hostward_content::Conformance::{Breaks, Fits, TooCostly};
use hostward_rules::schema::{Schema, SchemaError};
use serde_json::{Map, Value, json};

const DRAFT_7: &str = "http://json-schema.org/draft-07/schema#";

fn complaint(schema: Value, instance: Value) -> String {
    Schema::new(schema).validate(&instance).unwrap_err().to_string()
}

/// Definitions `0` to `length`, each made from a reference to the next, and the last a string.
fn chain(length: usize, link: impl Fn(Value) -> Value) -> Value {
    let next = |n: usize| (n.to_string(), link(json!({ "$ref": format!("#/$defs/{}", n + 1) })));
    let mut definitions: Map<_, _> = (0..length).map(next).collect();
    definitions.insert(length.to_string(), json!({ "type": "string" }));
    json!({ "$ref": "#/$defs/0", "$defs": definitions })
}

fn nested(depth: usize, innermost: Value) -> Value {
    (0..depth).fold(innermost, |inner, _| Value::Array(vec![inner]))
}

#[test]
fn each_dialect_keeps_its_own_meaning() {
    let old = Schema::new(json!({ "$schema": DRAFT_7, "items": [{ "type": "string" }] }));
    let new = Schema::new(json!({ "prefixItems": [{ "type": "string" }] }));
    for schema in [old, new] {
        assert_eq!(schema.validate(&json!(["a", 1])), Ok(()));
        assert_eq!(schema.validate(&json!([1])).unwrap_err().to_string(), "$[0] must be of type string");
    }
    let custom = Schema::new(json!({ "$schema": "https://example.com/mine" }));
    assert!(matches!(custom.check(), Err(SchemaError::Dialect(_))));
    assert!(custom.validate(&json!({})).is_err());
}

#[test]
fn references_resolve_inside_the_schema_only() {
    for reference in ["https://schemas.invalid/a.json", "other.json", "#absent"] {
        let schema = Schema::new(json!({ "properties": { "a": { "$ref": reference } } }));
        assert!(matches!(schema.check(), Err(SchemaError::Reference(_))), "{reference}");
    }
    for (reference, mut target) in [
        ("#here", json!({ "$anchor": "here" })),
        ("T0", json!({ "$id": "T0" })),
        ("#/$defs/a%20b", json!({})),
    ] {
        target["type"] = "string".into();
        let schema = json!({ "items": { "$ref": reference }, "$defs": { "a b": target } });
        assert_eq!(complaint(schema, json!([1])), "$[0] must be of type string", "{reference}");
    }
}

#[test]
fn schemas_that_cost_too_much_are_refused() {
    let check = |schema| Schema::new(schema).check().unwrap_err().to_string();
    assert!(check(json!({ "allOf": [{ "$ref": "#" }] })).contains("leads back to itself"));
    assert!(check(json!({ "$dynamicRef": "#" })).contains("$dynamicRef"));
    assert!(check(chain(5_000, |next| next)).contains("more than 32 references"));
    assert!(check(chain(12, |next| json!({ "anyOf": [next, next, next] }))).contains("for one value"));
    assert!(check(json!({ "prefixItems": vec![json!({}); 10_000] })).contains("10000 subschemas"));
    let patterns: Vec<_> = (0..300).map(|n| json!({ "pattern": format!("a{n}") })).collect();
    assert!(check(json!({ "prefixItems": patterns })).contains("256 patterns"));
    let unused: Value = (0..1000).map(|n| (n.to_string(), json!({ "$id": n.to_string() }))).collect();
    let ids =
        (0..5).fold(json!({ "$defs": unused }), |inner, _| json!({ "$id": "a/".repeat(1000), "not": inner }));
    assert!(check(ids).contains("bytes of $id"));
}

#[test]
fn alternatives_that_double_at_each_level_still_finish() {
    for keyword in ["anyOf", "oneOf", "allOf"] {
        let twice = |next| json!({ "type": "array", keyword: [{ "items": next }, { "items": next }] });
        for schema in [chain(60, twice), twice(json!({ "$ref": "#" }))] {
            let said = complaint(schema, nested(60, json!(1)));
            assert!(said.contains("must be of type") || said.contains("alternatives"), "{keyword}: {said}");
        }
    }
    let both = chain(60, |next| json!({ "allOf": [{ "items": next }, { "items": next }] }));
    assert_eq!(Schema::new(both).validate(&nested(60, json!("a"))), Ok(()));
}

#[test]
fn the_deepest_recursion_that_is_allowed_fits_a_small_stack() {
    let mut schema = chain(15, |next| json!({ "anyOf": [next] }));
    schema["$defs"]["15"] = json!({ "type": "array", "items": { "$ref": "#/$defs/0" } });
    let long = chain(4_900, |next| json!({ "items": next }));
    let run = move || {
        let schema = Schema::new(schema);
        assert_eq!(schema.validate(&nested(15, json!([]))), Ok(()));
        assert!(schema.validate(&nested(16, json!(1))).unwrap_err().to_string().contains("alternatives"));
        assert!(
            schema.validate(&nested(120, json!([]))).unwrap_err().to_string().contains("at most 16 levels")
        );
        assert_eq!(schema.judge(&nested(15, json!([])).to_string()), Fits);
        assert_eq!(schema.judge(&nested(16, json!([])).to_string()), Breaks);
        let (long, deep) = (Schema::new(long), nested(120, json!([])));
        assert_eq!(long.validate(&deep), Ok(()));
        assert_eq!(long.judge(&deep.to_string()), Fits);
        let (any, text) = (Schema::new(json!({ "const": [] })), "[".repeat(512) + &"]".repeat(512));
        assert_eq!(any.judge(&text), Breaks);
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(run).unwrap().join().unwrap();
}

#[test]
fn lookaround_works_and_runaway_backtracking_is_cut_off() {
    let email = Schema::new(json!({ "pattern": r"^(?!\.)(?!.*\.\.)[\w.+-]+@[a-z.]+$" }));
    assert_eq!(email.validate(&json!("a.b@example.com")), Ok(()));
    assert!(email.validate(&json!("a..b@example.com")).is_err());
    let subject = json!(format!("{}!", "a".repeat(200)));
    assert!(complaint(json!({ "pattern": "^(a+)+$" }), subject.clone()).contains("must match"));
    assert!(
        complaint(json!({ "pattern": "^((?=a)a|a)+(?!a*!)[a!]$" }), subject.clone()).contains("must match")
    );
    assert!(complaint(json!({ "pattern": r"^(a|a)+\1$" }), subject).contains("validation budget"));
}

#[test]
fn numbers_are_compared_exactly_and_huge_exponents_finish() {
    let parse = |text| serde_json::from_str::<Value>(text).unwrap();
    let schema = Schema::new(parse(r#"{"type":"integer","maximum":9007199254740992,"multipleOf":2}"#));
    assert_eq!(schema.validate(&parse("9007199254740992")), Ok(()));
    for text in ["9007199254740993", "1e999999999", "1e-999999999"] {
        assert!(schema.validate(&parse(text)).is_err(), "{text}");
    }
}

#[test]
fn no_exponent_makes_a_number_costly_or_inexact() {
    let parse = |text: &str| Schema::new(serde_json::from_str(text).unwrap());
    for (schema, fits, breaks) in [
        (r#"{"exclusiveMinimum":0}"#, "1e-9999", "-1e-9999"),
        (r#"{"maximum":1e999999}"#, "10e999998", "1.0000000000000000000000001e999999"),
        (r#"{"type":"integer"}"#, "1.5e999999999", "1e-999999999"),
        (r#"{"multipleOf":0.0625}"#, "1e999999999", "1e-999999999"),
        (r#"{"multipleOf":3}"#, "3e999999999", "1e999999999"),
        (r#"{"enum":[1e9999,0]}"#, "0.10e10000", "1e9998"),
        (r#"{"uniqueItems":true}"#, "[1e-9999,2e-9999]", "[1e-9999,10e-10000]"),
    ] {
        let schema = parse(&format!(r#"{{"items":{schema}}}"#));
        assert_eq!(schema.judge(&format!("[{}]", [fits; 3000].join(","))), Fits, "{schema:?}");
        assert_eq!(schema.judge(&format!("[{breaks}]")), Breaks, "{schema:?}");
    }
    assert_eq!(parse(r#"{"multipleOf":7}"#).judge(&"7".repeat(100_000)), Fits);
    assert_eq!(parse(r#"{"not":{"minimum":0}}"#).judge("1e99999999999999999999"), TooCostly);
}

#[test]
fn large_values_cost_no_more_than_their_size() {
    let numbers: Vec<_> = (0..20_000).map(|n| json!([n])).collect();
    let schema = Schema::new(json!({ "uniqueItems": true, "items": { "enum": numbers } }));
    assert_eq!(schema.validate(&json!(numbers)), Ok(()));
    let base64 = Schema::new(json!({ "pattern": "^[A-Za-z0-9+/]*={0,2}$" }));
    assert_eq!(base64.validate(&json!("abcd".repeat(100_000))), Ok(()));
}

#[test]
fn work_past_the_budget_is_refused_by_name() {
    let many = |one: Value| json!({ "allOf": vec![one; 3000] });
    let (text, list) = (json!("a".repeat(20_000)), json!((0..2000).collect::<Value>()));
    let object: Value = (0..2000).map(|n| (n.to_string(), 0)).collect();
    for (schema, value) in [
        (json!({ "items": many(json!({})) }), &list),
        (many(json!({ "uniqueItems": true })), &list),
        (many(json!({ "minItems": 1 })), &list),
        (many(json!({ "minLength": 1 })), &text),
        (many(json!({ "required": ["0"] })), &object),
        (many(json!({ "dependentRequired": { "1999": ["0"] } })), &object),
        (json!({ "pattern": "a{1,9000}b" }), &text),
        (json!({ "not": { "pattern": "(?=.*b)" } }), &text),
    ] {
        assert!(complaint(schema, value.clone()).contains("validation budget"));
    }
}

#[test]
fn a_schema_is_compiled_only_when_it_is_used_and_its_patterns_share_a_budget() {
    let with = |pattern: &str| {
        let patterns: Vec<_> = (0..40).map(|n| json!({ "pattern": format!("{pattern}{n}?$") })).collect();
        Schema::new(json!({ "prefixItems": patterns }))
    };
    let schema = with(r"^[\p{L}\p{N} ]{1,60}");
    assert_eq!((schema.check(), schema.unenforced().count(), schema.is_quick(1)), (Ok(()), 0, false));
    assert!(schema.validate(&json!(["é 1"])).is_ok() && schema.validate(&json!(["é!"])).is_err());
    assert!(schema.is_quick(1) && !schema.is_quick(1 << 20));
    let choices = |count: u32| Schema::new(json!({ "enum": (0..count).collect::<Value>() }));
    assert!(choices(3).is_quick(1000) && !choices(3000).is_quick(1));
    assert_eq!(with("a{20000}").unenforced().collect::<Vec<_>>(), ["pattern"]);
}

#[test]
fn a_pattern_that_is_too_large_costs_only_itself() {
    let named = format!("(?:{}){}", ["(?<a>)"; 100].join("|"), r"\k<a>".repeat(100));
    let mut patterns: Vec<_> = (0..5).map(|n| format!("^{n}.{{0,65535}}$")).collect();
    patterns.extend([named, "^a$".into()]);
    let all: Vec<_> = patterns.iter().map(|pattern| json!({ "pattern": pattern })).collect();
    let schema = Schema::new(json!({ "allOf": all }));
    assert_eq!((schema.judge(r#""a""#), schema.judge(r#""b""#)), (Fits, Breaks));
    let closed = json!({ "patternProperties": { "^x.{0,65535}$": {} }, "unevaluatedProperties": false });
    assert_eq!(Schema::new(closed).judge(r#"{"x":1}"#), Fits);
}

#[test]
fn a_loop_that_can_match_nothing_ends_beside_a_backreference() {
    let quoted = Schema::new(json!({ "pattern": r"^(['`])(?:\w*\s?)*\1$" }));
    assert_eq!((quoted.judge(r#""'a'""#), quoted.judge(r#""'a`""#)), (Fits, Breaks));
}

#[test]
fn a_schema_whose_work_can_multiply_is_never_quick() {
    let twice = [json!({ "$ref": "#/$defs/t" }), json!({ "$ref": "#/$defs/t" })];
    let t = json!({ "items": { "$ref": "#", "unevaluatedItems": true } });
    assert!(!Schema::new(json!({ "allOf": twice, "$defs": { "t": t } })).is_quick(50));
}

#[test]
fn a_word_may_be_in_any_script_as_it_may_on_a_python_server() {
    let words = Schema::new(json!({ "pattern": r"^\w+$" }));
    assert!(["Miller", "Müller", "報告"].iter().all(|word| words.validate(&json!(word)).is_ok()));
    assert!(["a b", "ü b"].iter().all(|text| words.validate(&json!(text)).is_err()));
}

#[test]
fn a_tag_that_no_alternative_has_is_named() {
    let kind = |tag, field| json!({ "properties": { "k": { "const": tag } }, "required": ["k", field] });
    let said =
        complaint(json!({ "oneOf": [kind("cat", "lives"), kind("dog", "bark")] }), json!({ "k": "cow" }));
    assert!(said.contains("$.k must be") && !said.contains("lives"), "{said}");
}

#[test]
fn format_only_annotates() {
    assert_eq!(
        Schema::new(json!({ "$schema": DRAFT_7, "format": "uri" })).validate(&json!("no scheme")),
        Ok(())
    );
}

#[test]
fn messages_say_what_to_fix_and_quote_only_the_schema() {
    let schema = json!({
        "properties": {
            "state": { "enum": ["open", "closed"] },
            "labels": { "additionalProperties": { "maxLength": 2 } },
            "page": { "anyOf": [{ "type": "integer" }, { "type": "null" }] },
        },
        "required": ["repo"],
        "additionalProperties": false,
    });
    let said = complaint(
        schema,
        json!({ "state": "MARK", "labels": { "MARK": "MARK" }, "page": "MARK", "MARK": 1 }),
    );
    assert!(!said.contains("MARK"), "{said}");
    for part in [
        r#"$.state must be one of ["open","closed"]"#,
        "$.labels.* must have at most 2 characters",
        "$.page fits none of its alternatives ($.page must be of type integer, or $.page must be of type null)",
        r#"$ lacks the required property "repo""#,
        r#"$ may have only the properties ["state","labels","page"]"#,
    ] {
        assert!(said.contains(part), "{said}");
    }
    for schema in [
        json!({ "propertyNames": { "maxLength": 1 } }),
        json!({ "unevaluatedProperties": false }),
        json!({ "additionalProperties": false }),
        json!({ "not": {} }),
    ] {
        assert!(!complaint(schema, json!({ "MARK": "MARK" })).contains("MARK"));
    }
    assert!(complaint(json!({ "items": { "type": "null" } }), json!(vec![1; 8])).ends_with("; and 3 more"));
}

#[test]
fn text_is_judged_as_its_value_is() {
    let schemas = r##"[
        true, { "$ref": "https://example.com/a" }, { "type": "integer" }, { "type": ["null", "boolean"] },
        { "type": "object" }, { "maximum": 9007199254740992 }, { "multipleOf": 0.1 }, { "maxLength": 1 },
        { "pattern": "^a" }, { "const": 1 }, { "const": { "b": [1.0], "aa": null } }, { "uniqueItems": true },
        { "enum": ["é", false, null, [1, 1], { "a": 1 }] }, { "contains": { "const": 2 } }, { "minItems": 2 },
        { "required": ["aa", "b"] }, { "minProperties": 2 }, { "propertyNames": { "maxLength": 1 } },
        { "properties": { "a": { "type": "integer" } }, "additionalProperties": false },
        { "allOf": [{ "properties": { "b": true } }], "unevaluatedProperties": { "type": "null" } },
        { "anyOf": [{ "type": "number" }, { "type": "array", "items": { "$ref": "#" } }] }
    ]"##;
    let texts = r#"null true false 1 1.0 -1 -0 0.35 1e400 9007199254740993 18446744073709551616 "" "ab" "é" "\u00e9"
        "\u0061\n" "\ud800" [] [1,1.0] [1,[2]] [2,"a"] [{"a":1,"b":2},{"b":2,"a":1}] {} {"a":1} {"\u0061":1.5}
        {"aa":null,"b":[1]} {"b":[1],"ab":null} {"a":1,"b":2,"\u0061":1} [{"a":1,"a":1}] {"a":1}x
        {"$serde_json::private::Number":"1"}"#;
    for schema in serde_json::from_str::<Vec<Value>>(schemas).unwrap().into_iter().map(Schema::new) {
        for text in texts.split_whitespace() {
            let fits = hostward_wire::json::parse(&hostward_wire::json::well_formed(text))
                .is_ok_and(|value| schema.validate(&value).is_ok());
            assert_eq!(schema.judge(text), fits.into(), "{text} under {schema:?}");
        }
    }
}
