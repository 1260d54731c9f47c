//! Completing an argument of a prompt or a resource template.

use std::time::Instant;

use hostward_client::Event;
use hostward_judge::Action;
use hostward_rules::Arguments;
use hostward_rules::uri::UriTemplate;
use hostward_wire::{Revision, json, method};
use serde_json::Value;

use crate::audit::AuditEntry;
use crate::call::{Call, Input, Subject, decide, prompt_parameters, validate};
use crate::permit::Permit;
use crate::refusal::{Flow, Invalid, Refusal, Stop};
use crate::upstream::Attempt;
use crate::{Caller, Host, Released, View};

impl Host {
    /// The result of `completion/complete` with these parameters.
    ///
    /// Nobody can be asked in the middle of typing, so whatever is refused or would need an approval offers no values.
    pub async fn complete(&self, caller: &Caller, params: &Value) -> Released {
        let snapshot = self.snapshot();
        let name = params["ref"]["name"].as_str().or(params["ref"]["uri"].as_str()).unwrap_or_default();
        let mut entry = AuditEntry::begin(self, &snapshot, caller, method::COMPLETE, name);
        let values = async {
            self.accepting()?;
            let view = self.view(&caller.principal).await;
            let subject = find(&view, &params["ref"]["type"], name).ok_or(Invalid::NothingToComplete)?;
            let mut call = Call::open(self, snapshot, caller.clone(), subject, &mut entry).await?;
            let input = input(&call.subject, params)?;
            match permit(&mut call, &input, &mut entry).await {
                Ok(permit) => completions(&mut call, &input, &permit, &mut entry).await,
                Err(Stop::Refused(refusal)) => {
                    entry.denied(refusal.rule());
                    Ok(Released::no_completions())
                }
                Err(stop) => Err(stop),
            }
        };
        let values = values.await;
        entry.record(values).await.unwrap_or_else(|refusal| refusal)
    }
}

fn find(view: &View, kind: &Value, name: &str) -> Option<Subject> {
    if kind == "ref/prompt" {
        let prompt = view.prompts().find(|prompt| prompt.name == name)?.clone();
        return Some(Subject::Prompt { boundary: prompt.rule.as_ref()?.boundary.clone(), prompt });
    }
    let server =
        view.templates().find(|it| kind == "ref/resource" && it.uri_template == name)?.server.clone();
    let boundary = server.resource_template(&UriTemplate::parse(name)?)?.boundary.clone();
    Some(Subject::Template { server, uri: name.to_owned(), boundary })
}

/// The argument that is being typed is judged together with those that were given before it.
fn input(subject: &Subject, params: &Value) -> Flow<Input> {
    let (Some(argument), value @ Value::String(_)) =
        (params["argument"]["name"].as_str(), &params["argument"]["value"])
    else {
        return Err(Invalid::Params("`argument` needs a `name` and a `value`, both strings.").into());
    };
    let mut all = params["context"]["arguments"].as_object().cloned().unwrap_or_default();
    all.insert(argument.to_owned(), value.clone());
    let parameters = if let Subject::Prompt { prompt, .. } = subject {
        prompt_parameters(prompt)
    } else {
        Default::default()
    };
    let arguments = Arguments::parse(Some(&json::raw(&all)), &parameters).map_err(Refusal::Arguments)?;
    Ok(Input::new(Action::Complete { argument: argument.to_owned() }, arguments))
}

async fn permit(call: &mut Call, input: &Input, entry: &mut AuditEntry) -> Flow<Permit> {
    validate(call, input, entry)?;
    let authorized = decide(call, input, false, false, entry).await?.without_approval()?;
    call.check_rate()?;
    authorized.unjournalled(call.host.store()).await
}

async fn completions(
    call: &mut Call,
    input: &Input,
    permit: &Permit,
    entry: &mut AuditEntry,
) -> Flow<Released> {
    let (caller, server) = (&call.caller, call.subject.server());
    let handshake = call.upstream.live(&call.host, &call.snapshot, server).await?.handshake.clone();
    // The first revision had completions, and no capability for them.
    if !handshake.offers("completions") && handshake.revision > Revision::V2024_11_05 {
        return Ok(Released::no_completions());
    }
    let deadline = Instant::now() + server.timeout;
    let attempt = Attempt { caller, deadline, generation: None, state: None, trace: entry.sending(caller) };
    let reply = call.upstream.ask(permit, attempt).await;
    entry.received(&reply);
    let source = call.source(input, entry);
    let content = match reply {
        Ok(Event::Complete(result)) => source.admit(|admission| admission.completion(&result)),
        Ok(_) => return Err(Stop::failed(format!("Server \"{}\" gave no completions.", server.name))),
        Err(error) => match error.rpc() {
            Some(rpc) => source.admit(|admission| admission.error(rpc)),
            None => return Err(error.into()),
        },
    };
    let released = call.release(content).await?;
    entry.released(&released, "").await;
    Ok(released)
}
