//! One principal's connection to one server, and what is known through it.

mod budgets;
mod hosts;
mod launch;
pub(crate) mod limits;
mod live;
mod package;
mod pool;
mod resources;
mod send;
mod unpinned;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use governor::clock::Clock;
use hostward_client::oauth::Account;
use hostward_client::{Client, Fault, ListKind, Notice};
use hostward_content::visible;
use hostward_load::offload;
use hostward_rules::ServerName;
use hostward_rules::config::Server;
use hostward_rules::pins::PinnedLaunch;
use hostward_sandbox::Openings;
use hostward_store::{Digest, NoticeKind};
use hostward_wire::Capabilities;
use hostward_wire::json::Raw;
use parking_lot::Mutex;

use self::budgets::Budget;
pub(crate) use self::launch::{
    check_project, current_plan, for_operator, may_request, spec, survey_plan, survey_spec, tenant, unusable,
};
pub(crate) use self::live::{Live, fetch};
pub(crate) use self::pool::Pool;
use self::resources::Resources;
pub(crate) use self::send::{Attempt, Exchange};
use crate::host::Shared;
use crate::listen::Signal;
use crate::local::{git, guarded_repository};
use crate::{Host, Principal, Snapshot, login};

/// The least time between two comparisons that a server brings about by announcing changes.
const NOTICE_PAUSE: Duration = Duration::from_millis(250);
/// How long a stop waits for a token that is being refreshed.
const REFRESH_WAIT: Duration = Duration::from_secs(20);

pub(crate) struct Upstream {
    pub(crate) name: ServerName,
    /// Private, so that a request needs a permit.
    client: Client,
    /// Private for the same reason.
    openings: Openings,
    remembered: hosts::Remembered,
    pub(crate) account: Option<Account>,
    pub(crate) resources: Resources,
    /// The calls that run on it, or wait: for its start, for a person, or for an identical call.
    pub(crate) calls: hostward_load::Budget,
    principal: Arc<Principal>,
    /// Of everything in the config that the connection was made from.
    fingerprint: Digest,
    /// Set if its sandbox keeps git's hooks and config read-only.
    pub(crate) git: Option<git::Stamp>,
    limiter: Option<Budget>,
    live: live::Cache,
    /// Cleared by each sweep, and set by each use.
    used: AtomicBool,
    /// Lists whose change has been announced, and not yet passed on.
    announced: Mutex<Vec<ListKind>>,
    described: Mutex<Option<Description>>,
}

struct Description {
    of: (Option<u64>, Capabilities),
    record: Arc<hostward_store::Upstream>,
}

impl Upstream {
    fn new(
        host: &Host,
        snapshot: &Snapshot,
        principal: &Arc<Principal>,
        server: &Server,
        limiter: Option<Budget>,
    ) -> Result<Arc<Self>, String> {
        let openings = Openings::default();
        let mut spec = spec(host, snapshot, server, &principal.name, &openings)?;
        let account = host.authorize(&mut spec, snapshot, server, &principal.name)?;
        let fingerprint = launch::fingerprint(host, snapshot, server);
        let (connect, host) = (host.0.options.connect.clone(), Arc::downgrade(&host.0));
        Ok(Arc::new_cyclic(|this: &Weak<Self>| {
            let this = this.clone();
            spec.on_notice = Some(Arc::new(move |notice| Self::hear(&this, &host, notice)));
            Self {
                name: server.name.clone(),
                client: connect.client(spec),
                openings,
                remembered: hosts::Remembered::default(),
                account,
                resources: Resources::default(),
                calls: Default::default(),
                principal: principal.clone(),
                fingerprint,
                git: guarded_repository(snapshot, server).map(git::Stamp::of),
                limiter,
                live: live::Cache::default(),
                used: AtomicBool::new(true),
                announced: Mutex::default(),
                described: Mutex::default(),
            }
        }))
    }

    /// The revision and transport, if the server is running.
    pub(crate) fn terms(&self) -> Option<String> {
        self.client.connected().map(|it| format!("{}, {}", it.revision, it.transport))
    }

    /// The server's resources, as it lists them.
    pub(crate) async fn list_resources(&self) -> Result<Arc<Vec<Raw>>, hostward_client::Error> {
        self.resources.list(&self.client).await
    }

    /// Counts one call against `rate`, or says how long it would have to wait.
    pub(crate) fn check_rate(&self) -> Result<(), Duration> {
        self.limiter.as_ref().map_or(Ok(()), |limiter| {
            limiter
                .check_key(&self.principal.name)
                .map_err(|refusal| refusal.wait_time_from(limiter.clock().now()))
        })
    }

    /// Tells the operator about a failure, in words that may quote the server.
    pub(crate) fn report(&self, host: &Host, snapshot: &Snapshot, error: &hostward_client::Error) {
        if matches!(error.fault(), Fault::BackingOff { .. } | Fault::Rpc(_) | Fault::Closed) {
            return;
        }
        if matches!(error.fault(), Fault::Login { .. }) {
            return tracing::warn!(
                "{error}. Run {}",
                login::command(self.name.as_str(), &self.principal.name)
            );
        }
        tracing::warn!("{}", for_operator(host, snapshot, self.name.as_str(), error));
        if error.revision().is_none() {
            // Stderr can repeat a call's arguments, so the stored notice has only the host's words.
            host.note(&self.name, NoticeKind::StartFailure, error.to_string());
        }
    }

    /// The connection, for the record. It is rebuilt only when something in it changes.
    pub(crate) fn describe(
        &self,
        snapshot: &Snapshot,
        server: &Server,
        capabilities: Capabilities,
    ) -> Arc<hostward_store::Upstream> {
        let handshake = self.live.last().map(|live| live.handshake.clone());
        let of = (handshake.as_ref().map(|handshake| handshake.generation), capabilities);
        let mut described = self.described.lock();
        let digest = &snapshot.config.digest;
        let project = snapshot.project_name();
        if let Some(last) =
            described.as_ref().filter(|last| last.of == of && last.record.config_digest == *digest)
            && last.record.project.as_deref() == project
        {
            return last.record.clone();
        }
        let mut record = hostward_store::Upstream {
            launch: match PinnedLaunch::from(&server.launch) {
                PinnedLaunch::Command { line, .. } => line.join(" "),
                PinnedLaunch::Url(url) => url,
            },
            trust: server.boundary.trust.as_str().into(),
            config_digest: digest.clone(),
            project: project.map(str::to_owned),
            ..Default::default()
        };
        if let Some(handshake) = handshake {
            let sent = (capabilities & may_request(server)).within(handshake.revision);
            let known = ["tools", "prompts", "resources", "completions", "logging", "extensions"];
            record.client = format!("{}-{}", std::process::id(), handshake.generation);
            record.revision = handshake.revision.to_string();
            record.transport = handshake.transport.to_string();
            record.capabilities_sent = sent.names().map(Into::into).collect();
            record.capabilities_seen =
                known.into_iter().filter(|name| handshake.offers(name)).map(Into::into).collect();
        }
        described.insert(Description { of, record: Arc::new(record) }).record.clone()
    }

    fn hear(this: &Weak<Self>, host: &Weak<Shared>, notice: Notice) {
        let (Some(this), Some(host)) = (this.upgrade(), host.upgrade().map(Host)) else { return };
        let (principal, server) = (this.principal.clone(), this.name.clone());
        match notice {
            Notice::ListChanged(list) => this.list_changed(host, list),
            Notice::ResourceUpdated(uri) => {
                this.resources.forget(&uri);
                host.signal(Signal::ResourceUpdated { principal, server, uri: uri.into() });
            }
            Notice::Task(status) => host.signal(Signal::Task { principal, server, status: status.into() }),
        }
    }

    /// Nothing is sent on the old definitions from now on. Listeners are told once the new ones are compared.
    fn list_changed(self: Arc<Self>, host: Host, list: ListKind) {
        self.live.invalidate();
        if list == ListKind::Resources {
            self.resources.forget_all();
        }
        let mut announced = self.announced.lock();
        let scheduled = !announced.is_empty();
        if !announced.contains(&list) {
            announced.push(list);
        }
        drop(announced);
        if scheduled {
            return;
        }
        tokio::spawn(offload::scope(async move {
            tokio::time::sleep(NOTICE_PAUSE).await;
            let lists = std::mem::take(&mut *self.announced.lock());
            let snapshot = host.snapshot();
            if let Some(server) = snapshot.config.servers.get(&self.name)
                && self.client.connected().is_some()
            {
                let _ = self.live(&host, &snapshot, server).await;
            }
            for list in lists {
                host.signal(Signal::ListChanged { principal: Some(self.principal.clone()), list });
            }
        }));
    }

    async fn shutdown(&self) {
        self.client.shutdown().await;
        if let Some(account) = &self.account {
            let _ = tokio::time::timeout(REFRESH_WAIT, account.settled()).await;
        }
    }

    fn touch(&self) {
        self.used.store(true, Ordering::Relaxed);
    }
}

impl Host {
    /// Keeps something about a server for `doctor` and the console.
    pub(crate) fn note(&self, server: &ServerName, kind: NoticeKind, text: String) {
        let (store, server) = (self.store().clone(), server.clone());
        self.spawn_tracked(async move {
            if let Err(error) = store.notice(server.as_str(), kind, &text).await {
                tracing::debug!("a notice was not stored ({error}): {}", visible(&text));
            }
        });
    }
}
