//! Carries out steps.

use std::io::Write;
use std::time::Duration;

use hostward_wire::json::Object;
use hostward_wire::{Capabilities, method};
use serde_json::{Value, json};

use super::{Step, fill};
use crate::kit::{Call, Out, Stop};

/// Runs steps until one ends the request. `None` means that none did.
pub(crate) async fn run(steps: &[Step], call: &Call) -> Result<Option<Value>, Stop> {
    let mut chosen = Vec::new();
    choose(steps, call, &mut chosen);
    // Steps that never ask may use a `requestState` of their own.
    let asks = chosen.iter().any(|step| matches!(step, Step::Ask(_) | Step::AskForever(_)));
    let mut rounds = if asks { call.earlier_rounds()? } else { Default::default() };
    // A later round resumes at its question, so that earlier steps happen once, as in the legacy era.
    let resumes =
        |step: &&Step| matches!(step, Step::Ask(it) if rounds.asked.iter().any(|key| it.contains_key(key)));
    for step in &chosen[chosen.iter().position(resumes).unwrap_or(0)..] {
        if let Some(result) = perform(step, call, &mut rounds.answers).await? {
            return Ok(Some(result));
        }
    }
    Ok(None)
}

fn choose<'a>(steps: &'a [Step], call: &Call, chosen: &mut Vec<&'a Step>) {
    for step in steps {
        match step {
            Step::When { is, steps } if is.holds(call) => choose(steps, call, chosen),
            step => chosen.push(step),
        }
    }
}

async fn perform(step: &Step, call: &Call, answers: &mut Object) -> Result<Option<Value>, Stop> {
    let facts = &|| fill::facts(call, answers);
    match step {
        Step::Computed(result) => return Ok(Some(result.clone())),
        Step::Result(result) => return Ok(Some(fill::value(result, facts))),
        Step::Text(text) => return Ok(Some(text_result(call, &fill::text(text, facts)))),
        Step::Json(data) => return Ok(Some(data_result(call, fill::value(data, facts)))),
        Step::Error(error) => return Err(Stop::Error(error.clone())),
        Step::Verbatim(result) => return Err(Stop::Verbatim(fill::value(result, facts))),
        Step::Http(reply) => return end_with(Out::Http(reply.filled(facts)), call),
        Step::Disconnect => return end_with(Out::Disconnect, call),
        Step::Stop => return Err(Stop::Unanswered),
        Step::Hang => std::future::pending().await,
        Step::SleepMs(time) => tokio::time::sleep(Duration::from_millis(*time)).await,
        Step::Progress(params) => call.progress(fill::value(params, facts)),
        Step::Log(params) => call.log(&fill::value(params, facts)),
        Step::Notify { method, params } => {
            call.peer.server.notices.publish(method, &fill::object(params, facts).into())
        }
        Step::Send(message) => {
            let message = fill::plain(&fill::value(message, facts));
            call.emit(Out::Raw(if call.peer.over_http { format!("data: {message}\n") } else { message }));
        }
        Step::Print(line) => call.emit(Out::Raw(fill::text(line, facts))),
        Step::Stderr(line) => drop(writeln!(std::io::stderr(), "{}", fill::text(line, facts))),
        Step::Ask(questions) => call.ask(fill::object(questions, facts), answers).await?,
        Step::AskForever(question) => loop {
            let key = format!("round-{}", answers.len() + 1);
            call.ask(Object::from_iter([(key, question.clone())]), answers).await?;
        },
        Step::Task(fields) if call.capabilities.contains(Capabilities::TASKS) => {
            call.become_task(fields.clone())
        }
        Step::RequireTasks => call.require(Capabilities::TASKS)?,
        Step::Task(_) | Step::When { .. } => {}
        #[cfg(feature = "fixtures")]
        other => return crate::fixtures::perform(other, call).await,
    }
    Ok(None)
}

fn end_with(out: Out, call: &Call) -> Result<Option<Value>, Stop> {
    call.emit(out);
    Err(Stop::Unanswered)
}

/// Text as a result of the kind that the request's method has.
pub(crate) fn text_result(call: &Call, text: &str) -> Value {
    match call.method.as_str() {
        method::RESOURCES_READ => contents(call, "text/plain", text),
        method::PROMPTS_GET => {
            json!({ "messages": [{ "role": "user", "content": { "type": "text", "text": text } }] })
        }
        _ => json!({ "content": [{ "type": "text", "text": text }] }),
    }
}

/// Data as JSON text, and for a tool as `structuredContent` too.
pub(crate) fn data_result(call: &Call, data: Value) -> Value {
    if call.method == method::RESOURCES_READ {
        return contents(call, "application/json", &data.to_string());
    }
    let mut result = text_result(call, &data.to_string());
    if call.method == method::TOOLS_CALL {
        result["structuredContent"] = data;
    }
    result
}

/// The result of steps that gave none: the request's arguments.
pub(crate) fn echo(call: &Call) -> Value {
    data_result(call, call.params.get("arguments").cloned().unwrap_or_else(|| json!({})))
}

/// A tool's own failure.
pub(crate) fn failure(text: &str) -> Value {
    json!({ "content": [{ "type": "text", "text": text }], "isError": true })
}

fn contents(call: &Call, mime_type: &str, text: &str) -> Value {
    json!({ "contents": [{ "uri": call.subject(), "mimeType": mime_type, "text": text }] })
}
