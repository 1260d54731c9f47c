//! The headers that mirror a modern request must agree with its body, since a proxy may have acted on them.

use hostward_wire::{RpcError, code, header, json, method};
use http::HeaderMap;
use serde_json::Value;

use super::Visit;
use crate::call::{Call, unsupported};

pub(super) async fn check(call: &Call, headers: &HeaderMap, visit: &Visit) -> Result<(), RpcError> {
    let sent = |name: &str| {
        let mut values = headers.get_all(name).iter();
        // A repeated header has no one value, so it stands as one that no header can have.
        values.next().map(|value| if values.next().is_none() { value.as_bytes() } else { b"\xff" })
    };
    let version = sent(header::PROTOCOL_VERSION);
    let Some(stated) = &call.meta.version else {
        // The header alone made it modern. If that is a revision of ours, what is wrong is the body.
        let named = String::from_utf8_lossy(version.unwrap_or_default());
        return if hostward_wire::Revision::parse(&named).is_some() {
            Ok(())
        } else {
            Err(unsupported(&named))
        };
    };
    if version != Some(stated.as_bytes()) {
        return Err(mismatch(header::PROTOCOL_VERSION));
    }
    if sent(header::METHOD) != Some(call.method.as_bytes()) {
        return Err(mismatch(header::METHOD));
    }
    let name = match header::name_parameter(&call.method) {
        None => return Ok(()),
        Some("name") => call.params.name.as_deref(),
        Some("uri") => call.params.uri.as_deref(),
        Some(_) => call.params.task_id.as_deref(),
    };
    if sent(header::NAME).map(header::decode) != name.map(|name| Some(name.into())) {
        return Err(mismatch(header::NAME));
    }
    let Some(name) = name.filter(|_| call.method == method::TOOLS_CALL) else { return Ok(()) };
    let (host, principal) = (&visit.server.gateway.host, &visit.identity.principal);
    // A hidden tool's headers are not named. The host refuses the call.
    let tool = host.tool(principal, name).await;
    let tool = tool.filter(|tool| !tool.headers.is_empty() && host.may_see(principal, tool));
    let Some(tool) = tool else { return Ok(()) };
    // Arguments that cannot be read are the host's to refuse.
    match json::parse(call.params.arguments.as_ref().map_or("{}", |arguments| arguments.get())) {
        Ok(Value::Object(arguments)) => {
            tool.headers.mismatch(&arguments, sent).map(mismatch).map_or(Ok(()), Err)
        }
        _ => Ok(()),
    }
}

fn mismatch(name: &str) -> RpcError {
    RpcError::new(
        code::HEADER_MISMATCH,
        format!("the {name} header is missing, malformed or differs from the body"),
    )
}
