//! The model loop, and the composition of what a model reads.
//!
//! A [`Session`] is one conversation's way to the host, and turns each reply into [`Data`]. The library wraps
//! it as it is. An [`Agent`] adds the messages, the model and the loop, and shows its work on a [`Face`].
//!
//! This crate is internal to Hostward, and any release may change its API. Programs use the `hostward` crate.

mod agent;
mod calls;
mod data;
mod error;
mod face;
mod image;
mod model;
mod questions;
mod recover;
mod room;
mod schema;
mod search;
mod session;
mod toolbox;
mod transcript;
mod window;

pub use agent::Agent;
pub use data::Data;
pub use error::Error;
pub use face::{Event, Face};
#[doc(hidden)]
pub use model::offline;
pub use model::{ModelError, Usage};
pub use search::Index;
pub use session::{Outcome, Session, Tool};
pub use toolbox::FOUND;
pub use transcript::{Saved, find, saved};
pub use window::{Cost, Line};
