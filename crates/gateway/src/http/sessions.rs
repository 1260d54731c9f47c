//! Legacy sessions over HTTP: their ids, their expiry, and the streams that can be resumed.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use hostward_host::Principal;
use hostward_load::Budget;
use hostward_rules::Config;
use hostward_wire::{Revision, header};
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;

use super::Visit;
use super::response::{self, Refusal, Response};
use super::stream::{Start, Stream};
use crate::legacy::Session;
use crate::outbox::Outbox;

/// How long, and how many, finished streams stay for a client that lost their end.
const RESUMABLE_FOR: Duration = Duration::from_secs(120);
const MAX_FINISHED: usize = 32;
/// A finished stream that is still unread after this long has lost its reader.
const ABANDONED_AFTER: Duration = Duration::from_secs(5);

#[derive(Default)]
/// The sessions by id, and the budget of the long events that they keep for a client that may resume.
pub(super) struct Sessions(Mutex<HashMap<String, Arc<Entry>>>, Budget);

pub(super) struct Entry {
    pub(super) id: String,
    pub(super) session: Arc<Session>,
    /// To anyone else, and to the same caller with other groups or scopes, the session does not exist.
    owner: Arc<Principal>,
    /// The stream that a plain GET opens. Its number is 0.
    notices: Arc<Stream>,
    streams: Mutex<Vec<Arc<Stream>>>,
    last_stream: AtomicU64,
    last_used: Mutex<Instant>,
}

/// Keeps a session from expiring, and starts its idle time when dropped.
pub(super) struct InUse(pub(super) Arc<Entry>);

impl Drop for InUse {
    fn drop(&mut self) {
        *self.0.last_used.lock() = Instant::now();
    }
}

impl Sessions {
    pub(super) fn add(&self, entry: Arc<Entry>, config: &Config) -> Result<InUse, Refusal> {
        let max = config.limits.max_sessions;
        if self.0.lock().len() >= max {
            self.sweep(config);
        }
        let mut sessions = self.0.lock();
        if sessions.len() >= max {
            let message =
                format!("limits.max_sessions ({max}) is reached; end a session, or wait for one to expire");
            return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, message));
        }
        sessions.insert(entry.id.clone(), entry.clone());
        Ok(InUse(entry))
    }

    pub(super) fn sweep(&self, config: &Config) {
        for (_, entry) in self.0.lock().extract_if(|_, entry| {
            entry.forget_finished_streams();
            // Its replies must not keep the principal's others waiting.
            entry.streams.lock().retain(|stream| {
                stream.outbox.closed_at().is_none_or(|end| end.elapsed() < ABANDONED_AFTER)
                    || stream.outbox.charge_to(&self.1, config.limits.max_buffered)
            });
            has_expired(entry, config)
        }) {
            entry.end();
        }
    }

    pub(super) fn replay_budget(&self) -> &Budget {
        &self.1
    }

    pub(super) fn hang_up(&self) {
        for entry in self.0.lock().values() {
            entry.session.hang_up();
            entry.notices.outbox.close();
        }
    }
}

fn has_expired(entry: &Arc<Entry>, config: &Config) -> bool {
    Arc::strong_count(entry) == 1
        && entry.last_used.lock().elapsed() > config.http.session_idle
        && entry.session.running.is_empty()
}

impl Entry {
    pub(super) fn new(owner: Arc<Principal>) -> Arc<Self> {
        let notices = Arc::new(Outbox::default());
        Arc::new(Self {
            id: hostward_store::random_id(),
            session: Session::new(notices.clone()),
            owner,
            notices: Stream::new(Some(0), notices),
            streams: Mutex::default(),
            last_stream: AtomicU64::new(0),
            last_used: Mutex::new(Instant::now()),
        })
    }

    pub(super) fn open_stream(&self, outbox: Arc<Outbox>) -> Arc<Stream> {
        self.forget_finished_streams();
        let stream = Stream::new(Some(self.last_stream.fetch_add(1, Ordering::Relaxed) + 1), outbox);
        self.streams.lock().push(stream.clone());
        stream
    }

    pub(super) fn start(&self) -> Start {
        let revision = self.session.terms().map(|terms| terms.revision);
        if revision >= Some(Revision::V2025_11_25) { Start::Primed } else { Start::Unread }
    }

    fn forget_finished_streams(&self) {
        let mut streams = self.streams.lock();
        let mut ends: Vec<_> = streams.iter().filter_map(|stream| stream.outbox.closed_at()).collect();
        ends.sort_unstable();
        let too_many = ends.into_iter().rev().nth(MAX_FINISHED);
        let is_wanted = |end: Instant| Some(end) > too_many && end.elapsed() < RESUMABLE_FOR;
        streams.retain(|stream| stream.outbox.closed_at().is_none_or(is_wanted));
    }

    fn end(&self) {
        self.session.end();
        self.notices.outbox.close();
    }
}

impl Visit {
    /// The caller's session that `Mcp-Session-Id` names.
    pub(super) fn session(&self, headers: &HeaderMap) -> Result<InUse, Refusal> {
        let Some(id) = headers.get(header::SESSION_ID) else {
            let message = format!(
                "the request has no Mcp-Session-Id. Send initialize first, or use {} and its _meta",
                Revision::MODERN
            );
            return Err(Refusal::new(StatusCode::BAD_REQUEST, message));
        };
        let config = &self.server.gateway.host.snapshot().config;
        let sessions = self.server.sessions.0.lock();
        let found = sessions.get(id.to_str().unwrap_or_default());
        found
            .filter(|entry| entry.owner == self.identity.principal && !has_expired(entry, config))
            .map(|entry| InUse(entry.clone()))
            .ok_or_else(|| {
                Refusal::new(
                    StatusCode::NOT_FOUND,
                    "the session has ended, or is held by another replica; send initialize again",
                )
            })
    }

    /// Opens the stream of notices, or resumes the stream that `Last-Event-ID` belongs to.
    pub(super) fn get(self, headers: &HeaderMap) -> Result<Response, Refusal> {
        let in_use = self.session(headers)?;
        let entry = &in_use.0;
        let Some(last) = headers.get(header::LAST_EVENT_ID) else {
            return Ok(entry.notices.clone().respond(Start::Unread, self, in_use));
        };
        let found = last.to_str().ok().and_then(Stream::parse_id).and_then(|(number, position)| {
            let streams = entry.streams.lock();
            let mut all = streams.iter().chain([&entry.notices]);
            Some((all.find(|stream| stream.number == Some(number))?.clone(), position))
        });
        match found.filter(|(stream, position)| stream.has_all_after(*position)) {
            Some((stream, position)) if stream.ends_at(position) => {
                Ok(response::empty(StatusCode::NO_CONTENT))
            }
            Some((stream, position)) => Ok(stream.respond(Start::After(position), self, in_use)),
            None => Err(Refusal::new(
                StatusCode::BAD_REQUEST,
                "Last-Event-ID names no stream that can be resumed",
            )),
        }
    }

    pub(super) fn delete(self, headers: &HeaderMap) -> Result<Response, Refusal> {
        let in_use = self.session(headers)?;
        self.server.sessions.0.lock().remove(&in_use.0.id);
        in_use.0.end();
        Ok(response::empty(StatusCode::OK))
    }
}
