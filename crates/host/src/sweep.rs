//! Removing what has expired, under every face: as requests come, on a watching host's timer, and at shutdown.

use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use crate::{Host, Snapshot};

/// The first sweep waits, so that it never delays a start.
const FIRST: Duration = Duration::from_secs(60);
/// With `retain` it waits less, because a process that is killed within a minute must honour that too.
const FIRST_RETAINING: Duration = Duration::from_secs(1);
const INTERVAL: Duration = Duration::from_secs(600);

pub(crate) struct Schedule(Mutex<State>);

struct State {
    next: SystemTime,
    has_served: bool,
    has_swept: bool,
    /// Bytes of payloads since the last sweep.
    stored: usize,
}

impl Schedule {
    pub(crate) fn new(snapshot: &Snapshot, now: SystemTime) -> Self {
        let next = now + snapshot.config.audit.retain.map_or(FIRST, |_| FIRST_RETAINING);
        Self(Mutex::new(State { next, has_served: false, has_swept: false, stored: 0 }))
    }

    /// Whether a host that is stopping has recorded requests, and ended before its first sweep.
    pub(crate) fn is_owed(&self) -> bool {
        let state = self.0.lock();
        state.has_served && !state.has_swept
    }

    /// A request has `stored` this many bytes. A sweep is what enforces `max_stored`, so they can bring it forward.
    pub(crate) fn note_request(&self, stored: usize, max_stored: usize) {
        let mut state = self.0.lock();
        state.has_served = true;
        state.stored += stored;
        if state.stored > max_stored / 4 {
            (state.next, state.stored) = (SystemTime::UNIX_EPOCH, 0);
        }
    }

    fn take_if_due(&self, now: SystemTime) -> bool {
        let mut state = self.0.lock();
        let is_due = now >= state.next;
        if is_due {
            (state.next, state.has_swept) = (now + INTERVAL, true);
        }
        is_due
    }
}

impl Host {
    /// Removes what has expired, and the connections of remote callers that have not used them since the last sweep.
    pub async fn sweep(&self) {
        self.0.pool.drop_idle();
        self.0.open_handles.clear();
        self.0.known_facts.clear();
        self.0.live_catalogs.clear();
        self.sweep_left_questions();
        if let Err(error) = self.store().sweep(self.snapshot().config.audit.retain).await {
            tracing::warn!("expired entries were not removed: {error}");
        }
    }

    pub(crate) fn sweep_if_due(&self) {
        if !self.0.stopping.is_cancelled() && self.0.sweeps.take_if_due(self.now()) {
            let host = self.clone();
            self.spawn_tracked(async move { host.sweep().await });
        }
    }
}
