//! The decide step: gathering the facts of a request, and putting them to the judge.

use hostward_content::Trust;
use hostward_judge::{Action, Facts, Kind, Reason, Rules, TaskStep, Verdict, judge};
use hostward_rules::Arguments;

use super::{Call, Input, Subject};
use crate::audit::AuditEntry;
use crate::files;
use crate::hooks::words;
use crate::permit::Judged;
use crate::refusal::{Flow, Refusal};
use crate::remember::asks_about_hosts;

/// Stops a request that is denied.
pub(crate) async fn decide(
    call: &mut Call,
    input: &Input,
    drifted: bool,
    outcome_unknown: bool,
    entry: &mut AuditEntry,
) -> Flow<Judged> {
    if depends_on_context(call, input) {
        call.context.ensure_loaded().await?;
    }
    super::local::gather(call, input).await?;
    let mut facts = Facts { drifted, outcome_unknown, ..facts(call, input) };
    if call.context.key.is_an_editors() && call.subject.is_write() {
        let unvouched = words::unvouched(&call.rules(), &facts);
        Box::pin(words::confirm(&call.context.store, &call.context.key, unvouched, &mut facts.context))
            .await?;
        call.context.state = facts.context.clone();
    }
    let judged = Judged::new(&call.rules(), facts, call.subject.tool().cloned())?;
    entry.judged(judged.verdict());
    call.local.note(judged.verdict());
    Ok(judged)
}

/// The facts of a request whose definition is as pinned, and which was not sent before.
pub(super) fn facts(call: &Call, input: &Input) -> Facts {
    let Input { action, arguments, handles, answers } = input.clone();
    let kind = match &call.subject {
        Subject::Tool(_) => Kind::Tool,
        Subject::Prompt { .. } => Kind::Prompt,
        Subject::Resource { uri, .. } => {
            Kind::Resource { listed: call.upstream.resources.mention(uri).is_some() }
        }
        Subject::Template { .. } => Kind::Template,
    };
    let (server, name) = (call.subject.server().name.to_string(), call.subject.upstream_name().to_owned());
    let grants = call.snapshot.grants_for(&server, &call.context.key.id, &call.context.grants);
    let mut facts = Facts {
        principal: call.caller.principal.clone(),
        subject: hostward_judge::Subject { server, kind, name },
        action,
        arguments,
        answers,
        handles,
        drifted: false,
        outcome_unknown: false,
        paths: Default::default(),
        local: call.local.footprint.clone(),
        context: call.context.state.clone(),
        grants,
        now: call.host.now(),
    };
    facts.paths = call.rules().resolve_paths(&facts, &files::resolve);
    facts
}

/// Why the policy hides a subject from its caller. Any other reason could describe the subject.
pub(super) fn why_hidden(call: &Call, arguments: Option<Arguments>) -> Reason {
    let facts = arguments.map(|arguments| facts(call, &Input::new(Action::Call, arguments)));
    match facts.map(|facts| judge(&call.rules(), &facts)) {
        Some(Verdict::Deny(reason @ Reason::PolicyForbid(_))) => reason,
        _ => Reason::NoPermit,
    }
}

/// All that a context can change about anything but a write is whether it might carry a secret away.
fn depends_on_context(call: &Call, input: &Input) -> bool {
    let has_text = !input.arguments.is_empty() || !input.answers.is_empty();
    match input.action {
        Action::ReadBack
        | Action::Task { step: TaskStep::Get | TaskStep::Cancel | TaskStep::Subscribe, .. } => false,
        _ if call.subject.is_write() => true,
        // A read's host may have been remembered.
        _ if asks_about_hosts(call.subject.server())
            && call.subject.contract().is_some_and(|contract| !contract.targets.is_empty()) =>
        {
            true
        }
        _ => {
            call.snapshot.has_confidential
                && has_text
                && call.subject.server().boundary.trust == Trust::Untrusted
        }
    }
}

impl Call {
    pub(super) fn rules(&self) -> Rules<'_> {
        let snapshot = &self.snapshot;
        Rules {
            config: &snapshot.config,
            catalog: &self.catalog,
            policy: &snapshot.policy,
            masker: snapshot.masker_for(&self.subject.server().name),
        }
    }

    /// Counts a request against its server's `rate`.
    pub(crate) fn check_rate(&self) -> Flow<()> {
        let server = || self.subject.server().name.clone();
        self.upstream.check_rate().map_err(|wait| Refusal::Rate { server: server(), wait }.into())
    }
}
