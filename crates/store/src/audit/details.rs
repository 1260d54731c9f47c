//! What a call reached, and what a person was asked about it. It is kept in the call's own row, so that storing it
//! takes no statement of its own, and outside the row's hash, so that it can expire.

use serde::{Deserialize, Serialize};

use super::Record;
use super::chain::PAGE;
use crate::sql::{Param, Tx};
use crate::{Result, Target, Time};

const WHAT: &str = "audit details";

/// A call's targets and question. Its text is not yet safe to print.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    /// Whom or what it reached. Those that a person was shown have their origin.
    pub targets: Vec<Target>,
    /// How many further targets were not kept.
    pub more_targets: usize,
    /// Why a person was asked, in the words that they saw.
    pub reason: Option<String>,
}

/// The columns of a row that follow those of its link.
pub(super) struct Beside<'a> {
    approval: Option<&'a str>,
    sealed: Option<Vec<u8>>,
}

impl<'a> Beside<'a> {
    pub(super) const WIDTH: usize = 2;

    pub(super) fn of(tx: &Tx<'_>, record: &'a Record) -> Result<Self> {
        let sealed = record.details.as_ref().map(|details| tx.seal(WHAT, &[record.call.as_bytes()], details));
        Ok(Self { approval: record.approval.as_ref().map(|it| it.id.as_str()), sealed: sealed.transpose()? })
    }

    pub(super) fn params(&self) -> [Param<'_>; Beside::WIDTH] {
        [
            self.approval.map_or(Param::Null, Param::Text),
            self.sealed.as_deref().map_or(Param::Null, Param::Bytes),
        ]
    }
}

/// `None` once they have expired. Damaged details count as none, so that they cannot hide the rest of the record.
pub(super) fn open(tx: &Tx<'_>, call: &str, at: Time, sealed: Option<Vec<u8>>) -> Option<Box<Details>> {
    let sealed = sealed.filter(|_| tx.now < at + tx.options.details_ttl)?;
    tx.unseal(WHAT, &[call.as_bytes()], &sealed).ok()
}

/// Clears up to a page of them, so that calls are served in between, and returns how many.
pub(crate) fn sweep_details(tx: &mut Tx<'_>) -> Result<u64> {
    let sql = "UPDATE audit SET sealed_details = NULL WHERE seq IN
               (SELECT seq FROM audit WHERE sealed_details IS NOT NULL AND at <= ?1 LIMIT ?2)";
    tx.execute(sql, &[&(tx.now - tx.options.details_ttl), &PAGE])
}
