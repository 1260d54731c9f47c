//! Routing what a server sends.

use std::sync::Arc;

use hostward_load::Share;
use hostward_wire::json::{self, Raw};
use hostward_wire::lines::Line;
use hostward_wire::{Era, Frame, Id, LogLevel, Message, Notification, Oversized, Response, RpcError};
use hostward_wire::{Malformed, answered_id, code, meta, method};
use serde_json::Value;

use super::{Call, Link, Role, Update};
use crate::{Fault, ListKind, Notice};

/// A larger notification is dropped unread. A task's, which may hold its result, is exempt.
const MAX_NOTIFICATION_BYTES: usize = 1 << 20;
/// A server's id is echoed in the reply, so a longer one is not answered.
const MAX_ID_BYTES: usize = 1_024;

type Room = Result<Option<Share>, Fault>;

impl Link {
    /// `room` is what a reply in `frame` holds until it is passed on, or why it cannot be kept.
    pub(super) fn route(self: &Arc<Self>, frame: Line, stream: Option<&Arc<Call>>, mut room: Room) {
        let bytes = match frame {
            Ok(bytes) => match &self.spec.credentials {
                Some(credentials) => credentials.conceal(bytes),
                None => bytes,
            },
            Err(oversized) => return self.refuse_oversized(oversized, stream),
        };
        self.pace.received(bytes.len());
        // A result that holds `NaN` or Latin-1 must fail its call now, and not at its deadline.
        let frame = Frame::parse(&bytes, self.spec.limits.max_depth)
            .map_err(|malformed| Malformed { id: malformed.id.or_else(|| answered_id(&bytes)), ..malformed });
        for message in frame.unwrap_or_else(|malformed| Frame::Batch(vec![Err(malformed)])).into_messages() {
            match message {
                Ok(Message::Response(response)) => self.on_response(response, stream, &mut room),
                Ok(Message::Notification(notification)) => self.on_notification(notification, stream),
                Ok(Message::Request(request)) if is_answerable(&request.id) => {
                    self.on_request(request, stream)
                }
                Ok(Message::Request(_)) => {}
                Err(malformed) => match malformed.id.as_ref().and_then(Id::counter) {
                    Some(id) if is_response(&bytes) => {
                        self.finish(id, Err(Fault::Protocol(malformed.reason).into()))
                    }
                    _ => self.carrier.note_noise(&bytes),
                },
            }
        }
    }

    pub(crate) fn too_large(&self) -> Fault {
        Fault::Limit { name: "max_message", value: self.spec.limits.max_message }
    }

    fn refuse_oversized(
        self: &Arc<Self>,
        Oversized { id, has_method }: Oversized,
        stream: Option<&Arc<Call>>,
    ) {
        let call = match (id, has_method) {
            (Some(id), true) => {
                return self
                    .reply(id, Err(RpcError::new(code::INVALID_REQUEST, self.too_large().to_string())));
            }
            (None, true) => None,
            (Some(id), false) => id.counter(),
            // With nothing to go by, it is the answer to the only request that awaits one.
            (None, false) => {
                stream.cloned().or_else(|| self.only(|call| call.role != Role::Listen)).map(|call| call.id)
            }
        };
        if let Some(id) = call {
            self.finish(id, Err(self.too_large().into()));
        }
    }

    fn on_response(
        self: &Arc<Self>,
        Response { id, outcome }: Response,
        stream: Option<&Arc<Call>>,
        room: &mut Room,
    ) {
        let id = match &id {
            Some(id) => id.counter(),
            // A server that could not read a request answers without its id.
            None if outcome.is_err() => {
                stream.cloned().or_else(|| self.only(|call| call.role == Role::Probe)).map(|call| call.id)
            }
            None => None,
        };
        let Some(id) = id else { return };
        self.health.note_life();
        match room.as_mut().map(Option::take) {
            Err(fault) => return self.finish(id, Err(fault.clone().into())),
            Ok(None) => {}
            Ok(share) => {
                if let Some(call) = self.table.lock().open.get(&id) {
                    call.inbox.lock().share = share;
                }
            }
        }
        self.finish(id, outcome.map_err(|error| Fault::Rpc(error).into()));
    }

    fn on_notification(
        self: &Arc<Self>,
        Notification { method, params }: Notification,
        stream: Option<&Arc<Call>>,
    ) {
        match (method.as_str(), params) {
            (method::TOOLS_CHANGED, _) => self.announce(Notice::ListChanged(ListKind::Tools)),
            (method::PROMPTS_CHANGED, _) => self.announce(Notice::ListChanged(ListKind::Prompts)),
            (method::RESOURCES_CHANGED, _) => self.announce(Notice::ListChanged(ListKind::Resources)),
            (method::TASK_STATUS, Some(params)) => self.announce(Notice::Task(params)),
            (method, Some(raw)) if raw.get().len() <= MAX_NOTIFICATION_BYTES => {
                if let Ok(params) = json::parse(raw.get()) {
                    self.on_news(method, &params, raw, stream);
                }
            }
            _ => {}
        }
    }

    fn on_news(self: &Arc<Self>, method: &str, params: &Value, raw: Raw, stream: Option<&Arc<Call>>) {
        let bytes = raw.get().len();
        match method {
            method::RESOURCE_UPDATED => {
                if let Some(uri) = params["uri"].as_str() {
                    self.announce(Notice::ResourceUpdated(uri.to_owned()));
                }
            }
            method::PROGRESS => {
                if let Some(call) = self.named(&params[meta::PROGRESS_TOKEN]) {
                    self.health.note_life();
                    call.progress(raw);
                }
            }
            method::LOG => {
                // A legacy server logs for any call, and a modern one only for those that asked.
                let may_log = |call: &Call| {
                    call.log_level.is_some() || (call.era, call.role) == (Era::Legacy, Role::Work)
                };
                let level = serde_json::from_value::<LogLevel>(params["level"].clone());
                if let (Some(call), Ok(level)) = (stream.cloned().or_else(|| self.only(may_log)), level)
                    && call.log_level.is_some_and(|least| level >= least)
                {
                    call.update(Update::Log(raw), bytes);
                }
            }
            method::ACKNOWLEDGED => {
                if let Some(call) =
                    stream.cloned().or_else(|| self.named(&params["_meta"][meta::SUBSCRIPTION_ID]))
                {
                    call.update(Update::Acknowledged(params["notifications"].clone()), bytes);
                }
            }
            method::CANCELLED if self.era() == Some(Era::Modern) => {
                if let Some(call) = self.named(&params["requestId"]).filter(|call| call.role == Role::Listen)
                {
                    self.finish(call.id, Err(Fault::Lost.into()));
                }
            }
            method::CANCELLED => {
                if let Some(id) = Id::from_value(&params["requestId"]) {
                    self.withdraw_question(&id);
                }
            }
            _ => {}
        }
    }

    /// The open call that an id or token of ours names.
    fn named(&self, id: &Value) -> Option<Arc<Call>> {
        self.table.lock().open.get(&Id::from_value(id)?.counter()?).cloned()
    }

    /// The open call that passes `test`, if exactly one does.
    fn only(&self, test: impl Fn(&Call) -> bool) -> Option<Arc<Call>> {
        let table = self.table.lock();
        let mut calls = table.open.values().filter(|call| test(call));
        calls.next().filter(|_| calls.next().is_none()).cloned()
    }
}

fn is_answerable(id: &Id) -> bool {
    match id {
        Id::Small(_) => true,
        Id::Number(number) => number.as_str().len() <= MAX_ID_BYTES,
        Id::Text(text) => text.len() <= MAX_ID_BYTES,
    }
}

/// Tells a broken response from a log line in JSON, or a broken request, that happens to carry a small `id`.
fn is_response(bytes: &[u8]) -> bool {
    type Members<'a> = std::collections::HashMap<String, &'a serde_json::value::RawValue>;
    serde_json::from_slice::<Members>(bytes).map_or(true, |members| {
        !members.contains_key("method") && ["jsonrpc", "result"].iter().any(|key| members.contains_key(*key))
    })
}
