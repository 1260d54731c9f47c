//! The verify step: reading a write back, and storing its outcome in the journal.

use hostward_load::offload;
use hostward_store::{Outcome, Started};
use hostward_wire::json;

use super::read_back::{self, Verifier};
use super::send::{Sent, ServerReply, Unanswered};
use super::{Call, Input};
use crate::audit::AuditEntry;
use crate::permit::Permit;
use crate::refusal::{Flow, Refusal, Stop};
use crate::tasks::Poller;

/// How a call ended at its server.
pub(super) struct Ending {
    pub(super) reply: ServerReply,
    /// A write's entry in the journal, and its round.
    pub(super) operation: Option<(String, u32)>,
    pub(super) unverified: bool,
    /// It is the ending of an identical call that came before this one.
    pub(super) earlier: bool,
}

impl Ending {
    pub(super) fn of(reply: ServerReply) -> Self {
        Self { reply, operation: None, unverified: false, earlier: false }
    }
}

pub(super) async fn verify(
    call: &Call,
    input: &Input,
    permit: Permit,
    sent: Sent,
    entry: &AuditEntry,
) -> Flow<Ending> {
    let poller = match &sent {
        Ok(ServerReply::Task(task)) => Poller::new(call, &permit, task),
        _ => None,
    };
    match permit.into_operation() {
        Some(started) => {
            Box::pin(verify_write(call, started, sent, read_back::verifier(call, input, entry), poller)).await
        }
        None => sent.map(Ending::of).map_err(|unanswered| unanswered.stop),
    }
}

async fn verify_write(
    call: &Call,
    started: Started,
    sent: Sent,
    verifier: Verifier,
    poller: Option<Box<Poller>>,
) -> Flow<Ending> {
    let id = started.id().to_owned();
    let reply = match sent {
        Ok(reply) => reply,
        Err(Unanswered { stop, may_have_run: false }) => {
            finish(started, Outcome::NotSent, None).await;
            return Err(stop);
        }
        Err(_) if verifier.verify().await == Some(true) => ServerReply::Confirmed,
        Err(Unanswered { stop, .. }) => {
            finish(started, Outcome::Unknown, None).await;
            return Err(Refusal::OutcomeUnknown { operation: id, cause: stop }.into());
        }
    };
    let mut ending = Ending { operation: Some((id.clone(), started.round())), ..Ending::of(reply) };
    match &ending.reply {
        ServerReply::Questions(_) => {
            let stored = json::raw(&ending.reply).get().to_owned();
            let round = started.suspend(Some(stored), call.snapshot.config.approvals.expires).await.map_err(
                |error| {
                    let cause = Stop::failed(format!("The server asked a question, but {error}"));
                    Refusal::OutcomeUnknown { operation: id.clone(), cause }
                },
            )?;
            ending.operation = Some((id, round));
        }
        ServerReply::Task(_) => follow(call, started, poller, verifier),
        reply => {
            let outcome = outcome(reply, &verifier).await;
            ending.unverified = outcome == Outcome::Unverified;
            finish(started, outcome, Some(reply)).await;
        }
    }
    Ok(ending)
}

/// A write that became a task stays running until the task ends, whether or not its caller polls.
fn follow(call: &Call, started: Started, poller: Option<Box<Poller>>, verifier: Verifier) {
    let (stopping, place) = (call.host.0.stopping.clone(), call.place.clone());
    call.host.spawn_tracked(offload::scope(async move {
        let ended = stopping.run_until_cancelled(async { poller?.await_end().await }).await;
        drop(place);
        let reply = match ended.flatten() {
            Some(Ok(result)) => ServerReply::Result(result),
            Some(Err(error)) => ServerReply::Error(error),
            None if verifier.verify().await == Some(true) => ServerReply::Confirmed,
            None => return finish(started, Outcome::Unknown, None).await,
        };
        finish(started, outcome(&reply, &verifier).await, Some(&reply)).await;
    }));
}

/// Only a write that its server reports as done is read back.
async fn outcome(reply: &ServerReply, verifier: &Verifier) -> Outcome {
    match reply {
        _ if reply.is_error() => Outcome::Failed,
        ServerReply::Result(_) if verifier.verify().await == Some(false) => Outcome::Unverified,
        _ => Outcome::Done,
    }
}

/// If this fails the journal says `unknown`, which is safe, and the caller should still have the result.
async fn finish(started: Started, outcome: Outcome, reply: Option<&ServerReply>) {
    let id = started.id().to_owned();
    if let Err(error) = started.finish(outcome, reply.map(|reply| json::raw(reply).get().to_owned())).await {
        tracing::error!("the outcome of operation {id} was not journalled: {error}");
    }
}
