//! From a name to a server, a rule and parsed arguments; and checking that the server is still what was pinned.

use std::sync::Arc;

use hostward_rules::Arguments;
use hostward_rules::arguments::{ArgumentError, Parameters};
use hostward_rules::config::{Access, ChannelRule};
use hostward_rules::decide::Reason;
use hostward_rules::pins::{Change, Kind};
use serde_json::Value;

use super::subject::Opened;
use super::{Call, Flow, Stop, Subject, Trail};
use crate::memory::Memory;
use crate::upstream::Live;
use crate::{Caller, Host, Request, Snapshot};

impl Call {
    pub(super) async fn resolve(
        host: &Host,
        snapshot: Arc<Snapshot>,
        caller: Caller,
        request: &Request,
        trail: &mut Trail,
    ) -> Flow<Self> {
        host.accepting()?;
        let unknown = |missing| Box::pin(host.unknown(&caller.principal, request, missing));
        let subject = match request {
            Request::Tool { name, .. } => {
                let tool = host.find(&snapshot, &caller.principal, |catalog| catalog.tool(name).cloned());
                match tool.await {
                    Ok(tool) => Subject::Tool(tool),
                    Err(missing) => return Err(unknown(missing).await),
                }
            }
            Request::Prompt { name, .. } => {
                let prompt = host.find(&snapshot, &caller.principal, |catalog| catalog.prompt(name).cloned());
                let prompt = match prompt.await {
                    Ok(prompt) => prompt,
                    Err(missing) => return Err(unknown(missing).await),
                };
                let rule = prompt.rule.as_ref().map(opened).ok_or_else(closed_prompt)?;
                Subject::Prompt { prompt, rule }
            }
            Request::Resource { uri } => {
                let (server, rule) = Box::pin(host.route(&snapshot, &caller.principal, uri)).await?;
                Subject::Resource { rule: opened(&rule), server, uri: uri.clone() }
            }
        };
        let upstream = host.upstream(&snapshot, &caller.principal, subject.server())?;
        trail.via(&upstream, subject.server());
        if subject.tool().is_some_and(|tool| tool.rule.access == Access::Deny) {
            return Err(Reason::AccessDeny.into());
        }
        let arguments = parse(&subject, request).map_err(|error| {
            // The error may quote a pinned name.
            if !snapshot.policy.could_use(&caller.principal, subject.for_policy()) {
                return Stop::from(Reason::NoPermit);
            }
            Stop::denied("arguments", format!("Refused by the rule `arguments`: {error}."))
        })?;
        let memory = Memory::open(host, &snapshot, &caller).await?;
        Ok(Self {
            host: host.clone(),
            caller,
            snapshot,
            subject,
            upstream,
            memory,
            arguments,
            carried: None,
            secret_handles: Vec::new(),
            change: Change::Same,
        })
    }

    /// Starts the server if need be. Returns the connection on which the pin was found to hold.
    pub(super) async fn compare_with_pin(&mut self) -> Flow<u64> {
        let live = self.upstream.live(&self.host, &self.snapshot, self.subject.server()).await?;
        self.change = self.change_in(&live);
        let (name, server) = (self.subject.name(), &self.subject.server().name);
        let (rule, what) = match self.change {
            Change::Same | Change::Prose => return Ok(live.handshake.generation),
            Change::Vanished => ("vanished", "is no longer offered by"),
            Change::Changed | Change::New => ("drift", "has changed since it was approved, on"),
        };
        Err(Stop::denied(
            rule,
            format!(
                "Refused by the rule `{rule}`: {name} {what} server \"{server}\". Ask the user to review it \
                 with `hostward pin {server}`."
            ),
        ))
    }

    pub(super) fn change_in(&self, live: &Live) -> Change {
        match &self.subject {
            Subject::Tool(tool) => live.change(Kind::Tool, &tool.rule.name),
            Subject::Prompt { prompt, .. } => live.change(Kind::Prompt, &prompt.upstream_name),
            Subject::Resource { .. } => Change::Same,
        }
    }
}

impl Host {
    /// Refuses a request that could not be seen through, or could not be recorded.
    pub(crate) fn accepting(&self) -> Flow<()> {
        if self.0.stopping.is_cancelled() {
            return Err(Stop::failed("Hostward is stopping, so this was not sent."));
        }
        self.store().audit_failure().map_or(Ok(()), |error| Err(error.into()))
    }
}

fn parse(subject: &Subject, request: &Request) -> Result<Arguments, ArgumentError> {
    match subject {
        Subject::Tool(tool) => tool.parse_arguments(request.arguments()),
        Subject::Prompt { prompt, .. } => {
            let definition: Value = serde_json::from_str(prompt.definition.get()).unwrap_or_default();
            let declared = definition["arguments"].as_array().into_iter().flatten();
            let names: Parameters = declared.filter_map(|argument| argument["name"].as_str()).collect();
            Arguments::parse(request.arguments(), &names)
        }
        // So that the URI is shown, hashed and checked as any argument is.
        Subject::Resource { uri, .. } => {
            let mut arguments = Arguments::parse(None, &Parameters::from_iter([]))?;
            arguments.fill("uri", Value::from(uri.as_str()));
            Ok(arguments)
        }
    }
}

fn opened<P>(rule: &ChannelRule<P>) -> Opened {
    Opened { access: rule.access, boundary: rule.boundary.clone() }
}

fn closed_prompt() -> Stop {
    let sentence = "This prompt is closed. The user can open it with a [servers.NAME.prompts.\"…\"] table in \
                    Hostward's config.";
    Stop::invalid("closed", sentence)
}
