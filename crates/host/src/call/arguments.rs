//! Making the arguments what will be sent, and checking them.

use std::collections::BTreeMap;

use hostward_content::handle::{self, ExpandError};
use hostward_content::{Carried, Masker};
use hostward_rules::config::Bind;
use hostward_rules::decide::Reason;
use hostward_store::Digest;
use hostward_wire::json::{self, Object};
use serde_json::Value;

use super::{Call, Continuation, Flow, Stop, Trail, Waiting};
use crate::files;

impl Call {
    /// Replaces each handle in a target or content argument by its text.
    pub(super) async fn expand_handles(&mut self) -> Flow<()> {
        let Some(tool) = self.subject.tool() else { return Ok(()) };
        let (mut holders, mut handles) = (Vec::new(), BTreeMap::new());
        for (name, value) in self.arguments.iter() {
            let mut ids = Vec::new();
            find_handles(value, &mut ids);
            if ids.is_empty() {
                continue;
            }
            if !tool.rule.contract.takes_handles(name) {
                // Sent as it is, the reference would be saved in place of the text that it stands for.
                if self.subject.is_write() {
                    return Err(refusal("handle", MISPLACED));
                }
                continue;
            }
            for id in ids {
                if !handles.contains_key(id) {
                    let found = self.memory.handle(id).await?.ok_or_else(|| refusal("handle", UNKNOWN))?;
                    handles.insert(id.to_owned(), found);
                }
            }
            holders.push(name.clone());
        }
        if handles.is_empty() {
            return Ok(());
        }
        let mut room = self.snapshot.config.limits.max_message;
        for name in holders {
            let Some(value) = self.arguments.get_mut(&name) else { continue };
            expand(value, &mut room, &handles).map_err(|error| match error {
                ExpandError::Unknown(_) => refusal("handle", UNKNOWN),
                ExpandError::TooLarge(_) => {
                    refusal("max_message", "with its handles expanded, the call is too large")
                }
            })?;
        }
        let confidential = handles.into_values().filter(|handle| handle.secret);
        self.secret_handles = confidential.map(|handle| handle.server).collect();
        self.carried = Some(Carried { secret: !self.secret_handles.is_empty() });
        Ok(())
    }

    /// Fills the `bind` arguments from this context's reads. A call that was already sent keeps its values.
    pub(super) async fn fill_bound(&mut self, earlier: Option<&Continuation>) -> Flow<()> {
        let Some(tool) = self.subject.tool().filter(|tool| !tool.rule.contract.bind.is_empty()).cloned()
        else {
            return Ok(());
        };
        // So that a missing or forbidden argument is reported as such, and not as a read that was never made.
        self.check_schema()?;
        if let Some(reason) = self.broken_constraint() {
            return Err(reason.into());
        }
        for (argument, bind) in &tool.rule.contract.bind {
            let remembered = match earlier.map(|earlier| &earlier.waiting) {
                Some(Waiting::Server(round)) => round.bound.get(argument).cloned(),
                _ => {
                    let stored = self.host.store().observation(&self.memory.key, self.bind_key(bind)).await?;
                    stored.and_then(|text| json::parse(&text).ok()).filter(|value| !value.is_null())
                }
            };
            let mut filled = Object::clone(&self.arguments);
            bind.fill(argument, remembered.as_ref(), &mut filled)?;
            self.arguments.fill(argument, filled.remove(argument).unwrap_or_default());
        }
        Ok(())
    }

    /// The first `args` constraint that one of the caller's own arguments breaks.
    pub(super) fn broken_constraint(&self) -> Option<Reason> {
        let rule = &self.subject.tool()?.rule;
        let mut own = rule.constraints.iter().filter(|it| !rule.contract.bind.contains_key(it.argument()));
        own.find_map(|it| it.check(&self.arguments, &files::resolve).err()).map(Reason::Constraint)
    }

    /// Where `bind`'s value is remembered. A read and the write that follows it get the same key.
    pub(super) fn bind_key(&self, bind: &Bind) -> Digest {
        let server = self.subject.server().name.as_str();
        self.host.store().keys().hash("bind", &[server.as_bytes(), bind.key(&self.arguments).as_bytes()])
    }

    pub(super) fn validate(&self, trail: &mut Trail) -> Flow<()> {
        let arguments = self.arguments.as_value();
        let canonical = json::canonical(arguments);
        trail.record.arguments_hash =
            Some(self.host.store().keys().hash("arguments", &[canonical.as_bytes()]));
        if self.snapshot.masker.contains_secret(arguments) {
            return Err(refusal("secret", "an argument holds a configured secret. Leave it out"));
        }
        if self.snapshot.config.audit.payloads {
            trail.record.payloads.get_or_insert_default().arguments = Some(canonical);
        }
        if self.subject.is_write() && Masker::contains_marker(arguments) {
            return Err(refusal("mask-marker", MASKED));
        }
        self.check_schema()
    }

    fn check_schema(&self) -> Flow<()> {
        let checked = self.subject.tool().map_or(Ok(()), |tool| tool.validate(&self.arguments));
        checked.map_err(|violations| {
            refusal("schema", &format!("the arguments do not fit the tool's schema: {violations}"))
        })
    }

    /// The arguments that a person is shown and an approval is bound to: all but the idempotency key.
    pub(super) fn shown_arguments(&self) -> Value {
        let key = self.subject.contract().and_then(|contract| contract.idempotency_key.as_deref());
        self.arguments_where(|name| Some(name) != key)
    }

    pub(super) fn arguments_where(&self, keep: impl Fn(&str) -> bool) -> Value {
        let kept = self.arguments.iter().filter(|(name, _)| keep(name));
        Value::Object(kept.map(|(name, value)| (name.clone(), value.clone())).collect())
    }
}

const UNKNOWN: &str = "a handle in the arguments has expired, or belongs to another conversation. Repeat the read \
                       that gave it";
const MISPLACED: &str = "a handle stands in an argument that is not declared as content or a target, where it \
                         would not be expanded. Reveal it and pass the text, or ask the user to list the \
                         argument under `content`";
const MASKED: &str = "an argument holds the marker that stands for a masked secret, and saving it would destroy \
                      the original. Change only the other parts";

fn refusal(rule: &'static str, why: &str) -> Stop {
    Stop::denied(rule, format!("Refused by the rule `{rule}`: {why}."))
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

fn expand(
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
        Value::Array(items) => items.iter_mut().try_for_each(|item| expand(item, room, handles)),
        Value::Object(members) => members.values_mut().try_for_each(|member| expand(member, room, handles)),
        _ => Ok(()),
    }
}
