//! The MCP wire formats, with no I/O: JSON-RPC envelopes, revisions, mirrored headers and stream framing.
//!
//! Payloads stay as the bytes that were received ([`json::Raw`]), so numbers keep every digit and a
//! payload that nothing changes is never parsed into a tree.
//!
//! This crate is internal to Hostward, and any release may change its API. Programs use the `hostward` crate.

mod capabilities;
mod error;
mod id;
mod level;
mod message;
mod revision;
mod skeleton;

pub mod header;
pub mod json;
pub mod lines;
pub mod meta;
pub mod method;
pub mod sse;

pub use capabilities::Capabilities;
pub use error::{RpcError, code};
pub use id::Id;
pub use level::LogLevel;
pub use message::{Frame, Malformed, Message, Notification, Request, Response, encode_batch};
pub use revision::{Era, Revision};
pub use skeleton::{Oversized, answered_id};
