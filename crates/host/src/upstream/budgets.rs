//! What is left of each server's `rate`, for each principal by name.
//!
//! It is kept apart from the connections, so that other scopes, a reload or a pause bring no new budget.

use std::collections::HashMap;
use std::sync::Arc;

use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use hostward_rules::ServerName;
use hostward_rules::config::{Rate, Server};
use parking_lot::Mutex;

pub(super) type Budget = Arc<DefaultKeyedRateLimiter<String>>;

#[derive(Default)]
pub(super) struct Budgets(Mutex<HashMap<ServerName, (Rate, Budget)>>);

impl Budgets {
    /// `None` if the server has no rate. A changed rate starts afresh.
    pub(super) fn of(&self, server: &Server) -> Option<Budget> {
        let (rate, mut all) = (server.rate?, self.0.lock());
        if all.get(&server.name).is_none_or(|(known, _)| *known != rate) {
            let quota = Quota::with_period(rate.per / rate.calls.get())?.allow_burst(rate.calls);
            all.insert(server.name.clone(), (rate, Arc::new(RateLimiter::keyed(quota))));
        }
        all.get(&server.name).map(|(_, budget)| budget.clone())
    }

    /// Forgets the principals whose budgets are whole again.
    pub(super) fn sweep(&self) {
        self.0.lock().values().for_each(|(_, budget)| budget.retain_recent());
    }
}
