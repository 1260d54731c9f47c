//! Reading a request's body, within a size and a time.

use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use tokio::time::timeout;

use super::response::Refusal;

const DEADLINE: Duration = Duration::from_secs(60);

pub(super) async fn read(mut body: Incoming, max_message: usize) -> Result<Bytes, Refusal> {
    match timeout(DEADLINE, collect(&mut body, max_message)).await {
        Ok(Ok(Some(bytes))) => Ok(bytes),
        Ok(Ok(None)) => {
            // Closing on unread bytes resets the connection, and the client would never see why.
            tokio::spawn(timeout(DEADLINE, async move { while let Some(Ok(_)) = body.frame().await {} }));
            Err(Refusal(StatusCode::PAYLOAD_TOO_LARGE, crate::oversized(max_message)))
        }
        Ok(Err(_)) => Err(Refusal::new(StatusCode::BAD_REQUEST, "the body broke off")),
        Err(_) => Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, format!("the body took over {DEADLINE:?}"))),
    }
}

/// `None` as soon as the body is known to be too large. One that arrives in one piece is not copied.
async fn collect(body: &mut Incoming, max: usize) -> hyper::Result<Option<Bytes>> {
    if body.size_hint().lower() > max as u64 {
        return Ok(None);
    }
    let mut whole = Vec::new();
    while let Some(frame) = body.frame().await {
        let piece = frame?.into_data().unwrap_or_default();
        if whole.len() + piece.len() > max {
            return Ok(None);
        }
        if whole.is_empty() && body.is_end_stream() {
            return Ok(Some(piece));
        }
        whole.extend_from_slice(&piece);
    }
    Ok(Some(whole.into()))
}
