//! What may enter a model's context. No I/O; time and randomness are arguments.
//!
//! An [`Admission`] has one method for each channel on which a server can speak. Each applies the operator's
//! [`Boundary`] and returns an [`Admitted`], which the host releases once it has stored its taint.
//!
//! This crate is internal to Hostward, and any release may change its API. Programs use the `hostward` crate.

mod admit;
mod admitted;
mod boundary;
mod clean;
mod error;
mod field;
pub mod handle;
mod json;
mod mask;
mod part;
mod path;
mod pattern;
mod projection;
mod reply;
mod scrub;
pub mod suggest;
mod target;
pub mod tokens;

pub use admit::{Admission, Carried, Conformance, OutputSchema, Provenance, QuestionError, substitute_key};
pub use admitted::{Admitted, Decision, Label, Mention, Outcome, Token};
pub use boundary::{Boundary, Errors, Trust};
pub use clean::{clean, visible, visible_line};
pub use error::RuleError;
pub use field::FieldRule;
pub use handle::Handle;
pub use mask::Masker;
pub use path::Path;
pub use pattern::Pattern;
pub use projection::{Extract, Projection, Rest, Template};
pub use reply::Reply;
pub use target::TargetKind;
