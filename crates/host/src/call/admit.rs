//! The admit step: taking a server's reply through the boundary, and storing its taint before it is released.

use hostward_content::{Admission, Admitted, Carried, Decision, Outcome, OutputSchema};
use hostward_rules::catalog::OfferedTool;
use hostward_store::Status;
use hostward_wire::json::{self, RawValue};

use super::continuation::Round;
use super::journal::TICKET;
use super::send::{Questions, ServerReply};
use super::verify::Ending;
use super::{Call, Continuation, Input, Step, Subject, Waiting, bind, diagnose, rounds};
use crate::audit::AuditEntry;
use crate::refusal::{Flow, Stop};
use crate::source::Source;
use crate::{Receipt, Released, Reply, tasks};

const EARLIER: &str = "This is the result of an identical call that was already under way, or whose reply was not \
                       delivered. Nothing was sent a second time.";
const RAN: &str = "The call itself ran. Do not repeat it.";
const UNVERIFIED: &str = "The server reported success, but reading back did not confirm it. Do not repeat the \
                          call: ask the user to check, and to settle it with `hostward operations list`.";

pub(super) async fn admit(
    call: &mut Call,
    input: &Input,
    ending: Ending,
    entry: &mut AuditEntry,
) -> Flow<Step> {
    let Ending { reply, operation, unverified, earlier } = ending;
    entry.record.not_repeated = earlier;
    call.weigh(reply.bytes()).await;
    let (mut content, original, result) = match &reply {
        ServerReply::Result(result) => {
            (admit_result(call, input, result, entry), result.get(), Some(&**result))
        }
        ServerReply::Error(error) => {
            (call.source(input, entry).admit(|it| it.error(error)), &*error.message, None)
        }
        ServerReply::Questions(asked) => return Box::pin(ask(call, input, asked, operation, entry)).await,
        ServerReply::Task(task) => {
            let task =
                Box::pin(tasks::hand_out(call, input, task, operation.map(|(id, _)| id), entry)).await?;
            return Ok(Step::Done(task.into()));
        }
        ServerReply::Confirmed => return Ok(done(call, confirmed(call), "", operation, entry).await),
    };
    let is_marked = content.is_error() && reply.is_error();
    if !earlier && let Some(cause) = diagnose::error(call, input, original, is_marked, entry) {
        content = content.with_note(&cause);
    }
    if unverified {
        entry.record.status = Status::Unverified;
        content = unconfirmed(content, entry.call());
    } else if operation.is_some() && content.is_error() && !reply.is_error() {
        // The error is the boundary's, and the journal has the write as done.
        content = content.with_note(RAN);
    }
    if earlier {
        content = content.with_note(EARLIER);
    }

    let mentions = content.mentions().to_vec();
    let stored = async {
        // First, because if this fails the result is withheld, and nothing may be bound to what nobody saw.
        let released = call.release(content).await?;
        bind::remember(call, &input.arguments, result, &released).await.map(|()| released)
    };
    let released = stored.await.map_err(|error| match &operation {
        // Without a receipt the result stays in the journal, for a repeat to collect.
        Some(_) => Stop::failed(format!(
            "The call ran, but its result cannot be released: {error}. Repeat the same call to collect it."
        )),
        None => error.into(),
    })?;
    call.upstream.resources.remember(&mentions);
    Ok(done(call, released, original, operation, entry).await)
}

impl Call {
    pub(crate) fn source<'a>(&'a self, input: &Input, entry: &'a AuditEntry) -> Source<'a> {
        Source {
            snapshot: &self.snapshot,
            server: self.subject.server(),
            boundary: self.subject.boundary(),
            name: self.subject.name(),
            call: entry.call(),
            carried: input
                .handles
                .as_ref()
                .map(|handles| Carried { secret: !handles.secret_sources.is_empty() }),
            context: Some(&self.context.state),
            now: self.host.now(),
        }
    }

    /// Stores the taint of something that the call's server sent.
    pub(crate) async fn release(&mut self, content: Admitted) -> hostward_store::Result<Released> {
        self.context.release(self.subject.server().name.as_str(), content).await
    }
}

async fn done(
    call: &mut Call,
    content: Released,
    original: &str,
    operation: Option<(String, u32)>,
    entry: &mut AuditEntry,
) -> Step {
    entry.released(&content, original).await;
    let receipt = operation.map(|(id, _)| Receipt::new(&call.host, &id)).unwrap_or_default();
    let receipt = receipt.holding(call.reply_share.take(), &content);
    Step::Done(Reply { content, receipt })
}

fn admit_result(call: &Call, input: &Input, result: &RawValue, entry: &AuditEntry) -> Admitted {
    call.source(input, entry).admit(|admission| match &call.subject {
        Subject::Tool(tool) => admit_tool_result(admission, tool, result),
        Subject::Resource { uri, .. } | Subject::Template { uri, .. } => {
            admission.resource_result(result, uri, call.upstream.resources.mention(uri).flatten())
        }
        Subject::Prompt { .. } => admission.prompt_result(result),
    })
}

fn confirmed(call: &Call) -> Released {
    let promises_structure =
        |tool: &OfferedTool| tool.pinned.output_schema().is_some() || tool.rule.boundary.projection.is_some();
    Released::confirmed(call.subject.tool().is_some_and(|tool| promises_structure(tool)))
}

/// Labels a server's questions, and makes the continuation that their answers must come back with.
async fn ask(
    call: &mut Call,
    input: &Input,
    asked: &Questions,
    operation: Option<(String, u32)>,
    entry: &mut AuditEntry,
) -> Flow<Step> {
    let mut round = Round {
        keys: Vec::new(),
        state: asked.state.clone(),
        parked: asked.parked.clone(),
        ticket: (operation.is_none() && entry.record.approval.is_some()).then(hostward_store::random_id),
        operation,
        approval: entry.record.approval.clone(),
        bound: asked.bound.clone(),
        opened: asked.opened.clone(),
    };
    let questions = release_questions(call, input, asked, &mut round, entry).await;
    let questions =
        questions.inspect_err(|_| rounds::abandon_round(&call.host, &call.context.key.principal, &round))?;
    entry.record.input_rounds += 1;
    entry.record.status = Status::NeedsInput;
    Ok(Step::Ask(questions, Continuation::new(call, entry, Waiting::Server(Box::new(round)))))
}

async fn release_questions(
    call: &mut Call,
    input: &Input,
    asked: &Questions,
    round: &mut Round,
    entry: &mut AuditEntry,
) -> Flow<Vec<(String, Released)>> {
    let mut questions = Vec::new();
    for (at, (servers_key, request)) in asked.requests.iter().enumerate() {
        let (key, question) =
            call.source(input, entry).question(at, servers_key, request, call.caller.capabilities)?;
        let question = call.release(question).await?;
        entry.released(&question, json::raw(request).get()).await;
        round.keys.push((key.clone(), servers_key.clone()));
        questions.push((key, question));
    }
    if let Some(ticket) = &round.ticket {
        call.host
            .store()
            .put_once(TICKET, ticket, &"".into(), call.snapshot.config.approvals.expires)
            .await?;
    }
    Ok(questions)
}

pub(crate) fn admit_tool_result(
    admission: &Admission<'_>,
    tool: &OfferedTool,
    result: &RawValue,
) -> Admitted {
    let Some(schema) = tool.pinned.output_schema() else { return admission.tool_result(result, None) };
    let pinned = OutputSchema { schema: schema.as_value(), judge: &|text| schema.judge(text) };
    admission.tool_result(result, Some(pinned))
}

/// Marks the result of a write that `verify` did not confirm.
pub(crate) fn unconfirmed(content: Admitted, call: &str) -> Admitted {
    content.with_decision(
        UNVERIFIED,
        Decision { outcome: Outcome::Unverified, rule: "verify", call: call.to_owned() },
    )
}
