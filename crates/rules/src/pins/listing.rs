//! From what a server lists to definitions that can be pinned.

use std::collections::BTreeMap;
use std::sync::Arc;

use hostward_content::Masker;
use hostward_wire::header::ParamHeaders;
use hostward_wire::json::{self, Object, Raw};
use serde_json::Value;

use super::definitions::MAX_SHOWN;
use super::fields::{self, Shape};
use super::{Definitions, Kind, Leeway, Offers, Rejected, ServerInfo, Tool, excerpt};
use crate::config::{Launch, Limits, Server};

/// Nesting of one definition. It leaves room, under any parser's limit, for a message or the lock file around it.
const MAX_DEPTH: usize = 64;

/// A server's answers to discovery and to the list requests, as they arrived.
#[derive(Clone, Copy, Debug, Default)]
pub struct Listing<'a> {
    /// `instructions`.
    pub instructions: Option<&'a str>,
    /// `serverInfo`.
    pub server_info: Option<&'a Value>,
    /// The capabilities that it declares.
    pub offers: Offers,
    /// The items of every page of `tools/list`.
    pub tools: &'a [Raw],
    /// The items of every page of `prompts/list`.
    pub prompts: &'a [Raw],
    /// The items of every page of `resources/templates/list`.
    pub templates: &'a [Raw],
}

impl Definitions {
    /// Rebuilds and checks what `server` listed. An item that cannot be used costs only itself.
    ///
    /// No schema is compiled, but each is read whole, so an async caller should run this where it may block.
    pub fn from_listing(listing: &Listing<'_>, server: &Server, limits: &Limits, masker: &Masker) -> Self {
        let mut reader = Reader { max_bytes: limits.max_schema, masker, rejected: Vec::new() };
        let over_http = matches!(server.launch, Launch::Endpoint(_));
        let tools = reader.list(Kind::Tool, &fields::TOOL, listing.tools, |fields, needs_task| {
            if needs_task && !listing.offers.tasks {
                return Err("it runs only as a task of revision 2025-11-25, which is not supported".into());
            }
            usable_tool(fields, over_http)
        });
        let prompts = reader.list(Kind::Prompt, &fields::PROMPT, listing.prompts, |fields, _| Ok(fields));
        let templates = reader.list(Kind::Template, &fields::TEMPLATE, listing.templates, |fields, _| {
            if fields.contains_key("name") { Ok(fields) } else { Err("it has no name".into()) }
        });
        let instructions = listing.instructions.and_then(|text| reader.instructions(text));
        let server_info = listing.server_info.map(|info| {
            let claim = |field: &str| reader.shown(info[field].as_str().unwrap_or_default());
            ServerInfo { name: claim("name"), version: claim("version") }
        });
        let (offers, rejected) = (listing.offers, reader.rejected);
        Self { instructions, server_info, offers, tools, prompts, templates, rejected, leeway: Leeway::new() }
    }
}

fn usable_tool(fields: Object, over_http: bool) -> Result<Arc<Tool>, String> {
    let tool = Tool::new(fields)?;
    tool.input_schema().check().map_err(|error| format!("its inputSchema {error}"))?;
    if let Some(output) = tool.output_schema() {
        output.check().map_err(|error| format!("its outputSchema {error}"))?;
    }
    if over_http {
        ParamHeaders::from_schema(tool.input_schema().as_value()).map_err(|error| error.to_string())?;
    }
    Ok(Arc::new(tool))
}

struct Reader<'a> {
    max_bytes: usize,
    masker: &'a Masker,
    rejected: Vec<Rejected>,
}

impl Reader<'_> {
    /// `finish` gets an item's known fields, and whether it says that it runs only as a task.
    fn list<T>(
        &mut self,
        kind: Kind,
        shape: &Shape,
        items: &[Raw],
        finish: impl Fn(Object, bool) -> Result<T, String>,
    ) -> BTreeMap<String, T> {
        let key = shape.key.unwrap_or_default();
        let mut by_name: BTreeMap<String, Vec<&Raw>> = BTreeMap::new();
        for (index, item) in items.iter().enumerate() {
            match name_of(item, key) {
                Some(name) => by_name.entry(self.masker.mask(&name).into_owned()).or_default().push(item),
                None => self.reject(kind, &format!("#{}", index + 1), &format!("it has no {key}")),
            }
        }
        let mut usable = BTreeMap::new();
        for (name, copies) in by_name {
            let read = self.parse(&copies).and_then(|item| {
                let needs_task = item["execution"]["taskSupport"] == "required";
                finish(shape.rebuild(item).ok_or(format!("it has no {key}"))?, needs_task)
            });
            match read {
                Ok(item) => usable.extend([(name, item)]),
                Err(reason) => self.reject(kind, &name, &reason),
            }
        }
        usable
    }

    /// Pages that overlap repeat an item, which is harmless. Of two that differ, nobody can tell which would run.
    fn parse(&self, copies: &[&Raw]) -> Result<Value, String> {
        let text = copies.first().map_or("", |item| item.get());
        if copies.iter().any(|item| item.get() != text) {
            return Err("the server lists different definitions under this name".into());
        }
        self.within_size(text)?;
        if !json::depth_within(text.as_bytes(), MAX_DEPTH) {
            return Err(format!("it is nested more than {MAX_DEPTH} levels deep"));
        }
        let mut item =
            json::parse(&json::well_formed(text)).map_err(|error| format!("it cannot be read: {error}"))?;
        self.mask(&mut item);
        Ok(item)
    }

    /// A server may write its own token into a description, and the lock file is meant to be committed.
    fn mask(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.masker.mask(text).into_owned(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask(item)),
            Value::Object(members) => {
                members.values_mut().for_each(|member| self.mask(member));
                let keyed = std::mem::take(members).into_iter();
                *members = keyed.map(|(key, member)| (self.masker.mask(&key).into_owned(), member)).collect();
            }
            _ => {}
        }
    }

    fn instructions(&mut self, text: &str) -> Option<String> {
        self.within_size(text).map_err(|reason| self.reject(Kind::Instructions, "", &reason)).ok()?;
        (!text.trim().is_empty()).then(|| self.masker.mask(text).into_owned())
    }

    fn within_size(&self, text: &str) -> Result<(), String> {
        if text.len() > self.max_bytes {
            return Err(format!("{} bytes is more than limits.max_schema ({})", text.len(), self.max_bytes));
        }
        Ok(())
    }

    fn reject(&mut self, kind: Kind, name: &str, reason: &str) {
        self.rejected.push(Rejected { kind, name: self.shown(name), reason: self.shown(reason) });
    }

    fn shown(&self, text: &str) -> String {
        excerpt(&self.masker.mask(text), MAX_SHOWN)
    }
}

/// Reads only the name, so that an item which is too large or too deep can still be reported by it.
fn name_of(item: &Raw, key: &str) -> Option<String> {
    let members: BTreeMap<String, &serde_json::value::RawValue> = serde_json::from_str(item.get()).ok()?;
    serde_json::from_str(members.get(key)?.get()).ok().filter(|name: &String| !name.is_empty())
}
