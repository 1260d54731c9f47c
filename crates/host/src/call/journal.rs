//! The journal step: spending the approval, and making sure that a write happens once.

use hostward_judge::Action;
use hostward_load::offload;
use hostward_rules::Arguments;
use hostward_store::{Begin, Digest, Operation, OperationState, Prior, Write};
use hostward_wire::json;
use serde_json::Value;
use tokio::time::timeout;

use super::continuation::Round;
use super::send::{Delivery, ServerReply};
use super::validate::PinCheck;
use super::verify::Ending;
use super::{Call, Input, approve, read_back};
use crate::audit::AuditEntry;
use crate::permit::{Authorized, Permit};
use crate::refusal::{Flow, Invalid, Refusal, Stop};

pub(super) const TICKET: &str = "approved-read";

pub(super) enum Journalled {
    Permitted(Permit, Delivery),
    /// The same write was made before, and this is how it ended.
    Earlier(Ending),
}

/// What the journal says about earlier calls of the same write.
pub(super) struct EarlierCalls(Prior);

impl EarlierCalls {
    pub(super) fn is_in_doubt(&self) -> bool {
        matches!(self.0, Prior::Unknown(_))
    }

    /// The id of the one whose outcome is unknown.
    pub(super) fn doubt(&self) -> Option<String> {
        if let Prior::Unknown(operation) = &self.0 { Some(operation.id.clone()) } else { None }
    }
}

/// `round` is set if the call has been sent, and now goes on with answers.
pub(super) async fn journal(
    call: &Call,
    input: &Input,
    authorized: Authorized,
    round: Option<&Round>,
    pin: PinCheck,
    entry: &mut AuditEntry,
) -> Flow<Journalled> {
    if let Some(round) = round {
        return Box::pin(resume(call, input, authorized, round, pin, entry)).await;
    }
    call.check_rate()?;
    read_back::require(call, &authorized, entry).await?;
    let store = call.host.store();
    let delivery = Delivery { pin, state: None, parked: None };
    if !call.subject.is_write() {
        return Ok(Journalled::Permitted(authorized.unjournalled(store).await?, delivery));
    }
    call.host.accepting()?;
    let write = Write {
        call: entry.call().to_owned(),
        arguments: Some(authorized.judged().shown().arguments().to_string()),
        record: Some(entry.draft()),
        ..write(call, input)
    };
    match Box::pin(authorized.begin_write(store, write)).await? {
        Ok(permit) => {
            entry.record.operation = permit.operation().map(|started| started.id().to_owned());
            Ok(Journalled::Permitted(permit, delivery))
        }
        Err(Begin::Running(operation)) => {
            Box::pin(join(call, input, &operation, entry)).await.map(Journalled::Earlier)
        }
        Err(Begin::Undelivered(reply)) => collected(reply, entry).await.map(Journalled::Earlier),
        Err(Begin::Unknown(operation)) => {
            Err(unknown(operation.id, "An identical call was sent before this one"))
        }
        Err(Begin::ApprovalGone | Begin::Started(_)) => Err(Refusal::ApprovalUsed.into()),
    }
}

/// A read has no earlier calls, and nor has a later round, which is its own operation.
pub(super) async fn prior(call: &mut Call, input: &Input) -> Flow<EarlierCalls> {
    if !call.subject.is_write() || input.action != Action::Call {
        return Ok(EarlierCalls(Prior::Clear));
    }
    let write = write(call, input);
    let found = Box::pin(call.context.prior(&write)).await?;
    Box::pin(after_handover(call, &write, found)).await.map(EarlierCalls)
}

/// The ending of the same write, if one is running, was never delivered, or can now be seen to have happened.
pub(super) async fn earlier(
    call: &Call,
    input: &Input,
    prior: EarlierCalls,
    entry: &mut AuditEntry,
) -> Flow<Option<Ending>> {
    match prior.0 {
        Prior::Clear | Prior::Retry(_) => Ok(None),
        Prior::Running(operation) | Prior::Undelivered(operation) => {
            Box::pin(join(call, input, &operation, entry)).await.map(Some)
        }
        Prior::Unknown(operation) => Box::pin(confirm(call, input, &operation, entry)).await,
    }
}

async fn look_up(call: &Call, input: &Input) -> Flow<Prior> {
    let write = write(call, input);
    after_handover(call, &write, call.host.store().prior(&write).await?).await
}

/// A result that looks undelivered may be on its way out of this process.
async fn after_handover(call: &Call, write: &Write, found: Prior) -> Flow<Prior> {
    let Prior::Undelivered(operation) = &found else { return Ok(found) };
    call.host.0.receipts.settled(&operation.id).await;
    Ok(call.host.store().prior(write).await?)
}

/// Takes up a call whose server asked questions. Each round can be taken once, unless it is a plain read.
async fn resume(
    call: &Call,
    input: &Input,
    authorized: Authorized,
    round: &Round,
    pin: PinCheck,
    entry: &mut AuditEntry,
) -> Flow<Journalled> {
    let (store, authorized) = (call.host.store(), authorized.reopening(&round.opened));
    // A round that can be taken only once is part of a call that was counted. Any other can be repeated at will.
    if round.operation.is_none() && round.parked.is_none() && round.ticket.is_none() {
        call.check_rate()?;
    }
    let parked = match &round.parked {
        Some(id) => match call.host.0.parked.take(id) {
            Some(exchange) => Some(Box::new(exchange)),
            None => return taken_before(call, input, round, Invalid::StateNotHere, entry).await,
        },
        None => None,
    };
    let permit = match &round.operation {
        Some((id, at)) => {
            entry.record.operation = Some(id.clone());
            match authorized.resume_write(store, id, *at, entry.draft()).await? {
                Some(permit) => permit,
                None => return taken_before(call, input, round, Invalid::StateUsed, entry).await,
            }
        }
        None => authorized.unjournalled(store).await?,
    };
    if let Some(ticket) = &round.ticket {
        store.take_once(TICKET, ticket).await?.ok_or(Invalid::StateUsed)?;
    }
    Ok(Journalled::Permitted(permit, Delivery { pin, state: round.state.clone(), parked }))
}

/// What came of a round that has been taken already: by this same request, perhaps, whose result was lost.
async fn taken_before(
    call: &Call,
    input: &Input,
    round: &Round,
    otherwise: Invalid,
    entry: &mut AuditEntry,
) -> Flow<Journalled> {
    let prior = if call.subject.is_write() { look_up(call, input).await? } else { Prior::Clear };
    // Still suspended at this round, it waits in another process, and joining would only ask again.
    if let (Prior::Running(found), Some((_, at))) = (&prior, &round.operation)
        && (found.state, found.round) == (OperationState::Suspended, *at)
    {
        return Err(otherwise.into());
    }
    Ok(Journalled::Earlier(earlier(call, input, EarlierCalls(prior), entry).await?.ok_or(otherwise)?))
}

async fn join(call: &Call, input: &Input, operation: &Operation, entry: &mut AuditEntry) -> Flow<Ending> {
    entry.record.operation = Some(operation.id.clone());
    let joined = timeout(call.subject.timeout(), call.host.store().join(&operation.id)).await;
    let reply = joined.map_err(|_| Refusal::Running)??;
    if reply.operation.state == OperationState::Unknown
        && let Some(ending) = confirm(call, input, &reply.operation, entry).await?
    {
        return Ok(ending);
    }
    collected(reply, entry).await
}

/// Settles an operation in doubt, if reading back shows that it took effect.
async fn confirm(
    call: &Call,
    input: &Input,
    operation: &Operation,
    entry: &mut AuditEntry,
) -> Flow<Option<Ending>> {
    if read_back::verifier(call, input, entry).verify().await != Some(true) {
        return Ok(None);
    }
    entry.record.operation = Some(operation.id.clone());
    // Whoever approved a repeat did so believing that it might not have happened.
    approve::withdraw(&call.host, approve::first_binding(call, input)).await?;
    match call.host.store().resolve(&operation.id, true, "verify").await {
        Ok(_) | Err(hostward_store::Error::Settled { .. }) => {
            Ok(Some(Ending { earlier: true, ..Ending::of(ServerReply::Confirmed) }))
        }
        Err(error) => Err(error.into()),
    }
}

/// A hash of what makes two calls of one tool the same write.
pub(super) fn identity(call: &Call, arguments: &Arguments) -> Digest {
    let contract = call.subject.contract();
    let is_filled =
        |name: &str| contract.is_some_and(|contract| contract.host_filled().any(|own| own == name));
    let own = arguments.iter().filter(|(name, _)| !is_filled(name));
    let identity =
        json::canonical(&Value::Object(own.map(|(name, value)| (name.clone(), value.clone())).collect()));
    call.host.store().keys().hash("write", &[identity.as_bytes()])
}

fn write(call: &Call, input: &Input) -> Write {
    Write {
        context: call.context.key.clone(),
        call: String::new(),
        server: call.subject.server().name.to_string(),
        tool: call.subject.upstream_name().to_owned(),
        identity: identity(call, &input.arguments),
        arguments: None,
        idempotent: call.subject.contract().is_some_and(|contract| contract.idempotency_key.is_some()),
        consent: None,
        record: None,
    }
}

async fn collected(reply: hostward_store::Reply, entry: &mut AuditEntry) -> Flow<Ending> {
    offload::above(offload::SCAN, reply.result.as_ref().map_or(0, String::len)).await;
    let Operation { id, state, round, .. } = reply.operation;
    entry.record.operation = Some(id.clone());
    match (state, reply.result.and_then(|stored| serde_json::from_str(&stored).ok())) {
        (OperationState::NotSent, _) => Err(Stop::failed(
            "An identical call was under way, and never reached the server. Repeat this one.",
        )),
        (OperationState::Unknown, _) | (_, None) => Err(unknown(id, "An identical call was under way")),
        (_, Some(reply)) => Ok(Ending {
            reply,
            operation: Some((id, round)),
            unverified: state == OperationState::Unverified,
            earlier: true,
        }),
    }
}

fn unknown(operation: String, cause: &str) -> Stop {
    Refusal::OutcomeUnknown { operation, cause: Stop::failed(cause) }.into()
}
