//! The wire formats, from outside.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod framing;
mod headers;
mod index;
mod messages;
