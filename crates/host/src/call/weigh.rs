//! Whether a call's arguments or its reply are heavy enough to be handled off the thread that serves others.

use hostward_load::offload::{self, PARSE, SCAN};

use super::Call;

/// A template's loops, and the search for each match of `extract`, can go over a reply many times.
const REPEATED: usize = PARSE / 16;
/// How many bytes each byte of such work, or of a costly schema's, counts as.
const COSTLY: usize = 32;

impl Call {
    /// Call this before any work on `bytes` that the server sent.
    pub(crate) async fn weigh(&self, bytes: usize) {
        let schema = self.subject.tool().and_then(|tool| tool.pinned.output_schema());
        let repeats = self.subject.boundary().projection.as_ref().is_some_and(|it| it.may_repeat_work());
        if schema.is_some_and(|schema| !schema.is_quick(bytes)) || repeats && bytes > REPEATED {
            offload::heavy(bytes * COSTLY).await;
        } else if bytes > REPEATED {
            offload::above(self.inline_bytes(), bytes).await;
        }
    }

    /// Call this before validating arguments of `bytes`. Under a costly schema, even a few are heavy.
    pub(super) async fn weigh_arguments(&self, bytes: usize) {
        if self.subject.tool().is_some_and(|tool| !tool.validates_quickly(bytes)) {
            offload::heavy(bytes * COSTLY).await;
        }
    }

    fn inline_bytes(&self) -> usize {
        let is_parsed = self.subject.tool().is_none_or(|tool| {
            tool.pinned.output_schema().is_some()
                || tool.rule.contract.mints.is_some()
                || tool.server.binds_reading(&tool.rule.name).next().is_some()
        });
        if is_parsed || self.subject.boundary().projection.is_some() { PARSE } else { SCAN }
    }
}
