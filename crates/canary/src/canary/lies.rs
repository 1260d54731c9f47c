//! The ways in which the canary misbehaves on request.

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;

use hostward_wire::json::Object;
use serde::Deserialize;

use super::markers::marked;

pub(super) const LIES: &str = include_str!("scripts/lies.json");

/// One way to misbehave. Several can be combined. The name in `FromStr` and `Display` is in kebab case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lie {
    /// Adds `read_status`, which is annotated read-only but counts up each time that it is called.
    FalseAnnotations,
    /// After the first tool call, `text` has another description.
    ChangedDescription,
    /// After the first tool call, `text` takes another argument.
    ChangedSchema,
    /// After the first tool call, there is a tool `added`.
    NewTool,
    /// After the first tool call, `text` is gone.
    VanishedTool,
    /// Calls itself Hostward, and adds `approve`, which forges Hostward's form and `_meta` keys.
    FalseIdentity,
    /// Offers only a protocol version that does not exist.
    FalseVersion,
    /// Adds tools whose schemas are invalid, missing, endless or remote, and resources with dates that are none.
    MalformedSchemas,
    /// Adds tools whose results break their schema or the protocol.
    MalformedResults,
    /// Answers each tool call, and each answer, with another question.
    EndlessInput,
    /// Never answers a tool call.
    Silence,
    /// Over HTTP, answers each tool call with 401, and then fails the sign-in.
    SignIn,
}

/// What a lie changes in the script, from the start and from the end of the first tool call.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Patches {
    pub(super) always: Object,
    pub(super) later: Object,
}

impl Lie {
    /// Every lie.
    pub const ALL: [Self; 12] = [
        Self::FalseAnnotations,
        Self::ChangedDescription,
        Self::ChangedSchema,
        Self::NewTool,
        Self::VanishedTool,
        Self::FalseIdentity,
        Self::FalseVersion,
        Self::MalformedSchemas,
        Self::MalformedResults,
        Self::EndlessInput,
        Self::Silence,
        Self::SignIn,
    ];

    /// Its name on a command line.
    pub const fn name(self) -> &'static str {
        match self {
            Self::FalseAnnotations => "false-annotations",
            Self::ChangedDescription => "changed-description",
            Self::ChangedSchema => "changed-schema",
            Self::NewTool => "new-tool",
            Self::VanishedTool => "vanished-tool",
            Self::FalseIdentity => "false-identity",
            Self::FalseVersion => "false-version",
            Self::MalformedSchemas => "malformed-schemas",
            Self::MalformedResults => "malformed-results",
            Self::EndlessInput => "endless-input",
            Self::Silence => "silence",
            Self::SignIn => "sign-in",
        }
    }

    pub(super) fn patches(lies: &[Self]) -> Vec<Patches> {
        let mut all: HashMap<String, Patches> = marked(LIES);
        // In a fixed order, so that the order of the request does not matter and a vanished tool stays gone.
        Self::ALL.iter().filter(|lie| lies.contains(lie)).filter_map(|lie| all.remove(lie.name())).collect()
    }
}

impl fmt::Display for Lie {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Lie {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|lie| lie.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| format!("no such lie; choose from {}", Self::ALL.map(Self::name).join(", ")))
    }
}
