//! The OAuth client, as MCP 2026-07-28 "Authorization" describes it.
//!
//! An [`Account`] is one caller's standing with one server. As a connection's
//! [`Credentials`](crate::Credentials) it supplies and refreshes the token, and it never waits for a person:
//! when one is needed the request fails, and [`Account::begin`] starts the login.

mod account;
mod challenge;
mod discovery;
mod error;
mod guard;
mod login;
mod registration;
mod saved;
mod settings;
mod tokens;
mod vault;
mod web;

pub use account::Account;
pub use error::Error;
pub use login::{Logout, Pending};
pub use saved::Login;
pub use settings::{Grant, Settings};
pub use vault::{MemoryVault, Vault, VaultLock};

/// The host's mark for a masked secret, which it refuses in a write.
const MASK: &str = "[hostward:masked]";
