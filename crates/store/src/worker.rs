//! A database thread, and its connection.

use std::collections::{BTreeSet, HashMap};

use crate::job::Job;
use crate::presence::Presence;
use crate::queue::{Duty, Held, Queue};
use crate::sql::{self, Access, Driver, Lock, Sent, Tx};
use crate::store::Shared;
use crate::{Error, Options, Record, Result, Time, audit, credentials, operations};

/// The most jobs in one round trip. It bounds the locks that PostgreSQL must hold for one transaction.
const MAX_PER_TRIP: usize = 64;

/// The duties of each thread. SQLite has one writer at a time, so more threads would only wait for each other.
pub(crate) fn threads(options: &Options) -> &'static [&'static [Duty]] {
    match options.url {
        Some(_) => &[&[Duty::Jobs], &[Duty::Records], &[Duty::Leases]],
        None => &[&[Duty::Jobs, Duty::Records, Duty::Leases]],
    }
}

pub(crate) fn serve(shared: &Shared, thread: usize) {
    let _abandon = Abandon(&shared.queue, thread);
    let mut worker = Worker {
        shared,
        driver: None,
        presence: Presence::default(),
        unreachable: None,
        progress: audit::Progress::default(),
    };
    loop {
        let batch = shared.queue.next(thread, shared.options.lease);
        worker.unreachable = None;
        if !batch.leases.is_empty()
            && let Err(error) = worker.transaction(Access::Write, &[], |tx| renew(tx, &batch.leases))
        {
            tracing::warn!(%error, "leases could not be renewed");
        }
        match shared.options.url {
            Some(_) => worker.run_pipelined(batch.jobs),
            None => worker.run_grouped(batch.jobs),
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

/// The heartbeat. It takes no lock, since each statement tests who holds the lease.
fn renew(tx: &mut Tx<'_>, leases: &HashMap<String, Held>) -> Result<()> {
    let (until, mut running) = (tx.now + tx.options.lease, Vec::new());
    for (holder, held) in leases {
        match held {
            Held::Operation(id) => running.push((id, holder)),
            Held::Credentials(key) => drop(credentials::extend(tx, key, holder, until)?),
        }
    }
    operations::extend(tx, &running, until)
}

/// However the thread ends, no caller is left waiting for it.
struct Abandon<'a>(&'a Queue, usize);

impl Drop for Abandon<'_> {
    fn drop(&mut self) {
        self.0.abandon(self.0.duties(self.1));
    }
}

type Jobs = Vec<Box<dyn Job>>;

struct Worker<'a> {
    shared: &'a Shared,
    driver: Option<Box<dyn Driver>>,
    presence: Presence,
    /// Why connecting failed in this batch, so that its jobs do not each wait for the same failure.
    unreachable: Option<Error>,
    progress: audit::Progress,
}

impl Worker<'_> {
    /// Where a sync is what costs: one transaction for all the writes, and then one for the reads. A job that fails is
    /// undone alone.
    fn run_grouped(&mut self, jobs: Jobs) {
        let (mut writes, reads) = writes_and_reads(jobs);
        if let Some(access) = writes.iter().map(|job| job.needs().access).max() {
            let committed = self.transaction(access, &[], |tx| {
                if let [only] = &mut writes[..] {
                    return only.run(tx).map(|()| only.collect(tx));
                }
                for job in &mut writes {
                    tx.send("SAVEPOINT job", &[])?;
                    match job.run(tx) {
                        Ok(()) => job.collect(tx),
                        // Some failures, such as a full disk, have already undone the whole transaction.
                        Err(error) => tx.send("ROLLBACK TO SAVEPOINT job", &[]).map_err(|_| error)?,
                    }
                    tx.send("RELEASE SAVEPOINT job", &[])?;
                }
                Ok(())
            });
            writes.into_iter().for_each(|job| job.answer(committed.clone()));
        }
        if reads.is_empty() {
            return;
        }
        let mut reads = reads.into_iter();
        let begun = self.transaction(Access::Read, &[], |tx| {
            for mut read in reads.by_ref() {
                tx.catch_up();
                let done = read.run(tx).map(|()| read.collect(tx));
                read.answer(done);
            }
            Ok(())
        });
        reads.for_each(|read| read.answer(begun.clone()));
    }

    /// Where a round trip is what costs: neighbours that need only one share it.
    fn run_pipelined(&mut self, jobs: Jobs) {
        let mut trip = Vec::new();
        for job in jobs {
            if !job.needs().is_one_trip || trip.len() == MAX_PER_TRIP {
                self.run_in_one_trip(std::mem::take(&mut trip));
            }
            if job.needs().is_one_trip { trip.push(job) } else { self.run_alone(job) }
        }
        self.run_in_one_trip(trip);
    }

    /// One transaction for the writes, and one after it for the reads.
    fn run_in_one_trip(&mut self, jobs: Jobs) {
        if jobs.is_empty() {
            return;
        }
        let mut driver = match self.connection() {
            Ok(driver) => driver,
            Err(error) => return jobs.into_iter().for_each(|job| job.answer(Err(error.clone()))),
        };
        let tx = &mut Tx::new(&mut *driver, self.shared);
        let groups = <[Jobs; 2]>::from(writes_and_reads(jobs)).into_iter().filter(|group| !group.is_empty());
        let sent: Vec<_> = groups.map(|mut group| (send_together(tx, &mut group), group)).collect();
        let mut failed = Vec::new();
        for (commit, group) in sent {
            match commit.and_then(|commit| commit.wait(tx.driver)) {
                Ok(_) => group.into_iter().for_each(|mut job| {
                    job.collect(tx);
                    job.answer(Ok(()));
                }),
                Err(error) => failed.push((error, group)),
            }
        }
        // A server that still answers has rolled back what failed. Otherwise it may have committed.
        let is_refusal = failed.is_empty() || driver.roll_back();
        self.driver = is_refusal.then_some(driver);
        for (error, group) in failed {
            if is_refusal && group.len() > 1 {
                group.into_iter().for_each(|job| self.run_in_one_trip(vec![job]));
            } else {
                group.into_iter().for_each(|job| job.answer(Err(error.clone())));
            }
        }
    }

    fn run_alone(&mut self, mut job: Box<dyn Job>) {
        let (access, locks) = (job.needs().access, job.needs().locks.clone());
        let done = self.transaction(access, &locks, |tx| job.run(tx).map(|()| job.collect(tx)));
        job.answer(done);
    }

    fn append(&mut self, mut records: Vec<(Time, Record)>, last: bool) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        let queue = &self.shared.queue;
        let mut progress = std::mem::take(&mut self.progress);
        let appended = self.transaction(Access::Write, &[Lock::General], |tx| {
            audit::append(tx, &mut records, &mut progress)
        });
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

    fn transaction(
        &mut self,
        access: Access,
        locks: &[Lock],
        work: impl FnOnce(&mut Tx<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut driver = self.connection()?;
        let done = driver.begin(access).and_then(|()| {
            driver.lock(locks);
            let tx = &mut Tx::new(&mut *driver, self.shared);
            work(tx).and_then(|()| tx.commit())
        });
        if done.is_ok() || driver.roll_back() {
            self.driver = Some(driver);
        }
        done
    }

    /// A connection that died while idle is replaced here, before any work has been done on it.
    fn connection(&mut self) -> Result<Box<dyn Driver>> {
        self.presence.confirm(self.shared, &mut self.driver)?;
        if let Some(mut driver) = self.driver.take()
            && driver.is_alive()
        {
            return Ok(driver);
        }
        if let Some(error) = &self.unreachable {
            return Err(error.clone());
        }
        let driver = sql::connect(self.shared).inspect_err(|error| self.unreachable = Some(error.clone()))?;
        self.presence.opened(self.shared);
        Ok(driver)
    }
}

fn writes_and_reads(jobs: Jobs) -> (Jobs, Jobs) {
    jobs.into_iter().partition(|job| job.needs().access != Access::Read)
}

/// Sends a whole transaction, and gives its commit.
fn send_together(tx: &mut Tx<'_>, jobs: &mut Jobs) -> Result<Sent> {
    let locks: BTreeSet<Lock> = jobs.iter().flat_map(|job| job.needs().locks.clone()).collect();
    tx.driver.begin(jobs.iter().map(|job| job.needs().access).max().unwrap_or(Access::Read))?;
    tx.driver.lock(&Vec::from_iter(locks));
    if let Err(error) = jobs.iter_mut().try_for_each(|job| job.run(tx)) {
        tx.driver.roll_back();
        return Err(error);
    }
    tx.driver.commit()
}
