//! Comparing what a server offers now with what was pinned.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use hostward_client::{Client, Credentials, Error, Fault, Handshake, ListKind};
use hostward_content::visible;
use hostward_load::offload;
use hostward_rules::config::Server;
use hostward_rules::pins::{Change, Definitions, Drift, Kind, Listing, Offers};
use hostward_store::NoticeKind;
use parking_lot::Mutex;

use super::Upstream;
use crate::listen::Signal;
use crate::project::{mentions, names_project};
use crate::{Host, Snapshot};

/// A comparison holds for this long, or for the server's `ttlMs` if that is longer.
const MIN_FRESH: Duration = Duration::from_secs(60);

/// The last comparison.
pub(crate) struct Live {
    /// The connection that it holds for.
    pub(crate) handshake: Arc<Handshake>,
    /// The pin that was compared with; for an unpinned server, what it listed.
    pub(crate) definitions: Arc<Definitions>,
    drift: Drift,
    epoch: u64,
    identity: u64,
    made: Instant,
    ttl: Duration,
}

impl Live {
    pub(crate) fn change(&self, kind: Kind, name: &str) -> Change {
        self.drift.of(kind, name)
    }
}

#[derive(Default)]
pub(super) struct Cache {
    last: Mutex<Option<Arc<Live>>>,
    /// Counts the server's change notices.
    epoch: AtomicU64,
    /// Stands for the present login and its scopes, or is zero.
    identity: AtomicU64,
    /// Held during a comparison. It keeps the last one that timed out, and when.
    refreshing: tokio::sync::Mutex<Option<(Instant, Error)>>,
}

impl Cache {
    pub(super) fn last(&self) -> Option<Arc<Live>> {
        self.last.lock().clone()
    }

    pub(super) fn invalidate(&self) {
        self.epoch.fetch_add(1, Ordering::AcqRel);
    }
}

impl Upstream {
    /// Makes the next call compare again.
    pub(crate) fn distrust_pin(&self) {
        self.live.invalidate();
    }

    /// The last comparison with `server`'s present pin under the present login, however old.
    pub(crate) fn last_live(&self, snapshot: &Snapshot, server: &Server) -> Option<Arc<Live>> {
        let pin = pinned(snapshot, server);
        let identity = self.live.identity.load(Ordering::Acquire);
        self.live.last().filter(|live| {
            live.identity == identity && pin.is_none_or(|pin| Arc::ptr_eq(pin, &live.definitions))
        })
    }

    /// Puts out of use what was fetched under another login or other scopes. The client then connects anew,
    /// and that empties the cache of resources before it is next read.
    pub(crate) async fn follow_login(&self, host: &Host) {
        let Some(account) = &self.account else { return };
        let identity = account.identity().await.unwrap_or_default();
        if self.live.identity.swap(identity, Ordering::AcqRel) != identity && self.live.last().is_some() {
            host.lists_changed(Some(&self.principal));
        }
    }

    /// A comparison that holds for the running server, which is started if need be.
    pub(crate) async fn live(
        &self,
        host: &Host,
        snapshot: &Arc<Snapshot>,
        server: &Arc<Server>,
    ) -> Result<Arc<Live>, Error> {
        self.follow_login(host).await;
        let asked = self.live.epoch.load(Ordering::Acquire);
        let fresh = || {
            let running = self.client.connected()?.generation;
            self.last_live(snapshot, server).filter(|live| {
                live.epoch >= asked && live.handshake.generation == running && live.made.elapsed() < live.ttl
            })
        };
        if let Some(live) = fresh() {
            return Ok(live);
        }
        let refresh = async {
            // Outside the lock, so that callers share one start and fail together.
            self.client.connect().await?;
            self.follow_login(host).await;
            let queued = Instant::now();
            let mut timed_out = self.live.refreshing.lock().await;
            if let Some(live) = fresh() {
                return Ok(live);
            }
            // Or each caller in the queue would wait out a deadline of its own, after all those before it.
            if let Some((_, error)) = timed_out.as_ref().filter(|(at, _)| *at > queued) {
                return Err(error.clone());
            }
            self.compare(host, snapshot, server).await.inspect_err(|error| {
                *timed_out = matches!(error.fault(), Fault::Timeout).then(|| (Instant::now(), error.clone()));
            })
        };
        Box::pin(refresh).await.inspect_err(|error| self.report(host, snapshot, error))
    }

    async fn compare(
        &self,
        host: &Host,
        snapshot: &Arc<Snapshot>,
        server: &Arc<Server>,
    ) -> Result<Arc<Live>, Error> {
        let epoch = self.live.epoch.load(Ordering::Acquire);
        let identity = self.live.identity.load(Ordering::Acquire);
        let is_named = !server.dangerous_unpinned && names_project(snapshot, server);
        let project = snapshot.project.folder().ok().filter(|_| is_named);
        let (handshake, listed, ttl) = fetch(&self.client, snapshot, server, project).await?;
        let listed = Arc::new(listed);
        let definitions = pinned(snapshot, server).unwrap_or(&listed).clone();
        let drift = Drift::between(&definitions, &listed);
        let live = Arc::new(Live {
            handshake,
            definitions,
            drift,
            epoch,
            identity,
            made: Instant::now(),
            ttl: ttl.max(MIN_FRESH),
        });
        let before = self.live.last.lock().replace(live.clone());

        if before.as_ref().is_none_or(|before| before.handshake.generation != live.handshake.generation) {
            self.resources.forget_all();
        }
        if before.as_ref().map_or(&Drift::default(), |before| &before.drift) != &live.drift {
            if live.drift.changes().next().is_some() {
                // Before the advice to run `pin`, which must find them.
                if let Some(seen) = listed.beyond(&live.definitions)
                    && let Err(error) = host.keep_unpinned(server, seen).await
                {
                    tracing::debug!(
                        "what server \"{}\" lists beyond its pin was not stored: {error}",
                        self.name
                    );
                }
                let text = visible(&live.drift.to_string()).into_owned();
                tracing::warn!(
                    "server \"{0}\" differs from its pin: {text}. Review it with `hostward pin {0}`",
                    self.name
                );
                host.note(&self.name, NoticeKind::Drift, text);
            }
            for list in [ListKind::Tools, ListKind::Prompts] {
                host.signal(Signal::ListChanged { principal: Some(self.principal.clone()), list });
            }
        }
        Ok(live)
    }
}

fn pinned<'a>(snapshot: &'a Snapshot, server: &Server) -> Option<&'a Arc<Definitions>> {
    let offered = snapshot.catalog.servers().get(&server.name).filter(|_| !server.dangerous_unpinned)?;
    Some(&offered.definitions)
}

/// Everything that a pin covers, and how long the server says that it holds. `project` is the folder that the server
/// was given for `${project}`.
///
/// If the server restarts meanwhile, the handshake is the older one, so nothing is sent on the strength of it.
pub(crate) async fn fetch(
    client: &Client,
    snapshot: &Arc<Snapshot>,
    server: &Arc<Server>,
    project: Option<&Path>,
) -> Result<(Arc<Handshake>, Definitions, Duration), Error> {
    let handshake = client.connect().await?;
    let mut tools = client.list(ListKind::Tools).await?;
    // Some servers declare a capability and then refuse its list. That costs them only that list.
    let optional = async |kind| match client.list(kind).await {
        Err(error) if error.rpc().is_some() => Ok(Vec::new()),
        listing => listing.map(|listing| listing.items),
    };
    let (mut prompts, templates) = (optional(ListKind::Prompts).await?, optional(ListKind::Templates).await?);
    let listed = tools.items.iter().chain(&prompts).chain(&templates);
    offload::above(offload::SCAN, listed.map(|item| item.get().len()).sum()).await;
    let mut instructions = handshake.instructions.clone();
    if let Some(project) = project {
        mentions::unexpand_all(&mut tools.items, project);
        mentions::unexpand_all(&mut prompts, project);
        instructions = instructions.map(|text| mentions::unexpand(&text, project));
    }
    let (ttl, snapshot, server, said) = (tools.ttl, snapshot.clone(), server.clone(), handshake.clone());
    let read = move || {
        let listing = Listing {
            instructions: instructions.as_deref(),
            server_info: Some(&said.server_info),
            offers: Offers::from_capabilities(&said.capabilities),
            tools: &tools.items,
            prompts: &prompts,
            templates: &templates,
        };
        Definitions::from_listing(
            &listing,
            &server,
            &snapshot.config.limits,
            snapshot.masker_for(&server.name),
        )
    };
    // With no definitions every tool counts as vanished, which fails closed.
    Ok((handshake, tokio::task::spawn_blocking(read).await.unwrap_or_default(), ttl))
}
