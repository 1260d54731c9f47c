//! Messages on their way to a client, and the bound on what a slow reader can make us hold.

use std::time::Instant;

use hostward_host::Receipt;
use hostward_load::Budget;
use hostward_wire::{Id, Message, Response, RpcError};
use parking_lot::Mutex;
use tokio::sync::Notify;

/// Past this many unread bytes, progress and logs are dropped, and whatever can wait does.
pub(crate) const BACKLOG: usize = 1 << 20;

/// One encoded message or batch.
pub(crate) struct Outgoing {
    pub(crate) json: Vec<u8>,
    /// To confirm once `json` has been written to a live connection.
    pub(crate) receipts: Vec<Receipt>,
    /// The code, if it is an error response.
    pub(crate) error: Option<i64>,
}

impl Outgoing {
    pub(crate) fn error(id: Option<Id>, error: RpcError) -> Self {
        Message::Response(Response { id, outcome: Err(error) }).into()
    }

    /// The answer to a batch. One of notifications alone has none.
    pub(crate) fn batch(members: impl IntoIterator<Item = Self>) -> Option<Self> {
        let (mut json, mut receipts) = (Vec::new(), Vec::new());
        for member in members {
            json.push(if json.is_empty() { b'[' } else { b',' });
            json.extend(member.json);
            receipts.extend(member.receipts);
        }
        json.push(b']');
        (json.len() > 1).then_some(Self { json, receipts, error: None })
    }
}

impl From<Message> for Outgoing {
    fn from(message: Message) -> Self {
        let error = match &message {
            Message::Response(Response { outcome: Err(error), .. }) => Some(error.code),
            _ => None,
        };
        Self { json: message.to_vec(), receipts: Vec::new(), error }
    }
}

/// The queue behind stdout, or behind one event stream.
#[derive(Default)]
pub(crate) struct Outbox {
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    queue: Vec<Outgoing>,
    bytes: usize,
    closed: Option<Instant>,
}

impl Outbox {
    /// Queues a response or a question. Their number is bounded by that of running requests.
    pub(crate) fn send(&self, message: impl Into<Outgoing>) {
        self.push_if(message.into(), |_, _| true);
    }

    /// Queues progress or a log message, unless the reader is behind.
    pub(crate) fn offer(&self, message: Message) {
        self.push_if(message.into(), |state, _| state.bytes < BACKLOG);
    }

    /// Queues a change notice once there is room, unless the same one is still unread.
    pub(crate) async fn announce(&self, notice: Message) {
        self.room().await;
        self.push_if(notice.into(), |state, new| state.queue.iter().all(|unread| unread.json != new.json));
    }

    /// Nothing more is queued. What is unread stays readable.
    pub(crate) fn close(&self) {
        self.state.lock().closed.get_or_insert_with(Instant::now);
        self.changed.notify_waiters();
    }

    pub(crate) fn closed_at(&self) -> Option<Instant> {
        self.state.lock().closed
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.state.lock().queue.is_empty()
    }

    /// Charges what is unread to `budget`, and says whether all of it fits.
    pub(crate) fn charge_to(&self, budget: &Budget, limit: usize) -> bool {
        let mut state = self.state.lock();
        let receipts = state.queue.iter_mut().flat_map(|message| &mut message.receipts);
        receipts.filter_map(Receipt::share).all(|share| share.move_to(budget, limit).is_ok())
    }

    /// Waits for something to read. `false` means that there never will be.
    pub(crate) async fn filled(&self) -> bool {
        self.until(|state| !state.queue.is_empty()).await
    }

    /// Waits until the reader has caught up.
    pub(crate) async fn room(&self) {
        self.until(|state| state.bytes < BACKLOG).await;
    }

    /// Everything that is unread, oldest first.
    pub(crate) fn take(&self) -> Vec<Outgoing> {
        let mut state = self.state.lock();
        if std::mem::take(&mut state.bytes) >= BACKLOG {
            self.changed.notify_waiters();
        }
        std::mem::take(&mut state.queue)
    }

    fn push_if(&self, message: Outgoing, wanted: impl FnOnce(&State, &Outgoing) -> bool) {
        let mut state = self.state.lock();
        if state.closed.is_none() && wanted(&state, &message) {
            state.bytes += message.json.len();
            state.queue.push(message);
            drop(state);
            self.changed.notify_waiters();
        }
    }

    async fn until(&self, condition: impl Fn(&State) -> bool) -> bool {
        loop {
            let changed = self.changed.notified();
            match &*self.state.lock() {
                state if condition(state) => return true,
                State { closed: Some(_), .. } => return false,
                _ => {}
            }
            changed.await;
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use hostward_wire::json;

    use super::*;

    fn note(text: &str) -> Message {
        Message::notification("note", Some(json::raw(text)))
    }

    #[test]
    fn a_reader_that_is_behind_loses_progress_but_no_response() {
        let outbox = Outbox::default();
        for _ in 0..10 {
            outbox.offer(note(&"x".repeat(BACKLOG / 2)));
        }
        outbox.send(Message::response(1.into(), Ok(json::raw(&1))));
        assert!(outbox.room().now_or_never().is_none());
        assert_eq!(outbox.take().len(), 3);
        assert!(outbox.room().now_or_never().is_some());
    }

    #[test]
    fn an_unread_notice_is_not_repeated() {
        let outbox = Outbox::default();
        for text in ["a", "b", "a"] {
            outbox.announce(note(text)).now_or_never().unwrap();
        }
        assert_eq!(outbox.take().len(), 2);
    }
}
