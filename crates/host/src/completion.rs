//! Completing an argument of a prompt or a resource template.

use std::sync::Arc;
use std::time::Instant;

use hostward_cedar::Subject;
use hostward_client::{Event, Request};
use hostward_content::{Admitted, Boundary};
use hostward_rules::config::{Access, Server};
use hostward_rules::uri::UriTemplate;
use hostward_wire::{json, method};
use serde_json::{Value, json};

use crate::call::{Flow, Stop, Trail};
use crate::memory::Memory;
use crate::source::Source;
use crate::{Caller, Host, Snapshot, View};

impl Host {
    /// The result of `completion/complete` with these parameters.
    ///
    /// Nobody can be asked in the middle of typing, so whatever would need an approval offers no values.
    pub async fn complete(&self, caller: &Caller, params: &Value) -> Admitted {
        let snapshot = self.snapshot();
        let name = params["ref"]["name"].as_str().or(params["ref"]["uri"].as_str()).unwrap_or_default();
        let mut trail = Trail::begin(self, &snapshot, caller, method::COMPLETE, name);
        let values = self.completions(&snapshot, caller, name, params, &mut trail).await;
        trail.close(values).await.unwrap_or_else(|refusal| refusal)
    }

    async fn completions(
        &self,
        snapshot: &Arc<Snapshot>,
        caller: &Caller,
        name: &str,
        params: &Value,
        trail: &mut Trail,
    ) -> Flow<Admitted> {
        self.accepting()?;
        let view = self.view(&caller.principal).await;
        let Completed { server, subject, access, boundary, reference } =
            Completed::find(&view, &params["ref"]["type"], name).ok_or_else(|| {
                Stop::invalid("unknown-name", "No open prompt or resource template has this name.")
            })?;
        let (Some(argument), Some(value)) =
            (params["argument"]["name"].as_str(), params["argument"]["value"].as_str())
        else {
            return Err(Stop::invalid("arguments", "`argument` needs a `name` and a `value`, both strings."));
        };
        let mut sent = json!({ "ref": reference, "argument": { "name": argument, "value": value } });
        if let Some(earlier) = params["context"]["arguments"].as_object() {
            sent["context"] = json!({ "arguments": earlier });
        }
        let mut arguments = params["context"]["arguments"].as_object().cloned().unwrap_or_default();
        arguments.insert(argument.to_owned(), json!(value));
        let upstream = self.upstream(snapshot, &caller.principal, server)?;
        trail.via(&upstream, server);

        let mut memory = Memory::open(self, snapshot, caller).await?;
        let live = upstream.live(self, snapshot, server).await?;
        let tainted = memory.context.is_tainted();
        if !memory.reads_freely(snapshot, server, access, true).await?
            || !snapshot.policy.permits_unasked(&caller.principal, subject, &arguments, tainted)
            || snapshot.masker.contains_secret(&sent)
            || !live.handshake.offers("completions")
                && live.handshake.revision > hostward_wire::Revision::V2024_11_05
            || upstream.take_turn().is_err()
        {
            return Ok(Admitted::host_worded(
                &json!({ "resultType": "complete", "completion": { "values": [] } }),
            ));
        }
        let mut request = Request::new(method::COMPLETE, json::raw(&sent), Instant::now() + server.timeout);
        request.trace.clone_from(&caller.trace);
        trail.sending(&mut request.trace);
        let said = async { upstream.client.request(request).await?.next().await }.await;
        trail.heard(&said);
        let source = Source { snapshot, server, boundary, name, call: trail.call(), carried: None };
        let content = match said {
            Ok(Event::Complete(result)) => source.admit(|admission| admission.completion(&result)),
            Ok(_) => return Err(Stop::failed(format!("Server \"{}\" gave no completions.", server.name))),
            Err(error) => match error.rpc() {
                Some(rpc) => source.admit(|admission| admission.error(rpc)),
                None => return Err(error.into()),
            },
        };
        memory.absorb(server.name.as_str(), &content).await?;
        trail.admitted(&content, "");
        Ok(content)
    }
}

/// The prompt or template whose argument is being completed.
struct Completed<'a> {
    server: &'a Arc<Server>,
    subject: Subject<'a>,
    access: Access,
    boundary: &'a Boundary,
    /// As its server names it.
    reference: Value,
}

impl<'a> Completed<'a> {
    fn find(view: &'a View, kind: &Value, name: &str) -> Option<Self> {
        if kind == "ref/prompt" {
            let prompt = view.prompts().find(|prompt| prompt.name == name)?;
            let (rule, reference) =
                (prompt.rule.as_ref()?, json!({ "type": kind, "name": prompt.upstream_name }));
            return Some(Self {
                server: &prompt.server,
                subject: Subject::Prompt {
                    server: prompt.server.name.as_str(),
                    name: prompt.upstream_name.as_str(),
                },
                access: rule.access,
                boundary: &rule.boundary,
                reference,
            });
        }
        let template =
            view.templates().find(|template| kind == "ref/resource" && template.uri_template == name)?;
        let server = &template.server;
        let rule = server.resource_template(&UriTemplate::parse(name)?)?;
        Some(Self {
            server,
            subject: Subject::Resource { server: server.name.as_str(), uri: template.uri_template.as_str() },
            access: rule.access,
            boundary: &rule.boundary,
            reference: json!({ "type": kind, "uri": name }),
        })
    }
}
