//! The policy file's part in a decision.

use std::io::ErrorKind;

use hostward_cedar::{Policies, Subject};
use hostward_rules::decide::Ruling;
use hostward_rules::{Catalog, Config, Lock};
use hostward_wire::json::Object;

use crate::{Error, Principal, files};

pub(crate) enum Policy {
    /// The config names no file, so the other rules decide alone.
    Absent,
    Loaded(Box<Policies>),
    /// There is a file, and it was not read. Nothing is permitted.
    Skipped,
}

impl Policy {
    pub(crate) fn load(config: &Config, lock: &Lock, skip: bool) -> Result<Self, Error> {
        let Some(path) = &config.policy else { return Ok(Self::Absent) };
        if skip {
            return Ok(Self::Skipped);
        }
        let text = files::read(path)?.ok_or_else(|| Error::file(path)(ErrorKind::NotFound.into()))?;
        Ok(Self::Loaded(Box::new(Policies::load(&text, path, &Catalog::build(config, lock))?)))
    }

    pub(crate) fn judge(
        &self,
        who: &Principal,
        subject: Subject<'_>,
        arguments: &Object,
        tainted: bool,
    ) -> Option<Ruling> {
        match self {
            Self::Absent => None,
            Self::Loaded(policies) => Some(policies.judge(&in_cedar(who), subject, arguments, tainted)),
            Self::Skipped => Some(Ruling::NoPermit),
        }
    }

    /// Whether a request that nobody can be asked about may go on to the other rules.
    pub(crate) fn permits_unasked(
        &self,
        who: &Principal,
        subject: Subject<'_>,
        arguments: &Object,
        tainted: bool,
    ) -> bool {
        matches!(self.judge(who, subject, arguments, tainted), None | Some(Ruling::Permit(_)))
    }

    /// Whether principals can differ in what they are shown.
    pub(crate) fn hides(&self) -> bool {
        !matches!(self, Self::Absent)
    }

    /// Whether to show `subject` to `who` at all.
    pub(crate) fn could_use(&self, who: &Principal, subject: Subject<'_>) -> bool {
        match self {
            Self::Absent => true,
            Self::Loaded(policies) => policies.could_use(&in_cedar(who), subject),
            Self::Skipped => false,
        }
    }
}

fn in_cedar(who: &Principal) -> hostward_cedar::Principal<'_> {
    hostward_cedar::Principal { name: &who.name, groups: &who.groups, scopes: &who.scopes }
}
