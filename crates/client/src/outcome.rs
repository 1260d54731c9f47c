//! A server's answer, in the shape of 2026-07-28.

use std::borrow::Cow;

use hostward_wire::json::{self, Raw};
use hostward_wire::{Capabilities, Era, RpcError, code, method};
use serde::Deserialize;
use serde_json::Value;

use crate::link::Role;
use crate::{Event, Fault, InputRequest, InputRequired, Request, Resume};

/// Reads a result. Only what `request` declared is let through.
pub(crate) fn read_result(result: Raw, era: Era, request: &Request) -> Result<Event, Fault> {
    #[derive(Deserialize)]
    struct Typed<'a> {
        #[serde(borrow, rename = "resultType")]
        kind: Option<Cow<'a, str>>,
    }
    const UNKNOWN: Fault = Fault::Protocol("the result has a type that this request cannot have");

    let text = result.get();
    if !text.starts_with('{') {
        return Err(Fault::Protocol("the result is not an object"));
    }
    // Most servers write the type first, which spares a pass over a large result.
    if era == Era::Legacy || text.starts_with(r#"{"resultType":"complete""#) {
        return Ok(Event::Complete(result));
    }
    let Typed { kind } = serde_json::from_str(text).map_err(|_| UNKNOWN)?;
    match kind.as_deref() {
        None | Some("complete") => Ok(Event::Complete(result)),
        Some("input_required") if Role::of(request.method) == Role::Work => {
            read_questions(text, request.capabilities).map(Event::InputRequired)
        }
        Some("task") if request.method != method::TOOLS_CALL => Err(UNKNOWN),
        Some("task") if request.capabilities.contains(Capabilities::TASKS) => Ok(Event::Task(result)),
        Some("task") => Err(Fault::Undeclared(Capabilities::TASKS)),
        Some(_) => Err(UNKNOWN),
    }
}

fn read_questions(result: &str, declared: Capabilities) -> Result<InputRequired, Fault> {
    const MALFORMED: Fault = Fault::Protocol("its request for input is malformed");
    let mut result = json::parse(result).map_err(|_| MALFORMED)?;
    let state: Option<String> =
        serde_json::from_value(result["requestState"].take()).map_err(|_| MALFORMED)?;
    let requests = match result["inputRequests"].take() {
        Value::Object(requests) if !requests.is_empty() || state.is_some() => requests,
        Value::Null if state.is_some() => json::Object::new(),
        _ => return Err(MALFORMED),
    };
    let requests = requests.into_iter().map(|(key, request)| {
        question(key, request["method"].as_str().unwrap_or_default(), request["params"].clone(), declared)
    });
    Ok(InputRequired { requests: requests.collect::<Result<_, _>>()?, resume: Resume::Resend(state) })
}

/// A question, if it is of a kind that was declared.
pub(crate) fn question(
    key: String,
    method: &str,
    params: Value,
    declared: Capabilities,
) -> Result<InputRequest, Fault> {
    let needs = Capabilities::needed_for(method, &params)
        .ok_or(Fault::Protocol("it asked for something that no client can be asked"))?;
    if !declared.contains(needs) {
        return Err(Fault::Undeclared(needs.without(declared)));
    }
    Ok(InputRequest { key, method: method.to_owned(), params, needs })
}

/// The visits that a 2025-11-25 server demands before it will run a request, as questions.
pub(crate) fn read_visits(error: &RpcError, declared: Capabilities) -> Result<Vec<InputRequest>, Fault> {
    const MALFORMED: Fault = Fault::Protocol("it demanded a visit to a URL, and gave none");
    let data = error.data.as_ref().and_then(|data| json::parse(data.get()).ok()).ok_or(MALFORMED)?;
    let visits = data["elicitations"].as_array().filter(|visits| !visits.is_empty()).ok_or(MALFORMED)?;
    let read = |(index, visit): (usize, &Value)| {
        if visit["mode"] != "url" {
            return Err(MALFORMED);
        }
        question(format!("visit{}", index + 1), method::ELICIT, visit.clone(), declared)
    };
    visits.iter().enumerate().map(read).collect()
}

/// Replaces the codes that 2026-07-28 retired, and those that it has since given another meaning.
pub(crate) fn modernise(mut error: RpcError, era: Era) -> RpcError {
    match error.code {
        code::RESOURCE_NOT_FOUND => error.code = code::INVALID_PARAMS,
        code::URL_ELICITATION_REQUIRED => error.code = code::INTERNAL_ERROR,
        _ if era == Era::Legacy && error.is_modern() => error.code = code::INTERNAL_ERROR,
        _ => {}
    }
    error
}
