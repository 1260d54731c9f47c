//! A request, and its params in each era.

use std::time::Instant;

use hostward_wire::json::{self, Object, Raw};
use hostward_wire::{Capabilities, Era, LogLevel, meta};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::Fault;

/// How the client names itself to servers.
pub(crate) const CLIENT_INFO: ClientInfo =
    ClientInfo { name: "hostward", version: env!("CARGO_PKG_VERSION") };

#[derive(Serialize)]
pub(crate) struct ClientInfo {
    name: &'static str,
    version: &'static str,
}

/// One request to a server.
#[derive(Clone, Debug)]
pub struct Request {
    /// One of [`hostward_wire::method`].
    pub method: &'static str,
    /// An object without `_meta`, `inputResponses` or `requestState`, which the client adds.
    pub params: Raw,
    /// The tool's or prompt's name, the URI or the task id, exactly as in `params`. It becomes `Mcp-Name`.
    pub name: Option<String>,
    /// The `Mcp-Param-*` headers, as [`hostward_wire::header::ParamHeaders::headers`] gives them.
    pub param_headers: Vec<(String, String)>,
    /// What the caller can be asked for. Whatever [`Spec::may_request`](crate::Spec::may_request) lacks is left out.
    pub capabilities: Capabilities,
    /// The least severe log message that is wanted. `None` wants none.
    pub log_level: Option<LogLevel>,
    /// Whether progress is wanted.
    pub progress: bool,
    /// Trace context. Only the keys in [`meta::TRACE_KEYS`] are sent.
    pub trace: Object,
    /// When to give up. It moves on by the time that the exchange spends parked.
    pub deadline: Instant,
    /// Answers to the last round's questions. A legacy server is not sent them.
    pub input_responses: Option<Raw>,
    /// The state in the last round's [`Resume::Resend`](crate::Resume::Resend).
    pub request_state: Option<String>,
    /// Send it on this [`Handshake::generation`](crate::Handshake::generation) only, or fail with [`Fault::Stale`].
    pub generation: Option<u64>,
}

impl Request {
    /// A request that declares nothing, and wants neither progress nor logs.
    pub fn new(method: &'static str, params: Raw, deadline: Instant) -> Self {
        Self {
            method,
            params,
            name: None,
            param_headers: Vec::new(),
            capabilities: Capabilities::NONE,
            log_level: None,
            progress: false,
            trace: Object::new(),
            deadline,
            input_responses: None,
            request_state: None,
            generation: None,
        }
    }

    /// The params as they are sent. The caller's members are spliced, never parsed.
    pub(crate) fn params_for(&self, era: Era, id: u64) -> Result<Option<Raw>, Fault> {
        const NOT_AN_OBJECT: Fault = Fault::Config("the request's params are not a JSON object");
        let members = self.params.get().strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
        let members = members.ok_or(NOT_AN_OBJECT)?.trim();
        let mut params = Members::starting_with(members);
        let mut extra = Members::starting_with("");
        if era == Era::Modern {
            params.add("inputResponses", self.input_responses.as_ref());
            params.add("requestState", self.request_state.as_ref());
            extra.add(meta::PROTOCOL_VERSION, Some(hostward_wire::Revision::MODERN));
            extra.add(meta::CLIENT_CAPABILITIES, Some(self.capabilities));
            extra.add(meta::CLIENT_INFO, Some(CLIENT_INFO));
            extra.add(meta::LOG_LEVEL, self.log_level);
        }
        extra.add(meta::PROGRESS_TOKEN, self.progress.then_some(id));
        for key in meta::TRACE_KEYS {
            extra.add(key, self.trace.get(key));
        }
        if let Some(extra) = extra.finish() {
            params.key("_meta").extend_from_slice(&extra);
        }
        let raw = |bytes| RawValue::from_string(String::from_utf8(bytes).ok()?).ok();
        params.finish().map(|bytes| raw(bytes).ok_or(NOT_AN_OBJECT)).transpose()
    }
}

/// A JSON object that is being written.
struct Members(Vec<u8>);

impl Members {
    fn starting_with(members: &str) -> Self {
        let mut out = Vec::with_capacity(members.len() + 320);
        out.push(b'{');
        out.extend_from_slice(members.as_bytes());
        Self(out)
    }

    fn key(&mut self, key: &str) -> &mut Vec<u8> {
        if self.0.len() > 1 {
            self.0.push(b',');
        }
        json::write(&mut self.0, key);
        self.0.push(b':');
        &mut self.0
    }

    fn add(&mut self, key: &str, value: Option<impl Serialize>) {
        if let Some(value) = value {
            json::write(self.key(key), &value);
        }
    }

    /// `None` if it has no member.
    fn finish(mut self) -> Option<Vec<u8>> {
        self.0.push(b'}');
        (self.0.len() > 2).then_some(self.0)
    }
}
