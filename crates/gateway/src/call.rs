//! A client's request, read once.

use hostward_host::{Conversation, EditorCall, Request, Resume};
use hostward_wire::json::{self, Object, Raw, RawValue};
use hostward_wire::{Capabilities, Id, LogLevel, Revision, RpcError, code, meta, method};
use serde::Deserialize;
use serde_json::json;

use crate::outbox::Outgoing;

/// A context's id is stored with each of its records.
const MAX_CONTEXT_ID: usize = 256;
/// What W3C Baggage asks every hop to carry.
const MAX_TRACE_VALUE: usize = 8192;

pub(crate) struct Call {
    pub(crate) id: Id,
    pub(crate) method: String,
    pub(crate) params: Params,
    pub(crate) meta: Meta,
}

/// The parameters of every method. A repeated member is an error, so what is checked is what is used.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Params {
    pub(crate) name: Option<String>,
    pub(crate) uri: Option<String>,
    pub(crate) task_id: Option<String>,
    pub(crate) arguments: Option<Raw>,
    pub(crate) input_responses: Option<Raw>,
    pub(crate) request_state: Option<String>,
    pub(crate) cursor: Option<String>,
    pub(crate) level: Option<LogLevel>,
    pub(crate) protocol_version: Option<String>,
    pub(crate) capabilities: Option<Raw>,
    pub(crate) client_info: Option<Raw>,
    pub(crate) notifications: Option<Raw>,
    #[serde(rename = "ref")]
    pub(crate) reference: Option<Raw>,
    pub(crate) argument: Option<Raw>,
    pub(crate) context: Option<Raw>,
    #[serde(rename = "_meta")]
    meta: Option<Meta>,
}

/// The keys of `_meta` that mean something here. No other reaches a server.
#[derive(Default, Deserialize)]
pub(crate) struct Meta {
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    pub(crate) version: Option<String>,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities")]
    capabilities: Option<Raw>,
    #[serde(rename = "io.modelcontextprotocol/clientInfo")]
    pub(crate) client_info: Option<Raw>,
    #[serde(rename = "io.modelcontextprotocol/logLevel")]
    log_level: Option<LogLevel>,
    #[serde(rename = "progressToken")]
    progress_token: Option<Raw>,
    traceparent: Option<String>,
    tracestate: Option<String>,
    baggage: Option<String>,
    #[serde(rename = "hostward/context")]
    context: Option<String>,
    #[serde(rename = "hostward/user-text")]
    user_text: Option<String>,
    #[serde(rename = "hostward/new")]
    new: Option<bool>,
    /// Claude Code's id for the call, then Codex's for the call and its conversation. Others may use these keys for
    /// values of any type.
    #[serde(rename = "claudecode/toolUseId")]
    tool_use_id: Option<Raw>,
    #[serde(rename = "callId")]
    call_id: Option<Raw>,
    #[serde(rename = "sessionId")]
    session_id: Option<Raw>,
}

/// What a client has said of itself: at `initialize`, or in this request.
#[derive(Clone, Copy)]
pub(crate) struct Terms {
    pub(crate) revision: Revision,
    pub(crate) capabilities: Capabilities,
    pub(crate) log_level: Option<LogLevel>,
}

impl Call {
    pub(crate) fn read(request: hostward_wire::Request) -> Result<Self, Outgoing> {
        let hostward_wire::Request { id, method, params } = request;
        match params.as_deref().map_or_else(|| Ok(Params::default()), |raw| parse("params", raw)) {
            Ok(mut params) => Ok(Self { id, method, meta: params.meta.take().unwrap_or_default(), params }),
            Err(error) => Err(Outgoing::error(Some(id), error)),
        }
    }

    pub(crate) fn refuse(self, error: RpcError) -> Outgoing {
        Outgoing::error(Some(self.id), error)
    }

    /// Whether it describes itself, as a request of 2026-07-28 or later does.
    pub(crate) fn is_modern(&self) -> bool {
        self.meta.version.as_deref().is_some_and(|version| !is_legacy(version))
    }

    /// The terms that a modern request states.
    pub(crate) fn terms(&self) -> Result<Terms, RpcError> {
        let lacks = |key| {
            invalid(format!(
                "_meta lacks {key}. A client of a revision before {} must send initialize first",
                Revision::MODERN
            ))
        };
        let requested = self.meta.version.as_deref().ok_or_else(|| lacks(meta::PROTOCOL_VERSION))?;
        if requested != Revision::MODERN.as_str() {
            return Err(unsupported(requested));
        }
        let declared = self.meta.capabilities.as_deref().ok_or_else(|| lacks(meta::CLIENT_CAPABILITIES))?;
        let (capabilities, log_level) = (capabilities(declared)?, self.meta.log_level);
        Ok(Terms { revision: Revision::MODERN, capabilities, log_level })
    }

    /// What `tools/call`, `prompts/get` or `resources/read` asks of the host.
    pub(crate) fn take_request(&mut self) -> Result<(Request, Resume), RpcError> {
        let params = &mut self.params;
        let (name, arguments) = (params.name.take(), params.arguments.take());
        let request = match self.method.as_str() {
            method::TOOLS_CALL => Request::Tool { name: required("name", name)?, arguments },
            method::PROMPTS_GET => Request::Prompt { name: required("name", name)?, arguments },
            _ => Request::Resource { uri: required("uri", params.uri.take())? },
        };
        Ok((request, Resume { state: params.request_state.take(), responses: params.input_responses.take() }))
    }
}

impl Meta {
    pub(crate) fn progress_token(&self) -> Option<Id> {
        Id::from_json(self.progress_token.as_ref()?.get())
    }

    /// A value that could not be an HTTP header is dropped, as the W3C formats ask.
    pub(crate) fn take_trace(&mut self) -> Object {
        let fits = |value: &String| {
            value.len() <= MAX_TRACE_VALUE && value.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        };
        let values = [self.traceparent.take(), self.tracestate.take(), self.baggage.take()];
        let members = meta::TRACE_KEYS.into_iter().zip(values);
        members.filter_map(|(key, value)| Some((key.to_owned(), value.filter(fits)?.into()))).collect()
    }

    /// The id under which an editor's hook may have announced the call.
    pub(crate) fn editor_call(&self, resume: &Resume) -> Option<EditorCall> {
        let text = |raw: &Option<Raw>| serde_json::from_str(raw.as_ref()?.get()).ok();
        let id = text(&self.tool_use_id).or_else(|| text(&self.call_id))?;
        Some(EditorCall { id, session: text(&self.session_id), is_later_round: resume.state.is_some() })
    }

    /// The context that the request names. Believe it only of a client that is trusted to.
    pub(crate) fn take_conversation(&mut self) -> Result<Option<Conversation>, RpcError> {
        let Some(id) = self.context.take() else { return Ok(None) };
        if id.is_empty() || id.len() > MAX_CONTEXT_ID {
            return Err(invalid(format!("{} must have 1 to {MAX_CONTEXT_ID} bytes", meta::CONTEXT)));
        }
        let (new, user_text) = (self.new == Some(true), self.user_text.take());
        Ok(Some(Conversation { id, new, user_text, turn: None }))
    }
}

pub(crate) fn is_legacy(version: &str) -> bool {
    Revision::parse(version).is_some_and(|revision| revision <= Revision::LATEST_LEGACY)
}

/// The older revisions are not listed, because no request can name one: they begin with `initialize`.
pub(crate) fn unsupported(requested: &str) -> RpcError {
    let (oldest, newest) = (Revision::ALL[0], Revision::LATEST_LEGACY);
    let message = format!(
        "unsupported protocol version: use {}, or initialize with {oldest} to {newest}",
        Revision::MODERN
    );
    RpcError::new(code::UNSUPPORTED_VERSION, message)
        .with_data(&json!({ "supported": [Revision::MODERN], "requested": requested }))
}

pub(crate) fn capabilities(declared: &RawValue) -> Result<Capabilities, RpcError> {
    if declared.get() == "{}" {
        return Ok(Capabilities::NONE);
    }
    let declared = json::parse(declared.get()).ok().filter(|declared| declared.is_object());
    let declared = declared.ok_or_else(|| invalid("the client's capabilities must be an object"))?;
    Ok(Capabilities::from_value(&declared))
}

/// Reads the object that is the parameter `name`.
pub(crate) fn parse<'a, T: Deserialize<'a>>(name: &str, raw: &'a RawValue) -> Result<T, RpcError> {
    // serde would also read an array as a struct, by position.
    if !raw.get().starts_with('{') {
        return Err(invalid(format!("{name} must be an object")));
    }
    serde_json::from_str(raw.get()).map_err(|error| invalid(format!("{name}: {error}")))
}

pub(crate) fn required<T>(name: &str, value: Option<T>) -> Result<T, RpcError> {
    value.ok_or_else(|| invalid(format!("params lacks {name}")))
}

pub(crate) fn invalid(message: impl Into<String>) -> RpcError {
    RpcError::new(code::INVALID_PARAMS, message)
}
