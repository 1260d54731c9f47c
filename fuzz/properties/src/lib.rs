//! The bodies of the fuzz targets. Each panics if a property is broken, and tells whether the input was
//! well-formed enough to reach its properties.
//!
//! A parser that is private to its crate is one file without I/O, which is compiled here by itself.

#![allow(clippy::panic, clippy::unwrap_used, reason = "a finding is a panic")]

mod content;
mod egress;
mod files;
mod hooks;
mod launching;
mod models;
mod projects;
mod resources;
mod sql;
mod targets;
mod web;
mod wire;

pub use content::{mask, path, pattern, projection};
pub use egress::{dns, proxy, tunnel};
pub use files::{abridged, config, dotenv, import, lock, profile};
pub use hooks::{hook, settings, transcript};
pub use launching::{complaint, launch};
pub use models::{refusal, schema, stream};
pub use projects::{gitconfig, undo};
pub use resources::uri;
pub use sql::sql;
pub use targets::targets;
pub use web::{challenge, cookies, redirect};
pub use wire::{envelope, header, lines, sse};

/// The input as `N` pieces of text: a line each, and the rest in the last.
fn pieces<const N: usize>(input: &[u8]) -> Option<[&str; N]> {
    str::from_utf8(input).ok()?.splitn(N, '\n').collect::<Vec<_>>().try_into().ok()
}

/// Text for a terminal holds nothing that the terminal would act on.
#[track_caller]
fn assert_inert(text: &str) {
    let acts =
        |c: char| (c.is_control() && !matches!(c, '\n' | '\t')) || matches!(c, '\u{202d}' | '\u{202e}');
    assert!(!text.contains(acts), "{text:?}");
}
