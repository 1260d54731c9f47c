//! Whether a server's reply is heavy enough to be admitted off the thread that serves others.

use hostward_load::offload::{self, PARSE, SCAN};

use super::Call;

/// A template's loops, and the search for each match of `extract`, can go over a reply many times.
const REPEATED: usize = PARSE / 16;

impl Call {
    /// Call this before any work on `bytes` that the server sent.
    pub(crate) async fn weigh(&self, bytes: usize) {
        if bytes > REPEATED {
            offload::above(self.inline_bytes(), bytes).await;
        }
    }

    fn inline_bytes(&self) -> usize {
        let is_parsed = self.subject.tool().is_none_or(|tool| {
            tool.pinned.output_schema().is_some()
                || tool.rule.contract.mints.is_some()
                || tool.server.binds_reading(&tool.rule.name).next().is_some()
        });
        match &self.subject.boundary().projection {
            Some(projection) if projection.may_repeat_work() => REPEATED,
            None if !is_parsed => SCAN,
            _ => PARSE,
        }
    }
}
