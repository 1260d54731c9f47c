//! The one decision: whether a request runs, needs a person, or is refused. No I/O.
//!
//! The host gathers [`Facts`] and calls [`judge`]. So do `explain` and the tests, which need no connection.
//!
//! This crate is internal to Hostward, and any release may change its API. Programs use the `hostward` crate.

mod answers;
mod context;
mod editor;
mod facts;
mod grant;
mod local;
mod outlook;
mod policy;
mod protection;
mod reason;
mod remedy;
mod remember;
mod rules;
mod sql;
mod tool;

use hostward_content::{Masker, Trust};
use hostward_rules::config::{Access, Mode};

pub use context::{Context, Fact, Origin};
pub use editor::EditorStep;
pub use facts::{Action, Facts, Handles, Kind, Principal, Subject, TaskStep};
pub use grant::{Grant, Named, Scope};
pub use local::{Footprint, Place, Uncopied, Unmet};
pub use outlook::{Offered, Outlook};
pub use policy::Policy;
pub use protection::Protection;
pub use reason::Reason;
pub use rules::Rules;

use self::rules::Case;
use self::tool::ToolCall;

/// What the rules say about a request.
#[must_use]
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    /// It runs.
    Allow(Reason),
    /// It runs only if a person approves it.
    Ask(Reason),
    /// It does not run.
    Deny(Reason),
}

/// Judges one request. The first rule that matches decides, in the order of the table in the manual.
pub fn judge(rules: &Rules<'_>, facts: &Facts) -> Verdict {
    let Some(case) = rules.case(facts) else { return Verdict::Deny(Reason::AccessDeny) };
    let is_hosts_own = facts.action == Action::ReadBack;
    if case.access == Access::Deny && !is_hosts_own {
        return Verdict::Deny(Reason::AccessDeny);
    }
    let mut sent = facts.answers.values().chain([facts.arguments.as_value()]);
    // In later rounds the keys of the answers are the server's own.
    let mut callers_keys = facts.answers.keys().filter(|_| facts.action == Action::Call);
    if sent.any(|value| rules.masker.contains_secret(value))
        || callers_keys.any(|key| rules.masker.finds(key))
    {
        return Verdict::Deny(Reason::Secret);
    }
    let verdict = match facts.action {
        Action::Call | Action::Complete { .. } | Action::Subscribe => request(&case),
        // All rounds of a call share one approval, but a denial holds in every round.
        Action::Resume => match request(&case) {
            Verdict::Ask(question) => Verdict::Allow(Reason::Resumed(Box::new(question))),
            verdict => verdict,
        },
        // The call that became the task has been judged, and its arguments are not at hand.
        Action::Task { .. } if rules.policy.could_use(&facts.principal, case.for_policy()) => {
            Verdict::Allow(Reason::Task)
        }
        Action::Task { .. } => Verdict::Deny(Reason::NoPermit),
        Action::ReadBack if case.tool.as_ref().is_some_and(|tool| tool.is_read()) => {
            Verdict::Allow(Reason::Read)
        }
        Action::ReadBack => Verdict::Deny(Reason::NoEffect),
        Action::Editor(ref step) => editor::judge(&case, step),
    };
    match verdict {
        Verdict::Allow(_) => answers::question(&case).map_or(verdict, |question| case.ask(question)),
        verdict => verdict,
    }
}

/// A request for a tool, a resource or a prompt, by its arguments and the policy.
fn request(case: &Case<'_>) -> Verdict {
    let verdict = match case.tool_call() {
        Some(call) => tool_call(&call),
        None => by_access(case.access).unwrap_or_else(|| read(case)),
    };
    match case.ruling() {
        Some(ruling) => policy::tighten(verdict, ruling),
        None => verdict,
    }
}

fn tool_call(call: &ToolCall<'_>) -> Verdict {
    let (rule, facts) = (call.rule, call.case.facts);
    if !rule.is_read() && Masker::contains_marker(facts.arguments.as_value()) {
        return Verdict::Deny(Reason::MaskMarker);
    }
    let resolve = |path: &_| facts.resolved(path);
    if let Err(violation) = rule.constraints.iter().try_for_each(|it| it.check(&facts.arguments, &resolve)) {
        return Verdict::Deny(Reason::Constraint(violation));
    }
    // Ahead of `access = "ask"`, so that whoever is asked learns that the write may already have happened.
    if facts.outcome_unknown {
        return Verdict::Ask(Reason::OutcomeUnknown);
    }
    if facts.drifted && !rule.is_read() {
        return Verdict::Ask(Reason::Drifted);
    }
    let verdict = by_access(rule.access).unwrap_or_else(|| {
        let flow = call.flow().or_else(|question| call.remembered(question));
        flow.map_or_else(|question| call.case.ask(question), Verdict::Allow)
    });
    // Only a person widens a sandbox: neither `access = "allow"`, a timed grant nor observe mode does.
    match (verdict, call.closed_targets().iter().find(|(_, host)| !call.is_open(host))) {
        (Verdict::Allow(_), Some((target, _))) => Verdict::Ask(Reason::OpenHost((*target).clone())),
        (verdict, _) => verdict,
    }
}

/// A URI that the caller composed is an argument. One that the server listed is not.
fn read(case: &Case<'_>) -> Verdict {
    let has_arguments = match case.facts.subject.kind {
        Kind::Resource { listed } => !listed,
        _ => !case.facts.arguments.is_empty(),
    };
    if has_arguments && case.could_reveal_a_secret() {
        return case.ask(Reason::AfterSecret);
    }
    Verdict::Allow(Reason::Read)
}

fn by_access(access: Access) -> Option<Verdict> {
    match access {
        Access::Deny => Some(Verdict::Deny(Reason::AccessDeny)),
        Access::Ask => Some(Verdict::Ask(Reason::AccessAsk)),
        Access::Allow => Some(Verdict::Allow(Reason::AccessAllow)),
        Access::Auto => None,
    }
}

impl Case<'_> {
    /// The verdict of a flow rule that asks, which observe mode waives.
    fn ask(&self, question: Reason) -> Verdict {
        match self.rules.config.mode {
            Mode::Enforce => Verdict::Ask(question),
            Mode::Observe => Verdict::Allow(Reason::Observed(Box::new(question))),
        }
    }

    /// Whether text that is sent to this server could hold another server's secret, on a third party's orders.
    fn could_reveal_a_secret(&self) -> bool {
        self.facts.is_tainted()
            && self.server.boundary.trust == Trust::Untrusted
            && self.facts.secret_sources().any(|source| source != self.server.name.as_str())
    }
}

impl Verdict {
    /// The rule that decided.
    pub fn reason(&self) -> &Reason {
        let (Self::Allow(reason) | Self::Ask(reason) | Self::Deny(reason)) = self;
        reason
    }

    /// `allow`, `ask` or `deny`.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Allow(_) => "allow",
            Self::Ask(_) => "ask",
            Self::Deny(_) => "deny",
        }
    }
}
