//! Event streams, and what a legacy client needs in order to resume one.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use hostward_load::{Share, UNCOUNTED};
use hostward_wire::sse;
use parking_lot::Mutex;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::Visit;
use super::response::{self, Response};
use crate::outbox::{BACKLOG, Outbox};

/// Under the idle timeouts of common proxies. It is also how a reader that has left is noticed.
pub(super) const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// The messages of one outbox, read by one connection at a time.
pub(super) struct Stream {
    /// Its number in its session. Without one, events have no ids and none is kept.
    pub(super) number: Option<u64>,
    pub(super) outbox: Arc<Outbox>,
    log: Mutex<Log>,
}

#[derive(Default)]
struct Log {
    /// Events that were handed to a connection, which may have lost them. The last one is kept if there is room.
    kept: VecDeque<(u64, Bytes, Option<Share>)>,
    kept_bytes: usize,
    last: u64,
    /// The last event that there was no room to keep.
    lost: u64,
    reader: CancellationToken,
}

/// Where a reader begins.
#[derive(Clone, Copy)]
pub(super) enum Start {
    /// With what is unread.
    Unread,
    /// The same, after an event that holds only an id. Clients before 2025-11-25 fail on such an event.
    Primed,
    /// After the event with this position.
    After(u64),
}

impl Stream {
    pub(super) fn new(number: Option<u64>, outbox: Arc<Outbox>) -> Arc<Self> {
        Arc::new(Self { number, outbox, log: Mutex::default() })
    }

    /// The stream's number and the event's position that a `Last-Event-ID` names.
    pub(super) fn parse_id(id: &str) -> Option<(u64, u64)> {
        let (number, position) = id.split_once('-')?;
        number.parse().ok().zip(position.parse().ok())
    }

    /// Whether the event at `position` was the last that there will be.
    pub(super) fn ends_at(&self, position: u64) -> bool {
        self.outbox.closed_at().is_some() && self.outbox.is_empty() && self.log.lock().last <= position
    }

    /// Whether a reader that resumes at `position` would be spared a gap where there was no room.
    pub(super) fn has_all_after(&self, position: u64) -> bool {
        self.log.lock().lost <= position
    }

    /// Takes the stream over from any earlier reader. `held` is dropped when the response ends or breaks.
    pub(super) fn respond(
        self: Arc<Self>,
        start: Start,
        visit: Visit,
        held: impl Send + 'static,
    ) -> Response {
        let (opening, reader) = self.attach(start);
        let rest = stream::unfold((self, reader, visit, held), |(stream, reader, visit, held)| async move {
            let chunk = reader.run_until_cancelled(stream.next(&reader, &visit)).await??;
            Some((chunk, (stream, reader, visit, held)))
        });
        response::events(stream::iter(opening).chain(rest).boxed())
    }

    fn attach(&self, start: Start) -> (Vec<Bytes>, CancellationToken) {
        let mut log = self.log.lock();
        std::mem::take(&mut log.reader).cancel();
        // Some clients and proxies pass on no headers until a first byte follows them.
        let mut opening = vec![Bytes::from_static(sse::KEEP_ALIVE)];
        match (start, self.number) {
            (Start::Primed, Some(number)) => {
                log.last += 1;
                opening = vec![format!("id: {number}-{}\nretry: 1000\ndata: \n\n", log.last).into()];
            }
            (Start::After(seen), _) => {
                opening
                    .extend(log.kept.iter().filter(|(at, ..)| *at > seen).map(|(_, event, _)| event.clone()));
            }
            _ => {}
        }
        (opening, log.reader.clone())
    }

    async fn next(&self, reader: &CancellationToken, visit: &Visit) -> Option<Bytes> {
        let ended = tokio::select! {
            filled = self.outbox.filled() => !filled,
            () = sleep(KEEP_ALIVE) => false,
        };
        if ended || !visit.is_still_allowed().await {
            return None;
        }
        let mut log = self.log.lock();
        if reader.is_cancelled() {
            return None;
        }
        let mut chunk = Vec::new();
        for message in self.outbox.take() {
            let start = chunk.len();
            log.last += 1;
            if let Some(number) = self.number {
                chunk.extend(format!("id: {number}-{}\n", log.last).into_bytes());
            }
            for part in [b"event: message\ndata: ", message.json.as_slice(), b"\n\n"] {
                chunk.extend_from_slice(part);
            }
            if self.number.is_some() {
                log.keep(&chunk[start..], visit);
            }
            visit.connection.add(message.receipts);
        }
        Some(if chunk.is_empty() { Bytes::from_static(sse::KEEP_ALIVE) } else { chunk.into() })
    }
}

impl Log {
    fn keep(&mut self, event: &[u8], visit: &Visit) {
        let limit = visit.server.gateway.host.snapshot().config.limits.max_buffered;
        let share =
            (event.len() > UNCOUNTED).then(|| visit.server.sessions.replay_budget().take(event.len(), limit));
        let Ok(share) = share.transpose() else { return self.lost = self.last };
        self.kept_bytes += event.len();
        while self.kept_bytes > BACKLOG
            && let Some((_, oldest, _)) = self.kept.pop_front()
        {
            self.kept_bytes -= oldest.len();
        }
        self.kept.push_back((self.last, Bytes::copy_from_slice(event), share));
    }
}
