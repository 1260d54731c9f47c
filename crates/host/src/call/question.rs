//! What a person is asked about a call, and what their answer is bound to.

use std::time::SystemTime;

use hostward_rules::decide::{Grant, Reason, Scope, Verdict};
use hostward_store::{Digest, Question, Target};
use hostward_wire::json;

use super::Call;

impl Call {
    /// What an approval is good for: this principal, context, definition and arguments.
    pub(super) fn binding(&self) -> Digest {
        let (key, subject) = (&self.memory.key, &self.subject);
        let definition = subject.tool().map_or(&[][..], |tool| tool.digest());
        let arguments = json::canonical(&self.shown_arguments());
        let server = subject.server().name.as_str();
        let [a, b, c, d, e, f] =
            [&key.principal, &key.id, server, subject.method(), subject.upstream_name(), &arguments]
                .map(str::as_bytes);
        self.host.store().keys().hash("approval", &[a, b, c, d, e, f, definition])
    }

    pub(super) fn question(&self, reason: &Reason, call: &str) -> Question {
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
