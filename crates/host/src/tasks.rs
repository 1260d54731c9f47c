//! The tasks extension. A task's id is sealed to its principal and context, and its result is admitted as the
//! tool's own would have been.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hostward_client::{Client, Event};
use hostward_content::{Admitted, Carried, question_key};
use hostward_rules::catalog::OfferedTool;
use hostward_rules::config::Access;
use hostward_rules::decide::Reason;
use hostward_store::{ContextKey, OperationState};
use hostward_wire::json::{self, Object, Raw};
use hostward_wire::{Capabilities, RpcError, method};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::call::{Flow, Stop, Trail, admit_tool_result, unconfirmed};
use crate::memory::Memory;
use crate::source::Source;
use crate::{Caller, Conversation, Host, Receipt, Reply, Snapshot};

const PURPOSE: &str = "task-id/1";
/// The bounds on how often the host itself polls a write's task.
const POLL: (u64, u64) = (100, 5000);
/// A write's task is given up as unknown after this many polls in a row have failed.
const MAX_FAILED_POLLS: u32 = 5;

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
pub(crate) struct Ticket {
    /// The offered name of the tool.
    pub(crate) tool: String,
    /// The server's id for the task.
    pub(crate) task: String,
    pub(crate) context: String,
    /// Whether the call carried a handle, and if so a confidential one.
    carried: Option<bool>,
    operation: Option<String>,
}

/// A task as its server reports it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Report {
    pub(crate) task_id: String,
    status: State,
    status_message: Option<String>,
    created_at: Option<String>,
    last_updated_at: Option<String>,
    ttl_ms: Option<u64>,
    poll_interval_ms: Option<u64>,
    result: Option<Raw>,
    error: Option<RpcError>,
    #[serde(default)]
    input_requests: Object,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Working,
    InputRequired,
    Completed,
    Failed,
    Cancelled,
}

impl Report {
    pub(crate) fn parse(raw: &RawValue) -> Flow<Self> {
        serde_json::from_str(raw.get())
            .map_err(|_| Stop::failed("The server's report of the task is malformed."))
    }
}

impl Ticket {
    pub(crate) fn new(
        tool: &str,
        report: &Report,
        key: &ContextKey,
        carried: Option<Carried>,
        operation: Option<String>,
    ) -> Self {
        let (tool, task, context) = (tool.to_owned(), report.task_id.clone(), key.id.clone());
        Self { tool, task, context, carried: carried.map(|carried| carried.secret), operation }
    }

    pub(crate) fn seal(&self, host: &Host, principal: &str) -> String {
        host.store().keys().sealer().seal(PURPOSE, &[principal.as_bytes()], json::raw(self).get().as_bytes())
    }

    pub(crate) fn open(host: &Host, principal: &str, id: &str) -> Flow<Self> {
        let opened = host.store().keys().sealer().open(PURPOSE, &[principal.as_bytes()], id);
        opened
            .and_then(|plain| serde_json::from_slice(&plain).ok())
            .ok_or_else(|| Stop::invalid("task", "Unknown task."))
    }

    /// What a task says enters the context that began it, unless the caller names the one that it is for.
    pub(crate) fn caller(&self, caller: &Caller) -> Caller {
        let began = || Conversation { id: self.context.clone(), ..Conversation::default() };
        Caller { conversation: Some(caller.conversation.clone().unwrap_or_else(began)), ..caller.clone() }
    }
}

/// One task, on its way to a caller.
pub(crate) struct Task<'a> {
    /// The caller's id for it.
    pub(crate) id: &'a str,
    pub(crate) ticket: &'a Ticket,
    pub(crate) tool: &'a OfferedTool,
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) capabilities: Capabilities,
    pub(crate) unverified: bool,
}

impl Task<'_> {
    /// Rebuilds `report`. A notification has no `result_type`.
    pub(crate) async fn admit(
        &self,
        report: &Report,
        result_type: Option<&str>,
        memory: &mut Memory,
        trail: &mut Trail,
    ) -> Flow<Admitted> {
        let (server, call) = (&self.tool.server, trail.call().to_owned());
        let carried = self.ticket.carried.map(|secret| Carried { secret });
        let source = Source {
            snapshot: self.snapshot,
            server,
            boundary: &self.tool.rule.boundary,
            name: &self.tool.name,
            call: &call,
            carried,
        };
        let mut release = async |part: Admitted, original: &str| -> Flow<Value> {
            memory.absorb(server.name.as_str(), &part).await?;
            trail.admitted(&part, original);
            Ok(part.body().map_or_else(|error| json!(error), |body| json!(body)))
        };
        // A date is free text until it has been parsed.
        let date = |text: &Option<String>| {
            text.as_ref().and_then(|text| text.parse().ok()).unwrap_or_else(jiff::Timestamp::now).to_string()
        };
        let mut task = json!({
            "taskId": self.id, "status": report.status, "ttlMs": report.ttl_ms,
            "createdAt": date(&report.created_at), "lastUpdatedAt": date(&report.last_updated_at),
        });
        if let Some(result_type) = result_type {
            task["resultType"] = result_type.into();
        }
        if let Some(interval) = report.poll_interval_ms {
            task["pollIntervalMs"] = interval.into();
        }
        if let Some(message) = &report.status_message
            && let Some(admitted) = source.admit(|admission| admission.task_status(message))
        {
            task["statusMessage"] = release(admitted, message).await?;
        }
        match (report.status, &report.result, &report.error) {
            (State::Completed, Some(result), _) => {
                let admitted = source.admit(|admission| admit_tool_result(admission, self.tool, result));
                let admitted = if self.unverified { unconfirmed(admitted, &call) } else { admitted };
                task["result"] = release(admitted, result.get()).await?;
            }
            (State::Failed, _, Some(error)) => {
                task["error"] =
                    release(source.admit(|admission| admission.error(error)), &error.message).await?;
            }
            (State::InputRequired, ..) => {
                for (at, (key, request)) in report.input_requests.iter().enumerate() {
                    let question = source.question(request, self.capabilities)?;
                    task["inputRequests"][&*question_key(key, at)] = release(question, "").await?;
                }
            }
            _ => {}
        }
        Ok(Admitted::host_worded(&task))
    }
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
        let mut trail = Trail::begin(self, &snapshot, caller, method, "");
        let reply = self.ask_about_task(&snapshot, caller, id, request, &mut trail).await;
        trail.close(reply).await.unwrap_or_else(Reply::from)
    }

    /// The tool that began a task, if it is still offered to this caller.
    pub(crate) async fn task_tool(
        &self,
        snapshot: &Arc<Snapshot>,
        caller: &Caller,
        ticket: &Ticket,
    ) -> Flow<Arc<OfferedTool>> {
        let tool =
            self.find(snapshot, &caller.principal, |catalog| catalog.tool(&ticket.tool).cloned()).await;
        match tool {
            Ok(tool) if !self.may_see(&caller.principal, &tool) => Err(Reason::NoPermit.into()),
            Ok(tool) if tool.rule.access != Access::Deny => Ok(tool),
            _ => Err(Reason::AccessDeny.into()),
        }
    }

    async fn ask_about_task(
        &self,
        snapshot: &Arc<Snapshot>,
        caller: &Caller,
        id: &str,
        request: TaskRequest,
        trail: &mut Trail,
    ) -> Flow<Reply> {
        self.accepting()?;
        let ticket = Ticket::open(self, &caller.principal.name, id)?;
        let tool = self.task_tool(snapshot, caller, &ticket).await?;
        let upstream = self.upstream(snapshot, &caller.principal, &tool.server)?;
        trail.via(&upstream, &tool.server);
        trail.record.name.clone_from(&tool.name);
        trail.record.operation.clone_from(&ticket.operation);
        let ask = async |method, params| {
            let said = exchange(
                &upstream.client,
                method,
                &ticket.task,
                params,
                tool.rule.timeout,
                caller.capabilities,
            )
            .await;
            said.map_err(|stop| {
                stop.unwrap_or_else(|| {
                    Stop::invalid("task", "The server does not know this task, or refused the request.")
                })
            })
        };
        let acknowledged = || Admitted::host_worded(&json!({ "resultType": "complete" })).into();
        match request {
            TaskRequest::Cancel => ask(method::TASKS_CANCEL, json!({})).await.map(|_| acknowledged()),
            TaskRequest::Update(responses) => {
                let open = Report::parse(&ask(method::TASKS_GET, json!({})).await?)?.input_requests;
                let answers: Object = (open.keys().enumerate())
                    .filter_map(|(at, key)| {
                        Some((key.clone(), responses.get(&*question_key(key, at))?.clone()))
                    })
                    .collect();
                ask(method::TASKS_UPDATE, json!({ "inputResponses": answers })).await.map(|_| acknowledged())
            }
            TaskRequest::Get => {
                let report = Report::parse(&ask(method::TASKS_GET, json!({})).await?)?;
                let (mut receipt, mut unverified) = (Receipt::default(), false);
                if let Some(operation) = ticket
                    .operation
                    .as_ref()
                    .filter(|_| matches!(report.status, State::Completed | State::Failed))
                {
                    // The write's owner has yet to see the same, and to read it back.
                    let settled = tokio::time::timeout(tool.rule.timeout, self.store().join(operation)).await;
                    unverified = settled.is_ok_and(|settled| {
                        settled.is_ok_and(|reply| reply.operation.state == OperationState::Unverified)
                    });
                    receipt = Receipt::new(self, operation);
                }
                let mut memory = Memory::open(self, snapshot, &ticket.caller(caller)).await?;
                let task = Task {
                    id,
                    ticket: &ticket,
                    tool: &tool,
                    snapshot,
                    capabilities: caller.capabilities,
                    unverified,
                };
                Ok(Reply {
                    content: task.admit(&report, Some("complete"), &mut memory, trail).await?,
                    receipt,
                })
            }
        }
    }
}

/// Polls a task to its result or its error. `None` if it was cancelled, or can no longer be reached.
pub(crate) async fn await_end(
    client: &Client,
    created: &RawValue,
    timeout: Duration,
) -> Option<Result<Raw, RpcError>> {
    let mut report = Report::parse(created).ok()?;
    let (id, mut failures) = (report.task_id.clone(), 0);
    while failures < MAX_FAILED_POLLS {
        match (report.status, report.result.take(), report.error.take()) {
            (State::Completed, Some(result), _) => return Some(Ok(result)),
            (State::Failed, _, Some(error)) => return Some(Err(error)),
            (State::Cancelled, ..) => return None,
            _ => {}
        }
        tokio::time::sleep(Duration::from_millis(report.poll_interval_ms.unwrap_or(0).clamp(POLL.0, POLL.1)))
            .await;
        let polled = exchange(client, method::TASKS_GET, &id, json!({}), timeout, Capabilities::TASKS).await;
        match polled.ok().and_then(|raw| Report::parse(&raw).ok()) {
            Some(latest) => (report, failures) = (latest, 0),
            None => failures += 1,
        }
    }
    None
}

/// The error is `None` if the server refused: its words about a task are not passed on.
async fn exchange(
    client: &Client,
    method: &'static str,
    task: &str,
    mut params: Value,
    timeout: Duration,
    capabilities: Capabilities,
) -> Result<Raw, Option<Stop>> {
    params["taskId"] = task.into();
    let mut request = hostward_client::Request::new(method, json::raw(&params), Instant::now() + timeout);
    request.name = Some(task.to_owned());
    request.capabilities = capabilities;
    let sent = client.request(request).await.map_err(|error| Some(error.into()))?;
    match { sent }.next().await {
        Ok(Event::Complete(result) | Event::Task(result)) => Ok(result),
        Err(error) if error.rpc().is_none() => Err(Some(error.into())),
        _ => Err(None),
    }
}
