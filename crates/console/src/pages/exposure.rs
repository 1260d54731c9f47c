//! What one server brings near the model, and what it can reach, by the config and the pins. Whether something
//! is a way out is for the judge to say.

use hostward_content::{Boundary, Errors, Trust};
use hostward_host::Snapshot;
use hostward_judge::{Offered, Outlook};
use hostward_present::report::{Channel, Channels};
use hostward_rules::config::{Access, ChannelRule, Effect, Launch, Server, ToolRule};
use hostward_rules::pins::PinnedLaunch;
use serde_json::Value;

pub(super) struct Exposure {
    pub(super) name: String,
    pub(super) trust: Trust,
    /// Whether anything of it is on offer.
    pub(super) in_service: bool,
    pub(super) items: Vec<Item>,
    pub(super) reach: Reach,
}

/// A tool, or a pattern of resources or prompts.
pub(super) struct Item {
    pub(super) kind: &'static str,
    pub(super) name: String,
    pub(super) effect: &'static str,
    pub(super) channel: Channel,
    /// Third-party text can enter a context through it.
    pub(super) taints: bool,
    pub(super) is_secret: bool,
    pub(super) outlook: Outlook,
}

/// The same, before it is judged.
struct Unjudged {
    kind: &'static str,
    name: String,
    rule: Option<ToolRule>,
    access: Access,
    boundary: Boundary,
    takes_text: bool,
}

/// What the server's own process can do, whatever the rules say of calls.
pub(super) struct Reach {
    pub(super) confinement: &'static str,
    pub(super) reads: Vec<String>,
    pub(super) writes: Vec<String>,
    pub(super) hosts: Vec<String>,
}

impl Exposure {
    /// One for each enabled server.
    pub(super) fn all(snapshot: &Snapshot) -> Vec<Self> {
        let servers: Vec<_> =
            snapshot.config.enabled_servers().map(|it| (&**it, Unjudged::all(snapshot, it))).collect();
        let has_secret = |item: &Unjudged| item.access != Access::Deny && item.boundary.secret;
        let sources = servers.iter().filter(|(_, items)| items.iter().flatten().any(has_secret));
        let sources: Vec<_> = sources.map(|(server, _)| server.name.as_str()).collect();
        let exposure = |(server, items): &(&Server, Option<Vec<Unjudged>>)| Self {
            name: server.name.to_string(),
            trust: server.boundary.trust,
            in_service: items.is_some(),
            items: items.iter().flatten().map(|item| item.judge(snapshot, server, &sources)).collect(),
            reach: Reach::of(server),
        };
        servers.iter().map(exposure).collect()
    }

    pub(super) fn brings_text(&self) -> bool {
        self.items.iter().any(|item| item.taints)
    }

    pub(super) fn brings_secrets(&self) -> bool {
        self.items.iter().any(|item| item.is_secret)
    }

    pub(super) fn ways_out(&self) -> usize {
        self.items.iter().filter(|item| item.outlook.is_way_out).count()
    }

    /// Untrusted text, secrets and a way out, in that order.
    pub(super) fn risks(&self) -> [bool; 3] {
        [self.brings_text(), self.brings_secrets(), self.ways_out() > 0]
    }
}

impl Unjudged {
    /// `None` if the server is not in service.
    fn all(snapshot: &Snapshot, server: &Server) -> Option<Vec<Self>> {
        let mut items: Vec<_> = if server.dangerous_unpinned {
            server.named_tools().chain(["*"]).map(|name| Self::tool(server.tool(name), true)).collect()
        } else {
            let tools = snapshot.catalog.servers().get(&server.name)?.tools.values();
            tools
                .map(|it| Self::tool(it.rule.clone(), takes_arguments(&it.pinned.to_value()["inputSchema"])))
                .collect()
        };
        items.extend(server.open_resources().map(|rule| Self::pattern("resource", rule)));
        items.extend(server.open_prompts().map(|rule| Self::pattern("prompt", rule)));
        Some(items)
    }

    fn tool(rule: ToolRule, takes_text: bool) -> Self {
        let (name, boundary) = (rule.name.clone(), rule.boundary.clone());
        Self { kind: "tool", name, access: rule.access, boundary, takes_text, rule: Some(rule) }
    }

    /// A URI that the server has not listed counts as the caller's text, as a prompt's arguments do.
    fn pattern(kind: &'static str, rule: &ChannelRule<impl ToString>) -> Self {
        let (name, boundary) = (rule.pattern.to_string(), rule.boundary.clone());
        Self { kind, name, access: rule.access, boundary, takes_text: true, rule: None }
    }

    fn judge(&self, snapshot: &Snapshot, server: &Server, secret_sources: &[&str]) -> Item {
        let Self { kind, name, rule, access, boundary, takes_text } = self;
        let channel = Channels::new(*access, boundary).results;
        let is_open = channel != Channel::Closed;
        // A handle taints once it is revealed.
        let passes_text =
            boundary.projection.as_ref().is_none_or(|keep| keep.taints() || keep.makes_handles())
                || boundary.errors != Errors::Auto;
        let offered = Offered { server, tool: rule.as_ref(), access: *access, takes_text: *takes_text };
        Item {
            kind,
            name: name.clone(),
            effect: rule
                .as_ref()
                .map_or("read", |it| it.contract.effect.map_or("undeclared", Effect::as_str)),
            channel,
            taints: is_open && passes_text && boundary.trust == Trust::Untrusted,
            is_secret: is_open && boundary.secret,
            outlook: offered.outlook(&snapshot.config, &snapshot.catalog, &snapshot.masker, secret_sources),
        }
    }
}

/// A schema that lists no argument still admits any, unless it says otherwise.
fn takes_arguments(schema: &Value) -> bool {
    let lists = |keyword: &str| schema[keyword].as_object().is_some_and(|members| !members.is_empty());
    schema["additionalProperties"] != false || lists("properties") || lists("patternProperties")
}

impl Reach {
    fn of(server: &Server) -> Self {
        let paths =
            |paths: &[std::path::PathBuf]| paths.iter().map(|path| path.display().to_string()).collect();
        let (confinement, reads, writes, hosts) = match (&server.launch, PinnedLaunch::from(&server.launch)) {
            (Launch::Command(command), _) if command.sandbox.enabled => {
                let grants = &command.sandbox;
                let reads = [grants.read.as_slice(), &grants.write].concat();
                ("sandboxed", paths(&reads), paths(&grants.write), grants.hosts.clone())
            }
            (_, PinnedLaunch::Url(url)) => ("remote", Vec::new(), Vec::new(), vec![url]),
            _ => {
                let files = vec!["all of your files".to_owned()];
                ("no sandbox", files.clone(), files, vec!["any host".to_owned()])
            }
        };
        Self { confinement, reads, writes, hosts }
    }

    /// Whether it could send files away by itself, with no call to judge.
    pub(super) fn can_leak(&self) -> bool {
        !self.reads.is_empty() && !self.hosts.is_empty()
    }

    pub(super) fn lines(&self) -> [(&'static str, &[String]); 3] {
        [("Reads", &self.reads), ("Writes", &self.writes), ("Reaches", &self.hosts)]
    }
}
