use std::time::Duration;

use serde::Serialize;

use crate::sql::{Access, Tx};
use crate::{Result, Store, audit, contexts, operations, parts};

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
        self.shared().seen.lock().forget_before(cutoff);
        let others = self.write(move |tx| {
            audit::drafts::recover(tx)?;
            let mut removed =
                contexts::sweep(tx)? + operations::sweep(tx, cutoff)? + audit::sweep_usage(tx, cutoff)?;
            removed += remove_oldest_payloads(tx)?;
            for table in ["approvals", "grants", "audit_payloads", "single_use", "edits", "edit_copies"] {
                removed += tx.execute(&format!("DELETE FROM {table} WHERE expires <= ?1"), &[&{ tx.now }])?;
            }
            Ok(removed + tx.execute("DELETE FROM notices WHERE last_seen < ?1", &[&cutoff])?)
        });
        let mut swept = Swept { records: 0, others: others.await? };
        for step in [audit::sweep_details, parts::sweep] {
            while let cleared @ 1.. = self.write(step).await? {
                swept.others += cleared;
            }
        }
        while retention.is_some()
            && let removed @ 1.. = self.write(move |tx| audit::prune(tx, cutoff)).await?
        {
            swept.records += removed;
        }
        self.shrink().await?;
        Ok(swept)
    }

    /// In steps, so that calls are served in between.
    pub(crate) async fn shrink(&self) -> Result<()> {
        while self.write_under(Access::Write, Vec::new(), |tx| tx.driver.shrink()).await? {}
        Ok(())
    }
}

/// Brings writes' payloads, and the audit record's, each within `max_stored`. A write that is in doubt, or whose result
/// has not been delivered, keeps its own.
fn remove_oldest_payloads(tx: &mut Tx<'_>) -> Result<u64> {
    let max = tx.options.max_stored;
    let excess = |key: &str, order: &str, bytes: &str, rows: &str| {
        format!(
            "{key} IN (SELECT {key} FROM (
                 SELECT {key}, CAST(SUM(bytes) OVER (ORDER BY age DESC) AS BIGINT) AS total
                 FROM (SELECT {key}, {order} AS age, {bytes} AS bytes FROM {rows} LIMIT {}) AS sizes
             ) AS totals WHERE total > ?1)",
            // A limit keeps SQLite from merging the queries, and so from sorting the payloads themselves.
            i64::MAX
        )
    };
    let writes = excess(
        "id",
        "created",
        "COALESCE(LENGTH(sealed_arguments), 0) + COALESCE(LENGTH(sealed_result), 0)
         + (SELECT COALESCE(SUM(LENGTH(sealed)), 0) FROM parts WHERE owner = id AND kind <> 'question')",
        "operations WHERE LENGTH(sealed_arguments) > 0 OR LENGTH(sealed_result) > 0",
    );
    let sql = format!(
        "UPDATE operations SET sealed_arguments = NULL, sealed_result = NULL
         WHERE undelivered = 0 AND NOT {} AND {writes}",
        operations::UNSETTLED
    );
    tx.send(&sql, &[&max])?;
    let records = excess("seq", "seq", "LENGTH(sealed)", "audit_payloads");
    tx.execute(&format!("DELETE FROM audit_payloads WHERE {records}"), &[&max])
}
