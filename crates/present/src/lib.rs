//! What Hostward shows to a person, in the same words at a terminal, in a client's form and in the console.
//!
//! This crate is internal to Hostward, and any release may change its API. Programs use the `hostward` crate.

mod asked;
pub mod grant;
mod history;
pub mod question;
pub mod report;
pub mod trim;
pub mod units;
pub mod when;

pub use asked::{Answered, Asked, Questions, outcome, person};
pub use history::{History, Step};
pub use question::describe;
