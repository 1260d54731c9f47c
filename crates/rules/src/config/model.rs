//! `[model]`: the model behind `run` and `chat`.

use std::time::Duration;

use url::Url;

use super::Interpolated;

/// A model, and the bounds on its use.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Model {
    /// The API that its server speaks.
    pub api: ModelApi,
    /// The API's base, such as `https://api.example.com/v1`.
    pub url: Url,
    /// Whether `url` is on this machine, and so is never reached through a proxy.
    pub is_local: bool,
    /// The server's name for it.
    pub name: String,
    /// The API key. It always holds a reference.
    pub key: Option<Interpolated>,
    /// The operator's part of the system prompt.
    pub system: Option<String>,
    /// The size of its window.
    pub context_tokens: usize,
    /// The part of the window that is kept free for a reply. It is less than `context_tokens`.
    pub max_output_tokens: usize,
    /// Replies in answer to one message of the user's.
    pub max_turns: usize,
    /// Tries of one request, the first included.
    pub attempts: usize,
    /// How long one try may take, to the end of its reply.
    pub timeout: Duration,
}

/// A model server's protocol.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ModelApi {
    /// OpenAI's Chat Completions, which most local servers speak too.
    #[default]
    OpenAi,
    /// Anthropic's Messages.
    Anthropic,
}
