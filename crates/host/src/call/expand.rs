//! The expand step: making the arguments what will be sent.

use std::collections::BTreeMap;
use std::sync::Arc;

use hostward_content::handle::{self, ExpandError};
use hostward_judge::{Action, Handles};
use hostward_load::offload;
use hostward_rules::Arguments;
use hostward_rules::catalog::OfferedTool;
use serde_json::Value;

use super::{Call, Input, Resumed, bind};
use crate::refusal::{Flow, Refusal};

/// Replaces handles by their text, fills `bind` arguments, and adds this round's answers.
pub(super) async fn expand(call: &Call, mut arguments: Arguments, resumed: &Resumed) -> Flow<Input> {
    let mut handles = None;
    if let Some(tool) = call.subject.tool() {
        handles = expand_handles(call, tool, &mut arguments).await?;
        if !tool.rule.contract.bind.is_empty() {
            Box::pin(bind::fill(call, tool, &mut arguments, resumed.round())).await?;
        }
    }
    let action = if resumed.round().is_some() { Action::Resume } else { Action::Call };
    Ok(Input { action, arguments: Arc::new(arguments), handles, answers: resumed.answers() })
}

/// Only targets and content take handles. `None` if there was none.
async fn expand_handles(call: &Call, tool: &OfferedTool, arguments: &mut Arguments) -> Flow<Option<Handles>> {
    let (mut holders, mut handles) = (Vec::new(), BTreeMap::new());
    let (mut room, mut expanded) = (call.snapshot.config.limits.max_message, 0);
    let mut share = call.expanded_share.lock().take();
    for (name, value) in arguments.iter() {
        let mut ids = Vec::new();
        find_handles(value, &mut ids);
        if ids.is_empty() {
            continue;
        }
        if !tool.rule.contract.takes_handles(name) {
            // Sent as it is, the reference would be saved in place of the text that it stands for.
            if !tool.rule.is_read() {
                return Err(Refusal::MisplacedHandle.into());
            }
            continue;
        }
        for id in ids {
            if !handles.contains_key(id) {
                handles.insert(id.to_owned(), call.context.handle(id).await?.ok_or(Refusal::UnknownHandle)?);
            }
            expanded += handles.get(id).map_or(0, |handle| handle.text.len());
            // Before the next is fetched, since a short call can name thousands of long texts.
            if expanded > room {
                return Err(Refusal::TooLargeExpanded.into());
            }
            call.charge_expansion(&mut share, expanded).await?;
        }
        holders.push(name.clone());
    }
    if handles.is_empty() {
        return Ok(None);
    }
    if handles.values().any(|handle| handle.reveal_only) {
        return Err(Refusal::RevealOnly.into());
    }
    *call.expanded_share.lock() = share;
    offload::above(offload::PARSE, expanded).await;
    call.weigh_arguments(expanded).await;
    for name in holders {
        let Some(value) = arguments.get_mut(&name) else { continue };
        replace_handles(value, &mut room, &handles).map_err(|error| match error {
            ExpandError::Unknown(_) => Refusal::UnknownHandle,
            ExpandError::TooLarge(_) => Refusal::TooLargeExpanded,
        })?;
    }
    let confidential = handles.into_values().filter(|handle| handle.secret);
    Ok(Some(Handles { secret_sources: confidential.map(|handle| handle.server).collect() }))
}

/// Recursion is bounded by the depth at which arguments are parsed.
fn find_handles<'v>(value: &'v Value, ids: &mut Vec<&'v str>) {
    match value {
        Value::String(text) => ids.extend(handle::find(text)),
        Value::Array(items) => items.iter().for_each(|item| find_handles(item, ids)),
        Value::Object(members) => members.values().for_each(|member| find_handles(member, ids)),
        _ => {}
    }
}

fn replace_handles(
    value: &mut Value,
    room: &mut usize,
    handles: &BTreeMap<String, handle::Handle>,
) -> Result<(), ExpandError> {
    match value {
        Value::String(text) => {
            *text = handle::expand(text, *room, |id| handles.get(id).map(|found| &*found.text))?.into_owned();
            *room = room.saturating_sub(text.len());
            Ok(())
        }
        Value::Array(items) => items.iter_mut().try_for_each(|item| replace_handles(item, room, handles)),
        Value::Object(members) => {
            members.values_mut().try_for_each(|member| replace_handles(member, room, handles))
        }
        _ => Ok(()),
    }
}
