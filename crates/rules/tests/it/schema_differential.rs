//! Seeded schemas and values, with the `jsonschema` crate as the judge.

use fastrand::Rng;
use hostward_rules::schema::Schema;
use serde_json::{Value, json};

const NAMES: [&str; 3] = ["a", "b", "ab"];

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

fn value(rng: &mut Rng, depth: usize) -> Value {
    match rng.u8(..if depth == 0 { 2 } else { 6 }) {
        0 => pick(rng, &[json!(null), json!(true), json!(""), json!("a"), json!("ab"), json!("é\n")]),
        1 => pick(rng, &[json!(0), json!(1), json!(1.0), json!(-2), json!(1.5), json!(3)]),
        2 | 3 => (0..rng.u8(..4)).map(|_| value(rng, depth - 1)).collect(),
        _ => (0..rng.u8(..4)).map(|_| (pick(rng, &NAMES), value(rng, depth - 1))).collect(),
    }
}

fn schema(rng: &mut Rng, depth: usize) -> Value {
    if rng.u8(..8) == 0 {
        return rng.bool().into();
    }
    (0..rng.u8(1..4)).map(|_| keyword(rng, depth)).collect()
}

fn keyword(rng: &mut Rng, depth: usize) -> (&'static str, Value) {
    let inner = |rng: &mut Rng| schema(rng, depth - 1);
    let (names, argument): (&[_], _) = match rng.u8(..if depth == 0 { 8 } else { 18 }) {
        0 => (
            &["type"],
            json!([pick(rng, &["integer", "string", "array"]), pick(rng, &["number", "null", "object"])]),
        ),
        1 => (&["const"], value(rng, 1)),
        2 => (&["enum"], json!([value(rng, 0), value(rng, 1)])),
        3 => (
            &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"],
            pick(rng, &[1.0, 1.5]).into(),
        ),
        4 => (
            &["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"],
            rng.u8(..3).into(),
        ),
        5 => (&["required"], json!([pick(rng, &NAMES)])),
        6 => (&["dependentRequired", "dependencies"], json!({ "a": ["b"] })),
        7 => {
            return pick(
                rng,
                &[("uniqueItems", json!(true)), ("minContains", json!(2)), ("maxContains", json!(1))],
            );
        }
        8 | 9 => (&["allOf", "anyOf", "oneOf", "prefixItems"], json!([inner(rng), inner(rng)])),
        10 | 11 => (
            &["properties", "patternProperties", "dependentSchemas"],
            json!({ pick(rng, &NAMES): inner(rng) }),
        ),
        12 | 13 => (&["not", "if", "if", "then", "else"], inner(rng)),
        14 => (&["items", "contains", "additionalProperties", "propertyNames"], inner(rng)),
        15 => (&["items", "additionalProperties"], json!({ "$ref": "#" })),
        _ => (&["unevaluatedItems", "unevaluatedProperties"], inner(rng)),
    };
    (pick(rng, names), argument)
}

fn assert_judged_alike(schema: &Value, values: impl Iterator<Item = Value>) {
    let (ours, theirs) = (Schema::new(schema.clone()), jsonschema::validator_for(schema).unwrap());
    assert_eq!(ours.unenforced().count(), 0, "{schema}");
    for value in values {
        let verdict = ours.validate(&value).map_err(|violations| violations.to_string());
        assert_eq!(verdict.is_ok(), theirs.is_valid(&value), "{value} under {schema}: {verdict:?}");
        assert!(verdict.err().is_none_or(|said| said.starts_with('$')), "{value} under {schema}");
    }
}

#[test]
fn keywords_mean_what_they_do_to_another_validator() {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..1000 {
        let mut root: Value = (0..3).map(|_| keyword(rng, 2)).collect();
        if rng.u8(..4) == 0 {
            root["$schema"] = "http://json-schema.org/draft-07/schema#".into();
        }
        assert_judged_alike(&root, (0..20).map(|_| value(rng, 2)));
    }
}

#[test]
fn patterns_match_what_they_do_for_another_engine() {
    let patterns = r"a ^a*$ ^(a|ab)(b|)$ ^.{2,3}$ ^[^a]+?b ^\p{Lu}\W \d|\s$ \bb\B (?i)^É[a-b] ^(?:a?)*b ^$ ^(?!a)(?=.*b).+$
        (?<=a)b (?<!ab|1)a ^((?!ab).)*$ (.)\1 ^(a)?b\1$ ^(?<n>a|b)1\k<n> (?=(a+))\1b ^a{2}|b{0}1$";
    let rng = &mut Rng::with_seed(1);
    for pattern in patterns.split_whitespace() {
        let text = |_| {
            (0..rng.u8(..5))
                .map(|_| pick(rng, &['a', 'a', 'b', 'b', '1', 'é', 'É', '\n']))
                .collect::<String>()
        };
        assert_judged_alike(&json!({ "pattern": pattern }), (0..300).map(text).map(Value::from));
    }
}
