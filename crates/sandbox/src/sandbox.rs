//! The entry point: probe, install, spawn.

use std::io;
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::OnceCell;

use crate::activity::Activity;
use crate::egress::Resolver;
use crate::enforcement::Support;
use crate::job::Job;
use crate::{Denial, Enforcement, Error, Guard, Openings, Plan, Tier, package, platform};

/// Starts servers. Keep one and clone it: it remembers what this machine can enforce.
#[derive(Clone, Debug, Default)]
pub struct Sandbox {
    settings: Settings,
    support: Arc<OnceCell<Support>>,
    activity: Arc<Activity>,
}

/// A running server.
#[derive(Debug)]
#[must_use = "dropping this ends the server"]
pub struct Spawned {
    /// The launcher, with the server's three streams piped. It exits as the server did, once every process
    /// that the server started has ended. SIGTERM ends them all (SIGTERM, then SIGKILL after two seconds);
    /// killing it ends them at once.
    pub child: tokio::process::Child,
    /// Keep this for as long as the server should run.
    pub guard: Guard,
    /// What holds for this launch.
    pub enforcement: Enforcement,
}

#[derive(Clone, Debug, Default)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only the Linux sandbox reads every field"))]
pub(crate) struct Settings {
    pub(crate) launcher: Option<PathBuf>,
    pub(crate) without_namespaces: bool,
    pub(crate) max_landlock_abi: Option<u8>,
    pub(crate) resolver: Resolver,
    pub(crate) openings: Option<Openings>,
}

impl Sandbox {
    /// Uses this program as the launcher, so its `main` must begin with [`crate::run_if_launcher`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses another program as the launcher: `hostward`, or this crate's `hostward-launcher`.
    #[must_use]
    pub fn with_launcher(self, path: impl Into<PathBuf>) -> Self {
        Self::from_settings(Settings { launcher: Some(path.into()), ..self.settings })
    }

    /// Uses [`Tier::Landlock`] even where namespaces are available.
    #[must_use]
    pub fn without_namespaces(self) -> Self {
        Self::from_settings(Settings { without_namespaces: true, ..self.settings })
    }

    /// Behaves as on a kernel whose Landlock is no newer than `abi` (0 for none), to test what holds there.
    #[must_use]
    pub fn with_max_landlock_abi(self, abi: u8) -> Self {
        Self::from_settings(Settings { max_landlock_abi: Some(abi), ..self.settings })
    }

    /// Looks up listed names with `resolve`, which may block, in place of the system's resolver.
    #[must_use]
    pub fn with_resolver(
        mut self,
        resolve: impl Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync + 'static,
    ) -> Self {
        self.settings.resolver = Resolver(Arc::new(resolve));
        self
    }

    /// Lets the servers that this starts also reach whatever is open in `openings`.
    #[must_use]
    pub fn with_openings(mut self, openings: Openings) -> Self {
        self.settings.openings = Some(openings);
        self
    }

    /// What a sandboxed server gets on this machine, found by confining a trial process.
    ///
    /// # Errors
    /// [`Error::Unavailable`] where nothing can be enforced.
    pub async fn probe(&self) -> Result<Enforcement, Error> {
        Ok(self.support("NAME").await?.enforcement())
    }

    /// Starts the server. It returns once the program is running, so every setup failure is an [`Error`].
    pub async fn spawn(&self, plan: &Plan) -> Result<Spawned, Error> {
        let mut plan = plan.clone();
        let (server, report) = (plan.server.clone(), self.activity.observe(&mut plan));
        let prepare = move || {
            let job = Job::server(plan)?;
            if !job.plan.policy.enabled {
                return Ok((job, None));
            }
            platform::link_grants(&job.plan);
            let watchdog = platform::Watchdog::prepare(&job.plan, report)?;
            Ok((job, Some(watchdog)))
        };
        let (job, watchdog) = blocking(prepare).await?;
        let spawned = self.run(job).await?;
        if let Some((watchdog, launcher)) = watchdog.zip(spawned.child.id()) {
            self.activity.add_watchdog(&server, &watchdog);
            watchdog.start(launcher).map_err(|cause| Error::setup("watching the server's limits", cause))?;
        }
        Ok(spawned)
    }

    /// The connections and limits that this sandbox has denied the plan's server and tenant since that instant.
    pub fn denials_since(&self, plan: &Plan, since: Instant) -> Vec<Denial> {
        self.activity.since(plan, since)
    }

    /// Stops `server` now if it has filled the disk, rather than at the next measurement. It takes one system call
    /// while there is room.
    pub async fn check_disk(&self, server: &str) {
        for watchdog in self.activity.watchdogs(server).into_iter().filter(|it| it.is_disk_low()) {
            let _ = tokio::task::spawn_blocking(move || watchdog.check_disk()).await;
        }
    }

    /// Whether `max_processes` and `max_memory` are enforced on this machine. `max_disk` is wherever the sandbox is.
    pub fn limits_processes(&self) -> bool {
        platform::can_measure_processes()
    }

    /// Fetches the plan's package into the server's own folder and returns its version, for the lock file.
    /// A plan without a package needs nothing, and gives `None`.
    ///
    /// With [`crate::Package::version`] set, exactly that version is installed, unless it is there already.
    /// `progress` is given each line that the installer prints, with all but printable ASCII removed.
    /// Dropping the future stops the installer.
    pub async fn install(
        &self,
        plan: &Plan,
        mut progress: impl FnMut(&str) + Send,
    ) -> Result<Option<String>, Error> {
        let Some(package) = &plan.package else { return Ok(None) };
        package::install(self, plan, package, &mut progress).await.map(Some)
    }

    pub(crate) async fn run(&self, job: Job) -> Result<Spawned, Error> {
        let support =
            if job.plan.policy.enabled { Some(self.support(&job.plan.server).await?.clone()) } else { None };
        let settings = self.settings.clone();
        blocking(move || platform::spawn(&settings, support.as_ref(), &job)).await
    }

    async fn support(&self, server: &str) -> Result<&Support, Error> {
        let settings = self.settings.clone();
        let support = self.support.get_or_try_init(|| blocking(move || platform::probe(&settings))).await?;
        match support.tier {
            Tier::Off => {
                Err(Error::Unavailable { server: server.to_owned(), reason: support.obstacles.join("; ") })
            }
            Tier::Namespaces | Tier::Landlock => Ok(support),
        }
    }

    fn from_settings(settings: Settings) -> Self {
        Self { settings, support: Arc::default(), activity: Arc::default() }
    }
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(|cause| Error::setup("preparing the launch", cause))?
}
