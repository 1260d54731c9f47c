//! The HTTP proxy that is a sandboxed server's only way out.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::header::{self, HeaderMap};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use reqwest::{Body, Client};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::timeout;
use url::Host;

use super::gate::{Gate, Refusal};
use super::target::{destination, forwarded_url};

/// Open connections per server. Further ones wait in the listener's backlog.
const MAX_CONNECTIONS: usize = 128;
/// Bytes in a request's head. A longer one is answered 431.
const MAX_HEAD: usize = 64 * 1024;
/// For each address of a host, after which the next is tried.
const DIAL_TIMEOUT: Duration = Duration::from_secs(10);
/// Destinations with pooled connections. At the limit the pools start afresh.
const MAX_POOLS: usize = 16;

pub(crate) struct Proxy {
    gate: Gate,
    /// Each client can dial only the addresses in its key.
    pools: Mutex<HashMap<(String, Vec<SocketAddr>), Client>>,
}

/// An accepted CONNECT, waiting for its reply to be written.
type Tunnel = Mutex<Option<(hyper::upgrade::OnUpgrade, TcpStream)>>;

impl Proxy {
    pub(crate) fn new(gate: Gate) -> Self {
        Self { gate, pools: Mutex::default() }
    }

    /// Serves until dropped, which closes every connection.
    pub(crate) async fn serve(self, listener: TcpListener) {
        let proxy = Arc::new(self);
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                Some(_) = connections.join_next() => {}
                accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                    Ok((stream, _)) => drop(connections.spawn(Arc::clone(&proxy).converse(stream))),
                    // Out of descriptors, most likely: give others time to close some.
                    Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
                },
            }
        }
    }

    async fn converse(self: Arc<Self>, stream: TcpStream) {
        let _ = stream.set_nodelay(true);
        let tunnel = Tunnel::default();
        let service =
            service_fn(|request| async { Ok::<_, Infallible>(self.answer(request, &tunnel).await) });
        // A broken connection concerns only the server that made it.
        let _ = http1::Builder::new()
            .timer(TokioTimer::new())
            .max_buf_size(MAX_HEAD)
            .half_close(true)
            .serve_connection(TokioIo::new(stream), service)
            .with_upgrades()
            .await;
        let accepted = tunnel.lock().take();
        if let Some((upgrade, mut remote)) = accepted
            && let Ok(local) = upgrade.await
        {
            let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(local), &mut remote).await;
        }
    }

    async fn answer(&self, mut request: Request<Incoming>, tunnel: &Tunnel) -> Response<Body> {
        let Some((host, port)) = destination(request.method(), request.uri()) else {
            return reply(
                StatusCode::BAD_REQUEST,
                "send CONNECT host:port, or an absolute http or https URI",
            );
        };
        let resolve = async |name, port| Ok(tokio::net::lookup_host((name, port)).await?.collect());
        let outcome = match self.gate.admit(&host, port, resolve).await {
            Err(Refusal::Blocked(blocked)) => return reply(StatusCode::FORBIDDEN, &blocked.to_string()),
            Err(Refusal::Unreachable(cause)) => Err(cause),
            Ok(addresses) if request.method() == Method::CONNECT => dial(&addresses).await.map(|remote| {
                *tunnel.lock() = Some((hyper::upgrade::on(&mut request), remote));
                Response::new(Body::default())
            }),
            Ok(addresses) => self.forward(request, &host, addresses).await,
        };
        outcome.unwrap_or_else(|cause| reply(StatusCode::BAD_GATEWAY, &format!("{host}:{port}: {cause}")))
    }

    /// Also takes `https://` URIs, which some libraries send in place of a CONNECT.
    async fn forward(
        &self,
        request: Request<Incoming>,
        host: &Host,
        addresses: Vec<SocketAddr>,
    ) -> io::Result<Response<Body>> {
        let (mut head, body) = request.into_parts();
        let url = forwarded_url(&head.uri, host).map_err(io::Error::other)?;
        let origin = url.origin().ascii_serialization();
        drop_hop_headers(&mut head.headers);
        // RFC 9112 section 3.2.2: the URI's host replaces the header, which could name another site.
        head.headers.remove(header::HOST);
        let client = self.client(origin, host, addresses).map_err(io::Error::other)?;
        let sent = client.request(head.method, url).headers(head.headers).body(Body::wrap(body)).send().await;
        let mut response = Response::from(sent.map_err(|cause| io::Error::other(cause.without_url()))?);
        drop_hop_headers(response.headers_mut());
        Ok(response)
    }

    fn client(&self, origin: String, host: &Host, addresses: Vec<SocketAddr>) -> reqwest::Result<Client> {
        let key = (origin, addresses);
        if let Some(client) = self.pools.lock().get(&key) {
            return Ok(client.clone());
        }
        #[expect(clippy::disallowed_methods, reason = "it dials only the addresses that were judged")]
        let mut builder = Client::builder()
            .no_proxy()
            .http1_only()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(DIAL_TIMEOUT)
            .pool_max_idle_per_host(4)
            .resolve_to_addrs(&host.to_string(), &key.1);
        if key.0.starts_with("http:") {
            // Plain HTTP should neither pay for loading the system's roots nor fail for want of them.
            builder = builder.tls_certs_only([]);
        }
        let client = builder.build()?;
        let mut pools = self.pools.lock();
        if pools.len() == MAX_POOLS {
            pools.clear();
        }
        pools.insert(key, client.clone());
        Ok(client)
    }
}

async fn dial(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    let mut failure = io::Error::from(io::ErrorKind::TimedOut);
    for address in addresses {
        match timeout(DIAL_TIMEOUT, TcpStream::connect(address)).await {
            Ok(Ok(stream)) => return stream.set_nodelay(true).map(|()| stream),
            Ok(Err(cause)) => failure = cause,
            Err(_) => {}
        }
    }
    Err(failure)
}

/// RFC 9110 section 7.6.1.
fn drop_hop_headers(headers: &mut HeaderMap) {
    let connection = headers.get_all(header::CONNECTION).iter().filter_map(|value| value.to_str().ok());
    let named: Vec<_> =
        connection.flat_map(|value| value.split(',')).map(|name| name.trim().to_owned()).collect();
    let always = ["connection", "keep-alive", "proxy-authorization", "proxy-connection", "te", "upgrade"];
    for name in named.iter().map(String::as_str).chain(always) {
        headers.remove(name);
    }
}

fn reply(status: StatusCode, text: &str) -> Response<Body> {
    let mut response = Response::new(Body::from(format!("Hostward: {text}\n")));
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static("text/plain"));
    response
}
