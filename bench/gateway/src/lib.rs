//! What the benchmark and the stress runs share.

#![allow(clippy::disallowed_methods, reason = "it starts what it measures")]

pub mod link;
pub mod listen;
pub mod proc;
pub mod programs;
pub mod server;

/// Any error ends the run, with its message.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
