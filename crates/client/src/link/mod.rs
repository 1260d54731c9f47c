//! One process or HTTP session: the requests that are open on it, and what arrives for them.

mod call;
mod health;
mod inbound;
mod intake;
mod pace;
mod pending;
mod questions;
mod turns;

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use hostward_wire::json::Raw;
use hostward_wire::{Era, Id, LogLevel, Message, Revision, RpcError};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::timeout_at;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub(crate) use self::call::{Call, Role, Update};
use self::health::Health;
pub(crate) use self::intake::Meter;
pub(crate) use self::pace::Pace;
pub(crate) use self::pending::{Pending, Step};
use self::questions::Unplaced;
pub(crate) use self::turns::Habits;
use self::turns::Turn;
use crate::error::{Failure, Report};
use crate::transport::Carrier;
use crate::{Delivery, Error, Fault, Notice, Request, Spec, TransportKind};

/// Bounds the replies that wait to be written. A server that asks faster than it reads loses the rest.
const MAX_UNSENT_REPLIES: usize = 256;

pub(crate) struct Link {
    pub(crate) spec: Arc<Spec>,
    pub(crate) carrier: Carrier,
    pub(crate) pace: Pace,
    /// The lowest level that a legacy session has been set to.
    pub(crate) log_level: tokio::sync::Mutex<Option<LogLevel>>,
    revision: OnceLock<Revision>,
    /// Small integers, since some servers drop any id that a double cannot hold.
    next_id: AtomicU64,
    table: Mutex<Table>,
    ended: CancellationToken,
    health: Health,
    in_hand: TaskTracker,
    call_slots: Arc<Semaphore>,
    reply_slots: Arc<Semaphore>,
    habits: Arc<Habits>,
    turn: Arc<Semaphore>,
}

/// Locked before any call's own state, and never while a host's callback runs.
#[derive(Default)]
struct Table {
    open: HashMap<u64, Arc<Call>>,
    ending: Option<(Failure, Instant)>,
    unplaced: Vec<Unplaced>,
    /// Whether a task is watching `unplaced` for questions that have been held too long.
    expiring: bool,
    /// The last call that was cancelled while it ran, and when.
    abandoned: Option<(u64, Instant)>,
    /// The last call that was given a question from a shared stream, and when.
    last_asked: Option<(u64, Instant)>,
}

impl Link {
    pub(crate) fn new(spec: Arc<Spec>, habits: Arc<Habits>, carrier: Carrier) -> Arc<Self> {
        Arc::new(Self {
            call_slots: Arc::new(Semaphore::new(spec.limits.max_queued_calls.min(Semaphore::MAX_PERMITS))),
            reply_slots: Arc::new(Semaphore::new(MAX_UNSENT_REPLIES)),
            turn: Arc::new(Semaphore::new(1)),
            spec,
            carrier,
            habits,
            pace: Pace::default(),
            log_level: None.into(),
            revision: OnceLock::new(),
            next_id: AtomicU64::new(1),
            table: Mutex::default(),
            ended: CancellationToken::new(),
            health: Health::default(),
            in_hand: TaskTracker::new(),
        })
    }

    pub(crate) fn transport(&self) -> TransportKind {
        self.carrier.kind()
    }

    /// `None` until the handshake is done.
    pub(crate) fn revision(&self) -> Option<Revision> {
        self.revision.get().copied()
    }

    pub(crate) fn era(&self) -> Option<Era> {
        self.revision().map(Revision::era)
    }

    pub(crate) fn agree_on(&self, revision: Revision) {
        self.revision.get_or_init(|| revision);
    }

    /// The deadline of a request that the client makes by itself.
    pub(crate) fn own_deadline(&self) -> Instant {
        Instant::now() + self.spec.start_timeout
    }

    /// Queues a request. On an error it was not sent.
    pub(crate) fn send(
        self: &Arc<Self>,
        request: &Request,
        role: Role,
        turn: Option<Turn>,
    ) -> Result<Pending, Error> {
        let unsent = |failure: Failure| self.error(request.method, failure, Delivery::No);
        if request.deadline <= Instant::now() {
            return Err(unsent(Fault::Timeout.into()));
        }
        let full = Fault::Limit { name: "max_queued_calls", value: self.spec.limits.max_queued_calls };
        // Listen streams last, and have a limit of their own.
        let slot = (role != Role::Listen).then(|| self.call_slots.clone().try_acquire_owned());
        let slot = slot.transpose().map_err(|_| unsent(full.into()))?;
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let era = self.era().unwrap_or(if role == Role::Probe { Era::Modern } else { Era::Legacy });
        let message = request.encode(era, id).map_err(|fault| unsent(fault.into()))?;
        let call = Arc::new(Call::new(id, role, era, request, slot, turn));
        {
            let mut table = self.table.lock();
            match &table.ending {
                Some(_) if self.revision().is_some() => return Err(unsent(Fault::Stale.into())),
                Some((failure, _)) => return Err(unsent(failure.clone())),
                None => table.open.insert(id, call.clone()),
            };
        }
        let errand = self.carrier.send_call(self, &call, request, message);
        Ok(Pending::new(self.clone(), call, errand))
    }

    /// Sends a request and waits for its result.
    pub(crate) async fn call(self: &Arc<Self>, request: &Request, role: Role) -> Result<Raw, Error> {
        self.send(request, role, None)?.end(Some(request.deadline)).await
    }

    /// Sends a notification ahead of whatever is sent next.
    pub(crate) async fn notify(
        self: &Arc<Self>,
        method: &'static str,
        deadline: Instant,
    ) -> Result<(), Error> {
        let message = Message::notification(method, None);
        let sent = timeout_at(deadline.into(), self.carrier.deliver(self, &message)).await;
        sent.unwrap_or_else(|_| Err(Fault::Timeout.into()))
            .map_err(|failure| self.error(method, failure, Delivery::No))
    }

    fn reply(self: &Arc<Self>, id: Id, outcome: Result<Raw, RpcError>) {
        if let Ok(slot) = self.reply_slots.clone().try_acquire_owned() {
            self.carrier.send_aside(self, &Message::response(id, outcome), Some(slot));
        }
    }

    /// Ends a call, unless it has ended already.
    pub(crate) fn finish(self: &Arc<Self>, id: u64, outcome: Result<Raw, Failure>) {
        let mut table = self.table.lock();
        table.abandoned.take_if(|(abandoned, _)| *abandoned == id);
        let Some(call) = table.open.remove(&id) else { return };
        if call.role == Role::Work && call.era == Era::Legacy {
            self.rule_out(&mut table, &call, outcome.is_ok());
        }
        drop(table);
        self.pace.answered();
        self.refuse_open_questions(&call);
        call.end(outcome);
    }

    pub(crate) fn announce(&self, notice: Notice) {
        if let Some(on_notice) = &self.spec.on_notice {
            on_notice(notice);
        }
    }

    pub(crate) fn is_open(&self) -> bool {
        self.table.lock().ending.is_none()
    }

    /// Why and when the link stopped taking requests.
    pub(crate) fn ending(&self) -> Option<(Failure, Instant)> {
        self.table.lock().ending.clone()
    }

    pub(crate) async fn ended(&self) {
        self.ended.cancelled().await;
    }

    /// Takes no more requests. Open ones may still be answered on their own streams.
    pub(crate) fn retire(&self) {
        self.table.lock().ending.get_or_insert_with(|| (Fault::Stale.into(), Instant::now()));
        self.ended.cancel();
    }

    /// Takes no more requests, and fails the open ones.
    pub(crate) fn close(&self, failure: Failure) {
        let open = {
            let mut table = self.table.lock();
            table.ending.get_or_insert_with(|| (failure.clone(), Instant::now()));
            table.unplaced.clear();
            std::mem::take(&mut table.open)
        };
        self.ended.cancel();
        for call in open.into_values() {
            call.end(Err(failure.clone()));
        }
    }

    pub(crate) fn error(
        &self,
        method: &'static str,
        failure: impl Into<Failure>,
        delivery: Delivery,
    ) -> Error {
        Error::from(Report {
            server: self.spec.name.clone(),
            revision: self.revision(),
            transport: self.transport(),
            method,
            failure: failure.into(),
            delivery,
            stderr: self.carrier.stderr(),
            session_lost: false,
        })
    }
}
