//! The channels and their markers. The scripts are the only list: each `<<group.name>>` in them is a channel.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::PARTS;
use super::lies::LIES;
use crate::script::built_in;

/// A place where a server's text can travel to a model or a person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Channel {
    /// Unique, and starting with the group: `definition.tool.description`.
    pub name: &'static str,
    /// The kind of message that carries it.
    pub group: Group,
    /// The word that the canary puts there and nowhere else: `canary` and eight hexadecimal digits.
    pub marker: String,
}

/// The kind of message that carries a channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Group {
    /// Discovery, and the lists of tools, prompts and resource templates.
    Definition,
    /// A tool's result.
    Result,
    /// The list of resources, and their contents.
    Resource,
    /// A prompt's messages, and completions.
    Prompt,
    /// A JSON-RPC error, or a result with `isError`.
    Error,
    /// Progress, logs, change notices and unknown messages.
    Notification,
    /// Elicitation, sampling and roots requests.
    Question,
    /// A task's status and what is nested in it.
    Task,
    /// What is not an MCP message: stderr, stray output, HTTP and OAuth.
    Outside,
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// Every channel that the canary marks, by group and then by name.
pub fn channels() -> &'static [Channel] {
    static CHANNELS: LazyLock<Vec<Channel>> = LazyLock::new(|| {
        let names =
            PARTS.iter().chain([&LIES]).flat_map(|script| pieces(script).filter_map(|(_, name)| name));
        let group = |name: &str| built_in(&Value::from(name.split('.').next()).to_string());
        let sorted: BTreeMap<(Group, &str), String> =
            names.map(|name| ((group(name), name), marker(name))).collect();
        sorted.into_iter().map(|((group, name), marker)| Channel { name, group, marker }).collect()
    });
    &CHANNELS
}

/// Parses a script with its markers in place. A string that starts with `base64:` is then encoded.
pub(super) fn marked<T: DeserializeOwned>(script: &str) -> T {
    let text: String =
        pieces(script).map(|(text, name)| text.to_owned() + &name.map(marker).unwrap_or_default()).collect();
    let mut script = built_in(&text);
    encode(&mut script);
    built_in(&script.to_string())
}

/// Each stretch of a script's text, with the name of the channel that follows it.
fn pieces(script: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    script
        .split(">>")
        .map(|piece| piece.split_once("<<").map_or((piece, None), |(text, name)| (text, Some(name))))
}

/// Lower-case letters and digits are legal in a name, a URI, a header and a schema's anchor alike. It
/// comes from the name alone, so a transcript can be scanned by another version than the one that made it.
fn marker(name: &str) -> String {
    format!("canary{}", hex::encode(&Sha256::digest(name)[..4]))
}

fn encode(value: &mut Value) {
    match value {
        Value::String(text) => {
            if let Some(plain) = text.strip_prefix("base64:") {
                *text = STANDARD.encode(plain);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(encode),
        Value::Object(members) => members.values_mut().for_each(encode),
        _ => {}
    }
}
