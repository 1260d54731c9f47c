//! One connection to one MCP server, whatever its transport and protocol revision.
//!
//! A [`Client`] starts its server on first use, finds out which revision it speaks, and presents it in the
//! shape of 2026-07-28. It never sends again what may have arrived: each [`Error`] gives its [`Delivery`].
//!
//! ```no_run
//! # use std::time::{Duration, Instant};
//! # use hostward_client::{Client, Error, Event, Request, Spec, Transport};
//! # use hostward_wire::{json, method};
//! # async fn call() -> Result<(), Error> {
//! let client = Client::new(Spec::new("tracker", Transport::http("https://tracker.example.com/mcp")));
//! let params = json::raw(&serde_json::json!({ "name": "search", "arguments": { "q": "refund" } }));
//! let mut request = Request::new(method::TOOLS_CALL, params, Instant::now() + Duration::from_secs(60));
//! request.name = Some("search".into());
//! if let Event::Complete(result) = client.request(request).await?.next().await? {
//!     println!("{} bytes", result.get().len());
//! }
//! client.shutdown().await;
//! # Ok(()) }
//! ```
//!
//! This crate is internal to Hostward, and any release may change its API. Programs use the `hostward` crate.

mod backoff;
mod client;
mod credentials;
mod error;
mod event;
mod exchange;
mod fetch;
mod handshake;
mod link;
mod list;
mod negotiate;
pub mod oauth;
mod outcome;
mod request;
mod spec;
mod subscription;
mod supervisor;
mod transport;

pub use client::Client;
pub use credentials::{Challenge, Consulted, Credentials, HeaderValue};
pub use error::{Delivery, Error, Fault};
pub use event::{Event, InputRequest, InputRequired, Notice, Resume};
pub use exchange::Exchange;
pub use fetch::{fetch, post_json};
pub use handshake::Handshake;
pub use list::{CacheScope, ListKind, Listing};
pub use request::Request;
pub use spec::{HttpMode, Launch, Launched, Launcher, Limits, OnNotice, Spec, Transport, TransportKind};
pub use subscription::Subscription;
