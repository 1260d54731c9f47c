//! The ways in which a request ends without a server's result, and how each is worded for a model.

use hostward_client::Fault;
use hostward_content::{Admitted, Decision, Outcome};
use hostward_rules::decide::Reason;
use hostward_store::Status;
use hostward_wire::{RpcError, code, meta};
use serde_json::json;

pub(crate) type Flow<T> = Result<T, Stop>;

/// No variant's text may quote a server, or an argument's value.
#[derive(Debug)]
pub(crate) enum Stop {
    /// A rule ended it.
    Refused { outcome: Outcome, rule: &'static str, sentence: String },
    /// It names nothing that can be used, or the caller lacks something. It is a JSON-RPC error.
    Invalid { rule: &'static str, error: RpcError },
    /// The server gave no answer.
    Failed { sentence: String, status: Status },
    /// The server turned it away for want of a login.
    Login { sentence: String, server: String },
}

impl Stop {
    pub(crate) fn denied(rule: &'static str, sentence: impl Into<String>) -> Self {
        Self::Refused { outcome: Outcome::Denied, rule, sentence: sentence.into() }
    }

    pub(crate) fn invalid(rule: &'static str, sentence: impl Into<String>) -> Self {
        Self::Invalid { rule, error: RpcError::new(code::INVALID_PARAMS, sentence) }
    }

    pub(crate) fn failed(sentence: impl Into<String>) -> Self {
        Self::Failed { sentence: sentence.into(), status: Status::Failed }
    }

    /// A setting of the server's cannot be used. `cause` is for the operator.
    pub(crate) fn misconfigured(server: &str, cause: &str) -> Self {
        tracing::error!("{cause}");
        Self::failed(format!(
            "Server \"{server}\" cannot be started with its settings. Ask the user to run `hostward doctor`."
        ))
    }

    pub(crate) fn sentence(&self) -> &str {
        match self {
            Self::Refused { sentence, .. } | Self::Failed { sentence, .. } | Self::Login { sentence, .. } => {
                sentence
            }
            Self::Invalid { error, .. } => &error.message,
        }
    }

    /// Makes a failure say where it happened, as [`Trail::place`](super::Trail::place) words that. A rule's refusal
    /// is no failure, and a connection's error has its place already.
    pub(crate) fn at(mut self, place: Option<&str>) -> Self {
        let (Self::Failed { sentence, .. }
        | Self::Refused { outcome: Outcome::Unknown, sentence, .. }
        | Self::Invalid { rule: "capability" | "task", error: RpcError { message: sentence, .. } }) =
            &mut self
        else {
            return self;
        };
        if let Some(place) = place.filter(|_| !sentence.contains(" on server `")) {
            *sentence = format!("{place} failed: {sentence}");
        }
        self
    }

    pub(crate) fn status(&self) -> Status {
        match self {
            Self::Refused { outcome: Outcome::Denied, .. } | Self::Invalid { .. } => Status::Denied,
            Self::Refused { outcome: Outcome::Pending, .. } => Status::Pending,
            Self::Refused { outcome: Outcome::Unknown, .. } => Status::Unknown,
            Self::Refused { outcome: Outcome::Unverified, .. } => Status::Unverified,
            Self::Failed { status, .. } => *status,
            Self::Login { .. } => Status::Failed,
        }
    }

    /// A tool call gets a result that its model can act on. Other methods have only JSON-RPC errors.
    pub(crate) fn word(self, is_tool_call: bool, call: &str, principal: &str) -> Admitted {
        match self {
            Self::Login { sentence, server } => {
                let command = crate::login::command(&server, principal);
                let sentence = format!(
                    "{sentence}. The call did not run. Ask the user to run {command} where Hostward runs, then repeat it."
                );
                Self::failed(sentence).word(is_tool_call, call, principal)
            }
            Self::Refused { outcome, rule, sentence } => {
                let decision = Decision { outcome, rule, call };
                if is_tool_call {
                    return Admitted::refusal(&sentence, decision);
                }
                let error = RpcError::new(code::INVALID_PARAMS, sentence);
                Admitted::rpc_error(error.with_data(&json!({ meta::DECISION: decision })))
            }
            Self::Invalid { error, .. } => Admitted::rpc_error(error),
            Self::Failed { sentence, .. } if is_tool_call => Admitted::tool_error(&sentence),
            Self::Failed { sentence, .. } => {
                Admitted::rpc_error(RpcError::new(code::INTERNAL_ERROR, sentence))
            }
        }
    }
}

impl From<Reason> for Stop {
    fn from(reason: Reason) -> Self {
        Self::denied(reason.id(), reason.to_string())
    }
}

impl From<hostward_store::Error> for Stop {
    fn from(error: hostward_store::Error) -> Self {
        tracing::error!("{error}");
        let rule = if let hostward_store::Error::Limit { name, .. } = error { name } else { "store" };
        Self::denied(rule, format!("Refused by the rule `{rule}`: {error}."))
    }
}

impl From<hostward_client::Error> for Stop {
    fn from(error: hostward_client::Error) -> Self {
        if matches!(error.fault(), Fault::Login { .. }) {
            return Self::Login { sentence: error.to_string(), server: error.server().to_owned() };
        }
        let status = if matches!(error.fault(), Fault::Timeout) { Status::Timeout } else { Status::Failed };
        Self::Failed { sentence: error.to_string(), status }
    }
}

/// The task that owned a write ended early, as when its runtime is shut down.
pub(super) fn owner_lost() -> Admitted {
    Admitted::tool_error(
        "Hostward stopped during this call, so it may have run. See `hostward operations list`.",
    )
}
