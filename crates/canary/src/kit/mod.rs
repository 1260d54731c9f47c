//! Serves a [`Script`] in both eras and over every transport.

mod call;
mod dispatch;
mod http;
mod notices;
mod peer;
mod questions;
mod stdio;
mod tasks;
mod validate;

use std::sync::Arc;

use axum::http::StatusCode;
use hostward_wire::{Era, Message, Revision, RpcError, code};
use serde_json::Value;
use tokio::sync::mpsc;

pub(crate) use self::call::Call;
pub use self::http::serve_http;
pub use self::stdio::{serve_stdio, serve_streams};
use crate::script::{HttpReply, Script, Step};

/// The longest message read. A longer one is answered with an error.
const MAX_MESSAGE_BYTES: usize = 128 << 20;
/// The deepest message read: serde_json parses no deeper.
const MAX_DEPTH: usize = 128;
/// How many HTTP sessions, and how many tasks, are remembered. One more displaces the oldest.
const MAX_REMEMBERED: usize = 4096;

/// A server that is ready to be served. Clones share their state, subscribers and tasks.
#[derive(Clone)]
pub struct Server {
    handler: Arc<dyn Handler>,
    pub(crate) notices: Arc<notices::Notices>,
    tasks: Arc<tasks::Tasks>,
}

/// How a [`Server`] speaks.
#[derive(Clone, Debug)]
pub struct Options {
    /// The only era spoken. `None`, the default, speaks both.
    pub era: Option<Era>,
    /// The newest revision that `initialize` agrees to.
    pub legacy_revision: Revision,
    /// Over HTTP, answer with an event stream even when one JSON object would do.
    pub always_stream: bool,
    /// Over HTTP, answer 401 to a request without this bearer token.
    pub bearer: Option<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self { era: None, legacy_revision: Revision::LATEST_LEGACY, always_stream: false, bearer: None }
    }
}

impl Server {
    pub(crate) fn new(handler: impl Handler + 'static) -> Self {
        Self { handler: Arc::new(handler), notices: Arc::default(), tasks: Arc::default() }
    }
}

/// What one server is, whatever the era and transport.
pub(crate) trait Handler: Send + Sync {
    /// What the server offers now.
    fn script(&self) -> Arc<Script>;

    /// Steps that replace the script's for a valid call, read or prompt request: for answers that depend
    /// on arguments or state.
    fn plan(&self, _call: &Call) -> Option<Vec<Step>> {
        None
    }

    /// Sees each message before it is handled, in the order of arrival.
    fn observe(&self, _message: &Message, _headers: &axum::http::HeaderMap) {}
}

/// How a request ends: with a result that the kit completes for the era, or otherwise.
pub(crate) type Outcome = Result<Value, Stop>;

/// Every end of a request but an ordinary result.
pub(crate) enum Stop {
    Error(RpcError),
    /// An error in the request's envelope, which HTTP reports as 400.
    Refused(RpcError),
    /// A result to send exactly as it is.
    Verbatim(Value),
    Unanswered,
}

impl Stop {
    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::Error(RpcError::new(code::INVALID_PARAMS, message))
    }
}

/// What a handler tells its transport.
pub(crate) enum Out {
    Message(Message),
    Reply(Message, StatusCode),
    Batch(Vec<Message>),
    /// A line for stdout or the event stream, with no other framing.
    Raw(String),
    /// A whole HTTP response. On stdio, and once a stream has begun, only its body is sent.
    Http(HttpReply),
    Disconnect,
    /// Ends a legacy session's event stream so that the client has to resume it.
    #[cfg(feature = "fixtures")]
    CloseStream,
    /// Dropped once everything before it has been written.
    #[cfg(feature = "fixtures")]
    Flush(tokio::sync::oneshot::Sender<()>),
}

/// Unbounded because a handler's output is bounded by its script, and must keep its order.
type Sink = mpsc::UnboundedSender<Out>;
type Source = mpsc::UnboundedReceiver<Out>;

/// An id for a session or task. Nothing that these servers hold is worth guessing one for.
fn random_id() -> String {
    format!("{:032x}", fastrand::u128(..))
}

fn remember<T>(table: &mut indexmap::IndexMap<String, T>, id: String, value: T) {
    if table.len() == MAX_REMEMBERED {
        table.shift_remove_index(0);
    }
    table.insert(id, value);
}
