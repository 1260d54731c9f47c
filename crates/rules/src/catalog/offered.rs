//! Definitions as clients see them: the pinned ones, renamed and with the operator's changes.

use std::sync::{Arc, OnceLock};

use hostward_wire::header::ParamHeaders;
use hostward_wire::json::{self, Object, Raw, RawValue};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::names::{Claim, name_for};
use crate::arguments::{ArgumentError, Arguments, Parameters};
use crate::config::{Access, PromptRule, Server, ToolRule};
use crate::pins::{Kind, Tool};
use crate::schema::{Schema, Violations, applied_to_root, repair, strip_keywords};

/// One tool, with all that a call needs.
#[derive(Debug)]
pub struct OfferedTool {
    /// The name that clients call.
    pub name: String,
    /// Where calls go.
    pub server: Arc<Server>,
    /// What the config says about it. `rule.name` is the server's name for it.
    pub rule: ToolRule,
    /// What the server said about it.
    pub pinned: Arc<Tool>,
    /// Its entry in `tools/list`.
    pub definition: Raw,
    /// The arguments that travel in headers as well.
    pub headers: ParamHeaders,
    /// The pinned input schema, less the need for what the host fills.
    input: Arc<Schema>,
    parameters: Parameters,
    digest: OnceLock<[u8; 32]>,
}

/// One prompt.
#[derive(Debug)]
pub struct OfferedPrompt {
    /// The name that clients ask for.
    pub name: String,
    /// The server's name for it.
    pub upstream_name: String,
    /// Where requests go.
    pub server: Arc<Server>,
    /// The rule that opens it; `None` while it is closed.
    pub rule: Option<PromptRule>,
    /// Its entry in `prompts/list`.
    pub definition: Raw,
}

/// One resource template that some open pattern overlaps.
#[derive(Debug)]
pub struct OfferedTemplate {
    /// Its `uriTemplate`, which is left alone.
    pub uri_template: String,
    /// The server that lists it.
    pub server: Arc<Server>,
    /// Its entry in `resources/templates/list`.
    pub definition: Raw,
}

impl OfferedTool {
    pub(super) fn new(server: &Arc<Server>, pinned: &Arc<Tool>, no_prefix: bool) -> Self {
        let rule = server.tool(pinned.name());
        let name = name_for(server, pinned.name(), no_prefix);
        let mut definition = pinned.to_value();
        definition["name"] = name.as_str().into();
        if let Some(description) = &rule.description {
            definition["description"] = description.as_str().into();
        }
        // A model's API refuses a whole request for one invalid schema.
        repair(&mut definition["inputSchema"]);
        if pinned.output_schema().is_some() {
            repair(&mut definition["outputSchema"]);
        } else if let Some(fields) = definition.as_object_mut() {
            fields.shift_remove("outputSchema");
        }
        if let Some(projection) = &rule.boundary.projection {
            definition["outputSchema"] = projection.output_schema().clone();
        }
        let schema = &mut definition["inputSchema"];
        let input = match rule.contract.host_filled().next() {
            Some(_) => Arc::new(Schema::new(make_optional(schema, &rule).clone())),
            None => Arc::clone(pinned.input_schema()),
        };
        describe_parameters(schema, &rule);
        // Only a stdio server's tool can have invalid annotations, and an HTTP client would drop it for them.
        let headers = ParamHeaders::from_schema(schema).unwrap_or_else(|_| {
            strip_keywords(schema, &|keyword, _| keyword == "x-mcp-header");
            ParamHeaders::default()
        });
        let parameters =
            pinned.input_schema().parameters().into_iter().chain(rule.named_arguments()).collect();
        let (server, pinned, definition) = (Arc::clone(server), Arc::clone(pinned), json::raw(&definition));
        Self { name, server, rule, pinned, definition, headers, input, parameters, digest: OnceLock::new() }
    }

    /// Whether a client that was served with or without prefixes knows it as `name`.
    pub fn answers_to(&self, name: &str) -> bool {
        [true, false].into_iter().any(|no_prefix| name_for(&self.server, &self.rule.name, no_prefix) == name)
    }

    /// Parses a call's arguments, knowing the names that this tool's schema and rule use.
    pub fn parse_arguments(&self, raw: Option<&RawValue>) -> Result<Arguments, ArgumentError> {
        Arguments::parse(raw, &self.parameters)
    }

    /// Checks arguments against the pinned schema. Those that the host fills may be absent.
    pub fn validate(&self, arguments: &Arguments) -> Result<(), Violations> {
        self.input.validate(arguments.as_value())
    }

    /// Whether [`Self::validate`] is short for arguments of this many bytes.
    pub fn validates_quickly(&self, bytes: usize) -> bool {
        self.input.is_quick(bytes)
    }

    /// SHA-256 of the pinned definition, to bind an approval to it.
    pub fn digest(&self) -> &[u8; 32] {
        self.digest.get_or_init(|| Sha256::digest(json::canonical(&self.pinned.to_value())).into())
    }
}

impl OfferedPrompt {
    pub(super) fn new(server: &Arc<Server>, upstream_name: &str, pinned: &Object, no_prefix: bool) -> Self {
        let name = name_for(server, upstream_name, no_prefix);
        let mut definition = pinned.clone();
        definition.insert("name".into(), name.as_str().into());
        Self {
            name,
            upstream_name: upstream_name.to_owned(),
            server: Arc::clone(server),
            rule: server.prompt(upstream_name).cloned(),
            definition: json::raw(&definition),
        }
    }
}

impl Claim for OfferedTool {
    const KIND: Kind = Kind::Tool;

    fn name(&self) -> &str {
        &self.name
    }

    fn server(&self) -> &Server {
        &self.server
    }

    fn is_open(&self) -> bool {
        self.rule.access != Access::Deny
    }
}

impl Claim for OfferedPrompt {
    const KIND: Kind = Kind::Prompt;

    fn name(&self) -> &str {
        &self.name
    }

    fn server(&self) -> &Server {
        &self.server
    }

    fn is_open(&self) -> bool {
        self.rule.is_some()
    }
}

fn make_optional<'a>(schema: &'a mut Value, rule: &ToolRule) -> &'a Value {
    for at in applied_to_root(schema) {
        if let Some(Value::Array(required)) = schema.pointer_mut(&format!("{at}/required")) {
            required.retain(|name| !rule.contract.host_filled().any(|filled| name == filled));
            // Draft 4 does not allow an empty list.
            if required.is_empty() {
                schema
                    .pointer_mut(&at)
                    .and_then(Value::as_object_mut)
                    .map(|part| part.shift_remove("required"));
            }
        }
    }
    schema
}

fn describe_parameters(schema: &mut Value, rule: &ToolRule) {
    if rule.params.is_empty() {
        return;
    }
    for at in applied_to_root(schema) {
        let Some(properties) = schema.pointer_mut(&format!("{at}/properties")) else { continue };
        for (name, description) in &rule.params {
            if let Some(Value::Object(parameter)) = properties.get_mut(name) {
                parameter.insert("description".into(), description.as_str().into());
            }
        }
    }
}
