//! Keeping a long-running host in step with its files.

use std::fs;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hostward_store::Secrets;
use tokio::time::sleep;

use crate::listen::Signal;
use crate::{Error, Host, Snapshot};

/// Polling costs a few `stat` calls, and sees through editors' renames, links and network file systems.
const POLL: Duration = Duration::from_millis(400);

impl Host {
    /// Reloads whenever a file changes, and removes what has expired, until [`Host::shutdown`].
    ///
    /// A broken edit is reported, and the last good config stays in force.
    pub fn watch(&self) {
        let host = self.clone();
        let stopping = self.0.stopping.clone();
        let mut loaded = self.stamps();
        tokio::spawn(stopping.run_until_cancelled_owned(async move {
            let mut seen = loaded.clone();
            loop {
                sleep(POLL).await;
                let now = host.stamps();
                // A file is read once it has stood still, so that a save in progress is not taken for a config.
                if now == seen && now != loaded {
                    loaded.clone_from(&now);
                    match host.reload().await {
                        Ok(()) => tracing::info!("reloaded {}", host.files().config.display()),
                        Err(error) => tracing::error!("keeping the last good config: {error}"),
                    }
                }
                seen = now;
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
        let options = self.0.options.clone();
        let loading = tokio::task::spawn_blocking(move || Snapshot::load(&options));
        let snapshot = Arc::new(loading.await.map_err(|error| Error::Setting(error.to_string()))??);
        let before = std::mem::replace(&mut *self.0.snapshot.write(), snapshot.clone());
        for ((key, old), (_, new)) in read_at_start(&before).into_iter().zip(read_at_start(&snapshot)) {
            if old != new {
                tracing::warn!("the change to {key} needs a restart; until then the old value is used");
            }
        }
        self.0.pool.retain_unchanged(self, &snapshot);
        self.0.live_catalogs.clear();
        if let Err(error) = self.withdraw_needless_questions(&snapshot).await {
            tracing::warn!("a question that the new config does not ask was not withdrawn: {error}");
        }
        Ok(())
    }

    fn stamps(&self) -> Vec<Option<(SystemTime, u64)>> {
        let (files, snapshot) = (self.files(), self.snapshot());
        let own = [files.config.clone(), files.lock(), Secrets::path(&files.home)];
        let stamp = |path| fs::metadata(path).and_then(|file| Ok((file.modified()?, file.len()))).ok();
        own.iter().chain(&snapshot.secret_files).chain(&snapshot.config.policy).map(stamp).collect()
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
