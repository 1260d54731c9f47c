//! Rules that name something which the pin does not have. A misspelt `deny` or `keep` would otherwise do nothing.

use std::collections::BTreeSet;
use std::fmt;

use super::OfferedServer;
use crate::config::{Server, ServerName};
use crate::pins::excerpt;
use crate::suggest::nearest;

/// Each is a search of every pinned name.
const MAX_SUGGESTIONS: usize = 20;

/// Something about the catalog that the operator should look at. It is safe to print.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    /// The server that it concerns.
    pub server: ServerName,
    /// What is wrong.
    pub message: String,
    /// What to do.
    pub help: String,
}

impl Warning {
    pub(super) fn new(server: &Server, message: String, help: impl Into<String>) -> Self {
        Self { server: server.name.clone(), message, help: help.into() }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "server {}: {}; {}", self.server, self.message, self.help)
    }
}

pub(super) fn unmatched_rules(offered: &OfferedServer, warnings: &mut Vec<Warning>) {
    let server = &offered.server;
    let mut check = |what: &str, wanted: BTreeSet<&str>, pinned: BTreeSet<&str>, place: &str| {
        let shown = |name| excerpt(name, 128);
        for (at, name) in wanted.difference(&pinned).enumerate() {
            let help = match (at < MAX_SUGGESTIONS).then(|| nearest(name, pinned.iter().copied())).flatten() {
                Some(near) => format!("did you mean `{}`?", shown(near)),
                None => "correct or remove the rule, or run `hostward pin` if the server has changed".into(),
            };
            let message = format!("a rule names the {what} `{}`, which {place} does not have", shown(name));
            warnings.push(Warning::new(server, message, help));
        }
    };
    let lookups = offered.tools.values().flat_map(|tool| tool.rule.contract.lookups());
    let tools = server.named_tools().chain(lookups.map(|lookup| lookup.tool.as_str())).collect();
    check("tool", tools, offered.tools.keys().map(String::as_str).collect(), "the pin");

    let prompts = server.prompts.iter().map(|rule| &rule.pattern).filter(|pattern| pattern.is_exact());
    let pinned = offered.definitions.prompts.keys().map(String::as_str).collect();
    check("prompt", prompts.map(|pattern| pattern.as_str()).collect(), pinned, "the pin");

    for (name, tool) in &offered.tools {
        let place = format!("the tool `{}`", excerpt(name, 128));
        // A profile covers several versions of its server, so only the config's own names are checked.
        let own = server.adopted.is_some().then(|| server.tool_over(name, None));
        let named = own.as_ref().unwrap_or(&tool.rule).named_arguments();
        check("parameter", named, tool.pinned.input_schema().parameters(), &place);
    }

    if let Some(name) = server.profile.as_ref().filter(|name| !name.is_empty() && server.adopted.is_none()) {
        let message = format!("its profile `{}` is not pinned, so it has no effect yet", excerpt(name, 128));
        warnings.push(Warning::new(server, message, format!("run `hostward pin {}`", server.name)));
    }
}
