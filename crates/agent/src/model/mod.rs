//! Asking a model, in any of three APIs.

mod anthropic;
mod client;
mod complaint;
mod dialect;
mod draft;
mod error;
mod limits;
pub mod offline;
mod openai;
mod probe;
mod responses;
mod retry;
mod said;

use serde::Serialize;

pub(crate) use self::client::Client;
pub(crate) use self::complaint::Complaint;
pub use self::error::ModelError;
pub(crate) use self::limits::Limits;
pub(crate) use self::said::{Said, ToolCall};
use crate::Tool;
use crate::image::Image;

/// All that a model is sent.
pub(crate) struct Prompt<'a> {
    pub(crate) system: &'a str,
    pub(crate) tools: &'a [Tool],
    pub(crate) messages: Vec<Message<'a>>,
}

pub(crate) enum Message<'a> {
    User { text: String, images: Vec<&'a Image> },
    Assistant(&'a Said),
    Result { call: &'a str, text: String, images: Vec<&'a Image>, is_error: bool },
}

pub(crate) struct Reply {
    pub(crate) said: Said,
    pub(crate) finish: Finish,
    pub(crate) usage: Option<Usage>,
    /// Ollama signs its replies, and is the one server that cuts a long request without an error.
    from_ollama: bool,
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
