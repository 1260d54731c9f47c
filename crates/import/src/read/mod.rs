//! From a client's file to its lists of servers.

mod bridge;
mod entry;
pub(crate) mod env_file;
mod oauth;
mod switches;
mod variables;

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::definition::Definition;
use crate::document::{Document, at};
use crate::gateway::Gateway;
use crate::project::Workplace;
use crate::text::numbered;
use crate::{Client, Error, Layout, Places, Scope, Source, keys};
use switches::Switches;

/// Bounds the work of finding free names and of masking, which grows faster than the number of servers.
const MAX_SERVERS: usize = 1000;
/// How long Hostward waits for a call unless the config says otherwise.
pub(crate) const DEFAULT_TIMEOUT_MS: u64 = 120_000;

/// One table of servers. Claude Code's own file has one for the user and one for each project.
pub(crate) struct List {
    /// The keys that lead to it.
    pub(crate) table: Vec<String>,
    /// Every entry as it is written.
    pub(crate) written: Map<String, Value>,
    /// The key of each entry that does not launch Hostward, with its server or the reason why it has to stay.
    pub(crate) entries: Vec<(String, Result<Definition, String>)>,
    /// The entries that serve this config, and whether the client has each switched on.
    pub(crate) gateways: Vec<(Gateway, bool)>,
    /// The single entry for several servers, which may not be in the file.
    pub(crate) single: Gateway,
    /// For a project's list in the user's file, the keys of the user's servers that it replaces or switches off.
    pub(crate) hides: Option<Vec<String>>,
    /// The project's folder, where the list belongs to one.
    pub(crate) workspace: Option<PathBuf>,
}

/// What an entry's meaning depends on.
#[derive(Clone, Copy)]
struct Context<'a> {
    client: Client,
    places: &'a Places,
    layout: Layout,
    /// The whole file.
    root: &'a Value,
    /// The project's folder, where the list belongs to one.
    workspace: Option<&'a Path>,
    /// Whether the client starts servers in `workspace` for certain.
    in_project: bool,
}

impl<'a> Context<'a> {
    fn workplace(&self) -> Workplace<'a> {
        let follows_project = self.client != Client::ClaudeDesktop
            && self.workspace.is_none_or(|folder| self.places.can_be_project(folder));
        Workplace { folder: self.workspace, follows_project, is_cwd: self.in_project && follows_project }
    }
}

/// The file's lists, the main one first.
pub(crate) fn lists(
    source: &Source,
    document: &Document,
    places: &Places,
    layout: Layout,
) -> Result<Vec<List>, Error> {
    let (client, root) = (source.client, document.value());
    let key = client.list_key();
    if !(root.is_null() || root.is_object() && (root[key].is_null() || root[key].is_object())) {
        return Err(Error::unreadable(
            &source.path,
            format!("{client} expects a table of servers under `{key}`"),
        ));
    }
    let workspace = match &source.scope {
        Scope::User => None,
        Scope::Project(folder) => Some(folder.as_path()),
        Scope::Unknown => places.project.as_deref(),
    };
    let in_project = matches!(source.scope, Scope::Project(_));
    let context = Context { client, places, layout, root, workspace, in_project };
    // Under the user's name, a project's entry would replace the user's entry and all of its servers.
    let name = if in_project { "hw-project" } else { "hostward" };
    let mut lists = Vec::new();
    // OpenCode 2 nests its servers one level deeper, and still reads the older place.
    if client == Client::OpenCode
        && root[key]["servers"].is_object()
        && !is_opencode_entry(&root[key]["servers"])
    {
        lists.push(list(context, source, vec![key.to_owned(), "servers".to_owned()], name)?);
    }
    let name = numbered(name, |name| lists.iter().all(|list| list.single.key != name));
    lists.push(list(context, source, vec![key.to_owned()], &name)?);

    let projects = root["projects"].as_object().filter(|_| client == Client::ClaudeCode && !in_project);
    for (folder, project) in projects.into_iter().flatten() {
        let workspace = PathBuf::from(folder);
        let context = Context { workspace: Some(&workspace), in_project: true, ..context };
        let mut hides: Vec<String> = strings(&project["disabledMcpServers"]).map(str::to_owned).collect();
        hides.extend(keys::members(&project[key]).map(|(key, _)| key.clone()));
        if !hides.is_empty() {
            // Here replacing the user's single entry is the point: it is the only way to take one of its servers away.
            let table = ["projects", folder, key].map(str::to_owned).into();
            let list = list(context, source, table, &lists[0].single.key)?;
            lists.push(List { hides: Some(hides), ..list });
        }
    }
    Ok(lists)
}

fn list(context: Context<'_>, source: &Source, table: Vec<String>, name: &str) -> Result<List, Error> {
    let Context { client, places, layout, .. } = context;
    let mut written = at(context.root, &table).as_object().cloned().unwrap_or_default();
    if client == Client::OpenCode && table.len() == 1 {
        written
            .retain(|key, value| !["servers", "timeout"].contains(&key.as_str()) || is_opencode_entry(value));
    }
    if written.len() > MAX_SERVERS {
        return Err(Error::unreadable(
            &source.path,
            format!("it is over the limit of {MAX_SERVERS} servers"),
        ));
    }
    let switches = if written.is_empty() { Switches::default() } else { Switches::read(context, source)? };
    let gateways: Vec<_> = (written.iter())
        .filter_map(|(key, entry)| {
            Some((Gateway::read(client, key, entry, places)?, switches.is_on(key, entry)))
        })
        .collect();
    let (single, single_is_on) =
        gateways.iter().find(|(gateway, _)| !gateway.keeps_names).cloned().unwrap_or_else(|| {
            let key = numbered(name, |name| !written.contains_key(name));
            (Gateway::new(client, &key, &keys::required(client, &key, &written), places), true)
        });
    let patience = switches.timeout_ms.or(client.default_timeout_ms()).filter(|&ms| ms > DEFAULT_TIMEOUT_MS);
    let read = |key: &str, value: &Value| {
        let mut definition = entry::read(context, value)?;
        definition.enabled = switches.is_on(key, value);
        definition.is_foreign = source.scope != Scope::User;
        definition.timeout_ms = definition.timeout_ms.or(patience);
        if layout == Layout::Single {
            if !single_is_on {
                return Err(format!("the entry `{}` that would serve it is switched off", single.key));
            }
            switches.filter_tools(key, &mut definition.tools)?;
        }
        Ok(definition)
    };
    let others = written.iter().filter(|(_, value)| !Gateway::is_launched_by(value, places));
    let entries = others.map(|(key, value)| (key.clone(), read(key, value))).collect();
    let workspace = context.workspace.filter(|_| context.in_project).map(Path::to_owned);
    Ok(List { table, written, entries, gateways, single, hides: None, workspace })
}

fn is_opencode_entry(value: &Value) -> bool {
    value["type"].is_string() || value["url"].is_string() || value["command"].is_array()
}

/// The strings in a list; none if it is not a list.
pub(crate) fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}
