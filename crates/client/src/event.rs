//! What a server says during a request, and outside any.

use hostward_wire::Capabilities;
use hostward_wire::json::Raw;
use serde_json::Value;

use crate::ListKind;

/// One step of an [`Exchange`](crate::Exchange). Every payload is the server's own words.
#[derive(Debug)]
pub enum Event {
    /// The params of a progress notification. Its `progressToken` is the client's, and means nothing outside.
    Progress(Raw),
    /// The params of a log message at or above the request's level.
    Log(Raw),
    /// The server needs answers. This ends the exchange unless it is [`Resume::Parked`].
    InputRequired(InputRequired),
    /// The result, a JSON object, as it was received. It ends the exchange.
    Complete(Raw),
    /// A result that names a task. It ends the exchange.
    Task(Raw),
}

/// A server's questions. Each is of a kind that the request declared.
#[derive(Debug)]
pub struct InputRequired {
    /// Empty when a 2026-07-28 server only wants the request again, with its state.
    pub requests: Vec<InputRequest>,
    /// How the answers reach the server.
    pub resume: Resume,
}

/// One question.
#[derive(Clone, Debug)]
pub struct InputRequest {
    /// What its answer is filed under. A 2026-07-28 server chooses it.
    pub key: String,
    /// `elicitation/create`, `sampling/createMessage` or `roots/list`.
    pub method: String,
    /// Null when it has none.
    pub params: Value,
    /// What a client needs to answer it.
    pub needs: Capabilities,
}

/// How a request goes on once its questions are answered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Resume {
    /// Make the request again, with the answers and this `request_state`.
    Resend(Option<String>),
    /// A legacy server is waiting. Keep the exchange, and give the answers to [`answer`](crate::Exchange::answer).
    Parked,
}

/// News that belongs to no request. After a gap in a stream, whatever may have been missed is announced.
#[derive(Clone, Debug)]
pub enum Notice {
    /// A list may have changed. [`ListKind::Resources`] stands for the templates too.
    ListChanged(ListKind),
    /// A resource may have changed. The URI is the server's word, and need not be one that was subscribed to.
    ResourceUpdated(String),
    /// The params of a task's status notification.
    Task(Raw),
}
