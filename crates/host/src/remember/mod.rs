//! Grants between the store and the judge: where each holds, and when it has lapsed.

mod giving;
mod offers;

use std::collections::HashMap;

use hostward_judge::Scope;
use hostward_rules::config::{Access, Launch, Server};
use hostward_rules::{Config, catalog};
use hostward_store::{Basis, Grant};
use parking_lot::Mutex;
use serde::Deserialize;

pub(crate) use self::giving::Giving;
pub(crate) use self::offers::offers;
use crate::Snapshot;

/// The terms of a server, or of one of its tools. Working them out reads whole definitions, so it is done once.
#[derive(Default)]
pub(crate) struct Terms(Mutex<HashMap<(String, Option<String>), String>>);

impl Snapshot {
    /// Why a grant covers nothing under these files, if it does not.
    pub fn why_lapsed(&self, grant: &Grant) -> Option<&'static str> {
        let bounds = &grant.bounds;
        if bounds.approver.is_some() && bounds.approver != approver(&self.config, &grant.by) {
            return Some("whoever gave it is no longer an approver");
        }
        let given = bounds.terms.as_ref()?;
        let Some(server) = self.config.servers.get(grant.server.as_str()) else {
            return Some("its server is no longer in the config");
        };
        let tool = Some(grant.tool.as_str()).filter(|tool| !tool.is_empty());
        (*given != self.terms(server, tool))
            .then_some("the contract or the pin has changed since it was given")
    }

    /// Whether a call of this tool could be asked about or covered by a grant, which may be one for the project.
    pub fn could_remember(&self, tool: &str) -> bool {
        self.catalog.tool(tool).map_or(!self.unpinned.is_empty(), |tool| {
            asks_about_hosts(&tool.server) || tool.rule.access == Access::Auto && !tool.rule.is_read()
        })
    }

    /// Those of `grants` that hold for a request to `server` in this context.
    pub(crate) fn grants_for(
        &self,
        server: &str,
        context: &str,
        grants: &[Grant],
    ) -> Vec<hostward_judge::Grant> {
        let holds = |grant: &&Grant| {
            (grant.server.is_empty() || grant.server == server)
                && grant.bounds.conversation.as_deref().is_none_or(|own| own == context)
                && self.is_in_force(grant)
        };
        let for_the_judge = |grant: &Grant| {
            let Grant { id, by, server, tool, scope, expires, .. } = grant.clone();
            let scope = Scope::deserialize(scope).ok()?;
            Some(hostward_judge::Grant { id, by, server, tool, scope, expires: expires.into() })
        };
        grants.iter().filter(holds).filter_map(for_the_judge).collect()
    }

    /// Whether a grant holds in this process, in some conversation.
    pub(crate) fn is_in_force(&self, grant: &Grant) -> bool {
        grant.bounds.project.as_deref().is_none_or(|own| Some(own) == self.project_name())
            && self.why_lapsed(grant).is_none()
    }

    /// What a question about `tool` is asked under. A resource or a prompt gets no grant, and so has no terms.
    pub(crate) fn basis(&self, server: &Server, tool: Option<&str>) -> Basis {
        Basis {
            project: self.project_name().map(str::to_owned),
            tool_terms: tool.map(|tool| self.terms(server, Some(tool))),
            server_terms: asks_about_hosts(server).then(|| self.terms(server, None)),
            doubt: None,
        }
    }

    pub(crate) fn project_name(&self) -> Option<&str> {
        self.project.folder().ok()?.to_str()
    }

    fn terms(&self, server: &Server, tool: Option<&str>) -> String {
        let (mut known, key) = (self.terms.0.lock(), (server.name.to_string(), tool.map(str::to_owned)));
        known.entry(key).or_insert_with(|| catalog::terms(server, &self.lock, tool)).clone()
    }
}

/// What makes `name` an approver at the console. `None` where its one-time link is enough.
pub(crate) fn approver(config: &Config, name: &str) -> Option<String> {
    let console = &config.console;
    if console.approvers.contains_key(name) {
        return Some("console.approvers".to_owned());
    }
    Some(format!(
        "console.scope {} {}",
        console.scope.as_ref()?,
        console.group.as_deref().unwrap_or_default()
    ))
}

pub(crate) fn asks_about_hosts(server: &Server) -> bool {
    matches!(&server.launch, Launch::Command(command) if command.sandbox.ask_hosts)
}
