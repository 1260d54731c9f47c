//! The last step before sending: spending the approval, and making sure that a write happens once.

use hostward_client::Exchange;
use hostward_content::Outcome;
use hostward_store::{Begin, Consent, Operation, OperationState, Prior, Started, Write};
use hostward_wire::json::{self, Object, Raw};
use tokio::time::timeout;

use super::approve::approval_gone;
use super::continuation::Round;
use super::settle::{Ending, Said};
use super::{Call, Flow, Step, Stop, Trail};
use crate::approval;

pub(super) const TICKET: &str = "approved-read";

/// Leave to send a call. It cannot be cloned, and only this file makes one.
pub(super) struct Permit {
    /// The connection on which the pin was found to hold.
    pub(super) generation: u64,
    pub(super) journalled: Option<Started>,
    /// A person approved it in this round.
    pub(super) approved: bool,
    pub(super) delivery: Delivery,
    _sealed: (),
}

pub(super) enum Delivery {
    /// As a request. With a state or responses, it follows a 2026-07-28 server's questions.
    Request { state: Option<String>, responses: Option<Raw> },
    /// As answers to a legacy server, which has the request already.
    Answers(Box<Exchange>, Object),
}

impl Permit {
    pub(super) fn is_write(&self) -> bool {
        self.journalled.is_some()
    }
}

pub(super) enum Cleared {
    Send(Permit),
    /// The same write was made before, and this is how it ended.
    Earlier(Ending),
    Ask(Step),
}

/// What the journal says about earlier calls of the same write. A read has none.
pub(super) struct History(Prior);

impl History {
    pub(super) fn is_in_doubt(&self) -> bool {
        matches!(self.0, Prior::Unknown(_))
    }
}

impl Call {
    pub(super) async fn prior(&self) -> Flow<History> {
        if !self.subject.is_write() {
            return Ok(History(Prior::Clear));
        }
        let (store, write) = (self.host.store(), self.write("", None));
        let mut prior = store.prior(&write).await?;
        if let Prior::Undelivered(operation) = &prior {
            self.host.0.receipts.settled(&operation.id).await;
            prior = store.prior(&write).await?;
        }
        Ok(History(prior))
    }

    /// The ending of the same write, if one is running, was never delivered, or can now be seen to have happened.
    pub(super) async fn earlier(&self, history: History, trail: &mut Trail) -> Flow<Option<Ending>> {
        match history.0 {
            Prior::Clear | Prior::Retry(_) => Ok(None),
            Prior::Running(operation) | Prior::Undelivered(operation) => {
                Box::pin(self.join(&operation, trail)).await.map(Some)
            }
            Prior::Unknown(operation) => Box::pin(self.confirm(&operation, trail)).await,
        }
    }

    /// Settles an operation in doubt, if reading back shows that it took effect.
    async fn confirm(&self, operation: &Operation, trail: &mut Trail) -> Flow<Option<Ending>> {
        if self.verify(trail).await != Some(true) {
            return Ok(None);
        }
        let store = self.host.store();
        trail.record.operation = Some(operation.id.clone());
        // Whoever approved a repeat did so believing that it might not have happened.
        approval::withdraw(store, self.binding()).await?;
        match store.resolve(&operation.id, true, "verify").await {
            Ok(_) | Err(hostward_store::Error::Settled { .. }) => {
                Ok(Some(Ending { earlier: true, ..Ending::of(Said::Confirmed) }))
            }
            Err(error) => Err(error.into()),
        }
    }

    pub(super) async fn journal(
        &self,
        consent: Option<Consent>,
        responses: Option<Raw>,
        generation: u64,
        trail: &mut Trail,
    ) -> Flow<Cleared> {
        let (store, approved) = (self.host.store(), consent.is_some());
        let journalled = if self.subject.is_write() {
            self.host.accepting()?;
            let write = Write {
                arguments: Some(self.shown_arguments().to_string()),
                ..self.write(trail.call(), consent)
            };
            match store.begin(write).await? {
                Begin::Started(started) => Some(started),
                Begin::Running(operation) => {
                    return Box::pin(self.join(&operation, trail)).await.map(Cleared::Earlier);
                }
                Begin::Undelivered(reply) => return collected(reply, trail).map(Cleared::Earlier),
                Begin::Unknown(operation) => {
                    return Err(unknown(&operation.id, "An identical call was sent before this one"));
                }
                Begin::ApprovalGone => return Err(approval_gone()),
            }
        } else {
            if let Some(consent) = consent
                && !store.spend(consent).await?
            {
                return Err(approval_gone());
            }
            None
        };
        trail.record.operation = journalled.as_ref().map(|started| started.id().to_owned());
        // A person was shown the arguments alone, so nothing else may go with them.
        let delivery = Delivery::Request { state: None, responses: responses.filter(|_| !approved) };
        Ok(Cleared::Send(Permit { generation, journalled, approved, delivery, _sealed: () }))
    }

    /// Takes up a call whose server asked questions. Each round can be taken once, unless it is a plain read.
    pub(super) async fn resume(
        &self,
        round: &Round,
        responses: Option<&Object>,
        generation: u64,
        trail: &mut Trail,
    ) -> Flow<Cleared> {
        let store = self.host.store();
        trail.record.approval.clone_from(&round.approval);
        let answers: Object = (round.keys.iter())
            .filter_map(|(ours, theirs)| Some((theirs.clone(), responses?.get(ours)?.clone())))
            .collect();
        let delivery = match &round.parked {
            Some(id) => match self.host.0.parked.take(id) {
                Some(exchange) => Delivery::Answers(Box::new(exchange), answers),
                None => return self.retried(round, trail).await?.ok_or_else(not_parked),
            },
            None => {
                let responses = (!answers.is_empty()).then(|| json::raw(&answers));
                Delivery::Request { state: round.state.clone(), responses }
            }
        };
        let journalled = match &round.operation {
            Some((id, at)) => {
                trail.record.operation = Some(id.clone());
                match store.resume(&self.memory.key.principal, id, *at).await? {
                    Some(started) => Some(started),
                    None => return self.retried(round, trail).await?.ok_or_else(round_used),
                }
            }
            // The config changed between rounds, so it was never journalled.
            None if self.subject.is_write() => return Err(round_used()),
            None => None,
        };
        if let Some(ticket) = &round.ticket {
            store.take_once(TICKET, ticket).await?.ok_or_else(round_used)?;
        }
        Ok(Cleared::Send(Permit { generation, journalled, approved: false, delivery, _sealed: () }))
    }

    /// What came of a round that has been taken already: by this same request, perhaps, whose result was lost.
    async fn retried(&self, round: &Round, trail: &mut Trail) -> Flow<Option<Cleared>> {
        let history = self.prior().await?;
        // Still suspended at this round, it waits in another process, and joining would only ask again.
        if let (Prior::Running(found), Some((_, at))) = (&history.0, &round.operation)
            && (found.state, found.round) == (OperationState::Suspended, *at)
        {
            return Ok(None);
        }
        Ok(self.earlier(history, trail).await?.map(Cleared::Earlier))
    }

    async fn join(&self, operation: &Operation, trail: &mut Trail) -> Flow<Ending> {
        trail.record.operation = Some(operation.id.clone());
        match timeout(self.subject.timeout(), self.host.store().join(&operation.id)).await {
            Ok(Ok(reply)) if reply.operation.state == OperationState::Unknown => {
                self.confirm(&reply.operation, trail).await?.map_or_else(|| collected(reply, trail), Ok)
            }
            Ok(reply) => collected(reply?, trail),
            Err(_) => Err(Stop::Refused {
                outcome: Outcome::Pending,
                rule: "running",
                sentence:
                    "An identical call is still running, so this one was not sent. Repeat it later to get \
                           that call's result."
                        .into(),
            }),
        }
    }

    fn write(&self, call: &str, consent: Option<Consent>) -> Write {
        let contract = self.subject.contract();
        let filled =
            |name: &str| contract.is_some_and(|contract| contract.host_filled().any(|own| own == name));
        let identity = json::canonical(&self.arguments_where(|name| !filled(name)));
        Write {
            context: self.memory.key.clone(),
            call: call.to_owned(),
            server: self.subject.server().name.to_string(),
            tool: self.subject.upstream_name().to_owned(),
            identity: self.host.store().keys().hash("write", &[identity.as_bytes()]),
            arguments: None,
            idempotent: contract.is_some_and(|contract| contract.idempotency_key.is_some()),
            consent,
        }
    }
}

fn collected(reply: hostward_store::Reply, trail: &mut Trail) -> Flow<Ending> {
    let Operation { id, state, round, .. } = reply.operation;
    trail.record.operation = Some(id.clone());
    match (state, reply.result.and_then(|stored| serde_json::from_str(&stored).ok())) {
        (OperationState::NotSent, _) => Err(Stop::failed(
            "An identical call was under way, and never reached the server. Repeat this one.",
        )),
        (OperationState::Unknown, _) | (_, None) => Err(unknown(&id, "An identical call was under way")),
        (_, Some(said)) => Ok(Ending {
            said,
            operation: Some((id, round)),
            unverified: state == OperationState::Unverified,
            earlier: true,
        }),
    }
}

/// `what` is a sentence without its full stop.
pub(super) fn unknown(operation: &str, what: &str) -> Stop {
    let sentence = format!(
        "{what}. It may have taken effect, so its outcome is unknown. Do not work around this: ask the user to \
         check, and to settle it with `hostward operations resolve {operation}`."
    );
    Stop::Refused { outcome: Outcome::Unknown, rule: "outcome-unknown", sentence }
}

fn not_parked() -> Stop {
    let sentence = "The call that this requestState belongs to is not waiting here: it was answered already, or \
                    has expired, or is held by another Hostward process. It was not sent again.";
    Stop::invalid("request-state", sentence)
}

fn round_used() -> Stop {
    Stop::invalid(
        "request-state",
        "This requestState has been used, or has expired. The call was not sent again.",
    )
}
