//! From a request to its outcome.

use std::future::pending;

use hostward_wire::{Capabilities, Era, LogLevel, Revision, RpcError, code, method};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::peer::Session;
use super::{Call, Outcome, Stop, notices, tasks, validate};
use crate::script::{self, Step};

/// Answers the call, unless it is cancelled first.
pub(super) async fn serve(call: &Call, cancelled: &CancellationToken) {
    let abandoned = async {
        cancelled.cancelled().await;
        // A task outlives the request that made it, and only tasks/cancel ends it.
        if call.task.get().is_some() {
            pending::<()>().await;
        }
    };
    tokio::select! {
        biased;
        () = abandoned => {}
        () = call.task_cancelled.cancelled() => {}
        outcome = answer(call) => match call.task.get() {
            Some(task) => task.finish(outcome.map(|result| call.complete(result))),
            None => call.reply(outcome),
        },
    }
}

async fn answer(call: &Call) -> Outcome {
    if let Some(steps) = call.script.on.get(&call.method)
        && let Some(result) = script::run(steps, call).await?
    {
        return Ok(result);
    }
    validate::check(call).map_err(Stop::Refused)?;
    match (call.era, call.method.as_str()) {
        (_, method::TOOLS_CALL | method::PROMPTS_GET | method::RESOURCES_READ) => perform(call).await,
        (_, method::TOOLS_LIST) => call.script.page("tools", &call.script.tools, call),
        (_, method::PROMPTS_LIST) => call.script.page("prompts", &call.script.prompts, call),
        (_, method::RESOURCES_LIST) => call.script.page("resources", &call.script.resources, call),
        (_, method::TEMPLATES_LIST) => {
            call.script.page("resourceTemplates", &call.script.resource_templates, call)
        }
        (Era::Modern, method::DISCOVER) => {
            Ok(introduce(call, json!({ "supportedVersions": call.script.supported_versions })))
        }
        (Era::Modern, method::LISTEN) => notices::listen(call).await,
        (Era::Modern, method::TASKS_GET | method::TASKS_UPDATE | method::TASKS_CANCEL) => tasks::answer(call),
        (Era::Legacy, method::INITIALIZE) => Ok(initialize(call)),
        (Era::Legacy, method::PING) => Ok(json!({})),
        (Era::Legacy, method::SET_LOG_LEVEL) => set_log_level(call),
        (Era::Legacy, method::RESOURCES_SUBSCRIBE | method::RESOURCES_UNSUBSCRIBE) => {
            notices::subscribe(call)
        }
        _ => Err(Stop::Error(RpcError::new(code::METHOD_NOT_FOUND, "no such method"))),
    }
}

async fn perform(call: &Call) -> Outcome {
    let entry = call.script.entry(call).ok_or_else(|| match call.method.as_str() {
        method::RESOURCES_READ => Stop::Error(call.no_such_resource()),
        _ => Stop::invalid(format!("nothing is named {:?}", call.subject())),
    })?;
    let planned: Option<Vec<Step>> = call.peer.server.handler.plan(call);
    let result = script::run(planned.as_ref().unwrap_or(&entry.steps), call).await?;
    Ok(result.unwrap_or_else(|| script::echo(call)))
}

fn initialize(call: &Call) -> Value {
    let newest = call.peer.options.legacy_revision.min(Revision::LATEST_LEGACY);
    let revision = Revision::deserialize(&call.params["protocolVersion"]).map_or(newest, |it| it.min(newest));
    let capabilities = Capabilities::from_value(&call.params["capabilities"]).within(revision);
    let session = Session { revision, capabilities, log_level: LogLevel::Debug };
    if call.peer.session.lock().replace(session).is_none() {
        call.peer.server.notices.register(&call.peer.listener, None);
    }
    introduce(call, json!({ "protocolVersion": revision, "serverInfo": call.script.server_info }))
}

fn introduce(call: &Call, mut result: Value) -> Value {
    result["capabilities"] = call.script.capabilities.clone();
    if let Some(instructions) = &call.script.instructions {
        result["instructions"] = instructions.clone();
    }
    result
}

fn set_log_level(call: &Call) -> Outcome {
    let level =
        LogLevel::deserialize(&call.params["level"]).map_err(|_| Stop::invalid("no such log level"))?;
    if let Some(session) = call.peer.session.lock().as_mut() {
        session.log_level = level;
    }
    Ok(json!({}))
}
