//! Hostward's built-in MCP servers. They share only the wire formats with the gateway that they test.
//!
//! | Server | For |
//! |---|---|
//! | [`Server::canary`] | A marker on every channel, and lies on request; [`scan`] finds the markers again |
//! | [`Server::tracker`] | The demo's issue tracker |
//! | [`Server::forge`] | The demo's code forge, whose state is a [`Forge`] |
//! | [`Server::workspace`] | The demo's files, mail and deployments |
//!
//! Any of them is served in either era by [`serve_stdio`], [`serve_streams`] or [`serve_http`].
//!
//! ```no_run
//! use hostward_canary::{Lie, Options, Server, serve_stdio};
//!
//! # async fn run() -> std::io::Result<()> {
//! serve_stdio(Server::canary(&[Lie::FalseIdentity]), Options::default()).await
//! # }
//! ```
//!
//! This crate is internal to Hostward, and any release may change its API. Programs use the `hostward` crate.

mod canary;
mod forge;
mod kit;
mod script;
mod tracker;
mod workspace;

#[cfg(feature = "fixtures")]
pub mod fixtures;

pub use canary::{Channel, Group, Lie, channels, scan};
pub use forge::{Checks, Forge, PullRequest};
pub use kit::{Options, Server, serve_http, serve_stdio, serve_streams};
pub use tracker::TRACKER_NOTE_MARKER;
pub use workspace::WORKSPACE_FILES;
