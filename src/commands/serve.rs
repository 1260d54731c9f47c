//! `hostward serve`.

use std::io::{self, IsTerminal};
use std::net::SocketAddr;
use std::path::PathBuf;

use hostward_content::visible_line;
use hostward_gateway::{Auth, ENDPOINT, Gateway};
use hostward_host::{Host, Options, ProjectSource};
use hostward_rules::catalog::Unavailable;
use tokio::net::TcpListener;
use tokio::runtime::Builder;
use tokio::sync::watch;

use crate::failure::{Failure, Result};
use crate::globals::Globals;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Serve HTTP on this address instead of stdio, such as 127.0.0.1:8700
    #[arg(long, value_name = "ADDR", value_parser = address)]
    http: Option<SocketAddr>,
    /// Ask for no bearer token; refused unless ADDR is a loopback address
    #[arg(long, requires = "http")]
    no_auth: bool,
    /// Whether every client is trusted to name its conversations
    #[arg(long, value_name = "MODE", default_value = "tainted")]
    contexts: Contexts,
    /// Offer only these servers
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',', num_args = 0..=1)]
    only: Option<Vec<String>>,
    /// Offer the one server in --only under its own names for its tools and prompts
    #[arg(long, requires = "only")]
    no_prefix: bool,
    /// The folder that ${project} stands for [default: on stdio, the client's first root, else this folder]
    #[arg(long, value_name = "FOLDER")]
    project: Option<PathBuf>,
    /// Threads that serve requests; one costs the least CPU for each call
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    threads: u8,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Contexts {
    /// Judge calls as tainted, unless [clients] says otherwise
    Tainted,
    /// Believe the context and the user's words in each request's _meta
    Declared,
}

impl Args {
    pub(crate) fn runtime(&self) -> Builder {
        if self.threads == 1 {
            return Builder::new_current_thread();
        }
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(self.threads.into());
        builder
    }

    pub(crate) async fn run(self, globals: &Globals) -> Result {
        let open = self.http.filter(|_| self.no_auth).map(Auth::none).transpose().map_err(Failure::usage)?;
        let mut options = Options::new(globals.files()?);
        options.only =
            self.only.as_ref().map(|names| names.iter().map(|name| name.trim().to_owned()).collect());
        options.project = match &self.project {
            Some(folder) => ProjectSource::folder(folder),
            None if self.http.is_some() => ProjectSource::default(),
            None => ProjectSource::client(),
        };
        options.no_prefix = self.no_prefix;
        let sole = match self.only.as_deref() {
            _ if !self.no_prefix => None,
            Some([name]) if !name.trim().is_empty() => Some(name.trim()),
            _ => {
                return Err(Failure::usage(
                    "--no-prefix takes one server, because two could have tools of one name",
                ));
            }
        };
        let stops = Stops::listen().map_err(Failure::failed)?;
        let host = Host::open(options)?;
        crate::lasting::begin();
        host.watch();
        report_gaps(&host, sole);
        let serve_and_stop = async {
            let served = self.serve(&host, open, stops.reach(1)).await;
            served.and(host.shutdown().await.map_err(Failure::from))
        };
        tokio::select! {
            result = serve_and_stop => result,
            () = stops.reach(2) => Err(Failure::Interrupted),
        }
    }

    async fn serve(&self, host: &Host, open: Option<Auth>, stop: impl Future<Output = ()>) -> Result {
        let gateway = Gateway::new(host.clone()).declared_contexts(self.contexts == Contexts::Declared);
        let Some(address) = self.http else {
            if io::stdin().is_terminal() {
                note!("Serving MCP on stdin and stdout, for an editor to start. Ctrl-C stops it.");
            }
            return gateway
                .serve_stdio(stop)
                .await
                .map_err(|error| Failure::failed(format!("stdio: {error}")));
        };
        if open.is_some() && host.snapshot().config.auth.is_some() {
            return Err(Failure::usage("--no-auth would ignore [auth] in the config; leave one of them out"));
        }
        let auth = open.map_or_else(|| Auth::bearer(host), Ok).map_err(Failure::usage)?;
        let cannot = |error| Failure::failed(format!("cannot listen on {address}: {error}"));
        let listener = TcpListener::bind(address).await.map_err(cannot)?;
        if let Some(file) = auth.token_file(host) {
            note!("The bearer token is in {}", file.display());
        }
        if !hostward_net::is_loopback_address(address.ip())
            && host.snapshot().config.http.allowed_hosts.is_empty()
        {
            tracing::warn!("other machines are refused until http.allowed_hosts has the name that they use");
        }
        note!("Serving MCP at http://{}{ENDPOINT}", listener.local_addr().map_err(cannot)?);
        gateway.serve_http(listener, auth, stop).await;
        Ok(())
    }
}

/// An editor shows an empty list and no reason, so the reason goes to its log.
fn report_gaps(host: &Host, sole: Option<&str>) {
    let snapshot = host.snapshot();
    if let Some(name) = sole.filter(|name| !snapshot.config.servers.contains_key(*name)) {
        tracing::warn!(
            "there is no server {} in the config; add it, or remove this entry",
            visible_line(name)
        );
    }
    if sole.is_none() && snapshot.config.servers.is_empty() {
        tracing::warn!("{} has no servers, so nothing is offered", host.files().config.display());
    }
    for (server, reason) in snapshot.catalog.unavailable() {
        let is_all = sole.is_some() && *reason == Unavailable::Disabled;
        if is_all || matches!(reason, Unavailable::Unpinned | Unavailable::LaunchChanged) {
            tracing::warn!("server {} {reason}", server.name);
        }
    }
}

pub(super) fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let numeric = text.strip_prefix("localhost:").map(|port| format!("127.0.0.1:{port}"));
    numeric
        .as_deref()
        .unwrap_or(text)
        .parse()
        .map_err(|_| "give an IP address and a port, such as 127.0.0.1:8700")
}

/// Counts SIGINT and SIGTERM. The first begins a graceful stop, and the second ends the process at once.
pub(super) struct Stops(watch::Receiver<u8>);

impl Stops {
    pub(super) fn listen() -> io::Result<Self> {
        #[cfg(unix)]
        let (mut interrupt, mut terminate) = {
            use tokio::signal::unix::{SignalKind, signal};
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
        };
        #[cfg(windows)]
        let (mut interrupt, mut terminate) =
            (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_break()?);
        let (count, counted) = watch::channel(0);
        tokio::spawn(async move {
            for received in 1..=2 {
                tokio::select! {
                    _ = interrupt.recv() => {}
                    _ = terminate.recv() => {}
                }
                count.send_replace(received);
            }
        });
        Ok(Self(counted))
    }

    pub(super) async fn reach(&self, count: u8) {
        let _ = self.0.clone().wait_for(|received| *received >= count).await;
    }
}
