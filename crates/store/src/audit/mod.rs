//! The audit record: one keyed hash chain, which every process extends under the database's general lock.

mod append;
mod chain;
mod details;
pub(crate) mod drafts;
mod filter;
mod list;
mod record;
mod upstreams;
mod usage;
mod verify;

pub(crate) use append::{Progress, append, extend};
pub(crate) use chain::{prune, start_chain};
pub use details::Details;
pub(crate) use details::sweep_details;
pub use filter::Filter;
pub use list::{Cursor, Export, Page};
pub use record::{Approved, Entry, Payloads, Record, Status, Tokens, Upstream, Verdict};
pub use usage::Usage;
pub(crate) use usage::sweep_usage;
pub use verify::{Damage, Verification};

use crate::{Error, Reader, Result, Store};

impl Store {
    /// Queues a record, to be written within 100 ms. It waits only when the queue is full.
    ///
    /// While the database is failing, queued records are kept and tried again. Once they fill the queue, this
    /// returns the failure, and the record is not kept.
    pub async fn record(&self, record: Record) -> Result<()> {
        self.shared().queue.record(self.now(), record, self.shared().options.max_queued_records).await
    }

    /// Queues a record if that needs no wait, and otherwise gives it back for [`record`](Self::record).
    pub fn try_record(&self, record: Record) -> Option<Record> {
        self.shared().queue.try_record(self.now(), record, self.shared().options.max_queued_records)
    }
}

impl Reader {
    /// Writes every queued record now.
    pub async fn flush(&self) -> Result<()> {
        self.shared().queue.flush(false).await
    }

    /// Why queued records cannot be written, for as long as they cannot. Needs no database.
    pub fn audit_failure(&self) -> Option<Error> {
        self.shared().queue.audit_failure()
    }
}
