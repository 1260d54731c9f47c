//! What the operator has decided: the config, the pins, and the catalog that they make. No I/O.
//!
//! This crate is internal to Hostward, and any release may change its API. Programs use the `hostward` crate.

pub mod arguments;
pub mod catalog;
pub mod config;
pub mod constraints;
mod decimal;
mod glob;
pub mod pins;
pub mod profile;
pub mod schema;
pub mod suggest;
pub mod targets;
pub mod uri;

pub use arguments::Arguments;
pub use catalog::Catalog;
pub use config::{Config, ConfigError, ServerName};
pub use glob::Glob;
pub use pins::Lock;
