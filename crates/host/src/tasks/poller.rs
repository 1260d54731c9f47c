//! The host's own polling of a write that became a task, so that its outcome is journalled.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hostward_client::Event;
use hostward_wire::json::{Raw, RawValue};
use hostward_wire::{Capabilities, RpcError};

use super::{Report, TaskState};
use crate::Caller;
use crate::call::Call;
use crate::permit::Permit;
use crate::upstream::{Attempt, Upstream};

/// The bounds, in milliseconds, on the interval that a server asks for.
const INTERVAL: (u64, u64) = (100, 5000);
/// The task is given up as unknown after this many polls in a row have failed.
const MAX_FAILURES: u32 = 5;

pub(crate) struct Poller {
    upstream: Arc<Upstream>,
    caller: Caller,
    permit: Permit,
    timeout: Duration,
    max_task_time: Duration,
    report: Report,
}

impl Poller {
    /// `created` is the reply to the call that `permit` was for. `None` if it is malformed.
    pub(crate) fn new(call: &Call, permit: &Permit, created: &RawValue) -> Option<Box<Self>> {
        let report = Report::parse(created).ok()?;
        let mut caller = Caller::new(call.caller.principal.clone(), "");
        caller.capabilities = Capabilities::TASKS;
        let (upstream, permit) = (call.upstream.clone(), permit.for_polling(report.task_id.clone()));
        let (timeout, max_task_time) = (call.subject.timeout(), call.snapshot.config.limits.max_task_time);
        Some(Box::new(Self { upstream, caller, permit, timeout, max_task_time, report }))
    }

    /// The task's result or its error. `None` if it was cancelled, can no longer be reached, or has not ended in time.
    pub(crate) async fn await_end(mut self: Box<Self>) -> Option<Result<Raw, RpcError>> {
        let ended = tokio::time::timeout(self.max_task_time, self.poll_to_end()).await;
        let overdue = |_: &_| {
            tracing::warn!(
                "a task on server \"{}\" has not ended within limits.max_task_time, so its outcome is unknown. See \
                 `hostward operations list`",
                self.upstream.name
            );
        };
        ended.inspect_err(overdue).ok()?
    }

    async fn poll_to_end(&mut self) -> Option<Result<Raw, RpcError>> {
        let mut failures = 0;
        while failures < MAX_FAILURES {
            match (self.report.status, self.report.result.take(), self.report.error.take()) {
                (TaskState::Completed, Some(result), _) => return Some(Ok(result)),
                (TaskState::Failed, _, Some(error)) => return Some(Err(error)),
                (TaskState::Cancelled, ..) => return None,
                _ => {}
            }
            let interval = self.report.poll_interval_ms.unwrap_or(0).clamp(INTERVAL.0, INTERVAL.1);
            tokio::time::sleep(Duration::from_millis(interval)).await;
            match self.poll().await {
                Some(latest) => (self.report, failures) = (latest, 0),
                None => failures += 1,
            }
        }
        None
    }

    async fn poll(&self) -> Option<Report> {
        let (caller, deadline) = (&self.caller, Instant::now() + self.timeout);
        let attempt = Attempt { caller, deadline, generation: None, state: None, trace: Default::default() };
        match self.upstream.ask(&self.permit, attempt).await {
            Ok(Event::Complete(raw) | Event::Task(raw)) => Report::parse(&raw).ok(),
            _ => None,
        }
    }
}
