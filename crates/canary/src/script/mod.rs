//! A server as data: its definitions, and the steps that answer each request.
//!
//! The format is documented with `fixtures::scripted`, which loads one from a file.

mod fill;
mod run;
mod step;

use std::collections::HashMap;

use axum::http::HeaderMap;
use hostward_wire::json::Object;
use hostward_wire::{Revision, meta, method};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

#[cfg(feature = "fixtures")]
pub(crate) use self::fill::headers_as_json;
pub(crate) use self::fill::origin;
pub(crate) use self::run::{data_result, echo, failure, run, text_result};
pub(crate) use self::step::{HttpReply, Step};
use crate::kit::{Call, Outcome, Stop};

/// Whatever is sent to the client is a plain `Value`, so that a script can get it wrong on purpose.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Script {
    pub(crate) server_info: Value,
    pub(crate) instructions: Option<Value>,
    pub(crate) capabilities: Value,
    pub(crate) supported_versions: Value,
    pub(crate) ttl_ms: Value,
    pub(crate) cache_scope: Value,
    pub(crate) session_prefix: String,
    pub(crate) tools: Vec<Entry>,
    pub(crate) prompts: Vec<Entry>,
    pub(crate) resources: Vec<Entry>,
    pub(crate) resource_templates: Vec<Entry>,
    pub(crate) on: HashMap<String, Vec<Step>>,
    cursors: Vec<Value>,
    pages: HashMap<String, HttpReply>,
    /// What the paths in steps are relative to.
    #[cfg(feature = "fixtures")]
    #[serde(skip)]
    pub(crate) folder: std::path::PathBuf,
}

/// A tool, prompt, resource or template, and its `do` steps.
#[derive(Deserialize)]
#[serde(try_from = "Object")]
pub(crate) struct Entry {
    pub(crate) definition: Value,
    pub(crate) steps: Vec<Step>,
}

impl Default for Script {
    fn default() -> Self {
        Self {
            server_info: json!({ "name": "scripted", "version": "1.0.0" }),
            instructions: None,
            capabilities: json!({
                "tools": { "listChanged": true },
                "prompts": { "listChanged": true },
                "resources": { "listChanged": true, "subscribe": true },
                "logging": {},
                "extensions": { meta::TASKS_EXTENSION: {} },
            }),
            supported_versions: json!([Revision::MODERN]),
            ttl_ms: 0.into(),
            cache_scope: "private".into(),
            session_prefix: String::new(),
            tools: Vec::new(),
            prompts: Vec::new(),
            resources: Vec::new(),
            resource_templates: Vec::new(),
            on: HashMap::new(),
            cursors: Vec::new(),
            pages: HashMap::new(),
            #[cfg(feature = "fixtures")]
            folder: std::path::PathBuf::new(),
        }
    }
}

impl Script {
    /// The tool, prompt, resource or template that a request names.
    pub(crate) fn entry(&self, call: &Call) -> Option<&Entry> {
        let subject = call.subject();
        let named = |entry: &&Entry| entry.definition["name"] == subject;
        match call.method.as_str() {
            method::TOOLS_CALL => self.tools.iter().find(named),
            method::PROMPTS_GET => self.prompts.iter().find(named),
            _ => self
                .resources
                .iter()
                .find(|entry| entry.definition["uri"] == subject)
                .or_else(|| self.resource_templates.iter().find(|entry| entry.may_expand_to(subject))),
        }
    }

    /// One page of a list, which is cut evenly into one more page than there are cursors.
    pub(crate) fn page(&self, key: &str, entries: &[Entry], call: &Call) -> Outcome {
        let number = match &call.params["cursor"] {
            Value::Null => Some(0),
            cursor => self.cursors.iter().position(|known| known == cursor).map(|index| index + 1),
        };
        let number = number.ok_or_else(|| Stop::invalid("no such cursor"))?;
        let size = entries.len().div_ceil(self.cursors.len() + 1);
        let listed = entries.iter().skip(number * size).take(size);
        let mut page = json!({ key: listed.map(|entry| entry.listed(key)).collect::<Value>() });
        if let Some(cursor) = self.cursors.get(number) {
            page["nextCursor"] = cursor.clone();
        }
        Ok(page)
    }

    /// The reply to an HTTP request for a path that is no MCP endpoint.
    pub(crate) fn page_at(&self, path: &str, headers: &HeaderMap) -> Option<HttpReply> {
        Some(self.pages.get(path)?.filled(&|| json!({ "origin": origin(headers) })))
    }
}

impl Entry {
    fn listed(&self, list: &str) -> Value {
        let mut definition = self.definition.clone();
        if let ("tools", Some(members)) = (list, definition.as_object_mut())
            && members.entry("inputSchema").or_insert_with(|| json!({ "type": "object" })).is_null()
        {
            members.shift_remove("inputSchema");
        }
        definition
    }

    /// Compares only the text before the template's first variable and after its last.
    fn may_expand_to(&self, uri: &str) -> bool {
        let template = self.definition["uriTemplate"].as_str().unwrap_or_default();
        template.split('{').next().is_some_and(|start| uri.starts_with(start))
            && template.rsplit('}').next().is_some_and(|end| uri.ends_with(end))
    }
}

impl TryFrom<Object> for Entry {
    type Error = serde_json::Error;

    fn try_from(mut definition: Object) -> Result<Self, Self::Error> {
        let steps =
            definition.shift_remove("do").map(|it| serde_json::from_str(&it.to_string())).transpose()?;
        Ok(Self { definition: definition.into(), steps: steps.unwrap_or_default() })
    }
}

/// Parses JSON that is compiled into this crate.
#[expect(clippy::expect_used, reason = "the text is fixed at build time, and the tests start every server")]
pub(crate) fn built_in<T: DeserializeOwned>(json: &str) -> T {
    serde_json::from_str(json).expect("built-in JSON is valid")
}
