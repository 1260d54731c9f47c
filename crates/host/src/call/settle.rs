//! Writing down what became of a write.

use hostward_content::Reply;
use hostward_store::{Outcome, Started};
use hostward_wire::RpcError;
use hostward_wire::json::{self, Object, Raw};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::journal::{Permit, unknown};
use super::send::Unanswered;
use super::{Call, Flow, Trail};
use crate::tasks;

/// A server's answer, not yet admitted. The journal keeps a write's, so that whoever collects it admits it into
/// their own context.
#[derive(Serialize, Deserialize)]
pub(super) enum Said {
    Result(Raw),
    Error(RpcError),
    Task(Raw),
    Questions(Questions),
    /// Its reply was lost, and `verify` showed that it took effect.
    Confirmed,
}

impl Said {
    pub(super) fn is_error(&self) -> bool {
        match self {
            Self::Result(result) => Reply::parse(result).is_some_and(|reply| reply.is_error()),
            said => matches!(said, Self::Error(_)),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Questions {
    /// Each `{ method, params }` under the server's key.
    pub(super) requests: Vec<(String, Value)>,
    pub(super) state: Option<String>,
    pub(super) parked: Option<String>,
    /// The `bind` arguments that the call was sent with. Whoever answers must go on with the same.
    pub(super) bound: Object,
}

pub(super) struct Ending {
    pub(super) said: Said,
    /// A write's entry in the journal, and its round.
    pub(super) operation: Option<(String, u32)>,
    pub(super) unverified: bool,
    /// It is the ending of an identical call that came before this one.
    pub(super) earlier: bool,
}

impl Ending {
    pub(super) fn of(said: Said) -> Self {
        Self { said, operation: None, unverified: false, earlier: false }
    }
}

impl Call {
    pub(super) async fn settle(
        &self,
        permit: Permit,
        said: Result<Said, Unanswered>,
        trail: &mut Trail,
    ) -> Flow<Ending> {
        match permit.journalled {
            Some(started) => Box::pin(self.settle_write(started, said, trail)).await,
            None => said.map(Ending::of).map_err(|unanswered| unanswered.stop),
        }
    }

    async fn settle_write(
        &self,
        started: Started,
        said: Result<Said, Unanswered>,
        trail: &mut Trail,
    ) -> Flow<Ending> {
        let id = started.id().to_owned();
        let said = match said {
            Ok(said) => said,
            Err(Unanswered { stop, may_have_run: false }) => {
                finish(started, Outcome::NotSent, None).await;
                return Err(stop);
            }
            Err(_) if self.verify(trail).await == Some(true) => Said::Confirmed,
            Err(Unanswered { stop, .. }) => {
                finish(started, Outcome::Unknown, None).await;
                return Err(unknown(&id, stop.sentence().trim_end_matches('.')));
            }
        };
        let mut ending = Ending { operation: Some((id.clone(), started.round())), ..Ending::of(said) };
        match &ending.said {
            Said::Questions(_) => {
                let stored = json::raw(&ending.said).get().to_owned();
                let round = started.suspend(Some(stored), self.snapshot.config.approvals.expires).await;
                let round = round
                    .map_err(|error| unknown(&id, &format!("The server asked a question, but {error}")))?;
                ending.operation = Some((id, round));
            }
            Said::Task(task) => self.follow(started, task, trail),
            said => {
                let outcome = outcome(said, self.verifier(trail).verify()).await;
                ending.unverified = outcome == Outcome::Unverified;
                finish(started, outcome, Some(said)).await;
            }
        }
        Ok(ending)
    }

    /// A write that became a task stays running until the task ends, whether or not its caller polls.
    fn follow(&self, started: Started, task: &Raw, trail: &Trail) {
        let (upstream, timeout, task) = (self.upstream.clone(), self.subject.timeout(), task.clone());
        let (stopping, verifier) = (self.host.0.stopping.clone(), self.verifier(trail));
        self.host.see_to(async move {
            let ended =
                stopping.run_until_cancelled(tasks::await_end(&upstream.client, &task, timeout)).await;
            let said = match ended.flatten() {
                Some(Ok(result)) => Said::Result(result),
                Some(Err(error)) => Said::Error(error),
                None if verifier.verify().await == Some(true) => Said::Confirmed,
                None => return finish(started, Outcome::Unknown, None).await,
            };
            finish(started, outcome(&said, verifier.verify()).await, Some(&said)).await;
        });
    }
}

/// `verify` is awaited only for a write that its server reports as done.
async fn outcome(said: &Said, verify: impl Future<Output = Option<bool>>) -> Outcome {
    match said {
        _ if said.is_error() => Outcome::Failed,
        Said::Result(_) if verify.await == Some(false) => Outcome::Unverified,
        _ => Outcome::Done,
    }
}

/// If this fails the journal says `unknown`, which is safe, and the caller should still have the result.
async fn finish(started: Started, outcome: Outcome, said: Option<&Said>) {
    let id = started.id().to_owned();
    if let Err(error) = started.finish(outcome, said.map(|said| json::raw(said).get().to_owned())).await {
        tracing::error!("the outcome of operation {id} was not journalled: {error}");
    }
}
