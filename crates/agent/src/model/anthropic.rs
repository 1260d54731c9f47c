//! Anthropic's Messages.

use serde_json::{Value, json};

use super::draft::Draft;
use super::{Finish, Message, ModelError, Prompt, Said, Usage};
use crate::Tool;
use crate::data::word;

pub(super) const VERSION: &str = "2023-06-01";

pub(super) fn request(model: &str, prompt: &Prompt<'_>, max_tokens: usize) -> Value {
    // All the results of one reply must be in the one user message that follows it.
    let is_user = |message: &Message<'_>| !matches!(message, Message::Assistant(_));
    let turns = prompt.messages.chunk_by(|a, b| is_user(a) == is_user(b)).map(|turn| {
        let role = if turn.iter().all(is_user) { "user" } else { "assistant" };
        json!({ "role": role, "content": turn.iter().flat_map(blocks).collect::<Value>() })
    });
    let mut body = json!({
        "model": model,
        "system": prompt.system,
        "messages": turns.collect::<Value>(),
        "max_tokens": max_tokens,
        "stream": true,
    });
    if !prompt.tools.is_empty() {
        body["tools"] = prompt.tools.iter().map(tool).collect();
    }
    body
}

fn tool(Tool { name, description, schema }: &Tool) -> Value {
    json!({ "name": name, "description": description, "input_schema": schema })
}

fn blocks(message: &Message<'_>) -> Vec<Value> {
    let text_block = |text: &str| json!({ "type": "text", "text": text });
    match message {
        Message::User(text) => vec![text_block(text)],
        Message::Result { call, text, is_error } => {
            vec![json!({ "type": "tool_result", "tool_use_id": call, "content": text, "is_error": is_error })]
        }
        Message::Assistant(Said { text, calls, thinking }) => {
            let calls = calls.iter().map(|call| {
                let (name, input) = call.as_history();
                json!({ "type": "tool_use", "id": call.id, "name": name, "input": input })
            });
            let text = (!text.trim().is_empty()).then(|| text_block(text));
            thinking.iter().cloned().chain(text).chain(calls).collect()
        }
    }
}

/// Adds one event to `draft`. Kinds that are not known here are skipped, as the API asks.
pub(super) fn read(event: &Value, draft: &mut Draft) -> Result<(), ModelError> {
    let (index, block, delta) = (event["index"].as_u64(), &event["content_block"], &event["delta"]);
    match (word(&event["type"]), word(&block["type"]), word(&delta["type"])) {
        ("message_start", ..) => count(&event["message"]["usage"], draft),
        ("content_block_start", "text", _) => draft.said.text += word(&block["text"]),
        ("content_block_start", "thinking" | "redacted_thinking", _) => {
            draft.begin_thinking(block.clone())?
        }
        ("content_block_start", "tool_use", _) => {
            draft.begin_call(index, word(&block["id"]))?;
            if let Some(call) = draft.call(index) {
                call.name += word(&block["name"]);
            }
        }
        ("content_block_delta", _, "text_delta") => draft.said.text += word(&delta["text"]),
        ("content_block_delta", _, "thinking_delta") => think("thinking", delta, draft),
        ("content_block_delta", _, "signature_delta") => think("signature", delta, draft),
        ("content_block_delta", _, "input_json_delta") => {
            if let Some(call) = draft.call(index) {
                call.arguments += word(&delta["partial_json"]);
            }
        }
        ("message_delta", ..) => {
            count(&event["usage"], draft);
            match word(&delta["stop_reason"]) {
                "" => {}
                "max_tokens" | "model_context_window_exceeded" => draft.finish = Some(Finish::Cut),
                "refusal" => draft.finish = Some(Finish::Declined),
                _ => draft.finish = Some(Finish::Done),
            }
        }
        ("message_stop", ..) => draft.ended = true,
        _ => {}
    }
    Ok(())
}

fn think(field: &str, delta: &Value, draft: &mut Draft) {
    if let Some(block) = draft.said.thinking.last_mut() {
        match &mut block[field] {
            Value::String(text) => *text += word(&delta[field]),
            absent => *absent = word(&delta[field]).into(),
        }
    }
}

/// The counts are running totals, and a later event may leave out those of the input.
fn count(usage: &Value, draft: &mut Draft) {
    let Some(output_tokens) = usage["output_tokens"].as_u64() else { return };
    let input = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
    let input = input.iter().filter_map(|key| usage[key].as_u64()).fold(0, u64::saturating_add);
    let input_tokens = input.max(draft.usage.unwrap_or_default().input_tokens);
    draft.usage = Some(Usage { input_tokens, output_tokens });
}
