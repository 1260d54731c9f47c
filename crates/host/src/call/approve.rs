//! The approve step: getting a person's answer about one exact request.

use std::time::{Duration, SystemTime};

use hostward_content::visible_line;
use hostward_judge::{Action, Origin, Reason, Verdict};
use hostward_rules::config::Via;
use hostward_rules::targets::Target;
use hostward_store::{
    Approval, ApprovalState, Approved, Basis, Digest, Hold, OperationState, Question, Status,
};
use hostward_wire::Capabilities;
use serde_json::json;

use super::{Call, Continuation, Input, Resumed, Step, Waiting, bind, decide, form, journal, replaced};
use crate::audit::AuditEntry;
use crate::permit::{Authorized, Judged, Shown};
use crate::refusal::{Flow, Refusal, Stop};
use crate::{Actor, Answer, Error, Host, Released, details, remember};

/// The answer may be given in another process, so a waiting call can only look again.
pub(super) const POLL: Duration = Duration::from_millis(100);

/// Ends the reason of every question whose approval opens a host, whichever rule asked.
const OPENS_HOST: &str = ". Approving opens the URL's host and port to this server until the call ends, or for as \
    long as that is remembered, and the server can then do anything there";

#[expect(clippy::large_enum_variant, reason = "the large one is the usual one, and is unpacked at once")]
pub(super) enum Approving {
    Authorized(Authorized),
    /// The question goes to the person through the caller.
    Ask(Step),
    /// It has been answered, or something has changed while it waited, so it must be judged again.
    Again,
}

pub(super) async fn approve(
    call: &Call,
    judged: Judged,
    resumed: &mut Resumed,
    entry: &mut AuditEntry,
) -> Flow<Approving> {
    if let Some(approval) = resumed.round().and_then(|round| round.approval.clone()) {
        entry.record.approval = Some(approval);
    }
    let waited = resumed.asked().or(resumed.announced.as_ref());
    if let Some(id) = waited.filter(|_| resumed.doubt.is_none()) {
        Box::pin(check_not_done(call, id)).await?;
    }
    let is_granted = matches!(judged.verdict().reason(), Reason::Granted { .. } | Reason::InProject { .. })
        || !judged.shown().opens.is_empty();
    let was_asked = waited.is_some() || is_granted && resumed.round().is_none();
    match judged.verdict() {
        Verdict::Ask(_) => Box::pin(Asking::new(call, judged, resumed, entry).ask()).await,
        _ if was_asked => Box::pin(Asking::new(call, judged, resumed, entry).no_longer_needed()).await,
        _ => Ok(Approving::Authorized(judged.without_approval()?)),
    }
}

/// A request that was held because the same write may have run is no new write once that turns out to have run.
async fn check_not_done(call: &Call, approval: &str) -> Flow<()> {
    let store = call.host.store();
    let approval = store.approval(approval).await?;
    match approval.question.basis.doubt.filter(|_| approval.state == ApprovalState::Withdrawn) {
        Some(id)
            if matches!(
                store.operation(&id).await?.state,
                OperationState::Done | OperationState::Superseded
            ) =>
        {
            Err(Refusal::AlreadyDone.into())
        }
        _ => Ok(()),
    }
}

/// For a request that has no rounds, and so no way to put a form to its caller.
pub(crate) async fn approve_in_queue(
    call: &Call,
    judged: Judged,
    entry: &mut AuditEntry,
) -> Flow<Authorized> {
    if !matches!(judged.verdict(), Verdict::Ask(_)) {
        return Ok(judged.without_approval()?);
    }
    let resumed = &mut Resumed::default();
    let mut asking = Asking::new(call, judged, resumed, entry);
    if !call.snapshot.config.approvals.via.contains(&Via::Queue) {
        return Err(Refusal::NobodyToAsk(asking.reason()).into());
    }
    let approval = loop {
        let held = asking.standing_or_new().await?;
        let approval = asking.wait_in_queue(held, false).await?;
        // An identical request was cancelled, which withdrew the question that they shared.
        if approval.state != ApprovalState::Withdrawn {
            break approval;
        }
        asking.resumed.yields = true;
    };
    if approval.state == ApprovalState::Approved && call.is_reloaded() {
        return Err(Refusal::Reloaded(asking.reason()).into());
    }
    asking.conclude(approval)
}

/// One request, while a person is asked about it.
struct Asking<'a> {
    call: &'a Call,
    judged: Judged,
    binding: Digest,
    /// When the wait for a person began.
    since: SystemTime,
    resumed: &'a mut Resumed,
    entry: &'a mut AuditEntry,
}

impl<'a> Asking<'a> {
    fn new(call: &'a Call, judged: Judged, resumed: &'a mut Resumed, entry: &'a mut AuditEntry) -> Self {
        let binding = judged.shown().binding(call.host.store().keys(), &call.context.key.id);
        let since = *resumed.waiting_since.get_or_insert_with(|| call.host.now());
        Self { binding, since, call, judged, resumed, entry }
    }

    /// Tries the channels in the order of `via`. A person at a terminal is asked there first in any case.
    async fn ask(mut self) -> Flow<Approving> {
        let (call, via) = (self.call, &self.call.snapshot.config.approvals.via);
        let has_queue = via.contains(&Via::Queue);
        let in_person = call.caller.in_person && !via.is_empty();
        let has_form = via.contains(&Via::Client)
            && call.caller.capabilities.contains(Capabilities::FORM)
            && form::fits(&self.question())
            && !bind::holds_dropped_text(call, &self.judged.facts().arguments).await?;
        if !in_person && !has_form && !has_queue {
            return Err(Refusal::NobodyToAsk(self.reason()).into());
        }
        let earlier = self.resumed.open.take().filter(|open| open.binding == Some(self.binding));
        let mut open =
            earlier.unwrap_or_else(|| OpenQuestion { host: call.host.clone(), binding: Some(self.binding) });
        let mut approval = self.standing_or_new().await?;
        let can_ask_caller = (in_person || has_form) && self.resumed.asked() != Some(&approval.id);
        let caller_is_first = can_ask_caller && (in_person || via.first() == Some(&Via::Client));
        let waits = approval.state == ApprovalState::Pending && has_queue && !caller_is_first;
        if waits {
            approval = self.wait_in_queue(approval, true).await?;
        }
        let is_pending = approval.state == ApprovalState::Pending;
        self.resumed.yields = approval.state == ApprovalState::Withdrawn;
        if self.resumed.yields || is_pending && waits && self.has_time() {
            self.resumed.open = Some(open);
            return Ok(Approving::Again);
        }
        if is_pending && !can_ask_caller && !has_queue {
            return Err(Refusal::NobodyToAsk(self.reason()).into());
        }
        open.binding = None;
        if is_pending {
            call.host.leave_question(&approval, self.judged.facts());
        }
        if is_pending && can_ask_caller {
            return Ok(Approving::Ask(self.ask_caller(approval)));
        }
        if waits && !is_pending {
            self.resumed.queued = Some(approval.id);
            return Ok(Approving::Again);
        }
        self.go_on(approval)
    }

    /// A request that was asked about may be allowed by now, as when the answer came with a grant. That answer still
    /// counts: a refusal holds, and an approval is spent, so that it cannot carry the request a second time.
    async fn no_longer_needed(mut self) -> Flow<Approving> {
        if let Some(open) = self.resumed.open.as_mut().filter(|open| open.binding == Some(self.binding)) {
            open.binding = None;
        }
        match self.standing().await? {
            Some(open) if open.state == ApprovalState::Pending => {
                self.call.host.store().withdraw(&open.id).await?;
            }
            Some(answered) if answered.state != ApprovalState::Expired => {
                self.note(&answered);
                return self.go_on(answered);
            }
            _ => {}
        }
        Ok(Approving::Authorized(self.judged.without_approval()?))
    }

    /// An approved request is sent only under the files that are in force.
    fn go_on(self, approval: Approval) -> Flow<Approving> {
        if approval.state == ApprovalState::Approved && self.call.is_reloaded() {
            return Ok(Approving::Again);
        }
        self.conclude(approval).map(Approving::Authorized)
    }

    fn conclude(self, approval: Approval) -> Flow<Authorized> {
        if approval.state == ApprovalState::Pending {
            return Err(self.postponed(Refusal::Held(self.reason(), approval.id)));
        }
        let call = self.call;
        self.judged.with_approval(approval, call.host.store().keys(), &call.context.key.id)
    }

    /// `refusal` says that nothing was sent and asks for a repeat. That is untrue once the server waits for answers.
    fn postponed(&self, refusal: Refusal) -> Stop {
        let Some(round) = self.resumed.round() else { return refusal.into() };
        if self.resumed.can_be_repeated {
            return Refusal::AnswersHeld(Box::new(refusal)).into();
        }
        withdraw_in_background(&self.call.host, self.binding);
        let cause = Stop::failed(
            "The server asked a question, and the answer was not approved in time. The call was given up where it stood.",
        );
        match round.operation.clone() {
            Some((operation, _)) => Refusal::OutcomeUnknown { operation, cause }.into(),
            None => cause,
        }
    }

    async fn standing_or_new(&mut self) -> Flow<Approval> {
        let approval = match self.standing().await? {
            Some(standing) if self.is_outdated(&standing) => {
                self.call.host.store().withdraw(&standing.id).await?;
                self.hold().await?
            }
            Some(standing) => standing,
            None => self.hold().await?,
        };
        self.note(&approval);
        Ok(approval)
    }

    /// Whether a question was put before something happened that whoever answers it must know.
    fn is_outdated(&self, standing: &Approval) -> bool {
        let (reason, asked) = (self.judged.verdict().reason(), &standing.question);
        let is_warning = matches!(reason, Reason::OutcomeUnknown | Reason::Drifted);
        match standing.state {
            ApprovalState::Pending | ApprovalState::Approved if is_warning && asked.rule != reason.id() => {
                true
            }
            // Its reason and its choices would be untrue. One of an earlier release has no basis to compare.
            ApprovalState::Pending if !self.resumed.yields && asked.basis != Basis::default() => {
                asked.rule != reason.id() || asked.basis != self.basis()
            }
            _ => false,
        }
    }

    /// The approval that this request was asked under, else any that an identical request left.
    async fn standing(&mut self) -> Flow<Option<Approval>> {
        let (store, answer) = (self.call.host.store(), std::mem::take(&mut self.resumed.answer));
        if let Some(id) = self.resumed.asked() {
            let approval = store.approval(id).await?;
            if approval.binding != self.binding {
                // A bound value or the definition has changed, so the question was about another call.
                store.withdraw(id).await?;
            } else if approval.state != ApprovalState::Withdrawn {
                return self.apply(answer, &approval).await.map(Some);
            }
            // A form cannot always be taken back, and a refusal in it counts all the same.
            if matches!(answer, Answer::Deny { .. }) {
                return Err(Refusal::ApprovalDenied.into());
            }
        }
        // A denial stands for repeats of the call, unless the person is there to be asked again.
        let standing = store.approval_for(self.binding).await?;
        Ok(standing.filter(|standing| !self.call.caller.in_person || standing.state != ApprovalState::Denied))
    }

    /// Stores the caller's answer. If someone else answered first, only a refusal overrides theirs.
    async fn apply(&self, answer: Answer, held: &Approval) -> Flow<Approval> {
        let (host, caller, id) = (&self.call.host, &self.call.caller, &held.id);
        let answer = answer.as_offered(&held.question);
        let (refused, via) =
            (matches!(answer, Answer::Deny { .. }), if caller.in_person { &caller.face } else { "client" });
        match host.operator().answer(id, answer, via).await {
            Ok(()) | Err(Error::Store(hostward_store::Error::Settled { .. })) => {}
            Err(Error::Store(error)) => return Err(error.into()),
            Err(error) => return Err(Refusal::Approval(error.to_string()).into()),
        }
        let approval = host.store().approval(id).await?;
        if refused && approval.state == ApprovalState::Approved {
            host.operator().overrule(&approval, Actor { name: &caller.principal.name, via }).await?;
            return Ok(Approval { state: ApprovalState::Denied, answer: None, ..approval });
        }
        Ok(approval)
    }

    async fn hold(&self) -> Flow<Approval> {
        let (call, facts) = (self.call, self.judged.facts());
        let (context, ttl) = (call.context.key.clone(), call.snapshot.config.approvals.expires);
        let write = (call.subject.is_write() && facts.action == Action::Call)
            .then(|| journal::identity(call, &facts.arguments));
        let hold = Hold { context, binding: self.binding, write, question: self.question(), ttl };
        Ok(call.host.store().hold(hold).await?)
    }

    /// Gives the approval once it has been answered or withdrawn, or as it stands when `wait` is over. If it `wakes`,
    /// also when a reload or a new grant may have changed the verdict.
    async fn wait_in_queue(&mut self, mut approval: Approval, wakes: bool) -> Flow<Approval> {
        let (call, store) = (self.call, self.call.host.store());
        if approval.state == ApprovalState::Pending
            && self.resumed.announced.replace(approval.id.clone()).as_ref() != Some(&approval.id)
        {
            announce(call, &approval);
        }
        while approval.state == ApprovalState::Pending && self.has_time() {
            tokio::time::sleep(POLL).await;
            if !store.is_pending(&approval.id).await? {
                approval = store.approval(&approval.id).await?;
                self.note(&approval);
            }
            let is_granted = match call.context.loaded.filter(|_| wakes) {
                Some(since) => store.has_grant_after(&call.caller.principal.name, since).await?,
                None => false,
            };
            if is_granted || wakes && call.is_reloaded() {
                break;
            }
        }
        Ok(approval)
    }

    fn has_time(&self) -> bool {
        let host = &self.call.host;
        host.elapsed(self.since) < self.call.snapshot.config.approvals.wait && !host.0.stopping.is_cancelled()
    }

    fn basis(&self) -> Basis {
        let (subject, doubt) = (&self.call.subject, self.resumed.doubt.clone());
        let tool = subject.tool().map(|tool| tool.rule.name.as_str());
        Basis { doubt, ..self.call.snapshot.basis(subject.server(), tool) }
    }

    fn ask_caller(self, approval: Approval) -> Step {
        self.entry.record.status = Status::NeedsInput;
        let waiting = Waiting::Approval {
            id: approval.id.clone(),
            binding: approval.binding,
            nonce: hostward_store::random_id(),
            asked: self.call.host.now(),
            answering: self.resumed.answering(),
        };
        Step::Approve(Box::new(approval), Continuation::new(self.call, self.entry, waiting))
    }

    fn question(&self) -> Question {
        let (rules, facts, reason) = (self.call.rules(), self.judged.facts(), self.judged.verdict().reason());
        let arguments = match self.judged.shown().answers() {
            // Without their keys, which the server chose.
            Some(answers) => json!({
                "arguments": self.judged.shown().arguments(),
                "answers to the server's questions": answers.values().collect::<Vec<_>>(),
            }),
            None => self.judged.shown().arguments(),
        };
        let basis = self.basis();
        Question {
            call: self.entry.call().to_owned(),
            server: facts.subject.server.clone(),
            tool: facts.subject.name.clone(),
            arguments: arguments.to_string(),
            effect: match self.call.subject.contract() {
                Some(contract) => contract.effect.map(|effect| effect.to_string()),
                None => Some("read".to_owned()),
            },
            does: self.call.subject.tool().and_then(|tool| tool.rule.does.clone()),
            replaces: replaced::text(self.call, &facts.arguments),
            rule: reason.id().to_owned(),
            reason: reason.why() + if self.judged.shown().opens.is_empty() { "" } else { OPENS_HOST },
            targets: rules.targets(facts).into_iter().map(shown_target).collect(),
            scopes: rules.grantable(facts).iter().map(|scope| json!(scope)).collect(),
            offers: remember::offers(&rules, facts, &self.call.context.key.id, basis.project.as_deref()),
            basis,
        }
    }

    fn reason(&self) -> Reason {
        self.judged.verdict().reason().clone()
    }

    fn note(&mut self, approval: &Approval) {
        let (by, via) = approval.answer.clone().map(|answer| (answer.by, answer.via)).unwrap_or_default();
        self.entry.record.approval = Some(Box::new(Approved { id: approval.id.clone(), by, via }));
        details::asked(&mut self.entry.record, &approval.question.reason, &approval.question.targets);
    }
}

/// What an approval of the call's first round is bound to.
pub(super) fn first_binding(call: &Call, input: &Input) -> Digest {
    let facts = &decide::facts(call, &Input { action: Action::Call, ..input.clone() });
    Shown { facts, tool: call.subject.tool().map(|tool| &**tool), opens: &call.rules().hosts_to_open(facts) }
        .binding(call.host.store().keys(), &call.context.key.id)
}

pub(crate) fn shown_target((target, origin): (Target, Origin)) -> hostward_store::Target {
    let kind = if target.is_link { "link".into() } else { target.kind.to_string() };
    hostward_store::Target {
        argument: target.argument,
        kind,
        value: target.value,
        origin: origin.to_string(),
    }
}

/// Takes back the open question about a request, or its unused approval. A denial stands.
pub(super) async fn withdraw(host: &Host, binding: Digest) -> hostward_store::Result<()> {
    match host.store().approval_for(binding).await? {
        Some(open) if open.state != ApprovalState::Denied => host.store().withdraw(&open.id).await.map(drop),
        _ => Ok(()),
    }
}

pub(super) fn withdraw_in_background(host: &Host, binding: Digest) {
    let owned = host.clone();
    host.spawn_tracked(async move {
        if let Err(error) = withdraw(&owned, binding).await {
            tracing::warn!("an approval could not be withdrawn: {error}");
        }
    });
}

/// The call never waits for a notice, and is held all the same if one fails.
fn announce(call: &Call, approval: &Approval) {
    let Approval { id, question: Question { server, tool, .. }, .. } = approval;
    tracing::warn!(
        "a call of {} on \"{server}\" is held. Read it with `hostward approvals list`, then run `hostward approvals \
         approve {id}`",
        visible_line(tool)
    );
    if let Some(notify) = &call.caller.notify {
        Released::held(&call.caller, id).into_iter().for_each(|(method, notice)| notify(method, notice));
    }
    let (snapshot, store, approval) = (call.snapshot.clone(), call.host.store().clone(), approval.clone());
    call.host.spawn_tracked(async move {
        let webhook = snapshot.config.approvals.webhook.as_ref().map(|url| snapshot.expand(url));
        hostward_notify::announce(&snapshot.config, webhook, &store, &approval).await;
    });
}

/// A question that is withdrawn if its call goes away. It is known by its binding, since a call can be cancelled
/// before the store has told it the id.
pub(super) struct OpenQuestion {
    host: Host,
    binding: Option<Digest>,
}

impl Drop for OpenQuestion {
    fn drop(&mut self) {
        if let Some(binding) = self.binding {
            withdraw_in_background(&self.host, binding);
        }
    }
}
