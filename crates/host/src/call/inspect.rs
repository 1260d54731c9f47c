//! The operator's ways to look at a call: how it would be judged, and what its server really returns.

use std::sync::Arc;

use hostward_judge::{Action, Context, Fact, Facts, judge};
use hostward_store::Target;
use hostward_wire::json::Raw;
use serde::Serialize;

use super::approve::shown_target;
use super::{Input, Resumed, decide, expand, journal, read_back, resolve, validate};
use crate::audit::AuditEntry;
use crate::refusal::{Flow, Refusal, Stop};
use crate::{Caller, Error, Host, Request};

/// How a call would be judged.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// `allow`, `ask` or `deny`.
    pub verdict: &'static str,
    /// The rule that decides.
    pub rule: &'static str,
    /// Why.
    pub why: String,
    /// The config lines that would change the verdict, if any can.
    pub remedy: Option<String>,
    /// The policy that permits, asks or forbids, if there is a policy file.
    pub policy: Option<String>,
    /// Whom or what it reaches. The values are not yet safe to print.
    pub targets: Vec<Target>,
}

/// A conversation to judge a call in, which exists only for that.
#[derive(Debug, Clone, Default)]
pub struct Supposed {
    /// No third-party text has entered it.
    pub clean: bool,
    /// Words that the user wrote in it.
    pub user_text: Option<String>,
}

impl Host {
    /// Judges a request against the pins, in the caller's own context unless another is `supposed`. No pinned
    /// server is started, and nothing is sent or recorded.
    pub async fn explain(
        &self,
        caller: Caller,
        request: &Request,
        supposed: Option<Supposed>,
    ) -> Result<Explanation, Error> {
        let tool = self.tool(&caller.principal, request.name()).await;
        let remedy = |reason: &hostward_judge::Reason| reason.remedy(&tool.as_ref()?.rule);
        let explained: Flow<Explanation> = async {
            let mut entry =
                AuditEntry::begin(self, &self.snapshot(), &caller, request.method(), request.name());
            entry.discard();
            let (mut call, arguments) = resolve(self, self.snapshot(), caller, request, &mut entry).await?;
            call.context.ensure_loaded().await?;
            if let Some(supposed) = supposed {
                call.context.state = Arc::new(supposed.context(call.snapshot.has_unreviewed()));
            }
            let input = expand(&call, arguments, &Resumed::default()).await?;
            validate(&call, &input, &mut entry)?;
            super::local::gather(&mut call, &input).await?;
            let outcome_unknown = journal::prior(&mut call, &input).await?.is_in_doubt();
            let (rules, facts) = (call.rules(), Facts { outcome_unknown, ..decide::facts(&call, &input) });
            let verdict = judge(&rules, &facts);
            Ok(Explanation {
                verdict: verdict.as_str(),
                rule: verdict.reason().id(),
                why: verdict.reason().why(),
                remedy: remedy(verdict.reason()),
                policy: rules.deciding_policy(&facts),
                targets: rules.targets(&facts).into_iter().map(shown_target).collect(),
            })
        }
        .await;
        explained.or_else(|stop| match stop {
            Stop::Refused(refusal) => Ok(Explanation {
                verdict: "deny",
                rule: refusal.rule(),
                why: refusal.why(),
                remedy: if let Refusal::Judged(reason) = &*refusal { remedy(reason) } else { None },
                policy: None,
                targets: Vec::new(),
            }),
            stop => Err(Error::Request(stop.to_string())),
        })
    }

    /// Calls a declared read that the rules allow, and gives its result as the server sent it, secrets and all.
    /// That is for the operator's own tools to analyse, and must never reach a model.
    pub async fn sample(&self, caller: Caller, request: &Request) -> Result<Raw, Error> {
        let snapshot = self.snapshot();
        let mut entry = AuditEntry::begin(self, &snapshot, &caller, request.method(), request.name());
        let read = async {
            let (mut call, arguments) = resolve(self, snapshot, caller, request, &mut entry).await?;
            let input = Input::new(Action::Call, arguments);
            validate(&call, &input, &mut entry)?;
            let judged = decide(&mut call, &input, false, false, &mut entry).await?;
            if !call.subject.tool().is_some_and(|tool| tool.rule.is_read()) {
                return Err(Refusal::NotARead { tool: request.name().to_owned() }.into());
            }
            let authorized = judged.without_approval()?;
            call.check_rate()?;
            read_back::read(&call, &authorized.unjournalled(self.store()).await?, &mut entry).await
        };
        let result: Flow<Raw> = read.await;
        let sentence = result.as_ref().err().map(Stop::to_string);
        entry.record(result).await.map_err(|_| Error::Request(sentence.unwrap_or_default()))
    }
}

impl Supposed {
    fn context(self, has_unreviewed_servers: bool) -> Context {
        let (mut context, tainted) = (Context::clean(), !self.clean || has_unreviewed_servers);
        let facts = tainted.then_some(Fact::Tainted).into_iter().chain(self.user_text.map(Fact::UserText));
        facts.for_each(|fact| context.learn(fact));
        context
    }
}
