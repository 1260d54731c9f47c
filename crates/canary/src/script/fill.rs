//! Replaces each `{{/json/pointer}}` in a step's strings with a fact about the request.

use axum::http::HeaderMap;
use axum::http::header::HOST;
use hostward_wire::json::Object;
use serde_json::{Value, json};

use crate::kit::Call;

/// Makes the document that pointers refer to. Most steps have no pointer and never call it.
pub(super) type Facts<'a> = &'a (dyn Fn() -> Value + Sync);

pub(super) fn facts(call: &Call, answers: &Object) -> Value {
    json!({
        "id": json!(call.id).to_string(),
        "params": call.params,
        "answers": answers,
        "headers": headers_as_json(&call.headers),
        "origin": origin(&call.headers),
        "pid": std::process::id(),
    })
}

pub(super) fn value(template: &Value, facts: Facts) -> Value {
    match template {
        Value::String(template) => text(template, facts).into(),
        Value::Array(items) => items.iter().map(|item| value(item, facts)).collect(),
        Value::Object(members) => object(members, facts).into(),
        other => other.clone(),
    }
}

pub(super) fn object(template: &Object, facts: Facts) -> Object {
    template.iter().map(|(key, member)| (key.clone(), value(member, facts))).collect()
}

pub(super) fn text(template: &str, facts: Facts) -> String {
    let (mut filled, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once("{{/")
        && let Some((pointer, after)) = after.split_once("}}")
    {
        filled += before;
        filled += &plain(facts().pointer(&format!("/{pointer}")).unwrap_or_default());
        rest = after;
    }
    filled + rest
}

/// A string as it is, and anything else as JSON.
pub(super) fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The origin that the client used to reach this server.
pub(crate) fn origin(headers: &HeaderMap) -> String {
    format!("http://{}", headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default())
}

pub(crate) fn headers_as_json(headers: &HeaderMap) -> Value {
    headers.iter().map(|(name, value)| (name.as_str(), String::from_utf8_lossy(value.as_bytes()))).collect()
}
