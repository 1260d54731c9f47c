//! Streamable HTTP, straight on hyper. A request passes `guard`, then `auth`, before its body is read.

mod auth;
mod body;
mod challenge;
mod guard;
mod login;
mod mirror;
mod post;
mod probes;
mod response;
mod sessions;
mod socket;
mod stream;

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use http::{HeaderValue, Method, Request, StatusCode, header};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{interval, sleep};

pub use self::auth::Auth;
use self::probes::Probes;
use self::response::{Refusal, Response};
use self::sessions::Sessions;
use self::socket::{Socket, Unflushed};
use crate::{Gateway, Identity};

/// The path that MCP is served on.
pub const ENDPOINT: &str = "/mcp";

const METHODS: &str = "GET, POST, DELETE";
/// Past this, new connections wait in the listener's backlog.
const MAX_CONNECTIONS: usize = 10_000;
/// How long a connection may go without sending a request's headers. Clients' pools give up sooner, so they
/// never send on a connection that is being closed.
const IDLE: Duration = Duration::from_secs(120);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
const SWEEP: Duration = Duration::from_secs(10);

struct Server {
    gateway: Arc<Gateway>,
    auth: Auth,
    sessions: Sessions,
    probes: Probes,
}

/// One request from a caller that has been recognised.
struct Visit {
    server: Arc<Server>,
    identity: Identity,
    authorization: Option<HeaderValue>,
    connection: Unflushed,
}

pub(crate) async fn serve(
    gateway: Arc<Gateway>,
    listener: TcpListener,
    auth: Auth,
    stop: impl Future<Output = ()>,
) {
    let server = Arc::new(Server {
        gateway: gateway.clone(),
        auth,
        sessions: Sessions::default(),
        probes: Probes::default(),
    });
    let (mut stop, mut sweep) = (pin!(stop), interval(SWEEP));
    let places = Arc::new(tokio::sync::Semaphore::new(MAX_CONNECTIONS));
    loop {
        let accept = async { (places.clone().acquire_owned().await, listener.accept().await) };
        tokio::select! {
            () = &mut stop => break,
            _ = sweep.tick() => server.sessions.sweep(&gateway.host.snapshot().config),
            (place, accepted) = accept => match accepted {
                Ok((stream, _)) => {
                    let connection = server.clone().accept(stream);
                    gateway.tasks.spawn(async move { (connection.await, place) });
                }
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    sleep(ACCEPT_PAUSE).await;
                }
            },
        }
    }
    drop(listener);
    server.sessions.hang_up();
    gateway.drain().await;
}

impl Server {
    /// Boxed, so that hyper's loop is compiled in this crate, and not in a caller that is optimised for size.
    fn accept(self: Arc<Self>, stream: TcpStream) -> BoxFuture<'static, ()> {
        Box::pin(self.connection(stream))
    }

    async fn connection(self: Arc<Self>, stream: TcpStream) {
        let _ = stream.set_nodelay(true);
        let unflushed = Unflushed::default();
        let socket = TokioIo::new(Socket::new(stream, unflushed.clone()));
        let service = service_fn(|request| {
            let response = self.clone().respond(request, unflushed.clone());
            async { Ok::<_, Infallible>(response.await) }
        });
        let mut http = http1::Builder::new();
        let mut connection =
            pin!(http.timer(TokioTimer::new()).header_read_timeout(IDLE).serve_connection(socket, service));
        if self.gateway.draining.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }

    async fn respond(self: Arc<Self>, request: Request<Incoming>, connection: Unflushed) -> Response {
        if let Some(response) = self.probes.answer(&self.gateway.host, &request).await {
            return response;
        }
        let cross_origin = {
            let allowed = &self.gateway.host.snapshot().config.http;
            if let Err(reason) = guard::check(request.headers(), allowed) {
                return Refusal::new(StatusCode::FORBIDDEN, reason).into_response();
            }
            guard::cross_origin(request.headers(), allowed)
        };
        let response = match request.uri().path() {
            _ if request.method() == Method::OPTIONS && cross_origin.is_some() => {
                Ok(response::empty(StatusCode::NO_CONTENT))
            }
            ENDPOINT => self.mcp(request, connection).await,
            path if login::is_page(&self.gateway.host, request.method(), path) => {
                Ok(Box::pin(login::page(&self.gateway.browser_login, request.uri().clone())).await)
            }
            path if path.starts_with(challenge::METADATA) && request.method() == Method::GET => {
                challenge::metadata(&self.gateway.host.snapshot().config, request.headers())
                    .ok_or_else(not_found)
            }
            _ => Err(not_found()),
        };
        let mut response = response.unwrap_or_else(Refusal::into_response);
        response.headers_mut().extend(cross_origin.into_iter().flatten());
        response
    }

    async fn mcp(
        self: Arc<Self>,
        request: Request<Incoming>,
        connection: Unflushed,
    ) -> Result<Response, Refusal> {
        let authorization = request.headers().get(header::AUTHORIZATION).cloned();
        let host = &self.gateway.host;
        let identity = match self.auth.identify(&self.gateway, authorization.as_ref()).await {
            Ok(identity) => identity,
            Err(error) => return Ok(challenge::refuse(error, &host.snapshot().config, request.headers())),
        };
        let visit = Visit { server: self, identity, authorization, connection };
        let has_session = request.headers().contains_key(hostward_wire::header::SESSION_ID);
        match *request.method() {
            Method::POST => visit.post(request).await,
            Method::GET if has_session => visit.get(request.headers()),
            Method::DELETE if has_session => visit.delete(request.headers()),
            _ => Err(Refusal::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "without a session, send each message by POST",
            )),
        }
    }
}

fn not_found() -> Refusal {
    Refusal::new(StatusCode::NOT_FOUND, format!("nothing is here; MCP is at {ENDPOINT}"))
}

impl Visit {
    /// A stream outlasts the check that opened it, and its token may have been withdrawn since.
    async fn is_still_allowed(&self) -> bool {
        let now = self.server.auth.identify(&self.server.gateway, self.authorization.as_ref()).await;
        now.is_ok_and(|now| now.principal == self.identity.principal)
    }
}
