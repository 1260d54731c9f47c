//! The records of writes whose process was killed.
//!
//! A write's record is queued when the write ends, and a killed process loses its queue. So a draft is stored with
//! the journal entry, and deleted when the real record is written. A draft that outlives its process takes its place.

use super::{Record, Status, extend};
use crate::operations::{self, Operation, OperationState};
use crate::sql::{Param, Tx};
use crate::{Reader, Result, Time};

const WHAT: &str = "draft record";

impl Reader {
    /// Writes this process's queued records, and the drafts that dead processes left.
    pub(crate) async fn complete_record(&self) -> Result<()> {
        self.flush().await?;
        if self.read(abandoned).await?.is_empty() {
            return Ok(());
        }
        self.write(recover).await
    }
}

/// Does nothing unless `operation` is in the journal.
pub(crate) fn save(tx: &mut Tx<'_>, operation: &str, draft: &Record) -> Result<()> {
    let sealed = tx.seal(WHAT, &[operation.as_bytes()], draft)?;
    let sql = "INSERT INTO audit_drafts SELECT id, ?2, ?3 FROM operations WHERE id = ?1
               ON CONFLICT (operation) DO UPDATE SET call_id = ?2, sealed = ?3";
    tx.send(sql, &[&operation, &draft.call, &sealed])
}

/// The call must match too: one that joined a write names the same operation, and did not send it.
pub(super) fn discard(tx: &mut Tx<'_>, written: &[(Time, Record)]) -> Result<()> {
    let sql = "DELETE FROM audit_drafts
               WHERE (operation, call_id) IN (SELECT column1, column2 FROM (VALUES {rows}) AS written)";
    let pairs = written
        .iter()
        .filter_map(|(_, it)| Some([Param::Text(it.operation.as_ref()?), Param::Text(&it.call)]));
    tx.send_rows(sql, &[], 2, &pairs.flatten().collect::<Vec<_>>())
}

pub(crate) fn recover(tx: &mut Tx<'_>) -> Result<()> {
    let mut records = Vec::new();
    for (id, sealed) in abandoned(tx)? {
        let Operation { call, context, server, tool, state, updated, .. } = operations::get(tx, &id)?;
        // A damaged draft must not make the rest of the record unreadable, and the journal has the main facts.
        let from_journal =
            || Record { principal: context.principal, server, name: tool, ..Record::default() };
        let draft = tx.unseal(WHAT, &[id.as_bytes()], &sealed).unwrap_or_else(|_| from_journal());
        records.push((updated, Record { call, status: status(state), operation: Some(id), ..draft }));
    }
    if records.is_empty() { Ok(()) } else { extend(tx, &mut records).map(drop) }
}

/// A live process renews a running write's lease, and records an ended write well within one lease.
fn abandoned(tx: &mut Tx<'_>) -> Result<Vec<(String, Vec<u8>)>> {
    let sql = "SELECT id, sealed FROM audit_drafts CROSS JOIN operations WHERE id = operation
               AND (state = 'running' AND expires <= ?1 OR state <> 'running' AND updated <= ?2) ORDER BY created";
    tx.rows(sql, &[&{ tx.now }, &(tx.now - tx.options.lease)], |_, row| Ok((row.take()?, row.take()?)))
}

fn status(state: OperationState) -> Status {
    match state {
        OperationState::Done => Status::Ok,
        OperationState::Failed => Status::Error,
        OperationState::NotSent => Status::Failed,
        OperationState::Suspended => Status::NeedsInput,
        OperationState::Unverified => Status::Unverified,
        OperationState::Running | OperationState::Unknown | OperationState::Superseded => Status::Unknown,
    }
}
