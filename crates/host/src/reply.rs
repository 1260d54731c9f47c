//! What a request comes to, and knowing whether it arrived.

use std::collections::HashMap;
use std::time::Duration;

use hostward_load::Share;
use parking_lot::Mutex;
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{Host, Released};

/// How long a repeated write waits to learn whether the reply to the last one went out.
const HANDOVER: Duration = Duration::from_secs(2);

/// The end of a request, or of one of its rounds.
#[must_use]
pub struct Reply {
    /// What to emit.
    pub content: Released,
    /// Confirm this once `content` has been written out.
    pub receipt: Receipt,
}

impl Reply {
    /// The content, for a face that cannot fail to deliver it.
    pub fn delivered(self) -> Released {
        self.receipt.confirm();
        self.content
    }
}

impl From<Released> for Reply {
    fn from(content: Released) -> Self {
        Self { content, receipt: Receipt::default() }
    }
}

/// Dropped without [`confirm`](Self::confirm), it leaves a write's result undelivered: the same write, repeated,
/// then collects that result and does not run again.
#[derive(Default)]
#[must_use]
pub struct Receipt {
    handover: Option<Box<Handover>>,
    /// What a large reply holds of `max_buffered` until it is written out.
    share: Option<Box<Share>>,
}

struct Handover {
    host: Host,
    operation: String,
    _done: DropGuard,
}

impl Receipt {
    pub(crate) fn new(host: &Host, operation: &str) -> Self {
        let done = CancellationToken::new();
        host.0.receipts.0.lock().insert(operation.to_owned(), done.clone());
        let (host, operation) = (host.clone(), operation.to_owned());
        Self { handover: Some(Box::new(Handover { host, operation, _done: done.drop_guard() })), share: None }
    }

    /// `share` was charged for the server's reply, of which only `content` is left.
    pub(crate) fn holding(self, mut share: Option<Share>, content: &Released) -> Self {
        if let Some((share, body)) = share.as_mut().zip(content.body().ok()) {
            share.shrink_to(body.get().len());
        }
        Self { share: share.map(Box::new), ..self }
    }

    /// What a large reply holds of its principal's `max_buffered`.
    pub fn share(&mut self) -> Option<&mut Share> {
        self.share.as_deref_mut()
    }

    /// Whether confirming it would do nothing, as for every small read.
    pub fn is_empty(&self) -> bool {
        self.handover.is_none() && self.share.is_none()
    }

    /// The caller has the result, so the same write after this is a new one.
    pub fn confirm(self) {
        if let Some(handover) = self.handover {
            handover.host.store().delivered(&handover.operation);
        }
    }
}

impl Drop for Handover {
    fn drop(&mut self) {
        self.host.0.receipts.0.lock().remove(&self.operation);
    }
}

/// The operations whose replies are being written out.
///
/// A caller can read a reply and send the same write again before the face has confirmed. That write is new.
#[derive(Default)]
pub(crate) struct Receipts(Mutex<HashMap<String, CancellationToken>>);

impl Receipts {
    pub(crate) async fn settled(&self, operation: &str) {
        let done = self.0.lock().get(operation).cloned();
        if let Some(done) = done {
            let _ = timeout(HANDOVER, done.cancelled()).await;
        }
    }
}
