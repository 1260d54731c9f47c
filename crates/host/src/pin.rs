//! Finding out what a server offers, and approving it.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hostward_client::{Fault, Handshake, Spec, TransportKind};
use hostward_rules::config::{Launch, Server};
use hostward_rules::pins::{Definitions, Diff, Drift, Hints, Package, ServerPin, Transport};
use hostward_store::NoticeKind;

use crate::upstream::{fetch, for_operator, survey_plan, survey_spec};
use crate::{Actor, Error, Host, Principal, Snapshot, login};

/// What a survey does about an `npx` or `uvx` package.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Install {
    /// Nothing: it runs what is installed, as a call would.
    Never,
    /// It installs the version in the lock file, or else the one that the config resolves to.
    Locked,
    /// It resolves the config's package afresh.
    Latest,
}

/// What a server offers now.
#[derive(Clone)]
pub struct Survey {
    /// The server, as configured.
    pub server: Arc<Server>,
    /// What [`Host::pin`] would store.
    pub pin: ServerPin,
    /// That, beside the pin in the lock file.
    pub diff: Diff,
}

impl Host {
    /// Starts a server as a call would, lists everything that a pin covers, and stops it again. `progress` is given
    /// each line that an installer prints. A server that is not as pinned is started twice, to see what varies.
    pub async fn survey(
        &self,
        server: &Arc<Server>,
        install: Install,
        progress: impl FnMut(&str) + Send,
    ) -> Result<Survey, Error> {
        let snapshot = self.snapshot();
        let failed = |message: String| Error::Server {
            server: server.name.clone(),
            message: snapshot.masker.mask(&message).into_owned(),
        };
        let package = self.install(&snapshot, server, install, progress).await.map_err(failed)?;
        let version = package.as_ref().map(|package| package.version.clone());
        let operator = &Principal::local().name;
        let (mut spec, empty) = survey_spec(self, &snapshot, server, version).map_err(failed)?;
        self.authorize(&mut spec, &snapshot, server, operator).map_err(failed)?;
        let began = std::time::Instant::now();
        let listed = self.list_for_pin(spec, &snapshot, server, empty.as_deref()).await;
        let (handshake, definitions) = listed.map_err(|error| match error.fault() {
            Fault::Login { .. } => {
                let has_headers = matches!(&server.launch, Launch::Endpoint(it) if !it.headers.is_empty());
                let or = if has_headers { ", or check the key in its `headers`" } else { "" };
                failed(format!("{error}. Run {}{or}", login::command(error.server(), operator)))
            }
            _ => {
                crate::faults::diagnose_start(self, &snapshot, server, began, &error.for_operator());
                failed(for_operator(self, &snapshot, server.name.as_str(), &error))
            }
        })?;

        let transport = match handshake.transport {
            TransportKind::Stdio => Transport::Stdio,
            TransportKind::Http => Transport::Http,
            TransportKind::Sse => Transport::Sse,
        };
        let project = crate::project::is_expanded(&snapshot, server);
        let hints =
            Hints { revision: Some(handshake.revision), transport: Some(transport), package, project };
        let pin = ServerPin::new(server, definitions, hints);
        Ok(Survey {
            server: server.clone(),
            diff: Diff::between(snapshot.lock.servers.get(&server.name), &pin),
            pin,
        })
    }

    /// Approves exactly what a survey found, by writing it to the lock file. Hosts that watch their files take it
    /// up by themselves; any other needs [`Host::reload`].
    pub async fn pin(&self, survey: &Survey, actor: Actor<'_>) -> Result<(), Error> {
        self.pin_together(&[survey], actor).await
    }

    /// Like [`Host::pin`] for each, but the lock file, which holds every server, is read and written once.
    pub async fn pin_together(&self, surveys: &[&Survey], actor: Actor<'_>) -> Result<(), Error> {
        if surveys.is_empty() {
            return Ok(());
        }
        self.operator().pin(self.files(), surveys, actor).await?;
        for survey in surveys {
            self.forget_unpinned(&survey.server).await?;
            for kind in [NoticeKind::Drift, NoticeKind::StartFailure] {
                self.store().clear_notices(survey.server.name.as_str(), kind).await?;
            }
        }
        Ok(())
    }

    /// Notes that a survey found a server to differ from its pin.
    pub async fn note_drift(&self, survey: &Survey) -> Result<(), Error> {
        let text = "a comparison found that it differs from its pin";
        Ok(self.store().notice(survey.server.name.as_str(), NoticeKind::Drift, text).await?)
    }

    /// Forgets that a server was seen to drift, once a survey has found it as it was pinned.
    pub async fn clear_drift(&self, survey: &Survey) -> Result<(), Error> {
        Ok(self.store().clear_notices(survey.server.name.as_str(), NoticeKind::Drift).await?)
    }

    /// What a fresh start lists, with what varies from start to start and what only a running server has listed.
    async fn list_for_pin(
        &self,
        spec: Spec,
        snapshot: &Arc<Snapshot>,
        server: &Arc<Server>,
        project: Option<&Path>,
    ) -> Result<(Arc<Handshake>, Definitions), hostward_client::Error> {
        let (handshake, mut definitions) =
            self.start_and_list(spec.clone(), snapshot, server, project).await?;
        let old = snapshot
            .lock
            .servers
            .get(&server.name)
            .filter(|pin| pin.covers(server))
            .map(|pin| &pin.definitions);
        if old.is_none_or(|old| Drift::between(old, &definitions).needs_review()) {
            let spec = Spec { era_hint: Some(handshake.revision.era()), ..spec };
            // A server that does not start again so soon is pinned on its first start alone.
            let second = self.start_and_list(spec, snapshot, server, project).await;
            definitions
                .compare_starts(&second.map_or_else(|_| definitions.clone(), |(_, second)| second), &today());
        }
        if let Some(old) = old {
            if let Some(seen) = self.unpinned_items(server, &definitions).await {
                definitions.add_late(&seen);
            }
            definitions.carry_over(old);
        }
        Ok((handshake, definitions))
    }

    async fn start_and_list(
        &self,
        spec: Spec,
        snapshot: &Arc<Snapshot>,
        server: &Arc<Server>,
        project: Option<&Path>,
    ) -> Result<(Arc<Handshake>, Definitions), hostward_client::Error> {
        let client = self.0.options.connect.client(spec);
        let listed = fetch(&client, snapshot, server, project).await;
        client.shutdown().await;
        listed.map(|(handshake, definitions, _)| (handshake, definitions))
    }

    async fn install(
        &self,
        snapshot: &Snapshot,
        server: &Server,
        install: Install,
        progress: impl FnMut(&str) + Send,
    ) -> Result<Option<Package>, String> {
        let Launch::Command(command) = &server.launch else { return Ok(None) };
        let mut plan = survey_plan(self, snapshot, server, command)?;
        let Some(package) = &mut plan.package else { return Ok(None) };
        let name = package.name.clone();
        if install == Install::Latest {
            package.version = None;
        }
        let version = match install {
            Install::Never if package.version.is_none() && !server.dangerous_unpinned => {
                return Err(format!("{name} is installed when the server is pinned"));
            }
            Install::Never => package.version.clone(),
            _ => self
                .sandbox()
                .install(&plan, progress)
                .await
                .map_err(|error| format!("server \"{}\": {error}", server.name))?,
        };
        Ok(version.map(|version| Package { name, version }))
    }
}

/// The dates that it now is in some time zone.
fn today() -> [String; 3] {
    const FURTHEST: Duration = Duration::from_secs(14 * 60 * 60);
    let now = SystemTime::now();
    [now - FURTHEST, now, now + FURTHEST]
        .map(|at| humantime::format_rfc3339(at).to_string().chars().take(10).collect())
}
