//! Who is asking, and for what.

use std::borrow::Cow;
use std::sync::Arc;

use hostward_load::Share;
use hostward_wire::json::{Object, Raw, RawValue};
use hostward_wire::{Capabilities, Id, LogLevel, method};

use crate::{LoginFlow, Principal, Released, SHARED_CONTEXT};

/// Everything about a request but what it asks for. Start from [`Caller::new`].
#[derive(Clone)]
#[non_exhaustive]
pub struct Caller {
    /// Who is calling.
    pub principal: Arc<Principal>,
    /// How the request came, for the record: `command line`, or a revision and a transport.
    pub face: Cow<'static, str>,
    /// What a server, or the host's approval form, may ask of the caller.
    pub capabilities: Capabilities,
    /// Whether [`Peer::approve`](crate::Peer::approve) reaches a person directly, as at a terminal.
    pub in_person: bool,
    /// The conversation, where the face sees all of it or trusts its client to. Without one, the call is
    /// judged as tainted.
    pub conversation: Option<Conversation>,
    /// The folder that the conversation works in, for the record, where an editor's hook has said.
    pub project: Option<String>,
    /// The least severe log message that is wanted. `None` wants none.
    pub log_level: Option<LogLevel>,
    /// The token under which progress is wanted.
    pub progress_token: Option<Id>,
    /// The JSON-RPC id of the request, for its span.
    pub request_id: Option<Id>,
    /// W3C trace context, to pass on.
    pub trace: Object,
    /// Where progress and log messages go.
    pub notify: Option<Notify>,
    /// How a remote caller connects their own account, where the face has a way.
    pub login: Option<Arc<dyn LoginFlow>>,
    /// What a large request holds of [`Host::request_budget`](crate::Host::request_budget). The host keeps it for as
    /// long as it keeps the arguments, which may be after the caller has left.
    pub share: Option<Arc<Share>>,
}

/// Receives a notification's method and parameters. It must not block, and may outlive the request: a write
/// goes on when its caller has left.
pub type Notify = Arc<dyn Fn(&'static str, Released) + Send + Sync>;

impl Caller {
    /// A caller that can be asked nothing, and whose conversation is unknown.
    pub fn new(principal: Arc<Principal>, face: impl Into<Cow<'static, str>>) -> Self {
        Self {
            principal,
            face: face.into(),
            capabilities: Capabilities::NONE,
            in_person: false,
            conversation: None,
            project: None,
            log_level: None,
            progress_token: None,
            request_id: None,
            trace: Object::new(),
            notify: None,
            login: None,
            share: None,
        }
    }

    pub(crate) fn context_id(&self) -> &str {
        self.conversation.as_ref().map_or(SHARED_CONTEXT, |conversation| &conversation.id)
    }
}

/// Names the context that a request belongs to.
#[derive(Debug, Clone, Default)]
pub struct Conversation {
    /// Its id, among those of the principal.
    pub id: String,
    /// Nothing has entered it yet. Without this on its first request, a context starts tainted.
    pub new: bool,
    /// Words that the user wrote, which vouch for the targets that they name.
    pub user_text: Option<String>,
    /// The turn, for the record.
    pub turn: Option<u64>,
}

/// A request that is judged, and that may have to ask questions.
#[derive(Debug, Clone)]
pub enum Request {
    /// `tools/call`.
    Tool {
        /// The offered name.
        name: String,
        /// The arguments, as the caller wrote them.
        arguments: Option<Raw>,
    },
    /// `resources/read`.
    Resource {
        /// The URI.
        uri: String,
    },
    /// `prompts/get`.
    Prompt {
        /// The offered name.
        name: String,
        /// The arguments, as the caller wrote them.
        arguments: Option<Raw>,
    },
}

impl Request {
    /// Its MCP method.
    pub fn method(&self) -> &'static str {
        match self {
            Self::Tool { .. } => method::TOOLS_CALL,
            Self::Resource { .. } => method::RESOURCES_READ,
            Self::Prompt { .. } => method::PROMPTS_GET,
        }
    }

    /// The tool's or prompt's name, or the URI.
    pub fn name(&self) -> &str {
        match self {
            Self::Tool { name, .. } | Self::Prompt { name, .. } | Self::Resource { uri: name } => name,
        }
    }

    pub(crate) fn arguments(&self) -> Option<&RawValue> {
        match self {
            Self::Tool { arguments, .. } | Self::Prompt { arguments, .. } => arguments.as_deref(),
            Self::Resource { .. } => None,
        }
    }
}

/// What a request adds when it follows an `input_required` result. The default is a first round.
#[derive(Debug, Clone, Default)]
pub struct Resume {
    /// `requestState`.
    pub state: Option<String>,
    /// `inputResponses`. Without a `state` they go to the server as they are, and approve nothing.
    pub responses: Option<Raw>,
}
