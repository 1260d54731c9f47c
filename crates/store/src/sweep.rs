use std::time::Duration;

use serde::Serialize;

use crate::{Result, Store, audit, contexts, operations};

/// What a sweep removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Swept {
    /// Audit records past their retention.
    pub records: u64,
    /// Rows of every other table.
    pub others: u64,
}

impl Store {
    /// Deletes whatever has expired. With a `retention`, it also deletes audit records, usage totals, settled
    /// operations and notices older than that; the records that remain still verify.
    ///
    /// Nothing that has expired is ever served, swept or not.
    pub async fn sweep(&self, retention: Option<Duration>) -> Result<Swept> {
        let cutoff = self.now() - retention.unwrap_or(Duration::MAX);
        let others = self.write(move |tx| {
            audit::drafts::recover(tx)?;
            let mut removed =
                contexts::sweep(tx)? + operations::sweep(tx, cutoff)? + audit::sweep_usage(tx, cutoff)?;
            removed += audit::sweep_details(tx)?;
            for table in ["approvals", "grants", "audit_payloads", "single_use", "edits", "edit_copies"] {
                removed += tx.execute(&format!("DELETE FROM {table} WHERE expires <= ?1"), &[&{ tx.now }])?;
            }
            Ok(removed + tx.execute("DELETE FROM notices WHERE last_seen < ?1", &[&cutoff])?)
        });
        let mut swept = Swept { records: 0, others: others.await? };
        while let removed @ 1.. = self.write(move |tx| audit::prune(tx, cutoff)).await? {
            swept.records += removed;
        }
        Ok(swept)
    }
}
