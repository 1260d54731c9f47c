//! Keeps one request's cost from falling on the others.
//!
//! [`offload`] moves heavy work off the thread that serves requests. A [`Budget`] bounds what many requests hold
//! together.

mod budget;
pub mod offload;

pub use budget::{Budget, Exhausted, Share, UNCOUNTED};
