//! The validate step: checking the arguments against the pinned schema, and the live definition against its pin.

use hostward_judge::Action;
use hostward_rules::Arguments;
use hostward_rules::catalog::OfferedTool;
use hostward_rules::pins::{Change, Kind};
use hostward_wire::json;

use super::{Call, Input, Subject};
use crate::audit::AuditEntry;
use crate::details;
use crate::refusal::{Flow, Refusal};
use crate::upstream::Live;

/// A definition that is still in service.
#[derive(Clone, Copy)]
pub(super) struct PinCheck {
    /// The connection on which it was compared.
    pub(super) generation: u64,
    /// Whether its description has changed.
    pub(super) drifted: bool,
}

pub(crate) fn validate(call: &Call, input: &Input, entry: &mut AuditEntry) -> Flow<()> {
    let (snapshot, arguments) = (&call.snapshot, input.arguments.as_value());
    let canonical = json::canonical(arguments);
    entry.argument_bytes = canonical.len();
    entry.record.arguments_hash = Some(call.host.store().keys().hash("arguments", &[canonical.as_bytes()]));
    if snapshot.config.audit.payloads
        && !snapshot.masker_for(&call.subject.server().name).contains_secret(arguments)
    {
        entry.record.payloads.get_or_insert_default().arguments = Some(canonical);
    }
    let tool = call.subject.tool().filter(|_| matches!(input.action, Action::Call | Action::Resume));
    if let Some(tool) = tool {
        entry.record.details =
            details::of_call(&tool.rule, &input.arguments, snapshot.masker_for(&tool.rule.server));
    }
    tool.map_or(Ok(()), |tool| against_schema(tool, &input.arguments))
}

pub(super) fn against_schema(tool: &OfferedTool, arguments: &Arguments) -> Flow<()> {
    tool.validate(arguments).map_err(|violations| Refusal::Schema(violations.to_string()).into())
}

/// Starts the server if need be.
pub(super) async fn against_pin(call: &Call) -> Flow<PinCheck> {
    let live = call.upstream.live(&call.host, &call.snapshot, call.subject.server()).await?;
    Ok(compare(&call.subject, &live)?)
}

pub(super) fn compare(subject: &Subject, live: &Live) -> Result<PinCheck, Refusal> {
    let change = match subject {
        Subject::Tool(tool) => live.change(Kind::Tool, &tool.rule.name),
        Subject::Prompt { prompt, .. } => live.change(Kind::Prompt, &prompt.upstream_name),
        Subject::Resource { .. } | Subject::Template { .. } => Change::Same,
    };
    if change.in_service() {
        return Ok(PinCheck { generation: live.handshake.generation, drifted: change == Change::Prose });
    }
    let (name, server) = (subject.name().to_owned(), subject.server().name.clone());
    Err(if change == Change::Vanished {
        Refusal::Vanished { name, server }
    } else {
        Refusal::Drift { name, server }
    })
}
