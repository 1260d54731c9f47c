//! A handler's output as an event stream.

use std::io;
use std::sync::Arc;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use hostward_wire::{encode_batch, sse};
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Site;
use crate::kit::peer::Peer;
use crate::kit::{Out, Source};

pub(super) struct Events {
    pub(super) first: Option<Out>,
    /// Taken when the stream is over.
    pub(super) source: Option<Source>,
    /// A session's own stream ends with the session; any other ends with a reply.
    pub(super) session: Option<CancellationToken>,
    #[expect(dead_code, reason = "it acts by being dropped")]
    pub(super) on_disconnect: Option<DropGuard>,
    #[cfg_attr(not(feature = "fixtures"), expect(dead_code, reason = "only fixtures pause a stream"))]
    pub(super) site: Arc<Site>,
}

impl Events {
    pub(super) fn until_reply(site: &Arc<Site>, source: Source) -> Self {
        Self { first: None, source: Some(source), session: None, on_disconnect: None, site: site.clone() }
    }

    /// Becomes the session's stream for unsolicited messages, in place of any earlier one.
    pub(super) fn of_session(site: &Arc<Site>, peer: &Peer, opening: String) -> Self {
        let (sink, source) = mpsc::unbounded_channel();
        *peer.listener.sink.lock() = Some(sink);
        Self {
            first: Some(Out::Raw(opening)),
            session: Some(peer.closed.clone()),
            ..Self::until_reply(site, source)
        }
    }

    async fn next(&mut self) -> Option<io::Result<Vec<u8>>> {
        let source = self.source.as_mut()?;
        let out = match (self.first.take(), &self.session) {
            (Some(first), _) => first,
            (None, Some(session)) => session.run_until_cancelled(source.recv()).await??,
            (None, None) => source.recv().await?,
        };
        if self.session.is_none() && matches!(out, Out::Reply(..) | Out::Batch(_) | Out::Http(_)) {
            self.source = None;
        }
        let mut bytes = Vec::new();
        match out {
            Out::Message(message) | Out::Reply(message, _) => sse::encode(&message, None, &mut bytes),
            Out::Batch(replies) => {
                bytes.extend(b"data: ");
                encode_batch(&replies, &mut bytes);
                bytes.extend(b"\n\n");
            }
            Out::Raw(line) => bytes = (line + "\n").into_bytes(),
            Out::Http(reply) => bytes = (reply.text() + "\n").into_bytes(),
            Out::Disconnect => {
                // The server flushes only when the body is pending, and drops its buffer on an error.
                tokio::task::yield_now().await;
                return Some(Err(io::ErrorKind::ConnectionAborted.into()));
            }
            #[cfg(feature = "fixtures")]
            Out::CloseStream => {
                let id = crate::kit::random_id();
                bytes = format!("id: {id}\nretry: 50\ndata:\n\n").into_bytes();
                crate::kit::remember(&mut self.site.paused.lock(), id, self.source.take()?);
            }
            #[cfg(feature = "fixtures")]
            Out::Flush(_written) => tokio::task::yield_now().await,
        }
        Some(Ok(bytes))
    }
}

impl IntoResponse for Events {
    fn into_response(self) -> Response {
        let body = stream::unfold(self, async |mut events| Some((events.next().await?, events)));
        let headers = [
            ("content-type", "text/event-stream"),
            ("cache-control", "no-store"),
            ("x-accel-buffering", "no"),
        ];
        (headers, Body::from_stream(body)).into_response()
    }
}
