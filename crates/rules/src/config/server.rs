//! `[servers.NAME]`.

use std::borrow::Borrow;
use std::collections::BTreeSet;
use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use hostward_content::Boundary;
use hostward_wire::Capabilities;

use super::entries::ToolEntries;
use super::tool::ToolEntry;
use super::{Effect, Launch, PromptRule, ResourceRule, ToolRule};
use crate::glob::Glob;
use crate::profile::Adopted;

/// One server and everything that the operator decided about it.
#[derive(Debug, Clone)]
pub struct Server {
    /// The operator's name for it: the only name that rules and records use.
    pub name: ServerName,
    /// A disabled server is kept in the file but offers nothing.
    pub enabled: bool,
    /// How it is started or reached.
    pub launch: Launch,
    /// `profile`: the name of its profile, or empty for none.
    pub profile: Option<String>,
    /// That profile as the lock file has it. `launch` and [`Server::tool`] include what it says.
    pub adopted: Option<Adopted>,
    /// Which protocol era to speak.
    pub era: EraChoice,
    /// What goes before `__` in offered names; empty leaves names as they are.
    pub prefix: String,
    /// The boundary for whatever has no rule of its own. It never has a projection.
    pub boundary: Boundary,
    /// The default for its tools.
    pub access: Access,
    /// `hide`: the tools that are left out to save context, by its own names for them.
    pub hide: BTreeSet<String>,
    /// The deadline of one request, unless a tool sets its own.
    pub timeout: Duration,
    /// The deadline for starting it and finding its era.
    pub start_timeout: Duration,
    /// How long it may sit unused before it is stopped; `None` keeps it running.
    pub idle_timeout: Option<Duration>,
    /// How often it may be called.
    pub rate: Option<Rate>,
    /// What it may ask of the client.
    pub may_request: MayRequest,
    /// Text that replaces the server's instructions; empty drops them.
    pub instructions: Option<String>,
    /// Whether its live definitions are offered without review.
    pub dangerous_unpinned: bool,
    pub(crate) tools: ToolEntries,
    /// Its resource patterns, most specific first. [`Server::resource`] finds the one that holds for a URI.
    pub resources: Vec<ResourceRule>,
    /// Its prompt patterns, most specific first. [`Server::prompt`] finds the one that holds for a name.
    pub prompts: Vec<PromptRule>,
}

impl Server {
    /// The rule for the tool that the server calls `name`, whether or not the file mentions it.
    ///
    /// This layers the matching entries, so resolve each tool once and keep the result.
    pub fn tool(&self, name: &str) -> ToolRule {
        self.tool_over(name, self.adopted.as_ref().and_then(|adopted| adopted.tools.get(name)))
    }

    /// The rule with `profile` as its lowest layer.
    pub(crate) fn tool_over(&self, name: &str, profile: Option<&ToolEntry>) -> ToolRule {
        let matching = || self.tools.matching(name);
        let set = matching().filter_map(|(glob, entry)| Some((glob, entry.access?)));
        let access = prevailing(set, |entry| *entry).map_or(self.access, |(_, access)| access);
        let mut profile = profile.cloned();
        if let Some(profile) = &mut profile {
            for own in matching().flat_map(|(_, entry)| &entry.constraints) {
                profile.constraints.iter_mut().for_each(|known| known.yield_to(own));
            }
        }
        let entries: Vec<_> = matching().map(|(_, entry)| entry).chain(&profile).collect();
        let rule = ToolRule::layered(self, name, access, &entries);
        match access != Access::Deny && self.hide.contains(name) {
            true => ToolRule { access: Access::Deny, hidden: true, ..rule },
            false => rule,
        }
    }

    /// The rule of each tool or pattern that the config or the profile declares `local`.
    pub fn local_tools(&self) -> impl Iterator<Item = ToolRule> {
        let known =
            self.adopted.iter().flat_map(|adopted| &adopted.tools).map(|(name, it)| (name.as_str(), it));
        (self.tools.iter().map(|(glob, entry)| (glob.as_str(), entry)).chain(known))
            .filter(|(_, entry)| entry.contract.as_ref().is_some_and(|it| it.effect == Some(Effect::Local)))
            .map(|(name, _)| self.tool(name))
            .filter(ToolRule::is_local)
    }

    /// The tools that the file names exactly, without a `*`.
    pub fn named_tools(&self) -> impl Iterator<Item = &str> {
        self.tools.iter().filter(|(glob, _)| glob.is_exact()).map(|(glob, _)| glob.as_str())
    }
}

/// A server's name in the config: 1 to 64 of `A-Z a-z 0-9 _ -`, starting with a letter or digit.
/// It is safe in a file name, a header and a terminal.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ServerName(Arc<str>);

impl ServerName {
    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// A name that has characters which names may not have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("a name is 1 to 64 ASCII letters, digits, `_` and `-`, and starts with a letter or digit")]
pub struct InvalidName;

impl InvalidName {
    pub(super) fn check(name: &str) -> Result<(), Self> {
        let valid = name.len() <= 64
            && name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
        if valid { Ok(()) } else { Err(Self) }
    }
}

impl FromStr for ServerName {
    type Err = InvalidName;

    fn from_str(name: &str) -> Result<Self, InvalidName> {
        InvalidName::check(name).map(|()| Self(name.into()))
    }
}

impl Borrow<str> for ServerName {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for ServerName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Whether something may be used. The order is from the most permissive to the least.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// Without the flow rules' questions.
    Allow,
    /// As the flow rules decide.
    #[default]
    Auto,
    /// Only with an approval.
    Ask,
    /// Never, and it is left out of lists.
    Deny,
}

/// The entry that applies, of those that match one name, narrowest first.
pub(super) fn prevailing<'a, T>(
    matching: impl Iterator<Item = T>,
    key: impl Fn(&T) -> (&'a Glob, Access),
) -> Option<T> {
    matching.reduce(|narrow, wide| if holds_against(key(&wide), key(&narrow)) { wide } else { narrow })
}

/// Only a pattern that lies inside an `ask` or a `deny` is an exception to it: `issues_*` has more literal
/// text than `*delete*`, and says nothing about deleting.
pub(super) fn holds_against(wide: (&Glob, Access), narrow: (&Glob, Access)) -> bool {
    wide.1 > narrow.1.max(Access::Auto) && !wide.0.contains(narrow.0)
}

/// The protocol era to speak to a server.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum EraChoice {
    /// Probe for it.
    #[default]
    Auto,
    /// 2026-07-28.
    Modern,
    /// The revisions that open with `initialize`.
    Legacy,
}

/// At most `calls` in each period.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rate {
    /// The number of calls.
    pub calls: NonZeroU32,
    /// The period; never zero.
    pub per: Duration,
}

/// The requests that a server may make of the client.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MayRequest {
    /// Questions for the user.
    pub elicitation: bool,
    /// Completions from the client's model.
    pub sampling: bool,
    /// The client's folders.
    pub roots: bool,
}

impl MayRequest {
    /// The client capabilities that those requests use.
    pub fn capabilities(self) -> Capabilities {
        (Capabilities::FORM | Capabilities::URL).when(self.elicitation)
            | (Capabilities::SAMPLING | Capabilities::SAMPLING_TOOLS).when(self.sampling)
            | Capabilities::ROOTS.when(self.roots)
    }
}

impl Default for MayRequest {
    fn default() -> Self {
        Self { elicitation: true, sampling: false, roots: false }
    }
}
