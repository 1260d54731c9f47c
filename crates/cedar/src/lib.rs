//! Cedar policies: who may use what. No I/O.
//!
//! [`Policies::judge`] gives a [`Ruling`], which can only make the other rules' verdict stricter.
//!
//! This crate is internal to Hostward, and any release may change its API. Programs use the `hostward` crate.

#[cfg_attr(not(feature = "engine"), path = "no_engine.rs")]
mod engine;
mod ruling;
mod subject;

pub use engine::{Policies, PolicyError};
pub use ruling::Ruling;
pub use subject::{Principal, Subject};
