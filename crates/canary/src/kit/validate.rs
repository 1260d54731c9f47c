//! What each era requires of a request's envelope. Strict, so that a careless client fails its tests.

use hostward_wire::header::{self, ParamHeaders};
use hostward_wire::{Era, Revision, RpcError, code, json, meta, method};
use serde_json::json;

use super::Call;

pub(super) fn check(call: &Call) -> Result<(), RpcError> {
    match call.era {
        Era::Modern => modern(call),
        Era::Legacy => legacy(call),
    }
}

fn legacy(call: &Call) -> Result<(), RpcError> {
    let opens = [method::INITIALIZE, method::PING].contains(&&*call.method);
    if call.peer.session.lock().is_none() && !opens {
        return Err(RpcError::new(code::INVALID_REQUEST, "no session: send initialize first"));
    }
    let version = sent(call, header::PROTOCOL_VERSION).map(String::from_utf8_lossy);
    if version.is_some_and(|it| Revision::parse(&it).is_none_or(|it| it.era() == Era::Modern)) {
        return Err(RpcError::new(code::INVALID_REQUEST, "MCP-Protocol-Version names no legacy revision"));
    }
    Ok(())
}

fn modern(call: &Call) -> Result<(), RpcError> {
    let lacks = |key| RpcError::new(code::INVALID_PARAMS, format!("_meta lacks {key}"));
    let Some(version) = call.params["_meta"][meta::PROTOCOL_VERSION].as_str() else {
        let offered = call.params["protocolVersion"].as_str().filter(|_| call.method == method::INITIALIZE);
        return Err(offered.map_or_else(|| lacks(meta::PROTOCOL_VERSION), unsupported));
    };
    if !call.params["_meta"][meta::CLIENT_CAPABILITIES].is_object() {
        return Err(lacks(meta::CLIENT_CAPABILITIES));
    }
    if call.peer.over_http
        && let Some(name) = mismatched_header(call, version)
    {
        return Err(RpcError::new(
            code::HEADER_MISMATCH,
            format!("the header {name} does not match the body"),
        ));
    }
    if version == Revision::MODERN.as_str() { Ok(()) } else { Err(unsupported(version)) }
}

fn unsupported(requested: &str) -> RpcError {
    RpcError::new(code::UNSUPPORTED_VERSION, "unsupported protocol version")
        .with_data(&json!({ "supported": [Revision::MODERN], "requested": requested }))
}

fn mismatched_header(call: &Call, version: &str) -> Option<String> {
    let named = header::name_parameter(&call.method).map(|_| (header::NAME, call.subject()));
    let mut mirrored =
        [(header::PROTOCOL_VERSION, version), (header::METHOD, &call.method)].into_iter().chain(named);
    let differs =
        |(name, body): &(&str, &str)| sent(call, name).and_then(header::decode).as_deref() != Some(body);
    if let Some((name, _)) = mirrored.find(differs) {
        return Some(name.to_owned());
    }
    let tool = call.script.entry(call).filter(|_| call.method == method::TOOLS_CALL)?;
    let parameters = ParamHeaders::from_schema(&tool.definition["inputSchema"]).ok()?;
    let none = json::Object::new();
    let arguments = call.params["arguments"].as_object().unwrap_or(&none);
    parameters.mismatch(arguments, |name| sent(call, name)).map(str::to_owned)
}

fn sent<'a>(call: &'a Call, name: &str) -> Option<&'a [u8]> {
    call.headers.get(name).map(|value| value.as_bytes())
}
