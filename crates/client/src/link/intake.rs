//! Taking in a large message: finding room for it, and parsing it on another thread.

use std::sync::Arc;
use std::time::Duration;

use hostward_load::{Share, UNCOUNTED, offload};
use hostward_wire::lines::Line;

use super::{Call, Link};
use crate::{Fault, Spec};

/// A large reply is refused once no other has been passed on for this long. Until then its server waits. It must
/// outlast a busy machine's work on the replies ahead of it.
const PATIENCE: Duration = Duration::from_secs(45);

/// What one message holds of `max_buffered`, as it is read.
pub(crate) struct Meter {
    spec: Arc<Spec>,
    bytes: usize,
    share: Option<Share>,
}

impl Meter {
    pub(crate) fn new(spec: &Arc<Spec>) -> Self {
        Self { spec: spec.clone(), bytes: 0, share: None }
    }

    /// Waits for room for `bytes` more.
    pub(crate) async fn add(&mut self, bytes: usize) -> Result<(), Fault> {
        let limits = &self.spec.limits;
        // The excess of a longer message is not kept.
        self.bytes = self.bytes.saturating_add(bytes).min(limits.max_message);
        if self.bytes <= UNCOUNTED {
            return Ok(());
        }
        let share = self.share.get_or_insert_with(|| self.spec.replies.share());
        let grown = Box::pin(share.grow_to(self.bytes, limits.max_buffered, PATIENCE)).await;
        grown.map_err(|_| Fault::Limit { name: "max_buffered", value: limits.max_buffered })
    }

    /// Ends one message, and begins the next.
    pub(crate) fn take(&mut self) -> Option<Share> {
        self.bytes = 0;
        self.share.take()
    }
}

impl Link {
    /// Takes one line, event or body. `stream` is the call whose own HTTP stream it came on, and `share` is what
    /// was charged for it on the way.
    pub(crate) async fn receive(
        self: &Arc<Self>,
        frame: Line,
        stream: Option<&Arc<Call>>,
        share: Option<Share>,
    ) {
        match frame.as_ref().map_or(0, Vec::len) {
            0..=UNCOUNTED => self.route(frame, stream, Ok(None)),
            bytes => Box::pin(self.receive_large(frame, bytes, stream, share)).await,
        }
    }

    async fn receive_large(
        self: &Arc<Self>,
        frame: Line,
        bytes: usize,
        stream: Option<&Arc<Call>>,
        share: Option<Share>,
    ) {
        let _in_hand = self.in_hand.token();
        let mut meter = Meter { share, ..Meter::new(&self.spec) };
        let room = meter.add(bytes).await.map(|()| meter.take());
        if bytes > offload::SCAN {
            let (link, stream) = (self.clone(), stream.cloned());
            return offload::run(bytes, move || link.route(frame, stream.as_ref(), room)).await;
        }
        self.route(frame, stream, room);
        // Or a run of such replies would all be queued ahead of the next small call.
        tokio::task::yield_now().await;
    }

    /// Whether a message has arrived whole, and waits for room or for a thread.
    pub(crate) fn has_message_in_hand(&self) -> bool {
        !self.in_hand.is_empty()
    }
}
