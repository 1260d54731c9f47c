//! Loads a policy file and evaluates it with Cedar.

mod arguments;
mod error;
mod load;
mod model;
mod scope;
mod syntax;

use std::collections::HashMap;
use std::path::Path;

use cedar_policy::{PolicyId, PolicySet};
pub use error::PolicyError;
use hostward_rules::Catalog;
use serde_json::{Map, Value};

use arguments::Fields;
use model::Question;

use crate::{Principal, Ruling, Subject};

/// A policy file, validated against the pinned definitions.
#[derive(Debug)]
pub struct Policies {
    /// The policies that read no argument, and for each of the others a permit with its scope and id.
    first_pass: PolicySet,
    /// Every policy, with its tests of arguments taken to come out in the caller's favour.
    best_case: PolicySet,
    entries: HashMap<PolicyId, Entry>,
}

#[derive(Debug)]
struct Entry {
    /// Its place in the file. The earliest of several that agree is the one named.
    order: usize,
    /// Its `@id`, or its line.
    name: String,
    effect: Effect,
    second_pass: Option<SecondPass>,
}

/// From the most permissive to the least, so that the greatest wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    Permit,
    Ask,
    /// The policy could not be evaluated.
    Error,
    Forbid,
}

/// A policy that reads arguments is evaluated alone, on just those, with the types that it was validated for.
#[derive(Debug)]
struct SecondPass {
    policy: PolicySet,
    /// `None` when its server has no definitions to take types from.
    fields: Option<Fields>,
}

impl Policies {
    /// Reads `text`, the contents of the file at `path`. Load it again when the catalog's pins change.
    pub fn load(text: &str, path: &Path, catalog: &Catalog) -> Result<Self, PolicyError> {
        load::policies(text, path, catalog)
    }

    /// Judges one request. `arguments` are as they would be sent, and a call that carries a handle is `tainted`.
    pub fn judge(
        &self,
        principal: &Principal<'_>,
        subject: Subject<'_>,
        arguments: &Map<String, Value>,
        tainted: bool,
    ) -> Ruling {
        let Some(question) = Question::new(principal, subject) else { return Ruling::NoPermit };
        let Some(answer) = question.ask(&self.first_pass, None, tainted) else { return Ruling::NoPermit };
        // Cedar skips a policy that errs, so a broken `forbid` would let a `permit` win.
        let failed = answer.failed().map(|id| (&self.entries[id], Some(Effect::Error)));
        let matched = answer.matched().map(|id| &self.entries[id]);
        let strictest = failed
            .chain(matched.map(|entry| (entry, entry.apply(&question, arguments, tainted))))
            .filter_map(|(entry, effect)| Some((effect?, entry)))
            .max_by_key(|(effect, entry)| (*effect, std::cmp::Reverse(entry.order)));
        match strictest {
            None => Ruling::NoPermit,
            Some((Effect::Permit, entry)) => Ruling::Permit(entry.name.clone()),
            Some((Effect::Ask, entry)) => Ruling::Ask(entry.name.clone()),
            Some((Effect::Error, entry)) => Ruling::Error(entry.name.clone()),
            Some((Effect::Forbid, entry)) => Ruling::Forbid(entry.name.clone()),
        }
    }

    /// Whether to list `subject` for `principal`: false if no arguments and no state of taint could get it
    /// permitted. True promises nothing, since each request is still judged.
    pub fn could_use(&self, principal: &Principal<'_>, subject: Subject<'_>) -> bool {
        Question::new(principal, subject).is_some_and(|question| {
            let permits = |tainted| question.ask(&self.best_case, None, tainted).is_some_and(|a| a.permits());
            permits(true) || permits(false)
        })
    }
}

impl Entry {
    /// What a policy that matched in the first pass does; `None` if the arguments do not satisfy it.
    fn apply(&self, question: &Question, arguments: &Map<String, Value>, tainted: bool) -> Option<Effect> {
        let Some(SecondPass { policy, fields }) = &self.second_pass else { return Some(self.effect) };
        let record = fields.as_ref().and_then(|fields| fields.convert(arguments));
        match record.and_then(|record| question.ask(policy, Some(record), tainted)) {
            Some(answer) if answer.failed().next().is_none() => answer.matched().next().map(|_| self.effect),
            _ => Some(Effect::Error),
        }
    }
}
