//! The tools whose results are made to be costly. A server lists them with `--costly`.

use serde_json::{Value, json};

/// Their rules, which continue a server's table.
pub(crate) const RULES: &str = include_str!("../costly.toml");

pub(crate) fn definitions() -> impl Iterator<Item = Value> {
    let plain = ["cut", "blocks", "extracted", "rescanned", "rendered", "addresses", "post"];
    let items = [
        (
            "checked",
            json!({ "required": ["key"], "properties": { "key": { "pattern": "^[A-Z]+-[0-9]+$" } } }),
        ),
        ("numbers", json!({ "type": "number", "minimum": 0, "multipleOf": 1e-300 })),
        ("matched", json!({ "type": "string", "pattern": "^(?=(a+)+b)|^a" })),
    ];
    let tool = |name| json!({ "name": name, "description": "Costly.", "inputSchema": { "type": "object" } });
    plain.into_iter().map(tool).chain(items.map(|(name, item)| {
        let mut tool = tool(name);
        tool["outputSchema"] = json!({ "type": "object", "properties": { "items": { "items": item } } });
        tool
    }))
}

/// The result of those that differ from a list of issues.
pub(crate) fn result(name: &str, count: usize) -> Option<String> {
    let list = |item: &dyn Fn(usize) -> String| (0..count).map(item).collect::<Vec<_>>().join(",");
    let items = match name {
        "numbers" => list(&|_| "1e-9999".into()),
        "matched" => list(&|_| format!("\"{}\"", "a".repeat(30))),
        "addresses" => list(&|at| format!("\"user{at}@example.com\"")),
        "blocks" => {
            return Some(format!(r#"{{"content":[{}]}}"#, list(&|_| r#"{"type":"text","text":"a"}"#.into())));
        }
        _ => return None,
    };
    Some(format!(r#"{{"content":[],"structuredContent":{{"items":[{items}]}}}}"#))
}
