//! Moves the MCP servers of editors and agents behind Hostward, and edits Hostward's own config.
//!
//! Nothing here starts a process or opens a connection. A [`Plan`] and an [`Undo`] only read until they are applied,
//! and whatever they offer for display is free of secrets and of terminal escapes.
//!
//! | Command | Entry point |
//! |---|---|
//! | `init` | [`Plan::discover`], or [`Plan::from_file`] for `--from`; show it, then [`Plan::apply`] |
//! | `init --undo` | [`Undo::latest`]; show its notes, then [`Undo::apply`] |
//! | `add` | [`ConfigFile::add_server`] and [`ConfigFile::save`], then [`Plan::offer`] to tell the clients |
//! | `remove` | [`ConfigFile::remove_server`], then [`Plan::withdraw`] |
//! | `init --split`, `uninstall` | [`Plan::split`], [`Plan::uninstall`] |
//! | `pin` | [`ConfigFile::set_profile`] and [`ConfigFile::set_effect`] |
//!
//! Each entry is left launching `PROGRAM serve --config FILE --only NAME --no-prefix`. With [`Layout::Single`], one entry
//! has `--only NAME,NAME`; that list may be empty, and may name a server that is disabled or has since been removed.
//!
//! ```no_run
//! # use hostward_import::{Layout, Places, Plan, Secrets};
//! # fn init(places: &Places, stored: &Secrets) -> Result<(), hostward_import::Error> {
//! let plan = Plan::discover(places, stored, Layout::Named)?;
//! plan.diffs().iter().for_each(|diff| println!("{}", diff.text));
//! plan.notes().iter().for_each(|note| println!("{note}"));
//! plan.apply(|_name, _value| Ok::<(), std::io::Error>(()))?;
//! # Ok(())
//! # }
//! ```
//!
//! This crate is internal to Hostward, and any release may change its API. Programs use the `hostward` crate.

mod additions;
mod backup;
mod client;
mod config_file;
mod definition;
mod document;
mod error;
mod file;
mod gateway;
mod grants;
mod keys;
mod memory;
mod note;
mod places;
mod plan;
mod profile;
mod project;
mod read;
mod remedy;
mod secrets;
mod settings;
mod source;
mod template;
mod text;
mod undo;
mod write;

pub use client::Client;
pub use config_file::{ConfigFile, NewServer, Waiver, WaiverKind};
pub use error::Error;
pub use file::write_atomic;
pub use note::{Level, Note};
pub use places::Places;
pub use plan::{Diff, Imported, Layout, Plan};
pub use read::env_file::parse_env;
pub use secrets::{Secrets, WEAK_SECRET, secrets_in};
pub use settings::{Receipt, Setting, SettingsFile};
use source::{Scope, Source};
pub use undo::Undo;
