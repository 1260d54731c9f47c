//! Getting a person's answer about one exact call.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use hostward_content::Outcome;
use hostward_rules::config::Via;
use hostward_rules::decide::{Reason, Verdict};
use hostward_store::{Approval, ApprovalState, Approved, Consent, Digest, Hold, Status};
use hostward_wire::Capabilities;

use super::continuation::Resumed;
use super::{Call, Continuation, Flow, Step, Stop, Trail, Waiting};
use crate::{Answer, Host};

/// The answer may be given in another process, so a waiting call can only look again.
pub(super) const POLL: Duration = Duration::from_millis(100);

pub(super) enum Asked {
    /// The call may go on. It spends this approval, if there is one.
    Given(Option<Consent>),
    ThroughCaller(Step),
    /// It waited in the queue, and its question has been settled.
    Waited,
}

impl Call {
    pub(super) async fn approve(
        &self,
        verdict: &Verdict,
        resumed: &mut Resumed,
        trail: &mut Trail,
    ) -> Flow<Asked> {
        match verdict {
            Verdict::Ask(reason) => Box::pin(self.ask_person(reason, resumed, trail)).await,
            _ if resumed.asked().is_some() || *verdict.reason() == Reason::Granted => {
                Box::pin(self.earlier_answer(resumed, trail)).await.map(Asked::Given)
            }
            _ => Ok(Asked::Given(None)),
        }
    }

    async fn ask_person(&self, reason: &Reason, resumed: &mut Resumed, trail: &mut Trail) -> Flow<Asked> {
        let via = &self.snapshot.config.approvals.via;
        let through_caller = self.caller.in_person && !via.is_empty()
            || via.contains(&Via::Client) && self.caller.capabilities.contains(Capabilities::FORM);
        if !through_caller && !via.contains(&Via::Queue) {
            return Err(nobody_to_ask(reason));
        }
        let mut open = OpenQuestion { host: &self.host, binding: Some(self.binding()) };
        let approval = match self.standing(resumed).await? {
            Some(standing) if is_outdated(&standing, reason) => {
                self.host.store().withdraw(&standing.id).await?;
                self.hold(reason, trail).await?
            }
            Some(standing) => standing,
            None => self.hold(reason, trail).await?,
        };
        trail.record.approval = Some(recorded(&approval));
        let asked = if approval.state != ApprovalState::Pending {
            consent(approval).map(|consent| Asked::Given(Some(consent)))
        } else if through_caller && resumed.asked() != Some(&approval.id) {
            Ok(Asked::ThroughCaller(self.ask_caller(approval, trail)))
        } else if via.contains(&Via::Queue) {
            self.wait_in_queue(approval, reason, resumed, trail).await
        } else {
            return Err(nobody_to_ask(reason));
        };
        open.binding = None;
        asked
    }

    /// A call that was asked about may be allowed by now, as when the answer came with a grant. That answer still
    /// counts: a refusal holds, and an approval is spent, so that it cannot carry the call a second time.
    async fn earlier_answer(&self, resumed: &mut Resumed, trail: &mut Trail) -> Flow<Option<Consent>> {
        let Some(approval) = self.standing(resumed).await? else { return Ok(None) };
        match approval.state {
            ApprovalState::Pending if resumed.asked() == Some(&approval.id) => {
                self.host.store().withdraw(&approval.id).await?;
                Ok(None)
            }
            ApprovalState::Pending | ApprovalState::Expired => Ok(None),
            _ => {
                trail.record.approval = Some(recorded(&approval));
                consent(approval).map(Some)
            }
        }
    }

    /// The approval that this request was asked under, else any that an identical call left.
    async fn standing(&self, resumed: &mut Resumed) -> Flow<Option<Approval>> {
        let (store, binding) = (self.host.store(), self.binding());
        let answer = std::mem::take(&mut resumed.answer);
        if let Some(id) = resumed.asked() {
            let approval = store.approval(id).await?;
            if approval.binding != binding {
                // A bound value or the definition has changed, so the question was about another call.
                store.withdraw(id).await?;
            } else if approval.state != ApprovalState::Withdrawn {
                return self.apply(answer, id).await.map(Some);
            }
        }
        // A denial stands for repeats of the call, unless the person is there to be asked again.
        let standing = store.approval_for(binding).await?;
        Ok(standing.filter(|standing| !self.caller.in_person || standing.state != ApprovalState::Denied))
    }

    /// Stores the caller's answer. If someone else answered first, only a refusal overrides theirs.
    async fn apply(&self, answer: Answer, id: &str) -> Flow<Approval> {
        let (store, refused) = (self.host.store(), matches!(answer, Answer::Deny { .. }));
        let via = if self.caller.in_person { &self.caller.face } else { "client" };
        match self.host.answer(id, answer, via).await {
            Ok(()) | Err(crate::Error::Store(hostward_store::Error::Settled { .. })) => {}
            Err(crate::Error::Store(error)) => return Err(error.into()),
            Err(error) => return Err(Stop::denied("approval", error.to_string())),
        }
        let approval = store.approval(id).await?;
        if refused && approval.state == ApprovalState::Approved {
            store.withdraw(id).await?;
            return Ok(Approval { state: ApprovalState::Denied, answer: None, ..approval });
        }
        Ok(approval)
    }

    async fn hold(&self, reason: &Reason, trail: &Trail) -> Flow<Approval> {
        let (context, question) = (self.memory.key.clone(), self.question(reason, trail.call()));
        let ttl = self.snapshot.config.approvals.expires;
        Ok(self.host.store().hold(Hold { context, binding: self.binding(), question, ttl }).await?)
    }

    async fn wait_in_queue(
        &self,
        mut approval: Approval,
        reason: &Reason,
        resumed: &mut Resumed,
        trail: &mut Trail,
    ) -> Flow<Asked> {
        self.host.announce_held(&approval);
        let since = *resumed.waiting_since.get_or_insert_with(Instant::now);
        while approval.state == ApprovalState::Pending {
            if since.elapsed() >= self.snapshot.config.approvals.wait || self.host.0.stopping.is_cancelled() {
                return Err(held(&approval, reason));
            }
            tokio::time::sleep(POLL).await;
            approval = self.host.store().approval(&approval.id).await?;
            // A twin of this call was cancelled, and took the question that they shared with it.
            if approval.state == ApprovalState::Withdrawn {
                approval = self.hold(reason, trail).await?;
            }
            trail.record.approval = Some(recorded(&approval));
        }
        if approval.state == ApprovalState::Approved && !Arc::ptr_eq(&self.snapshot, &self.host.snapshot()) {
            let sentence = "This call was approved, but Hostward's config changed while it waited. Nothing was \
                            sent. Repeat it with the same arguments.";
            return Err(Stop::Refused {
                outcome: Outcome::Pending,
                rule: reason.id(),
                sentence: sentence.into(),
            });
        }
        resumed.queued = Some(approval.id);
        Ok(Asked::Waited)
    }

    fn ask_caller(&self, approval: Approval, trail: &mut Trail) -> Step {
        trail.record.status = Status::NeedsInput;
        let waiting = Waiting::Approval {
            id: approval.id.clone(),
            binding: approval.binding,
            nonce: hostward_store::random_id(),
            asked: SystemTime::now(),
        };
        Step::Approve(Box::new(approval), Continuation::new(trail, &self.snapshot, waiting))
    }
}

/// A question that is withdrawn if its call goes away. It is known by its binding, since a call can be cancelled
/// before the store has told it the id.
struct OpenQuestion<'a> {
    host: &'a Host,
    binding: Option<Digest>,
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        if let Some(binding) = self.binding {
            self.host.withdraw(binding);
        }
    }
}

/// Whether a question was put before something happened that whoever answers it must know.
fn is_outdated(standing: &Approval, reason: &Reason) -> bool {
    matches!(standing.state, ApprovalState::Pending | ApprovalState::Approved)
        && matches!(reason, Reason::OutcomeUnknown | Reason::Drifted)
        && standing.question.rule != reason.id()
}

/// Only the store can say whether an approval is still there to spend, so a used one is left for it to refuse.
fn consent(approval: Approval) -> Flow<Consent> {
    let (rule, why) = match approval.state {
        ApprovalState::Denied => ("approval-denied", "a person declined this call. Do not repeat it"),
        ApprovalState::Expired => {
            ("approval-expired", "its approval has expired. Repeat the call to ask again")
        }
        _ => return Ok(Consent { id: approval.id, binding: approval.binding }),
    };
    Err(Stop::denied(rule, format!("Refused by the rule `{rule}`: {why}.")))
}

fn held(approval: &Approval, reason: &Reason) -> Stop {
    let sentence = format!(
        "Held by the rule `{}`: {}. Nothing was sent. Ask the user to answer approval {} in `hostward approvals \
         list` or the console, then repeat this call with the same arguments.",
        reason.id(),
        reason.why(),
        approval.id
    );
    Stop::Refused { outcome: Outcome::Pending, rule: reason.id(), sentence }
}

pub(super) fn approval_gone() -> Stop {
    let sentence = "Refused by the rule `approval-used`: its approval has been used or withdrawn, so this was not \
                    sent. If it should run again, repeat the call to ask again.";
    Stop::denied("approval-used", sentence)
}

fn nobody_to_ask(reason: &Reason) -> Stop {
    let sentence = format!(
        "Refused by the rule `{}`: {}, and no person could be asked. The user can add \"queue\" to `via` under \
         [approvals] in Hostward's config.",
        reason.id(),
        reason.why()
    );
    Stop::denied(reason.id(), sentence)
}

fn recorded(approval: &Approval) -> Box<Approved> {
    let (by, via) = approval.answer.clone().map(|answer| (answer.by, answer.via)).unwrap_or_default();
    Box::new(Approved { id: approval.id.clone(), by, via })
}
