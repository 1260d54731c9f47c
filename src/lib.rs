//! An MCP host for a Rust program that has its own model loop.
//!
//! A [`Host`] offers the tools of the servers in one `hostward.toml`. Each [`Conversation`] remembers what its
//! model has read, and every call in it is judged by that, asked about if need be, and recorded.
//!
//! ```no_run
//! use hostward::{Answer, Host};
//!
//! # async fn example() -> Result<(), hostward::Error> {
//! let host = Host::builder()
//!     .config("hostward.toml")
//!     .launcher("/usr/local/bin/hostward")
//!     .approver(|question| async move {
//!         eprintln!("{question}");
//!         Answer::Deny
//!     })
//!     .open()?;
//!
//! let conversation = host.conversation();
//! conversation.user_said("Summarise PAY-7 for ann@acme.example").await?;
//! let tools = host.tools().await; // offer these to your model, then for each call that it makes:
//! let for_the_model = match conversation.call("tracker__get_issue", r#"{"key": "PAY-7"}"#).await {
//!     Ok(output) => output.fenced(),
//!     Err(refusal) => refusal.to_string(),
//! };
//! host.shutdown().await
//! # }
//! ```
//!
//! The host can judge only what it is told. Pass the user's own words, and nothing else, to
//! [`Conversation::user_said`], and any other text that your model reads to [`Conversation::outside_text`].
//! Everything runs on the Tokio runtime that polls it, which needs I/O and time enabled.
//!
//! This crate, with its launcher ([`run_if_launcher`]), is Hostward's whole public Rust API. The `hostward-*` crates
//! that it depends on are internal, and any release may change them.

mod library;

pub use library::{
    Answer, Builder, Choice, Conversation, Error, ErrorKind, Host, Output, Question, Target, Tool,
};

/// Lets this program start sandboxed servers through itself, in place of [`Builder::launcher`].
///
/// Call it first in `main`, before any thread or runtime starts. In a process that was started as a launcher it
/// never returns; in any other it returns at once.
pub fn run_if_launcher() {
    hostward_sandbox::run_if_launcher();
}
