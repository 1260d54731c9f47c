//! What may enter a model's context. No I/O; time and randomness are arguments.

mod boundary;
mod clean;
mod error;
mod field;
mod path;
mod projection;
mod target;
pub mod tokens;

pub use boundary::{Boundary, Errors, Trust};
pub use clean::{clean, visible, visible_line};
pub use error::RuleError;
pub use field::{FieldRule, Pattern};
pub use path::Path;
pub use projection::{Extract, Projection, Template};
pub use target::TargetKind;
