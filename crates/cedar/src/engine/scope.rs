//! What in the catalog a policy names and covers.

use cedar_policy::{ActionConstraint, EntityUid, Policy, ResourceConstraint};
use hostward_rules::Catalog;
use hostward_rules::suggest::nearest;
use serde_json::{Map, Value, json};

use super::error::Fault;
use super::model::Type;

/// A misspelt server, tool or prompt would leave a `forbid` that forbids nothing.
pub(crate) fn check_name(uid: &EntityUid, catalog: &Catalog) -> Result<(), Fault> {
    let Some((kind, server, name)) = split(uid) else { return Ok(()) };
    let id = uid.id().unescaped();
    let missing = |what: String, word, known: Vec<&str>, otherwise: &str| {
        let help =
            nearest(word, known).map_or(otherwise.to_owned(), |near| format!("did you mean `{near}`?"));
        Err(Fault::new(what, help).at(id))
    };
    if kind != Type::Server && name.is_empty() {
        let help = format!("write {}::\"SERVER/NAME\", with the server's own name for it", kind.name());
        return Err(Fault::new(format!("`{id}` does not name a server and something on it"), help).at(id));
    }
    let Some(offered) = catalog.servers().get(server) else {
        if is_unavailable(server, catalog) {
            return Ok(());
        }
        let known = catalog.servers().keys().map(|name| name.as_str()).collect();
        return missing(
            format!("the config has no server `{server}`"),
            server,
            known,
            "use a name under [servers]",
        );
    };
    let (what, known): (_, Vec<_>) = match kind {
        Type::Tool => ("tool", offered.tools.keys().map(String::as_str).collect()),
        Type::Prompt => ("prompt", offered.definitions.prompts.keys().map(String::as_str).collect()),
        _ => return Ok(()),
    };
    if known.contains(&name) {
        return Ok(());
    }
    let otherwise = "use the server's own name for it, without the prefix, or run `hostward pin`";
    missing(format!("`{server}` has no pinned {what} `{name}`"), name, known, otherwise)
}

/// Whether the policy's scope is within a server that is configured but offers nothing.
pub(crate) fn is_dormant(policy: &Policy, catalog: &Catalog) -> bool {
    match policy.resource_constraint() {
        ResourceConstraint::Eq(uid) | ResourceConstraint::In(uid) | ResourceConstraint::IsIn(_, uid) => {
            split(&uid).is_some_and(|(_, server, _)| is_unavailable(server, catalog))
        }
        ResourceConstraint::Any | ResourceConstraint::Is(_) => false,
    }
}

/// The JSON Schema of the arguments of everything that the policy's scope covers.
pub(crate) fn argument_schemas(policy: &Policy, catalog: &Catalog) -> Vec<Value> {
    let (actions, resources) = (policy.action_constraint(), policy.resource_constraint());
    let covers = |kind: Type, server: &str, name: &str| {
        let within = |uid: &EntityUid| *uid == Type::Server.uid(server) || *uid == kind.on(server, name);
        let acts = match &actions {
            ActionConstraint::Any => true,
            ActionConstraint::Eq(action) => *action == kind.action(),
            ActionConstraint::In(listed) => listed.contains(&kind.action()),
        };
        acts && match &resources {
            ResourceConstraint::Any => true,
            ResourceConstraint::Is(wanted) => wanted == kind.name(),
            ResourceConstraint::Eq(uid) | ResourceConstraint::In(uid) => within(uid),
            ResourceConstraint::IsIn(wanted, uid) => wanted == kind.name() && within(uid),
        }
    };
    let mut schemas = Vec::new();
    for (server, offered) in catalog.servers() {
        let server = server.as_str();
        let tools = offered.tools.iter().filter(|(name, _)| covers(Type::Tool, server, name));
        schemas.extend(tools.map(|(_, tool)| tool.pinned.input_schema().as_value().clone()));
        let prompts =
            offered.definitions.prompts.iter().filter(|(name, _)| covers(Type::Prompt, server, name));
        schemas.extend(prompts.map(|(_, prompt)| prompt_schema(prompt)));
        if covers(Type::Resource, server, "") {
            schemas.push(json!({}));
        }
    }
    schemas
}

/// A prompt's arguments are strings, and nothing makes a caller give the required ones.
fn prompt_schema(prompt: &Map<String, Value>) -> Value {
    let arguments = prompt.get("arguments").and_then(Value::as_array).into_iter().flatten();
    let names = arguments.filter_map(|argument| argument["name"].as_str());
    json!({ "properties": names.map(|name| (name.to_owned(), json!({ "type": "string" }))).collect::<Map<_, _>>() })
}

fn is_unavailable(name: &str, catalog: &Catalog) -> bool {
    catalog.unavailable().iter().any(|(server, _)| server.name.as_str() == name)
}

/// The type, server and own name of a server or of something on one.
fn split(uid: &EntityUid) -> Option<(Type, &str, &str)> {
    let kinds = [Type::Server, Type::Tool, Type::Resource, Type::Prompt];
    let kind = kinds.into_iter().find(|kind| kind.name() == uid.type_name())?;
    let id = uid.id().unescaped();
    let (server, name) = id.split_once('/').filter(|_| kind != Type::Server).unwrap_or((id, ""));
    Some((kind, server, name))
}
