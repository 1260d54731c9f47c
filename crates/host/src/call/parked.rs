//! Calls to legacy servers that wait for a client's answer. They are resumed, and never sent again.

use std::collections::HashMap;
use std::sync::Arc;

use hostward_load::Share;
use parking_lot::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Call;
use crate::refusal::{Flow, Stop};
use crate::upstream::Exchange;

#[derive(Default)]
pub(crate) struct Parked(Arc<Mutex<HashMap<String, Entry>>>);

struct Entry {
    exchange: Exchange,
    _ends_timer: DropGuard,
    /// The exchange keeps its request.
    _share: Option<Arc<Share>>,
}

impl Parked {
    /// Keeps an exchange for as long as its continuation is valid, and then cancels it.
    pub(super) fn put(&self, exchange: Exchange, call: &Call) -> Flow<String> {
        let snapshot = &call.snapshot;
        let (limit, ttl) = (snapshot.config.limits.max_parked_calls, snapshot.config.approvals.expires);
        let mut parked = self.0.lock();
        if parked.len() >= limit {
            return Err(Stop::failed(format!(
                "The server asked a question, but {limit} calls are already waiting for answers, which is the \
                 limit `max_parked_calls`."
            )));
        }
        let (id, taken) = (hostward_store::random_id(), CancellationToken::new());
        parked.insert(
            id.clone(),
            Entry { exchange, _ends_timer: taken.clone().drop_guard(), _share: call.caller.share.clone() },
        );
        let (all, expired) = (Arc::downgrade(&self.0), id.clone());
        tokio::spawn(taken.run_until_cancelled_owned(async move {
            tokio::time::sleep(ttl).await;
            drop(all.upgrade().and_then(|all| all.lock().remove(&expired)));
        }));
        Ok(id)
    }

    pub(super) fn take(&self, id: &str) -> Option<Exchange> {
        self.0.lock().remove(id).map(|entry| entry.exchange)
    }

    pub(crate) fn clear(&self) {
        self.0.lock().clear();
    }
}
