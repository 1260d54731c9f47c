//! The rules, by name and in words.

use std::fmt;

use hostward_content::TargetKind;
use hostward_rules::constraints::Violation;
use hostward_rules::targets::Target;

use crate::Unmet;

/// The rule that decided a call.
///
/// It shows as a sentence that a model may read. That quotes only the config: never a server's text,
/// and never an argument's value, which may have come from a handle.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reason {
    /// `access = "deny"`.
    AccessDeny,
    /// An argument or an answer holds a configured secret.
    Secret,
    /// A write's argument holds the marker that stands for a masked secret.
    MaskMarker,
    /// An `args` constraint is broken.
    Constraint(Violation),
    /// `bind` has no earlier result to take its value from.
    BindMissing {
        /// The bound argument.
        argument: String,
        /// The read that supplies it.
        tool: String,
    },
    /// The caller gave a bound argument another value.
    BindDiffers {
        /// The bound argument.
        argument: String,
        /// The read that supplies it.
        tool: String,
    },
    /// `require` does not hold.
    Require {
        /// The read that was made.
        tool: String,
        /// The expectation that it did not meet.
        expected: String,
    },
    /// This policy forbids it.
    PolicyForbid(String),
    /// This policy could not be evaluated.
    PolicyError(String),
    /// There is a policy file, and nothing in it permits this.
    NoPermit,
    /// This policy permits it with `@ask`.
    PolicyAsk(String),
    /// The same write may already have happened.
    OutcomeUnknown,
    /// The prose of a tool that is not a read has changed since it was pinned.
    Drifted,
    /// The server's sandbox has `ask_hosts`, and does not list this target's host.
    OpenHost(Target),
    /// `access = "ask"`.
    AccessAsk,
    /// `access = "allow"`.
    AccessAllow,
    /// The call could carry something confidential away.
    AfterSecret,
    /// A declared read.
    Read,
    /// The tool has no `effect`.
    NoEffect,
    /// A target is one that a result supplied.
    ThirdPartyTarget(Target),
    /// No third-party text has entered the context.
    Clean,
    /// A timed grant or a remembered answer covers the call.
    Granted {
        /// The grant's id.
        id: String,
        /// Who gave it.
        by: String,
    },
    /// A `local` call meets every condition, and a person has agreed to such calls in this project.
    InProject {
        /// The grant's id.
        id: String,
        /// Who gave it.
        by: String,
    },
    /// A `local` call meets every condition, but nobody has agreed to such calls in this project.
    FirstLocal,
    /// A `local` call does not meet this condition.
    NotLocal(Unmet),
    /// A commit in a tainted context.
    Commit,
    /// The call does not say whom it reaches.
    NoTarget,
    /// Nothing vouches for a target.
    UnvouchedTarget(Target),
    /// This argument is neither a target nor content. The name is the caller's text.
    StrayArgument(String),
    /// Nothing vouches for a link in the content.
    UnvouchedLink(Target),
    /// Every target and link is vouched for.
    Vouched,
    /// An answer that no person gave would go along with a write.
    UnseenAnswer,
    /// An editor's own edit names a protected path.
    ProtectedPath,
    /// It names none.
    Unprotected,
    /// An editor's command may run outside its sandbox.
    Unconfined,
    /// It is about a task of the caller's own.
    Task,
    /// It is a later round of a call that was sent. This question would be asked of a new one.
    Resumed(Box<Reason>),
    /// Observe mode waived this question.
    Observed(Box<Reason>),
}

impl Reason {
    /// The rule's name in refusals and the audit record. These never change.
    pub fn id(&self) -> &'static str {
        match self {
            Self::AccessDeny => "access-deny",
            Self::Secret => "secret",
            Self::MaskMarker => "mask-marker",
            Self::Constraint(_) => "args",
            Self::BindMissing { .. } | Self::BindDiffers { .. } => "bind",
            Self::Require { .. } => "require",
            Self::PolicyForbid(_) => "policy-forbid",
            Self::PolicyError(_) => "policy-error",
            Self::NoPermit => "no-permit",
            Self::PolicyAsk(_) => "policy-ask",
            Self::OutcomeUnknown => "outcome-unknown",
            Self::Drifted => "drifted",
            Self::OpenHost(_) => "open-host",
            Self::AccessAsk => "access-ask",
            Self::AccessAllow => "access-allow",
            Self::AfterSecret => "after-secret",
            Self::Read => "read",
            Self::NoEffect => "no-effect",
            Self::ThirdPartyTarget(_) => "third-party-target",
            Self::Clean => "clean",
            Self::Granted { .. } => "grant",
            Self::InProject { .. } => "in-project",
            Self::FirstLocal => "first-local",
            Self::NotLocal(_) => "not-local",
            Self::Commit => "commit",
            Self::NoTarget => "no-target",
            Self::UnvouchedTarget(_) => "unvouched-target",
            Self::StrayArgument(_) => "stray-argument",
            Self::UnvouchedLink(_) => "unvouched-link",
            Self::Vouched => "vouched",
            Self::UnseenAnswer => "unseen-answer",
            Self::ProtectedPath => "protected-path",
            Self::Unprotected => "unprotected",
            Self::Unconfined => "unconfined",
            Self::Task => "task",
            Self::Resumed(question) => question.id(),
            Self::Observed(_) => "observe",
        }
    }

    /// The question that observe mode waived, if it waived one.
    pub fn would_have_asked(&self) -> Option<&Self> {
        match self {
            Self::Observed(question) => Some(question),
            _ => None,
        }
    }

    /// Why, as a clause without the next step: for the question that a person is asked.
    pub fn why(&self) -> String {
        match self {
            Self::AccessDeny => "the config has access = \"deny\" for this".into(),
            Self::Secret => "an argument or an answer holds a configured secret".into(),
            Self::MaskMarker => {
                "an argument holds the marker that stands for a masked secret, and saving it would destroy the original".into()
            }
            Self::Constraint(violation) => violation.to_string(),
            Self::BindMissing { argument, tool } => {
                format!(
                    "`{argument}` comes from an earlier result of `{tool}`, and there is none that matches"
                )
            }
            Self::BindDiffers { argument, tool } => {
                format!("`{argument}` is not the value that `{tool}` last returned")
            }
            Self::Require { tool, expected } => format!("`{tool}` must show {expected}, and it does not"),
            Self::PolicyForbid(policy) => format!("the policy `{policy}` forbids it"),
            Self::PolicyError(policy) => format!("the policy `{policy}` cannot be evaluated for it"),
            Self::NoPermit => "no policy permits it".into(),
            Self::PolicyAsk(policy) => format!("the policy `{policy}` asks for an approval"),
            Self::OutcomeUnknown => "the same write was sent before and may already have taken effect".into(),
            Self::Drifted => "the server has changed this tool's description since it was pinned".into(),
            Self::OpenHost(target) => {
                format!("the host in `{}` is not one that this server's sandbox lets it reach", target.argument)
            }
            Self::AccessAsk => "the config has access = \"ask\" for this".into(),
            Self::AccessAllow => "the config has access = \"allow\" for this".into(),
            Self::AfterSecret => {
                "confidential data has been read, and this call could carry it elsewhere".into()
            }
            Self::Read => "it only reads".into(),
            Self::NoEffect => "Hostward does not know whether this tool only reads, or changes something".into(),
            Self::ThirdPartyTarget(Target { argument, kind, .. }) => {
                format!("the {} in `{argument}` came from a tool's result, so someone else may have chosen it", everyday_word(*kind))
            }
            Self::Clean => "no third-party text has entered this conversation".into(),
            Self::Granted { .. } => "a remembered answer or a timed grant covers it".into(),
            Self::InProject { .. } => "you have allowed changes inside this project to run without asking".into(),
            Self::FirstLocal => {
                "you have not yet allowed changes inside this project to run without asking".into()
            }
            Self::NotLocal(unmet) => unmet.to_string(),
            Self::Commit => "this is hard to undo, and text that someone else wrote may have prompted it".into(),
            Self::NoTarget => "Hostward cannot tell who or what this call reaches".into(),
            Self::UnvouchedTarget(target) | Self::UnvouchedLink(target) if !target.is_plain() => {
                let what = if target.is_link { "a link".into() } else { format!("the {}", target.kind) };
                format!("{what} in `{}` is written in an unusual way, so programs could disagree about where it leads", target.argument)
            }
            Self::UnvouchedTarget(Target { argument, kind, .. }) => {
                format!("the {} in `{argument}` is not one that you have allowed", everyday_word(*kind))
            }
            Self::StrayArgument(name) if is_identifier(name) => {
                format!("Hostward does not know what the argument `{name}` does, so it could name another recipient")
            }
            Self::StrayArgument(_) => "Hostward does not know what one argument does, so it could name another recipient".into(),
            Self::UnvouchedLink(link) => format!("`{}` has a link to a site that you have not allowed", link.argument),
            Self::Vouched => "every recipient and link is one that you have allowed".into(),
            Self::UnseenAnswer => {
                "an answer to the server's question could change whom this reaches, and no person has seen it".into()
            }
            Self::ProtectedPath => "this changes a protected file".into(),
            Self::Unprotected => "it changes no protected file".into(),
            Self::Unconfined => "this command might run outside the editor's sandbox".into(),
            Self::Task => "it is about a task that this caller began".into(),
            Self::Resumed(question) => question.why(),
            Self::Observed(question) => format!("observe mode lets it run, although {}", question.why()),
        }
    }

    fn next_step(&self) -> Option<&'static str> {
        Some(match self {
            Self::AccessDeny => "Do not retry; only the user can change that, in Hostward's config.",
            Self::Secret => "Leave it out.",
            Self::MaskMarker => "Change only the other parts.",
            Self::PolicyForbid(_) | Self::NoPermit => {
                "Tell the user; only whoever runs Hostward can change the policy."
            }
            Self::PolicyError(_) => {
                "Give each argument its plain type, and numbers no exponent and at most four decimals."
            }
            Self::Constraint(_) => {
                "Correct the argument, or tell the user that the config forbids this value."
            }
            Self::BindMissing { .. } => "Call that tool for the same item first, then repeat this call.",
            Self::BindDiffers { .. } => "Read the item again, then repeat this call without that argument.",
            Self::Require { .. } => "Nothing was sent; try again once that holds.",
            Self::OutcomeUnknown => {
                "A person must check, then approve it or run `hostward operations resolve`."
            }
            Self::Drifted => "A person must approve the call, or review the change with `hostward pin`.",
            Self::NoEffect => {
                "A person must approve the call, or set the tool's `effect` in Hostward's config."
            }
            Self::StrayArgument(_) => "Leave that argument out, or have a person approve the call.",
            Self::UnvouchedLink(_) => "Leave the link out, or have a person approve the call.",
            Self::NotLocal(Unmet::Unclear(_)) => {
                "Give its plain absolute path, or have a person approve the call."
            }
            Self::FirstLocal => "A person must approve the call, and can remember that for the project.",
            Self::NotLocal(_)
            | Self::AccessAsk
            | Self::PolicyAsk(_)
            | Self::OpenHost(_)
            | Self::AfterSecret
            | Self::ThirdPartyTarget(_)
            | Self::Commit
            | Self::NoTarget
            | Self::UnseenAnswer
            | Self::ProtectedPath
            | Self::Unconfined
            | Self::UnvouchedTarget(_) => "A person must approve this exact call.",
            Self::AccessAllow
            | Self::Read
            | Self::Clean
            | Self::Granted { .. }
            | Self::InProject { .. }
            | Self::Vouched
            | Self::Unprotected
            | Self::Task
            | Self::Resumed(_)
            | Self::Observed(_) => {
                return None;
            }
        })
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Rule `{}`: {}.", self.id(), self.why())?;
        self.next_step().map_or(Ok(()), |step| write!(f, " {step}"))
    }
}

fn everyday_word(kind: TargetKind) -> &'static str {
    match kind {
        TargetKind::Party => "recipient",
        TargetKind::Channel => "destination",
        TargetKind::Url => "site",
        TargetKind::Account => "account",
        TargetKind::Object => "file or item",
    }
}

/// Whether a name that the caller chose is too plain to carry a message to whoever approves.
fn is_identifier(name: &str) -> bool {
    name.len() <= 40 && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'))
}
