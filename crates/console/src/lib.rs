//! The console: web pages over a [`Host`], rendered on the server.
//!
//! A request passes the `guard` (`Host`, `Origin`), and reaches a page only as a `Visit` (a session whose identity
//! still holds) or as `Posted` (a visit with its CSRF token). No GET changes anything, but for the one-time link.
//!
//! This crate is internal to Hostward, and any release may change its API. Programs use the `hostward` crate.

mod destination;
mod guard;
mod identity;
mod page;
mod pages;
mod session;

use std::net::SocketAddr;
use std::sync::Arc;
use std::{io, thread};

use axum::extract::DefaultBodyLimit;
use axum::middleware;
use hostward_auth::AccessTokens;
use hostward_host::Host;
use hostward_store::random_id;
use tokio::net::TcpListener;
use url::Url;

use crate::session::{LINK_LIFE, Sessions};

/// The largest form holds one access token.
const MAX_FORM: usize = 64 << 10;

/// The pages for one host.
pub struct Console {
    app: Arc<App>,
    /// The secret in the one-time link.
    key: String,
}

/// Why a console may not start.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It needs an approver's identity, and nobody has one.
    #[error(
        "this config is for a shared gateway ({0}), so each answer needs an approver's identity. Add \
         `approvers = {{ NAME = \"${{secret:NAME}}\" }}`, or a `scope`, under [console]"
    )]
    NoApprovers(&'static str),
    /// Other machines could reach it, and nothing says under what name.
    #[error(
        "{0} is not a loopback address. Put the console behind TLS, and give that address as `console.public_url`"
    )]
    NoPublicUrl(SocketAddr),
}

struct App {
    host: Host,
    /// The name under which the holder of the one-time link is recorded.
    user: String,
    /// `console.public_url`, as it was at the start.
    public_url: Option<Url>,
    /// The path that the pages and their cookie are under. A browser sends a cookie to every port of its host, so
    /// without a name of its own the console keeps it from other local servers with a path that they cannot guess.
    base: String,
    sessions: Sessions,
    access_tokens: AccessTokens,
}

impl Console {
    /// A console that is to listen on `address`. `user` names whoever opens its one-time link.
    pub fn new(host: Host, address: SocketAddr, user: String) -> Result<Self, Error> {
        let snapshot = host.snapshot();
        identity::check_setup(&snapshot.config, address)?;
        let public_url = snapshot.config.console.public_url.clone();
        let base = if public_url.is_some() { "/console".to_owned() } else { format!("/{}", random_id()) };
        let key = random_id();
        Ok(Self {
            app: Arc::new(App {
                host,
                user,
                public_url,
                base,
                sessions: Sessions::new(&key),
                access_tokens: AccessTokens::default(),
            }),
            key,
        })
    }

    /// What to tell the operator, once it listens on `address`. It may hold the one-time link.
    pub fn invitation(&self, address: SocketAddr) -> String {
        let link = self.local_link(address).unwrap_or_default();
        match &self.app.public_url {
            Some(url) => format!(
                "The console listens on http://{address}/ for {url}, and asks for an approver's token."
            ),
            None if self.app.needs_identity() => {
                format!("The console is at {link} and asks for an approver's token.")
            }
            None => format!(
                "Open {link}\nThe link works once, within {} minutes. Ctrl-C stops the console.",
                LINK_LIFE.as_secs() / 60
            ),
        }
    }

    /// What to open in a browser on this machine, unless the console has a name of its own.
    pub fn local_link(&self, address: SocketAddr) -> Option<String> {
        match &self.app.public_url {
            Some(_) => None,
            None if self.app.needs_identity() => Some(format!("http://{address}/")),
            None => Some(format!("http://{address}/enter?key={}", self.key)),
        }
    }

    /// Serves until it is dropped.
    pub async fn serve(self, listener: TcpListener) -> io::Result<()> {
        // The tokenizer's table takes longer to load than a page may.
        drop(thread::Builder::new().spawn(|| hostward_content::tokens::count("")));
        let routes = pages::routes(&self.app.base)
            .layer(DefaultBodyLimit::max(MAX_FORM))
            .layer(middleware::from_fn_with_state(self.app.clone(), guard::guard));
        axum::serve(listener, routes.with_state(self.app)).await
    }
}
