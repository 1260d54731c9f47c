//! Putting a call to the rules.

use std::slice;

use hostward_content::Trust;
use hostward_rules::decide::{self, Grant, Reason, Ruling, Situation, Verdict};
use hostward_rules::pins::Change;

use super::{Call, Flow, Stop, Subject, Trail};

impl Call {
    /// Denies what the policy would never permit this caller. No server is started for such a call, and no other
    /// rule gets to describe the tool in its refusal.
    pub(super) fn screen(&self) -> Flow<()> {
        if self.snapshot.policy.could_use(&self.caller.principal, self.subject.for_policy()) {
            return Ok(());
        }
        Err(match self.ruling() {
            Some(Ruling::Forbid(policy)) => Reason::PolicyForbid(policy).into(),
            _ => Reason::NoPermit.into(),
        })
    }

    /// Stops a call that is denied, and gives any other verdict.
    pub(super) async fn decide(&mut self, outcome_unknown: bool, trail: &mut Trail) -> Flow<Verdict> {
        if self.depends_on_context() {
            self.memory.recall().await?;
        }
        let verdict = self.verdict(outcome_unknown, &self.memory.grants);
        let waived = verdict.reason().would_have_asked();
        trail.record.rule = waived.unwrap_or(verdict.reason()).id().to_owned();
        trail.record.observed_only = waived.is_some();
        trail.record.verdict = Some(match verdict {
            Verdict::Deny(reason) => return Err(reason.into()),
            Verdict::Ask(_) | Verdict::Allow(Reason::Observed(_)) => hostward_store::Verdict::Ask,
            Verdict::Allow(_) => hostward_store::Verdict::Allow,
        });
        if *verdict.reason() == Reason::Granted {
            let covers = |grant| *self.verdict(false, slice::from_ref(grant)).reason() == Reason::Granted;
            let covering =
                self.memory.grants.iter().zip(&self.memory.givers).find(|(grant, _)| covers(grant));
            trail.record.approval = covering.map(|(_, giver)| Box::new(giver.clone()));
        }
        Ok(verdict)
    }

    /// All that a context can change about a read is whether it might carry a secret away.
    fn depends_on_context(&self) -> bool {
        self.subject.is_write()
            || (self.snapshot.has_confidential
                && !self.arguments.is_empty()
                && self.subject.server().boundary.trust == Trust::Untrusted)
    }

    pub(super) fn verdict(&self, outcome_unknown: bool, grants: &[Grant]) -> Verdict {
        let situation = Situation { grants, ..self.situation() };
        let verdict = match &self.subject {
            Subject::Tool(_) => self
                .as_judged(|call| decide::decide(&decide::Call { outcome_unknown, ..*call }, &situation))
                .unwrap_or(Verdict::Deny(Reason::AccessDeny)),
            Subject::Resource { server, uri, rule } => {
                let composed = self.upstream.resources.mention(uri).is_none();
                decide::decide_read(server, rule.access, composed, &situation)
            }
            Subject::Prompt { prompt, rule } => {
                decide::decide_read(&prompt.server, rule.access, !self.arguments.is_empty(), &situation)
            }
        };
        match self.ruling() {
            Some(ruling) => verdict.with_policy(&ruling),
            None => verdict,
        }
    }

    /// What the policy file says, if there is one.
    pub(super) fn ruling(&self) -> Option<Ruling> {
        let tainted = self.memory.context.is_tainted() || self.carried.is_some();
        self.snapshot.policy.judge(
            &self.caller.principal,
            self.subject.for_policy(),
            &self.arguments,
            tainted,
        )
    }

    pub(super) fn situation(&self) -> Situation<'_> {
        self.memory.situation(&self.snapshot)
    }

    /// Gives `judge` the call as the rules see it. `None` for a resource or a prompt.
    pub(super) fn as_judged<T>(&self, judge: impl FnOnce(&decide::Call<'_>) -> T) -> Option<T> {
        let secret_handles: Vec<&str> = self.secret_handles.iter().map(String::as_str).collect();
        Some(judge(&decide::Call {
            carries_handle: self.carried.is_some(),
            secret_handles: &secret_handles,
            drifted: self.change == Change::Prose,
            ..decide::Call::new(&self.subject.tool()?.rule, &self.arguments)
        }))
    }

    /// Counts the call against its server's `rate`.
    pub(super) fn take_turn(&self) -> Flow<()> {
        self.upstream.take_turn().map_err(|wait| {
            let (server, seconds) = (&self.subject.server().name, wait.as_secs() + 1);
            let sentence = format!(
                "Refused by the rule `rate`: server \"{server}\" has had all the calls that its rate allows. Try \
                 again in {seconds} s."
            );
            Stop::denied("rate", sentence)
        })
    }
}
