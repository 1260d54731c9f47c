//! What a request is about.

use std::sync::Arc;
use std::time::Duration;

use hostward_content::Boundary;
use hostward_rules::catalog::{OfferedPrompt, OfferedTool};
use hostward_rules::config::{Access, Contract, Server};
use hostward_wire::method;

pub(super) enum Subject {
    Tool(Arc<OfferedTool>),
    Resource { server: Arc<Server>, uri: String, rule: Opened },
    Prompt { prompt: Arc<OfferedPrompt>, rule: Opened },
}

/// The rule that opens a resource or a prompt.
pub(super) struct Opened {
    pub(super) access: Access,
    pub(super) boundary: Boundary,
}

impl Subject {
    pub(super) fn server(&self) -> &Arc<Server> {
        match self {
            Self::Tool(tool) => &tool.server,
            Self::Resource { server, .. } => server,
            Self::Prompt { prompt, .. } => &prompt.server,
        }
    }

    pub(super) fn boundary(&self) -> &Boundary {
        match self {
            Self::Tool(tool) => &tool.rule.boundary,
            Self::Resource { rule, .. } | Self::Prompt { rule, .. } => &rule.boundary,
        }
    }

    pub(super) fn method(&self) -> &'static str {
        match self {
            Self::Tool(_) => method::TOOLS_CALL,
            Self::Resource { .. } => method::RESOURCES_READ,
            Self::Prompt { .. } => method::PROMPTS_GET,
        }
    }

    /// What callers call it.
    pub(super) fn name(&self) -> &str {
        match self {
            Self::Tool(tool) => &tool.name,
            Self::Resource { uri, .. } => uri,
            Self::Prompt { prompt, .. } => &prompt.name,
        }
    }

    /// What its server calls it.
    pub(super) fn upstream_name(&self) -> &str {
        match self {
            Self::Tool(tool) => &tool.rule.name,
            Self::Resource { uri, .. } => uri,
            Self::Prompt { prompt, .. } => &prompt.upstream_name,
        }
    }

    pub(super) fn timeout(&self) -> Duration {
        self.tool().map_or(self.server().timeout, |tool| tool.rule.timeout)
    }

    pub(super) fn tool(&self) -> Option<&Arc<OfferedTool>> {
        if let Self::Tool(tool) = self { Some(tool) } else { None }
    }

    pub(super) fn contract(&self) -> Option<&Contract> {
        self.tool().map(|tool| &tool.rule.contract)
    }

    /// Any tool that is not a declared read.
    pub(super) fn is_write(&self) -> bool {
        self.tool().is_some_and(|tool| !tool.rule.is_read())
    }

    pub(super) fn for_policy(&self) -> hostward_cedar::Subject<'_> {
        let server = self.server().name.as_str();
        match self {
            Self::Tool(tool) => hostward_cedar::Subject::Tool(&tool.rule),
            Self::Resource { uri, .. } => hostward_cedar::Subject::Resource { server, uri },
            Self::Prompt { prompt, .. } => {
                hostward_cedar::Subject::Prompt { server, name: &prompt.upstream_name }
            }
        }
    }
}
