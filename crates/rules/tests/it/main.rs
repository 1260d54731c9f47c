//! Tests of the public API.

#![expect(clippy::unwrap_used, reason = "a failed helper should fail its test")]

mod arguments;
mod catalog;
mod definitions;
mod drift;
mod lock;
mod pinned;
mod schema;
mod suggested;
