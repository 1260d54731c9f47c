//! Puts a request to the host, and words the response for the client's revision.

use std::sync::{Arc, LazyLock};

use hostward_host::{Caller, Principal, Receipt, Released, Reply, TaskRequest};
use hostward_load::offload;
use hostward_wire::json;
use hostward_wire::{Capabilities, Era, Message, Revision, RpcError, code, method};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::call::{Call, Terms, invalid, required};
use crate::legacy::{Asker, older};
use crate::outbox::{Outbox, Outgoing};
use crate::route::{Route, Transport, Weight};

const STOPPED: &str = "Hostward stopped before this request finished. If it was a write that had been sent, \
                       the same call repeated collects its result and does not run it again.";

/// The methods that would reach a server.
const FOR_A_SERVER: [&str; 9] = [
    method::TOOLS_CALL,
    method::PROMPTS_GET,
    method::RESOURCES_READ,
    method::RESOURCES_SUBSCRIBE,
    method::COMPLETE,
    method::LISTEN,
    method::TASKS_GET,
    method::TASKS_UPDATE,
    method::TASKS_CANCEL,
];

impl Route {
    pub(crate) async fn answer(self, mut call: Call, terms: Terms) -> Outgoing {
        if let Weight::Heavy(share) = &self.weight {
            offload::heavy(share.amount()).await;
        }
        if let Some(question) = self.find_project(&mut call, terms).await {
            return Message::response(call.id, Ok(question)).into();
        }
        let reply = tokio::select! {
            biased;
            reply = self.dispatch(&mut call, terms) => reply.inspect_err(|_| self.record_refusal(&call, terms.revision, "arguments")),
            () = self.gateway.abandoned.cancelled() => Err(RpcError::new(code::INTERNAL_ERROR, STOPPED)),
        };
        let (body, receipt) = match reply {
            Ok(Reply { content, receipt }) => (content.into_body(), receipt),
            Err(error) => (Err(error), Receipt::default()),
        };
        let mut response = match terms.revision.era() {
            Era::Modern => Message::response(call.id, body).into(),
            Era::Legacy => older::response(call.id, &call.method, body, terms.revision),
        };
        response.receipts.extend(Some(receipt).filter(|receipt| !receipt.is_empty()));
        response
    }

    /// Records a request for a server that is refused here, before the host has seen it.
    pub(crate) fn record_refusal(&self, call: &Call, revision: Revision, rule: &'static str) {
        if FOR_A_SERVER.contains(&call.method.as_str()) {
            let caller = Caller::new(self.identity.principal.clone(), face(revision, self.transport));
            let name = call.params.name.as_ref().or(call.params.uri.as_ref());
            self.gateway.host.record_refusal(&caller, &call.method, name.map_or("", String::as_str), rule);
        }
    }

    async fn dispatch(&self, call: &mut Call, terms: Terms) -> Result<Reply, RpcError> {
        let mut caller = self.caller(call, terms)?;
        if !matches!(call.method.as_str(), method::TOOLS_CALL | method::PROMPTS_GET | method::RESOURCES_READ)
        {
            // Boxed, so that their state is not part of every call's.
            return Box::pin(self.other_method(call, caller, terms.revision)).await;
        }
        let (request, resume) = call.take_request()?;
        let _relay = self.outbox.as_ref().and_then(|outbox| Relay::open(&mut caller, outbox));
        let host = &self.gateway.host;
        // Hooks run as the user at this machine, so they speak for no other caller.
        if let Some(announced) =
            call.meta.editor_call(&resume).filter(|_| caller.principal == Principal::local())
        {
            Box::pin(host.join(&mut caller, &request, announced)).await;
        }
        Ok(match self.session.as_ref().filter(|_| terms.revision.era() == Era::Legacy) {
            None => host.round(caller, &request, resume).await,
            Some(session) => {
                let asker = Asker { session, outbox: self.outbox.as_deref(), revision: terms.revision };
                host.run(caller, &request, &asker).await
            }
        })
    }

    async fn other_method(
        &self,
        call: &mut Call,
        caller: Caller,
        revision: Revision,
    ) -> Result<Reply, RpcError> {
        let (host, params) = (&self.gateway.host, &mut call.params);
        let session = self.session.as_ref().filter(|_| revision.era() == Era::Legacy);
        let view = async || {
            let view = host.view(&self.identity.principal).await;
            // A list can be long, so none is written out for a client that has not read the last.
            if let Some(outbox) = &self.outbox {
                outbox.room().await;
            }
            view
        };
        let content = match (call.method.as_str(), session) {
            (
                method::TOOLS_LIST | method::PROMPTS_LIST | method::TEMPLATES_LIST | method::RESOURCES_LIST,
                _,
            ) if params.cursor.as_ref().is_some_and(|cursor| !cursor.is_empty()) => {
                return Err(invalid("unknown cursor: every list here has one page"));
            }
            (method::TOOLS_LIST, _) => view().await.list_tools(),
            (method::PROMPTS_LIST, _) => view().await.list_prompts(),
            (method::TEMPLATES_LIST, _) => view().await.list_templates(),
            (method::RESOURCES_LIST, _) => host.list_resources(&caller).await,
            (method::COMPLETE, _) => {
                let read = |raw: &Option<json::Raw>| raw.as_ref().and_then(|raw| json::parse(raw.get()).ok());
                let (reference, argument) = (read(&params.reference), read(&params.argument));
                let params =
                    json!({ "ref": reference, "argument": argument, "context": read(&params.context) });
                host.complete(&caller, &params).await
            }

            (method::DISCOVER, None) => view().await.discovery(),
            (method::LISTEN, None) => self.listen(&call.id, params.notifications.as_deref(), caller).await?,
            (method::TASKS_GET | method::TASKS_UPDATE | method::TASKS_CANCEL, None) => {
                let request = task_request(call, caller.capabilities)?;
                return Ok(host
                    .task(&caller, required("taskId", call.params.task_id.as_ref())?, request)
                    .await);
            }

            (method::INITIALIZE, Some(session)) => {
                session.subscriptions.start(host, caller);
                view().await.initialized(revision)
            }
            (method::RESOURCES_SUBSCRIBE, Some(session)) => {
                session.subscriptions.subscribe(required("uri", params.uri.as_ref())?).await?
            }
            (method::RESOURCES_UNSUBSCRIBE, Some(session)) => {
                session.subscriptions.unsubscribe(required("uri", params.uri.as_ref())?);
                Released::empty()
            }
            _ => {
                return Err(RpcError::new(
                    code::METHOD_NOT_FOUND,
                    format!("MCP {revision} has no such method here"),
                ));
            }
        };
        Ok(content.into())
    }

    fn caller(&self, call: &mut Call, terms: Terms) -> Result<Caller, RpcError> {
        let mut caller = Caller::new(self.identity.principal.clone(), face(terms.revision, self.transport));
        // Without a stream, nothing but the response can reach the client.
        let streams = self.outbox.is_some();
        caller.capabilities = terms.capabilities.when(streams || terms.revision.era() == Era::Modern);
        caller.log_level = terms.log_level.filter(|_| streams);
        caller.progress_token = call.meta.progress_token().filter(|_| streams);
        caller.request_id = Some(call.id.clone());
        caller.login = Some(self.gateway.browser_login.clone());
        if let Weight::Heavy(share) = &self.weight {
            caller.share = Some(share.clone());
        }
        caller.trace = call.meta.take_trace();
        if self.identity.declares_contexts || self.gateway.all_declare_contexts {
            caller.conversation = call.meta.take_conversation()?;
        }
        Ok(caller)
    }
}

fn task_request(call: &Call, capabilities: Capabilities) -> Result<TaskRequest, RpcError> {
    if !capabilities.contains(Capabilities::TASKS) {
        let error =
            RpcError::new(code::MISSING_CAPABILITY, "the request does not declare the tasks extension");
        return Err(error.with_data(&json!({ "requiredCapabilities": Capabilities::TASKS })));
    }
    match call.method.as_str() {
        method::TASKS_GET => Ok(TaskRequest::Get),
        method::TASKS_CANCEL => Ok(TaskRequest::Cancel),
        _ => match json::parse(required("inputResponses", call.params.input_responses.as_ref())?.get()) {
            Ok(Value::Object(responses)) => Ok(TaskRequest::Update(responses)),
            _ => Err(invalid("inputResponses must be an object with no repeated key")),
        },
    }
}

/// How a request came, for the record.
fn face(revision: Revision, transport: Transport) -> &'static str {
    static FACES: LazyLock<[[String; 2]; 5]> = LazyLock::new(|| {
        Revision::ALL.map(|revision| ["stdio", "http"].map(|transport| format!("{revision} {transport}")))
    });
    &FACES[revision as usize][transport as usize]
}

/// Passes on a request's progress and logs until it is dropped. A write outlives a request that was cancelled,
/// and nothing may be sent about a request that has ended.
struct Relay(Arc<Mutex<Option<Arc<Outbox>>>>);

impl Relay {
    fn open(caller: &mut Caller, outbox: &Arc<Outbox>) -> Option<Self> {
        let wanted = caller.progress_token.is_some() || caller.log_level.is_some();
        let relay = wanted.then(|| Self(Arc::new(Mutex::new(Some(outbox.clone())))))?;
        let open = relay.0.clone();
        caller.notify = Some(Arc::new(move |method, params| {
            if let Some(outbox) = &*open.lock() {
                outbox.offer(Message::notification(method, params.into_body().ok()));
            }
        }));
        Some(relay)
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.0.lock().take();
    }
}
