use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::job::{self, Answer, Needs};
use crate::presence::Seen;
use crate::queue::Queue;
use crate::sql::{Access, Later, Lock, Tx};
use crate::{Error, Keys, Options, Record, Result, Time, audit, parts, worker};

/// How often a caller looks again at what another process may be holding.
pub(crate) const POLL: Duration = Duration::from_millis(25);

/// A handle to the store. Clones share its database threads; dropping the last one writes what is queued
/// and waits for them.
#[derive(Clone, Debug)]
pub struct Store {
    reader: Reader,
    /// Added to the audit record by each change that is made through this handle.
    record: Option<Arc<Record>>,
}

/// The part of a [`Store`] that shows what is stored, and cannot change a decision.
#[derive(Clone)]
pub struct Reader(Arc<Running>);

struct Running {
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
}

/// What callers and the database threads both use.
pub(crate) struct Shared {
    pub(crate) options: Options,
    pub(crate) keys: Keys,
    pub(crate) queue: Queue,
    /// A permit for each byte of text that may wait in `queue`.
    pub(crate) queued: Semaphore,
    pub(crate) seen: Mutex<Seen>,
}

impl Store {
    /// Reads the master key and starts the database threads. The database itself is opened, and migrated,
    /// by the first method that needs it; [`Store::check`] does so at once.
    pub fn open(options: Options) -> Result<Self> {
        let keys = Keys::load(&options.folder)?;
        let threads = worker::threads(&options);
        let (queue, queued) = (Queue::new(threads), Semaphore::new(parts::MAX_QUEUED));
        let shared = Arc::new(Shared { options, keys, queue, queued, seen: Mutex::default() });
        let mut running = Running { shared, threads: Vec::new() };
        for thread in 0..threads.len() {
            let served = Arc::clone(&running.shared);
            let started = std::thread::Builder::new()
                .name("hostward-store".into())
                .spawn(move || worker::serve(&served, thread))
                .map_err(|cause| Error::Database(format!("its thread did not start: {cause}")))?;
            running.threads.push(started);
        }
        Ok(Self { reader: Reader(Arc::new(running)), record: None })
    }

    /// A handle each of whose changes is stored together with `record`: both or neither. It is for what a
    /// person decides, so a call's steps in the journal and in its context add no record.
    #[must_use]
    pub fn recording(&self, record: Record) -> Self {
        Self { reader: self.reader.clone(), record: Some(Arc::new(record)) }
    }

    /// The keys of the state folder.
    pub fn keys(&self) -> &Keys {
        &self.shared().keys
    }

    /// Finishes queued work and refuses any more, on every clone. An error means that audit records were lost.
    pub async fn close(&self) -> Result<()> {
        self.shared().queue.flush(true).await
    }

    /// Runs `work` atomically with this handle's record, and returns once both are on disk.
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let record = self.record.clone();
        let recorded = move |tx: &mut Tx<'_>| {
            let done = work(tx)?;
            if let Some(record) = record {
                audit::extend(tx, &mut [(tx.now, Arc::unwrap_or_clone(record))])?;
            }
            Ok(done)
        };
        self.reader.write(recorded).await
    }

    /// Runs `work` under `locks` alone. It reads the time before they are granted; see [`Tx::catch_up`].
    pub(crate) async fn write_under<T: Send + 'static>(
        &self,
        access: Access,
        locks: Vec<Lock>,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.submit_alone(access, locks, work).await
    }

    /// Queues statements under `locks`, whose answers are read after their commit: one round trip, which other such
    /// jobs share. They are sent even if this is not awaited.
    pub(crate) fn write_at_once<T: Send + 'static>(
        &self,
        access: Access,
        locks: Vec<Lock>,
        work: impl Fn(&mut Tx<'_>) -> Result<Later<T>> + Send + 'static,
    ) -> Answer<T> {
        self.submit(Needs { access, locks, is_one_trip: true }, work)
    }

    /// Queues `work` that is safe to lose, and does not wait for it.
    pub(crate) fn write_later(
        &self,
        locks: Vec<Lock>,
        work: impl FnOnce(&mut Tx<'_>) -> Result<()> + Send + 'static,
    ) {
        drop(self.submit_alone(Access::Write, locks, work));
    }
}

impl Reader {
    /// The time by the store's clock.
    pub fn now(&self) -> Time {
        self.shared().options.clock.now()
    }

    /// Succeeds if the database opens, has this master key and grants its general lock.
    pub async fn check(&self) -> Result<()> {
        self.write(|_| Ok(())).await
    }

    /// Whether a round trip costs more than a write that changes nothing, so that it is no use to look first.
    pub(crate) fn is_distant(&self) -> bool {
        self.shared().options.url.is_some()
    }

    pub(crate) fn shared(&self) -> &Shared {
        &self.0.shared
    }

    /// Runs `work` on one consistent view, after every write that this store has already queued.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.submit_alone(Access::Read, Vec::new(), work).await
    }

    /// A [`read`](Self::read) that sends all of its queries before it looks at any: one round trip, which is shared.
    pub(crate) async fn read_at_once<T: Send + 'static>(
        &self,
        work: impl Fn(&mut Tx<'_>) -> Result<Later<T>> + Send + 'static,
    ) -> Result<T> {
        self.submit(Needs { access: Access::Read, locks: Vec::new(), is_one_trip: true }, work).await
    }

    /// Runs `work` atomically under the general lock, and returns once it is on disk.
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.submit_alone(Access::Durable, Vec::new(), |tx| tx.lock(&[Lock::General]).and_then(|()| work(tx)))
            .await
    }

    fn submit_alone<T: Send + 'static>(
        &self,
        access: Access,
        locks: Vec<Lock>,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Answer<T> {
        let mut work = Some(work);
        let once = move |tx: &mut Tx<'_>| work.take().ok_or(Error::Closed)?(tx).map(Later::ready);
        self.submit(Needs { access, locks, is_one_trip: false }, once)
    }

    fn submit<T: Send + 'static>(
        &self,
        needs: Needs,
        work: impl FnMut(&mut Tx<'_>) -> Result<Later<T>> + Send + 'static,
    ) -> Answer<T> {
        let (job, answer) = job::new(needs, work);
        self.shared().queue.submit(job);
        answer
    }
}

impl Deref for Store {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.reader
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader").field("folder", &self.shared().options.folder).finish_non_exhaustive()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.shared.queue.close();
        for thread in self.threads.drain(..) {
            if thread.join().is_err() {
                tracing::error!("a thread of the store panicked");
            }
        }
    }
}
