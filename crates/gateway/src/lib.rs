//! Serves a [`Host`] over MCP: on stdio or Streamable HTTP, in every revision, both eras on one endpoint.
//!
//! A transport cuts bytes into frames and owns an outbox. `route` takes each message to its era, `dispatch`
//! puts it to the host, and `legacy` holds what the revisions before 2026-07-28 need besides. Every result,
//! question and notice that a client gets was released by the host, but for the protocol's own errors and acknowledgements.
//!
//! This crate is internal to Hostward, and any release may change its API. Programs use the `hostward` crate.

mod call;
mod dispatch;
mod http;
mod legacy;
mod listen;
mod outbox;
mod project;
mod route;
mod stdio;

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use hostward_auth::{AccessTokens, BrowserLogin};
use hostward_host::{Host, Principal};
use hostward_wire::{RpcError, code};
use tokio::net::TcpListener;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use crate::http::{Auth, ENDPOINT};

/// How long a stop waits for running requests, and then again for clients to read their replies.
const GRACE: Duration = Duration::from_secs(5);

/// One host, ready to be served. Shut the host down once serving has ended.
pub struct Gateway {
    host: Host,
    access_tokens: AccessTokens,
    browser_login: Arc<BrowserLogin>,
    all_declare_contexts: bool,
    roots: project::Roots,
    /// Counts the open `subscriptions/listen` requests.
    listens: TaskTracker,
    /// Requests that run in a task of their own, and connections.
    tasks: TaskTracker,
    /// Nothing new is taken, and streams of notices end.
    draining: CancellationToken,
    /// The grace is over: what still runs is answered with an error.
    abandoned: CancellationToken,
}

/// Why the HTTP gateway cannot tell who is calling.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Authentication was turned off on an address that others can reach.
    #[error(
        "--no-auth is refused on {0}, where anyone on the network could call your tools. Listen on 127.0.0.1, \
         or leave --no-auth out"
    )]
    OpenToNetwork(SocketAddr),
    /// A token under `[clients]` cannot be used.
    #[error("clients.{client}.token: {problem}")]
    Token {
        /// The client's name.
        client: String,
        /// What is wrong. It never holds the token.
        problem: String,
    },
    /// The generated token cannot be read or written.
    #[error("{}: {cause}. Remove the file to get a new token", path.display())]
    TokenFile {
        /// Where it is kept.
        path: PathBuf,
        /// What is wrong.
        cause: io::Error,
    },
}

/// A caller that has been recognised.
#[derive(Clone)]
struct Identity {
    principal: Arc<Principal>,
    declares_contexts: bool,
}

impl Identity {
    fn local() -> Self {
        Self { principal: Principal::local(), declares_contexts: false }
    }
}

impl Gateway {
    /// A gateway that judges every call as tainted, unless `[clients]` trusts its caller to name contexts.
    pub fn new(host: Host) -> Self {
        Self {
            access_tokens: AccessTokens::default(),
            browser_login: Arc::new(BrowserLogin(host.clone())),
            host,
            all_declare_contexts: false,
            roots: project::Roots::default(),
            listens: TaskTracker::new(),
            tasks: TaskTracker::new(),
            draining: CancellationToken::new(),
            abandoned: CancellationToken::new(),
        }
    }

    /// Whether to trust every caller to name its contexts and to pass on the user's words.
    #[must_use]
    pub fn declared_contexts(self, all_declare_contexts: bool) -> Self {
        Self { all_declare_contexts, ..self }
    }

    /// Serves this process's stdin and stdout, until one of them closes or `stop` resolves.
    pub async fn serve_stdio(self, stop: impl Future<Output = ()>) -> io::Result<()> {
        stdio::serve(Arc::new(self), stop).await
    }

    /// Serves [`ENDPOINT`] until `stop` resolves.
    pub async fn serve_http(self, listener: TcpListener, auth: Auth, stop: impl Future<Output = ()>) {
        http::serve(Arc::new(self), listener, auth, stop).await;
    }

    fn no_room(&self) -> RpcError {
        let message = format!(
            "this caller's requests in progress fill limits.max_buffered ({} bytes), so this one was not sent. \
             Repeat it when some have ended",
            self.host.snapshot().config.limits.max_buffered
        );
        RpcError::new(code::INTERNAL_ERROR, message)
    }

    /// A write that is abandoned here goes on in the host, which keeps its result for the same call repeated.
    async fn drain(&self) {
        self.draining.cancel();
        self.tasks.close();
        if timeout(GRACE, self.tasks.wait()).await.is_err() {
            self.abandoned.cancel();
            let _ = timeout(GRACE, self.tasks.wait()).await;
        }
    }
}

fn oversized(max_message: usize) -> RpcError {
    let message = format!("the message is larger than limits.max_message ({max_message} bytes)");
    RpcError::new(code::INVALID_REQUEST, message)
}
