//! The database thread.

use std::collections::HashMap;

use crate::queue::{Held, Job, Queue};
use crate::sql::{self, Access, Driver, Tx};
use crate::store::Shared;
use crate::{Error, Record, Result, Time, audit, credentials, operations};

pub(crate) fn serve(shared: &Shared) {
    let _abandon = Abandon(&shared.queue);
    let mut worker = Worker { shared, driver: None, unreachable: None, progress: audit::Progress::default() };
    loop {
        let batch = shared.queue.next(shared.options.lease);
        worker.unreachable = None;
        if !batch.leases.is_empty()
            && let Err(error) = worker.transaction(Access::Write, |tx| renew(tx, &batch.leases))
        {
            tracing::warn!(%error, "leases could not be renewed");
        }
        let (reads, writes) = batch.jobs.into_iter().partition(|job| job.access() == Access::Read);
        worker.commit_together(writes);
        for mut read in reads {
            let done = worker.transaction(Access::Read, |tx| read.run(tx));
            read.answer(done);
        }
        let flushed = worker.append(batch.records, batch.last);
        if batch.last {
            worker.driver = None;
        }
        for flush in batch.flushes {
            drop(flush.send(flushed.clone()));
        }
        if batch.last {
            return;
        }
    }
}

/// The heartbeat.
fn renew(tx: &mut Tx<'_>, leases: &HashMap<String, Held>) -> Result<()> {
    let until = tx.now + tx.options.lease;
    for (holder, held) in leases {
        match held {
            Held::Operation(id) => operations::extend(tx, id, holder, until)?,
            Held::Credentials(key) => credentials::extend(tx, key, holder, until)?,
        };
    }
    Ok(())
}

/// However the thread ends, no caller is left waiting for it.
struct Abandon<'a>(&'a Queue);

impl Drop for Abandon<'_> {
    fn drop(&mut self) {
        self.0.abandon();
    }
}

struct Worker<'a> {
    shared: &'a Shared,
    driver: Option<Box<dyn Driver>>,
    /// Why connecting failed in this batch, so that its jobs do not each wait for the same failure.
    unreachable: Option<Error>,
    progress: audit::Progress,
}

impl Worker<'_> {
    /// One transaction, and so one sync, for all of `jobs`. A job that fails is undone alone.
    fn commit_together(&mut self, mut jobs: Vec<Box<dyn Job>>) {
        let Some(access) = jobs.iter().map(|job| job.access()).max() else { return };
        let committed = self.transaction(access, |tx| {
            if let [only] = &mut jobs[..] {
                return only.run(tx);
            }
            for job in &mut jobs {
                tx.execute("SAVEPOINT job", &[])?;
                if let Err(error) = job.run(tx) {
                    // Some failures, such as a full disk, have already undone the whole transaction.
                    tx.execute("ROLLBACK TO SAVEPOINT job", &[]).map_err(|_| error)?;
                }
                tx.execute("RELEASE SAVEPOINT job", &[])?;
            }
            Ok(())
        });
        for job in jobs {
            job.answer(committed.clone());
        }
    }

    fn append(&mut self, mut records: Vec<(Time, Record)>, last: bool) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        let queue = &self.shared.queue;
        let mut progress = std::mem::take(&mut self.progress);
        let appended = self.transaction(Access::Write, |tx| audit::append(tx, &mut records, &mut progress));
        match &appended {
            Ok(()) => queue.written(records.iter().map(|(_, record)| record.weight()).sum()),
            Err(error) => {
                if last {
                    tracing::error!(%error, records = records.len(), "audit records were lost at exit");
                } else if queue.audit_failure().as_ref() != Some(error) {
                    tracing::error!(%error, "audit records cannot be written; they are kept and tried again");
                }
                self.progress = progress;
                queue.put_back(records, error.clone());
            }
        }
        appended
    }

    fn transaction(&mut self, access: Access, work: impl FnOnce(&mut Tx<'_>) -> Result<()>) -> Result<()> {
        let mut driver = self.begin(access)?;
        let done = work(&mut Tx::new(&mut *driver, self.shared)).and_then(|()| driver.commit());
        if done.is_ok() || driver.roll_back() {
            self.driver = Some(driver);
        }
        done
    }

    /// A connection that died while idle is replaced here, before any work has been done on it.
    fn begin(&mut self, access: Access) -> Result<Box<dyn Driver>> {
        if let Some(mut driver) = self.driver.take() {
            match driver.begin(access) {
                Ok(()) => return Ok(driver),
                Err(error) if driver.roll_back() => {
                    self.driver = Some(driver);
                    return Err(error);
                }
                Err(_) => {}
            }
        }
        if let Some(error) = &self.unreachable {
            return Err(error.clone());
        }
        let mut driver =
            sql::connect(self.shared).inspect_err(|error| self.unreachable = Some(error.clone()))?;
        driver.begin(access)?;
        Ok(driver)
    }
}
