//! The output schema of a projection, made of the operator's words only.

use serde_json::{Map, Value, json};

use super::{Kept, WRAPPER, following, is_wrapped};
use crate::FieldRule;
use crate::path::Step;

pub(super) fn of(keep: &[Kept]) -> Value {
    let live: Vec<&Kept> = keep.iter().collect();
    if is_wrapped(keep) {
        return json!({ "type": "object", "properties": { WRAPPER: at(&live, 0) }, "required": [WRAPPER] });
    }
    json!({ "type": "object", "properties": properties(&live, 0) })
}

/// The schema of a value that the `live` paths reach after `depth` steps. Any value may be absent or null.
fn at(live: &[&Kept], depth: usize) -> Value {
    let ended: Vec<&FieldRule> =
        live.iter().filter(|kept| kept.step(depth).is_none()).map(|kept| &kept.rule).collect();
    let mut types: Vec<&str> = ended.iter().flat_map(|rule| types_of(rule)).collect();
    let mut schema = Map::new();

    let named = properties(live, depth);
    let any_member = following(live, depth, |step| *step == Step::Any).next().is_some();
    let any_item: Vec<_> = following(live, depth, |step| step.name().is_none()).collect();
    if !named.is_empty() || any_member {
        types.push("object");
    }
    if !named.is_empty() {
        schema.insert("properties".into(), named.into());
    }
    // What `*` keeps is described once, under `items`: a copy for objects would double at every `*`.
    if !any_item.is_empty() {
        types.push("array");
        schema.insert("items".into(), at(&any_item, depth + 1));
    }
    if let ([FieldRule::OneOf(values)], 1) = (&ended[..], live.len()) {
        let values = values.iter().filter(|value| !value.is_null()).chain([&Value::Null]);
        schema.insert("enum".into(), values.cloned().collect());
    }

    types.retain(|name| *name != "null");
    types.sort_unstable();
    types.dedup();
    types.push("null");
    schema.shift_insert(0, "type".into(), types.into());
    schema.into()
}

fn properties(live: &[&Kept], depth: usize) -> Map<String, Value> {
    let mut properties = Map::new();
    for name in live.iter().filter_map(|kept| kept.step(depth)?.name()) {
        properties.entry(name).or_insert_with(|| {
            let next = following(live, depth, |step| *step == Step::Any || step.name() == Some(name));
            at(&next.collect::<Vec<_>>(), depth + 1)
        });
    }
    properties
}

fn types_of(rule: &FieldRule) -> Vec<&'static str> {
    match rule {
        FieldRule::Number => vec!["number"],
        FieldRule::Boolean => vec!["boolean"],
        FieldRule::Token(_) => vec!["string", "number"],
        FieldRule::OneOf(values) => values
            .iter()
            .map(|value| match value {
                Value::Bool(_) => "boolean",
                Value::Number(_) => "number",
                _ => "string",
            })
            .collect(),
        FieldRule::OrHandle(rule) => [types_of(rule), vec!["string"]].concat(),
        _ => vec!["string"],
    }
}
