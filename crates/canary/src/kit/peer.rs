//! One client: a stdio connection, a legacy HTTP session, or a single modern HTTP request.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use axum::http::{HeaderMap, StatusCode};
use futures_util::FutureExt;
use hostward_wire::{
    Capabilities, Frame, Id, LogLevel, Malformed, Message, Request, Response, Revision, RpcError, code, json,
    method,
};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::notices::Listener;
use super::{Call, Options, Out, Server, Sink, dispatch};

pub(crate) struct Peer {
    pub(crate) server: Server,
    pub(super) options: Arc<Options>,
    pub(crate) over_http: bool,
    /// Set by `initialize`.
    pub(super) session: Mutex<Option<Session>>,
    /// Where a legacy session's unsolicited notifications go.
    pub(super) listener: Arc<Listener>,
    /// Cancels every running request.
    pub(crate) closed: CancellationToken,
    running: Mutex<HashMap<Id, CancellationToken>>,
    asked: Mutex<HashMap<Id, oneshot::Sender<Response>>>,
    next_id: AtomicU64,
}

#[derive(Clone, Copy)]
pub(super) struct Session {
    pub(super) revision: Revision,
    pub(super) capabilities: Capabilities,
    pub(super) log_level: LogLevel,
}

impl Peer {
    pub(super) fn new(server: Server, options: Arc<Options>, over_http: bool) -> Arc<Self> {
        Arc::new(Self {
            server,
            options,
            over_http,
            session: Mutex::default(),
            listener: Listener::legacy(),
            closed: CancellationToken::new(),
            running: Mutex::default(),
            asked: Mutex::default(),
            next_id: AtomicU64::new(0),
        })
    }

    /// Handles what the client sent. All that it causes, at once or later, goes to `sink`.
    pub(super) fn receive(
        self: &Arc<Self>,
        frame: Result<Frame, Malformed>,
        headers: &HeaderMap,
        sink: Sink,
    ) {
        let takes_batches = self.session.lock().is_some_and(|it| it.revision == Revision::V2025_03_26);
        match frame {
            Ok(Frame::One(message)) => self.handle(Ok(message), headers, sink),
            Ok(Frame::Batch(members)) if takes_batches => self.handle_batch(members, headers, sink),
            Ok(Frame::Batch(_)) => {
                let reason = "only revision 2025-03-26 has batches";
                self.handle(Err(Malformed { id: None, code: code::INVALID_REQUEST, reason }), headers, sink);
            }
            Err(malformed) => self.handle(Err(malformed), headers, sink),
        }
    }

    /// Sends a legacy client a request and waits for its answer.
    pub(super) async fn request(&self, method: &str, params: &Value, sink: &Sink) -> Result<Value, RpcError> {
        let id = Id::from(self.next_id.fetch_add(1, Ordering::Relaxed));
        let (answer, answered) = oneshot::channel();
        self.asked.lock().insert(id.clone(), answer);
        let _ = sink.send(Out::Message(Message::request(id, method, Some(json::raw(params)))));
        let gone = |_| RpcError::new(code::INTERNAL_ERROR, "the client left without answering");
        Ok(value_of(Some(&answered.await.map_err(gone)?.outcome?)))
    }

    fn handle(self: &Arc<Self>, message: Result<Message, Malformed>, headers: &HeaderMap, sink: Sink) {
        let message = match message {
            Ok(message) => message,
            Err(malformed) => {
                let _ = sink.send(Out::Reply(malformed.into_response(), StatusCode::BAD_REQUEST));
                return;
            }
        };
        self.server.handler.observe(&message, headers);
        match message {
            Message::Request(request) => self.start(request, headers, sink),
            Message::Response(response) => {
                if let Some(answer) = response.id.as_ref().and_then(|id| self.asked.lock().remove(id)) {
                    let _ = answer.send(response);
                }
            }
            Message::Notification(notice) if notice.method == method::CANCELLED => {
                let id = Id::from_value(&value_of(notice.params.as_ref())["requestId"]);
                if let Some(request) = id.and_then(|id| self.running.lock().remove(&id)) {
                    request.cancel();
                }
            }
            Message::Notification(_) => {}
        }
    }

    fn start(self: &Arc<Self>, request: Request, headers: &HeaderMap, sink: Sink) {
        let cancelled = self.closed.child_token();
        self.running.lock().insert(request.id.clone(), cancelled.clone());
        let call = Call::new(self.clone(), request, headers.clone(), sink);
        let mut work = Box::pin(async move {
            dispatch::serve(&call, &cancelled).await;
            call.peer.running.lock().remove(&call.id);
        });
        // Running up to the first wait before the next message is read keeps pipelined requests in order.
        if (&mut work).now_or_never().is_none() {
            tokio::spawn(work);
        }
    }

    fn handle_batch(
        self: &Arc<Self>,
        members: Vec<Result<Message, Malformed>>,
        headers: &HeaderMap,
        sink: Sink,
    ) {
        let (collector, mut collected) = mpsc::unbounded_channel();
        for member in members {
            self.handle(member, headers, collector.clone());
        }
        tokio::spawn(async move {
            let mut replies = Vec::new();
            while let Some(out) = collected.recv().await {
                match out {
                    Out::Reply(reply, _) => replies.push(reply),
                    other => drop(sink.send(other)),
                }
            }
            if !replies.is_empty() {
                let _ = sink.send(Out::Batch(replies));
            }
        });
    }
}

/// A payload as a tree, or null when there is none.
pub(super) fn value_of(payload: Option<&json::Raw>) -> Value {
    payload.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
}
