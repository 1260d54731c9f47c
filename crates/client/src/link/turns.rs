//! Spacing out the calls that may ask on a shared stream, so that each question has one candidate.
//!
//! Such a call holds the turn until it asks or ends. A tool that has only ever ended without asking takes none.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use hostward_wire::{Era, method};
use parking_lot::Mutex;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{sleep_until, timeout_at};

use super::{Call, Link, Role};
use crate::{Request, TransportKind};

/// How long a tool that has asked before waits for the turn. After that it goes ahead without.
const WAIT_IF_ASKS: Duration = Duration::from_secs(5);
/// The same, for a tool that has not yet been seen to end.
const WAIT_IF_UNKNOWN: Duration = Duration::from_secs(1);
/// A call that asks several things at once has asked them all by this time.
const BURST: Duration = Duration::from_millis(100);
const MAX_SUBJECTS: usize = 10_000;

pub(crate) type Turn = OwnedSemaphorePermit;

/// Whether each tool has ever asked on a shared stream. It outlives restarts.
#[derive(Default)]
pub(crate) struct Habits(Mutex<HashMap<String, bool>>);

/// What a call's habit is filed under, if it can be asked by a request at all.
pub(super) fn subject(request: &Request, era: Era) -> Option<&str> {
    let can_ask =
        era == Era::Legacy && Role::of(request.method) == Role::Work && !request.capabilities.is_empty();
    let tool = request.name.as_deref().filter(|_| request.method == method::TOOLS_CALL);
    can_ask.then(|| tool.unwrap_or(request.method))
}

impl Habits {
    pub(super) fn note_question(&self, call: &Call) {
        self.note(call, true);
    }

    pub(super) fn note_end(&self, call: &Call) {
        self.note(call, false);
    }

    fn note(&self, call: &Call, asked: bool) {
        let Some(subject) = &call.subject else { return };
        let mut habits = self.0.lock();
        if let Some(asks) = habits.get_mut(subject) {
            *asks |= asked;
        } else if habits.len() < MAX_SUBJECTS {
            habits.insert(subject.clone(), asked);
        }
    }
}

impl Link {
    /// Waits until `request` can start, or the parked call `resuming` can go on.
    pub(crate) async fn take_turn(&self, request: &Request, resuming: Option<u64>) -> Option<Turn> {
        let era = self.era().filter(|era| *era == Era::Legacy)?;
        let habit = subject(request, era).map(|subject| self.habits.0.lock().get(subject).copied());
        let wait = match habit {
            Some(Some(true)) => Some(WAIT_IF_ASKS),
            Some(None) if self.transport() != TransportKind::Http => Some(WAIT_IF_UNKNOWN),
            _ => None,
        };
        let mut turn = None;
        if let Some(wait) = wait {
            let until = request.deadline.min(Instant::now() + wait);
            turn =
                timeout_at(until.into(), self.turn.clone().acquire_owned()).await.ok().and_then(Result::ok);
        }
        let burst = {
            let table = self.table.lock();
            table.last_asked.filter(|(id, at)| {
                Some(*id) != resuming && table.open.contains_key(id) && at.elapsed() < BURST
            })
        };
        if let Some((_, at)) = burst {
            sleep_until((at + BURST).into()).await;
        }
        turn
    }
}
