//! What one principal is offered. Only a `dangerous_unpinned` server is ever waited for.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::future::join_all;
use hostward_cedar::Subject;
use hostward_load::offload;
use hostward_present::report::Report;
use hostward_rules::catalog::{Missing, OfferedPrompt, OfferedServer, OfferedTemplate, OfferedTool};
use hostward_rules::config::Server;
use hostward_rules::pins::{Definitions, Kind, Offers};
use hostward_rules::suggest::nearest;
use hostward_rules::{Catalog, ServerName};
use hostward_store::Time;
use parking_lot::Mutex;

use crate::refusal::{Flow, Invalid, Stop};
use crate::upstream::{Live, Upstream};
use crate::{Error, Host, Principal, Request, Snapshot};

/// How long a list waits for an unpinned server. Some clients give up on a list after five seconds.
const UNPINNED_WAIT: Duration = Duration::from_secs(4);

/// What a definition is taken to weigh at least, since a policy is asked about each.
const TOOL_BYTES: usize = 1 << 10;

/// The pins, less what has drifted and what the policy would never let this principal use.
pub struct View {
    snapshot: Arc<Snapshot>,
    principal: Arc<Principal>,
    catalog: Arc<Catalog>,
    live: BTreeMap<ServerName, Arc<Live>>,
    instructions: OnceLock<Option<String>>,
}

impl View {
    /// The tools, sorted by name. `hostward__reveal` is not among them.
    pub fn tools(&self) -> impl Iterator<Item = &Arc<OfferedTool>> {
        self.catalog.tools().filter(|tool| {
            self.in_service(&tool.server, Kind::Tool, &tool.rule.name)
                && self.could_use(Subject::Tool(&tool.rule))
        })
    }

    /// The open prompts, sorted by name.
    pub fn prompts(&self) -> impl Iterator<Item = &Arc<OfferedPrompt>> {
        self.catalog.prompts().filter(|prompt| {
            let (server, name) = (prompt.server.name.as_str(), prompt.upstream_name.as_str());
            self.in_service(&prompt.server, Kind::Prompt, name)
                && self.could_use(Subject::Prompt { server, name })
        })
    }

    /// The resource templates that some open pattern overlaps.
    pub fn templates(&self) -> impl Iterator<Item = &OfferedTemplate> {
        self.catalog.templates().iter().filter(|template| {
            let (server, uri) = (template.server.name.as_str(), template.uri_template.as_str());
            self.in_service(&template.server, Kind::Template, uri)
                && self.could_use(Subject::Resource { server, uri })
        })
    }

    /// The servers' pinned instructions, each quoted under its configured name.
    pub fn instructions(&self) -> Option<&str> {
        if !self.snapshot.policy.hides() {
            return self.catalog.instructions();
        }
        let shown = || self.catalog.instructions_of(|offered| self.shows_instructions(offered));
        self.instructions.get_or_init(shown).as_deref()
    }

    /// What at least one server can do.
    pub fn offers(&self) -> Offers {
        self.catalog.offers()
    }

    pub(crate) fn has_servers(&self) -> bool {
        !self.catalog.servers().is_empty()
    }

    /// Only to someone who can use the server, and only if they name nothing that is hidden from that person.
    fn shows_instructions(&self, offered: &OfferedServer) -> bool {
        let (Some(text), server) = (offered.instructions(), offered.server.name.as_str()) else {
            return false;
        };
        let tools = offered.tools.iter().map(|(name, tool)| (name, Subject::Tool(&tool.rule)));
        let prompts = offered.definitions.prompts.keys().map(|name| (name, Subject::Prompt { server, name }));
        let (usable, hidden): (Vec<_>, Vec<_>) =
            tools.chain(prompts).partition(|(_, subject)| self.could_use(*subject));
        let mut patterns = offered.server.open_resources().map(|rule| rule.pattern.as_str());
        (!usable.is_empty() || patterns.any(|uri| self.could_use(Subject::Resource { server, uri })))
            && !hidden.iter().any(|(name, _)| text.contains(name.as_str()))
    }

    fn in_service(&self, server: &Server, kind: Kind, name: &str) -> bool {
        self.live.get(&server.name).is_none_or(|live| live.change(kind, name).in_service())
    }

    fn could_use(&self, subject: Subject<'_>) -> bool {
        self.snapshot.policy.could_use(&self.principal, subject)
    }
}

/// Each principal's catalog, where unpinned servers make it differ from the snapshot's.
#[derive(Default)]
pub(crate) struct LiveCatalogs(Mutex<HashMap<Arc<Principal>, LiveCatalog>>);

/// What each unpinned server last listed.
type Listed = BTreeMap<ServerName, Arc<Definitions>>;

struct LiveCatalog {
    snapshot: Arc<Snapshot>,
    listed: Listed,
    catalog: Arc<Catalog>,
}

impl LiveCatalogs {
    pub(crate) fn clear(&self) {
        self.0.lock().clear();
    }

    fn current(
        &self,
        snapshot: &Arc<Snapshot>,
        principal: &Principal,
        listed: &Listed,
    ) -> Option<Arc<Catalog>> {
        let catalogs = self.0.lock();
        let current = catalogs.get(principal).filter(|known| {
            Arc::ptr_eq(&known.snapshot, snapshot)
                && known.listed.values().map(Arc::as_ptr).eq(listed.values().map(Arc::as_ptr))
        });
        current.map(|known| known.catalog.clone())
    }
}

/// Call this before work on every definition.
async fn weigh(pinned: &Catalog, listed: &Listed) {
    let pinned = pinned.tools().map(|tool| tool.definition.get().len().max(TOOL_BYTES));
    let listed = listed.values().map(|definitions| definitions.tools.len() * TOOL_BYTES);
    offload::above(offload::SCAN, pinned.chain(listed).sum()).await;
}

impl Host {
    /// What `principal` is offered now.
    pub async fn view(&self, principal: &Arc<Principal>) -> View {
        let snapshot = self.snapshot();
        self.list_unpinned(&snapshot, principal).await;
        for server in snapshot.config.enabled_servers() {
            if let Some(upstream) = self.0.pool.existing(principal, &server.name) {
                upstream.follow_login(self).await;
            }
        }
        weigh(&snapshot.catalog, &self.listed(&snapshot, principal)).await;
        let live = snapshot.config.enabled_servers().filter_map(|server| {
            let live = self.0.pool.existing(principal, &server.name)?.last_live(&snapshot, server)?;
            Some((server.name.clone(), live))
        });
        View {
            live: live.collect(),
            instructions: OnceLock::new(),
            catalog: self.catalog(&snapshot, principal),
            principal: principal.clone(),
            snapshot,
        }
    }

    /// Counts the definitions, and sums the record from the start of the UTC day that `since` falls in. No pinned
    /// server is started. A policy can only narrow what a principal is offered, and is left out.
    pub async fn report(&self, since: Option<Time>) -> Result<Report, Error> {
        let (snapshot, local) = (self.snapshot(), Principal::local());
        self.list_unpinned(&snapshot, &local).await;
        Ok(Report::new(&self.catalog(&snapshot, &local), self.store().usage(since).await?))
    }

    /// The tool with this offered name, whether or not `principal` may call it.
    pub async fn tool(&self, principal: &Arc<Principal>, name: &str) -> Option<Arc<OfferedTool>> {
        self.find(&self.snapshot(), principal, |catalog| catalog.tool(name).cloned()).await.ok()
    }

    /// Whether the policy could ever let `principal` call `tool`.
    pub fn may_see(&self, principal: &Principal, tool: &OfferedTool) -> bool {
        self.snapshot().policy.could_use(principal, Subject::Tool(&tool.rule))
    }

    /// Says why a name leads nowhere, in words that name nothing which the policy hides from `principal`.
    pub(crate) async fn unknown(
        &self,
        principal: &Arc<Principal>,
        request: &Request,
        mut why: Missing,
    ) -> Invalid {
        let is_prompt = matches!(request, Request::Prompt { .. });
        let for_operator = *principal == Principal::local() && !matches!(why, Missing::Unknown { .. });
        if !for_operator && self.snapshot().policy.hides() {
            let view = self.view(principal).await;
            let near = match is_prompt {
                true => nearest(request.name(), view.prompts().map(|prompt| prompt.name.as_str())),
                false => nearest(request.name(), view.tools().map(|tool| tool.name.as_str())),
            };
            why = Missing::Unknown { nearest: near.map(str::to_owned) };
        }
        Invalid::UnknownName { what: if is_prompt { "prompt" } else { "tool" }, why }
    }

    /// Looks a name up in what is known, and only if it is not there asks the unpinned servers.
    pub(crate) async fn find<T>(
        &self,
        snapshot: &Arc<Snapshot>,
        principal: &Arc<Principal>,
        look_up: impl Fn(&Catalog) -> Result<T, Missing>,
    ) -> Result<T, Missing> {
        if !snapshot.unpinned.is_empty() {
            Box::pin(self.prepare_catalog(snapshot, principal)).await;
        }
        let owner = match look_up(&self.catalog(snapshot, principal)) {
            Ok(found) => return Ok(found),
            Err(Missing::Server(name, _)) => snapshot.unpinned.iter().find(|server| server.name == name),
            Err(_) => None,
        };
        match owner {
            // As a call to a pinned server does, it waits for as long as its own server may take to start.
            Some(server) => drop(Box::pin(self.list_live(snapshot, principal, server)).await),
            None => Box::pin(self.list_unpinned(snapshot, principal)).await,
        }
        Box::pin(self.prepare_catalog(snapshot, principal)).await;
        look_up(&self.catalog(snapshot, principal))
    }

    /// The pins, with what the unpinned servers last listed to `principal`.
    pub(crate) fn catalog(&self, snapshot: &Arc<Snapshot>, principal: &Arc<Principal>) -> Arc<Catalog> {
        if snapshot.unpinned.is_empty() {
            return snapshot.catalog.clone();
        }
        let listed = self.listed(snapshot, principal);
        if let Some(current) = self.0.live_catalogs.current(snapshot, principal, &listed) {
            return current;
        }
        let catalog = Arc::new(Catalog::with_live(&snapshot.config, &snapshot.lock, &listed));
        let built = LiveCatalog { snapshot: snapshot.clone(), listed, catalog: catalog.clone() };
        // Dropped after the lock, which every call takes.
        let _replaced = self.0.live_catalogs.0.lock().insert(principal.clone(), built);
        catalog
    }

    /// Leaves the serving thread if [`Self::catalog`] would have a large one to build.
    async fn prepare_catalog(&self, snapshot: &Arc<Snapshot>, principal: &Arc<Principal>) {
        let listed = self.listed(snapshot, principal);
        if !snapshot.unpinned.is_empty()
            && self.0.live_catalogs.current(snapshot, principal, &listed).is_none()
        {
            weigh(&snapshot.catalog, &listed).await;
        }
    }

    fn listed(&self, snapshot: &Snapshot, principal: &Principal) -> Listed {
        (snapshot.unpinned.iter())
            .filter_map(|server| {
                let live = self.0.pool.existing(principal, &server.name)?.last_live(snapshot, server)?;
                Some((server.name.clone(), live.definitions.clone()))
            })
            .collect()
    }

    /// Lists the unpinned servers. One that is slow is announced once it has listed.
    pub(crate) async fn list_unpinned(&self, snapshot: &Arc<Snapshot>, principal: &Arc<Principal>) {
        let list = async |server| {
            if tokio::time::timeout(UNPINNED_WAIT, self.list_live(snapshot, principal, server)).await.is_err()
            {
                self.announce_late(snapshot.clone(), principal.clone(), Arc::clone(server));
            }
        };
        join_all(snapshot.unpinned.iter().map(list)).await;
    }

    fn announce_late(&self, snapshot: Arc<Snapshot>, principal: Arc<Principal>, server: Arc<Server>) {
        let host = self.clone();
        tokio::spawn(self.0.stopping.clone().run_until_cancelled_owned(async move {
            if host.list_live(&snapshot, &principal, &server).await.is_some() {
                host.lists_changed(Some(&principal));
            }
        }));
    }

    async fn list_live(
        &self,
        snapshot: &Arc<Snapshot>,
        principal: &Arc<Principal>,
        server: &Arc<Server>,
    ) -> Option<Arc<Live>> {
        let upstream = self.upstream(snapshot, principal, server).ok()?;
        upstream.live(self, snapshot, server).await.ok()
    }

    pub(crate) fn upstream(
        &self,
        snapshot: &Arc<Snapshot>,
        principal: &Arc<Principal>,
        server: &Arc<Server>,
    ) -> Flow<Arc<Upstream>> {
        crate::upstream::check_project(snapshot, server).map_err(Stop::failed)?;
        let upstream = self.0.pool.get(self, snapshot, principal, server);
        upstream.map_err(|cause| Stop::misconfigured(server.name.as_str(), &cause))
    }
}
