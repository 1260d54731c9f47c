//! The only way in which anything of a caller's reaches a server. Each function needs a [`Permit`], and builds its
//! message from that alone.

use std::time::Instant;

use hostward_client::{Error, Event, Request, Subscription};
use hostward_judge::{Action, Kind, TaskStep};
use hostward_load::Share;
use hostward_rules::targets::HostPort;
use hostward_sandbox::Opening;
use hostward_wire::json::{self, Object, Raw};
use hostward_wire::{Capabilities, method};
use serde::Serialize;
use serde_json::{Value, json};

use super::Upstream;
use crate::Caller;
use crate::permit::Permit;

/// How one attempt at a request is made. None of it is the model's text.
pub(crate) struct Attempt<'a> {
    pub(crate) caller: &'a Caller,
    pub(crate) deadline: Instant,
    /// The connection on which the pin was found to hold. With `None`, any will do.
    pub(crate) generation: Option<u64>,
    /// The server's own state from the round before.
    pub(crate) state: Option<String>,
    /// W3C trace context.
    pub(crate) trace: Object,
}

/// A request on its way. Dropping it before its end cancels it.
pub(crate) struct Exchange {
    client: hostward_client::Exchange,
    /// These hosts are closed when the request ends, however it ends.
    opened: Vec<(HostPort, Opening)>,
}

impl Upstream {
    pub(crate) async fn send(&self, permit: &Permit, attempt: Attempt<'_>) -> Result<Exchange, Error> {
        let (method, params, name) = message(permit);
        let (caller, mut request) = (attempt.caller, Request::new(method, params, attempt.deadline));
        request.name = name.map(str::to_owned);
        request.trace = attempt.trace;
        request.generation = attempt.generation;
        if let (method::TOOLS_CALL, Some(tool)) = (method, permit.tool()) {
            request.param_headers = tool.headers.headers(permit.arguments());
        }
        match permit.action() {
            Action::Call | Action::Resume => {
                // Only a tool call can become a task, and not one whose hosts would close as the task began.
                let stays_a_call = permit.tool().is_none() || !permit.opens().is_empty();
                request.capabilities = caller.capabilities.without(Capabilities::TASKS.when(stays_a_call));
                request.log_level = caller.log_level;
                request.progress = caller.progress_token.is_some();
                let left = || attempt.deadline.saturating_duration_since(Instant::now());
                request.progress_timeout = Some(permit.tool().map_or_else(left, |tool| tool.rule.timeout));
                request.request_state = attempt.state;
                request.input_responses = (!permit.answers().is_empty()).then(|| json::raw(permit.answers()));
            }
            Action::Task { .. } => request.capabilities = caller.capabilities,
            Action::Complete { .. } | Action::Subscribe | Action::ReadBack | Action::Editor(_) => {}
        }
        let open = |to: &HostPort| Some((to.clone(), self.openings.open(&to.host, to.port).ok()?));
        let opened = permit.opens().iter().filter_map(open).collect();
        Ok(Exchange { client: self.client.request(request).await?, opened })
    }

    /// [`Self::send`], for a request that has one reply and no progress.
    pub(crate) async fn ask(&self, permit: &Permit, attempt: Attempt<'_>) -> Result<Event, Error> {
        self.send(permit, attempt).await?.next().await
    }

    /// Asks for notices about the permit's task, or else its resource, while the result is held.
    pub(crate) async fn subscribe(&self, permit: Permit) -> Result<Subscription, Error> {
        match permit.action() {
            Action::Task { id, .. } => self.client.subscribe_task(id).await,
            _ => self.client.subscribe(&permit.subject().name).await,
        }
    }
}

impl Exchange {
    pub(crate) async fn next(&mut self) -> Result<Event, Error> {
        self.client.next().await
    }

    pub(crate) fn take_share(&mut self) -> Option<Share> {
        self.client.take_share()
    }

    pub(crate) fn opened(&self) -> Vec<HostPort> {
        self.opened.iter().map(|(host, _)| host.clone()).collect()
    }

    /// Gives the permit's answers to a legacy server, which has the request already.
    pub(crate) async fn answer(&mut self, permit: &Permit) {
        self.client.answer(permit.answers()).await;
    }
}

/// The method, the parameters, and the name that a header mirrors.
fn message(permit: &Permit) -> (&'static str, Raw, Option<&str>) {
    #[derive(Serialize)]
    struct Named<'a> {
        name: &'a str,
        arguments: &'a Object,
    }
    let (name, arguments) = (permit.subject().name.as_str(), permit.arguments());
    match (permit.action(), permit.subject().kind) {
        (Action::Task { id, step }, _) => {
            let (method, params) = match step {
                TaskStep::Get | TaskStep::Subscribe => (method::TASKS_GET, json!({ "taskId": id })),
                TaskStep::Cancel => (method::TASKS_CANCEL, json!({ "taskId": id })),
                TaskStep::Update => {
                    (method::TASKS_UPDATE, json!({ "inputResponses": permit.answers(), "taskId": id }))
                }
            };
            (method, json::raw(&params), Some(id))
        }
        (Action::Complete { argument }, _) => {
            (method::COMPLETE, json::raw(&completion(permit, argument)), None)
        }
        (_, Kind::Tool) => (method::TOOLS_CALL, json::raw(&Named { name, arguments }), Some(name)),
        (_, Kind::Prompt) => (method::PROMPTS_GET, json::raw(&Named { name, arguments }), Some(name)),
        (_, Kind::Resource { .. } | Kind::Template) => {
            (method::RESOURCES_READ, json::raw(arguments), Some(name))
        }
    }
}

fn completion(permit: &Permit, argument: &str) -> Value {
    let (subject, mut earlier) = (permit.subject(), Object::clone(permit.arguments()));
    let reference = match subject.kind {
        Kind::Prompt => json!({ "type": "ref/prompt", "name": subject.name }),
        _ => json!({ "type": "ref/resource", "uri": subject.name }),
    };
    let mut params = json!({ "ref": reference, "argument": { "name": argument, "value": earlier.shift_remove(argument) } });
    if !earlier.is_empty() {
        params["context"] = json!({ "arguments": earlier });
    }
    params
}
