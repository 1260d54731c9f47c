//! Charging `max_buffered` for what no connection has just read: the text of handles, and cached resources.

use std::time::Duration;

use hostward_load::{Share, UNCOUNTED, offload};

use super::Call;
use crate::refusal::{Flow, Stop};

/// As long as a reply from a server waits.
const PATIENCE: Duration = Duration::from_secs(45);

impl Call {
    /// Grows `share` to the `bytes` that handles add to the arguments. It never waits, since the text is in memory.
    pub(super) async fn charge_expansion(&self, share: &mut Option<Share>, bytes: usize) -> Flow<()> {
        if bytes <= UNCOUNTED {
            return Ok(());
        }
        let share = share.get_or_insert_with(|| self.host.request_budget(&self.caller.principal).share());
        self.grow(share, bytes, Duration::ZERO).await
    }

    /// Call this before copying a cached reply of `bytes`.
    pub(super) async fn charge_cached(&mut self, bytes: usize) -> Flow<()> {
        if bytes > UNCOUNTED {
            let mut share = self.host.reply_budget(&self.caller.principal).share();
            self.grow(&mut share, bytes, PATIENCE).await?;
            self.reply_share = Some(share);
            offload::heavy(bytes).await;
        }
        Ok(())
    }

    async fn grow(&self, share: &mut Share, bytes: usize, patience: Duration) -> Flow<()> {
        let limit = self.snapshot.config.limits.max_buffered;
        Box::pin(share.grow_to(bytes, limit, patience)).await.map_err(|_| {
            Stop::failed(format!(
                "limits.max_buffered ({limit}) is used up, so nothing was sent. Repeat this when other large calls \
                 have ended."
            ))
        })
    }
}
