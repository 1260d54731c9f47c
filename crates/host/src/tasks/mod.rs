//! The tasks extension. A task's id is sealed to its principal and context, each request about it is judged, and its
//! result is admitted as the tool's own would have been.

mod poller;
mod report;

use std::sync::Arc;
use std::time::Instant;

use hostward_client::Event;
use hostward_content::substitute_key;
use hostward_judge::{Action, Handles, Reason, TaskStep};
use hostward_store::OperationState;
use hostward_wire::json::{self, Object, Raw, RawValue};
use hostward_wire::method;
use serde::{Deserialize, Serialize};

pub(crate) use self::poller::Poller;
use self::report::Rendering;
pub(crate) use self::report::{Report, TaskState};
use crate::audit::AuditEntry;
use crate::call::{Call, Input, Subject, approve_in_queue, decide};
use crate::permit::Permit;
use crate::refusal::{Flow, Invalid, Stop};
use crate::upstream::Attempt;
use crate::{Caller, Conversation, Host, Receipt, Released, Reply, Snapshot};

const PURPOSE: &str = "task-id/1";

/// What a caller wants of a task.
#[derive(Debug, Clone)]
pub enum TaskRequest {
    /// `tasks/get`.
    Get,
    /// `tasks/update`, with its `inputResponses`.
    Update(Object),
    /// `tasks/cancel`.
    Cancel,
}

/// What a task's id holds.
#[derive(Serialize, Deserialize)]
struct Ticket {
    /// The offered name of the tool.
    tool: String,
    /// The server's id for the task.
    task: String,
    context: String,
    /// Whether the call carried a handle, and if so a confidential one.
    carried: Option<bool>,
    operation: Option<String>,
}

/// One of a caller's tasks, resolved.
pub(crate) struct Task {
    pub(crate) call: Call,
    /// The caller's id for it.
    id: String,
    ticket: Ticket,
}

impl Host {
    /// The result of a request about the task that `caller` knows as `id`.
    pub async fn task(&self, caller: &Caller, id: &str, request: TaskRequest) -> Reply {
        let snapshot = self.snapshot();
        let method = match request {
            TaskRequest::Get => method::TASKS_GET,
            TaskRequest::Update(_) => method::TASKS_UPDATE,
            TaskRequest::Cancel => method::TASKS_CANCEL,
        };
        let mut entry = AuditEntry::begin(self, &snapshot, caller, method, "");
        let reply = async {
            let mut task = Task::open(self, snapshot, caller, id, &mut entry).await?;
            match request {
                TaskRequest::Get => task.get(&mut entry).await,
                TaskRequest::Update(responses) => task.update(&responses, &mut entry).await,
                // Stopping work is never refused for the rate.
                TaskRequest::Cancel => task.acknowledged(TaskStep::Cancel, Object::new(), &mut entry).await,
            }
        };
        let reply = reply.await;
        entry.record(reply).await.unwrap_or_else(Reply::from)
    }
}

/// The result for a call that became a task.
pub(crate) async fn hand_out(
    call: &mut Call,
    input: &Input,
    created: &RawValue,
    operation: Option<String>,
    entry: &mut AuditEntry,
) -> Flow<Released> {
    let tool = call.subject.tool().ok_or_else(|| Stop::failed("Only a tool call can become a task."))?;
    let (report, key) = (Report::parse(created)?, &call.context.key);
    let carried = input.handles.as_ref().map(|handles| !handles.secret_sources.is_empty());
    let ticket = Ticket {
        tool: tool.name.clone(),
        task: report.task_id.clone(),
        context: key.id.clone(),
        carried,
        operation,
    };
    let sealer = call.host.store().keys().sealer();
    let id = sealer.seal(PURPOSE, &[key.principal.as_bytes()], json::raw(&ticket).get().as_bytes());
    report
        .release(call, input, Rendering { id: &id, result_type: Some("task"), unverified: false }, entry)
        .await
}

impl Task {
    pub(crate) async fn open(
        host: &Host,
        snapshot: Arc<Snapshot>,
        caller: &Caller,
        id: &str,
        entry: &mut AuditEntry,
    ) -> Flow<Self> {
        host.accepting()?;
        let opened = host.store().keys().sealer().open(PURPOSE, &[caller.principal.name.as_bytes()], id);
        let ticket: Ticket =
            opened.and_then(|plain| serde_json::from_slice(&plain).ok()).ok_or(Invalid::UnknownTask)?;
        let tool =
            host.find(&snapshot, &caller.principal, |catalog| catalog.tool(&ticket.tool).cloned()).await;
        let tool = tool.map_err(|_| Reason::AccessDeny)?;
        entry.record.name.clone_from(&tool.name);
        entry.record.operation.clone_from(&ticket.operation);
        // What a task says enters the context that began it, unless the caller names the one that it is for.
        let mut caller = caller.clone();
        caller
            .conversation
            .get_or_insert_with(|| Conversation { id: ticket.context.clone(), ..Conversation::default() });
        caller.context_id().clone_into(&mut entry.record.context);
        let call = Call::open(host, snapshot, caller, Subject::Tool(tool), entry).await?;
        Ok(Self { call, id: id.to_owned(), ticket })
    }

    /// The server's id for it.
    pub(crate) fn upstream_id(&self) -> &str {
        &self.ticket.task
    }

    pub(crate) async fn permit(
        &mut self,
        step: TaskStep,
        answers: Object,
        entry: &mut AuditEntry,
    ) -> Flow<Permit> {
        let input = Input { answers, ..self.input(step) };
        let judged = decide(&mut self.call, &input, false, false, entry).await?;
        Box::pin(approve_in_queue(&self.call, judged, entry))
            .await?
            .unjournalled(self.call.host.store())
            .await
    }

    /// The parameters of a notification, from a report that the server sent unasked.
    pub(crate) async fn status(&mut self, report: &Report, entry: &mut AuditEntry) -> Flow<Released> {
        let input = self.input(TaskStep::Subscribe);
        decide(&mut self.call, &input, false, false, entry).await?.without_approval()?;
        report
            .release(
                &mut self.call,
                &input,
                Rendering { id: &self.id, result_type: None, unverified: false },
                entry,
            )
            .await
    }

    async fn get(&mut self, entry: &mut AuditEntry) -> Flow<Reply> {
        let report = self.report(entry).await?;
        let (host, has_ended) =
            (&self.call.host, matches!(report.status, TaskState::Completed | TaskState::Failed));
        let (mut receipt, mut unverified) = (Receipt::default(), false);
        if let Some(operation) = self.ticket.operation.as_ref().filter(|_| has_ended) {
            // The write's owner has yet to see the same, and to read it back.
            let settled =
                tokio::time::timeout(self.call.subject.timeout(), host.store().join(operation)).await;
            unverified =
                matches!(settled, Ok(Ok(reply)) if reply.operation.state == OperationState::Unverified);
            receipt = Receipt::new(host, operation);
        }
        let (input, rendering) = (
            self.input(TaskStep::Get),
            Rendering { id: &self.id, result_type: Some("complete"), unverified },
        );
        Ok(Reply { content: report.release(&mut self.call, &input, rendering, entry).await?, receipt })
    }

    /// Only answers to the questions that are open are sent, under the server's own keys.
    async fn update(&mut self, responses: &Object, entry: &mut AuditEntry) -> Flow<Reply> {
        let open = self.report(entry).await?.input_requests;
        let answer = |(at, key): (usize, &String)| {
            Some((key.clone(), responses.get(&substitute_key(at)).or(responses.get(key))?.clone()))
        };
        self.acknowledged(TaskStep::Update, open.keys().enumerate().filter_map(answer).collect(), entry).await
    }

    async fn report(&mut self, entry: &mut AuditEntry) -> Flow<Report> {
        let permit = self.permit(TaskStep::Get, Object::new(), entry).await?;
        self.call.check_rate()?;
        Report::parse(&*self.send(&permit).await?)
    }

    async fn acknowledged(&mut self, step: TaskStep, answers: Object, entry: &mut AuditEntry) -> Flow<Reply> {
        let permit = self.permit(step, answers, entry).await?;
        self.send(&permit).await.map(|_| Released::acknowledgement().into())
    }

    /// If the server refuses, its words about the task are not passed on.
    async fn send(&self, permit: &Permit) -> Flow<Raw> {
        let (caller, deadline) = (&self.call.caller, Instant::now() + self.call.subject.timeout());
        let attempt = Attempt { caller, deadline, generation: None, state: None, trace: Object::new() };
        match self.call.upstream.ask(permit, attempt).await {
            Ok(Event::Complete(result) | Event::Task(result)) => Ok(result),
            Err(error) if error.rpc().is_none() => Err(error.into()),
            _ => Err(Invalid::TaskRefused.into()),
        }
    }

    fn input(&self, step: TaskStep) -> Input {
        // The ticket does not say whose secret a handle held, so it counts as another server's.
        let handles =
            |secret: bool| Handles { secret_sources: secret.then(String::new).into_iter().collect() };
        let action = Action::Task { id: self.ticket.task.clone(), step };
        Input { handles: self.ticket.carried.map(handles), ..Input::new(action, Object::new()) }
    }
}
