//! The sender's end of a request.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hostward_load::{Share, offload};
use hostward_wire::json::{self, Object, Raw};
use hostward_wire::{Era, Message, code, method};
use serde_json::json;
use tokio::time::timeout_at;

use super::{Call, Link, Role, Update};
use crate::error::Failure;
use crate::transport::Errand;
use crate::{Delivery, Error, Fault, InputRequest, ListKind, Notice, Request, TransportKind};

/// The bounds on how long a reply that has arrived, and has not been read, is looked for after the deadline.
const GRACE: (Duration, Duration) = (Duration::from_millis(10), Duration::from_secs(2));
/// How much longer a reply is waited for that has been read, and waits for room or for a thread.
const MAX_PARSING: Duration = Duration::from_secs(10);

/// A request that has been queued. Dropping it before its end cancels it.
pub(crate) struct Pending {
    link: Arc<Link>,
    call: Arc<Call>,
    /// Its HTTP exchange, until that is over.
    errand: Option<Errand>,
    timed_out: bool,
    /// Its deadline when it was last waited for.
    deadline: Option<Instant>,
    /// The deadline that was seen to have passed, and the end of its grace.
    grace: Option<(Instant, Instant)>,
}

pub(crate) enum Step {
    Update(Update),
    Questions(Vec<InputRequest>),
    End(Result<Raw, Error>),
}

impl Pending {
    pub(super) fn new(link: Arc<Link>, call: Arc<Call>, errand: Option<Errand>) -> Self {
        Self { link, call, errand, timed_out: false, deadline: None, grace: None }
    }

    /// Waits for what happens next. It is safe to cancel, and must not be called after the end.
    pub(crate) async fn step(&mut self, deadline: Option<Instant>) -> Step {
        loop {
            let deadline = deadline.map(|deadline| self.call.extend(deadline));
            self.deadline = deadline;
            // Checked first, or a flood of progress would keep the deadline from ever being noticed.
            let deadline = match deadline.map(|deadline| self.wait_until(deadline)) {
                Some(None) if !self.call.has_ended() => return self.time_out(),
                until => until.flatten(),
            };
            offload::above(offload::SCAN, self.call.result_bytes()).await;
            if let Some(step) = self.take_step() {
                if matches!(step, Step::Questions(_)) {
                    self.errand = self.errand.take().map(Errand::detach);
                }
                return step;
            }
            match deadline {
                Some(deadline) => drop(timeout_at(deadline.into(), self.changed()).await),
                None => self.changed().await,
            }
        }
    }

    /// `None` once time is up. A reply that came in time may still be unread at the deadline, if this process was
    /// paused or is busy. So the later the deadline is noticed, the longer the reader has to catch up.
    fn wait_until(&mut self, deadline: Instant) -> Option<Instant> {
        let now = Instant::now();
        let Some(late) = now.checked_duration_since(deadline) else { return Some(deadline) };
        self.grace.take_if(|(of, _)| *of != deadline);
        let (_, end) = *self.grace.get_or_insert((deadline, now + late.clamp(GRACE.0, GRACE.1)));
        let is_reading = now < end + MAX_PARSING && self.link.has_message_in_hand();
        (now < end || is_reading).then(|| end.max(now + GRACE.0))
    }

    pub(crate) fn take_share(&self) -> Option<Share> {
        self.call.inbox.lock().share.take()
    }

    /// Runs the HTTP exchange, if there is one, until there may be news.
    async fn changed(&mut self) {
        let changed = self.call.changed.notified();
        let Some(errand) = &mut self.errand else { return changed.await };
        tokio::select! {
            biased;
            () = errand => self.errand = None,
            () = changed => {}
        }
    }

    pub(crate) async fn end(&mut self, deadline: Option<Instant>) -> Result<Raw, Error> {
        loop {
            if let Step::End(end) = self.step(deadline).await {
                return end;
            }
        }
    }

    /// Replies to the questions that `responses` answers, and has the others shown again.
    pub(crate) async fn answer(&self, responses: &Object, request: &Request) {
        let turn = self.link.take_turn(request, Some(self.call.id)).await;
        let mut inbox = self.call.inbox.lock();
        // The time that a person took to answer is not the server's silence.
        inbox.last_progress = inbox.last_progress.map(|_| Instant::now());
        inbox.questions.retain_mut(|question| {
            let response = responses.get(&question.request.key).filter(|_| question.shown);
            if let Some(response) = response {
                let reply = Message::response(question.id.clone(), Ok(json::raw(response)));
                self.link.carrier.send_aside(&self.link, &reply, None);
            }
            question.shown = false;
            response.is_none()
        });
        inbox.turn = turn.filter(|_| inbox.questions.is_empty() && inbox.outcome.is_none());
    }

    fn take_step(&self) -> Option<Step> {
        let mut inbox = self.call.inbox.lock();
        if let Some(update) = inbox.next_update() {
            return Some(Step::Update(update));
        }
        if let Some(outcome) = inbox.outcome.take() {
            drop(inbox);
            return Some(Step::End(outcome.map_err(|failure| self.error(failure))));
        }
        if inbox.questions.iter().all(|question| question.shown) {
            return None;
        }
        inbox.questions.iter_mut().for_each(|question| question.shown = true);
        Some(Step::Questions(inbox.questions.iter().map(|question| question.request.clone()).collect()))
    }

    fn time_out(&mut self) -> Step {
        self.timed_out = true;
        Step::End(Err(self.error(Fault::Timeout.into())))
    }

    /// Two of a modern server's errors concern this hop alone. Passed on, they would make the host's own
    /// client renegotiate with the wrong party.
    fn error(&self, failure: Failure) -> Error {
        let link = &self.link;
        let (failure, delivery) = match (&failure.fault, link.era()) {
            (Fault::Rpc(error), Some(Era::Modern)) if error.code == code::UNSUPPORTED_VERSION => {
                link.retire();
                (Failure::new(Fault::Stale, &error.message), Delivery::No)
            }
            (Fault::Rpc(error), Some(Era::Modern)) if error.code == code::HEADER_MISMATCH => {
                if self.call.method == method::TOOLS_CALL {
                    link.announce(Notice::ListChanged(ListKind::Tools));
                }
                (Failure::new(Fault::HeaderMismatch, &error.message), Delivery::No)
            }
            _ => (failure, self.call.recall()),
        };
        link.error(self.call.method, failure, delivery)
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        let (link, call) = (&self.link, &self.call);
        let sent = call.recall() == Delivery::Maybe;
        if call.has_ended() || !link.abandon(call, sent) {
            if let Some(errand) = self.errand.take().filter(|_| sent) {
                errand.linger();
            }
            return;
        }
        // Only on 2026-07-28 over HTTP does closing the stream cancel.
        let closing_cancels = call.era == Era::Modern && link.transport() == TransportKind::Http;
        if sent && !closing_cancels && !matches!(call.role, Role::Probe | Role::Opening) {
            let params = json::raw(&json!({ "requestId": call.id }));
            link.carrier.send_aside(link, &Message::notification(method::CANCELLED, Some(params)), None);
        }
        link.refuse_open_questions(call);
        // An editor may give up before our own deadline, and then no call to a hung server would ever time out.
        let waited = call.began.elapsed();
        let is_overdue = self.timed_out || (call.role == Role::Work && waited >= link.spec.start_timeout / 2);
        if is_overdue && !matches!(call.role, Role::Probe | Role::Opening) {
            link.health.suspect_hang(waited, self.deadline);
        }
    }
}
