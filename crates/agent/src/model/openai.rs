//! OpenAI's Chat Completions.

use serde_json::{Value, json};

use super::draft::Draft;
use super::{Finish, Message, ModelError, Prompt, ToolCall, Usage};
use crate::Tool;
use crate::data::word;

pub(super) fn request(model: &str, prompt: &Prompt<'_>, max_tokens: usize) -> Value {
    let system = json!({ "role": "system", "content": prompt.system });
    let messages: Vec<_> = [system].into_iter().chain(prompt.messages.iter().map(message)).collect();
    let mut body = json!({
        "model": model,
        "messages": messages,
        "max_completion_tokens": max_tokens,
        "stream": true,
        "stream_options": { "include_usage": true },
    });
    if !prompt.tools.is_empty() {
        body["tools"] = prompt.tools.iter().map(tool).collect();
    }
    body
}

fn tool(Tool { name, description, schema }: &Tool) -> Value {
    json!({ "type": "function", "function": { "name": name, "description": description, "parameters": schema } })
}

fn message(message: &Message<'_>) -> Value {
    match message {
        Message::User(text) => json!({ "role": "user", "content": text }),
        Message::Result { call, text, .. } => {
            json!({ "role": "tool", "tool_call_id": call, "content": text })
        }
        Message::Assistant(said) => {
            let mut message = json!({ "role": "assistant", "content": said.text });
            if !said.calls.is_empty() {
                message["tool_calls"] = said.calls.iter().map(call).collect();
            }
            message
        }
    }
}

fn call(call: &ToolCall) -> Value {
    let (name, arguments) = call.as_history();
    json!({ "id": call.id, "type": "function", "function": { "name": name, "arguments": arguments.to_string() } })
}

/// Adds one chunk to `draft`.
pub(super) fn read(chunk: &Value, draft: &mut Draft) -> Result<(), ModelError> {
    if let Some(input_tokens) = chunk["usage"]["prompt_tokens"].as_u64() {
        let output_tokens = chunk["usage"]["completion_tokens"].as_u64().unwrap_or_default();
        draft.usage = Some(Usage { input_tokens, output_tokens });
    }
    let choice = &chunk["choices"][0];
    let delta = &choice["delta"];
    draft.said.text.extend([word(&delta["content"]), word(&delta["refusal"])]);
    for piece in delta["tool_calls"].as_array().into_iter().flatten() {
        let (index, id, function) = (piece["index"].as_u64(), word(&piece["id"]), &piece["function"]);
        let name = word(&function["name"]);
        // Some servers give every call the same index, or none, and tell them apart by id.
        if draft.call(index).is_none_or(|call| !id.is_empty() && !name.is_empty() && call.id != id) {
            draft.begin_call(index, id)?;
        }
        let Some(call) = draft.call(index) else { continue };
        if call.name != name {
            call.name += name;
        }
        match &function["arguments"] {
            Value::String(text) => call.arguments += text,
            Value::Null => {}
            whole => call.arguments += &whole.to_string(),
        }
    }
    match word(&choice["finish_reason"]) {
        "" => {}
        "length" => draft.finish = Some(Finish::Cut),
        "content_filter" => draft.finish = Some(Finish::Declined),
        _ => draft.finish = Some(Finish::Done),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn calls(pieces: &Value) -> Vec<(String, String)> {
        let mut draft = Draft::default();
        for piece in pieces.as_array().unwrap() {
            read(&json!({ "choices": [{ "delta": { "tool_calls": [piece] } }] }), &mut draft).unwrap();
        }
        draft.said.calls.into_iter().map(|call| (call.name, call.arguments)).collect()
    }

    #[test]
    fn calls_are_told_apart_by_index_or_by_id() {
        let expected = [("a".into(), r#"{"n":1}"#.into()), ("b".to_owned(), "{}".to_owned())];
        let interleaved = json!([
            { "index": 0, "id": "x", "function": { "name": "a", "arguments": "{\"n\"" } },
            { "index": 1, "id": "y", "function": { "name": "b", "arguments": "{}" } },
            { "index": 0, "function": { "arguments": ":1}" } },
        ]);
        assert_eq!(calls(&interleaved), expected);
        let unnumbered = json!([
            { "id": "x", "function": { "name": "a", "arguments": { "n": 1 } } },
            { "id": "y", "function": { "name": "b", "arguments": "{" } },
            { "id": "y", "function": { "name": "b", "arguments": "}" } },
        ]);
        assert_eq!(calls(&unnumbered), expected);
    }
}
