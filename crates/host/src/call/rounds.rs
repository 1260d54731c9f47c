//! The two ways to take a request through its rounds: hand each question back, or put it to a [`Peer`].

use futures_util::future::BoxFuture;
use hostward_store::Approval;
use hostward_wire::json::{self, Object};
use serde_json::Value;

use super::approve::{POLL, withdraw_in_background};
use super::continuation::Round;
use super::{Continuation, Resumed, Step, Waiting, form};
use crate::audit::AuditEntry;
use crate::refusal::{Flow, Invalid, Stop};
use crate::{Answer, Caller, Host, Released, Reply, Request, Resume};

/// The side of a caller that can be asked questions. Dropping one of its futures withdraws the question.
pub trait Peer: Send + Sync {
    /// Answers a `{ method, params }` of a kind that the caller's capabilities declare, with its result. An error
    /// ends the call; it is a clause for a model to read, such as "the client refused".
    fn answer(&self, question: Released) -> BoxFuture<'_, Result<Value, String>>;

    /// Puts a held call to a person. It is used only if [`Caller::in_person`] is set. Other callers get a form
    /// through [`Peer::answer`].
    fn approve<'a>(&'a self, _held: &'a Approval) -> BoxFuture<'a, Answer> {
        Box::pin(async { Answer::Unanswered })
    }
}

impl Host {
    /// One round of a request, as 2026-07-28 has it. A server's questions, and the form that asks for an approval,
    /// come back as an `input_required` result, whose state resumes the request.
    ///
    /// Dropping the future cancels the request, unless it is a write that has been sent.
    pub async fn round(&self, caller: Caller, request: &Request, resume: Resume) -> Reply {
        let resumed = match self.unseal(&caller, request, resume) {
            Ok(resumed) => resumed,
            Err(stop) => return Box::pin(self.refuse(&caller, request, &Resumed::default(), &stop)).await,
        };
        let who =
            Caller { conversation: caller.conversation.clone(), ..Caller::new(caller.principal.clone(), "") };
        let (questions, continuation) = match self.step(caller, request, resumed).await {
            Step::Done(reply) => return reply,
            Step::Ask(questions, continuation) => (questions, continuation),
            Step::Approve(held, continuation) => (
                vec![(approval_key(&continuation.waiting), Released::approval_form(&held.question))],
                continuation,
            ),
        };
        let state = continuation.seal(self, &Continuation::bound_to(&who, request));
        Released::input_required(&questions, &state).into()
    }

    /// A whole request, with every question put to `peer` on the way.
    ///
    /// Dropping the future cancels the request, unless it is a write that has been sent.
    pub async fn run(&self, caller: Caller, request: &Request, peer: &dyn Peer) -> Reply {
        let mut resumed = Resumed::default();
        let mut open = Unfinished { host: self, caller: &caller, waiting: None };
        loop {
            let (asking, continuation) = match self.step(caller.clone(), request, resumed).await {
                Step::Done(reply) => {
                    // A question that is still open has gone to the queue, where a repeat will find its answer.
                    open.waiting = open
                        .waiting
                        .as_ref()
                        .and_then(Waiting::round)
                        .cloned()
                        .map(Box::new)
                        .map(Waiting::Server);
                    return reply;
                }
                Step::Approve(held, continuation) => (Err(held), continuation),
                Step::Ask(questions, continuation) => (Ok(questions), continuation),
            };
            open.waiting = Some(continuation.waiting.clone());
            resumed = Resumed {
                waiting_since: (!caller.in_person).then(|| self.now()),
                continuation: Some(continuation),
                ..Resumed::default()
            };
            match asking {
                Err(held) => resumed.answer = Box::pin(self.put_to_person(&caller, &held, peer)).await,
                Ok(questions) => match Box::pin(self.put_to_peer(questions, peer)).await {
                    Ok(responses) => resumed.responses = Some(responses),
                    Err(stop) => return Box::pin(self.refuse(&caller, request, &resumed, &stop)).await,
                },
            }
        }
    }

    fn unseal(&self, caller: &Caller, request: &Request, resume: Resume) -> Flow<Resumed> {
        let mut resumed = Resumed { can_be_repeated: true, ..Resumed::default() };
        if let Some(responses) = resume.responses {
            let Ok(Value::Object(responses)) = json::parse(responses.get()) else {
                return Err(Invalid::Params("inputResponses must be an object with no repeated key.").into());
            };
            resumed.responses = Some(responses);
        }
        if let Some(state) = resume.state {
            let continuation = Continuation::open(self, &Continuation::bound_to(caller, request), &state)?;
            if let Waiting::Approval { asked, .. } = &continuation.waiting
                && let Some(response) =
                    resumed.responses.as_ref().and_then(|all| all.get(&approval_key(&continuation.waiting)))
            {
                resumed.answer = form::read(response, self.elapsed(*asked), &caller.principal.name);
            }
            resumed.continuation = Some(continuation);
        }
        Ok(resumed)
    }

    /// Asks through the caller, and stops asking if the answer comes through the queue first.
    async fn put_to_person(&self, caller: &Caller, held: &Approval, peer: &dyn Peer) -> Answer {
        let asked = self.now();
        let answered_elsewhere = async {
            while self.store().is_pending(&held.id).await.unwrap_or(false) {
                tokio::time::sleep(POLL).await;
            }
        };
        if caller.in_person {
            return tokio::select! {
                biased;
                answer = peer.approve(held) => answer,
                () = answered_elsewhere => Answer::Unanswered,
            };
        }
        tokio::select! {
            response = peer.answer(Released::approval_form(&held.question)) => {
                form::read(&response.unwrap_or_default(), self.elapsed(asked), &caller.principal.name)
            }
            () = answered_elsewhere => Answer::Unanswered,
            () = tokio::time::sleep(self.snapshot().config.approvals.wait) => Answer::Unanswered,
        }
    }

    async fn put_to_peer(&self, questions: Vec<(String, Released)>, peer: &dyn Peer) -> Flow<Object> {
        let ask = async {
            let mut responses = Object::new();
            for (key, question) in questions {
                responses.insert(key, peer.answer(question).await?);
            }
            Ok(responses)
        };
        let answered = tokio::time::timeout(self.snapshot().config.approvals.expires, ask).await;
        answered.unwrap_or_else(|_| Err("no answer came in time".to_owned())).map_err(|why: String| {
            Stop::failed(format!(
                "The server asked a question, and {why}. The call was given up where it stood."
            ))
        })
    }

    async fn refuse(&self, caller: &Caller, request: &Request, resumed: &Resumed, stop: &Stop) -> Reply {
        let mut entry = AuditEntry::begin(self, &self.snapshot(), caller, request.method(), request.name());
        resumed.restore(&mut entry);
        let refusal = entry.stopped(stop, resumed.continuation.as_ref().and_then(|it| it.place.as_deref()));
        let _ = entry.record(Ok(())).await;
        refusal.into()
    }
}

/// Gives up a call whose server waits for answers: its exchange is cancelled, and the outcome of its write becomes
/// unknown. A round that has been taken up is left alone.
pub(super) fn abandon_round(host: &Host, principal: &str, round: &Round) {
    drop(round.parked.as_ref().and_then(|id| host.0.parked.take(id)));
    if let Some((id, at)) = round.operation.clone() {
        let (store, principal) = (host.store().clone(), principal.to_owned());
        // If this fails, the suspension runs out with the same effect.
        host.spawn_tracked(async move { drop(store.resume(&principal, &id, at, None).await) });
    }
}

/// No server's question is passed on under a key with a `/`.
fn approval_key(waiting: &Waiting) -> String {
    let nonce = if let Waiting::Approval { nonce, .. } = waiting { nonce.as_str() } else { "" };
    format!("hostward/approval-{nonce}")
}

/// What a request last waited for, to be given up if the request ends without taking it up.
struct Unfinished<'a> {
    host: &'a Host,
    caller: &'a Caller,
    waiting: Option<Waiting>,
}

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        if let Some(Waiting::Approval { binding, .. }) = self.waiting {
            withdraw_in_background(self.host, binding);
        }
        if let Some(round) = self.waiting.as_ref().and_then(Waiting::round) {
            abandon_round(self.host, &self.caller.principal.name, round);
        }
    }
}
