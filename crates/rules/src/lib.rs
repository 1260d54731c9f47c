//! What may be offered and run. No I/O; time is an argument.

pub mod config;
pub mod constraints;
pub mod decide;
mod glob;
pub mod suggest;
pub mod targets;
pub mod uri;

pub use config::{Config, ConfigError, ServerName};
pub use glob::Glob;
