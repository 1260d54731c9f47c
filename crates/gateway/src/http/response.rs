//! HTTP responses: one JSON value, a stream of events, or a refusal.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use hostward_host::Receipt;
use hostward_wire::{RpcError, code};
use http::StatusCode;
use http::header::{self, HeaderValue};
use hyper::body::{Frame, SizeHint};

use super::socket::Unflushed;
use crate::outbox::Outgoing;

pub(super) type Response = http::Response<Body>;

pub(super) enum Body {
    /// Empty once it has been handed over.
    Whole(Bytes, Option<(Unflushed, Vec<Receipt>)>),
    Events(BoxStream<'static, Bytes>),
}

/// A request that is turned away before it means anything to MCP.
pub(super) struct Refusal(pub(super) StatusCode, pub(super) RpcError);

impl Refusal {
    pub(super) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self(status, RpcError::new(code::INVALID_REQUEST, message))
    }

    pub(super) fn into_response(self) -> Response {
        let mut response = json(self.0, Outgoing::error(None, self.1), None);
        let extra = match self.0 {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::METHOD_NOT_ALLOWED => Some((header::ALLOW, super::METHODS)),
            _ => None,
        };
        response.headers_mut().extend(extra.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}

pub(super) fn empty(status: StatusCode) -> Response {
    let mut response = Response::new(Body::Whole(Bytes::new(), None));
    *response.status_mut() = status;
    response
}

pub(super) fn document(status: StatusCode, media_type: &'static str, text: String) -> Response {
    let mut response = empty(status).map(|_| Body::Whole(text.into(), None));
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}

/// `connection` confirms the message's receipts.
pub(super) fn json(status: StatusCode, message: Outgoing, connection: Option<&Unflushed>) -> Response {
    let connection = connection.filter(|_| !message.receipts.is_empty()).cloned();
    let mut response = empty(status);
    *response.body_mut() = Body::Whole(message.json.into(), connection.zip(Some(message.receipts)));
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

pub(super) fn events(chunks: BoxStream<'static, Bytes>) -> Response {
    let mut response = Response::new(Body::Events(chunks));
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let chunk = match self.get_mut() {
            Self::Whole(bytes, handover) => {
                if let Some((connection, receipts)) = handover.take() {
                    connection.add(receipts);
                }
                Poll::Ready(Some(std::mem::take(bytes)).filter(|bytes| !bytes.is_empty()))
            }
            Self::Events(chunks) => chunks.poll_next_unpin(cx),
        };
        chunk.map(|chunk| chunk.map(|bytes| Ok(Frame::data(bytes))))
    }

    fn is_end_stream(&self) -> bool {
        matches!(self, Self::Whole(bytes, _) if bytes.is_empty())
    }

    fn size_hint(&self) -> SizeHint {
        match self {
            Self::Whole(bytes, _) => SizeHint::with_exact(bytes.len() as u64),
            Self::Events(_) => SizeHint::default(),
        }
    }
}
