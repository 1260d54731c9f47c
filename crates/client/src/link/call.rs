//! What a request's sender and the connection's reader share.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use hostward_load::Share;
use hostward_wire::json::Raw;
use hostward_wire::{Capabilities, Era, Id, LogLevel, method};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{Notify, OwnedSemaphorePermit};

use super::turns::{self, Turn};
use crate::error::Failure;
use crate::{Delivery, InputRequest, Request};

/// Bound the progress and logs that wait for a slow reader. The oldest give way.
const MAX_UPDATES: usize = 256;
const MAX_UPDATE_BYTES: usize = 1 << 20;

/// What a request is for, as far as the connection cares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// `server/discover`, before the era is known. It is never cancelled.
    Probe,
    /// `initialize`, a check for life, or a list that was not declared. It changes nothing, and is never cancelled.
    Opening,
    /// A request during which the server may ask questions.
    Work,
    /// `subscriptions/listen`.
    Listen,
    Plain,
}

impl Role {
    pub(crate) fn of(method: &str) -> Self {
        match method {
            method::TOOLS_CALL | method::PROMPTS_GET | method::RESOURCES_READ => Self::Work,
            _ => Self::Plain,
        }
    }
}

pub(crate) enum Update {
    Progress(Raw),
    Log(Raw),
    /// The part of a listen filter that the server granted.
    Acknowledged(Value),
}

pub(crate) struct Call {
    pub(crate) id: u64,
    pub(crate) role: Role,
    pub(crate) era: Era,
    pub(super) method: &'static str,
    /// The name that [`Habits`](super::Habits) knows it by, if it can ask on a shared stream.
    pub(super) subject: Option<String>,
    pub(super) capabilities: Capabilities,
    pub(super) log_level: Option<LogLevel>,
    wants_progress: bool,
    progress_timeout: Option<Duration>,
    pub(super) began: Instant,
    pub(super) inbox: Mutex<Inbox>,
    /// Wakes the sender.
    pub(super) changed: Notify,
    /// Held until the request has also left the queue of writes, which it thereby bounds.
    _slot: Option<OwnedSemaphorePermit>,
}

#[derive(Default)]
pub(super) struct Inbox {
    journey: Journey,
    updates: VecDeque<(Update, usize)>,
    update_bytes: usize,
    pub(super) last_progress: Option<Instant>,
    pub(super) questions: Vec<Question>,
    pub(super) questions_asked: usize,
    pub(super) turn: Option<Turn>,
    pub(super) outcome: Option<Result<Raw, Failure>>,
    /// What a large outcome holds of `max_buffered`.
    pub(super) share: Option<Share>,
    has_ended: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Journey {
    #[default]
    Queued,
    Sent,
    /// It never left, or was turned away.
    Returned,
}

/// A legacy server's request, which waits for its answer.
pub(super) struct Question {
    pub(super) id: Id,
    pub(super) request: InputRequest,
    pub(super) shown: bool,
}

impl Call {
    pub(super) fn new(
        id: u64,
        role: Role,
        era: Era,
        request: &Request,
        slot: Option<OwnedSemaphorePermit>,
        turn: Option<Turn>,
    ) -> Self {
        Self {
            id,
            role,
            era,
            method: request.method,
            subject: turns::subject(request, era).map(str::to_owned),
            capabilities: request.capabilities,
            log_level: request.log_level,
            wants_progress: request.progress,
            progress_timeout: request.progress_timeout,
            began: Instant::now(),
            inbox: Mutex::new(Inbox { turn, ..Inbox::default() }),
            changed: Notify::new(),
            _slot: slot,
        }
    }

    /// Must be asked before the first byte is written. `false` means that the request was given up, and
    /// someone may have been told that it never left.
    #[must_use]
    pub(crate) fn depart(&self) -> bool {
        let mut inbox = self.inbox.lock();
        if inbox.journey == Journey::Queued && !inbox.has_ended {
            inbox.journey = Journey::Sent;
        }
        inbox.journey == Journey::Sent
    }

    /// Records proof that the server did not act on the request.
    pub(crate) fn turn_back(&self) {
        self.inbox.lock().journey = Journey::Returned;
    }

    /// The same, for a request that may yet [depart](Self::depart) again, redirected or with other credentials.
    pub(crate) fn requeue(&self) {
        self.inbox.lock().journey = Journey::Queued;
    }

    /// Keeps the request from leaving if it has not yet, and says whether it had.
    pub(super) fn recall(&self) -> Delivery {
        let mut inbox = self.inbox.lock();
        if inbox.journey == Journey::Sent {
            return Delivery::Maybe;
        }
        inbox.journey = Journey::Returned;
        Delivery::No
    }

    pub(super) fn progress(&self, params: Raw) {
        self.inbox.lock().last_progress = Some(Instant::now());
        if self.wants_progress {
            let bytes = params.get().len();
            self.update(Update::Progress(params), bytes);
        }
    }

    /// The request's deadline, as far as progress has moved it.
    pub(super) fn extend(&self, deadline: Instant) -> Instant {
        let extended =
            self.progress_timeout.zip(self.inbox.lock().last_progress).and_then(|(timeout, at)| {
                let ceiling = deadline.checked_add(timeout.checked_mul(Request::MAX_TIMEOUTS - 1)?)?;
                Some(at.checked_add(timeout)?.clamp(deadline, ceiling))
            });
        extended.unwrap_or(deadline)
    }

    pub(super) fn update(&self, update: Update, bytes: usize) {
        let mut inbox = self.inbox.lock();
        inbox.update_bytes += bytes;
        inbox.updates.push_back((update, bytes));
        while inbox.updates.len() > MAX_UPDATES || inbox.update_bytes > MAX_UPDATE_BYTES {
            inbox.next_update();
        }
        self.changed.notify_one();
    }

    pub(super) fn end(&self, outcome: Result<Raw, Failure>) {
        let mut inbox = self.inbox.lock();
        inbox.outcome = Some(outcome);
        inbox.has_ended = true;
        inbox.turn = None;
        drop(inbox);
        self.changed.notify_one();
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.inbox.lock().has_ended
    }

    pub(super) fn result_bytes(&self) -> usize {
        self.inbox.lock().outcome.iter().flatten().map(|result| result.get().len()).sum()
    }

    pub(super) fn has_left(&self) -> bool {
        self.inbox.lock().journey == Journey::Sent
    }

    pub(super) fn is_parked(&self) -> bool {
        !self.inbox.lock().questions.is_empty()
    }
}

impl Inbox {
    pub(super) fn next_update(&mut self) -> Option<Update> {
        let (update, bytes) = self.updates.pop_front()?;
        self.update_bytes -= bytes;
        Some(update)
    }
}
