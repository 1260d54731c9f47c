//! What a policy file says about a request, and how that joins the other rules.

use super::{Reason, Verdict};

/// The answer of a policy file. A policy is named by its `@id`, or else its line.
#[must_use]
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ruling {
    /// This policy permits it, so the other rules decide.
    Permit(String),
    /// This policy permits it only with an approval.
    Ask(String),
    /// This policy forbids it.
    Forbid(String),
    /// No policy permits it.
    NoPermit,
    /// This policy could not be evaluated.
    Error(String),
}

impl Verdict {
    /// Adds a policy's ruling, which can only make a verdict stricter. Observe mode does not waive it.
    pub fn with_policy(self, ruling: &Ruling) -> Self {
        match (self, ruling) {
            (verdict @ Self::Deny(_), _)
            | (verdict, Ruling::Permit(_))
            // Whoever is asked must still learn of these two.
            | (verdict @ Self::Ask(Reason::OutcomeUnknown | Reason::Drifted), Ruling::Ask(_)) => verdict,
            (_, Ruling::Ask(policy)) => Self::Ask(Reason::PolicyAsk(policy.clone())),
            (_, Ruling::Forbid(policy)) => Self::Deny(Reason::PolicyForbid(policy.clone())),
            (_, Ruling::Error(policy)) => Self::Deny(Reason::PolicyError(policy.clone())),
            (_, Ruling::NoPermit) => Self::Deny(Reason::NoPermit),
        }
    }
}
