//! Keeping a long-running host in step with its files.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use crate::listen::Signal;
use crate::stamp::Stamp;
use crate::{Error, Host, Snapshot};

/// Polling costs a few `stat` calls, and sees through editors' renames, links and network file systems.
const POLL: Duration = Duration::from_millis(400);
/// A load that failed is tried again after this many polls, since what mends it may be a file that is not watched yet.
const RETRY_POLLS: u32 = 5;

impl Host {
    /// Reloads whenever a file changes, and removes what has expired, until [`Host::shutdown`].
    ///
    /// A broken edit is reported, and the last good config stays in force.
    pub fn watch(&self) {
        let (host, mut watch) = (self.clone(), Watch::default());
        tokio::spawn(self.0.stopping.clone().run_until_cancelled_owned(async move {
            loop {
                sleep(POLL).await;
                watch.poll(&host).await;
                host.sweep_if_due();
            }
        }));
    }

    /// Reads the files again. Servers whose launch is unchanged keep running, and listeners are told.
    pub async fn reload(&self) -> Result<(), Error> {
        let loaded = self.load().await;
        *self.0.load_failure.write() = loaded.as_ref().err().map(Error::to_string);
        loaded?;
        self.lists_changed(None);
        self.signal(Signal::Reloaded);
        Ok(())
    }

    /// Why the last reload failed, if it did. The files from before it are then still in force.
    pub fn load_failure(&self) -> Option<String> {
        self.0.load_failure.read().clone()
    }

    /// A reload of which listeners are not told.
    pub(crate) async fn load(&self) -> Result<(), Error> {
        let _turn = self.0.options.project.loading.lock().await;
        // Without its state folder, a snapshot would have a new key and no secrets.
        self.store().keys().confirm()?;
        let options = self.0.options.clone();
        let loading = tokio::task::spawn_blocking(move || Snapshot::load(&options));
        let snapshot = Arc::new(loading.await.map_err(|error| Error::Setting(error.to_string()))??);
        let before = std::mem::replace(&mut *self.0.snapshot.write(), snapshot.clone());
        for ((key, old), (_, new)) in read_at_start(&before).into_iter().zip(read_at_start(&snapshot)) {
            if old != new {
                tracing::warn!("the change to {key} needs a restart; until then the old value is used");
            }
        }
        for emptied in snapshot.stamps.iter().filter(|now| now.is_empty()) {
            if before.stamps.iter().any(|old| old.path == emptied.path && !old.is_empty()) {
                tracing::warn!(
                    "{} is now empty or gone, so nothing that it held applies",
                    emptied.path.display()
                );
            }
        }
        if snapshot.config.servers.is_empty() && !before.config.servers.is_empty() {
            tracing::warn!(
                "{} has no servers any more, so nothing is offered",
                self.files().config.display()
            );
        }
        self.0.pool.retain_unchanged(self, &snapshot);
        self.0.live_catalogs.clear();
        if let Err(error) = self.withdraw_needless_questions(&snapshot).await {
            tracing::warn!("a question that the new config does not ask was not withdrawn: {error}");
        }
        Ok(())
    }
}

/// What earlier polls saw.
#[derive(Default)]
struct Watch {
    seen: Vec<Stamp>,
    /// Why these very files did not load, and how many polls ago.
    failure: Option<(String, u32)>,
}

impl Watch {
    async fn poll(&mut self, host: &Host) {
        let snapshot = host.snapshot();
        if !self.seen.iter().map(|it| &it.path).eq(snapshot.stamps.iter().map(|it| &it.path)) {
            self.seen.clone_from(&snapshot.stamps);
        }
        let now: Vec<_> = self.seen.iter().map(Stamp::again).collect();
        // A file is read once it has stood still, so that a save in progress is not taken for a config.
        if std::mem::replace(&mut self.seen, now) != self.seen {
            self.failure = None;
            return;
        }
        let is_due = match &mut self.failure {
            Some((_, polls)) => {
                *polls = (*polls + 1) % RETRY_POLLS;
                *polls == 0
            }
            None => self.seen != snapshot.stamps,
        };
        if is_due {
            self.reload(host).await;
        }
    }

    async fn reload(&mut self, host: &Host) {
        let reported = self.failure.take().map(|(error, _)| error);
        match host.reload().await.map_err(|error| error.to_string()) {
            Ok(()) => {
                self.seen.clone_from(&host.snapshot().stamps);
                tracing::info!("reloaded {}", host.files().config.display());
            }
            Err(error) => {
                if reported.as_ref() != Some(&error) {
                    tracing::error!("keeping the last good config: {error}");
                }
                self.failure = Some((error, 0));
            }
        }
    }
}

/// The settings that a running host cannot change, in a form that is only compared.
fn read_at_start(snapshot: &Snapshot) -> [(&'static str, String); 7] {
    let (config, telemetry) = (&snapshot.config, &snapshot.config.telemetry);
    let value = |value| snapshot.expand(value).unwrap_or_default();
    let headers = telemetry.otlp_headers.iter().map(|(name, header)| format!("{name}: {}\n", value(header)));
    [
        ("limits.max_handles", config.limits.max_handles.to_string()),
        ("limits.max_held_approvals", config.limits.max_held_approvals.to_string()),
        ("limits.max_stored", config.limits.max_stored.to_string()),
        ("store.url", config.store.url.iter().map(value).collect()),
        ("telemetry.otlp_url", telemetry.otlp_url.iter().map(ToString::to_string).collect()),
        ("telemetry.otlp_headers", headers.collect()),
        ("telemetry.metrics_token", telemetry.metrics_token.is_some().to_string()),
    ]
}
