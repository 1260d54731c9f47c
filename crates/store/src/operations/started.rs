use std::time::Duration;

use super::rows::{self, Claim};
use super::{OperationState, Outcome};
use crate::ids::short_id;
use crate::job::Answer;
use crate::parts::{Owner, Text};
use crate::queue::Held;
use crate::sql::{Access, Later, Lock, Tx};
use crate::{Digest, Error, Result, Store, Time};

/// Proof that a write is in the journal, on disk, with its approval spent.
///
/// While this value lives, a heartbeat keeps the operation running. If it is dropped without
/// [`finish`](Self::finish) or [`suspend`](Self::suspend), or its process dies, the outcome becomes unknown.
#[derive(Debug)]
#[must_use = "dropping it makes the write's outcome unknown"]
pub struct Started {
    lease: Lease,
    idempotency_key: Option<String>,
    round: u32,
}

impl Started {
    pub(super) fn new(mut lease: Lease, idempotency_key: Option<String>, round: u32) -> Self {
        lease.if_dropped = Some(OperationState::Unknown);
        if round == 0 {
            lease.store.shared().seen.lock().note_write(&lease.claim.id, lease.store.now());
        }
        Self { lease, idempotency_key, round }
    }

    /// The operation's id.
    pub fn id(&self) -> &str {
        &self.lease.claim.id
    }

    /// The key to send, for an idempotent write. A retry after an unknown outcome gets the same one.
    pub fn idempotency_key(&self) -> Option<&str> {
        self.idempotency_key.as_deref()
    }

    /// How many times the operation has been suspended.
    pub fn round(&self) -> u32 {
        self.round
    }

    /// Records the outcome. `result` is stored encrypted, for callers who joined; unless the outcome is
    /// `NotSent` or `Unknown`, the next call of the same write collects it until [`Store::delivered`].
    pub async fn finish(self, outcome: Outcome, result: Option<String>) -> Result<()> {
        let ttl = self.lease.store.shared().options.result_ttl;
        self.leave(outcome.into(), result, ttl).await.map(drop)
    }

    /// Waits for the caller's input, in no process's hands. [`Store::resume`] takes the returned round, which
    /// is `round() + 1`. Callers who join get `question`. After `ttl` the outcome is unknown.
    pub async fn suspend(self, question: Option<String>, ttl: Duration) -> Result<u32> {
        let (id, round) = (self.id().to_owned(), self.round + 1);
        if self.leave(OperationState::Suspended, question, ttl).await? {
            return Ok(round);
        }
        Err(Error::Settled { what: rows::WHAT, id, state: "resolved" })
    }

    async fn leave(mut self, state: OperationState, result: Option<String>, ttl: Duration) -> Result<bool> {
        let store = self.lease.store.clone();
        let result = match result {
            Some(text) => Some(store.put_text(&Owner::Result(self.id().to_owned()), text, Some(ttl)).await?),
            None => None,
        };
        let _turn = store.turn(result.as_ref().map_or(0, Text::row_bytes)).await;
        let left = self.lease.leave(Access::Durable, state, result, ttl).await?;
        self.lease.if_dropped = None;
        Ok(left)
    }
}

/// This process's hold on an operation. It is taken before the journal is written, so that a caller who
/// vanishes, or a commit whose answer is lost, cannot leave the operation running.
#[derive(Debug)]
pub(super) struct Lease {
    store: Store,
    pub(super) claim: Claim,
    pub(super) if_dropped: Option<OperationState>,
}

impl Lease {
    pub(super) fn new(store: &Store, id: String, same_write: Digest, if_dropped: OperationState) -> Self {
        let claim = Claim { id, holder: short_id(), same_write };
        store.shared().queue.hold_lease(&claim.holder, Held::Operation(claim.id.clone()));
        Self { store: store.clone(), claim, if_dropped: Some(if_dropped) }
    }

    /// A row that was sent at `asked` has a lease from then, however long it waited for its lock. If most of that
    /// has run out, it is renewed before the write is sent.
    pub(super) async fn make_up_for_wait(&self, asked: Time) -> Result<()> {
        let (lease, Claim { id, holder, .. }) = (self.store.shared().options.lease, &self.claim);
        if self.store.now() < asked + lease / 2 {
            return Ok(());
        }
        let (id, holder) = (id.clone(), holder.clone());
        let renew =
            move |tx: &mut Tx<'_>| rows::extend(tx, &[(&id, &holder)], tx.now + lease).map(Later::ready);
        self.store.write_at_once(Access::Write, Vec::new(), renew).await
    }

    fn leave(
        &self,
        access: Access,
        state: OperationState,
        result: Option<Text>,
        ttl: Duration,
    ) -> Answer<bool> {
        let (claim, locks) = (self.claim.clone(), vec![Lock::write(self.claim.same_write)]);
        self.store
            .write_at_once(access, locks, move |tx| rows::leave(tx, &claim, state, result.as_ref(), ttl))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.store.shared().queue.release_lease(&self.claim.holder);
        if let Some(state) = self.if_dropped {
            // If this is lost too, the lease runs out and the outcome is unknown.
            drop(self.leave(Access::Write, state, None, Duration::ZERO));
        }
    }
}
