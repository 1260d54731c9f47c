//! Carrying messages: a child's pipes, Streamable HTTP and HTTP+SSE.

mod body;
mod cookies;
mod endpoint;
mod errand;
mod events;
mod http;
mod process;
mod redirect;
mod refusal;
mod sse;
mod stdio;
mod tail;
mod tls;

use std::sync::Arc;
use std::time::Instant;

use hostward_wire::Message;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout_at;

pub(crate) use self::body::read_body;
use self::endpoint::Endpoint;
pub(crate) use self::endpoint::http_client;
pub(crate) use self::errand::Errand;
pub(crate) use self::events::follow_session;
use self::http::Http;
use self::process::Process;
use self::stdio::Pipe;
use crate::error::{CONNECTING, Failure};
use crate::link::{Call, Habits, Link};
use crate::{Error, Fault, Request, Spec, Transport, TransportKind};

/// The sending half of a link.
pub(crate) enum Carrier {
    Pipe(Pipe),
    Http(Arc<Http>),
}

impl Carrier {
    pub(crate) fn kind(&self) -> TransportKind {
        match self {
            Self::Pipe(_) => TransportKind::Stdio,
            Self::Http(http) => http.kind,
        }
    }

    /// Whether the server keeps a session for this link, which it can lose.
    pub(crate) fn has_session(&self) -> bool {
        matches!(self, Self::Http(http) if http.has_session())
    }

    /// Queues a request, or gives the HTTP exchange that will carry it.
    pub(crate) fn send_call(
        &self,
        link: &Arc<Link>,
        call: &Arc<Call>,
        request: &Request,
        message: Vec<u8>,
    ) -> Option<Errand> {
        match self {
            Self::Pipe(pipe) => {
                pipe.queue(message, Some(call.clone()), None);
                None
            }
            Self::Http(http) => Some(http.send_call(link, call, request, message)),
        }
    }

    /// Sends a message that expects no answer. `slot` is held until it has left.
    pub(crate) fn send_aside(&self, link: &Arc<Link>, message: &Message, slot: Option<OwnedSemaphorePermit>) {
        match self {
            Self::Pipe(pipe) => pipe.queue(message.to_vec(), None, slot),
            Self::Http(http) => http.send_aside(link, message, slot),
        }
    }

    /// Sends a message that expects no answer, ahead of whatever is sent next.
    pub(crate) async fn deliver(&self, link: &Arc<Link>, message: &Message) -> Result<(), Failure> {
        match self {
            Self::Pipe(pipe) => {
                pipe.queue(message.to_vec(), None, None);
                Ok(())
            }
            Self::Http(http) => http.deliver(link, message.to_vec()).await,
        }
    }

    pub(crate) fn stderr(&self) -> String {
        match self {
            Self::Pipe(pipe) => pipe.tail.text(),
            Self::Http(_) => String::new(),
        }
    }

    /// Keeps the start of a line that is not a message, for the operator.
    pub(crate) fn note_noise(&self, line: &[u8]) {
        if let Self::Pipe(pipe) = self {
            pipe.tail.push_noise(line);
        }
    }
}

/// Opens a server's links, one at a time.
pub(crate) struct Dialer {
    spec: Arc<Spec>,
    habits: Arc<Habits>,
    /// Made on first use, since loading the system's roots is slow, and kept for its pool of connections.
    endpoint: Option<Endpoint>,
    link: Option<Arc<Link>>,
    process: Option<Process>,
}

impl Dialer {
    pub(crate) fn new(spec: Arc<Spec>, habits: Arc<Habits>) -> Self {
        Self { spec, habits, endpoint: None, link: None, process: None }
    }

    /// Ends the last link, and opens another.
    pub(crate) async fn dial(&mut self, kind: TransportKind, deadline: Instant) -> Result<Arc<Link>, Error> {
        self.hang_up().await;
        let opened = timeout_at(deadline.into(), self.open(kind)).await;
        let link = opened
            .unwrap_or_else(|_| Err(Fault::Timeout.into()))
            .map_err(|failure| Error::unsent(&self.spec, CONNECTING, failure))?;
        Ok(self.link.insert(link).clone())
    }

    async fn open(&mut self, kind: TransportKind) -> Result<Arc<Link>, Failure> {
        let link = |carrier| Link::new(self.spec.clone(), self.habits.clone(), carrier);
        match &self.spec.transport {
            Transport::Stdio(launcher) => {
                let max = self.spec.limits.max_running_servers;
                let place = self.spec.processes.take(1, max);
                let place = place.map_err(|_| Fault::Limit { name: "max_running_servers", value: max })?;
                let mut launched =
                    launcher.launch().await.map_err(|error| Failure::caused_by(Fault::Launch, &*error))?;
                launched.guard = Box::new((launched.guard, place));
                let (link, process) = Process::attach(launched, link)?;
                self.process = Some(process);
                Ok(link)
            }
            Transport::Http { url, headers, .. } => {
                let endpoint = match &self.endpoint {
                    Some(endpoint) => endpoint.afresh(),
                    None => self.endpoint.insert(Endpoint::new(url, headers, &self.spec).await?).afresh(),
                };
                match kind {
                    TransportKind::Sse => sse::open(endpoint, &self.spec, link).await,
                    _ => Ok(link(Http::carrier(endpoint, kind))),
                }
            }
        }
    }

    /// Waits until the process has read all that it was sent, where the system can tell.
    pub(crate) async fn input_was_read(&self) {
        if let Some(process) = &self.process {
            process.input_was_read().await;
        }
    }

    /// Ends the link, and waits for its process or session to end. It is safe to cancel and call again.
    pub(crate) async fn hang_up(&mut self) {
        if let Some(link) = self.link.take() {
            // A retired link's requests each hold a stream of their own, which will tell their fate.
            if link.is_open() || link.transport() != TransportKind::Http {
                link.close(Fault::Closed.into());
            }
            if let Carrier::Http(http) = &link.carrier {
                http.end_session(&link).await;
            }
        }
        if let Some(process) = &mut self.process {
            process.ended().await;
            self.process = None;
        }
    }
}
