//! Taking a server's answer through the boundary, into the caller's context.

use hostward_content::{Admission, Admitted, Decision, Outcome, OutputSchema, question_key};
use hostward_rules::catalog::OfferedTool;
use hostward_rules::config::Server;
use hostward_rules::decide::Fact;
use hostward_store::{Learned, Observation, Status};
use hostward_wire::{Capabilities, RpcError, code, json};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::continuation::Round;
use super::journal::TICKET;
use super::settle::{Ending, Questions, Said};
use super::{Call, Continuation, Flow, Step, Stop, Subject, Trail, Waiting};
use crate::source::Source;
use crate::tasks::{Report, Task, Ticket};
use crate::upstream::{may_request, sandbox_hints};
use crate::{Receipt, Reply};

/// Bytes of an error that are searched for signs of the sandbox.
const MAX_COMPLAINT: usize = 4096;
const EARLIER: &str = "This is the result of an identical call that was already under way, or whose reply was not \
                       delivered. Nothing was sent a second time.";
const RAN: &str = "The call itself ran. Do not repeat it.";
const UNVERIFIED: &str = "The server reported success, but reading back did not confirm it. Do not repeat the \
                          call: ask the user to check, and to settle it with `hostward operations list`.";

impl Call {
    pub(super) async fn admit(&mut self, ending: Ending, trail: &mut Trail) -> Flow<Step> {
        let Ending { said, operation, unverified, earlier } = ending;
        let (mut content, original) = match &said {
            Said::Result(result) => (self.admit_result(result, trail), result.get()),
            Said::Error(error) => {
                (self.source(trail).admit(|admission| admission.error(error)), &*error.message)
            }
            Said::Confirmed => (self.confirmed(), ""),
            Said::Questions(questions) => return Box::pin(self.ask(questions, operation, trail)).await,
            Said::Task(task) => return Box::pin(self.hand_out(task, operation, trail)).await,
        };
        let result = if let Said::Result(result) = &said { Some(&**result) } else { None };
        if content.is_error() && !earlier {
            self.blame_sandbox(original);
        }
        if unverified {
            trail.record.status = Status::Unverified;
            content = unconfirmed(content, trail.call());
        } else if operation.is_some() && content.is_error() && !said.is_error() && result.is_some() {
            // The error is the boundary's, and the journal has the write as done.
            content = content.with_note(RAN);
        }
        if earlier {
            content = content.with_note(EARLIER);
        }

        let learned = self.learn_from(result, &content).await;
        learned.map_err(|error| match &operation {
            // Without a receipt the result stays in the journal, for a repeat to collect.
            Some(_) => Stop::failed(format!(
                "The call ran, but its result cannot be released: {error}. Repeat the same call to collect it."
            )),
            None => error.into(),
        })?;
        trail.admitted(&content, original);
        let receipt = operation.map(|(id, _)| Receipt::new(&self.host, &id)).unwrap_or_default();
        Ok(Step::Done(Reply { content, receipt }))
    }

    /// A server that the sandbox has broken reports some other cause, so the operator is told the likely one.
    fn blame_sandbox(&self, complaint: &str) {
        let (server, complaint) =
            (self.subject.server(), &complaint[..complaint.floor_char_boundary(MAX_COMPLAINT)]);
        for hint in sandbox_hints(&self.host, &self.snapshot, server, complaint) {
            tracing::warn!("server \"{}\": {}", server.name, self.snapshot.masker.mask(&hint));
        }
    }

    pub(super) fn source<'a>(&'a self, trail: &'a Trail) -> Source<'a> {
        Source {
            snapshot: &self.snapshot,
            server: self.subject.server(),
            boundary: self.subject.boundary(),
            name: self.subject.name(),
            call: trail.call(),
            carried: self.carried,
        }
    }

    fn admit_result(&self, result: &RawValue, trail: &Trail) -> Admitted {
        self.source(trail).admit(|admission| match &self.subject {
            Subject::Tool(tool) => admit_tool_result(admission, tool, result),
            Subject::Resource { uri, .. } => {
                admission.resource_result(result, uri, self.upstream.resources.mention(uri).flatten())
            }
            Subject::Prompt { .. } => admission.prompt_result(result),
        })
    }

    /// Stores the taint, the handles, the ids that the call minted and the values that a later write is bound to.
    async fn learn_from(
        &mut self,
        result: Option<&RawValue>,
        content: &Admitted,
    ) -> hostward_store::Result<()> {
        let server = self.subject.server();
        // First, because if this fails the result is withheld, and nothing may be bound to what nobody saw.
        self.memory.absorb(server.name.as_str(), content).await?;
        if let Some(tool) = self.subject.tool() {
            let mut binds = server.binds_reading(&tool.rule.name).peekable();
            if tool.rule.contract.mints.is_some() || binds.peek().is_some() {
                // What the caller was not given was not reviewed, and leaves nothing to bind to.
                let reply = result.filter(|_| !content.is_error()).and_then(hostward_content::Reply::parse);
                let value = reply.and_then(|reply| reply.source(tool.rule.boundary.projection.as_deref()));
                let value = value.unwrap_or_default();
                let observe = |bind| Observation {
                    key: self.bind_key(bind),
                    value: hostward_rules::config::Bind::value(bind, &value)
                        .unwrap_or(&Value::Null)
                        .to_string(),
                };
                let learned = Learned { observations: binds.map(observe).collect(), ..Learned::default() };
                Box::pin(self.memory.learn(Fact::minted(&tool.rule, &value), learned)).await?;
            }
        }
        self.upstream.resources.remember(content.mentions());
        Ok(())
    }

    fn confirmed(&self) -> Admitted {
        let sentence = "[hostward] The server's reply was lost, but reading back shows that the call took effect. \
                        Do not repeat it.";
        let promises_structure = self.subject.tool().is_some_and(|tool| {
            tool.pinned.output_schema().is_some() || tool.rule.boundary.projection.is_some()
        });
        // Only an error may lack the structured result that the tool's schema promises.
        if promises_structure {
            return Admitted::tool_error(sentence);
        }
        Admitted::host_worded(
            &json!({ "resultType": "complete", "content": [{ "type": "text", "text": sentence }] }),
        )
    }

    async fn hand_out(
        &mut self,
        task: &RawValue,
        operation: Option<(String, u32)>,
        trail: &mut Trail,
    ) -> Flow<Step> {
        let tool = self.subject.tool().ok_or_else(|| Stop::failed("Only a tool call can become a task."))?;
        let (report, key) = (Report::parse(task)?, &self.memory.key);
        let ticket = Ticket::new(&tool.name, &report, key, self.carried, operation.map(|(id, _)| id));
        let (id, capabilities) = (ticket.seal(&self.host, &key.principal), self.caller.capabilities);
        let task = Task {
            id: &id,
            ticket: &ticket,
            tool,
            snapshot: &self.snapshot,
            capabilities,
            unverified: false,
        };
        let content = task.admit(&report, Some("task"), &mut self.memory, trail).await?;
        Ok(Step::Done(content.into()))
    }

    /// Labels a server's questions, and makes the continuation that their answers must come back with.
    async fn ask(
        &mut self,
        asked: &Questions,
        operation: Option<(String, u32)>,
        trail: &mut Trail,
    ) -> Flow<Step> {
        let keys = asked.requests.iter().enumerate();
        let round = Round {
            keys: keys.map(|(at, (key, _))| (question_key(key, at).into_owned(), key.clone())).collect(),
            state: asked.state.clone(),
            parked: asked.parked.clone(),
            ticket: (operation.is_none() && trail.record.approval.is_some()).then(hostward_store::random_id),
            operation,
            approval: trail.record.approval.clone(),
            bound: asked.bound.clone(),
        };
        match self.admit_questions(asked, &round, trail).await {
            Ok(questions) => {
                trail.record.input_rounds += 1;
                trail.record.status = Status::NeedsInput;
                Ok(Step::Ask(
                    questions,
                    Continuation::new(trail, &self.snapshot, Waiting::Server(Box::new(round))),
                ))
            }
            Err(stop) => {
                self.host.abandon(&self.memory.key.principal, &Waiting::Server(Box::new(round)));
                Err(stop)
            }
        }
    }

    async fn admit_questions(
        &mut self,
        asked: &Questions,
        round: &Round,
        trail: &mut Trail,
    ) -> Flow<Vec<(String, Admitted)>> {
        let mut questions = Vec::new();
        for ((key, _), (_, request)) in round.keys.iter().zip(&asked.requests) {
            let question = self.source(trail).question(request, self.caller.capabilities)?;
            self.memory.absorb(self.subject.server().name.as_str(), &question).await?;
            trail.admitted(&question, json::raw(request).get());
            questions.push((key.clone(), question));
        }
        if let Some(ticket) = &round.ticket {
            self.host
                .store()
                .put_once(TICKET, ticket, &"".into(), self.snapshot.config.approvals.expires)
                .await?;
        }
        Ok(questions)
    }
}

pub(crate) fn admit_tool_result(
    admission: &Admission<'_>,
    tool: &OfferedTool,
    result: &RawValue,
) -> Admitted {
    let Some(schema) = tool.pinned.output_schema() else { return admission.tool_result(result, None) };
    let pinned = OutputSchema { schema: schema.as_value(), accepts: &|text| schema.accepts(text) };
    admission.tool_result(result, Some(pinned))
}

/// Marks the result of a write that `verify` did not confirm.
pub(crate) fn unconfirmed(content: Admitted, call: &str) -> Admitted {
    content.with_decision(UNVERIFIED, Decision { outcome: Outcome::Unverified, rule: "verify", call })
}

/// A server needs something that its config forbids, or that the caller lacks.
pub(crate) fn missing_capability(server: &Server, needs: Capabilities) -> Stop {
    let names = |capabilities: Capabilities| capabilities.names().collect::<Vec<_>>().join(", ");
    let (name, forbidden) = (&server.name, needs.without(may_request(server)));
    if needs.is_empty() {
        return Stop::failed(format!(
            "Server \"{name}\" needs a client capability that Hostward does not relay."
        ));
    }
    if !forbidden.is_empty() {
        let sentence = format!(
            "Refused by the rule `may_request`: server \"{name}\" asked for {}. The user can list that under \
             `may_request` in Hostward's config.",
            names(forbidden)
        );
        return Stop::denied("may_request", sentence);
    }
    let sentence =
        format!("Server \"{name}\" needs the client capability {}, which this client lacks.", names(needs));
    let error = RpcError::new(code::MISSING_CAPABILITY, sentence)
        .with_data(&json!({ "requiredCapabilities": needs }));
    Stop::Invalid { rule: "capability", error }
}
