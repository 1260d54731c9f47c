//! The path of one request. Each step is a function in the module of its name:
//! resolve → expand → validate → decide → approve → journal → send → verify → admit → record.

mod admit;
mod approve;
mod bind;
mod charge;
mod continuation;
mod decide;
mod diagnose;
mod expand;
mod form;
mod inspect;
mod journal;
mod left;
mod local;
mod login;
mod parked;
mod read_back;
mod recorded;
mod replaced;
mod resolve;
mod reveal;
mod rounds;
mod send;
mod subject;
mod validate;
mod verify;
mod weigh;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use hostward_content::handle::REVEAL;
use hostward_judge::{Action, Handles};
use hostward_load::{Share, offload};
use hostward_rules::{Arguments, Catalog};
use hostward_store::Approval;

use self::admit::admit;
pub(crate) use self::admit::{admit_tool_result, unconfirmed};
use self::approve::{Approving, approve};
pub(crate) use self::approve::{approve_in_queue, shown_target};
use self::continuation::{Continuation, Resumed, Waiting};
pub(crate) use self::decide::decide;
use self::expand::expand;
pub use self::inspect::{Explanation, Supposed};
use self::journal::{Journalled, journal};
pub(crate) use self::left::LeftQuestions;
pub use self::login::LoginFlow;
pub(crate) use self::parked::Parked;
use self::resolve::resolve;
pub(crate) use self::resolve::{prompt_parameters, uri_argument};
pub(crate) use self::reveal::OpenHandles;
pub use self::rounds::Peer;
use self::send::{Delivery, send};
pub(crate) use self::subject::Subject;
pub(crate) use self::validate::validate;
use self::verify::{Ending, verify};
use crate::audit::AuditEntry;
use crate::context::StoredContext;
use crate::permit::Permit;
use crate::refusal::Flow;
use crate::remember::asks_about_hosts;
use crate::upstream::Upstream;
use crate::{Caller, Host, Released, Reply, Request, Snapshot};

/// A request that has been resolved: who asks, about what, under which files, and on which connection.
pub(crate) struct Call {
    pub(crate) host: Host,
    pub(crate) caller: Caller,
    pub(crate) snapshot: Arc<Snapshot>,
    catalog: Arc<Catalog>,
    pub(crate) subject: Subject,
    pub(crate) upstream: Arc<Upstream>,
    pub(crate) context: StoredContext,
    local: local::Judgement,
    /// Its place among the server's `max_queued_calls`.
    place: Option<Arc<Share>>,
    /// What its reply holds of `max_buffered`.
    reply_share: Option<Share>,
    /// The same, for the text of the handles in its arguments.
    expanded_share: parking_lot::Mutex<Option<Share>>,
}

/// What a request would send: the one value that is validated, judged, shown, hashed and sent.
#[derive(Clone)]
pub(crate) struct Input {
    pub(crate) action: Action,
    pub(crate) arguments: Arc<Arguments>,
    /// Set if a handle was expanded in `arguments`.
    pub(crate) handles: Option<Handles>,
    /// Answers to the server's questions, under its keys.
    pub(crate) answers: hostward_wire::json::Object,
}

/// How one round of a request ends.
enum Step {
    Done(Reply),
    /// A person must be asked, through the caller.
    Approve(Box<Approval>, Box<Continuation>),
    /// There are questions, each under the key that its answer must come back with.
    Ask(Vec<(String, Released)>, Box<Continuation>),
}

/// What the steps before `send` come to.
enum Next {
    Send(Input, Permit, Delivery),
    /// The same write was made before, and this is how it ended.
    Admit(Input, Ending),
    Wait(Step),
}

impl Host {
    /// A future is copied whole into each one that awaits it, and compiled again in each crate that does. Behind a
    /// pointer this large one is neither. The call and its record are boxed for the same reason.
    fn step<'a>(&'a self, caller: Caller, request: &'a Request, resumed: Resumed) -> BoxFuture<'a, Step> {
        Box::pin(self.take_steps(caller, request, resumed))
    }

    async fn take_steps(&self, mut caller: Caller, request: &Request, mut resumed: Resumed) -> Step {
        let mut snapshot = self.snapshot();
        let mut entry =
            Box::new(AuditEntry::begin(self, &snapshot, &caller, request.method(), request.name()));
        entry.adopt(&mut caller);
        resumed.restore(&mut entry);
        if matches!(request, Request::Tool { name, .. } if name == REVEAL) {
            let page = Box::pin(self.reveal(&snapshot, &caller, request, &mut entry)).await;
            return record(entry, page).await;
        }
        let (call, next) = loop {
            let (mut call, arguments) = match resolve(self, snapshot, caller, request, &mut entry).await {
                Ok((call, arguments)) => (Box::new(call), arguments),
                Err(stop) => return record(entry, Err(stop)).await,
            };
            match authorize(&mut call, arguments, &mut resumed, &mut entry).await.transpose() {
                Some(next) => break (call, next),
                None => (snapshot, caller) = (self.snapshot(), call.caller),
            }
        };
        drop(resumed);
        if !matches!(&next, Ok(Next::Send(_, permit, _)) if permit.operation().is_some()) {
            return finish(call, next, entry).await;
        }
        // Once a write is journalled, a task of the host's finishes it, whatever the caller does.
        let owner = self.0.background_tasks.spawn(offload::scope(finish(call, next, entry)));
        owner.await.unwrap_or_else(|_| Step::Done(Released::write_abandoned().into()))
    }
}

/// The steps from `expand` to `journal`. `None` if the files were reloaded during a question, so that it starts over.
async fn authorize(
    call: &mut Call,
    arguments: Arguments,
    resumed: &mut Resumed,
    entry: &mut AuditEntry,
) -> Flow<Option<Next>> {
    if let Some(question) = login::resume(call, resumed, entry).await? {
        return Ok(Some(Next::Wait(question)));
    }
    // A login's code can be used only once.
    if resumed.continuation.take_if(|it| matches!(it.waiting, Waiting::Login(_))).is_some() {
        resumed.responses = None;
    }
    let input = expand(call, arguments, resumed).await?;
    validate(call, &input, entry)?;
    loop {
        let pin = validate::against_pin(call).await?;
        let prior = journal::prior(call, &input).await?;
        let judged = decide(call, &input, pin.drifted, prior.is_in_doubt(), entry).await?;
        resumed.doubt = prior.doubt();
        if let Some(ending) = journal::earlier(call, &input, prior, entry).await? {
            return Ok(Some(Next::Admit(input, ending)));
        }
        let authorized = match approve(call, judged, resumed, entry).await? {
            Approving::Authorized(authorized) => authorized,
            Approving::Ask(question) => return Ok(Some(Next::Wait(question))),
            Approving::Again if call.is_reloaded() => return Ok(None),
            // The definition, the journal, the grants and where a path leads can all change while a person thinks.
            Approving::Again => {
                Box::pin(call.context.load(false)).await?;
                continue;
            }
        };
        if asks_about_hosts(call.subject.server()) {
            Box::pin(call.upstream.open_remembered_hosts(&call.host, &call.context.key.id)).await;
        }
        return Ok(Some(match journal(call, &input, authorized, resumed.round(), pin, entry).await? {
            Journalled::Permitted(permit, delivery) => Next::Send(input, permit, delivery),
            Journalled::Earlier(ending) => Next::Admit(input, ending),
        }));
    }
}

/// The steps from `send` to `record`.
async fn finish(mut call: Box<Call>, next: Flow<Next>, mut entry: Box<AuditEntry>) -> Step {
    let outcome = async {
        let (input, ending) = match next? {
            Next::Send(input, permit, delivery) => {
                let reply = match local::copy(&call, &input, &permit, entry.call()).await {
                    Ok(edit) => {
                        let sent = send(&mut call, &input, &permit, delivery, &mut entry).await;
                        local::end_edit(&call, edit, &sent).await;
                        sent
                    }
                    Err(unsent) => Err(unsent),
                };
                // The server may have filled the disk, and the next steps write to the store.
                call.host.sandbox().check_disk(call.subject.server().name.as_str()).await;
                let ending = verify(&call, &input, permit, reply, &entry).await?;
                (input, ending)
            }
            Next::Admit(input, ending) => (input, ending),
            Next::Wait(question) => return Ok(question),
        };
        admit(&mut call, &input, ending, &mut entry).await
    };
    let outcome = outcome.await;
    entry.cause = outcome.as_ref().err().and_then(|stop| diagnose::stop(&call, stop, &entry));
    let outcome = login::offer(outcome, &call, &mut entry).await;
    record(entry, outcome).await
}

async fn record(entry: Box<AuditEntry>, outcome: Flow<Step>) -> Step {
    entry.record(outcome).await.unwrap_or_else(|refusal| Step::Done(refusal.into()))
}

impl Call {
    /// Whether its files have been replaced since it began.
    fn is_reloaded(&self) -> bool {
        !Arc::ptr_eq(&self.snapshot, &self.host.snapshot())
    }
}

impl Input {
    pub(crate) fn new(action: Action, arguments: impl Into<Arguments>) -> Self {
        Self { action, arguments: Arc::new(arguments.into()), handles: None, answers: Default::default() }
    }
}
