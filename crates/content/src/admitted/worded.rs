//! Admitted content with the host's notes added, and the pages of a handle. No sentence here may quote a server.

use hostward_wire::{RpcError, meta};
use serde::Serialize;
use serde_json::json;

use super::{Admitted, Facts, Label};
use crate::handle::REVEAL;
use crate::json::{Json, Object};
use crate::{Handle, Path};

/// What `_meta["hostward/decision"]` holds.
#[derive(Debug, Clone, Serialize)]
pub struct Decision {
    /// How the call ended.
    pub outcome: Outcome,
    /// The rule that decided.
    pub rule: &'static str,
    /// The call's id in the record.
    pub call: String,
}

/// How a call ended, when not simply with its result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// It was not sent.
    Denied,
    /// It waits for a person.
    Pending,
    /// It may have arrived, and no reply came.
    Unknown,
    /// The server reported success, and reading back did not confirm it.
    Unverified,
}

impl Admitted {
    /// Adds a note to a tool result. A JSON-RPC error gets it in its message.
    pub fn with_note(self, sentence: &str) -> Self {
        self.amended(sentence, None)
    }

    /// Adds a note and a decision to a tool result, and marks it as an error.
    pub fn with_decision(self, sentence: &str, decision: Decision) -> Self {
        self.amended(sentence, Some(decision))
    }

    /// The result of `hostward__reveal`: page `number` of `handle`, counted from 1.
    pub fn reveal(handle: &Handle, number: usize, call: &str) -> Self {
        Self::page(handle, number, call, "")
    }

    /// The same, of the part that `path` reaches. Even a miss tells of the text, so it is labelled as the text is.
    pub fn reveal_part(handle: &Handle, path: &Path, number: usize, call: &str) -> Self {
        let mut revealed = match handle.part(path) {
            Ok(part) => Self::page(
                &Handle { text: part.into(), ..handle.clone() },
                number,
                call,
                "the same path and ",
            ),
            Err(sentence) => {
                let mut missed = Self::failure(&sentence);
                missed.facts.label.third_party_bytes = if handle.tainted { sentence.len() } else { 0 };
                missed
            }
        };
        (revealed.facts.label.tainted, revealed.facts.label.secret) = (handle.tainted, handle.secret);
        revealed
    }

    fn failure(sentence: &str) -> Self {
        let result = complete().list("content", &[text_block(sentence)]).json("isError", "true");
        Self::new(Ok(result.into_raw()), true, Facts::default())
    }

    fn page(handle: &Handle, number: usize, call: &str, also: &str) -> Self {
        let pages = handle.pages();
        let Some(page) = handle.page(number) else {
            return Self::failure(&format!("There is no page {number}: this handle's last page is {pages}."));
        };
        let mut blocks = vec![text_block(page)];
        if number < pages {
            let next = number + 1;
            blocks.push(note_block(&format!(
                "Page {number} of {pages}. For more, call {REVEAL} with {also}page {next}."
            )));
        }
        let provenance = json!({ meta::PROVENANCE: {
            "server": handle.server, "name": REVEAL, "call": call,
            "tainted": handle.tainted, "secret": handle.secret, "page": number, "pages": pages,
        }});
        let label = Label {
            tainted: handle.tainted,
            secret: handle.secret,
            bytes_before: page.len(),
            third_party_bytes: if handle.tainted { page.len() } else { 0 },
            ..Label::default()
        };
        let result = complete().list("content", &blocks).json("_meta", &provenance.to_string());
        Self::new(Ok(result.into_raw()), false, Facts { label, ..Facts::default() })
    }

    /// The result of `resources/list`, made of admitted entries from any number of servers.
    pub fn resource_list(entries: impl IntoIterator<Item = Self>) -> Self {
        let mut facts = Facts::default();
        let entries: Vec<String> =
            entries.into_iter().filter_map(|entry| entry.merge_into(&mut facts)).collect();
        let result = complete().list("resources", &entries);
        Self::new(Ok(result.json("ttlMs", "0").string("cacheScope", "private").into_raw()), false, facts)
    }

    fn merge_into(self, facts: &mut Facts) -> Option<String> {
        facts.absorb(self.facts);
        self.body.ok().map(|json| json.into_string())
    }

    fn amended(mut self, sentence: &str, decision: Option<Decision>) -> Self {
        let is_error = self.is_error || decision.is_some();
        let body = match self.body {
            Err(error) => {
                Err(RpcError { message: format!("{}\n{}", error.message, note(sentence)), ..error })
            }
            Ok(result) => {
                let result = Json::of(&result).members().unwrap_or_default();
                let blocks = result.get("content").and_then(Json::items).into_iter().flatten();
                let blocks: Vec<String> =
                    blocks.map(|block| block.text().to_owned()).chain([note_block(sentence)]).collect();
                let earlier = result.object("_meta").unwrap_or_default();
                let earlier = |key| earlier.get(key).map(|value| value.text().to_owned());
                let decision = decision.as_ref().map(|decision| json!(decision).to_string());
                let meta = Object::new()
                    .maybe(meta::PROVENANCE, earlier(meta::PROVENANCE))
                    .maybe(meta::DECISION, decision.or_else(|| earlier(meta::DECISION)));
                Ok(complete()
                    .list("content", &blocks)
                    .maybe("structuredContent", result.get("structuredContent").map(Json::text))
                    .maybe("isError", is_error.then_some("true"))
                    .json("_meta", &meta.end())
                    .into_raw())
            }
        };
        self.facts.decision = decision.or(self.facts.decision);
        Self::new(body, is_error, self.facts)
    }
}

/// The start of every finished result.
pub(crate) fn complete() -> Object {
    Object::new().json("resultType", r#""complete""#)
}

pub(crate) fn text_block(text: &str) -> String {
    Object::new().json("type", r#""text""#).string("text", text).end()
}

pub(crate) fn note_block(sentence: &str) -> String {
    text_block(&note(sentence))
}

pub(crate) fn note(sentence: &str) -> String {
    format!("[hostward] {sentence}")
}
