//! What the host says, in the forms that an older revision can express.
//!
//! Objects are opened one level at a time, so data is never parsed and keeps every digit.

use hostward_wire::Revision::{self, V2025_03_26, V2025_06_18, V2025_11_25};
use hostward_wire::json::{self, Raw, RawValue};
use hostward_wire::{Id, Message, RpcError, code, method};
use indexmap::IndexMap;
use memchr::memmem;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::outbox::Outgoing;

type Members = IndexMap<String, Raw>;

/// Members of a definition, each with the revision that brought it.
const LATER_MEMBERS: [(&str, Revision); 5] = [
    ("annotations", V2025_03_26),
    ("title", V2025_06_18),
    ("outputSchema", V2025_06_18),
    ("_meta", V2025_06_18),
    ("icons", V2025_11_25),
];

/// The response to a request.
pub(crate) fn response(id: Id, method: &str, body: Result<Raw, RpcError>, revision: Revision) -> Outgoing {
    const FINISHED: &str = r#"{"resultType":"complete","#;
    let body = body.map(|body| result(method, body, revision)).map_err(|body| error(method, body));
    let marked =
        body.as_ref().ok().map(|body| body.get()).filter(|body| body.starts_with(FINISHED)).map(str::len);
    let mut response = Outgoing::from(Message::response(id, body));
    // It is cut from the encoded bytes, which end with the result and a brace, so that nothing is parsed.
    if let Some(length) = marked {
        let start = response.json.len() - 1 - length;
        response.json.drain(start + 1..start + FINISHED.len());
    }
    response
}

fn definition(definition: &RawValue, revision: Revision) -> Raw {
    edit(definition, |members| {
        let is_tool = members.contains_key("inputSchema");
        for (name, since) in LATER_MEMBERS {
            if revision < since && (is_tool || name != "annotations") {
                members.shift_remove(name);
            }
        }
        // A client that finds another kind of schema here refuses the whole list.
        let describes_object = |schema: &Raw| text(&read(schema), "type") == "object";
        members.retain(|name, value| name != "outputSchema" || describes_object(value));
        edit_member(members, "outputSchema", |schema| edit_member(schema, "properties", spell_out_booleans));
    })
}

/// A tool's result that needs no change, as nearly all do, is only searched.
fn result(method: &str, result: Raw, revision: Revision) -> Raw {
    let key = match method {
        method::TOOLS_CALL if may_be_too_new(&result, revision) => return tool_result(&result, revision),
        method::PROMPTS_GET => return edit(&result, |members| edit_messages(members, revision)),
        method::TOOLS_LIST => "tools",
        method::PROMPTS_LIST => "prompts",
        method::TEMPLATES_LIST => "resourceTemplates",
        method::RESOURCES_LIST => "resources",
        _ => return result,
    };
    let entries: Vec<Raw> =
        read::<Members>(&result).get(key).map(|entries| read(entries)).unwrap_or_default();
    let entries: Vec<Raw> = entries.iter().map(|entry| definition(entry, revision)).collect();
    json::raw(&IndexMap::from([(key, entries)]))
}

fn tool_result(result: &RawValue, revision: Revision) -> Raw {
    edit(result, |members| {
        let mut blocks: Vec<Raw> = members.get("content").map(|blocks| read(blocks)).unwrap_or_default();
        if let Some(value) = members.shift_remove("structuredContent") {
            let fits = revision >= V2025_06_18 && value.get().starts_with('{');
            if !fits && !blocks.iter().any(|block| text(&read(block), "type") == "text") {
                blocks.push(text_block(value.get()));
            }
            if revision >= V2025_06_18 {
                let value = if fits { value } else { json::raw(&Members::from([("result".into(), value)])) };
                members.insert("structuredContent".into(), value);
            }
        }
        let blocks: Vec<Raw> = blocks.into_iter().map(|one| block(one, revision)).collect();
        members.insert("content".into(), json::raw(&blocks));
    })
}

fn error(method: &str, error: RpcError) -> RpcError {
    match error.code {
        code::INVALID_PARAMS if method == method::RESOURCES_READ => {
            RpcError { code: code::RESOURCE_NOT_FOUND, ..error }
        }
        _ if error.is_modern() => RpcError { code: code::INVALID_REQUEST, ..error },
        _ => error,
    }
}

/// The parameters of a question, which becomes a request of its own.
pub(super) fn question(params: &RawValue, revision: Revision) -> Raw {
    edit(params, |members| {
        if text(members, "mode") == "url" {
            members.insert("elicitationId".into(), json::raw(&hostward_store::random_id()));
        }
        if revision < V2025_11_25 {
            members.shift_remove("mode");
            edit_messages(members, revision);
        }
    })
}

/// Admitted content is written without spaces, and inside a string these quotes would be escaped.
fn may_be_too_new(result: &RawValue, revision: Revision) -> bool {
    const STRUCTURED: &str = r#""structuredContent":"#;
    let json = result.get().as_bytes();
    let has = |needle: &str| memmem::find(json, needle.as_bytes()).is_some();
    if revision < V2025_06_18 {
        return has(STRUCTURED) || has(r#""type":"resource_link""#) || has(r#""type":"audio""#);
    }
    memmem::find_iter(json, STRUCTURED).any(|at| json.get(at + STRUCTURED.len()) != Some(&b'{'))
}

/// Gives each message of a prompt or a sampling request exactly one block, of a kind that `revision` has.
fn edit_messages(members: &mut Members, revision: Revision) {
    let Some(messages) = members.get_mut("messages") else { return };
    let mut single = Vec::new();
    for mut message in read::<Vec<Members>>(messages) {
        let content = message.shift_remove("content").unwrap_or_default();
        for one in if content.get().starts_with('[') { read(&content) } else { vec![content] } {
            message.insert("content".into(), block(one, revision));
            single.push(json::raw(&message));
        }
    }
    *messages = json::raw(&single);
}

fn block(block: Raw, revision: Revision) -> Raw {
    let members = read(&block);
    match text(&members, "type").as_str() {
        "resource_link" if revision < V2025_06_18 => {
            text_block(&format!("{}: {}", text(&members, "name"), text(&members, "uri")))
        }
        "audio" if revision < V2025_03_26 => {
            text_block(&format!("[hostward] Audio was left out, because MCP {revision} cannot carry it."))
        }
        _ => block,
    }
}

/// Before 2026-07-28 the schema of each top-level property had to be an object. Pins see to input schemas.
fn spell_out_booleans(properties: &mut Members) {
    for schema in properties.values_mut() {
        match schema.get() {
            "true" => *schema = json::raw(&json!({})),
            "false" => *schema = json::raw(&json!({ "not": {} })),
            _ => {}
        }
    }
}

fn text_block(text: &str) -> Raw {
    json::raw(&json!({ "type": "text", "text": text }))
}

fn text(members: &Members, name: &str) -> String {
    members.get(name).map(|value| read(value)).unwrap_or_default()
}

fn read<T: DeserializeOwned + Default>(json: &RawValue) -> T {
    serde_json::from_str(json.get()).unwrap_or_default()
}

fn edit(object: &RawValue, change: impl FnOnce(&mut Members)) -> Raw {
    let mut members = read(object);
    change(&mut members);
    json::raw(&members)
}

fn edit_member(members: &mut Members, name: &str, change: impl FnOnce(&mut Members)) {
    if let Some(object) = members.get_mut(name) {
        *object = edit(object, change);
    }
}
