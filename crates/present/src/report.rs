//! What enters a model's context: the definitions on every request, the channels that are open, and what
//! results have added. Names and patterns are not yet safe to print.

use std::collections::BTreeMap;

use hostward_content::{Boundary, Errors, Trust, handle, tokens};
use hostward_rules::catalog::{Catalog, OfferedServer, OfferedTool};
use hostward_rules::config::{Access, ChannelRule};
use hostward_store::Usage;
use serde::Serialize;

use crate::trim::{self, Candidate, Saved};

/// The figures for every server in the config.
#[derive(Debug, Clone, Serialize)]
pub struct Report {
    /// The tokenizer behind every count of tokens.
    pub tokenizer: &'static str,
    /// What definitions add to every request: the servers' tokens and `reveal_tokens`.
    pub tokens: u64,
    /// The definition of `hostward__reveal`.
    pub reveal_tokens: u64,
    /// The servers that offer something, by name.
    pub servers: Vec<Server>,
    /// The servers that offer nothing.
    pub unavailable: Vec<Unavailable>,
    /// What each tool, prompt and resource returned, by the record. The largest admitted size comes first.
    pub results: Vec<Usage>,
    /// The sums of `results`, without a server or a name.
    pub total: Usage,
    /// What trimming has kept out of context.
    pub saved: Saved,
    /// What could be trimmed, the costliest first.
    pub to_trim: Vec<Candidate>,
}

/// What one server can put into context.
#[derive(Debug, Clone, Serialize)]
pub struct Server {
    /// Its name in the config.
    pub name: String,
    /// Whose text it returns.
    pub trust: Trust,
    /// Its instructions and its listed tools.
    pub tokens: u64,
    /// Its instructions alone, with the host's note on hidden tools.
    pub instructions_tokens: u64,
    /// Its tools, the costliest first.
    pub tools: Vec<Tool>,
    /// Its resource patterns, and last `*` for any other URI. Empty if it has no resources.
    pub resources: Vec<Pattern>,
    /// The same for its prompts.
    pub prompts: Vec<Pattern>,
    /// The capabilities of a client that it may use to ask questions.
    pub may_request: Vec<&'static str>,
}

/// A configured server that offers nothing.
#[derive(Debug, Clone, Serialize)]
pub struct Unavailable {
    /// Its name in the config.
    pub name: String,
    /// Why, as the rest of a sentence about it.
    pub why: String,
}

/// One tool.
#[derive(Debug, Clone, Serialize)]
pub struct Tool {
    /// Its offered name.
    pub name: String,
    /// Its whole entry in `tools/list`, as compact JSON; 0 if it is not listed.
    pub tokens: u64,
    /// What passes of its replies.
    #[serde(flatten)]
    pub channels: Channels,
}

/// The resources or prompts that one pattern matches.
#[derive(Debug, Clone, Serialize)]
pub struct Pattern {
    /// As in the config.
    pub pattern: String,
    /// What passes of them.
    #[serde(flatten)]
    pub channels: Channels,
}

/// The two ways in which a request can be answered.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Channels {
    /// A successful result.
    pub results: Channel,
    /// An error. It is projected when the model gets a handle to it.
    pub errors: Channel,
}

/// How much of a server's text passes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Channel {
    /// Any text.
    Open,
    /// Only what the operator chose.
    Projected,
    /// None.
    Closed,
}

impl Channel {
    /// Its spelling in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Projected => "projected",
            Self::Closed => "closed",
        }
    }
}

impl Report {
    /// Counts the definitions in `catalog`, and sums `results`.
    pub fn new(catalog: &Catalog, results: Vec<Usage>) -> Self {
        let mut results = by_tool(catalog, results);
        let servers: Vec<_> =
            catalog.servers().values().map(|offered| Server::new(catalog, offered)).collect();
        let reveal_tokens = if servers.is_empty() { 0 } else { count(&handle::reveal_tool().to_string()) };
        let unavailable = (catalog.unavailable().iter())
            .map(|(server, why)| Unavailable { name: server.name.to_string(), why: why.to_string() });
        results.sort_by_key(|usage| std::cmp::Reverse(usage.bytes_after));
        Self {
            tokenizer: tokens::TOKENIZER,
            tokens: reveal_tokens + servers.iter().map(|server| server.tokens).sum::<u64>(),
            reveal_tokens,
            servers,
            unavailable: unavailable.collect(),
            total: total(&results),
            saved: trim::saved(catalog, &results),
            to_trim: trim::candidates(catalog, &results),
            results,
        }
    }
}

impl Server {
    fn new(catalog: &Catalog, offered: &OfferedServer) -> Self {
        let (server, offers) = (&offered.server, offered.definitions.offers);
        let mut tools: Vec<_> = offered.tools.values().map(|tool| Tool::new(catalog, tool)).collect();
        tools.sort_by_key(|tool| std::cmp::Reverse(tool.tokens));
        let note = offered.hidden_note();
        let instructions_tokens = offered.instructions().into_iter().chain(note.as_deref()).map(count).sum();
        Self {
            name: server.name.to_string(),
            trust: server.boundary.trust,
            tokens: instructions_tokens + tools.iter().map(|tool| tool.tokens).sum::<u64>(),
            instructions_tokens,
            tools,
            resources: patterns(&server.resources, offers.resources),
            prompts: patterns(&server.prompts, offers.prompts),
            may_request: server.may_request.capabilities().names().collect(),
        }
    }
}

impl Tool {
    fn new(catalog: &Catalog, tool: &OfferedTool) -> Self {
        // A name that two servers want may be routed to the other, or to neither.
        let routed = catalog.tool(&tool.name).is_ok_and(|routed| std::ptr::eq(&**routed, tool));
        let access = if routed { tool.rule.access } else { Access::Deny };
        Self {
            name: tool.name.clone(),
            tokens: if access == Access::Deny { 0 } else { count(tool.definition.get()) },
            channels: Channels::new(access, &tool.rule.boundary),
        }
    }
}

impl Channels {
    const CLOSED: Self = Self { results: Channel::Closed, errors: Channel::Closed };

    /// What passes under one rule.
    pub fn new(access: Access, boundary: &Boundary) -> Self {
        if access == Access::Deny {
            return Self::CLOSED;
        }
        let projected = boundary.projection.is_some();
        let has_rest = boundary.projection.as_ref().is_some_and(|projection| projection.rest().is_some());
        Self {
            results: if projected { Channel::Projected } else { Channel::Open },
            errors: match boundary.errors {
                Errors::Auto if has_rest => Channel::Projected,
                Errors::Auto if projected => Channel::Closed,
                Errors::Auto | Errors::Text => Channel::Open,
                Errors::Handle => Channel::Projected,
            },
        }
    }
}

fn patterns<P: ToString>(rules: &[ChannelRule<P>], offered: bool) -> Vec<Pattern> {
    if !offered {
        return Vec::new();
    }
    let pattern = |rule: &ChannelRule<P>| Pattern {
        pattern: rule.pattern.to_string(),
        channels: Channels::new(rule.access, &rule.boundary),
    };
    let mut patterns: Vec<_> = rules.iter().map(pattern).collect();
    if patterns.iter().all(|it| it.pattern != "*") {
        patterns.push(Pattern { pattern: "*".into(), channels: Channels::CLOSED });
    }
    patterns
}

/// The record names a tool as its caller did, with or without a prefix. This gives each one row, under its full name.
fn by_tool(catalog: &Catalog, results: Vec<Usage>) -> Vec<Usage> {
    let mut rows = BTreeMap::<_, Vec<_>>::new();
    for usage in results {
        let tool = catalog.servers().get(usage.server.as_str()).and_then(|it| it.tools.get(&usage.name));
        let name = tool.map_or(&usage.name, |tool| &tool.name);
        rows.entry((usage.server.clone(), name.clone())).or_default().push(usage);
    }
    rows.into_iter().map(|((server, name), rows)| Usage { server, name, ..total(&rows) }).collect()
}

/// The sums of `results`, without a server or a name.
pub fn total(results: &[Usage]) -> Usage {
    let sum = |amount: fn(&Usage) -> u64| results.iter().map(amount).fold(0, u64::saturating_add);
    Usage {
        calls: sum(|it| it.calls),
        refused: sum(|it| it.refused),
        bytes_before: sum(|it| it.bytes_before),
        bytes_after: sum(|it| it.bytes_after),
        third_party_bytes: sum(|it| it.third_party_bytes),
        counted_calls: sum(|it| it.counted_calls),
        tokens: hostward_store::Tokens {
            before: sum(|it| it.tokens.before),
            after: sum(|it| it.tokens.after),
        },
        ..Usage::default()
    }
}

pub(crate) fn count(text: &str) -> u64 {
    tokens::count(text) as u64
}
