//! What Hostward remembers: contexts, handles, approvals, the write journal, the audit record, credentials,
//! conversations and secrets.
//!
//! [`Store`] is the entry point. Its async methods are served by one database thread, which commits
//! concurrent writes together. Each takes the locks that it needs across all processes, so each method
//! is atomic. [`Keys`] and [`Secrets`] are files in the state folder and need no database.
//!
//! This crate is internal to Hostward, and any release may change its API. Programs use the `hostward` crate.

mod approvals;
mod audit;
mod contexts;
mod conversations;
mod credentials;
mod edits;
mod error;
mod files;
mod grants;
mod ids;
mod integrity;
mod job;
mod keys;
mod notices;
mod operations;
mod options;
mod parts;
mod presence;
mod questions;
mod queue;
mod secrets;
mod single_use;
mod sql;
mod store;
mod sweep;
mod time;
mod words;
mod worker;

pub use approvals::{Answer, Approval, ApprovalState, Basis, Consent, Hold, Offer, Question, Target};
pub use audit::{
    Approved, Cursor, Damage, Details, Entry, Export, Filter, Page, Payloads, Record, Status, Tokens,
    Upstream, Usage, Verdict, Verification,
};
pub use contexts::{
    Announcement, Bookmark, Context, ContextKey, ContextSummary, Found, Handle, Learned, Mentions,
    Observation, Occasion,
};
pub use conversations::Conversation;
pub use credentials::{CredentialKey, CredentialLease};
pub use edits::{EditTurn, NewEdit, StoredEdit};
pub use error::{Error, Result};
pub use grants::{Bounds, Grant, NewGrant, Remember};
pub use ids::{call_id, random_bytes, random_id};
pub use keys::{Digest, Keys, Sealer};
pub use notices::{Notice, NoticeKind};
pub use operations::{Begin, Operation, OperationState, Outcome, Prior, Reply, Started, Write};
pub use options::Options;
pub use secrets::Secrets;
pub use store::{Reader, Store};
pub use sweep::Swept;
pub use time::{Clock, Time};
pub use words::UnknownWord;
