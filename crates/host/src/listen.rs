//! News that belongs to no request: changed lists, updated resources and the progress of tasks.

use std::collections::HashMap;
use std::sync::Arc;

use hostward_client::{ListKind, Subscription};
use hostward_judge::{Action, TaskStep};
use hostward_rules::ServerName;
use hostward_wire::json::{Object, RawValue};
use hostward_wire::method;
use parking_lot::Mutex;
use tokio::sync::broadcast::{self, error::RecvError};

use crate::audit::AuditEntry;
use crate::call::{Call, Input, decide, uri_argument};
use crate::refusal::{Flow, Invalid, Refusal};
use crate::tasks::{Report, Task};
use crate::upstream::Upstream;
use crate::{Caller, Host, Principal, Released};

/// How far a listener may fall behind. Past that it is told that everything may have changed.
pub(crate) const SIGNAL_BACKLOG: usize = 256;
/// Resources and tasks that one listener may subscribe to.
const MAX_SUBSCRIPTIONS: usize = 1000;
const LISTS: [ListKind; 3] = [ListKind::Tools, ListKind::Prompts, ListKind::Resources];

#[derive(Clone)]
pub(crate) enum Signal {
    /// For one principal, or for all.
    ListChanged {
        principal: Option<Arc<Principal>>,
        list: ListKind,
    },
    ResourceUpdated {
        principal: Arc<Principal>,
        server: ServerName,
        uri: Arc<str>,
    },
    Task {
        principal: Arc<Principal>,
        server: ServerName,
        status: Arc<RawValue>,
    },
    /// It follows the changed lists, which must not wait for a server to be subscribed to again.
    Reloaded,
}

/// A notification for a listener's client.
pub struct Notification {
    /// Its method.
    pub method: &'static str,
    /// Its parameters: an object, perhaps an empty one.
    pub params: Released,
}

/// One caller's standing interest. Dropping it ends its subscriptions.
pub struct Listener {
    host: Host,
    caller: Caller,
    signals: tokio::sync::Mutex<(broadcast::Receiver<Signal>, Vec<Notification>)>,
    /// By URI. One that a reload has cut off is `None`, until another reload restores it.
    resources: Mutex<HashMap<String, Option<Held>>>,
    /// By the server's name and its id for the task, with the caller's id.
    tasks: Mutex<HashMap<(ServerName, String), (String, Held)>>,
}

/// Notices come through the connection, which is not swept as idle while it is held.
struct Held {
    upstream: Arc<Upstream>,
    _subscription: Subscription,
}

impl Host {
    /// Starts listening. Every change of a list is reported; resources and tasks, once subscribed to.
    pub fn listen(&self, caller: Caller) -> Listener {
        let signals = tokio::sync::Mutex::new((self.0.signals.subscribe(), Vec::new()));
        Listener { host: self.clone(), caller, signals, resources: Mutex::default(), tasks: Mutex::default() }
    }

    /// Announces every list, to one principal or to all.
    pub(crate) fn lists_changed(&self, principal: Option<&Arc<Principal>>) {
        for list in LISTS {
            self.signal(Signal::ListChanged { principal: principal.cloned(), list });
        }
    }

    pub(crate) fn signal(&self, signal: Signal) {
        // It fails only when nobody is listening.
        let _ = self.0.signals.send(signal);
    }
}

impl Listener {
    /// Subscribes to an open resource. The error is what to answer with.
    pub async fn subscribe(&self, uri: &str) -> Result<(), Released> {
        let held = self.hold(uri, false).await?;
        self.resources.lock().insert(uri.to_owned(), Some(held));
        Ok(())
    }

    /// A renewal after a reload is the host's doing, so it does not count against the caller's rate.
    async fn hold(&self, uri: &str, is_renewal: bool) -> Result<Held, Released> {
        let (host, snapshot) = (&self.host, self.host.snapshot());
        let mut entry = AuditEntry::begin(host, &snapshot, &self.caller, method::RESOURCES_SUBSCRIBE, uri);
        let subscribe = async {
            self.has_room()?;
            let subject = host.route(&snapshot, &self.caller.principal, uri).await?;
            let mut call = Call::open(host, snapshot, self.caller.clone(), subject, &mut entry).await?;
            // Subscribing sends the URI, so it must be one that could be read without a question.
            let judged = decide(
                &mut call,
                &Input::new(Action::Subscribe, uri_argument(uri)),
                false,
                false,
                &mut entry,
            )
            .await?;
            let authorized = judged.without_approval().map_err(|_| Refusal::Subscribe)?;
            if !is_renewal {
                call.check_rate()?;
            }
            let subscription = call.upstream.subscribe(authorized.unjournalled(host.store()).await?).await?;
            Ok(Held { upstream: call.upstream, _subscription: subscription })
        };
        let outcome = subscribe.await;
        entry.record(outcome).await
    }

    /// Ends a subscription, if there is one.
    pub fn unsubscribe(&self, uri: &str) {
        self.resources.lock().remove(uri);
    }

    /// Subscribes to one of the caller's tasks, and says whether that was possible.
    pub async fn subscribe_task(&self, id: &str) -> bool {
        let (host, snapshot) = (&self.host, self.host.snapshot());
        let mut entry = AuditEntry::begin(host, &snapshot, &self.caller, method::LISTEN, "");
        let subscribe = async {
            self.has_room()?;
            let mut task = Task::open(host, snapshot, &self.caller, id, &mut entry).await?;
            let permit = task.permit(TaskStep::Subscribe, Object::new(), &mut entry).await?;
            task.call.check_rate()?;
            let upstream = task.call.upstream.clone();
            let key = (upstream.name.clone(), task.upstream_id().to_owned());
            let held = Held { _subscription: upstream.subscribe(permit).await?, upstream };
            self.tasks.lock().insert(key, (id.to_owned(), held));
            Ok(())
        };
        let outcome = subscribe.await;
        entry.record(outcome).await.is_ok()
    }

    /// The next notification, or `None` once the host is stopping.
    pub async fn next(&self) -> Option<Notification> {
        let (signals, owed) = &mut *self.signals.lock().await;
        while owed.is_empty() {
            match self.host.0.stopping.run_until_cancelled(signals.recv()).await? {
                Ok(Signal::Reloaded) => owed.extend(Box::pin(self.resubscribe()).await),
                Ok(signal) => owed.extend(self.hear(signal).await),
                Err(RecvError::Closed) => return None,
                Err(RecvError::Lagged(_)) => {
                    // A reload may be among what was missed.
                    Box::pin(self.resubscribe()).await;
                    owed.extend(LISTS.map(list_changed));
                    owed.extend(self.resources.lock().keys().map(|uri| updated(uri)));
                }
            }
        }
        owed.pop()
    }

    async fn hear(&self, signal: Signal) -> Option<Notification> {
        let own = &self.caller.principal;
        match signal {
            Signal::ListChanged { principal, list } => {
                principal.is_none_or(|principal| principal == *own).then(|| list_changed(list))
            }
            // Only a URI that the caller itself gave is passed on, so no word of the server's is.
            Signal::ResourceUpdated { principal, server, uri } => {
                let subscribed = matches!(self.resources.lock().get(&*uri), Some(Some(held)) if held.upstream.name == server);
                (principal == *own && subscribed).then(|| updated(&uri))
            }
            Signal::Task { principal, server, status } if principal == *own => {
                let report = Report::parse(&status).ok()?;
                let id = self.tasks.lock().get(&(server, report.task_id.clone()))?.0.clone();
                Some(Notification {
                    method: method::TASK_STATUS,
                    params: Box::pin(self.task_status(&id, &report)).await?,
                })
            }
            Signal::Task { .. } | Signal::Reloaded => None,
        }
    }

    /// After a reload, a resource may be closed or open again, or its server may have been replaced. One that now
    /// comes over another connection may have changed unheard.
    async fn resubscribe(&self) -> Vec<Notification> {
        let uris: Vec<String> = self.resources.lock().keys().cloned().collect();
        let mut moved = Vec::new();
        for uri in uris {
            let now = self.hold(&uri, true).await.ok();
            if let Some(held) = self.resources.lock().get_mut(&uri) {
                let is_new =
                    |now: &Held| held.as_ref().is_none_or(|old| !Arc::ptr_eq(&old.upstream, &now.upstream));
                moved.extend(now.as_ref().is_some_and(is_new).then(|| updated(&uri)));
                *held = now;
            }
        }
        moved
    }

    async fn task_status(&self, id: &str, report: &Report) -> Option<Released> {
        let (host, snapshot) = (&self.host, self.host.snapshot());
        let mut entry = AuditEntry::begin(host, &snapshot, &self.caller, method::TASK_STATUS, "");
        let status = async {
            Task::open(host, snapshot, &self.caller, id, &mut entry).await?.status(report, &mut entry).await
        };
        let status = status.await;
        entry.record(status).await.ok()
    }

    fn has_room(&self) -> Flow<()> {
        if self.resources.lock().len() + self.tasks.lock().len() <= MAX_SUBSCRIPTIONS {
            return self.host.accepting();
        }
        Err(Invalid::TooManySubscriptions(MAX_SUBSCRIPTIONS).into())
    }
}

fn list_changed(list: ListKind) -> Notification {
    let method = match list {
        ListKind::Tools => method::TOOLS_CHANGED,
        ListKind::Prompts => method::PROMPTS_CHANGED,
        ListKind::Resources | ListKind::Templates => method::RESOURCES_CHANGED,
    };
    Notification { method, params: Released::empty() }
}

fn updated(uri: &str) -> Notification {
    Notification { method: method::RESOURCE_UPDATED, params: Released::resource_updated(uri) }
}
