//! Standing requests for notices: of changed lists, of one resource, of one task.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use hostward_wire::{Capabilities, Era, json, method};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{oneshot, watch};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_util::sync::DropGuard;

use crate::backoff::Backoff;
use crate::client::Lease;
use crate::link::{Link, Pending, Role, Step, Update};
use crate::supervisor::{Session, Supervisor};
use crate::{Delivery, Error, Fault, Notice, Request, transport};

/// How long a start waits for the stream of notices to open, so that no early change or question is missed.
const STREAM_WAIT: Duration = Duration::from_secs(2);

/// Notices go on until the last subscription to their subject is dropped.
#[derive(Clone)]
#[must_use = "dropping it unsubscribes"]
pub struct Subscription {
    _interest: Arc<Interest>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Topic {
    Resource(String),
    Task(String),
}

#[derive(Default)]
pub(crate) struct Topics(Mutex<HashMap<Topic, Entry>>);

struct Entry {
    interest: Weak<Interest>,
    keeper: JoinHandle<()>,
}

type FirstAttempt = Option<Result<(), Error>>;

struct Interest {
    first_attempt: watch::Receiver<FirstAttempt>,
    _stop: DropGuard,
    _lease: Lease,
}

pub(crate) async fn join(
    supervisor: &Arc<Supervisor>,
    topic: Topic,
    lease: Lease,
) -> Result<Subscription, Error> {
    let unsent = |fault| Error::unsent(&supervisor.spec, method::LISTEN, fault);
    let interest = supervisor.topics.interest_in(topic, supervisor, lease).map_err(unsent)?;
    let mut first_attempt = interest.first_attempt.clone();
    let outcome = first_attempt.wait_for(Option::is_some).await.ok().and_then(|outcome| outcome.clone());
    outcome.ok_or_else(|| unsent(Fault::Closed))??;
    Ok(Subscription { _interest: interest })
}

impl Topics {
    fn interest_in(
        &self,
        topic: Topic,
        supervisor: &Arc<Supervisor>,
        lease: Lease,
    ) -> Result<Arc<Interest>, Fault> {
        let mut topics = self.0.lock();
        if let Some(interest) = topics.get(&topic).and_then(|entry| entry.interest.upgrade()) {
            return Ok(interest);
        }
        topics.retain(|_, entry| !entry.keeper.is_finished());
        let value = supervisor.spec.limits.max_queued_calls;
        if topics.values().filter(|entry| entry.interest.strong_count() > 0).count() >= value {
            return Err(Fault::Limit { name: "max_queued_calls", value });
        }
        let previous = topics.remove(&topic);
        let (announce, first_attempt) = watch::channel(None);
        let stop = supervisor.stopping.child_token();
        let interest = Arc::new(Interest { first_attempt, _stop: stop.clone().drop_guard(), _lease: lease });
        let mut keeper = Keeper { supervisor: supervisor.clone(), topic: topic.clone(), session: None };
        let keeper = tokio::spawn(async move {
            // Its unsubscribe must not overtake this subscribe.
            if let Some(previous) = previous {
                let _ = previous.keeper.await;
            }
            stop.run_until_cancelled(keeper.keep(announce)).await;
            keeper.unsubscribe().await;
        });
        topics.insert(topic, Entry { interest: Arc::downgrade(&interest), keeper });
        Ok(interest)
    }
}

/// Holds one topic's subscription open across restarts.
struct Keeper {
    supervisor: Arc<Supervisor>,
    topic: Topic,
    /// The legacy session that was last sent `resources/subscribe`.
    session: Option<Session>,
}

impl Keeper {
    async fn keep(&mut self, announce: watch::Sender<FirstAttempt>) {
        let mut backoff = Backoff::default();
        loop {
            let first = announce.borrow().is_none();
            let pause = match self.subscribe().await {
                Ok((link, stream)) => {
                    announce.send_replace(Some(Ok(())));
                    if let (false, Topic::Resource(uri)) = (first, &self.topic) {
                        link.announce(Notice::ResourceUpdated(uri.clone()));
                    }
                    backoff.after_end(lifetime(&link, stream).await)
                }
                Err(error) if first => {
                    announce.send_replace(Some(Err(error)));
                    return;
                }
                Err(_) => backoff.after_failure(),
            };
            sleep(pause).await;
        }
    }

    async fn subscribe(&mut self) -> Result<(Arc<Link>, Option<Pending>), Error> {
        let session = self.supervisor.session(Some(method::LISTEN)).await?;
        let link = session.link.clone();
        let modern = session.handshake.revision.era() == Era::Modern;
        let (filter, subject, feature) = match &self.topic {
            Topic::Resource(uri) => ("resourceSubscriptions", uri, "subscriptions to this resource"),
            Topic::Task(id) => ("taskIds", id, "notices of this task"),
        };
        let unsupported = |method| link.error(method, Fault::Unsupported(feature), Delivery::No);
        if modern {
            let (stream, granted) = listen(&link, json!({ filter: [subject] })).await?;
            if granted[filter].as_array().is_none_or(Vec::is_empty) {
                return Err(unsupported(method::LISTEN));
            }
            return Ok((link, Some(stream)));
        }
        if matches!(self.topic, Topic::Task(_))
            || session.handshake.capabilities["resources"]["subscribe"] != true
        {
            return Err(unsupported(method::RESOURCES_SUBSCRIBE));
        }
        self.session = Some(session);
        call_about(&link, method::RESOURCES_SUBSCRIBE, subject).await?;
        Ok((link, None))
    }

    async fn unsubscribe(self) {
        if let (Some(session), Topic::Resource(uri)) = (&self.session, &self.topic) {
            let _ = call_about(&session.link, method::RESOURCES_UNSUBSCRIBE, uri).await;
        }
    }
}

async fn call_about(link: &Arc<Link>, method: &'static str, uri: &str) -> Result<(), Error> {
    let request = Request::new(method, json::raw(&json!({ "uri": uri })), link.own_deadline());
    link.call(&request, Role::Plain).await.map(drop)
}

/// Opens the stream on which a new session announces changed lists, and keeps it open while the session lasts.
pub(crate) async fn follow_lists(Session { link, handshake }: &Session) {
    let (opened, wait) = oneshot::channel::<()>();
    let (link, lists) = (link.clone(), handshake.changing_lists());
    let modern = handshake.revision.era() == Era::Modern;
    tokio::spawn(async move {
        let missed = || lists.iter().for_each(|kind| link.announce(Notice::ListChanged(*kind)));
        let follow = async {
            if !modern {
                return transport::follow_session(&link, opened, missed).await;
            }
            if link.spec.on_notice.is_none() || lists.is_empty() {
                return drop(opened);
            }
            let filter: Value =
                lists.iter().map(|kind| (format!("{}ListChanged", kind.capability()), true)).collect();
            let (mut opened, mut backoff) = (Some(opened), Backoff::default());
            loop {
                let stream = listen(&link, filter.clone()).await;
                // Dropping the sender lets the start go on. As a temporary of the `match` it would outlive the wait.
                let again = opened.take().is_none();
                let pause = match stream {
                    Ok((stream, _)) => {
                        if again {
                            missed();
                        }
                        backoff.after_end(lifetime(&link, Some(stream)).await)
                    }
                    Err(error) if error.rpc().is_some() => return,
                    Err(_) => backoff.after_failure(),
                };
                sleep(pause).await;
            }
        };
        tokio::select! {
            () = link.ended() => {}
            () = follow => {}
        }
    });
    let _ = timeout(STREAM_WAIT, wait).await;
}

/// Sends `subscriptions/listen`, and gives the stream with the part of the filter that was granted.
async fn listen(link: &Arc<Link>, filter: Value) -> Result<(Pending, Value), Error> {
    let params = json::raw(&json!({ "notifications": filter }));
    let mut request = Request::new(method::LISTEN, params, link.own_deadline());
    request.capabilities = link.spec.may_request & Capabilities::TASKS;
    let mut stream = link.send(&request, Role::Listen, None)?;
    loop {
        match stream.step(Some(request.deadline)).await {
            Step::Update(Update::Acknowledged(granted)) => return Ok((stream, granted)),
            Step::End(Err(error)) => return Err(error),
            Step::End(Ok(_)) => return Err(link.error(method::LISTEN, Fault::Lost, Delivery::Maybe)),
            Step::Update(_) | Step::Questions(_) => {}
        }
    }
}

/// Waits until the stream or its connection ends, and says how long that took.
async fn lifetime(link: &Link, stream: Option<Pending>) -> Duration {
    let since = Instant::now();
    match stream {
        Some(mut stream) => tokio::select! {
            () = link.ended() => {}
            _ = stream.end(None) => {}
        },
        None => link.ended().await,
    }
    since.elapsed()
}
