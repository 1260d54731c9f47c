//! The HTTP server of the upstream and of the relay.

use std::net::SocketAddr;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, HeaderValue};
use http::{HeaderMap, Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

use crate::Result;

/// Answers each POST with the JSON that `answer` gives, or with 202 if it gives none.
pub async fn serve<A, F>(address: SocketAddr, answer: A) -> Result
where
    A: Fn(HeaderMap, Bytes) -> F + Clone + Send + 'static,
    F: Future<Output = Result<Option<Bytes>>> + Send + 'static,
{
    let listener = TcpListener::bind(address).await?;
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let answer = answer.clone();
        let service = service_fn(move |request| respond(request, answer.clone()));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

async fn respond<F: Future<Output = Result<Option<Bytes>>>>(
    request: Request<Incoming>,
    answer: impl FnOnce(HeaderMap, Bytes) -> F,
) -> Result<Response<Full<Bytes>>> {
    let (head, body) = request.into_parts();
    let response = Response::builder();
    if head.method != Method::POST {
        return Ok(response.status(StatusCode::METHOD_NOT_ALLOWED).body(Full::default())?);
    }
    let body = body.collect().await?.to_bytes();
    Ok(match answer(head.headers, body).await? {
        Some(json) => {
            response.header(CONTENT_TYPE, HeaderValue::from_static("application/json")).body(json.into())
        }
        None => response.status(StatusCode::ACCEPTED).body(Full::default()),
    }?)
}
