//! What a face may emit. It is a server's content whose taint has been stored, or one of the host's fixed wordings.

mod wording;

use hostward_content::{Admitted, Decision, Label, Token};
use hostward_store::Result;
use hostward_wire::RpcError;
use hostward_wire::json::{Raw, RawValue};

pub(crate) use self::wording::TaskFields;
use crate::context::StoredContext;

/// A result, a notification's parameters, a question or a JSON-RPC error. Only this module can make one.
#[derive(Debug, Clone)]
#[must_use]
pub struct Released {
    body: Result<Raw, RpcError>,
    is_error: bool,
    label: Label,
    tokens: Vec<Token>,
    server: Option<String>,
    withheld: Option<String>,
    decision: Option<Decision>,
}

impl StoredContext {
    /// Stores what `content` from `server` does to the context, and only then lets it out.
    pub(crate) async fn release(&mut self, server: &str, content: Admitted) -> Result<Released> {
        self.absorb(server, &content).await?;
        Ok(Released::of(content, Some(server)))
    }

    /// The same for the result of `resources/list`, whose entries come from several servers.
    pub(crate) async fn release_listing(&mut self, lists: Vec<(&str, Vec<Admitted>)>) -> Result<Released> {
        for (server, entries) in &lists {
            self.absorb(server, &Admitted::resource_list(entries.iter().cloned())).await?;
        }
        Ok(Released::of(Admitted::resource_list(lists.into_iter().flat_map(|(_, entries)| entries)), None))
    }
}

impl Released {
    /// What to emit.
    pub fn body(&self) -> Result<&RawValue, &RpcError> {
        self.body.as_deref()
    }

    /// [`Released::body`], without a copy.
    pub fn into_body(self) -> Result<Raw, RpcError> {
        self.body
    }

    /// Whether it is a JSON-RPC error or a result with `isError`. A write may have happened all the same.
    pub fn is_error(&self) -> bool {
        self.is_error
    }

    /// What it has done to its context.
    pub fn label(&self) -> Label {
        self.label
    }

    /// The `token` fields that it shows.
    pub fn tokens(&self) -> &[Token] {
        &self.tokens
    }

    /// The server that it came from, as configured. `None` if the host wrote it, or joined several servers' lists.
    pub fn server(&self) -> Option<&str> {
        self.server.as_deref()
    }

    /// The server's own words where the host's replaced them, cleaned and masked. For the operator only.
    pub fn withheld(&self) -> Option<&str> {
        self.withheld.as_deref()
    }

    /// The rule that ended the request, if one did.
    pub fn decision(&self) -> Option<&Decision> {
        self.decision.as_ref()
    }

    fn of(content: Admitted, server: Option<&str>) -> Self {
        Self {
            is_error: content.is_error(),
            label: content.label(),
            tokens: content.tokens().to_vec(),
            server: server.map(str::to_owned),
            withheld: content.withheld().map(str::to_owned),
            decision: content.decision().cloned(),
            body: content.into_body(),
        }
    }
}
