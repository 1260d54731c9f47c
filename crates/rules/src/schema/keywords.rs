//! Where a schema holds other schemas. Everywhere else (`enum`, `const`, `default`, unknown keywords) is data.

use hostward_wire::json::Object;
use percent_encoding::percent_decode_str;
use serde_json::Value;

/// What a keyword's subschemas are applied to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Applies {
    /// The value itself.
    InPlace,
    /// Any of the value's members or items.
    ToChildren,
    /// Nothing, unless a reference leads there.
    Never,
}

/// Whether a keyword's value is a map of schemas (else one, or a list), and what they apply to, in any draft.
fn classify(keyword: &str) -> Option<(bool, Applies)> {
    Some(match keyword {
        "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else" => (false, Applies::InPlace),
        "dependentSchemas" | "dependencies" => (true, Applies::InPlace),
        "properties" | "patternProperties" => (true, Applies::ToChildren),
        "additionalProperties" | "unevaluatedProperties" | "propertyNames" => (false, Applies::ToChildren),
        "items" | "prefixItems" | "additionalItems" | "unevaluatedItems" | "contains" => {
            (false, Applies::ToChildren)
        }
        "$defs" | "definitions" => (true, Applies::Never),
        "contentSchema" => (false, Applies::Never),
        _ => return None,
    })
}

/// The schemas directly inside this one.
pub(super) fn subschemas(schema: &Value) -> Vec<(Applies, &Value)> {
    let mut found = Vec::new();
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match (classify(keyword), value) {
            (Some((true, to)), Value::Object(map)) => found.extend(map.values().map(|one| (to, one))),
            (Some((false, to)), Value::Array(list)) => found.extend(list.iter().map(|one| (to, one))),
            (Some((false, to)), one) => found.push((to, one)),
            _ => {}
        }
    }
    found
}

/// Whether a keyword holds schemas and, if it does, whether as a map.
pub(crate) fn holds_schemas(keyword: &str) -> Option<bool> {
    classify(keyword).map(|(is_map, _)| is_map)
}

/// Removes the unwanted keywords from a schema and every schema inside it.
pub(crate) fn strip_keywords(schema: &mut Value, unwanted: &impl Fn(&str, &Value) -> bool) {
    visit(schema, &mut |part| part.retain(|keyword, value| !unwanted(keyword, value)));
}

/// Edits a schema, and then every schema that is still inside it.
pub(super) fn visit(schema: &mut Value, edit: &mut impl FnMut(&mut Object)) {
    let Some(schema) = schema.as_object_mut() else { return };
    edit(schema);
    for (keyword, value) in schema {
        match (holds_schemas(keyword), value) {
            (Some(true), Value::Object(map)) => map.values_mut().for_each(|one| visit(one, edit)),
            (Some(false), Value::Array(list)) => list.iter_mut().for_each(|one| visit(one, edit)),
            (Some(false), one) => visit(one, edit),
            _ => {}
        }
    }
}

/// Pointers to the parts that describe the root object: the root, and what `$ref` and the combinators add.
pub(crate) fn applied_to_root(schema: &Value) -> Vec<String> {
    let mut found = indexmap::IndexSet::from([String::new()]);
    let mut next = 0;
    while let Some(at) = found.get_index(next).cloned() {
        next += 1;
        let Some(part) = schema.pointer(&at).and_then(Value::as_object) else { continue };
        found.extend(part.get("$ref").and_then(Value::as_str).and_then(local_pointer));
        found.extend(branches(part).map(|step| format!("{at}/{step}")));
    }
    found.into_iter().collect()
}

fn branches(part: &Object) -> impl Iterator<Item = String> {
    let lists = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|keyword| {
        let count = part.get(keyword).and_then(Value::as_array).map_or(0, Vec::len);
        (0..count).map(move |index| format!("{keyword}/{index}"))
    });
    lists.chain(["then", "else"].into_iter().filter(|keyword| part.contains_key(*keyword)).map(String::from))
}

/// The JSON Pointer in a reference such as `#/$defs/T`.
pub(super) fn local_pointer(reference: &str) -> Option<String> {
    let pointer = percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?;
    (pointer.is_empty() || pointer.starts_with('/')).then(|| pointer.into_owned())
}

/// The name that one step of a JSON Pointer stands for.
pub(super) fn unescape(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}
