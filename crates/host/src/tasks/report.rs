//! A task as its server reports it, and what of that a caller gets.

use hostward_load::offload;
use hostward_wire::RpcError;
use hostward_wire::json::{Object, Raw, RawValue};
use serde::{Deserialize, Serialize};

use crate::Released;
use crate::audit::AuditEntry;
use crate::call::{Call, Input, admit_tool_result, unconfirmed};
use crate::refusal::{Flow, Stop};
use crate::released::TaskFields;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Report {
    pub(crate) task_id: String,
    pub(super) status: TaskState,
    status_message: Option<String>,
    created_at: Option<String>,
    last_updated_at: Option<String>,
    ttl_ms: Option<u64>,
    pub(super) poll_interval_ms: Option<u64>,
    pub(super) result: Option<Raw>,
    pub(super) error: Option<RpcError>,
    #[serde(default)]
    pub(super) input_requests: Object,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TaskState {
    Working,
    InputRequired,
    Completed,
    Failed,
    Cancelled,
}

/// How a report is put to one caller.
pub(super) struct Rendering<'a> {
    /// The caller's id for the task.
    pub(super) id: &'a str,
    /// A notification has none.
    pub(super) result_type: Option<&'static str>,
    /// The task is a write that `verify` did not confirm.
    pub(super) unverified: bool,
}

impl Report {
    pub(crate) fn parse(raw: &RawValue) -> Flow<Self> {
        serde_json::from_str(raw.get())
            .map_err(|_| Stop::failed("The server's report of the task is malformed."))
    }

    /// Admits each part as the tool's own reply would have been.
    pub(super) async fn release(
        &self,
        call: &mut Call,
        input: &Input,
        Rendering { id, result_type, unverified }: Rendering<'_>,
        entry: &mut AuditEntry,
    ) -> Flow<Released> {
        call.weigh(self.result.as_ref().map_or(0, |result| result.get().len())).await;
        offload::above(offload::PARSE, self.status_message.as_ref().map_or(0, String::len)).await;
        let source = call.source(input, entry);
        let message = self
            .status_message
            .as_deref()
            .and_then(|text| Some((source.admit(|it| it.task_status(text))?, text)));
        let result =
            self.result.as_ref().filter(|_| self.status == TaskState::Completed).zip(call.subject.tool());
        let result = result.map(|(result, tool)| {
            let admitted = source.admit(|admission| admit_tool_result(admission, tool, result));
            (if unverified { unconfirmed(admitted, entry.call()) } else { admitted }, result.get())
        });
        let error = self.error.as_ref().filter(|_| self.status == TaskState::Failed);
        let error = error.map(|error| (source.admit(|admission| admission.error(error)), &*error.message));
        let asked =
            self.input_requests.iter().filter(|_| self.status == TaskState::InputRequired).enumerate();
        let asked =
            asked.map(|(at, (key, request))| source.question(at, key, request, call.caller.capabilities));
        let asked = asked.collect::<Flow<Vec<_>>>()?;

        // A date is free text until it has been parsed.
        let now = call.host.now().try_into().unwrap_or_default();
        let date = |text: &Option<String>| text.as_ref().and_then(|text| text.parse().ok()).unwrap_or(now);
        let mut fields = TaskFields {
            id,
            result_type,
            status: self.status,
            created: date(&self.created_at),
            updated: date(&self.last_updated_at),
            ttl_ms: self.ttl_ms,
            poll_interval_ms: self.poll_interval_ms,
            message: None,
            result: None,
            error: None,
            questions: Vec::new(),
        };
        for (part, field) in
            [(message, &mut fields.message), (result, &mut fields.result), (error, &mut fields.error)]
        {
            if let Some((admitted, original)) = part {
                entry.released(field.insert(call.release(admitted).await?), original).await;
            }
        }
        for (key, question) in asked {
            let question = call.release(question).await?;
            entry.released(&question, "").await;
            fields.questions.push((key, question));
        }
        Ok(Released::task(&fields))
    }
}
