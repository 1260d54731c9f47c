//! Drops definitions that nothing refers to: some servers repeat one large `$defs` in every tool.

use std::collections::HashSet;

use serde_json::Value;

use super::keywords::{local_pointer, unescape};

const SECTIONS: [&str; 2] = ["$defs", "definitions"];

/// Removes the root's unreachable definitions. A schema that refers by anchor or by `$id` is left whole.
pub(crate) fn prune(schema: &mut Value) {
    if SECTIONS.iter().all(|section| schema.get(section).is_none()) {
        return;
    }
    let (Some(reachable), Some(root)) = (reachable(schema), schema.as_object_mut()) else { return };
    for section in SECTIONS {
        let Some(Value::Object(definitions)) = root.get_mut(section) else { continue };
        definitions.retain(|name, _| reachable.contains(&(section, name.clone())));
        if definitions.is_empty() {
            root.shift_remove(section);
        }
    }
}

/// Any string that points at a definition keeps it, so unknown keywords such as `discriminator` stay whole.
fn reachable(schema: &Value) -> Option<HashSet<(&'static str, String)>> {
    let outside = schema.as_object()?.iter().filter(|(keyword, _)| !SECTIONS.contains(&keyword.as_str()));
    let mut pending: Vec<(&str, &Value)> = outside.map(|(key, value)| (key.as_str(), value)).collect();
    let mut reachable = HashSet::new();
    while let Some((key, value)) = pending.pop() {
        match value {
            Value::Object(members) => {
                pending.extend(members.iter().map(|(key, value)| (key.as_str(), value)))
            }
            Value::Array(items) => pending.extend(items.iter().map(|item| ("", item))),
            Value::String(text) => match local_pointer(text) {
                Some(pointer) => {
                    let mut steps = pointer.split('/').skip(1);
                    let first = steps.next();
                    let Some(section) = SECTIONS.into_iter().find(|one| first == Some(one)) else { continue };
                    let name = unescape(steps.next()?);
                    let definition = &schema[section][&name];
                    if reachable.insert((section, name)) {
                        pending.push(("", definition));
                    }
                }
                None if matches!(key, "$ref" | "$dynamicRef" | "$recursiveRef") => return None,
                None => {}
            },
            _ => {}
        }
    }
    Some(reachable)
}
