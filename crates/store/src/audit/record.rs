use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Details;
use crate::words::words;
use crate::{Digest, Time};

/// What is recorded of one request, refused or not, or of a person's decision. In JSON, a field that is empty, zero or false is left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// The call's id, from [`call_id`](crate::call_id). The rounds of one call may share it.
    #[serde(skip_serializing_if = "is_default")]
    pub call: String,
    /// Who called.
    #[serde(skip_serializing_if = "is_default")]
    pub principal: String,
    /// The downstream side: its revision and transport, or the face that was used.
    #[serde(skip_serializing_if = "is_default")]
    pub caller: String,
    /// The scopes of the caller's token.
    #[serde(skip_serializing_if = "is_default")]
    pub scopes: Vec<String>,
    /// The context's id.
    #[serde(skip_serializing_if = "is_default")]
    pub context: String,
    /// The turn of the conversation, where the host knows it.
    #[serde(skip_serializing_if = "is_default")]
    pub turn: Option<u64>,
    /// The folder that the conversation works in. If it is not given, that of `upstream` is read back.
    #[serde(skip_serializing_if = "is_default")]
    pub project: Option<String>,
    /// The server's name in the config; empty if the request named none.
    #[serde(skip_serializing_if = "is_default")]
    pub server: String,
    /// The connection that served it. Shared between records, since it rarely changes.
    #[serde(skip_serializing_if = "is_default")]
    pub upstream: Option<Arc<Upstream>>,
    /// The MCP method.
    #[serde(skip_serializing_if = "is_default")]
    pub method: String,
    /// The tool, the prompt, or the resource's URI.
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    /// What was decided.
    #[serde(skip_serializing_if = "is_default")]
    pub verdict: Option<Verdict>,
    /// The rule that decided.
    #[serde(skip_serializing_if = "is_default")]
    pub rule: String,
    /// The verdict was to ask, but observe mode let the call through.
    #[serde(skip_serializing_if = "is_default")]
    pub observed_only: bool,
    /// The approval or grant that was involved.
    #[serde(skip_serializing_if = "is_default")]
    pub approval: Option<Box<Approved>>,
    /// A keyed hash of the arguments.
    #[serde(skip_serializing_if = "is_default")]
    pub arguments_hash: Option<Digest>,
    /// How it ended.
    pub status: Status,
    /// How many times the server asked for input.
    #[serde(skip_serializing_if = "is_default")]
    pub input_rounds: u32,
    /// The write's id in the journal.
    #[serde(skip_serializing_if = "is_default")]
    pub operation: Option<String>,
    /// It got the outcome of an identical write, and was not sent itself.
    #[serde(skip_serializing_if = "is_default")]
    pub not_repeated: bool,
    /// For a read that the host made itself, the call that it was made for.
    #[serde(skip_serializing_if = "is_default")]
    pub parent: Option<String>,
    /// The size of the result as the server sent it.
    #[serde(skip_serializing_if = "is_default")]
    pub bytes_before: u64,
    /// The size of what was admitted.
    #[serde(skip_serializing_if = "is_default")]
    pub bytes_after: u64,
    /// How much of what was admitted is third-party text.
    #[serde(skip_serializing_if = "is_default")]
    pub third_party_bytes: u64,
    /// Exact token counts, where the operator turned counting on.
    #[serde(skip_serializing_if = "is_default")]
    pub tokens: Option<Tokens>,
    /// Microseconds from request to answer.
    #[serde(skip_serializing_if = "is_default")]
    pub latency_us: u64,
    /// How many attempts timed out.
    #[serde(skip_serializing_if = "is_default")]
    pub timeouts: u32,
    /// How many times it was sent again.
    #[serde(skip_serializing_if = "is_default")]
    pub retries: u32,
    /// Stored encrypted and apart from the chain, until they expire. Read only on request.
    #[serde(skip_serializing_if = "is_default")]
    pub payloads: Option<Box<Payloads>>,
    /// Stored encrypted, until they expire. Read only on request.
    #[serde(skip_serializing_if = "is_default")]
    pub details: Option<Box<Details>>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Record {
    /// What starts the `method` of a person's decision, such as `hostward/approve`. No MCP method starts with it.
    pub const DECISION: &str = "hostward/";

    /// Whether it records a person's decision rather than a request.
    pub fn is_a_decision(&self) -> bool {
        self.method.starts_with(Self::DECISION)
    }

    /// Its share of the queue: one, and one more for each KiB of text that a caller or a server chose.
    pub(crate) fn weight(&self) -> usize {
        let payloads =
            self.payloads.iter().flat_map(|all| [&all.arguments, &all.result, &all.withheld]).flatten();
        let targets = self.details.iter().flat_map(|details| &details.targets).map(|target| &target.value);
        1 + payloads.chain(targets).chain([&self.name, &self.context]).map(String::len).sum::<usize>() / 1024
    }
}

/// The server and connection behind a record. None of it may hold a token or a secret.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Upstream {
    /// The command or URL as configured, with its secrets unexpanded.
    #[serde(skip_serializing_if = "is_default")]
    pub launch: String,
    /// Which client instance made the request.
    #[serde(skip_serializing_if = "is_default")]
    pub client: String,
    /// The server's trust level.
    #[serde(skip_serializing_if = "is_default")]
    pub trust: String,
    /// A digest of the config in force.
    #[serde(skip_serializing_if = "is_default")]
    pub config_digest: String,
    /// The project of the process that holds the connection.
    #[serde(skip_serializing_if = "is_default")]
    pub project: Option<String>,
    /// The protocol revision.
    #[serde(skip_serializing_if = "is_default")]
    pub revision: String,
    /// The transport.
    #[serde(skip_serializing_if = "is_default")]
    pub transport: String,
    /// The names of the capabilities that the host declared.
    #[serde(skip_serializing_if = "is_default")]
    pub capabilities_sent: Vec<String>,
    /// The names of the capabilities that the server declared.
    #[serde(skip_serializing_if = "is_default")]
    pub capabilities_seen: Vec<String>,
}

/// The approval or grant behind a record. The approval itself expires; this stays.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Approved {
    /// The id of the approval or grant.
    pub id: String,
    /// Who answered; empty if nobody has.
    pub by: String,
    /// Through which channel.
    pub via: String,
}

/// A result's size in tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    /// As the server sent it.
    pub before: u64,
    /// As admitted.
    pub after: u64,
}

/// The texts of a call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Payloads {
    /// The arguments, if the operator asked for payloads.
    pub arguments: Option<String>,
    /// The admitted result, if the operator asked for payloads.
    pub result: Option<String>,
    /// What the server said and the model was not shown, for the operator to read.
    pub withheld: Option<String>,
}

words! {
    /// What the rules decided.
    Verdict {
        /// It may run.
        Allow = "allow",
        /// A person must approve it.
        Ask = "ask",
        /// It may not run.
        Deny = "deny",
    }
}

words! {
    /// How a request ended.
    #[derive(Default)]
    Status {
        /// The server answered with a result.
        Ok = "ok",
        /// The server answered with an error.
        Error = "error",
        /// The server could not be reached, or the host could not finish.
        #[default]
        Failed = "failed",
        /// A rule or a person refused it.
        Denied = "denied",
        /// It is held for approval.
        Pending = "pending",
        /// The caller was asked for input.
        NeedsInput = "needs-input",
        /// The caller gave up.
        Cancelled = "cancelled",
        /// No reply came in time.
        Timeout = "timeout",
        /// A write may or may not have happened.
        Unknown = "unknown",
        /// A write's success could not be confirmed.
        Unverified = "unverified",
    }
}

/// A record as stored. In JSON it is the record's object, with `seq` and `at` in front.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entry {
    /// Its place in the chain, from 1.
    pub seq: i64,
    /// When it was recorded, which is when the request ended.
    pub at: Time,
    /// The record.
    #[serde(flatten)]
    pub record: Record,
}
