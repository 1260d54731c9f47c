//! Tokens that stand in a client's file: finding them, naming them, and keeping them off the screen.

mod find;
mod mask;
mod names;

pub(crate) use find::{find, names_a_secret};
pub(crate) use mask::Mask;
pub(crate) use names::SecretNames;
pub use names::Secrets;
