//! Failures, in words for the model and in words for the operator.

use std::fmt::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use hostward_wire::{Capabilities, Revision, RpcError};

use crate::link::Role;
use crate::{Spec, TransportKind};

/// Bounds what an error keeps of another party's words.
pub(crate) const MAX_DETAIL_CHARS: usize = 1_000;
/// Stands for the method in an error that came before any was sent.
pub(crate) const CONNECTING: &str = "connecting";

/// A request that gave no result.
///
/// `Display` holds no word of the server's and no part of its URL, so a model may read it.
#[derive(Clone, Debug)]
pub struct Error(Arc<Report>);

#[derive(Clone, Debug)]
pub(crate) struct Report {
    pub(crate) server: String,
    pub(crate) revision: Option<Revision>,
    pub(crate) transport: TransportKind,
    pub(crate) method: &'static str,
    pub(crate) failure: Failure,
    pub(crate) delivery: Delivery,
    pub(crate) stderr: String,
    /// A check has shown that the failure was the session's, and not this request's.
    pub(crate) session_lost: bool,
}

/// Whether the server can have acted on a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// It was never sent, or was turned away before it ran. Sending it again repeats nothing.
    No,
    /// It may have run. With [`Fault::Rpc`] it did arrive, and that error is its answer.
    Maybe,
}

/// What went wrong. No variant's text holds a word of the server's.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The server's own answer. Its message and data are the server's words.
    #[error("the server answered with error {}", .0.code)]
    Rpc(RpcError),
    /// The connection that the request was meant for is gone. Connect again, and the request can be sent anew.
    #[error("the server restarted or ended its session; try again")]
    Stale,
    /// The server's settings cannot be used.
    #[error("{0}")]
    Config(&'static str),
    /// The launcher failed.
    #[error("the server could not be started")]
    Launch,
    /// No connection could be made.
    #[error("the server could not be reached")]
    Unreachable,
    /// The process ended, or closed its end of a pipe.
    #[error("the server exited")]
    Exited,
    /// The connection broke before the answer came.
    #[error("the connection to the server was lost")]
    Lost,
    /// The deadline passed.
    #[error("the server did not answer in time")]
    Timeout,
    /// The server failed lately, and is not started again yet.
    #[error("{cause}; it can be tried again in {:.1} s", wait.as_secs_f32())]
    BackingOff {
        /// What is left of the pause.
        wait: Duration,
        /// The last failure.
        cause: Box<Fault>,
    },
    /// HTTP 401 or 403.
    #[error("the server refused the credentials (HTTP {0})")]
    Unauthorized(u16),
    /// A person must log in before the server will answer.
    #[error("the server needs a login{}", if *more_scopes { " with more scopes (HTTP 403)" } else { " (HTTP 401)" })]
    Login {
        /// There is a login, but it does not cover this request.
        more_scopes: bool,
    },
    /// [`Credentials`](crate::Credentials) failed to supply or renew a token, for the reason given.
    #[error("{0}")]
    Credentials(&'static str),
    /// Any other HTTP status that is neither a success nor an answer.
    #[error("the server answered HTTP {0}{redirect}", redirect = redirect_hint(*.0))]
    Status(u16),
    /// The server's idea of the tool's `x-mcp-header` annotations differs from the request's.
    #[error("the server refused the request's mirrored headers; its tool definition may have changed")]
    HeaderMismatch,
    /// One of [`Limits`](crate::Limits) was passed.
    #[error("limits.{name} ({value}) was exceeded")]
    Limit {
        /// The limit's name.
        name: &'static str,
        /// Its value.
        value: usize,
    },
    /// There is no revision that both sides speak.
    #[error("the server speaks no protocol revision that is supported and allowed by its era setting")]
    Incompatible,
    /// The server does not have the named feature.
    #[error("the server does not offer {0}")]
    Unsupported(&'static str),
    /// The server asked for something that the request had not declared.
    #[error("the server asked for {}, which this request did not offer", .0.names().collect::<Vec<_>>().join(" and "))]
    Undeclared(Capabilities),
    /// The server broke the protocol.
    #[error("the server broke the protocol: {0}")]
    Protocol(&'static str),
    /// The client was shut down, or the exchange had already ended.
    #[error("the connection was closed")]
    Closed,
}

fn redirect_hint(status: u16) -> &'static str {
    if (300..400).contains(&status) {
        "; this redirect is not followed, so configure the final URL"
    } else {
        ""
    }
}

impl Error {
    /// What went wrong.
    pub fn fault(&self) -> &Fault {
        &self.0.failure.fault
    }

    /// The server, as its [`Spec`] names it.
    pub fn server(&self) -> &str {
        &self.0.server
    }

    /// Whether the request can have run.
    pub fn delivery(&self) -> Delivery {
        self.0.delivery
    }

    /// Whether the connection is gone, so that a new one may do better. [`Self::delivery`] says if that is safe.
    pub fn lost_connection(&self) -> bool {
        self.0.session_lost || matches!(self.fault(), Fault::Stale | Fault::Exited | Fault::Lost)
    }

    pub(crate) fn of_lost_session(&self) -> Self {
        Report { session_lost: true, ..Report::clone(&self.0) }.into()
    }

    /// The server's own answer, if that is what this is.
    pub fn rpc(&self) -> Option<&RpcError> {
        if let Fault::Rpc(error) = self.fault() { Some(error) } else { None }
    }

    /// The revision in use, if one had been agreed.
    pub fn revision(&self) -> Option<Revision> {
        self.0.revision
    }

    /// The transport in use.
    pub fn transport(&self) -> TransportKind {
        self.0.transport
    }

    /// The message with its cause and the tail of the server's stderr, made safe for a terminal.
    ///
    /// These are the server's words, and may repeat its secrets or a call's arguments.
    pub fn for_operator(&self) -> String {
        let mut text = self.to_string();
        let detail = self.0.failure.detail.as_deref().or(self.rpc().map(|error| error.message.as_str()));
        if let Some(detail) = detail {
            text.push_str(": ");
            push_visible(&mut text, detail.chars().take(MAX_DETAIL_CHARS));
        }
        for line in self.0.stderr.lines().filter(|line| !line.trim().is_empty()) {
            text.push_str("\n  stderr: ");
            push_visible(&mut text, line.chars());
        }
        text
    }

    /// A failure that came before there was a connection.
    pub(crate) fn unsent(spec: &Spec, method: &'static str, failure: impl Into<Failure>) -> Self {
        Self::from(Report {
            server: spec.name.clone(),
            revision: None,
            transport: spec.transport.kind(),
            method,
            failure: failure.into(),
            delivery: Delivery::No,
            stderr: String::new(),
            session_lost: false,
        })
    }

    /// A failed start, as the reason why `method` was not sent.
    pub(crate) fn preventing(&self, method: Option<&'static str>, wait: Option<Duration>) -> Self {
        let mut report = Report::clone(&self.0);
        report.method = method.unwrap_or(report.method);
        report.delivery = Delivery::No;
        if let Some(error) = self.rpc() {
            // Left as it is, it would pass for the answer to `method`.
            let detail = format!("error {}: {}", error.code, error.message);
            report.failure = Failure::new(Fault::Protocol("it refused the handshake"), detail);
        }
        if let Some(wait) = wait {
            report.failure.fault = Fault::BackingOff { wait, cause: Box::new(report.failure.fault) };
        }
        report.into()
    }
}

pub(crate) fn push_visible(text: &mut String, chars: impl Iterator<Item = char>) {
    for char in chars {
        match char {
            '"' | '\'' | '\\' => text.push(char),
            _ => text.extend(char.escape_debug()),
        }
    }
}

impl From<Report> for Error {
    fn from(report: Report) -> Self {
        Self(Arc::new(report))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report { server, revision, transport, method, failure, .. } = &*self.0;
        let revision = revision.map_or("before the handshake", Revision::as_str);
        write!(f, "{method} on server `{server}` ({revision}, {transport}) failed: {}", failure.fault)?;
        if matches!(failure.fault, Fault::Timeout)
            && self.0.revision.is_some()
            && Role::of(method) == Role::Work
        {
            f.write_str(" (`timeout` in Hostward's config sets the limit)")?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}

/// A fault, with what only the operator may read about it.
#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub(crate) fault: Fault,
    pub(crate) detail: Option<String>,
}

impl Failure {
    pub(crate) fn new(fault: Fault, detail: impl Into<String>) -> Self {
        Self { fault, detail: Some(detail.into()).filter(|detail| !detail.is_empty()) }
    }

    pub(crate) fn caused_by(fault: Fault, error: &dyn std::error::Error) -> Self {
        let mut detail = error.to_string();
        for cause in std::iter::successors(error.source(), |cause| cause.source()) {
            let _ = write!(detail, ": {cause}");
        }
        Self::new(fault, detail)
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self { fault, detail: None }
    }
}
