//! The slips that real servers make in their schemas, and that the official SDKs pass over.
//!
//! A schema keeps arguments tidy, and no decision rests on it. So a keyword that breaks the rules of its dialect is
//! rewritten where its meaning is plain, and otherwise dropped. A valid schema is left as it is.

use std::collections::{BTreeSet, HashSet};

use hostward_wire::json::Object;
use referencing::Draft;
use serde_json::{Value, json};

use super::keywords::{holds_schemas, local_pointer, visit};
use super::program::Types;

const DIALECTS: [(&str, &str); 5] = [
    ("draft-04", "http://json-schema.org/draft-04/schema#"),
    ("draft-06", "http://json-schema.org/draft-06/schema#"),
    ("draft-07", "http://json-schema.org/draft-07/schema#"),
    ("2019-09", "https://json-schema.org/draft/2019-09/schema"),
    ("2020-12", "https://json-schema.org/draft/2020-12/schema"),
];

/// The keywords that were dropped and would have limited a value. Each is one of JSON Schema's own words.
pub(super) type Unenforced = BTreeSet<String>;

/// Makes a schema valid under its dialect, as far as that takes no compiling.
pub(crate) fn repair(schema: &mut Value) -> Unenforced {
    let mut dropped = Unenforced::new();
    name_dialect(schema);
    let draft = Draft::Draft202012.detect(schema);
    visit(schema, &mut |part| {
        translate(part, draft);
        part.retain(|keyword, value| {
            let fits = tidy(keyword, value, draft);
            if !fits && !value.is_null() && !only_annotates(keyword) {
                dropped.insert(keyword.clone());
            }
            fits
        });
    });
    if drop_dangling_references(schema) {
        dropped.insert("$ref".into());
    }
    dropped
}

/// Whether a keyword leaves every value acceptable, whatever it holds.
pub(super) fn only_annotates(keyword: &str) -> bool {
    const WORDS: [&str; 12] = [
        "$comment",
        "$id",
        "$schema",
        "default",
        "deprecated",
        "description",
        "examples",
        "format",
        "readOnly",
        "title",
        "writeOnly",
        "$anchor",
    ];
    WORDS.contains(&keyword)
}

/// Gives OpenAPI's `nullable: true` its meaning. Only the validator sees the result.
pub(super) fn admit_null(schema: &mut Value) {
    const FOR_ANY_TYPE: [&str; 8] = ["type", "enum", "const", "$ref", "allOf", "anyOf", "oneOf", "not"];
    visit(schema, &mut |part| {
        if part.shift_remove("nullable") == Some(Value::Bool(true)) {
            let rest: Object =
                FOR_ANY_TYPE.iter().filter_map(|keyword| part.shift_remove_entry(*keyword)).collect();
            part.insert("anyOf".into(), json!([rest, { "type": "null" }]));
        }
    });
    drop_dangling_references(schema);
}

/// Zod lists an argument with a `default` as required, and fills it in when it is absent. Only the validator sees
/// the result.
pub(super) fn admit_defaults(schema: &mut Value) {
    visit(schema, &mut |part| {
        let Some(Value::Array(mut required)) = part.shift_remove("required") else { return };
        let default = |name: &Value| part.get("properties")?.get(name.as_str()?)?.get("default");
        required.retain(|name| default(name).is_none());
        if !required.is_empty() {
            part.insert("required".into(), required.into());
        }
    });
}

/// A published dialect under a wrong spelling gets the right one, and `schema#` stands for the default.
fn name_dialect(schema: &mut Value) {
    let is_unknown = Draft::Draft202012.detect(schema) == Draft::Unknown;
    let Some(root) = schema.as_object_mut().filter(|_| is_unknown) else { return };
    let written = root.get("$schema").and_then(Value::as_str).unwrap_or_default();
    if written.contains("//json-schema.org/") || written.contains("//spec.openapis.org/") {
        match DIALECTS.iter().find(|(name, _)| written.contains(name)) {
            Some((_, uri)) => root.insert("$schema".into(), (*uri).into()),
            None => root.shift_remove("$schema"),
        };
    }
}

/// Rewrites the forms of another draft than the one that is declared.
fn translate(part: &mut Object, draft: Draft) {
    if draft == Draft::Draft202012 && part.get("items").is_some_and(Value::is_array) {
        for (old, new) in [("items", "prefixItems"), ("additionalItems", "items")] {
            if let Some(value) = part.shift_remove(old) {
                part.entry(new).or_insert(value);
            }
        }
    }
    for (exclusive, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if let Some(is_exclusive) =
            part.get(exclusive).and_then(Value::as_bool).filter(|_| draft != Draft::Draft4)
        {
            part.shift_remove(exclusive);
            if let Some(limit) = is_exclusive.then(|| part.shift_remove(bound)).flatten() {
                part.insert(exclusive.into(), limit);
            }
        }
    }
    // Draft 3's `required: false` and an empty list say nothing, and some dialects allow neither.
    let says_nothing = |list: &Value| list == false || (draft == Draft::Draft4 && *list == json!([]));
    if part.get("required").is_some_and(says_nothing) {
        part.shift_remove("required");
    }
}

/// Puts a keyword's value in order if it can, and says whether the value is then one that the keyword takes.
fn tidy(keyword: &str, value: &mut Value, draft: Draft) -> bool {
    let is_schema = |one: &Value| one.is_object() || one.is_boolean();
    match (keyword, holds_schemas(keyword)) {
        ("type", _) => {
            let is_known = |name: &mut Value| {
                let known = Types::NAMES
                    .iter()
                    .find(|known| name.as_str().is_some_and(|name| name.eq_ignore_ascii_case(known)));
                known.map(|known| *name = (*known).into()).is_some()
            };
            match value {
                Value::Array(names) => names.iter_mut().all(is_known) && without_repeats(names) > 0,
                name => is_known(name),
            }
        }
        ("required", _) => value.as_array_mut().is_some_and(|names| {
            without_repeats(names);
            names.iter().all(Value::is_string)
        }),
        ("enum", _) if draft == Draft::Draft4 => {
            value.as_array_mut().is_some_and(|all| without_repeats(all) > 0)
        }
        ("enum" | "examples", _) => value.is_array(),
        ("$id", _) => value.as_str().is_some_and(|id| {
            draft < Draft::Draft201909 || id.split_once('#').is_none_or(|(_, fragment)| fragment.is_empty())
        }),
        ("$anchor" | "$comment" | "$ref" | "$schema" | "description" | "format" | "pattern" | "title", _) => {
            value.is_string()
        }
        ("deprecated" | "readOnly" | "uniqueItems" | "writeOnly", _) => value.is_boolean(),
        ("exclusiveMinimum" | "exclusiveMaximum", _) if draft == Draft::Draft4 => value.is_boolean(),
        ("minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum", _) => value.is_number(),
        ("multipleOf", _) => value.is_number() && value.as_f64().is_none_or(|step| step > 0.0),
        ("minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties", _)
        | ("minContains" | "maxContains", _) => {
            value.as_f64().is_some_and(|count| count >= 0.0 && count.fract() == 0.0)
        }
        ("allOf" | "anyOf" | "oneOf" | "prefixItems", _) => {
            value.as_array().is_some_and(|list| !list.is_empty() && list.iter().all(is_schema))
        }
        ("items", _) if value.is_array() => {
            value.as_array().is_some_and(|list| !list.is_empty() && list.iter().all(is_schema))
        }
        ("dependencies" | "dependentRequired", _) => value.as_object().is_some_and(|all| {
            let is_names =
                |one: &Value| one.as_array().is_some_and(|names| names.iter().all(Value::is_string));
            all.values().all(|one| is_names(one) || (keyword == "dependencies" && is_schema(one)))
        }),
        (_, Some(true)) => {
            // PHP writes an empty object as an empty list.
            if value.as_array().is_some_and(Vec::is_empty) {
                *value = json!({});
            }
            let members = value.as_object_mut().into_iter().flat_map(Object::values_mut);
            members.filter(|one| !is_schema(one)).for_each(|one| *one = json!({}));
            value.is_object()
        }
        (_, Some(false)) => is_schema(value),
        (_, None) => true,
    }
}

/// Gives the number of items that are left.
fn without_repeats(items: &mut Vec<Value>) -> usize {
    let mut seen = HashSet::new();
    items.retain(|item| seen.insert(item.to_string()));
    items.len()
}

/// Drops each pointer that leads nowhere, and says whether there was one. Under an inner `$id` a pointer has
/// another root, so such a schema is left for the compiler to judge.
fn drop_dangling_references(schema: &mut Value) -> bool {
    let pointer = |part: &Object| local_pointer(part.get("$ref")?.as_str()?);
    let has_id = |part: &Object| ["$id", "id"].iter().any(|key| part.get(*key).is_some_and(Value::is_string));
    let (mut pointers, mut ids) = (HashSet::new(), 0);
    visit(schema, &mut |part| {
        pointers.extend(pointer(part));
        ids += usize::from(has_id(part));
    });
    pointers.retain(|pointer| schema.pointer(pointer).is_none());
    if pointers.is_empty() || ids > usize::from(schema.as_object().is_some_and(has_id)) {
        return false;
    }
    visit(schema, &mut |part| {
        if pointer(part).is_some_and(|pointer| pointers.contains(&pointer)) {
            part.shift_remove("$ref");
        }
    });
    true
}
