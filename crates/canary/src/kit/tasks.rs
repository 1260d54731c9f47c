//! The tasks extension (`io.modelcontextprotocol/tasks`).

use std::sync::Arc;
use std::time::SystemTime;

use hostward_wire::json::Object;
use hostward_wire::{Capabilities, RpcError, code, method};
use indexmap::IndexMap;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::notices::Notices;
use super::questions::take_answers;
use super::{Call, Outcome, Stop, random_id, remember};

#[derive(Default)]
pub(super) struct Tasks(Mutex<IndexMap<String, Arc<Task>>>);

pub(super) struct Task {
    id: String,
    created: String,
    /// Members that the script chose, which replace the kit's own in every description.
    fields: Object,
    state: watch::Sender<State>,
    cancelled: CancellationToken,
    notices: Arc<Notices>,
}

#[derive(Default)]
struct State {
    updated: String,
    questions: Object,
    answers: Object,
    end: Option<End>,
}

enum End {
    Completed(Value),
    Failed(RpcError),
    Cancelled,
}

impl Call {
    /// Answers the request with a task. The handler carries on, and its outcome becomes the task's.
    pub(crate) fn become_task(&self, fields: Object) {
        let task = Arc::new(Task {
            id: fields.get("taskId").and_then(Value::as_str).map_or_else(random_id, str::to_owned),
            created: now(),
            fields,
            state: watch::Sender::new(State { updated: now(), ..State::default() }),
            cancelled: self.task_cancelled.clone(),
            notices: self.peer.server.notices.clone(),
        });
        if self.task.set(task.clone()).is_ok() {
            let mut result = task.describe();
            result["resultType"] = "task".into();
            remember(&mut self.peer.server.tasks.0.lock(), task.id.clone(), task);
            self.reply(Ok(result));
        }
    }
}

/// Answers `tasks/get`, `tasks/update` and `tasks/cancel`.
pub(super) fn answer(call: &Call) -> Outcome {
    call.require(Capabilities::TASKS)?;
    let task = call.peer.server.tasks.0.lock().get(call.subject()).cloned();
    let task = task.ok_or_else(|| Stop::invalid("no such task"))?;
    match call.method.as_str() {
        method::TASKS_GET => return Ok(task.describe()),
        method::TASKS_UPDATE => {
            task.change(|it| {
                take_answers(&mut it.questions, &call.params["inputResponses"], &mut it.answers)
            });
        }
        _ => {
            task.change(|state| state.end = Some(End::Cancelled));
            task.cancelled.cancel();
        }
    }
    Ok(json!({}))
}

impl Task {
    pub(super) async fn ask(&self, questions: Object) -> Object {
        self.change(|state| (state.questions, state.answers) = (questions, Object::new()));
        let mut changes = self.state.subscribe();
        let answered = changes.wait_for(|state| state.questions.is_empty()).await;
        answered.map(|state| state.answers.clone()).unwrap_or_default()
    }

    pub(super) fn finish(&self, outcome: Outcome) {
        let end = match outcome {
            Ok(result) | Err(Stop::Verbatim(result)) => End::Completed(result),
            Err(Stop::Error(error) | Stop::Refused(error)) => End::Failed(error),
            Err(Stop::Unanswered) => End::Failed(RpcError::new(code::INTERNAL_ERROR, "the task stopped")),
        };
        self.change(|state| state.end = Some(end));
    }

    /// A task that has ended never changes again.
    fn change(&self, change: impl FnOnce(&mut State)) {
        let changed = self.state.send_if_modified(|state| {
            let running = state.end.is_none();
            if running {
                change(state);
                state.updated = now();
            }
            running
        });
        if changed {
            self.notices.publish(method::TASK_STATUS, &self.describe());
        }
    }

    fn describe(&self) -> Value {
        let state = self.state.borrow();
        let (status, detail) = match &state.end {
            Some(End::Completed(result)) => ("completed", Some(("result", result.clone()))),
            Some(End::Failed(error)) => ("failed", Some(("error", json!(error)))),
            Some(End::Cancelled) => ("cancelled", None),
            None if state.questions.is_empty() => ("working", None),
            None => ("input_required", Some(("inputRequests", json!(state.questions)))),
        };
        let mut task = json!({
            "taskId": self.id, "status": status, "createdAt": self.created, "lastUpdatedAt": state.updated,
            "ttlMs": 600_000, "pollIntervalMs": 50,
        });
        for (key, value) in detail.into_iter().chain(self.fields.iter().map(|(key, it)| (&**key, it.clone())))
        {
            task[key] = value;
        }
        task
    }
}

fn now() -> String {
    format!("{:.3}", jiff::Timestamp::try_from(SystemTime::now()).unwrap_or_default())
}
