//! `hostward.toml`, checked and resolved: defaults are filled in, and patterns and projections compiled.

mod channel;
mod entries;
mod error;
mod interpolated;
mod launch;
mod lookup;
mod model;
mod oauth;
pub(crate) mod project;
pub(crate) mod read;
mod server;
mod settings;
mod team;
mod tool;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use channel::{ChannelRule, PromptRule, ResourceRule};
pub use error::{ConfigError, Problem};
pub use interpolated::{ExpandError, Interpolated, Reference, Resolver};
pub use launch::{
    Command, Endpoint, ExpandedCommand, ExpandedEndpoint, HttpTransport, Launch, Sandbox, SandboxLimits,
};
pub use model::{Model, ModelApi, RequestFields};
pub use oauth::OAuth;
pub use project::{PROJECT, in_project};
pub use server::{Access, EraChoice, InvalidName, MayRequest, Rate, Server, ServerName};
pub use settings::{Approvals, Audit, Client, ContextMode, Contexts, Http, Limits, Mode, Undo, Via};
pub use team::{Auth, Console, Store, Telemetry};
pub(crate) use tool::ToolEntry;
pub use tool::{Bind, Check, Contract, Effect, Lookup, Rememberable, TargetRule, ToolRule};

use crate::targets::Vouch;

/// The version of the config format that this build reads and writes.
pub const VERSION: i64 = 1;

/// A JSON Schema of the config, for editors. [`Config::parse`] checks more than a schema can.
pub const JSON_SCHEMA: &str = include_str!("../../hostward.schema.json");

/// A whole config file.
#[derive(Debug)]
pub struct Config {
    /// The file that it was read from.
    pub path: PathBuf,
    /// SHA-256 of the text in hex, the same with or without a BOM and CRLF.
    pub digest: String,
    /// Whether the flow rules ask, or only record that they would have.
    pub mode: Mode,
    /// The absolute path of a Cedar policy file.
    pub policy: Option<PathBuf>,
    /// Absolute folders in which, at any depth, a server that holds secrets may start.
    pub trusted_projects: Vec<PathBuf>,
    /// Further protected paths: patterns as in a `.gitignore` at the top of the project, or absolute paths.
    pub protect: Vec<String>,
    /// The copies that `hostward undo` puts back.
    pub undo: Undo,
    /// How a person is asked.
    pub approvals: Approvals,
    /// How long a gateway context remembers.
    pub contexts: Contexts,
    /// What the record holds, and for how long.
    pub audit: Audit,
    /// The gateway's HTTP listener.
    pub http: Http,
    /// Callers of the HTTP gateway, by principal name.
    pub clients: BTreeMap<String, Client>,
    /// The issuer whose tokens name callers of the HTTP gateway.
    pub auth: Option<Auth>,
    /// Who may use the console, and where.
    pub console: Console,
    /// Where the state is kept.
    pub store: Store,
    /// Spans and metrics.
    pub telemetry: Telemetry,
    /// Bounds on input and on what is held.
    pub limits: Limits,
    /// Targets that the operator vouches for.
    pub vouch: Vouch,
    /// The model behind `run` and `chat`.
    pub model: Option<Model>,
    /// Every server, disabled ones included.
    pub servers: BTreeMap<ServerName, Arc<Server>>,
    /// Whether tools and prompts are offered under their server's own names. `serve --no-prefix` sets this, not the file.
    pub no_prefix: bool,
    /// What is valid but probably weaker than the operator meant.
    pub warnings: Vec<Problem>,
}

impl Config {
    /// Reads `text`, the contents of the file at the absolute `path`. Relative paths in it resolve
    /// against that file's folder, and `~/` against `home`.
    pub fn parse(text: &str, path: &Path, home: Option<&Path>) -> Result<Self, ConfigError> {
        read::config(text, path, home)
    }

    /// Every value that may hold a reference, but for those of disabled servers.
    pub fn interpolated(&self) -> impl Iterator<Item = &Interpolated> {
        let launches = self.enabled_servers().flat_map(|server| server.launch.values());
        let team = self.team_values().map(|(_, value)| value);
        let key = self.model.iter().flat_map(|model| &model.key);
        launches.chain(key).chain(self.clients.values().map(|client| &client.token)).chain(team)
    }

    /// The values outside `[servers]` and `[clients]` that may hold a reference, each with its key.
    pub fn team_values(&self) -> impl Iterator<Item = (&'static str, &Interpolated)> {
        let headers = self.telemetry.otlp_headers.values().map(|value| ("telemetry.otlp_headers", value));
        let token = self.telemetry.metrics_token.iter().map(|value| ("telemetry.metrics_token", value));
        let webhook = self.approvals.webhook.iter().map(|value| ("approvals.webhook", value));
        let approvers = self.console.approvers.values().map(|value| ("console.approvers", value));
        let store = self.store.url.iter().map(|value| ("store.url", value));
        store.chain(headers).chain(token).chain(webhook).chain(approvers)
    }

    /// The servers that are in service, in name order.
    pub fn enabled_servers(&self) -> impl Iterator<Item = &Arc<Server>> {
        self.servers.values().filter(|server| server.enabled)
    }
}

/// The folders that relative paths resolve against.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Base {
    folder: PathBuf,
    home: Option<PathBuf>,
}

impl Base {
    pub(crate) fn new(file: &Path, home: Option<&Path>) -> Self {
        Self { folder: file.parent().unwrap_or(file).to_owned(), home: home.map(Path::to_owned) }
    }

    fn resolve(&self, path: &str) -> Result<PathBuf, ExpandError> {
        let joined = match Path::new(path).strip_prefix("~") {
            Ok(rest) => self.home.as_ref().ok_or(ExpandError::NoHome)?.join(rest),
            Err(_) => self.folder.join(path),
        };
        // Collecting the components drops `.` and keeps `..`, whose meaning depends on symlinks.
        Ok(joined.components().collect())
    }
}
