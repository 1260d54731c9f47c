//! The requests that one client has running, so that it can cancel them and cannot start too many.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::{AbortHandle, AbortRegistration, Abortable};
use hostward_wire::{Id, RpcError, code};
use parking_lot::Mutex;

use crate::Gateway;

#[derive(Default)]
pub(crate) struct Running(Arc<Mutex<Table>>);

/// Keyed by a serial number, since a careless client may use one id twice.
#[derive(Default)]
struct Table {
    requests: HashMap<u64, (Id, AbortHandle)>,
    serial: u64,
}

/// One request's place in the table.
pub(crate) struct Entered {
    place: Place,
    abort: AbortRegistration,
}

struct Place(Arc<Mutex<Table>>, u64);

impl Running {
    pub(crate) fn enter(&self, id: &Id, gateway: &Gateway) -> Result<Entered, RpcError> {
        let config = &gateway.host.snapshot().config;
        // One share more than there are servers, so that servers which hang never hold up a list.
        let max = config.limits.max_queued_calls.saturating_mul(config.servers.len() + 1);
        let mut table = self.0.lock();
        if table.requests.len() >= max {
            let message =
                format!("this client has {max} requests running, all that limits.max_queued_calls allows");
            return Err(RpcError::new(code::INTERNAL_ERROR, message));
        }
        let (handle, abort) = AbortHandle::new_pair();
        table.serial += 1;
        let serial = table.serial;
        table.requests.insert(serial, (id.clone(), handle));
        Ok(Entered { place: Place(self.0.clone(), serial), abort })
    }

    /// Cancels the requests whose id is `wanted`.
    pub(crate) fn cancel(&self, wanted: impl Fn(&Id) -> bool) {
        self.0.lock().requests.values().filter(|(id, _)| wanted(id)).for_each(|(_, handle)| handle.abort());
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.lock().requests.is_empty()
    }
}

impl Entered {
    /// `None` if the request is cancelled first.
    pub(crate) async fn run<T>(self, work: impl Future<Output = T>) -> Option<T> {
        let _place = self.place;
        Abortable::new(work, self.abort).await.ok()
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.0.lock().requests.remove(&self.1);
    }
}
