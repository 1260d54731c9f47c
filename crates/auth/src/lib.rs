//! Callers of a shared gateway: who an access token says they are, and logging them in to servers through a browser.
//!
//! This crate is internal to Hostward, and any release may change its API. Programs use the `hostward` crate.

mod browser;
mod issuer;

pub use browser::{BrowserLogin, CALLBACK_PATH, CONNECT_PATH};
pub use issuer::{AccessTokens, TokenError};
