//! The entry through which a client launches Hostward.

use std::path::Path;

use serde_json::{Map, Value, json};

use crate::definition::Definition;
use crate::read::strings;
use crate::text::numbered;
use crate::{Client, Places, file};

const ONLY: &str = "--only";

/// One list's entry for Hostward. An entry that is there already keeps whatever the user has added to it.
#[derive(Clone)]
pub(crate) struct Gateway {
    pub(crate) key: String,
    /// The servers that it offers; `None` is all of them.
    pub(crate) only: Option<Vec<String>>,
    /// Whether the file has it already.
    pub(crate) exists: bool,
    client: Client,
    entry: Value,
}

impl Gateway {
    /// The entry among `servers` that serves this config, or else a new one under a free name.
    pub(crate) fn find(client: Client, servers: &Map<String, Value>, name: &str, places: &Places) -> Self {
        for (key, entry) in servers.iter().filter(|(_, entry)| Self::is_launched_by(entry, places)) {
            let mut words = command_line(entry);
            let only = take_option(&mut words, ONLY);
            let config = take_option(&mut words, "--config");
            if config.is_none_or(|config| file::same(config.as_ref(), &places.config)) {
                let only = only.map(|list| list.split_terminator(',').map(str::to_owned).collect());
                return Self { key: key.clone(), only, exists: true, client, entry: entry.clone() };
            }
        }
        let key = numbered(name, |name| !servers.contains_key(name));
        let entry = match client {
            Client::ClaudeCode | Client::VsCode => json!({ "type": "stdio" }),
            Client::OpenCode => json!({ "type": "local" }),
            Client::Goose => {
                json!({ "enabled": true, "type": "stdio", "name": key, "description": "Hostward" })
            }
            // The releases of Zed that write this key also require it.
            Client::Zed if servers.values().any(|entry| entry["source"] == "custom") => {
                json!({ "source": "custom" })
            }
            _ => json!({}),
        };
        let mut gateway = Self { key, only: Some(Vec::new()), exists: false, client, entry };
        let (program, config) = (places.program.to_string_lossy(), places.config.to_string_lossy());
        gateway.set_command_line([&*program, "serve", "--config", &config].map(str::to_owned).into());
        if !places.state_is_default() {
            gateway.set_variable("HOSTWARD_HOME", &places.state.to_string_lossy());
        }
        gateway
    }

    /// Whether an entry runs Hostward, with any config.
    pub(crate) fn is_launched_by(entry: &Value, places: &Places) -> bool {
        let words = command_line(entry);
        let program = Path::new(words.first().map_or("", String::as_str));
        (program == places.program || program.file_stem() == Some("hostward".as_ref()))
            && words.iter().any(|word| word == "serve")
    }

    /// Offers one more server.
    pub(crate) fn offer(&mut self, name: &str) {
        if let Some(only) = self.only.as_mut().filter(|only| !only.iter().any(|offered| offered == name)) {
            only.push(name.to_owned());
        }
    }

    /// Has the client give the gateway what it gave this server: its variables, and time.
    pub(crate) fn provide_for(&mut self, server: &Definition) {
        for name in server.variables() {
            match self.client {
                Client::Cursor | Client::Windsurf | Client::Cline => {
                    self.set_variable(name, &format!("${{env:{name}}}"));
                }
                Client::Gemini => self.set_variable(name, &format!("${{{name}}}")),
                Client::Codex if !strings(&self.entry["env_vars"]).any(|passed| passed == name) => {
                    let passed = self.entry["env_vars"].as_array().into_iter().flatten().cloned();
                    self.entry["env_vars"] = passed.chain([name.into()]).collect();
                }
                // The others hand on their whole environment, or have no way to name a variable.
                _ => {}
            }
        }
        if let (Some(timeout), Some(ms)) = (self.client.timeout(), server.timeout_ms) {
            let current =
                self.entry[timeout.key].as_u64().map(|amount| amount.saturating_mul(timeout.unit_ms));
            if ms > current.unwrap_or(timeout.default_ms) {
                self.entry[timeout.key] = ms.div_ceil(timeout.unit_ms).into();
            }
        }
    }

    /// Makes this entry, which is not in the file yet, start as a copy of the one that it will replace.
    pub(crate) fn inherit(&mut self, from: &Self) {
        self.entry = from.entry.clone();
        self.only.clone_from(&from.only);
    }

    /// The entry as it is to be written.
    pub(crate) fn into_entry(mut self) -> Value {
        if let Some(only) = self.only.take() {
            let mut words = command_line(&self.entry);
            take_option(&mut words, ONLY);
            words.extend([ONLY.to_owned(), only.join(",")]);
            self.set_command_line(words);
        }
        self.entry
    }

    fn set_command_line(&mut self, mut words: Vec<String>) {
        if self.client == Client::OpenCode {
            self.entry["command"] = words.into();
        } else {
            let args = words.split_off(1);
            self.entry[if self.client == Client::Goose { "cmd" } else { "command" }] = words.concat().into();
            self.entry["args"] = args.into();
        }
    }

    fn set_variable(&mut self, name: &str, value: &str) {
        let key = match self.client {
            Client::Goose => "envs",
            Client::OpenCode => "environment",
            _ => "env",
        };
        let mut variables = self.entry[key].as_object().cloned().unwrap_or_default();
        variables.entry(name).or_insert(value.into());
        self.entry[key] = variables.into();
    }
}

fn command_line(entry: &Value) -> Vec<String> {
    let program = entry["command"].as_str().or(entry["cmd"].as_str());
    program
        .into_iter()
        .chain(strings(&entry["command"]))
        .chain(strings(&entry["args"]))
        .map(str::to_owned)
        .collect()
}

/// Removes `--name value` or `--name=value`, and returns the value.
fn take_option(words: &mut Vec<String>, name: &str) -> Option<String> {
    let at = words.iter().position(|word| word.split('=').next() == Some(name))?;
    match words.remove(at).split_once('=') {
        Some((_, value)) => Some(value.to_owned()),
        None => (at < words.len()).then(|| words.remove(at)),
    }
}
