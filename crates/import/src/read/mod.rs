//! From a client's file to its lists of servers.

mod entry;
mod env_file;
mod oauth;
mod switches;
mod variables;

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::definition::Definition;
use crate::document::Document;
use crate::gateway::Gateway;
use crate::{Client, Error, Places, Scope, Source};
use switches::Switches;

/// Bounds the work of finding free names and of masking, which grows faster than the number of servers.
const MAX_SERVERS: usize = 1000;

/// One table of servers. Claude Code's own file has one for the user and one for each project.
pub(crate) struct List {
    /// The keys that lead to it.
    pub(crate) table: Vec<String>,
    /// Each entry's key, with its server or the reason why it has to stay.
    pub(crate) entries: Vec<(String, Result<Definition, String>)>,
    /// The entry that launches Hostward, which may not be in the file yet.
    pub(crate) gateway: Gateway,
    /// The keys of the user's servers that this list replaces or switches off.
    pub(crate) hides: Vec<String>,
}

/// What an entry's meaning depends on.
#[derive(Clone, Copy)]
struct Context<'a> {
    client: Client,
    places: &'a Places,
    /// The whole file.
    root: &'a Value,
    /// The project's folder, where the list belongs to one.
    workspace: Option<&'a Path>,
    /// Whether the client starts servers in `workspace` for certain.
    in_project: bool,
}

/// The file's lists, the top-level one first.
pub(crate) fn lists(source: &Source, document: &Document, places: &Places) -> Result<Vec<List>, Error> {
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
    let context = Context { client, places, root, workspace, in_project };
    // Under the user's name, a project's entry would replace the user's entry and all of its servers.
    let name = if in_project { "hw-project" } else { "hostward" };
    let mut lists = vec![list(context, source, vec![key.to_owned()], name)?];

    let projects = root["projects"].as_object().filter(|_| client == Client::ClaudeCode && !in_project);
    for (folder, project) in projects.into_iter().flatten() {
        let workspace = PathBuf::from(folder);
        let context = Context { workspace: Some(&workspace), in_project: true, ..context };
        let mut hides: Vec<String> = strings(&project["disabledMcpServers"]).map(str::to_owned).collect();
        hides.extend(project[key].as_object().into_iter().flat_map(|servers| servers.keys().cloned()));
        if !hides.is_empty() {
            // Here replacing the user's entry is the point: it is the only way to take one of its servers away.
            let table = ["projects", folder, key].map(str::to_owned).into();
            let list = list(context, source, table, &lists[0].gateway.key)?;
            lists.push(List { hides, ..list });
        }
    }
    Ok(lists)
}

fn list(context: Context<'_>, source: &Source, table: Vec<String>, name: &str) -> Result<List, Error> {
    let servers =
        table.iter().fold(context.root, |value, key| &value[key]).as_object().cloned().unwrap_or_default();
    if servers.len() > MAX_SERVERS {
        return Err(Error::unreadable(
            &source.path,
            format!("it is over the limit of {MAX_SERVERS} servers"),
        ));
    }
    let gateway = Gateway::find(context.client, &servers, name, context.places);
    let switches = if servers.is_empty() { Switches::default() } else { Switches::read(context, source)? };
    let gateway_is_off = servers.get(&gateway.key).is_some_and(|entry| !switches.is_on(&gateway.key, entry));
    let read = |key: &str, value: &Value| {
        let mut definition = entry::read(context, value)?;
        if gateway_is_off {
            return Err(format!("the entry `{}` that would serve it is switched off", gateway.key));
        }
        definition.enabled = switches.is_on(key, value);
        switches.filter_tools(key, &mut definition.tools)?;
        Ok(definition)
    };
    let others = servers.iter().filter(|(_, value)| !Gateway::is_launched_by(value, context.places));
    let entries = others.map(|(key, value)| (key.clone(), read(key, value))).collect();
    Ok(List { table, entries, gateway, hides: Vec::new() })
}

/// The strings in a list; none if it is not a list.
pub(crate) fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}
