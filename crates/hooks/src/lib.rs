//! What Hostward knows of editors' hooks: their events and answers, their transcripts, and their settings.
//!
//! Nothing here decides or stores anything; the host does. What differs between editors is behind [`Editor`], with one
//! file for each in `editors`.
//!
//! This crate is internal to Hostward, and any release may change its API. Programs use the `hostward` crate.

mod answer;
mod confinement;
mod editors;
mod event;
mod install;
mod layers;
mod lineage;
mod status;
mod transcript;

pub use answer::{Answer, Decision};
pub use confinement::{Confinement, REGISTRIES};
pub use editors::{EDITORS, Editor, editor};
pub use event::{Act, BEFORE_TOOL, BadInput, Crossing, Event, Happening, MAX_INPUT, ToolUse};
pub use install::{Changes, Setup};
pub use lineage::Lineage;
pub use status::{Status, has_been_heard};
pub use transcript::{Confirmation, Prompt, Transcript, mentions};
