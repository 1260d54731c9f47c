//! The operator's ways to look at a call: how it would be judged, and what its server really returns.

use hostward_rules::decide::{Context, Fact, Reason, Ruling, Verdict};
use hostward_store::Target;
use hostward_wire::json::Raw;
use serde::Serialize;

use super::{Call, Flow, Stop, Trail};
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
        let (snapshot, principal) = (self.snapshot(), caller.principal.clone());
        let mut trail = Trail::begin(self, &snapshot, &caller, request.method(), request.name());
        trail.discard();
        let judge = async {
            let mut call = Call::resolve(self, snapshot, caller, request, &mut trail).await?;
            call.memory.recall().await?;
            if let Some(Supposed { clean, user_text }) = supposed {
                let tainted = !clean || call.snapshot.has_unreviewed();
                let facts = tainted.then_some(Fact::Tainted).into_iter().chain(user_text.map(Fact::UserText));
                call.memory.context = Context::clean();
                facts.for_each(|fact| call.memory.context.learn(fact));
            }
            call.expand_handles().await?;
            if let Err(stop) = call.fill_bound(None).await {
                return Ok(call.explanation(&Verdict::Deny(call.broken_constraint().ok_or(stop)?)));
            }
            call.validate(&mut trail)?;
            let verdict = call.verdict(call.prior().await?.is_in_doubt(), &call.memory.grants);
            Ok(call.explanation(&verdict))
        };
        match judge.await {
            Ok(explanation) => Ok(explanation),
            Err(Stop::Refused { rule, sentence, .. }) => {
                let denied = self.tool(&principal, request.name()).await;
                let denied = denied.filter(|_| rule == Reason::AccessDeny.id());
                // The sentence names its rule first, which has a field of its own here.
                let why = sentence.split_once(&format!("`{rule}`: ")).map_or(&*sentence, |(_, why)| why);
                Ok(Explanation {
                    verdict: "deny",
                    rule,
                    why: why.trim_end_matches('.').to_owned(),
                    remedy: denied.and_then(|tool| Reason::AccessDeny.remedy(&tool.rule)),
                    policy: None,
                    targets: Vec::new(),
                })
            }
            Err(stop) => Err(Error::Request(stop.sentence().to_owned())),
        }
    }

    /// Calls a declared read that the rules allow, and gives its result as the server sent it, secrets and all.
    /// That is for the operator's own tools to analyse, and must never reach a model.
    pub async fn sample(&self, caller: Caller, request: &Request) -> Result<Raw, Error> {
        let snapshot = self.snapshot();
        let mut trail = Trail::begin(self, &snapshot, &caller, request.method(), request.name());
        let read = async {
            let mut call = Call::resolve(self, snapshot, caller, request, &mut trail).await?;
            call.validate(&mut trail)?;
            let tool =
                call.subject.tool().ok_or_else(|| Stop::failed("Only a tool can be sampled."))?.clone();
            if let Verdict::Ask(reason) = call.decide(false, &mut trail).await?
                && tool.rule.is_read()
            {
                return Err(reason.into());
            }
            call.take_turn()?;
            call.reader(&trail).read(&tool, &call.arguments, &mut trail).await
        };
        let result: Flow<Raw> = read.await;
        let sentence = result.as_ref().err().map(|stop| stop.sentence().to_owned());
        trail.close(result).await.map_err(|_| Error::Request(sentence.unwrap_or_default()))
    }
}

impl Call {
    fn explanation(&self, verdict: &Verdict) -> Explanation {
        let reason = verdict.reason();
        Explanation {
            verdict: verdict.as_str(),
            rule: reason.id(),
            why: reason.why(),
            remedy: self.subject.tool().and_then(|tool| reason.remedy(&tool.rule)),
            policy: self.ruling().and_then(|ruling| match ruling {
                Ruling::Permit(name) | Ruling::Ask(name) | Ruling::Forbid(name) | Ruling::Error(name) => {
                    Some(name)
                }
                Ruling::NoPermit => None,
            }),
            targets: self.targets(),
        }
    }
}
