//! A total that many holders share: bytes, calls or processes.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::timeout;

/// A message of up to this many bytes is charged to no budget, so that large ones never hold it up. The number of
/// such messages has its own limits.
pub const UNCOUNTED: usize = 32 << 10;

/// What is in use. The limit comes with each request for more, so that a reload can change it. Clones share the total.
#[derive(Clone, Default)]
pub struct Budget(Arc<Inner>);

#[derive(Default)]
struct Inner {
    state: Mutex<State>,
    freed: Notify,
}

#[derive(Default)]
struct State {
    used: usize,
    /// Whether some share has been let past the limit.
    is_overdrawn: bool,
    /// Whether a wait has run out since anything was last given back.
    is_stalled: bool,
}

/// A part of a [`Budget`], given back when it is dropped.
pub struct Share {
    budget: Budget,
    amount: usize,
    may_overdraw: bool,
}

/// The budget is spent.
#[derive(Debug, PartialEq, Eq)]
pub struct Exhausted;

impl Budget {
    /// A share of nothing, to grow.
    pub fn share(&self) -> Share {
        Share { budget: self.clone(), amount: 0, may_overdraw: false }
    }

    /// A share of `amount`, now or not at all.
    pub fn take(&self, amount: usize, limit: usize) -> Result<Share, Exhausted> {
        let mut state = self.0.state.lock();
        if state.used.saturating_add(amount) > limit {
            return Err(Exhausted);
        }
        state.used += amount;
        Ok(Share { budget: self.clone(), amount, may_overdraw: false })
    }

    /// Whether nothing else refers to it.
    pub fn is_unused(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }
}

impl Share {
    /// Grows to `size`. It waits for room until nothing has been given back for `patience`.
    ///
    /// One share at a time may pass `limit`, or shares that were all half grown would wait for each other.
    pub async fn grow_to(&mut self, size: usize, limit: usize, patience: Duration) -> Result<(), Exhausted> {
        let (inner, amount) = (&self.budget.0, size.saturating_sub(self.amount));
        if amount == 0 {
            return Ok(());
        }
        loop {
            let freed = inner.freed.notified();
            {
                let mut state = inner.state.lock();
                let fits = state.used.saturating_add(amount) <= limit;
                if !fits && !state.is_overdrawn {
                    (state.is_overdrawn, self.may_overdraw) = (true, true);
                }
                if fits || self.may_overdraw {
                    state.used += amount;
                    self.amount += amount;
                    return Ok(());
                }
                if state.is_stalled {
                    return Err(Exhausted);
                }
            }
            if timeout(patience, freed).await.is_err() {
                inner.state.lock().is_stalled = true;
            }
        }
    }

    /// How much it holds.
    pub fn amount(&self) -> usize {
        self.amount
    }

    /// Makes it a share of `other`, unless it is one already.
    pub fn move_to(&mut self, other: &Budget, limit: usize) -> Result<(), Exhausted> {
        if !Arc::ptr_eq(&self.budget.0, &other.0) {
            *self = other.take(self.amount, limit)?;
        }
        Ok(())
    }

    /// Gives back what it holds beyond `amount`.
    pub fn shrink_to(&mut self, amount: usize) {
        let surplus = self.amount.saturating_sub(amount);
        if surplus == 0 {
            return;
        }
        self.amount = amount;
        let mut state = self.budget.0.state.lock();
        state.used -= surplus;
        state.is_stalled = false;
        if amount == 0 && std::mem::take(&mut self.may_overdraw) {
            state.is_overdrawn = false;
        }
        drop(state);
        self.budget.0.freed.notify_waiters();
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::{Instant, sleep};

    use super::*;

    const PATIENCE: Duration = Duration::from_secs(10);

    async fn grown(budget: &Budget, amount: usize) -> Result<Share, Exhausted> {
        let mut share = budget.share();
        share.grow_to(amount, 10, PATIENCE).await.map(|()| share)
    }

    #[test]
    fn shares_add_up_to_the_limit() {
        let budget = Budget::default();
        let mut large = budget.take(10, 10).unwrap();
        assert!(budget.take(1, 10).is_err());
        large.shrink_to(6);
        let small = budget.take(4, 10).unwrap();
        assert!(budget.take(1, 10).is_err());
        drop((large, small));
        assert!(budget.is_unused() && budget.take(10, 10).is_ok());
    }

    #[test]
    fn a_share_that_moves_frees_the_budget_that_it_left() {
        let (first, second) = (Budget::default(), Budget::default());
        let mut share = first.take(10, 10).unwrap();
        assert!(share.move_to(&second, 9).is_err() && first.take(1, 10).is_err());
        assert!(share.move_to(&second, 10).is_ok() && share.move_to(&second, 10).is_ok());
        assert!(first.take(10, 10).is_ok() && second.take(1, 10).is_err());
    }

    #[tokio::test(start_paused = true)]
    async fn half_grown_shares_finish_one_after_the_other() {
        let (budget, start) = (Budget::default(), Instant::now());
        let finish = async |mut share: Share| {
            share.grow_to(10, 10, PATIENCE).await.unwrap();
            sleep(Duration::from_secs(1)).await;
        };
        tokio::join!(finish(grown(&budget, 5).await.unwrap()), finish(grown(&budget, 5).await.unwrap()));
        assert_eq!(start.elapsed().as_secs(), 2);
    }

    #[tokio::test(start_paused = true)]
    async fn a_budget_that_nobody_frees_refuses_after_one_wait() {
        let (budget, start) = (Budget::default(), Instant::now());
        let held = (grown(&budget, 10).await, grown(&budget, 10).await);
        assert!(grown(&budget, 1).await.is_err() && grown(&budget, 1).await.is_err());
        assert_eq!(start.elapsed(), PATIENCE);
        drop(held);
        assert!(grown(&budget, 1).await.is_ok());
    }
}
