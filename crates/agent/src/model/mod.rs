//! Asking a model, in either API.

mod anthropic;
mod client;
mod draft;
mod openai;
mod retry;

use std::collections::HashSet;
use std::time::Duration;

use hostward_wire::json;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::client::Client;
use crate::Tool;

/// The longest call id that OpenAI's API takes back.
const MAX_ID_BYTES: usize = 40;

/// All that a model is sent.
pub(crate) struct Prompt<'a> {
    pub(crate) system: &'a str,
    pub(crate) tools: &'a [Tool],
    pub(crate) messages: Vec<Message<'a>>,
}

pub(crate) enum Message<'a> {
    User(String),
    Assistant(&'a Said),
    Result { call: &'a str, text: String, is_error: bool },
}

pub(crate) struct Reply {
    pub(crate) said: Said,
    pub(crate) finish: Finish,
    pub(crate) usage: Option<Usage>,
}

/// What a model wrote in one reply.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Said {
    pub(crate) text: String,
    pub(crate) calls: Vec<ToolCall>,
    /// Anthropic's signed thinking blocks, which must come back unchanged with the results of the calls.
    thinking: Vec<Value>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct ToolCall {
    pub(crate) id: String,
    pub(crate) name: String,
    /// As the model wrote them, which need not be JSON.
    arguments: String,
    /// The reply was cut while this was being written.
    cut: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Finish {
    Done,
    Cut,
    Declined,
}

/// Tokens, as the model's server counted them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Usage {
    /// In the request, cached ones included.
    pub input_tokens: u64,
    /// In the reply.
    pub output_tokens: u64,
}

/// Why a model gave no reply. The text may quote its server, with secrets masked.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    /// No connection was made, or it broke before a response.
    #[error("cannot reach the model at {url}: {cause}. Check that it runs, and `url` under [model]")]
    Unreachable {
        /// The endpoint.
        url: String,
        /// What the system said.
        cause: String,
    },
    /// The response has a status other than 2xx.
    #[error("the model's server answered {status}: {message}{}", advice(*status, *retry_after))]
    Status {
        /// The HTTP status.
        status: u16,
        /// The server's explanation.
        message: String,
        /// How long it asked to be left alone.
        retry_after: Option<Duration>,
    },
    /// The stream ended early, or reported an error.
    #[error("the model's reply broke off: {0}")]
    Broken(String),
    /// The response is not what the configured API sends.
    #[error("the model's server sent {0}. Check `api` and `url` under [model]")]
    Malformed(&'static str),
    /// The reply passed a bound.
    #[error("the model's reply passed the limit {0}")]
    Limit(String),
}

fn advice(status: u16, retry_after: Option<Duration>) -> String {
    match (status, retry_after) {
        (_, Some(wait)) if wait > retry::LONGEST_WAIT => format!(". Try again in {} s", wait.as_secs()),
        (401 | 403, _) => ". Check `key` under [model]".into(),
        (300..=399 | 404 | 405, _) => ". Check `api`, `url` and `name` under [model]".into(),
        _ => String::new(),
    }
}

impl Said {
    pub(crate) fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.calls.is_empty()
    }

    pub(crate) fn size(&self, count: fn(&str) -> usize) -> usize {
        let calls = self.calls.iter().flat_map(|call| [&*call.id, &call.name, &call.arguments]);
        let thinking = self.thinking.iter().filter_map(|block| block["thinking"].as_str());
        calls.chain(thinking).chain([&*self.text]).map(count).sum()
    }

    /// Gives each call an id that both APIs accept and no other call has. Local servers omit or repeat them.
    pub(crate) fn name_calls<'a>(&mut self, taken: impl Iterator<Item = &'a str>) {
        let mut taken: HashSet<String> = taken.map(str::to_owned).collect();
        for call in &mut self.calls {
            if !is_plain(&call.id, MAX_ID_BYTES) || !taken.insert(call.id.clone()) {
                call.id = format!("call_{}", hostward_store::random_id());
            }
        }
    }
}

impl ToolCall {
    /// The arguments, or why they are not an object.
    pub(crate) fn parsed(&self) -> Result<Value, String> {
        if self.cut {
            return Err("your reply reached its length limit within this call".into());
        }
        let text = if self.arguments.trim().is_empty() { "{}" } else { &self.arguments };
        let value =
            json::parse(text).map_err(|error| format!("the arguments are not valid JSON ({error})"))?;
        Some(value).filter(Value::is_object).ok_or_else(|| "the arguments are not a JSON object".into())
    }

    /// The name and arguments to send back. A server refuses a whole history for one malformed call in it.
    fn as_history(&self) -> (&str, Value) {
        let name = if is_plain(&self.name, 64) { &self.name } else { "invalid_name" };
        (name, self.parsed().unwrap_or_else(|_| Value::Object(json::Object::new())))
    }
}

fn is_plain(word: &str, max_bytes: usize) -> bool {
    (1..=max_bytes).contains(&word.len())
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
}
