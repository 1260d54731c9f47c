//! Reading a request's body, within a size, a time and its caller's share of memory.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hostward_load::{Share, UNCOUNTED};
use http::StatusCode;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use tokio::time::timeout;

use super::Visit;
use super::response::Refusal;
use crate::route::Weight;

const DEADLINE: Duration = Duration::from_secs(60);
/// How long a large body waits for room while none is made.
const PATIENCE: Duration = Duration::from_secs(10);

impl Visit {
    pub(super) async fn read_body(&self, mut body: Incoming) -> Result<(Bytes, Weight), Refusal> {
        let mut share = None;
        match timeout(DEADLINE, self.collect(&mut body, &mut share)).await {
            Ok(Ok(bytes)) => Ok((bytes, share.map_or(Weight::Light, |share| Weight::Heavy(Arc::new(share))))),
            Ok(Err(refusal)) => {
                // Closing on unread bytes resets the connection, and the client would never see why.
                tokio::spawn(timeout(DEADLINE, async move { while let Some(Ok(_)) = body.frame().await {} }));
                Err(refusal)
            }
            Err(_) => {
                Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, format!("the body took over {DEADLINE:?}")))
            }
        }
    }

    /// Fails as soon as the body is known to be too large. One that arrives in one piece is not copied.
    async fn collect(&self, body: &mut Incoming, share: &mut Option<Share>) -> Result<Bytes, Refusal> {
        let gateway = &self.server.gateway;
        let limits = gateway.host.snapshot().config.limits;
        let too_large = || Refusal(StatusCode::PAYLOAD_TOO_LARGE, crate::oversized(limits.max_message));
        if body.size_hint().lower() > limits.max_message as u64 {
            return Err(too_large());
        }
        let mut whole = Vec::new();
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|_| Refusal::new(StatusCode::BAD_REQUEST, "the body broke off"))?;
            let piece = frame.into_data().unwrap_or_default();
            let size = whole.len() + piece.len();
            if size > limits.max_message {
                return Err(too_large());
            }
            if size > UNCOUNTED {
                let share = share
                    .get_or_insert_with(|| gateway.host.request_budget(&self.identity.principal).share());
                let grown = Box::pin(share.grow_to(size, limits.max_buffered, PATIENCE)).await;
                grown.map_err(|_| Refusal(StatusCode::SERVICE_UNAVAILABLE, gateway.no_room()))?;
            }
            if whole.is_empty() && body.is_end_stream() {
                return Ok(piece);
            }
            whole.extend_from_slice(&piece);
        }
        Ok(whole.into())
    }
}
