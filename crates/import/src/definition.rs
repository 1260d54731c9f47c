//! One server, in terms that no longer depend on the client that it came from.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::memory::{self, DataFile};
use crate::note::Remarks;
use crate::template::{Template, Vault};
use crate::{Level, Places, grants};

pub(crate) struct Definition {
    pub(crate) launch: Launch,
    pub(crate) enabled: bool,
    pub(crate) timeout_ms: Option<u64>,
    pub(crate) start_timeout_ms: Option<u64>,
    /// Tool names or `*` patterns, and whether each is offered.
    pub(crate) tools: IndexMap<String, bool>,
    pub(crate) oauth: OAuth,
    pub(crate) extra_ca: Option<String>,
    /// Whether it comes from a file that someone else may have written, such as a project's.
    pub(crate) is_foreign: bool,
    pub(crate) remarks: Remarks,
}

#[derive(Default)]
pub(crate) struct OAuth {
    /// By the config's keys.
    pub(crate) client: IndexMap<String, Template>,
    pub(crate) scopes: Vec<String>,
}

pub(crate) enum Launch {
    Command(Command),
    Url { url: Template, headers: IndexMap<String, Template>, transport: Option<&'static str> },
}

#[derive(Clone)]
pub(crate) struct Command {
    pub(crate) program: Template,
    pub(crate) args: Vec<Template>,
    pub(crate) env: IndexMap<String, Template>,
    pub(crate) cwd: Option<Template>,
}

/// A server's table in the config, and what goes with it.
pub(crate) struct Rendered {
    pub(crate) table: Value,
    /// What matters only if the server is new to the config.
    pub(crate) remarks: Remarks,
    pub(crate) data: Option<DataFile>,
}

impl Definition {
    pub(crate) fn new(launch: Launch) -> Self {
        let (tools, oauth, extra_ca, remarks) = Default::default();
        Self {
            launch,
            enabled: true,
            timeout_ms: None,
            start_timeout_ms: None,
            tools,
            oauth,
            extra_ca,
            is_foreign: false,
            remarks,
        }
    }

    /// The environment variables that the gateway needs from its client for this server.
    pub(crate) fn variables(&self) -> impl Iterator<Item = &str> {
        let values: Vec<&Template> = match &self.launch {
            Launch::Command(command) => command.values().collect(),
            Launch::Url { url, headers, .. } => headers.values().chain([url]).collect(),
        };
        values.into_iter().chain(self.oauth.client.values()).flat_map(Template::variables)
    }

    pub(crate) fn render(&self, name: &str, places: &Places, vault: &mut Vault<'_>) -> Rendered {
        let mut rendered = Rendered { table: json!({}), remarks: Remarks::default(), data: None };
        let table = &mut rendered.table;
        match &self.launch {
            Launch::Command(command) => {
                let mut command = command.clone();
                rendered.data = memory::relocate(&mut command, name, places, &mut rendered.remarks);
                *table = command.render(vault);
                table["sandbox"] =
                    grants::table(&command, name, self.is_foreign, places, &mut rendered.remarks);
            }
            Launch::Url { url, headers, transport } => {
                table["url"] = url.render(None, "url", vault).into();
                table["headers"] = render_named(headers, vault);
                table["transport"] = json!(transport);
                table["extra_ca"] = json!(self.extra_ca);
            }
        }
        table["oauth"] = render_named(&self.oauth.client, vault);
        if !self.oauth.scopes.is_empty() {
            table["oauth"]["scopes"] = json!(self.oauth.scopes);
        }
        if !is_blank(&table["oauth"]) {
            let text = format!(
                "needs `hostward login {name}`. A client secret that was kept outside the file goes in \
                 `oauth.client_secret`"
            );
            rendered.remarks.add(Level::Action, text);
        }
        let access = |offered: bool| json!({ "access": if offered { "auto" } else { "deny" } });
        table["enabled"] = json!((!self.enabled).then_some(false));
        table["timeout"] = json!(self.timeout_ms.map(duration));
        table["start_timeout"] = json!(self.start_timeout_ms.map(duration));
        table["tools"] = self.tools.iter().map(|(tool, &offered)| (tool, access(offered))).collect();
        table["resources"] = json!({ "*": {} });
        table["prompts"] = json!({ "*": {} });
        if let Some(members) = table.as_object_mut() {
            members.retain(|_, value| !is_blank(value));
        }
        rendered
    }
}

impl Rendered {
    /// Whether `other`, a table in the config, starts the same server and hides the same tools.
    pub(crate) fn is_same_server(&self, other: &Value) -> bool {
        self.starts_like(other) && filter(&self.table) == filter(other)
    }

    pub(crate) fn starts_like(&self, other: &Value) -> bool {
        let same =
            |key: &&str| self.table[key] == other[key] || is_blank(&self.table[key]) && is_blank(&other[key]);
        ["command", "args", "env", "cwd", "url", "headers", "oauth"].iter().all(same)
    }
}

/// The tools that a server's table denies, and the exceptions if it denies by pattern.
fn filter(server: &Value) -> BTreeMap<&str, bool> {
    let tools = server["tools"].as_object().into_iter().flatten();
    let access = tools.filter_map(|(tool, rule)| Some((tool.as_str(), rule["access"].as_str()? != "deny")));
    let mut filter: BTreeMap<_, _> =
        (server["access"] == "deny").then_some(("*", false)).into_iter().collect();
    filter.extend(access);
    if !filter.iter().any(|(tool, offered)| tool.contains('*') && !offered) {
        filter.retain(|_, offered| !*offered);
    }
    filter
}

impl Command {
    /// The program and its arguments.
    pub(crate) fn words(&self) -> impl Iterator<Item = &Template> {
        [&self.program].into_iter().chain(&self.args)
    }

    /// Its words, its variables' values and its folder.
    pub(crate) fn values(&self) -> impl Iterator<Item = &Template> {
        self.words().chain(self.env.values()).chain(&self.cwd)
    }

    /// The program's name in lower case, without its folder or extension.
    pub(crate) fn program_name(&self) -> String {
        let program = self.program.sketch().to_lowercase();
        program
            .rsplit(['/', '\\'])
            .next()
            .and_then(|file| file.split('.').next())
            .unwrap_or_default()
            .to_owned()
    }

    pub(crate) fn mentions(&self, text: &str) -> bool {
        self.words().any(|word| word.sketch().contains(text))
    }

    pub(crate) fn render(&self, vault: &mut Vault<'_>) -> Value {
        let program = self.program.render(None, "command", vault);
        let mut flag = None;
        let mut args = Vec::new();
        for arg in &self.args {
            let next = arg.literal().filter(|arg| arg.starts_with('-'));
            args.push(arg.render(flag.filter(|_| next.is_none()), "argument", vault));
            flag = next.filter(|flag| !flag.contains('='));
        }
        let cwd = self.cwd.as_ref().map(|cwd| cwd.render(None, "cwd", vault));
        json!({ "command": program, "args": args, "env": render_named(&self.env, vault), "cwd": cwd })
    }
}

/// A duration as the config writes it.
pub(crate) fn duration(ms: u64) -> String {
    if ms.is_multiple_of(1000) { format!("{}s", ms / 1000) } else { format!("{ms}ms") }
}

/// The value of `--flag=value`, or else the whole argument.
pub(crate) fn path_in(arg: &str) -> &str {
    arg.split_once('=').filter(|(flag, _)| flag.starts_with('-')).map_or(arg, |(_, value)| value)
}

/// Whether a value says nothing: null, or an empty list or table.
pub(crate) fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        _ => false,
    }
}

fn render_named(values: &IndexMap<String, Template>, vault: &mut Vault<'_>) -> Value {
    values.iter().map(|(name, value)| (name, value.render(Some(name), name, vault))).collect()
}
