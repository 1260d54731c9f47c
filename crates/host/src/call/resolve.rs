//! The resolve step: from a name to a server, a rule and parsed arguments.

use std::sync::Arc;

use hostward_judge::Reason;
use hostward_rules::Arguments;
use hostward_rules::arguments::{ArgumentError, Parameters};
use hostward_rules::catalog::offered_name;
use hostward_rules::config::Access;
use hostward_wire::json::Object;
use serde_json::Value;

use super::{Call, Subject, decide};
use crate::audit::AuditEntry;
use crate::context::StoredContext;
use crate::refusal::{Flow, Invalid, Refusal};
use crate::{Caller, Host, Request, Snapshot};

pub(super) async fn resolve(
    host: &Host,
    snapshot: Arc<Snapshot>,
    caller: Caller,
    request: &Request,
    entry: &mut AuditEntry,
) -> Flow<(Call, Arguments)> {
    host.accepting()?;
    let subject = find(host, &snapshot, &caller, request).await?;
    let mut call = Call::open(host, snapshot, caller, subject, entry).await?;
    // What the caller may never use starts no server, and no later step gets to describe it in a refusal.
    if let Some(tool) = call.subject.tool().filter(|tool| tool.rule.access == Access::Deny) {
        if tool.rule.hidden {
            return Err(Refusal::Hidden(offered_name(&tool.server.prefix, &tool.rule.name)).into());
        }
        return Err(Reason::AccessDeny.into());
    }
    let arguments = parse(&call.subject, request);
    if !call.snapshot.policy.could_use(&call.caller.principal, call.subject.for_policy()) {
        return Err(decide::why_hidden(&call, arguments.ok()).into());
    }
    let max = call.snapshot.config.limits.max_queued_calls;
    let full = |_| Refusal::TooManyCalls { server: call.subject.server().name.clone(), max };
    call.place = Some(Arc::new(call.upstream.calls.take(1, max).map_err(full)?));
    call.weigh_arguments(request.arguments().map_or(0, |raw| raw.get().len())).await;
    Ok((call, arguments.map_err(Refusal::Arguments)?))
}

impl Call {
    /// Finds the connection, which is not started yet, and loads the caller's conversation.
    pub(crate) async fn open(
        host: &Host,
        snapshot: Arc<Snapshot>,
        caller: Caller,
        subject: Subject,
        entry: &mut AuditEntry,
    ) -> Flow<Self> {
        let mut upstream = host.upstream(&snapshot, &caller.principal, subject.server())?;
        if subject.is_write() && upstream.git.as_ref().is_some_and(|git| git.is_stale()) {
            host.0.pool.forget(&upstream);
            upstream = host.upstream(&snapshot, &caller.principal, subject.server())?;
        }
        entry.via(&upstream, subject.server());
        let context = StoredContext::open(host, &snapshot, &caller).await?;
        let catalog = host.catalog(&snapshot, &caller.principal);
        Ok(Self {
            host: host.clone(),
            caller,
            snapshot,
            catalog,
            subject,
            upstream,
            context,
            local: Default::default(),
            place: None,
            reply_share: None,
            expanded_share: Default::default(),
        })
    }
}

async fn find(host: &Host, snapshot: &Arc<Snapshot>, caller: &Caller, request: &Request) -> Flow<Subject> {
    let principal = &caller.principal;
    let missing = match request {
        Request::Tool { name, .. } => {
            match host.find(snapshot, principal, |all| all.tool(name).cloned()).await {
                Ok(tool) => return Ok(Subject::Tool(tool)),
                Err(missing) => missing,
            }
        }
        Request::Prompt { name, .. } => {
            match host.find(snapshot, principal, |all| all.prompt(name).cloned()).await {
                Ok(prompt) => {
                    let boundary = prompt.rule.as_ref().ok_or(Invalid::ClosedPrompt)?.boundary.clone();
                    return Ok(Subject::Prompt { prompt, boundary });
                }
                Err(missing) => missing,
            }
        }
        Request::Resource { uri } => return Box::pin(host.route(snapshot, principal, uri)).await,
    };
    Err(Box::pin(host.unknown(principal, request, missing)).await.into())
}

fn parse(subject: &Subject, request: &Request) -> Result<Arguments, ArgumentError> {
    match subject {
        Subject::Tool(tool) => tool.parse_arguments(request.arguments()),
        Subject::Prompt { prompt, .. } => Arguments::parse(request.arguments(), &prompt_parameters(prompt)),
        Subject::Resource { uri, .. } | Subject::Template { uri, .. } => Ok(uri_argument(uri)),
    }
}

/// So that a URI is shown, hashed and checked as any argument is.
pub(crate) fn uri_argument(uri: &str) -> Arguments {
    Object::from_iter([("uri".to_owned(), Value::from(uri))]).into()
}

pub(crate) fn prompt_parameters(prompt: &hostward_rules::catalog::OfferedPrompt) -> Parameters {
    let definition: Value = serde_json::from_str(prompt.definition.get()).unwrap_or_default();
    let declared = definition["arguments"].as_array().into_iter().flatten();
    declared.filter_map(|argument| argument["name"].as_str()).collect()
}
