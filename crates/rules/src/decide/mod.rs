//! The decision: whether one call runs, needs a person, or is refused.

mod context;
mod grant;
mod lookup;
mod reason;
mod remedy;
mod ruling;

use std::time::SystemTime;

pub use context::{Context, Fact, Origin};
pub use grant::{Grant, Scope};
use hostward_content::Trust;
pub use reason::Reason;
pub use ruling::Ruling;
use serde_json::{Map, Value};

use crate::config::{Access, Effect, Mode, Server, ToolRule};
use crate::constraints::PathResolver;
use crate::targets::{Target, Vouch, links};

/// What the rules say about a call.
#[must_use]
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    /// It runs. In observe mode the reason may be [`Reason::Observed`], which holds the waived question.
    Allow(Reason),
    /// It runs only if a person approves it.
    Ask(Reason),
    /// It does not run.
    Deny(Reason),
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

    fn under(self, mode: Mode) -> Self {
        match self {
            Self::Ask(question) if mode == Mode::Observe => Self::Allow(Reason::Observed(Box::new(question))),
            verdict => verdict,
        }
    }
}

/// One tool call, exactly as it would be sent.
#[derive(Debug, Clone, Copy)]
pub struct Call<'a> {
    /// What the config says about the tool.
    pub rule: &'a ToolRule,
    /// The arguments, with handles expanded.
    pub arguments: &'a Map<String, Value>,
    /// Whether a handle was expanded in them. The call is then judged as tainted.
    pub carries_handle: bool,
    /// The servers that returned the secret ones among those handles.
    pub secret_handles: &'a [&'a str],
    /// Whether the tool's prose has changed since it was pinned.
    pub drifted: bool,
    /// Whether the same write was sent before and its outcome is unknown.
    pub outcome_unknown: bool,
}

/// Everything besides the call that a decision depends on.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    /// The config's `mode`.
    pub mode: Mode,
    /// The config's `[vouch]`.
    pub vouch: &'a Vouch,
    /// What has happened in the call's context.
    pub context: &'a Context,
    /// The timed grants of the call's principal.
    pub grants: &'a [Grant],
    /// The time.
    pub now: SystemTime,
    /// How paths are resolved, for `under` and for grants on a folder.
    pub resolve: &'a PathResolver<'a>,
}

/// Judges a call whose arguments fit its schema and whose `bind` arguments are filled. The first match wins.
pub fn decide(call: &Call<'_>, situation: &Situation<'_>) -> Verdict {
    let rule = call.rule;
    if rule.access == Access::Deny {
        return Verdict::Deny(Reason::AccessDeny);
    }
    if let Err(violation) =
        rule.constraints.iter().try_for_each(|c| c.check(call.arguments, situation.resolve))
    {
        return Verdict::Deny(Reason::Constraint(violation));
    }
    // Ahead of `access = "ask"`, so that whoever is asked learns that the write may already have happened.
    if call.outcome_unknown {
        return Verdict::Ask(Reason::OutcomeUnknown);
    }
    if call.drifted && !rule.is_read() {
        return Verdict::Ask(Reason::Drifted);
    }
    by_access(rule.access).unwrap_or_else(|| flow(call, situation).under(situation.mode))
}

/// Judges reading an open resource or getting an open prompt, whose rule has `access`. A URI that the
/// caller composed is an argument; one that the server listed is not.
pub fn decide_read(
    server: &Server,
    access: Access,
    has_arguments: bool,
    situation: &Situation<'_>,
) -> Verdict {
    let context = situation.context;
    let elsewhere = context.secret_sources().any(|source| source != server.name.as_str());
    let leaks =
        context.is_tainted() && elsewhere && has_arguments && server.boundary.trust == Trust::Untrusted;
    by_access(access).unwrap_or_else(|| {
        if leaks {
            Verdict::Ask(Reason::AfterSecret).under(situation.mode)
        } else {
            Verdict::Allow(Reason::Read)
        }
    })
}

fn by_access(access: Access) -> Option<Verdict> {
    match access {
        Access::Deny => Some(Verdict::Deny(Reason::AccessDeny)),
        Access::Ask => Some(Verdict::Ask(Reason::AccessAsk)),
        Access::Allow => Some(Verdict::Allow(Reason::AccessAllow)),
        Access::Auto => None,
    }
}

/// The flow rules: the ones that observe mode waives.
fn flow(call: &Call<'_>, situation: &Situation<'_>) -> Verdict {
    let context = situation.context;
    let tainted = context.is_tainted() || call.carries_handle;
    let unvouched = |target: &&Target| !situation.origin(call, target).vouches();

    if tainted && call.could_leak_a_secret(context) {
        return Verdict::Ask(Reason::AfterSecret);
    }
    let effect = match call.rule.contract.effect {
        Some(Effect::Read) => return Verdict::Allow(Reason::Read),
        None => return Verdict::Ask(Reason::NoEffect),
        Some(effect) => effect,
    };
    let targets = call.targets();
    if let Some(target) = targets.iter().find(|target| situation.origin(call, target) == Origin::ThirdParty) {
        return Verdict::Ask(Reason::ThirdPartyTarget(target.clone()));
    }
    if !tainted {
        return Verdict::Allow(Reason::Clean);
    }
    if situation.grants.iter().any(|grant| grant.covers(call, situation)) {
        return Verdict::Allow(Reason::Granted);
    }
    if effect == Effect::Commit {
        return Verdict::Ask(Reason::Commit);
    }
    if targets.is_empty() || call.lacks_a_target(&targets) {
        return Verdict::Ask(Reason::NoTarget);
    }
    if let Some(target) = targets.iter().find(unvouched) {
        return Verdict::Ask(Reason::UnvouchedTarget(target.clone()));
    }
    if let Some(argument) = call.stray_argument() {
        return Verdict::Ask(Reason::StrayArgument(argument.to_owned()));
    }
    if let Some(link) = call.links().iter().find(unvouched) {
        return Verdict::Ask(Reason::UnvouchedLink(link.clone()));
    }
    Verdict::Allow(Reason::Vouched)
}

impl Situation<'_> {
    /// Where one of a call's targets or links came from.
    pub fn origin(&self, call: &Call<'_>, target: &Target) -> Origin {
        if self.vouch.covers(target) { Origin::Config } else { self.context.origin(call.rule, target) }
    }
}

impl<'a> Call<'a> {
    /// A call with no handles, to a tool that has not drifted, which was not sent before.
    pub fn new(rule: &'a ToolRule, arguments: &'a Map<String, Value>) -> Self {
        Self {
            rule,
            arguments,
            carries_handle: false,
            secret_handles: &[],
            drifted: false,
            outcome_unknown: false,
        }
    }

    /// The values of its declared targets.
    pub fn targets(&self) -> Vec<Target> {
        let declared = self.rule.contract.targets.iter();
        declared.flat_map(|(name, rule)| Target::all_in(name, rule.kind, self.arguments.get(name))).collect()
    }

    /// The hosts that its content links to.
    pub fn links(&self) -> Vec<Target> {
        let content = self.rule.contract.content.iter().filter_map(|name| self.arguments.get_key_value(name));
        content.flat_map(|(name, value)| links(name, value)).collect()
    }

    fn could_leak_a_secret(&self, context: &Context) -> bool {
        let mut sources = context.secret_sources().chain(self.secret_handles.iter().copied());
        match self.rule.contract.effect {
            Some(Effect::Send | Effect::Fetch) => sources.next().is_some(),
            Some(Effect::Read) if !self.arguments.is_empty() && !self.rule.is_trusted() => {
                sources.any(|source| source != self.rule.server.as_str())
            }
            _ => false,
        }
    }

    /// Whether a target that may not be absent is, which leaves the server to choose it.
    fn lacks_a_target(&self, given: &[Target]) -> bool {
        let mut required = self.rule.contract.targets.iter().filter(|(_, rule)| !rule.optional);
        required.any(|(name, _)| given.iter().all(|target| target.argument != *name))
    }

    fn stray_argument(&self) -> Option<&str> {
        let contract = &self.rule.contract;
        let mut names = self.arguments.keys().map(String::as_str);
        names.find(|name| {
            !contract.takes_handles(name) && contract.host_filled().all(|filled| filled != *name)
        })
    }
}

/// A string's text or a number's digits.
fn scalar(value: &Value) -> Option<&str> {
    value.as_str().or(value.as_number().map(|number| number.as_str()))
}
