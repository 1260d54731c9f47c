//! `[servers.NAME]`, with its resources and prompts.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use hostward_content::{Boundary, Trust};

use super::{Node, Table, boundary, launch, tool};
use crate::config::entries::ToolEntries;
use crate::config::{
    Access, ChannelRule, EraChoice, InvalidName, MayRequest, PromptRule, ResourceRule, Server, ServerName,
};
use crate::glob::Glob;
use crate::uri::UriPattern;

const TIMEOUT: Duration = Duration::from_secs(120);
const START_TIMEOUT: Duration = Duration::from_secs(60);

/// The host's own tools are offered under this prefix.
const RESERVED_PREFIX: &str = "hostward";

pub(super) fn servers(node: &Node<'_>) -> Option<BTreeMap<ServerName, Arc<Server>>> {
    let mut folders = BTreeMap::new();
    node.entries(|node| {
        // Names become folder names, and some file systems ignore case.
        if let Some(other) = folders.insert(node.name.to_lowercase(), node.name) {
            node.key_error(
                format!("differs from `{other}` only in letter case"),
                "use one spelling, or rename one",
            );
            return None;
        }
        let name = node.name.parse::<ServerName>();
        let name = name.map_err(|error| node.key_error(error, "rename the server")).ok()?;
        let server = node.table(|table| server(table, name.clone()))?;
        tool::check_lookups(node, &server);
        if server.enabled {
            warn_of_unprojected(node, &server);
            if server.boundary.trust == Trust::Untrusted {
                boundary::warn_of_taint(node);
            }
        }
        Some((name, Arc::new(server)))
    })
}

fn server(table: &Table<'_>, name: ServerName) -> Option<Server> {
    let launch = launch::launch(table);
    let eras = [("auto", EraChoice::Auto), ("modern", EraChoice::Modern), ("legacy", EraChoice::Legacy)];
    let trusts = [Trust::Untrusted, Trust::Trusted].map(|trust| (trust.as_str(), trust));
    let boundary = Boundary {
        trust: table.read("trust", |node| node.choice(&trusts)).unwrap_or_default(),
        max_result: table.read("max_result", Node::size).unwrap_or(Boundary::DEFAULT_MAX_RESULT),
        ..Boundary::default()
    };

    let tools = table.map("tools", |node| Some((Glob::new(node.name), node.table(tool::entry)?)));
    let mut resources: Vec<_> = table.map("resources", |node| resource(node, &boundary));
    let mut prompts: Vec<_> = table.map("prompts", |node| prompt(node, &boundary));
    // Between equally narrow patterns, the stricter access wins, and then the earlier entry.
    resources.sort_by_key(|rule| Reverse((rule.pattern.specificity(), rule.access)));
    prompts.sort_by_key(|rule| Reverse((rule.pattern.specificity(), rule.access)));

    Some(Server {
        enabled: table.read("enabled", Node::boolean).unwrap_or(true),
        profile: table.read("profile", |node| profile(table, node)),
        adopted: None,
        era: table.read("era", |node| node.choice(&eras)).unwrap_or_default(),
        prefix: prefix(table, &name),
        access: table.read("access", Node::access).unwrap_or_default(),
        hide: table.read("hide", Node::strings).into_iter().flatten().collect(),
        timeout: table.read("timeout", Node::duration).unwrap_or(TIMEOUT),
        start_timeout: table.read("start_timeout", Node::duration).unwrap_or(START_TIMEOUT),
        idle_timeout: table.read("idle_timeout", Node::duration),
        rate: table.read("rate", Node::rate),
        may_request: table.read("may_request", may_request).unwrap_or_default(),
        instructions: table.read("instructions", Node::string),
        dangerous_unpinned: table.read("dangerous_unpinned", unpinned).unwrap_or_default(),
        name,
        boundary,
        tools: ToolEntries::new(tools),
        resources,
        prompts,
        // Last, so that the other keys are checked even when this is wrong.
        launch: launch?,
    })
}

fn prefix(table: &Table<'_>, name: &ServerName) -> String {
    let node = table.get("prefix");
    let prefix = node.as_ref().and_then(Node::str).unwrap_or(name.as_str());
    let place = node.as_ref().unwrap_or(&table.node);
    if prefix == RESERVED_PREFIX {
        place.error("the prefix `hostward` is kept for Hostward's own tools", "set another `prefix`");
    } else if let (false, Err(error)) = (prefix.is_empty(), InvalidName::check(prefix)) {
        place.error(error, "write another prefix, or \"\" for none");
    }
    prefix.to_owned()
}

fn profile(table: &Table<'_>, node: &Node<'_>) -> Option<String> {
    let name = node.string()?;
    let is_unpinned = table.get("dangerous_unpinned").and_then(|key| key.value?.as_bool()) == Some(true);
    if is_unpinned && !name.is_empty() {
        node.key_error(
            "a profile is part of a pin, and this server has none",
            "remove it, or `dangerous_unpinned`",
        );
    }
    Some(name)
}

fn may_request(node: &Node<'_>) -> Option<MayRequest> {
    let kinds = ["elicitation", "sampling", "roots"];
    let listed = node.list(|entry| entry.choice(&kinds.map(|kind| (kind, kind))))?;
    let [elicitation, sampling, roots] = kinds.map(|kind| listed.contains(&kind));
    Some(MayRequest { elicitation, sampling, roots })
}

fn unpinned(node: &Node<'_>) -> Option<bool> {
    let unpinned = node.boolean()?;
    if unpinned {
        node.warn(
            "whatever the server says about its tools reaches the model without review",
            "remove the key, and run `hostward pin`",
        );
    }
    Some(unpinned)
}

fn resource(node: &Node<'_>, server: &Boundary) -> Option<ResourceRule> {
    let fix = "write the URI plainly, with `*` for the parts that vary";
    if node.name.contains('{') {
        node.key_error("this is a template, and a pattern is expected", fix);
    }
    let pattern = UriPattern::parse(node.name).map_err(|error| node.key_error(error, fix)).ok()?;
    node.table(|table| {
        let under = Boundary { max_age: table.read("max_age", Node::duration), ..server.clone() };
        Some(channel(table, pattern, under))
    })
}

fn prompt(node: &Node<'_>, server: &Boundary) -> Option<PromptRule> {
    node.table(|table| Some(channel(table, Glob::new(node.name), server.clone())))
}

fn channel<P>(table: &Table<'_>, pattern: P, under: Boundary) -> ChannelRule<P> {
    ChannelRule {
        pattern,
        access: table.read("access", Node::access).unwrap_or_default(),
        boundary: boundary::keys(table).over(under),
    }
}

/// What a projection drops from a tool's result can often be had whole from the same server's resources.
fn warn_of_unprojected(node: &Node<'_>, server: &Server) {
    let mut projections =
        server.tools.iter().filter_map(|(_, entry)| entry.boundary.projection.as_ref()?.as_ref());
    // With `rest`, the model can have it anyway.
    if projections.all(|projection| projection.rest().is_some()) || server.boundary.trust == Trust::Trusted {
        return;
    }
    let resources =
        server.resources.iter().map(|rule| ("resources", rule.pattern.as_str(), rule.access, &rule.boundary));
    let prompts =
        server.prompts.iter().map(|rule| ("prompts", rule.pattern.as_str(), rule.access, &rule.boundary));
    for (channel, pattern, access, boundary) in resources.chain(prompts) {
        if access != Access::Deny
            && boundary.projection.is_none()
            && let Some(entry) = node.child(channel).and_then(|entries| entries.child(pattern))
        {
            entry.warn(
                format!(
                    "these {channel} pass whole, so they can carry what `keep` drops from the server's tools"
                ),
                "give them a `keep` too, or remove the entry to close them",
            );
        }
    }
}
