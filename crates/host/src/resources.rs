//! Listing resources, and finding the server that a URI belongs to.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use hostward_content::{Admitted, TargetKind};
use hostward_load::offload;
use hostward_rules::catalog::OfferedServer;
use hostward_rules::config::{ResourceRule, Server};
use hostward_rules::uri::{Closed, UriTemplate};
use hostward_wire::method;

use crate::audit::AuditEntry;
use crate::call::Subject;
use crate::context::StoredContext;
use crate::refusal::{Flow, Invalid};
use crate::source::Source;
use crate::{Caller, Host, Principal, Released, Snapshot};

/// How long a list waits for one server. One that is slower costs only its own resources.
const LIST_WAIT: Duration = Duration::from_secs(10);

impl Host {
    /// The result of `resources/list`: the open resources of every server that answers, in one page.
    pub async fn list_resources(&self, caller: &Caller) -> Released {
        let (snapshot, principal) = (self.snapshot(), &caller.principal);
        let mut entry = AuditEntry::begin(self, &snapshot, caller, method::RESOURCES_LIST, "");
        let list = async {
            self.accepting()?;
            let mut context = StoredContext::open(self, &snapshot, caller).await?;
            self.list_unpinned(&snapshot, principal).await;
            let catalog = self.catalog(&snapshot, principal);
            let open = |offered: &&OfferedServer| {
                offered.definitions.offers.resources && offered.server.open_resources().next().is_some()
            };
            let servers: Vec<_> =
                catalog.servers().values().filter(open).map(|offered| &offered.server).collect();
            let lists = servers.iter().map(|server| self.entries(&snapshot, principal, server, entry.call()));
            let names = servers.iter().map(|server| server.name.as_str());
            Ok(context.release_listing(names.zip(join_all(lists).await).collect()).await?)
        };
        let listing: Flow<Released> = list.await;
        if let Ok(listing) = &listing {
            entry.released(listing, "").await;
        }
        entry.record(listing).await.unwrap_or_else(|refusal| refusal)
    }

    /// One server's open resources that `principal` may see. A failure is told to the operator, and gives none.
    async fn entries(
        &self,
        snapshot: &Arc<Snapshot>,
        principal: &Arc<Principal>,
        server: &Arc<Server>,
        call: &str,
    ) -> Vec<Admitted> {
        let Ok(upstream) = self.upstream(snapshot, principal, server) else { return Vec::new() };
        let list = async {
            upstream.live(self, snapshot, server).await.ok()?;
            let listed = upstream.list_resources().await;
            listed.inspect_err(|error| upstream.report(self, snapshot, error)).ok()
        };
        let Ok(listed) = tokio::time::timeout(LIST_WAIT.min(server.timeout), list).await else {
            tracing::warn!(
                "server \"{}\" did not list its resources in time, so they are left out",
                server.name
            );
            return Vec::new();
        };
        let items = || listed.iter().flat_map(|items| items.iter());
        offload::above(offload::PARSE, items().map(|item| item.get().len()).sum()).await;
        let name = method::RESOURCES_LIST;
        let source = Source {
            snapshot,
            server,
            boundary: &server.boundary,
            name,
            call,
            carried: None,
            context: None,
            now: self.now(),
        };
        let mut entries: Vec<Admitted> =
            source.admit(|admission| items().filter_map(|entry| admission.listed_resource(entry)).collect());
        entries.retain(|entry| {
            upstream.resources.remember(entry.mentions());
            entry.mentions().iter().all(|mention| {
                let subject =
                    hostward_cedar::Subject::Resource { server: server.name.as_str(), uri: &mention.uri };
                may_be_listed(server, &mention.uri) && snapshot.policy.could_use(principal, subject)
            })
        });
        entries
    }

    /// The one server that `uri` is open on. Where several patterns match, it is the server that listed or linked
    /// the URI, else the one with a template for it.
    pub(crate) async fn route(
        &self,
        snapshot: &Arc<Snapshot>,
        principal: &Arc<Principal>,
        uri: &str,
    ) -> Flow<Subject> {
        self.list_unpinned(snapshot, principal).await;
        let catalog = self.catalog(snapshot, principal);
        let (mut open, mut closed) = (Vec::new(), Closed::NoPattern);
        for offered in catalog.servers().values().filter(|offered| offered.definitions.offers.resources) {
            match offered.server.resource(uri) {
                Ok(rule) => open.push((offered, rule)),
                Err(Closed::NoPattern) => {}
                Err(why) => closed = why,
            }
        }
        let found = |offered: &OfferedServer, rule: &ResourceRule| Subject::Resource {
            server: offered.server.clone(),
            uri: uri.to_owned(),
            boundary: rule.boundary.clone(),
        };
        let permitted = |offered: &OfferedServer| {
            snapshot.policy.could_use(
                principal,
                hostward_cedar::Subject::Resource { server: offered.server.name.as_str(), uri },
            )
        };
        // A server that the policy hides is neither asked nor named. With no other, the policy gets to refuse.
        match open.first() {
            Some((first, rule)) if !open.iter().any(|(offered, _)| permitted(offered)) => {
                return Ok(found(first, rule));
            }
            _ if open.len() > 1 => open.retain(|(offered, _)| permitted(offered)),
            _ => {}
        }
        let mentioned = |offered: &OfferedServer| {
            self.0
                .pool
                .existing(principal, &offered.server.name)
                .and_then(|upstream| upstream.resources.mention(uri))
        };
        // A listing also gives the date that `max_age` goes by.
        let dated = open.iter().any(|(_, rule)| rule.boundary.max_age.is_some());
        if dated || open.len() > 1 && open.iter().all(|(offered, _)| mentioned(offered).is_none()) {
            join_all(open.iter().map(|(offered, _)| self.entries(snapshot, principal, &offered.server, "")))
                .await;
        }
        let has_template = |offered: &OfferedServer| {
            let mut templates =
                offered.definitions.templates.keys().filter_map(|text| UriTemplate::parse(text));
            templates.any(|template| template.matches(uri))
        };
        if open.iter().any(|(offered, _)| mentioned(offered).is_some()) {
            open.retain(|(offered, _)| mentioned(offered).is_some());
        } else if open.len() > 1 && open.iter().any(|(offered, _)| has_template(offered)) {
            open.retain(|(offered, _)| has_template(offered));
        }
        match open.as_slice() {
            [(offered, rule)] => Ok(found(offered, rule)),
            [] => Err(Invalid::ClosedResource { uri: uri.to_owned(), why: closed }.into()),
            several => {
                let servers = several.iter().map(|(offered, _)| offered.server.name.clone()).collect();
                Err(Invalid::AmbiguousResource { uri: uri.to_owned(), servers }.into())
            }
        }
    }
}

/// A URI can hold pages of prose. Under a projection, one that the operator did not spell out must be a mere name.
fn may_be_listed(server: &Server, uri: &str) -> bool {
    server.resource(uri).is_ok_and(|rule| {
        rule.boundary.projection.is_none()
            || !rule.pattern.as_str().contains('*')
            || TargetKind::Object.is_token(uri)
    })
}
