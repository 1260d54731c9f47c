//! The path of one request:
//! resolve → expand → validate → decide → approve → journal → send → verify → admit → record.

mod admit;
mod approve;
mod arguments;
mod continuation;
mod inspect;
mod journal;
mod judge;
mod login;
mod lookup;
mod parked;
mod question;
mod resolve;
mod reveal;
mod rounds;
mod send;
mod settle;
mod stop;
mod subject;
mod trail;

use std::sync::Arc;

use hostward_content::handle::REVEAL;
use hostward_content::{Admitted, Carried};
use hostward_rules::Arguments;
use hostward_rules::pins::Change;
use hostward_store::Approval;

pub(crate) use self::admit::{admit_tool_result, missing_capability, unconfirmed};
use self::approve::Asked;
use self::continuation::{Continuation, Resumed, Waiting};
pub use self::inspect::{Explanation, Supposed};
use self::journal::{Cleared, Permit};
pub(crate) use self::parked::Parked;
pub(crate) use self::reveal::OpenHandles;
pub use self::rounds::Peer;
pub(crate) use self::stop::{Flow, Stop};
use self::subject::Subject;
pub(crate) use self::trail::Trail;
use crate::memory::Memory;
use crate::upstream::Upstream;
use crate::{Caller, Host, Reply, Request, Snapshot};

/// A request that has been resolved to a server.
struct Call {
    host: Host,
    caller: Caller,
    snapshot: Arc<Snapshot>,
    subject: Subject,
    upstream: Arc<Upstream>,
    memory: Memory,
    /// The one value that is validated, judged, shown, hashed and sent.
    arguments: Arguments,
    /// Set once a handle has been expanded in `arguments`.
    carried: Option<Carried>,
    /// The servers that returned the confidential ones among those handles.
    secret_handles: Vec<String>,
    /// How the live definition differed from its pin when the call was judged.
    change: Change,
}

/// How one round of a request ends.
enum Step {
    Done(Reply),
    /// A person must be asked, through the caller.
    Approve(Box<Approval>, Box<Continuation>),
    /// The server has questions, each under the key that its answer must come back with.
    Ask(Vec<(String, Admitted)>, Box<Continuation>),
}

impl Host {
    async fn step(&self, mut caller: Caller, request: &Request, resumed: Resumed) -> Step {
        let snapshot = self.snapshot();
        let mut trail = Trail::begin(self, &snapshot, &caller, request.method(), request.name());
        trail.adopt(&mut caller);
        if let Some(earlier) = &resumed.continuation {
            trail.continue_from(earlier);
        }
        if matches!(request, Request::Tool { name, .. } if name == REVEAL) {
            let page = Box::pin(self.reveal(&snapshot, &caller, request, &mut trail)).await;
            return trail.end(page).await;
        }
        let mut call = match Call::resolve(self, snapshot, caller, request, &mut trail).await {
            Ok(call) => call,
            Err(stop) => return trail.end(Err(stop)).await,
        };
        let outcome = match call.clear(resumed, &mut trail).await {
            // Once a write is journalled, a task of the host's sees it through, whatever the caller does.
            Ok(Cleared::Send(permit)) if permit.is_write() => {
                let owner = self.0.duties.spawn(async move {
                    let outcome = call.carry_out(permit, &mut trail).await;
                    let outcome = call.offer_login(outcome, &mut trail).await;
                    trail.end(outcome).await
                });
                return owner.await.unwrap_or_else(|_| Step::Done(stop::owner_lost().into()));
            }
            Ok(Cleared::Send(permit)) => call.carry_out(permit, &mut trail).await,
            Ok(Cleared::Earlier(ending)) => call.admit(ending, &mut trail).await,
            Ok(Cleared::Ask(step)) => Ok(step),
            Err(stop) => Err(stop),
        };
        let outcome = call.offer_login(outcome, &mut trail).await;
        trail.end(outcome).await
    }
}

impl Call {
    /// Everything that comes before sending. Only this makes a [`Permit`].
    async fn clear(&mut self, mut resumed: Resumed, trail: &mut Trail) -> Flow<Cleared> {
        if let Some(Waiting::Login(round)) = resumed.waiting()
            && let Some(step) = Box::pin(self.continue_login(*round, &resumed, trail)).await?
        {
            return Ok(Cleared::Ask(step));
        }
        self.screen()?;
        self.expand_handles().await?;
        self.fill_bound(resumed.continuation.as_deref()).await?;
        self.validate(trail)?;

        // All rounds of a call share one approval and one operation, but a denial holds in every round.
        if let Some(Waiting::Server(round)) = resumed.waiting() {
            let generation = self.compare_with_pin().await?;
            let _asked_before = self.decide(false, trail).await?;
            return Box::pin(self.resume(round, resumed.responses.as_ref(), generation, trail)).await;
        }
        loop {
            let generation = self.compare_with_pin().await?;
            let prior = self.prior().await?;
            let verdict = self.decide(prior.is_in_doubt(), trail).await?;
            if let Some(ending) = self.earlier(prior, trail).await? {
                return Ok(Cleared::Earlier(ending));
            }
            let consent = match self.approve(&verdict, &mut resumed, trail).await? {
                Asked::Given(consent) => consent,
                Asked::ThroughCaller(step) => return Ok(Cleared::Ask(step)),
                // The definition, the journal and where a path leads can all change while a person thinks.
                Asked::Waited => continue,
            };
            self.take_turn()?;
            self.require(consent.as_ref(), trail).await?;
            return self.journal(consent, resumed.unprompted_responses(), generation, trail).await;
        }
    }

    async fn carry_out(&mut self, mut permit: Permit, trail: &mut Trail) -> Flow<Step> {
        let said = self.send(&mut permit, trail).await;
        let ending = self.settle(permit, said, trail).await?;
        self.admit(ending, trail).await
    }
}
