//! The connections of every principal.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::future::join_all;
use hostward_load::Budget;
use hostward_rules::ServerName;
use hostward_rules::config::Server;
use parking_lot::{Mutex, RwLock};

use super::budgets::Budgets;
use super::{Upstream, launch};
use crate::{Host, Principal, Snapshot};

#[derive(Default)]
pub(crate) struct Pool {
    connections: RwLock<HashMap<Arc<Principal>, Connections>>,
    budgets: Budgets,
    /// By the principal's name.
    buffers: Mutex<HashMap<String, Buffers>>,
    pub(super) processes: Budget,
}

/// What one principal holds of `max_buffered`. The two are apart, since a request ends only once it has its reply.
#[derive(Clone, Default)]
pub(super) struct Buffers {
    requests: Budget,
    pub(super) replies: Budget,
}

impl Host {
    /// The bytes of `principal`'s large requests, which a face charges against `limits.max_buffered`.
    pub fn request_budget(&self, principal: &Principal) -> Budget {
        self.0.pool.buffers(&principal.name).requests
    }

    pub(crate) fn reply_budget(&self, principal: &Principal) -> Budget {
        self.0.pool.buffers(&principal.name).replies
    }
}

type Connections = HashMap<ServerName, Arc<Upstream>>;

impl Pool {
    pub(super) fn buffers(&self, principal: &str) -> Buffers {
        self.buffers.lock().entry(principal.to_owned()).or_default().clone()
    }

    /// The connection if one was made. It need not be running.
    pub(crate) fn existing(&self, principal: &Principal, server: &ServerName) -> Option<Arc<Upstream>> {
        self.connections.read().get(principal)?.get(server).cloned()
    }

    /// The connection, which is not started yet if it is new. The error is a setting that cannot be used.
    pub(crate) fn get(
        &self,
        host: &Host,
        snapshot: &Arc<Snapshot>,
        principal: &Arc<Principal>,
        server: &Server,
    ) -> Result<Arc<Upstream>, String> {
        if let Some(upstream) = self.existing(principal, &server.name) {
            upstream.touch();
            return Ok(upstream);
        }
        let mut pool = self.connections.write();
        if let Some(upstream) = pool.get(principal).and_then(|servers| servers.get(&server.name)) {
            return Ok(upstream.clone());
        }
        let upstream = Upstream::new(host, snapshot, principal, server, self.budgets.of(server))?;
        // A request that began before a reload must not leave the old settings in service.
        if Arc::ptr_eq(snapshot, &host.snapshot()) {
            pool.entry(principal.clone()).or_default().insert(server.name.clone(), upstream.clone());
        }
        Ok(upstream)
    }

    /// Lets go of connections whose settings changed. Each stops once its open requests have ended.
    pub(crate) fn retain_unchanged(&self, host: &Host, snapshot: &Snapshot) {
        let wanted: HashMap<_, _> = snapshot
            .config
            .enabled_servers()
            .map(|server| (&server.name, launch::fingerprint(host, snapshot, server)))
            .collect();
        self.retain(|upstream| wanted.get(&upstream.name) == Some(&upstream.fingerprint));
    }

    /// Lets go of other principals' connections that nothing has used since the last time.
    pub(crate) fn drop_idle(&self) {
        self.budgets.sweep();
        self.buffers.lock().retain(|_, held| !held.requests.is_unused() || !held.replies.is_unused());
        let local = Principal::local();
        self.retain(|upstream| {
            upstream.used.swap(false, Ordering::Relaxed)
                || upstream.principal == local
                || Arc::strong_count(upstream) > 1
        });
    }

    /// Lets go of one connection, so that the next request starts its server anew.
    pub(crate) fn forget(&self, stale: &Arc<Upstream>) {
        self.retain(|upstream| !Arc::ptr_eq(upstream, stale));
    }

    pub(crate) async fn shutdown(&self) {
        let pool = std::mem::take(&mut *self.connections.write());
        join_all(pool.values().flat_map(HashMap::values).map(|upstream| upstream.shutdown())).await;
    }

    fn retain(&self, keep: impl Fn(&Arc<Upstream>) -> bool) {
        self.connections.write().retain(|_, servers| {
            servers.retain(|_, upstream| keep(upstream));
            !servers.is_empty()
        });
    }
}
