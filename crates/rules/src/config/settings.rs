//! The sections that concern the host as a whole.

use std::time::Duration;

use super::Interpolated;

const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;

/// What the flow rules do when they have a question.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    /// Ask a person.
    #[default]
    Enforce,
    /// Record the question and let the call run. Every other rule still holds.
    Observe,
}

/// `[approvals]`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Approvals {
    /// Where to ask, in order. When empty, a call that needs an approval is refused.
    pub via: Vec<Via>,
    /// How long a call waits for its answer before it returns `pending`.
    pub wait: Duration,
    /// How long a question, or an unused answer, stays valid.
    pub expires: Duration,
    /// Whether a call that joins the queue raises a desktop notification.
    pub desktop: bool,
    /// The URL that is told of a call that joins the queue.
    pub webhook: Option<Interpolated>,
}

impl Default for Approvals {
    fn default() -> Self {
        Self {
            via: vec![Via::Client, Via::Queue],
            // Many clients give up on a call at 60 s.
            wait: Duration::from_secs(45),
            expires: Duration::from_secs(15 * MINUTE),
            desktop: false,
            webhook: None,
        }
    }
}

/// A way to reach a person.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Via {
    /// The calling client's elicitation.
    Client,
    /// The queue that the command line and the console answer.
    Queue,
}

/// `[contexts]`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Contexts {
    /// How long handles and the secret mark last in a gateway context.
    pub ttl: Duration,
}

impl Default for Contexts {
    fn default() -> Self {
        Self { ttl: Duration::from_secs(HOUR) }
    }
}

/// `[undo]`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Undo {
    /// Bytes in all copies together. An edit whose copy would not fit asks.
    pub max_size: usize,
    /// How long a copy is kept.
    pub expires: Duration,
}

impl Default for Undo {
    fn default() -> Self {
        Self { max_size: 256 << 20, expires: Duration::from_secs(7 * 24 * HOUR) }
    }
}

/// `[audit]`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Audit {
    /// Whether records hold arguments and results.
    pub payloads: bool,
    /// Whether records hold exact token counts as well as bytes.
    pub count_tokens: bool,
    /// The age at which records are removed; `None` keeps them all.
    pub retain: Option<Duration>,
}

/// `[http]`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Http {
    /// `Host` values accepted besides loopback names: lower case, `host` or `host:port`.
    pub allowed_hosts: Vec<String>,
    /// `Origin` values accepted besides loopback ones, as a browser serialises them.
    pub allowed_origins: Vec<String>,
    /// How long an unused session lasts.
    pub session_idle: Duration,
    /// Where a browser reaches the gateway, for callers who log in to a server with their own account.
    pub public_url: Option<url::Url>,
}

impl Default for Http {
    fn default() -> Self {
        Self {
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
            session_idle: Duration::from_secs(30 * MINUTE),
            public_url: None,
        }
    }
}

/// `[clients.NAME]`: one caller of the HTTP gateway.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Client {
    /// Its bearer token.
    pub token: Interpolated,
    /// Whether it is trusted to name its contexts.
    pub contexts: ContextMode,
    /// The groups that policies see it in.
    pub groups: Vec<String>,
    /// The scopes that policies see it hold.
    pub scopes: Vec<String>,
}

/// What the gateway believes about a client's conversations.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ContextMode {
    /// Nothing: every call is judged as tainted.
    #[default]
    Tainted,
    /// The client names each context and passes on the user's words.
    Declared,
}

/// `[limits]`. Input past a limit is refused by the limit's name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// Bytes in one message, in either direction.
    pub max_message: usize,
    /// Nesting of JSON.
    pub max_depth: usize,
    /// Entries in one of a server's lists.
    pub max_tools: usize,
    /// Pages in one of a server's lists.
    pub max_pages: usize,
    /// Rounds of questions in one call.
    pub max_input_rounds: usize,
    /// Bytes in one definition, its schemas included.
    pub max_schema: usize,
    /// Calls running or waiting on one server.
    pub max_queued_calls: usize,
    /// Handles in one context.
    pub max_handles: usize,
    /// Unanswered approvals of one principal.
    pub max_held_approvals: usize,
    /// Calls to legacy servers that are waiting for a client's answer.
    pub max_parked_calls: usize,
    /// Open HTTP sessions.
    pub max_sessions: usize,
    /// Bytes of one principal's requests in progress, and as many of its replies that are not yet delivered.
    pub max_buffered: usize,
    /// Bytes in the store of each of: handles, held calls, writes' payloads and the record's payloads.
    pub max_stored: usize,
    /// Servers' processes, for all principals together.
    pub max_running_servers: usize,
    /// How long a write that became a task is polled.
    pub max_task_time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_message: 32 << 20,
            max_depth: 128,
            max_tools: 10_000,
            max_pages: 1_000,
            max_input_rounds: 10,
            max_schema: 256 << 10,
            max_queued_calls: 1_024,
            max_handles: 10_000,
            max_held_approvals: 100,
            max_parked_calls: 256,
            max_sessions: 1_024,
            max_buffered: 128 << 20,
            max_stored: 1 << 30,
            max_running_servers: 1_024,
            max_task_time: Duration::from_secs(24 * HOUR),
        }
    }
}
