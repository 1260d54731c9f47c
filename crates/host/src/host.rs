//! Opening and stopping a host.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hostward_client::{Client, Spec};
use hostward_sandbox::Sandbox;
use hostward_store::{Clock, Reader, Store};
use parking_lot::RwLock;
use tokio::sync::broadcast;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::call::{LeftQuestions, OpenHandles, Parked};
use crate::known_facts::KnownFacts;
use crate::listen::{SIGNAL_BACKLOG, Signal};
use crate::refusal::{Flow, Stop};
use crate::reply::Receipts;
use crate::sweep::Schedule;
use crate::telemetry::{self, Telemetry};
use crate::upstream::Pool;
use crate::view::LiveCatalogs;
use crate::{Error, Files, Operator, ProjectSource, Snapshot};

/// The servers of one config, behind its rules. Clones share everything.
#[derive(Clone)]
pub struct Host(pub(crate) Arc<Shared>);

/// How to open a [`Host`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// Where its files are.
    pub files: Files,
    /// The `hostward` program, to start sandboxed servers through. Without it this program is used, and its
    /// `main` must begin with [`hostward_sandbox::run_if_launcher`].
    pub launcher: Option<PathBuf>,
    /// The only servers to use, if not all of them.
    pub only: Option<Vec<String>>,
    /// Offers the one server in `only` under its own names for its tools and prompts.
    pub no_prefix: bool,
    /// Leaves the policy file unread, and so permits nothing. A policy can name only what is pinned, so pinning
    /// must not depend on it.
    pub skip_policy: bool,
    /// Opens even if `store.url` refers to a value that is not set here. The store then refuses everything.
    pub store_optional: bool,
    /// Where the folder that `${project}` stands for comes from.
    pub project: ProjectSource,
    /// The source of every time that a verdict, a wait or an expiry depends on.
    pub clock: Clock,
    /// Makes the client of each server.
    pub connect: Connector,
}

impl Options {
    /// Every server in these files.
    pub fn new(files: Files) -> Self {
        Self {
            files,
            launcher: None,
            only: None,
            no_prefix: false,
            skip_policy: false,
            store_optional: false,
            project: ProjectSource::default(),
            clock: Clock::default(),
            connect: Connector::new(Client::new),
        }
    }
}

/// Makes a client from a server's settings. A test's own can put another server in its place.
#[derive(Clone)]
pub struct Connector(Arc<dyn Fn(Spec) -> Client + Send + Sync>);

impl Connector {
    /// One that calls `connect`.
    pub fn new(connect: impl Fn(Spec) -> Client + Send + Sync + 'static) -> Self {
        Self(Arc::new(connect))
    }

    pub(crate) fn client(&self, spec: Spec) -> Client {
        (self.0)(spec)
    }
}

impl fmt::Debug for Connector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Connector")
    }
}

pub(crate) struct Shared {
    pub(crate) options: Options,
    pub(crate) snapshot: RwLock<Arc<Snapshot>>,
    /// Why the files did not load, until they next do.
    pub(crate) load_failure: RwLock<Option<String>>,
    store: Store,
    pub(crate) sandbox: Sandbox,
    pub(crate) sweeps: Schedule,
    pub(crate) telemetry: Option<Arc<Telemetry>>,
    pub(crate) pool: Pool,
    pub(crate) live_catalogs: LiveCatalogs,
    pub(crate) known_facts: KnownFacts,
    pub(crate) parked: Parked,
    pub(crate) left_questions: LeftQuestions,
    pub(crate) receipts: Receipts,
    pub(crate) open_handles: OpenHandles,
    pub(crate) signals: broadcast::Sender<Signal>,
    /// Work that a stop waits for: writes that were sent, and records.
    pub(crate) background_tasks: TaskTracker,
    pub(crate) stopping: CancellationToken,
}

impl Host {
    /// Reads the config and the pins. No server is started, and the database is opened on first use.
    pub fn open(options: Options) -> Result<Self, Error> {
        let snapshot = Snapshot::load(&options)?;
        let sandbox = options.launcher.iter().fold(Sandbox::new(), Sandbox::with_launcher);
        let store = match options.files.open_store(Some(&snapshot.config), options.clock.clone()) {
            // An empty URL opens nothing, where none at all would open SQLite.
            Err(Error::Setting(_)) if options.store_optional => {
                options.files.open_store_at(None, Some(String::new()), options.clock.clone())
            }
            store => store,
        };
        Ok(Self(Arc::new(Shared {
            load_failure: RwLock::default(),
            store: store?,
            sweeps: Schedule::new(&snapshot, options.clock.now().into()),
            telemetry: telemetry::open(&snapshot)?,
            snapshot: RwLock::new(Arc::new(snapshot)),
            options,
            sandbox,
            pool: Pool::default(),
            live_catalogs: LiveCatalogs::default(),
            known_facts: KnownFacts::default(),
            parked: Parked::default(),
            left_questions: LeftQuestions::default(),
            receipts: Receipts::default(),
            open_handles: OpenHandles::default(),
            signals: broadcast::Sender::new(SIGNAL_BACKLOG),
            background_tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
        })))
    }

    /// Where its files are.
    pub fn files(&self) -> &Files {
        &self.0.options.files
    }

    /// The config and the pins that are in force.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.0.snapshot.read().clone()
    }

    /// What is stored, to show it.
    pub fn stored(&self) -> &Reader {
        &self.0.store
    }

    /// The way in which a person changes what is stored.
    pub fn operator(&self) -> Operator {
        Operator(self.0.store.clone())
    }

    /// The metrics in the OpenMetrics text format, if the host was opened with `telemetry.metrics_token`.
    pub fn metrics(&self) -> Option<String> {
        self.0.telemetry.as_ref()?.metrics()
    }

    /// What starts its servers.
    pub fn sandbox(&self) -> &Sandbox {
        &self.0.sandbox
    }

    /// Waits for the writes that were sent, each until its own deadline, then stops every server and writes
    /// what is left of the record. An error means that records were lost.
    pub async fn shutdown(&self) -> Result<(), Error> {
        let shared = &self.0;
        shared.stopping.cancel();
        shared.background_tasks.close();
        shared.background_tasks.wait().await;
        shared.parked.clear();
        shared.pool.shutdown().await;
        shared.background_tasks.wait().await;
        if shared.sweeps.is_owed() && shared.store.flush().await.is_ok() {
            self.sweep().await;
        }
        let closed = shared.store.close().await;
        if let Some(telemetry) = &shared.telemetry {
            telemetry.shutdown().await;
        }
        Ok(closed?)
    }

    pub(crate) fn store(&self) -> &Store {
        &self.0.store
    }

    pub(crate) fn now(&self) -> SystemTime {
        self.0.store.now().into()
    }

    pub(crate) fn elapsed(&self, since: SystemTime) -> Duration {
        self.now().duration_since(since).unwrap_or_default()
    }

    /// Refuses a request that could not be finished, or could not be recorded.
    pub(crate) fn accepting(&self) -> Flow<()> {
        if self.0.stopping.is_cancelled() {
            return Err(Stop::failed("Hostward is stopping, so this was not sent."));
        }
        self.store().audit_failure().map_or(Ok(()), |error| Err(error.into()))
    }

    /// Runs `task` to its end, whatever becomes of the caller, and makes a shutdown wait for it. This may be called
    /// from a `Drop`, where there may be no runtime.
    pub(crate) fn spawn_tracked(
        &self,
        task: impl Future<Output = ()> + Send + 'static,
    ) -> Option<JoinHandle<()>> {
        Some(self.0.background_tasks.spawn_on(task, &tokio::runtime::Handle::try_current().ok()?))
    }
}
