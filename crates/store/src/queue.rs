//! The hand-over between callers and the database threads.

use std::collections::HashMap;
use std::mem::take;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tokio::sync::{Notify, oneshot};

use crate::job::Job;
use crate::{CredentialKey, Error, Record, Result, Time};

/// Half of the 100 ms within which a record is promised to be written.
const FLUSH_AFTER: Duration = Duration::from_millis(50);
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// A lease survives this many missed heartbeats, less one.
const BEATS_PER_LEASE: u32 = 5;

/// What a database thread does. Where each duty has a thread, none waits behind another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Duty {
    Jobs,
    Records,
    Leases,
}

pub(crate) struct Queue {
    state: Mutex<State>,
    /// Each thread's duties, and what it sleeps on.
    threads: Vec<(&'static [Duty], Condvar)>,
    room: Notify,
}

#[derive(Default)]
struct State {
    jobs: Vec<Box<dyn Job>>,
    records: Vec<(Time, Record)>,
    /// Of `records`, and of those being written.
    weight: usize,
    flush_at: Option<Instant>,
    flushes: Vec<oneshot::Sender<Result<()>>>,
    audit_failure: Option<Error>,
    /// What each holder in this process has.
    leases: HashMap<String, Held>,
    renew_at: Option<Instant>,
    closed: bool,
    /// The last jobs have been answered, since it closed.
    drained: bool,
}

/// What a lease is on.
#[derive(Clone)]
pub(crate) enum Held {
    Operation(String),
    Credentials(CredentialKey),
}

/// Everything that is due.
#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) jobs: Vec<Box<dyn Job>>,
    pub(crate) records: Vec<(Time, Record)>,
    pub(crate) flushes: Vec<oneshot::Sender<Result<()>>>,
    pub(crate) leases: HashMap<String, Held>,
    pub(crate) last: bool,
}

impl Queue {
    pub(crate) fn new(threads: &[&'static [Duty]]) -> Self {
        let threads = threads.iter().map(|&duties| (duties, Condvar::new())).collect();
        Self { state: Mutex::default(), threads, room: Notify::new() }
    }

    /// A closed queue drops the job, which its caller sees.
    pub(crate) fn submit(&self, job: Box<dyn Job>) {
        let mut state = self.state.lock();
        if !state.closed {
            state.jobs.push(job);
            self.wake(Duty::Jobs);
        }
    }

    fn wake(&self, duty: Duty) {
        for (_, work) in self.threads.iter().filter(|(duties, _)| duties.contains(&duty)) {
            work.notify_one();
        }
    }

    fn wake_all(&self) {
        [Duty::Jobs, Duty::Records, Duty::Leases].into_iter().for_each(|duty| self.wake(duty));
    }

    /// Gives the record back if the queue is full or closed.
    pub(crate) fn try_record(&self, at: Time, record: Record, capacity: usize) -> Option<Record> {
        let mut state = self.state.lock();
        if state.closed || state.weight >= capacity.max(1) {
            return Some(record);
        }
        state.weight += record.weight();
        state.records.push((at, record));
        // The thread is woken twice per batch at most, never once per record.
        if state.flush_at.is_none() {
            state.flush_at = Some(Instant::now() + FLUSH_AFTER);
            self.wake(Duty::Records);
        }
        if state.weight >= capacity / 2 && state.audit_failure.is_none() {
            state.flush_at = Some(Instant::now());
            self.wake(Duty::Records);
        }
        None
    }

    pub(crate) async fn record(&self, at: Time, mut record: Record, capacity: usize) -> Result<()> {
        loop {
            let room = self.room.notified();
            record = match self.try_record(at, record, capacity) {
                Some(record) => record,
                None => return Ok(()),
            };
            if self.state.lock().closed {
                return Err(Error::Closed);
            }
            if let Some(failure) = self.audit_failure() {
                return Err(failure);
            }
            room.await;
        }
    }

    pub(crate) async fn flush(&self, close: bool) -> Result<()> {
        let (reply, receiver) = oneshot::channel();
        {
            let mut state = self.state.lock();
            if state.closed {
                return if close {
                    state.audit_failure.clone().map_or(Ok(()), Err)
                } else {
                    Err(Error::Closed)
                };
            }
            state.closed = close;
            state.flushes.push(reply);
            self.wake_all();
        }
        receiver.await.unwrap_or(Err(Error::Closed))
    }

    pub(crate) fn audit_failure(&self) -> Option<Error> {
        self.state.lock().audit_failure.clone()
    }

    pub(crate) fn hold_lease(&self, holder: &str, held: Held) {
        let mut state = self.state.lock();
        state.leases.insert(holder.to_owned(), held);
        if state.renew_at.is_none() {
            self.wake(Duty::Leases);
        }
    }

    pub(crate) fn release_lease(&self, holder: &str) {
        self.state.lock().leases.remove(holder);
    }

    pub(crate) fn close(&self) {
        self.state.lock().closed = true;
        self.wake_all();
        self.room.notify_waiters();
    }

    /// Closes the queue, and fails whoever still waits for a thread that has ended.
    pub(crate) fn abandon(&self, duties: &[Duty]) {
        let mut state = self.state.lock();
        state.closed = true;
        if duties.contains(&Duty::Jobs) {
            state.jobs.clear();
            state.drained = true;
        }
        if duties.contains(&Duty::Records) {
            state.flushes.clear();
        }
        drop(state);
        self.close();
    }

    pub(crate) fn duties(&self, thread: usize) -> &'static [Duty] {
        self.threads[thread].0
    }

    /// Blocks until one of a thread's duties is due. An idle store has no timer running.
    pub(crate) fn next(&self, thread: usize, lease: Duration) -> Batch {
        let (duties, work) = &self.threads[thread];
        let [jobs, records, leases] =
            [Duty::Jobs, Duty::Records, Duty::Leases].map(|it| duties.contains(&it));
        let mut state = self.state.lock();
        loop {
            let now = Instant::now();
            let due = |at: Option<Instant>| at.is_some_and(|at| at <= now);
            // Closing answers last, after the jobs, and leases are kept until then.
            let mut batch = Batch { last: state.closed && (jobs || state.drained), ..Batch::default() };
            let records = records && state.closed == batch.last;
            if jobs {
                batch.jobs = take(&mut state.jobs);
            }
            if records && (state.closed || !state.flushes.is_empty() || due(state.flush_at)) {
                state.flush_at = None;
                batch.records = take(&mut state.records);
                batch.flushes = take(&mut state.flushes);
            }
            if leases && due(state.renew_at) {
                state.renew_at = None;
                batch.leases = state.leases.clone();
            }
            if leases && state.renew_at.is_none() && !state.leases.is_empty() {
                state.renew_at = now.checked_add(lease / BEATS_PER_LEASE);
            }
            if batch.last
                || batch.jobs.len() + batch.records.len() + batch.flushes.len() + batch.leases.len() > 0
            {
                return batch;
            }
            let deadlines = [state.flush_at.filter(|_| records), state.renew_at.filter(|_| leases)];
            match deadlines.into_iter().flatten().min() {
                Some(deadline) => drop(work.wait_until(&mut state, deadline)),
                None => work.wait(&mut state),
            }
        }
    }

    /// Makes room for as much as was written.
    pub(crate) fn written(&self, weight: usize) {
        let mut state = self.state.lock();
        state.weight -= weight;
        state.audit_failure = None;
        self.room.notify_waiters();
    }

    /// Keeps records that could not be written, in order, for another try.
    pub(crate) fn put_back(&self, mut records: Vec<(Time, Record)>, failure: Error) {
        let mut state = self.state.lock();
        records.append(&mut state.records);
        state.records = records;
        state.flush_at = Some(Instant::now() + RETRY_AFTER);
        state.audit_failure = Some(failure);
        self.room.notify_waiters();
    }
}
