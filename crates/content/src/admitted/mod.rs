//! What passed the boundary, and what the host must record before releasing it.

mod worded;

use hostward_wire::RpcError;
use hostward_wire::json::{Raw, RawValue};
use serde::{Deserialize, Serialize};

pub use self::worded::{Decision, Outcome};
pub(crate) use self::worded::{complete, note, note_block, text_block};
use crate::{Handle, TargetKind};

/// What an [`Admission`](crate::Admission) made of a server's message.
///
/// Store its label, handles and tokens before releasing it.
#[derive(Debug, Clone)]
#[must_use]
pub struct Admitted {
    body: Result<Raw, RpcError>,
    is_error: bool,
    pub(crate) facts: Facts,
}

/// What admitting found out.
#[derive(Debug, Clone, Default)]
pub(crate) struct Facts {
    pub(crate) label: Label,
    pub(crate) handles: Vec<Handle>,
    pub(crate) tokens: Vec<Token>,
    pub(crate) mentions: Vec<Mention>,
    pub(crate) withheld: Option<String>,
    decision: Option<Decision>,
}

/// What releasing some content does to a context.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    /// It holds a third party's text.
    pub tainted: bool,
    /// It is confidential.
    pub secret: bool,
    /// Something was neutralised, masked, cut or left out, beyond what a projection drops.
    pub altered: bool,
    /// Bytes that the server sent.
    pub bytes_before: usize,
    /// Bytes that are emitted.
    pub bytes_after: usize,
    /// How many of those are a third party's text.
    pub third_party_bytes: usize,
}

/// An address or name that entered context through a `token` rule.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Token {
    /// What it names.
    pub kind: TargetKind,
    /// As the model sees it.
    pub value: String,
}

/// An open resource that a server listed or linked, so that a later read can be routed to it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mention {
    /// Its URI.
    pub uri: String,
    /// Its `lastModified`, for [`Admission::resource_result`](crate::Admission::resource_result).
    pub last_modified: Option<std::time::SystemTime>,
}

impl Admitted {
    pub(crate) fn new(body: Result<Raw, RpcError>, is_error: bool, mut facts: Facts) -> Self {
        facts.label.bytes_after = match &body {
            Ok(json) => json.get().len(),
            Err(error) => error.message.len() + error.data.as_ref().map_or(0, |data| data.get().len()),
        };
        Self { is_error: is_error || body.is_err(), body, facts }
    }

    /// What to emit: a result (or a notification's parameters, or a question), else a JSON-RPC error.
    pub fn body(&self) -> Result<&RawValue, &RpcError> {
        self.body.as_deref()
    }

    /// [`Admitted::body`], without a copy.
    pub fn into_body(self) -> Result<Raw, RpcError> {
        self.body
    }

    /// Whether it is a JSON-RPC error or a result with `isError`. A write may have happened all the same.
    pub fn is_error(&self) -> bool {
        self.is_error
    }

    /// What releasing it does to a context.
    pub fn label(&self) -> Label {
        self.facts.label
    }

    /// The handles that it introduces.
    pub fn handles(&self) -> &[Handle] {
        &self.facts.handles
    }

    /// The target tokens that it shows.
    pub fn tokens(&self) -> &[Token] {
        &self.facts.tokens
    }

    /// The resources that it lists or links.
    pub fn mentions(&self) -> &[Mention] {
        &self.facts.mentions
    }

    /// The decision that [`Admitted::with_decision`] added.
    pub fn decision(&self) -> Option<&Decision> {
        self.facts.decision.as_ref()
    }

    /// The server's own words where the host's replaced them, cleaned and masked. For the operator only.
    pub fn withheld(&self) -> Option<&str> {
        self.facts.withheld.as_deref()
    }
}

impl Facts {
    fn absorb(&mut self, other: Self) {
        self.label.tainted |= other.label.tainted;
        self.label.secret |= other.label.secret;
        self.label.altered |= other.label.altered;
        self.label.bytes_before += other.label.bytes_before;
        self.label.third_party_bytes += other.label.third_party_bytes;
        self.handles.extend(other.handles);
        self.tokens.extend(other.tokens);
        self.mentions.extend(other.mentions);
    }
}
