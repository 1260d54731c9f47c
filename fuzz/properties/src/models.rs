//! What a model's server sends, and the schemas that it is sent.

use std::collections::HashSet;

use hostward_agent::offline;
use hostward_content::Conformance;
use hostward_rules::config::ModelApi;
use hostward_rules::schema::Schema;
use hostward_wire::json;
use serde_json::{Value, json};

/// Whatever a stream holds, its calls can be sent back: each has an id of its own, a plain name and an object.
/// The input has one event to a line, and is read in each API.
pub fn stream(input: &[u8]) -> bool {
    let events: Vec<Value> = input.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice).collect();
    let replies =
        [ModelApi::OpenAi, ModelApi::Responses, ModelApi::Anthropic].map(|api| offline::calls(api, &events));
    for calls in replies.iter().flatten() {
        let mut ids = HashSet::new();
        for (id, name, arguments) in calls {
            let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
            assert!([id, name].iter().all(|word| !word.is_empty() && word.bytes().all(is_plain)));
            assert!(ids.insert(id) && ids.len() <= 128 && arguments.is_object());
        }
    }
    replies.iter().flatten().any(|calls| !calls.is_empty())
}

/// A refusal is read alike in any letter case.
pub fn refusal(input: &[u8]) -> bool {
    let Ok(message) = str::from_utf8(input) else { return false };
    let readings = offline::readings(message);
    assert!(!message.is_ascii() || readings == offline::readings(&message.to_ascii_uppercase()));
    readings > 0
}

/// Any schema gives a model a plain object, and its two ways of checking a value agree.
pub fn schema(input: &[u8]) -> bool {
    let Some(value) = str::from_utf8(input).ok().and_then(|text| json::parse(text).ok()) else {
        return false;
    };
    for sent in offline::schemas(value.clone()) {
        assert_eq!(sent["type"], "object");
        assert!(["anyOf", "oneOf", "allOf"].iter().all(|key| sent[key].is_null()), "{sent}");
    }
    let schema = Schema::new(value);
    if schema.check().is_err() {
        return false;
    }
    for instance in [json!({}), json!({ "a": 1, "b": ["x", null] }), json!({ "a": { "a": "x" } })] {
        assert_eq!(
            schema.validate(&instance).is_ok(),
            matches!(schema.judge(&instance.to_string()), Conformance::Fits),
            "{instance}"
        );
    }
    true
}
