//! `bind`: remembering a value from a read, and filling a later write's argument with it.

use hostward_content::Reply;
use hostward_judge::{Fact, Reason};
use hostward_rules::Arguments;
use hostward_rules::catalog::OfferedTool;
use hostward_rules::config::Bind;
use hostward_store::{Digest, Learned, Observation};
use hostward_wire::json::{self, RawValue};
use serde_json::Value;

use super::continuation::Round;
use super::{Call, validate};
use crate::refusal::Flow;
use crate::{Released, files};

/// The value as the server sent it, and whether the caller was shown it.
const VALUE: &str = "bind";
const SHOWN: &str = "bind shown";
/// As long as a SHA-256 digest in hexadecimal.
const MAX_ID: usize = 64;

/// Fills the `bind` arguments from this context's reads. A call that was already sent keeps the values of its `round`.
pub(super) async fn fill(
    call: &Call,
    tool: &OfferedTool,
    arguments: &mut Arguments,
    round: Option<&Round>,
) -> Flow<()> {
    // So that a missing or forbidden argument is reported as such, and not as a read that was never made.
    validate::against_schema(tool, arguments)?;
    let binds = &tool.rule.contract.bind;
    for constraint in tool.rule.constraints.iter().filter(|it| !binds.contains_key(it.argument())) {
        constraint.check(arguments, &files::resolve).map_err(Reason::Constraint)?;
    }
    for (name, bind) in binds {
        let remembered = match round {
            Some(round) => round.bound.get(name).cloned(),
            None => remembered(call, VALUE, bind, arguments).await?,
        };
        let (argument, tool) = (name.clone(), bind.lookup.tool.clone());
        match remembered {
            None => return Err(Reason::BindMissing { argument, tool }.into()),
            Some(bound) if Bind::agrees(&bound, arguments.get(name)) => arguments.fill(name, bound),
            Some(_) => return Err(Reason::BindDiffers { argument, tool }.into()),
        }
    }
    Ok(())
}

/// Whether a bound argument holds text that `keep` left out of its read. A client must not get that in a form.
pub(super) async fn holds_dropped_text(call: &Call, arguments: &Arguments) -> Flow<bool> {
    for (name, bind) in call.subject.contract().into_iter().flat_map(|contract| &contract.bind) {
        let is_projected = call.subject.server().tool(&bind.lookup.tool).boundary.projection.is_some();
        if let Some(value) = arguments.get(name).filter(|value| is_projected && could_spell_words(value))
            && remembered(call, SHOWN, bind, arguments).await?.as_ref() != Some(value)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Stores the ids that a call minted, and the values that a later write is bound to.
pub(super) async fn remember(
    call: &mut Call,
    arguments: &Arguments,
    result: Option<&RawValue>,
    released: &Released,
) -> hostward_store::Result<()> {
    let Some(tool) = call.subject.tool().cloned() else { return Ok(()) };
    let mut binds = tool.server.binds_reading(&tool.rule.name).peekable();
    if tool.rule.contract.mints.is_none() && binds.peek().is_none() {
        return Ok(());
    }
    // What the caller was not given was not reviewed, and leaves nothing to bind to.
    let (reply, projection) = (
        result.filter(|_| !released.is_error()).and_then(Reply::parse),
        tool.rule.boundary.projection.as_deref(),
    );
    let source = reply.and_then(|reply| reply.source(projection)).unwrap_or_default();
    let body = projection.and_then(|_| json::parse(released.body().ok()?.get()).ok()).unwrap_or_default();
    let mut observations = Vec::new();
    for bind in binds {
        let shown = projection.and_then(|projection| bind.path.select(projection.kept_in(&body)).pop());
        // `keep` makes a value null that does not fit the field's rule.
        let value = bind.value(&source).filter(|_| shown != Some(&Value::Null));
        observations.extend([(VALUE, value), (SHOWN, shown)].map(|(purpose, value)| Observation {
            key: key(call, purpose, bind, arguments),
            value: value.unwrap_or(&Value::Null).to_string(),
        }));
    }
    let learned = Learned { observations, ..Learned::default() };
    Box::pin(call.context.learn(Fact::minted(&tool.rule, &source), learned)).await
}

async fn remembered(call: &Call, purpose: &str, bind: &Bind, arguments: &Arguments) -> Flow<Option<Value>> {
    let stored =
        call.host.store().observation(&call.context.key, key(call, purpose, bind, arguments)).await?;
    Ok(stored.and_then(|text| json::parse(&text).ok()).filter(|value| !value.is_null()))
}

/// A read and the write that follows it get the same key.
fn key(call: &Call, purpose: &str, bind: &Bind, arguments: &Arguments) -> Digest {
    let server = call.subject.server().name.as_str();
    call.host.store().keys().hash(purpose, &[server.as_bytes(), bind.key(arguments).as_bytes()])
}

/// Anything but a number, a boolean, or an id of hexadecimal digits and dashes.
fn could_spell_words(value: &Value) -> bool {
    match value {
        Value::String(text) => {
            text.len() > MAX_ID || !text.bytes().all(|it| it.is_ascii_hexdigit() || it == b'-')
        }
        value => value.is_array() || value.is_object(),
    }
}
