//! Getting a person's answer about one exact call.

use std::time::{Duration, Instant, SystemTime};

use hostward_content::Outcome;
use hostward_rules::config::Via;
use hostward_rules::decide::{Grant, Reason, Scope, Verdict};
use hostward_store::{Approval, ApprovalState, Approved, Consent, Digest, Hold, Question, Status, Target};
use hostward_wire::{Capabilities, json};

use super::continuation::Resumed;
use super::{Call, Continuation, Flow, Step, Stop, Trail, Waiting};
use crate::Host;

/// The answer may be given in another process, so a waiting call can only look again.
pub(super) const POLL: Duration = Duration::from_millis(100);

pub(super) enum Asked {
    Given(Consent),
    ThroughCaller(Step),
}

impl Call {
    pub(super) async fn approve(
        &self,
        reason: &Reason,
        resumed: &mut Resumed,
        trail: &mut Trail,
    ) -> Flow<Asked> {
        let settings = &self.snapshot.config.approvals;
        let through_caller = self.caller.in_person && !settings.via.is_empty()
            || settings.via.contains(&Via::Client) && self.caller.capabilities.contains(Capabilities::FORM);
        if !through_caller && !settings.via.contains(&Via::Queue) {
            return Err(nobody_to_ask(reason));
        }
        let binding = self.binding();
        let hold = || {
            let (context, question) = (self.memory.key.clone(), self.question(reason, trail.call()));
            self.host.store().hold(Hold { context, binding, question, ttl: settings.expires })
        };
        let mut approval = match self.answered(binding, resumed).await? {
            Some(approval) => approval,
            None => {
                // A denial stands for repeats of the call, unless the person is there to be asked again.
                let standing = self.host.store().approval_for(binding).await?;
                let approval =
                    match standing.filter(|standing| !self.caller.in_person || !is_denied(standing)) {
                        Some(standing) => standing,
                        None => hold().await?,
                    };
                if approval.state == ApprovalState::Pending && through_caller {
                    return Ok(Asked::ThroughCaller(self.ask_caller(approval, trail)));
                }
                approval
            }
        };

        if approval.state == ApprovalState::Pending {
            let mut question = OpenQuestion { host: &self.host, id: Some(approval.id.clone()) };
            if !settings.via.contains(&Via::Queue) {
                return Err(nobody_to_ask(reason));
            }
            self.host.announce_held(&approval);
            let until = resumed.waiting_since.unwrap_or_else(Instant::now) + settings.wait;
            while approval.state == ApprovalState::Pending
                && Instant::now() < until
                && !self.host.0.stopping.is_cancelled()
            {
                tokio::time::sleep(POLL).await;
                approval = self.host.store().approval(&approval.id).await?;
                // A twin of this call was cancelled, and took the question that they shared with it.
                if approval.state == ApprovalState::Withdrawn {
                    approval = hold().await?;
                    question.id = Some(approval.id.clone());
                }
            }
            question.id = None;
        }
        trail.record.approval = Some(Box::new(recorded(&approval)));
        conclude(approval, reason).map(Asked::Given)
    }

    /// The approval that this round comes back to, with the caller's answer applied. `None` in a first round, and
    /// when the call is no longer the one that was asked about.
    async fn answered(&self, binding: Digest, resumed: &mut Resumed) -> Flow<Option<Approval>> {
        let Some(Waiting::Approval { id, .. }) = resumed.waiting() else { return Ok(None) };
        let store = self.host.store();
        let approval = store.approval(id).await?;
        if approval.binding != binding {
            store.withdraw(id).await?;
            return Ok(None);
        }
        if approval.state != ApprovalState::Pending {
            return Ok(Some(approval));
        }
        let via = if self.caller.in_person { &self.caller.face } else { "client" };
        let answer = std::mem::take(&mut resumed.answer);
        match self.host.answer(&approval.id, answer, via).await {
            // Someone else answered first.
            Err(crate::Error::Store(hostward_store::Error::Settled { .. })) => {}
            Err(crate::Error::Store(error)) => return Err(error.into()),
            Err(error) => return Err(Stop::denied("approval", error.to_string())),
            Ok(()) => {}
        }
        Ok(Some(store.approval(&approval.id).await?))
    }

    fn ask_caller(&self, approval: Approval, trail: &mut Trail) -> Step {
        trail.record.status = Status::NeedsInput;
        trail.record.approval = Some(Box::new(recorded(&approval)));
        let waiting = Waiting::Approval {
            id: approval.id.clone(),
            nonce: hostward_store::random_id(),
            asked: SystemTime::now(),
        };
        Step::Approve(Box::new(approval), Continuation::new(trail, &self.snapshot, waiting))
    }

    /// What an approval is good for: this principal, context, definition and arguments.
    fn binding(&self) -> Digest {
        let (key, subject) = (&self.memory.key, &self.subject);
        let definition = subject.tool().map_or(&[][..], |tool| tool.digest());
        let arguments = json::canonical(&self.shown_arguments());
        let server = subject.server().name.as_str();
        let [a, b, c, d, e, f] =
            [&key.principal, &key.id, server, subject.method(), subject.upstream_name(), &arguments]
                .map(str::as_bytes);
        self.host.store().keys().hash("approval", &[a, b, c, d, e, f, definition])
    }

    fn question(&self, reason: &Reason, call: &str) -> Question {
        Question {
            call: call.to_owned(),
            server: self.subject.server().name.to_string(),
            tool: self.subject.upstream_name().to_owned(),
            arguments: self.shown_arguments().to_string(),
            rule: reason.id().to_owned(),
            reason: reason.why(),
            targets: self.targets(),
            scopes: self
                .grantable(reason)
                .iter()
                .filter_map(|scope| serde_json::to_value(scope).ok())
                .collect(),
        }
    }

    /// Whom or what the call reaches, and where each came from.
    pub(super) fn targets(&self) -> Vec<Target> {
        let situation = self.situation();
        let describe = |call: &hostward_rules::decide::Call<'_>| {
            let targets = call.targets().into_iter().chain(call.links());
            let described = targets.map(|target| Target {
                origin: situation.origin(call, &target).to_string(),
                kind: if target.is_link { "link".into() } else { target.kind.to_string() },
                argument: target.argument,
                value: target.value,
            });
            described.collect()
        };
        self.as_judged(describe).unwrap_or_default()
    }

    /// The scopes in which a timed grant would have spared this question.
    fn grantable(&self, reason: &Reason) -> Vec<Scope> {
        let mut scopes = self.as_judged(|call| Scope::offers(call, &self.situation())).unwrap_or_default();
        scopes.retain(|scope| {
            let grant = Grant {
                server: self.subject.server().name.to_string(),
                tool: self.subject.upstream_name().to_owned(),
                scope: scope.clone(),
                expires: SystemTime::now() + self.snapshot.config.approvals.expires,
            };
            matches!(self.verdict(*reason == Reason::OutcomeUnknown, &[grant]), Verdict::Allow(_))
        });
        scopes
    }
}

/// A question that is withdrawn if its call goes away.
struct OpenQuestion<'a> {
    host: &'a Host,
    id: Option<String>,
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        if let Some(id) = self.id.take() {
            self.host.withdraw(id);
        }
    }
}

fn conclude(approval: Approval, reason: &Reason) -> Flow<Consent> {
    let (rule, why) = match approval.state {
        ApprovalState::Approved => return Ok(Consent { id: approval.id, binding: approval.binding }),
        ApprovalState::Pending => {
            let sentence = format!(
                "Held by the rule `{}`: {}. Nothing was sent. Ask the user to answer approval {} in `hostward \
                 approvals list` or the console, then repeat this call with the same arguments.",
                reason.id(),
                reason.why(),
                approval.id
            );
            return Err(Stop::Refused { outcome: Outcome::Pending, rule: reason.id(), sentence });
        }
        ApprovalState::Denied => ("approval-denied", "a person declined this call. Do not repeat it"),
        ApprovalState::Expired => {
            ("approval-expired", "its approval has expired. Repeat the call to ask again")
        }
        ApprovalState::Spent | ApprovalState::Withdrawn => return Err(approval_gone()),
    };
    Err(Stop::denied(rule, format!("Refused by the rule `{rule}`: {why}.")))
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

fn is_denied(approval: &Approval) -> bool {
    approval.state == ApprovalState::Denied
}

fn recorded(approval: &Approval) -> Approved {
    let (by, via) = approval.answer.clone().map(|answer| (answer.by, answer.via)).unwrap_or_default();
    Approved { id: approval.id.clone(), by, via }
}
