//! What a server says of itself when a connection opens.

use hostward_wire::{Era, Revision, meta};
use serde_json::Value;

use crate::{ListKind, TransportKind};

/// The facts of one connection. All but the first three are the server's own claims.
#[derive(Clone, Debug)]
pub struct Handshake {
    /// Differs for every process and session, of this client or any other. Definitions may differ with it.
    pub generation: u64,
    /// The revision in use. Its era is worth remembering as [`Spec::era_hint`](crate::Spec::era_hint).
    pub revision: Revision,
    /// The transport in use.
    pub transport: TransportKind,
    /// The server's capabilities object, or null.
    pub capabilities: Value,
    /// The server's instructions for a model.
    pub instructions: Option<String>,
    /// The server's name and version, or null.
    pub server_info: Value,
}

impl Handshake {
    /// Reads the result of `server/discover` or `initialize`.
    pub(crate) fn read(
        result: &Value,
        revision: Revision,
        transport: TransportKind,
        generation: u64,
    ) -> Self {
        let in_meta = result["_meta"].get(meta::SERVER_INFO).filter(|_| revision.era() == Era::Modern);
        Self {
            generation,
            revision,
            transport,
            capabilities: result["capabilities"].clone(),
            instructions: result["instructions"].as_str().map(str::to_owned),
            server_info: in_meta.unwrap_or(&result["serverInfo"]).clone(),
        }
    }

    /// Whether the server declares a capability, such as `tools`, `completions` or `logging`.
    pub fn offers(&self, capability: &str) -> bool {
        !matches!(self.capabilities[capability], Value::Null | Value::Bool(false))
    }

    /// The lists whose changes the server promises to announce.
    pub(crate) fn changing_lists(&self) -> Vec<ListKind> {
        let announced = |kind: &ListKind| self.capabilities[kind.capability()]["listChanged"] == true;
        [ListKind::Tools, ListKind::Prompts, ListKind::Resources].into_iter().filter(announced).collect()
    }
}
