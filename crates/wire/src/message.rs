use serde::de::IgnoredAny;

use crate::json::{self, Index, Kind, Node, Raw};
use crate::{Id, RpcError, code};

/// What one line, HTTP body or event holds.
#[derive(Debug)]
pub enum Frame {
    /// A single message.
    One(Message),
    /// A batch, which only 2025-03-26 allows. Each member stands or falls alone.
    Batch(Vec<Result<Message, Malformed>>),
}

/// A JSON-RPC 2.0 message.
#[derive(Clone, Debug)]
pub enum Message {
    /// It expects an answer.
    Request(Request),
    /// It must not be answered.
    Notification(Notification),
    /// It answers a request.
    Response(Response),
}

/// A message that expects an answer.
#[derive(Clone, Debug)]
pub struct Request {
    /// What the answer must echo.
    pub id: Id,
    /// One of [`crate::method`], or anything else.
    pub method: String,
    /// Absent parameters are left out, since some servers drop a message with `"params":null`.
    pub params: Option<Raw>,
}

/// A message that must not be answered.
#[derive(Clone, Debug)]
pub struct Notification {
    /// One of [`crate::method`], or anything else.
    pub method: String,
    /// Left out when absent.
    pub params: Option<Raw>,
}

/// The answer to a request.
#[derive(Clone, Debug)]
pub struct Response {
    /// `None` when the request's id could not be read.
    pub id: Option<Id>,
    /// The result or the error.
    pub outcome: Result<Raw, RpcError>,
}

/// Why some bytes are not a message. The reason never quotes them.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{reason}")]
pub struct Malformed {
    /// The id, if one could be read.
    pub id: Option<Id>,
    /// [`code::PARSE_ERROR`] or [`code::INVALID_REQUEST`].
    pub code: i64,
    /// What is wrong.
    pub reason: &'static str,
}

impl Frame {
    /// Reads a frame whose values nest at most `max_depth` deep. Payloads are checked for syntax, not parsed.
    pub fn parse(bytes: &[u8], max_depth: usize) -> Result<Self, Malformed> {
        let text = std::str::from_utf8(bytes).map_err(|_| Malformed::NOT_JSON)?;
        let text = text.trim_start_matches('\u{feff}').trim_ascii_start();
        if !text.starts_with('[') {
            return Envelope::read(text, max_depth).map(Self::One);
        }
        // Counted first, which takes no memory: a member of two bytes becomes a hundred once it is read.
        let counted: Vec<IgnoredAny> = serde_json::from_str(text).map_err(|_| Malformed::NOT_JSON)?;
        if !(1..=1000).contains(&counted.len()) {
            return Err(Malformed {
                reason: "a batch must have 1 to 1000 members",
                ..Malformed::NOT_A_MESSAGE
            });
        }
        let batch = Index::down_to(text, 1).ok_or(Malformed::NOT_JSON)?;
        let read = |member: Node<'_>| Envelope::read(member.text(), max_depth.saturating_sub(1));
        Ok(Self::Batch(batch.root().items().map(read).collect()))
    }

    /// The frame's messages, in order.
    pub fn into_messages(self) -> impl Iterator<Item = Result<Message, Malformed>> {
        let (one, batch) = match self {
            Self::One(message) => (Some(Ok(message)), Vec::new()),
            Self::Batch(members) => (None, members),
        };
        one.into_iter().chain(batch)
    }
}

impl Message {
    /// A request.
    pub fn request(id: impl Into<Id>, method: impl Into<String>, params: Option<Raw>) -> Self {
        Self::Request(Request { id: id.into(), method: method.into(), params })
    }

    /// A notification.
    pub fn notification(method: impl Into<String>, params: Option<Raw>) -> Self {
        Self::Notification(Notification { method: method.into(), params })
    }

    /// The answer to the request `id`.
    pub fn response(id: Id, outcome: Result<Raw, RpcError>) -> Self {
        Self::Response(Response { id: Some(id), outcome })
    }

    /// The message as one line of JSON, with no line ending.
    pub fn to_vec(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.encode(&mut out);
        out
    }

    /// Appends the message as one line of JSON, with no line ending.
    pub fn encode(&self, out: &mut Vec<u8>) {
        let (id, method, payload) = match self {
            Self::Request(Request { id, method, params }) => (Some(id), Some(method), params.as_deref()),
            Self::Notification(Notification { method, params }) => (None, Some(method), params.as_deref()),
            Self::Response(Response { id, outcome }) => (id.as_ref(), None, outcome.as_deref().ok()),
        };
        let start = out.len();
        out.reserve(payload.map_or(0, |payload| payload.get().len()) + 96);
        out.extend_from_slice(br#"{"jsonrpc":"2.0""#);
        if let Some(id) = id {
            out.extend_from_slice(br#","id":"#);
            json::write(out, id);
        }
        if let Some(method) = method {
            out.extend_from_slice(br#","method":"#);
            json::write(out, method);
        }
        if let Some(payload) = payload {
            out.extend_from_slice(if method.is_some() { br#","params":"# } else { br#","result":"# });
            out.extend_from_slice(payload.get().as_bytes());
        }
        if let Self::Response(Response { outcome: Err(error), .. }) = self {
            out.extend_from_slice(br#","error":"#);
            json::write(out, error);
        }
        out.push(b'}');
        // A spliced payload may be pretty-printed. In valid JSON a line break is only ever white space,
        // and on a line-framed stream it would end the message early.
        let mut at = start;
        while let Some(found) = memchr::memchr2(b'\n', b'\r', &out[at..]) {
            at += found;
            out[at] = b' ';
        }
    }
}

/// Appends messages as one batch.
pub fn encode_batch(messages: &[Message], out: &mut Vec<u8>) {
    out.push(b'[');
    for (index, message) in messages.iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        message.encode(out);
    }
    out.push(b']');
}

impl Malformed {
    const NOT_JSON: Self =
        Self { id: None, code: code::PARSE_ERROR, reason: "the message is not JSON in UTF-8" };
    const NOT_A_MESSAGE: Self =
        Self { id: None, code: code::INVALID_REQUEST, reason: "the JSON is not a JSON-RPC 2.0 message" };

    /// The error response that tells the sender.
    pub fn into_response(self) -> Message {
        Message::Response(Response { id: self.id, outcome: Err(RpcError::new(self.code, self.reason)) })
    }
}

/// Members are read loosely, so that the id is known by the time that one of them proves wrong.
#[derive(Default)]
struct Envelope<'a> {
    jsonrpc: Option<Node<'a>>,
    id: Option<Node<'a>>,
    method: Option<Node<'a>>,
    params: Option<Node<'a>>,
    result: Option<Node<'a>>,
    error: Option<Node<'a>>,
}

impl<'a> Envelope<'a> {
    /// One pass checks the syntax, measures the depth and finds the members.
    fn read(text: &str, max_depth: usize) -> Result<Message, Malformed> {
        let index = Index::down_to(text, 1).ok_or(Malformed::NOT_JSON)?;
        let envelope = Envelope::of(index.root()).ok_or(Malformed::NOT_A_MESSAGE)?;
        if index.depth() > max_depth {
            return Err(envelope.invalid("the message nests deeper than limits.max_depth allows"));
        }
        envelope.into_message()
    }

    /// `None` unless it is an object that has each member at most once.
    fn of(message: Node<'a>) -> Option<Self> {
        let mut envelope = Self::default();
        for (key, value) in message.members() {
            let member = match &*key.string() {
                "jsonrpc" => &mut envelope.jsonrpc,
                "id" => &mut envelope.id,
                "method" => &mut envelope.method,
                "params" => &mut envelope.params,
                "result" => &mut envelope.result,
                "error" => &mut envelope.error,
                _ => continue,
            };
            if member.replace(value).is_some() {
                return None;
            }
        }
        for optional in [&mut envelope.method, &mut envelope.params, &mut envelope.error] {
            optional.take_if(|value| value.kind() == Kind::Null);
        }
        (message.kind() == Kind::Object).then_some(envelope)
    }

    fn id(&self) -> Option<Id> {
        Id::from_json(self.id?.text())
    }

    fn invalid(&self, reason: &'static str) -> Malformed {
        Malformed { id: self.id(), code: code::INVALID_REQUEST, reason }
    }

    fn into_message(self) -> Result<Message, Malformed> {
        if self.jsonrpc.map(Node::text) != Some(r#""2.0""#) {
            return Err(self.invalid(r#"the message lacks "jsonrpc": "2.0""#));
        }
        let id = self.id();
        let Some(method) = self.method else {
            let outcome = match (self.error, self.result) {
                (Some(error), _) => Err(serde_json::from_str(error.text())
                    .map_err(|_| self.invalid("the error needs an integer code and a string message"))?),
                (None, Some(result)) => Ok(result.to_raw()),
                (None, None) => return Err(self.invalid("the message has no method, result or error")),
            };
            return Ok(Message::Response(Response { id, outcome }));
        };
        let method =
            serde_json::from_str(method.text()).map_err(|_| self.invalid("the method is not a string"))?;
        let params = self.params.map(Node::to_raw);
        match id {
            Some(id) => Ok(Message::Request(Request { id, method, params })),
            None if self.id.is_none() => Ok(Message::Notification(Notification { method, params })),
            None => Err(self.invalid("the id is neither a string nor a number")),
        }
    }
}
