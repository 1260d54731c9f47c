use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Bookmark, Digest, Grant, Time};

/// Names a context. Two principals that choose the same id have two contexts.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct ContextKey {
    /// Who is calling.
    pub principal: String,
    /// The context's id.
    pub id: String,
}

impl ContextKey {
    /// The id of the one context that a principal's calls share when their conversations are unknown.
    pub const SHARED: &str = "default";
    /// What starts the id of a conversation that an editor's hooks told of.
    pub const EDITOR: &str = "editor/";

    /// Whether it is a conversation in an editor. Too much enters those unseen for one ever to be clean.
    pub fn is_an_editors(&self) -> bool {
        self.id.starts_with(Self::EDITOR)
    }

    /// The context `id` of `principal`.
    pub fn new(principal: impl Into<String>, id: impl Into<String>) -> Self {
        Self { principal: principal.into(), id: id.into() }
    }
}

/// What a decision needs to know about a context.
#[derive(Clone, Debug, PartialEq)]
pub struct Context {
    /// Whether third-party text may have entered it.
    pub tainted: bool,
    /// The servers whose confidential results have entered it, sorted.
    pub secrets: Vec<String>,
    /// What it has learned about targets, sorted. The rules give these their meaning.
    pub facts: Vec<String>,
    /// How far `facts` go.
    pub bookmark: Bookmark,
    /// The principal's grants.
    pub grants: Vec<Grant>,
}

/// What one call adds to a context.
#[derive(Clone, Debug, Default)]
pub struct Learned {
    /// Third-party text is about to enter it.
    pub taint: bool,
    /// A confidential result of this server is about to enter it.
    pub secret: Option<String>,
    /// New facts.
    pub facts: Vec<String>,
    /// New handles.
    pub handles: Vec<Handle>,
    /// Values for `bind`, each replacing the one under its key.
    pub observations: Vec<Observation>,
    /// How long these last; `None` is as long as the context. Taint never expires, and repeating a mark or a
    /// fact never shortens its life.
    pub ttl: Option<Duration>,
}

impl Learned {
    /// Whether it holds anything besides taint.
    pub fn has_items(&self) -> bool {
        self.secret.is_some() || self.facts.len() + self.handles.len() + self.observations.len() > 0
    }
}

/// Text that was kept out of a context, behind a reference.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Handle<T = String> {
    /// The reference that the model was given.
    pub id: String,
    /// The text. It is stored encrypted.
    pub text: T,
    /// The server that it came from.
    pub server: String,
    /// Whether it is confidential.
    pub secret: bool,
    /// Whether it is third-party text.
    pub tainted: bool,
    /// Whether it may only be revealed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reveal_only: bool,
    /// How much of it one reveal gives.
    pub page_bytes: usize,
}

impl<T> Handle<T> {
    /// The text that it had, and the handle with `text` in its place.
    pub(super) fn replace_text<U>(self, text: U) -> (T, Handle<U>) {
        let Self { id, text: old, server, secret, tainted, reveal_only, page_bytes } = self;
        (old, Handle { id, text, server, secret, tainted, reveal_only, page_bytes })
    }
}

/// A value that a result showed, for a later call to be bound to.
#[derive(Clone, Debug)]
pub struct Observation {
    /// A keyed hash of what identifies it: the server, the tool, the shared arguments and the path.
    pub key: Digest,
    /// The value, as JSON text. It is stored encrypted.
    pub value: String,
}

/// A line of the list of contexts.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ContextSummary {
    /// Which context.
    #[serde(flatten)]
    pub key: ContextKey,
    /// Whether third-party text may have entered it.
    pub tainted: bool,
    /// The servers whose confidential results have entered it.
    pub secrets: Vec<String>,
    /// How many facts it holds.
    pub facts: usize,
    /// How many handles it holds.
    pub handles: usize,
    /// When it began.
    pub created: Time,
    /// When it was last used, to the minute.
    pub used: Time,
}
