//! Every message that the host writes itself. Each takes typed parts, so none can carry a server's JSON unadmitted.

use hostward_content::{Decision, Label, handle};
use hostward_present::grant::ONCE;
use hostward_rules::ServerName;
use hostward_store::{Question, Remember};
use hostward_wire::json::{self, Raw};
use hostward_wire::{Id, LogLevel, Revision, RpcError, code, meta, method};
use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};
use serde_json::{Value, json};

use super::Released;
use crate::refusal::{Invalid, Stop};
use crate::tasks::TaskState;
use crate::{Caller, View};

/// A task as a caller sees it. Whatever a server wrote has been released already.
pub(crate) struct TaskFields<'a> {
    pub(crate) id: &'a str,
    /// A notification has none.
    pub(crate) result_type: Option<&'static str>,
    pub(crate) status: TaskState,
    pub(crate) created: jiff::Timestamp,
    pub(crate) updated: jiff::Timestamp,
    pub(crate) ttl_ms: Option<u64>,
    pub(crate) poll_interval_ms: Option<u64>,
    pub(crate) message: Option<Released>,
    pub(crate) result: Option<Released>,
    pub(crate) error: Option<Released>,
    pub(crate) questions: Vec<(String, Released)>,
}

impl Released {
    /// The empty result, or empty parameters.
    pub fn empty() -> Self {
        Self::worded(&json!({}))
    }

    /// The result of the `subscriptions/listen` request with this id.
    pub fn end_of_listen(id: &Id) -> Self {
        Self::worded(&json!({ "resultType": "complete", "_meta": { meta::SUBSCRIPTION_ID: id } }))
    }

    pub(crate) fn acknowledgement() -> Self {
        Self::worded(&json!({ "resultType": "complete" }))
    }

    pub(crate) fn no_completions() -> Self {
        Self::worded(&json!({ "resultType": "complete", "completion": { "values": [] } }))
    }

    /// `uri` is one that the caller itself subscribed to.
    pub(crate) fn resource_updated(uri: &str) -> Self {
        Self::worded(&json!({ "uri": uri }))
    }

    /// A tool call gets a result that its model can act on. Other methods have only JSON-RPC errors.
    pub(crate) fn stopped(stop: &Stop, sentence: String, is_tool_call: bool, call: &str) -> Self {
        let error = |code| RpcError::new(code, sentence.clone());
        match stop {
            Stop::Refused(refusal) => {
                let decision =
                    Decision { outcome: refusal.outcome(), rule: refusal.rule(), call: call.to_owned() };
                let meta = json!({ meta::DECISION: decision });
                let refusal = match is_tool_call {
                    true => Self::tool_result(&sentence, true, Some(meta)),
                    false => Self::rpc_error(error(code::INVALID_PARAMS).with_data(&meta)),
                };
                Self { decision: Some(decision), ..refusal }
            }
            Stop::Invalid(invalid) => Self::rpc_error(match &**invalid {
                Invalid::Capability { needs, .. } => {
                    error(code::MISSING_CAPABILITY).with_data(&json!({ "requiredCapabilities": needs }))
                }
                Invalid::ClosedResource { uri, .. } | Invalid::AmbiguousResource { uri, .. } => {
                    error(code::INVALID_PARAMS).with_data(&json!({ "uri": uri }))
                }
                _ => error(code::INVALID_PARAMS),
            }),
            _ if is_tool_call => Self::tool_result(&sentence, true, None),
            _ => Self::rpc_error(error(code::INTERNAL_ERROR)),
        }
    }

    /// The task that owned a write ended early, as when its runtime is shut down.
    pub(crate) fn write_abandoned() -> Self {
        let sentence =
            "Hostward stopped during this call, so it may have run. See `hostward operations list`.";
        Self::tool_result(sentence, true, None)
    }

    /// A write whose reply was lost, and that `verify` found. Only an error may lack the structured result that a
    /// tool's schema promises.
    pub(crate) fn confirmed(promises_structure: bool) -> Self {
        let sentence = "[hostward] The server's reply was lost, but reading back shows that the call took effect. \
                        Do not repeat it.";
        Self::tool_result(sentence, promises_structure, None)
    }

    /// The elicitation that puts a held call to a client's user.
    pub(crate) fn approval_form(question: &Question) -> Self {
        let title = if question.offers.is_empty() { "Approve this call, once" } else { "Approve this call" };
        // Claude Code cuts the message short, and shows one line of each description.
        let help = format!("Rule `{}`. `hostward approvals list` shows the whole call.", question.rule);
        let mut fields = json!({ "approve": { "type": "boolean", "title": title, "description": help, "default": false } });
        if !question.offers.is_empty() {
            let offers = question.offers.iter().map(|offer| (offer.remember, offer.label.as_str()));
            let (choices, labels): (Vec<_>, Vec<_>) =
                [(Remember::Once, ONCE)].into_iter().chain(offers).unzip();
            // `enumNames` is the one way to label choices that every revision with forms has.
            fields["remember"] = json!({
                "type": "string", "title": "Remember", "enum": choices, "enumNames": labels, "default": Remember::Once,
                "description": "All but Once waive the guarantee: later calls run without asking. `hostward approvals grants` \
                                lists what is remembered.",
            });
        }
        Self::form(&hostward_present::question::describe_for_form(question), "approve", &fields)
    }

    /// Tells a caller at once that its call waits in the queue: as progress, or else as a log message.
    pub(crate) fn held(caller: &Caller, approval: &str) -> Option<(&'static str, Self)> {
        let message = format!(
            "Hostward is holding this call for your answer. In a terminal, read it with `hostward approvals list`, \
             then run `hostward approvals approve {approval}`."
        );
        if let Some(token) = &caller.progress_token {
            let params = json!({ meta::PROGRESS_TOKEN: token, "progress": 0, "message": message });
            return Some((method::PROGRESS, Self::worded(&params)));
        }
        let params = json!({ "level": LogLevel::Warning, "logger": "hostward", "data": message });
        caller
            .log_level
            .filter(|level| *level <= LogLevel::Warning)
            .map(|_| (method::LOG, Self::worded(&params)))
    }

    pub(crate) fn login_link(server: &ServerName, url: &str) -> Self {
        let message = format!("Hostward: log in to connect your own account on \"{server}\".");
        let params = json!({ "mode": "url", "message": message, "url": url });
        Self::worded(&json!({ "method": method::ELICIT, "params": params }))
    }

    pub(crate) fn login_code_form(server: &ServerName, is_retry: bool) -> Self {
        let preface = if is_retry { "that code is wrong or has expired. Again, " } else { "" };
        let message = format!(
            "{preface}type the code that your browser shows once you have logged in to \"{server}\"."
        );
        Self::form(&message, "code", &json!({ "code": { "type": "string", "title": "Confirmation code" } }))
    }

    /// Questions under the host's keys, and the sealed state that their answers must come back with.
    pub(crate) fn input_required(questions: &[(String, Self)], state: &str) -> Self {
        let mut result = json!({ "resultType": "input_required" });
        for (key, question) in questions {
            result["inputRequests"][key] = question.to_value();
        }
        result["requestState"] = state.into();
        Self::worded(&result)
    }

    pub(crate) fn task(fields: &TaskFields<'_>) -> Self {
        let mut task = json!({
            "taskId": fields.id, "status": fields.status, "ttlMs": fields.ttl_ms,
            "createdAt": fields.created.to_string(), "lastUpdatedAt": fields.updated.to_string(),
        });
        let optional = [
            ("resultType", fields.result_type.map(Value::from)),
            ("pollIntervalMs", fields.poll_interval_ms.map(Value::from)),
            ("statusMessage", fields.message.as_ref().map(Self::to_value)),
            ("result", fields.result.as_ref().map(Self::to_value)),
            ("error", fields.error.as_ref().map(Self::to_value)),
        ];
        for (key, value) in optional.into_iter().filter_map(|(key, value)| Some((key, value?))) {
            task[key] = value;
        }
        for (key, question) in &fields.questions {
            task["inputRequests"][key] = question.to_value();
        }
        Self::worded(&task)
    }

    fn to_value(&self) -> Value {
        self.body().map_or_else(|error| json!(error), |body| json!(body))
    }

    fn form(message: &str, required: &str, fields: &Value) -> Self {
        Self::worded(&json!({ "method": method::ELICIT, "params": {
            "message": format!("Hostward: {message}"),
            "requestedSchema": { "type": "object", "properties": fields, "required": [required] },
        }}))
    }

    fn tool_result(sentence: &str, is_error: bool, meta: Option<Value>) -> Self {
        let mut result =
            json!({ "resultType": "complete", "content": [{ "type": "text", "text": sentence }] });
        if is_error {
            result["isError"] = true.into();
        }
        if let Some(meta) = meta {
            result["_meta"] = meta;
        }
        Self { is_error, ..Self::worded(&result) }
    }

    fn rpc_error(error: RpcError) -> Self {
        Self { body: Err(error), is_error: true, ..Self::empty() }
    }

    fn worded(json: &impl Serialize) -> Self {
        let body = json::raw(json);
        let label = Label { bytes_after: body.get().len(), ..Label::default() };
        Self {
            body: Ok(body),
            is_error: false,
            label,
            tokens: Vec::new(),
            server: None,
            withheld: None,
            decision: None,
        }
    }
}

/// The definitions in these were pinned by the operator, or taint every context.
impl View {
    /// The result of `tools/list`, with `hostward__reveal` last if there is any server to make a handle.
    pub fn list_tools(&self) -> Released {
        let reveal = self.has_servers().then(|| json::raw(&handle::reveal_tool()));
        Released::worded(&Page("tools", self.tools().map(|tool| &tool.definition).chain(&reveal).collect()))
    }

    /// The result of `prompts/list`.
    pub fn list_prompts(&self) -> Released {
        Released::worded(&Page("prompts", self.prompts().map(|prompt| &prompt.definition).collect()))
    }

    /// The result of `resources/templates/list`.
    pub fn list_templates(&self) -> Released {
        Released::worded(&Page("resourceTemplates", self.templates().map(|it| &it.definition).collect()))
    }

    /// The result of `server/discover`.
    pub fn discovery(&self) -> Released {
        let mut result = json!({
            "resultType": "complete",
            "supportedVersions": [Revision::MODERN],
            "ttlMs": 0,
            "cacheScope": "private",
            "_meta": { meta::SERVER_INFO: identity() },
        });
        if self.offers().tasks {
            result["capabilities"]["extensions"][meta::TASKS_EXTENSION] = json!({});
        }
        self.with_capabilities(result)
    }

    /// The result of `initialize`.
    pub fn initialized(&self, revision: Revision) -> Released {
        self.with_capabilities(json!({ "protocolVersion": revision, "serverInfo": identity() }))
    }

    /// A client learns the capabilities once, and the next reload may fill a list that is empty now.
    fn with_capabilities(&self, mut result: Value) -> Released {
        let capabilities = &mut result["capabilities"];
        capabilities["tools"] = json!({ "listChanged": true });
        capabilities["prompts"] = json!({ "listChanged": true });
        capabilities["resources"] = json!({ "listChanged": true, "subscribe": true });
        capabilities["completions"] = json!({});
        capabilities["logging"] = json!({});
        if let Some(instructions) = self.instructions() {
            result["instructions"] = instructions.into();
        }
        Released::worded(&result)
    }
}

fn identity() -> Value {
    json!({ "name": "hostward", "version": env!("CARGO_PKG_VERSION") })
}

/// One page with everything, since not every client follows a cursor. It is the caller's own, and may change
/// with the next edit of the config, so nobody should cache it.
struct Page<'a>(&'a str, Vec<&'a Raw>);

impl Serialize for Page<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut page = serializer.serialize_map(None)?;
        page.serialize_entry("resultType", "complete")?;
        page.serialize_entry(self.0, &self.1)?;
        page.serialize_entry("ttlMs", &0)?;
        page.serialize_entry("cacheScope", "private")?;
        page.end()
    }
}
