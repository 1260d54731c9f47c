use std::path::PathBuf;
use std::time::Duration;

use secrecy::SecretString;

use crate::Clock;

const MINUTE: Duration = Duration::from_secs(60);
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Where a [`Store`](crate::Store) keeps things, for how long, and how many. Start from [`Options::new`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The state folder.
    pub folder: PathBuf,
    /// A PostgreSQL database to use in place of SQLite. Its replicas must all have the same master key.
    pub url: Option<SecretString>,
    /// Whether this is one of many short processes, which leaves SQLite's log for the next to add to.
    pub is_brief: bool,
    /// The source of every stored time and expiry.
    pub clock: Clock,
    /// How long to wait for another process's transaction before [`Error::Locked`](crate::Error::Locked).
    pub busy_timeout: Duration,
    /// How long after its owner's last heartbeat a running operation becomes unknown.
    pub lease: Duration,
    /// How long a finished write's result can be collected.
    pub result_ttl: Duration,
    /// How long an unused context is remembered.
    pub context_ttl: Duration,
    /// How long after its last use an editor's conversation lends its secret marks to calls that could not be joined.
    pub editor_live_for: Duration,
    /// How long an audit record's payloads and an operation's arguments can be read.
    pub payload_ttl: Duration,
    /// How long an audit record's targets and question can be read.
    pub details_ttl: Duration,
    /// Live handles per context, besides those that can only be revealed. More are refused.
    pub max_handles: usize,
    /// The bytes per principal of the handles that can only be revealed. Past this, the oldest are removed.
    pub max_rest_bytes: u64,
    /// Bytes of each of these: one principal's other handles, and its held calls; all writes' arguments and results;
    /// and the audit record's payloads. A held call past it is refused. Of the others, the oldest are removed.
    pub max_stored: u64,
    /// Bytes of one context's facts, past which it is as with `max_facts`.
    pub max_fact_bytes: usize,
    /// Facts per context. More are not kept: the context becomes tainted, and grants stop applying in it.
    pub max_facts: usize,
    /// Pending approvals per principal. More are refused.
    pub max_held_approvals: usize,
    /// Audit records waiting to be written, where each KiB of payload counts as one more. At this many,
    /// callers wait.
    pub max_queued_records: usize,
}

impl Options {
    /// The defaults, for a state folder.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            url: None,
            is_brief: false,
            clock: Clock::default(),
            busy_timeout: Duration::from_secs(5),
            lease: Duration::from_secs(5),
            result_ttl: 10 * MINUTE,
            context_ttl: 30 * DAY,
            editor_live_for: DAY,
            payload_ttl: 7 * DAY,
            details_ttl: 30 * DAY,
            max_handles: 10_000,
            max_rest_bytes: 256 << 20,
            max_stored: 1 << 30,
            max_fact_bytes: 16 << 20,
            max_facts: 10_000,
            max_held_approvals: 100,
            max_queued_records: 4096,
        }
    }
}
