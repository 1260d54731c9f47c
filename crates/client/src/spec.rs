//! What a client is told about its server.

use std::any::Any;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use hostward_load::Budget;
use hostward_wire::{Capabilities, Era};
use tokio::process::Child;

use crate::{Credentials, Notice};

/// How to reach a server, and what to allow it. It has no `Debug`, since it may hold credentials.
#[derive(Clone)]
pub struct Spec {
    /// The operator's name for the server, which every error carries.
    pub name: String,
    /// Where the server is.
    pub transport: Transport,
    /// Supplies an HTTP server's `Authorization` header, in place of a configured one.
    pub credentials: Option<Arc<dyn Credentials>>,
    /// Certificates in PEM to trust besides the system's roots.
    pub extra_ca: Option<Arc<[u8]>>,
    /// The only era to speak. `None` finds out.
    pub era: Option<Era>,
    /// The era that the server spoke last time. It is tried first, and dropped if it proves wrong.
    pub era_hint: Option<Era>,
    /// The most that is ever declared to the server.
    pub may_request: Capabilities,
    /// The roots that the server is given when it asks outside a call, as many do when they start.
    pub roots: Vec<serde_json::Value>,
    /// Bounds a start, and each request that the client makes by itself, and all the pages of a list together.
    pub start_timeout: Duration,
    /// Stops the server once no exchange or subscription has been open for this long.
    pub idle_timeout: Option<Duration>,
    /// Bounds on what the server sends and on what waits for it.
    pub limits: Limits,
    /// The bytes of large replies that have been read and not yet passed on. Several clients may share it.
    pub replies: Budget,
    /// The running processes. Several clients may share it.
    pub processes: Budget,
    /// Without it, a 2026-07-28 server is not asked for notices of changed lists.
    pub on_notice: Option<OnNotice>,
}

/// Receives change notices on the task that reads from the server, so it must not block.
pub type OnNotice = Arc<dyn Fn(Notice) + Send + Sync>;

impl Spec {
    /// A server of unknown era that may ask for nothing, has 60 seconds to start, and is never stopped for idling.
    pub fn new(name: impl Into<String>, transport: Transport) -> Self {
        Self {
            name: name.into(),
            transport,
            credentials: None,
            extra_ca: None,
            era: None,
            era_hint: None,
            may_request: Capabilities::NONE,
            roots: Vec::new(),
            start_timeout: Duration::from_secs(60),
            idle_timeout: None,
            limits: Limits::default(),
            replies: Budget::default(),
            processes: Budget::default(),
            on_notice: None,
        }
    }
}

/// Where a server is.
#[derive(Clone)]
pub enum Transport {
    /// A child process.
    Stdio(Arc<dyn Launcher>),
    /// A URL. No redirect to another origin is followed, and a loopback address is never reached through a proxy.
    Http {
        /// An `http` or `https` URL. No error quotes it.
        url: String,
        /// Sent with every request.
        headers: Vec<(String, String)>,
        /// Which of the two HTTP transports to speak.
        mode: HttpMode,
    },
}

impl Transport {
    /// A URL that needs no headers, on either HTTP transport.
    pub fn http(url: impl Into<String>) -> Self {
        Self::Http { url: url.into(), headers: Vec::new(), mode: HttpMode::Auto }
    }

    /// The transport that is tried first.
    pub(crate) fn kind(&self) -> TransportKind {
        match self {
            Self::Stdio(_) => TransportKind::Stdio,
            Self::Http { mode: HttpMode::Sse, .. } => TransportKind::Sse,
            Self::Http { .. } => TransportKind::Http,
        }
    }
}

/// A choice between the two HTTP transports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HttpMode {
    /// Streamable HTTP, then HTTP+SSE if the URL refuses a POST.
    #[default]
    Auto,
    /// Streamable HTTP only.
    Http,
    /// HTTP+SSE only.
    Sse,
}

/// The transport that a connection uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TransportKind {
    /// A child's standard input and output.
    Stdio,
    /// Streamable HTTP.
    Http,
    /// HTTP+SSE, from 2024-11-05.
    Sse,
}

impl TransportKind {
    /// `stdio`, `http` or `sse`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Stdio => "stdio",
            Self::Http => "http",
            Self::Sse => "sse",
        }
    }
}

impl fmt::Display for TransportKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// Starts a server's process. A client has at most one of them alive at a time.
pub trait Launcher: Send + Sync {
    /// Spawns the server with stdin and stdout piped. A piped stderr is drained, and its tail kept.
    ///
    /// The client stops the child by closing its stdin, then with SIGTERM, then with SIGKILL. The launcher
    /// sees to it that the child's descendants end with it.
    fn launch(&self) -> Launch<'_>;
}

/// A launch in progress. Its error is shown to the operator alone.
pub type Launch<'a> =
    Pin<Box<dyn Future<Output = Result<Launched, Box<dyn std::error::Error + Send + Sync>>> + Send + 'a>>;

/// A running server.
pub struct Launched {
    /// Its process.
    pub child: Child,
    /// Dropped once the child has ended.
    pub guard: Box<dyn Any + Send>,
}

/// Each is refused with [`Fault::Limit`](crate::Fault::Limit), under its name here.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Bytes in one message from the server, and in all the items of one list.
    pub max_message: usize,
    /// Nesting of JSON in one message.
    pub max_depth: usize,
    /// Items in one list.
    pub max_tools: usize,
    /// Pages in one list.
    pub max_pages: usize,
    /// Requests that await an answer or their turn to be written. Subscriptions, counted apart, have the same bound.
    pub max_queued_calls: usize,
    /// The size of [`Spec::replies`]. Past it, the server is read only as fast as replies are passed on.
    pub max_buffered: usize,
    /// The size of [`Spec::processes`].
    pub max_running_servers: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_message: 32 << 20,
            max_depth: 128,
            max_tools: 10_000,
            max_pages: 1_000,
            max_queued_calls: 1_024,
            max_buffered: 128 << 20,
            max_running_servers: 1_024,
        }
    }
}
