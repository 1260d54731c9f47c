//! A request while it is being answered.

use std::sync::{Arc, OnceLock};

use axum::http::{HeaderMap, StatusCode};
use hostward_wire::{
    Capabilities, Era, Id, LogLevel, Message, Request, Revision, RpcError, code, header, json, meta, method,
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::peer::{Peer, value_of};
use super::tasks::Task;
use super::{Out, Outcome, Sink, Stop};
use crate::script::Script;

pub(crate) struct Call {
    pub(crate) id: Id,
    pub(crate) method: String,
    pub(crate) params: Value,
    pub(crate) headers: HeaderMap,
    pub(crate) era: Era,
    pub(crate) capabilities: Capabilities,
    /// The script as it stood when the request arrived.
    pub(crate) script: Arc<Script>,
    pub(crate) peer: Arc<Peer>,
    pub(super) sink: Sink,
    /// Set once the request has been answered with a task, which then takes its outcome.
    pub(super) task: OnceLock<Arc<Task>>,
    pub(super) task_cancelled: CancellationToken,
}

impl Call {
    pub(super) fn new(peer: Arc<Peer>, request: Request, headers: HeaderMap, sink: Sink) -> Self {
        let params = value_of(request.params.as_ref());
        let era = peer.options.era.unwrap_or_else(|| era_of(&request.method, &params, &headers));
        let capabilities = match era {
            Era::Modern => Capabilities::from_value(&params["_meta"][meta::CLIENT_CAPABILITIES]),
            Era::Legacy => peer.session.lock().map(|session| session.capabilities).unwrap_or_default(),
        };
        Self {
            id: request.id,
            method: request.method,
            params,
            headers,
            era,
            capabilities,
            script: peer.server.handler.script(),
            peer,
            sink,
            task: OnceLock::new(),
            task_cancelled: CancellationToken::new(),
        }
    }

    /// The tool's or prompt's name, the resource's URI or the task's id; empty for other methods.
    pub(crate) fn subject(&self) -> &str {
        header::name_parameter(&self.method).and_then(|key| self.params[key].as_str()).unwrap_or_default()
    }

    pub(crate) fn argument(&self, name: &str) -> &Value {
        &self.params["arguments"][name]
    }

    /// A client that has gone hears nothing, which is no error of the handler's.
    pub(crate) fn emit(&self, out: Out) {
        let _ = self.sink.send(out);
    }

    pub(super) fn notify(&self, method: &str, params: &Value) {
        self.emit(Out::Message(Message::notification(method, Some(json::raw(params)))));
    }

    /// Reports progress if the request asked for it.
    pub(crate) fn progress(&self, mut params: Value) {
        if let Some(token) = self.params["_meta"].get(meta::PROGRESS_TOKEN) {
            supply(&mut params, meta::PROGRESS_TOKEN, || token.clone());
            self.notify(method::PROGRESS, &params);
        }
    }

    /// Sends a log message if the client wants its level.
    pub(crate) fn log(&self, params: &Value) {
        let wanted = match self.era {
            Era::Modern => LogLevel::deserialize(&self.params["_meta"][meta::LOG_LEVEL]).ok(),
            Era::Legacy => self.peer.session.lock().map(|session| session.log_level),
        };
        let level = LogLevel::deserialize(&params["level"]).unwrap_or(LogLevel::Emergency);
        if wanted.is_some_and(|wanted| level >= wanted) {
            self.notify(method::LOG, params);
        }
    }

    pub(crate) fn require(&self, needed: Capabilities) -> Result<(), Stop> {
        let missing = needed.without(self.capabilities);
        if missing.is_empty() {
            return Ok(());
        }
        let names = missing.names().collect::<Vec<_>>().join(", ");
        let code = if self.era == Era::Modern { code::MISSING_CAPABILITY } else { code::INVALID_REQUEST };
        let error = RpcError::new(code, format!("the client did not declare: {names}"));
        Err(Stop::Error(error.with_data(&json!({ "requiredCapabilities": missing }))))
    }

    pub(crate) fn no_such_resource(&self) -> RpcError {
        let code = if self.era == Era::Modern { code::INVALID_PARAMS } else { code::RESOURCE_NOT_FOUND };
        RpcError::new(code, "no such resource").with_data(&json!({ "uri": self.subject() }))
    }

    pub(super) fn reply(&self, outcome: Outcome) {
        let (outcome, status) = match outcome {
            Ok(result) => (Ok(json::raw(&self.complete(result))), StatusCode::OK),
            Err(Stop::Verbatim(result)) => (Ok(json::raw(&result)), StatusCode::OK),
            Err(Stop::Refused(error)) => (Err(error), StatusCode::BAD_REQUEST),
            Err(Stop::Error(error)) => {
                let status = match self.era {
                    Era::Modern if error.code == code::METHOD_NOT_FOUND => StatusCode::NOT_FOUND,
                    Era::Modern if error.is_modern() => StatusCode::BAD_REQUEST,
                    _ => StatusCode::OK,
                };
                (Err(error), status)
            }
            Err(Stop::Unanswered) => return,
        };
        self.emit(Out::Reply(Message::response(self.id.clone(), outcome), status));
    }

    /// Adds what 2026-07-28 requires of a result, where the result does not have it already.
    pub(super) fn complete(&self, mut result: Value) -> Value {
        if self.era == Era::Legacy {
            return result;
        }
        supply(&mut result, "resultType", || "complete".into());
        let cacheable = self.method.ends_with("/list")
            || [method::DISCOVER, method::RESOURCES_READ].contains(&&*self.method);
        if cacheable && result["resultType"] == "complete" {
            supply(&mut result, "ttlMs", || self.script.ttl_ms.clone());
            supply(&mut result, "cacheScope", || self.script.cache_scope.clone());
        }
        supply_meta(&mut result, meta::SERVER_INFO, &self.script.server_info);
        result
    }
}

/// Sets a member unless it is there. A script's deliberately malformed value is left as it is.
pub(super) fn supply(object: &mut Value, key: &str, value: impl FnOnce() -> Value) {
    if let Some(members) = object.as_object_mut() {
        members.entry(key).or_insert_with(value);
    }
}

pub(super) fn supply_meta(object: &mut Value, key: &str, value: &Value) {
    supply(object, "_meta", || json!({}));
    if let Some(meta) = object.get_mut("_meta") {
        supply(meta, key, || value.clone());
    }
}

/// A request with any sign of 2026-07-28 is held to all of its rules.
fn era_of(method: &str, params: &Value, headers: &HeaderMap) -> Era {
    let modern = method == method::DISCOVER
        || params["_meta"].get(meta::PROTOCOL_VERSION).is_some()
        || headers.get(header::PROTOCOL_VERSION).is_some_and(|it| it == Revision::MODERN.as_str());
    if modern { Era::Modern } else { Era::Legacy }
}
