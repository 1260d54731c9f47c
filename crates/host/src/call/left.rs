//! Questions that stay open when their request has returned. Nothing waits to judge those again, so a reload does.

use std::sync::Arc;

use hostward_judge::{Facts, Rules, Verdict, judge};
use hostward_store::{Approval, Time};
use parking_lot::Mutex;

use crate::{Host, Snapshot};

/// Each holds a call's arguments. Past this many the oldest is forgotten, and stands until it is repeated or expires.
const MAX_LEFT: usize = 64;
/// The same, for the text of their arguments together.
const MAX_LEFT_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(crate) struct LeftQuestions(Mutex<Vec<Left>>);

#[derive(Clone)]
struct Left {
    approval: String,
    expires: Time,
    facts: Facts,
    bytes: usize,
}

impl Host {
    pub(super) fn leave_question(&self, approval: &Approval, facts: &Facts) {
        let (mut left, now) = (self.0.left_questions.0.lock(), self.store().now());
        left.retain(|one| now < one.expires && one.approval != approval.id);
        let bytes = approval.question.arguments.len();
        if bytes > MAX_LEFT_BYTES {
            return;
        }
        left.push(Left {
            approval: approval.id.clone(),
            expires: approval.expires,
            facts: facts.clone(),
            bytes,
        });
        while left.len() > MAX_LEFT || left.iter().map(|one| one.bytes).sum::<usize>() > MAX_LEFT_BYTES {
            left.remove(0);
        }
    }

    /// Withdraws those whose calls `snapshot` would run unasked, or refuse whatever the answer.
    pub(crate) async fn withdraw_needless_questions(
        &self,
        snapshot: &Arc<Snapshot>,
    ) -> hostward_store::Result<()> {
        let left = self.0.left_questions.0.lock().clone();
        for Left { approval, facts, .. } in left {
            let server = snapshot.config.servers.get(facts.subject.server.as_str()).filter(|it| it.enabled);
            let asks = server.is_some_and(|server| {
                let (catalog, masker) =
                    (self.catalog(snapshot, &facts.principal), snapshot.masker_for(&server.name));
                let rules =
                    Rules { config: &snapshot.config, catalog: &catalog, policy: &snapshot.policy, masker };
                matches!(judge(&rules, &facts), Verdict::Ask(_))
            });
            if !asks && self.store().is_pending(&approval).await.unwrap_or(false) {
                self.store().withdraw(&approval).await?;
            }
        }
        Ok(())
    }

    /// Frees the arguments of those that have expired.
    pub(crate) fn sweep_left_questions(&self) {
        let now = self.store().now();
        self.0.left_questions.0.lock().retain(|one| now < one.expires);
    }
}
