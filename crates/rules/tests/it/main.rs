//! Tests of the public API.

#![allow(clippy::disallowed_methods, reason = "tests bring their own clients and programs")]
#![expect(clippy::unwrap_used, reason = "a failed helper should fail its test")]

mod adopted;
mod arguments;
mod catalog;
mod channels;
mod config;
mod constraints;
mod definitions;
mod drift;
mod leeway;
mod lock;
mod lookups;
mod manual;
mod pages;
mod pinned;
mod profiles;
mod schema;
mod schema_differential;
mod slips;
mod suggested;
mod targets;
