use serde::Serialize;

use super::Started;
use crate::words::words;
use crate::{Consent, ContextKey, Digest, Record, Time};

/// A call that is not a read, about to be sent.
#[derive(Clone, Debug)]
pub struct Write {
    /// Whose call it is.
    pub context: ContextKey,
    /// The call's id in the audit record.
    pub call: String,
    /// The server, as configured.
    pub server: String,
    /// The tool.
    pub tool: String,
    /// A keyed hash of the arguments, less those that the host fills. Calls with the same principal, server,
    /// tool and identity are the same write, whatever their context.
    pub identity: Digest,
    /// The arguments as JSON text, for a person who has to resolve the write. They are stored encrypted.
    pub arguments: Option<String>,
    /// Whether the tool takes an idempotency key, which the store then makes and keeps.
    pub idempotent: bool,
    /// The approval to spend, if the call was asked about.
    pub consent: Option<Consent>,
    /// The call's record so far. It joins the audit record if this process dies before it has written the real one.
    pub record: Option<Box<Record>>,
}

/// What the journal says of earlier calls of the same write.
#[derive(Clone, Debug, PartialEq)]
pub enum Prior {
    /// Nothing stands in its way.
    Clear,
    /// It is running or suspended, here or in another process: [`join`](crate::Store::join) it.
    Running(Operation),
    /// It finished and nobody got the result: [`join`](crate::Store::join) it.
    Undelivered(Operation),
    /// Its outcome is unknown or unverified, so only a new approval lets it run again.
    Unknown(Operation),
    /// Its outcome is unknown, but it will be sent again with the same idempotency key.
    Retry(Operation),
}

/// The journal's answer to a write. Only `Started` spends the approval.
#[derive(Debug)]
#[must_use]
pub enum Begin {
    /// It is journalled, and may be sent.
    Started(Started),
    /// The same write is running or suspended: [`join`](crate::Store::join) it.
    Running(Operation),
    /// The same write already finished. This is its result, which stays until it is [`delivered`](crate::Store::delivered).
    Undelivered(Reply),
    /// The same write's outcome is unknown. An approval given before that was known has been withdrawn.
    Unknown(Operation),
    /// The approval was used, withdrawn or never given, has expired, or is for another call.
    ApprovalGone,
}

/// How a write ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It happened.
    Done,
    /// The server answered that it failed.
    Failed,
    /// It certainly never reached the server.
    NotSent,
    /// It may have arrived, and no reply came.
    Unknown,
    /// The server reported success, but reading back did not confirm it.
    Unverified,
}

words! {
    /// Where an operation stands.
    OperationState {
        /// Its owner is alive and waiting for the server.
        Running = "running",
        /// Waiting for input from the caller.
        Suspended = "suspended",
        /// It happened.
        Done = "done",
        /// The server answered that it failed, or it was resolved as not having happened.
        Failed = "failed",
        /// It never reached the server.
        NotSent = "not-sent",
        /// No reply came, its owner died, or the input that it waited for never came.
        Unknown = "unknown",
        /// The server reported success, but reading back did not confirm it.
        Unverified = "unverified",
        /// Its outcome was unknown, and a person approved a repeat, which happened.
        Superseded = "superseded",
    }
}

impl From<Outcome> for OperationState {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Done => Self::Done,
            Outcome::Failed => Self::Failed,
            Outcome::NotSent => Self::NotSent,
            Outcome::Unknown => Self::Unknown,
            Outcome::Unverified => Self::Unverified,
        }
    }
}

impl OperationState {
    /// Whether it is waiting for a person, or a read-back, to say what happened.
    pub fn is_in_doubt(self) -> bool {
        matches!(self, Self::Unknown | Self::Unverified)
    }
}

/// An entry of the write journal.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Operation {
    /// Its id. Methods that take an id from a person accept any unique prefix.
    pub id: String,
    /// Whose call began it.
    pub context: ContextKey,
    /// That call's id in the audit record.
    pub call: String,
    /// The server, as configured.
    pub server: String,
    /// The tool.
    pub tool: String,
    /// The arguments as JSON text, until they expire. A [`Prior`], a [`Begin`] and a [`Reply`] leave them out.
    pub arguments: Option<String>,
    /// The approval that it spent.
    pub approval: Option<String>,
    /// The idempotency key that it was sent with.
    pub idempotency_key: Option<String>,
    /// Where it stands.
    pub state: OperationState,
    /// How many times it has been suspended.
    pub round: u32,
    /// When it was journalled.
    pub created: Time,
    /// When it reached this state.
    pub updated: Time,
    /// Who or what settled it, if its outcome was in doubt.
    pub resolved_by: Option<String>,
}

/// An operation that is no longer running, with what it gave its caller.
#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    /// The operation. Its context may differ from that of the caller who collects it.
    pub operation: Operation,
    /// The text given to `finish` or `suspend`, until it expires.
    pub result: Option<String>,
}
