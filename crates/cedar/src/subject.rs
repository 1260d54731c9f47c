//! Who asks, and for what.

use hostward_rules::config::ToolRule;

/// Who is calling.
#[derive(Debug, Clone, Copy)]
pub struct Principal<'a> {
    /// `local`, the name under `[clients]`, or a token's issuer and subject.
    pub name: &'a str,
    /// The groups that it is in.
    pub groups: &'a [String],
    /// The scopes that it holds.
    pub scopes: &'a [String],
}

/// What is asked for. Names are the config's for a server, and the server's own for the rest.
#[derive(Debug, Clone, Copy)]
pub enum Subject<'a> {
    /// A call of this tool.
    Tool(&'a ToolRule),
    /// A read of a resource.
    Resource {
        /// The server that would be asked.
        server: &'a str,
        /// The URI as it would be sent.
        uri: &'a str,
    },
    /// A prompt.
    Prompt {
        /// The server that would be asked.
        server: &'a str,
        /// The prompt's name.
        name: &'a str,
    },
}
