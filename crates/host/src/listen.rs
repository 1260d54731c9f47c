//! News that belongs to no request: changed lists, updated resources and the progress of tasks.

use std::collections::HashMap;
use std::sync::Arc;

use hostward_client::{ListKind, Subscription};
use hostward_content::Admitted;
use hostward_rules::ServerName;
use hostward_wire::json::Object;
use hostward_wire::method;
use parking_lot::Mutex;
use serde_json::json;
use serde_json::value::RawValue;
use tokio::sync::broadcast::{self, error::RecvError};

use crate::call::{Flow, Stop, Trail};
use crate::memory::Memory;
use crate::tasks::{Report, Task, Ticket};
use crate::upstream::Upstream;
use crate::{Caller, Host, Principal};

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
    pub params: Admitted,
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
    pub async fn subscribe(&self, uri: &str) -> Result<(), Admitted> {
        let held = self.hold(uri).await?;
        self.resources.lock().insert(uri.to_owned(), Some(held));
        Ok(())
    }

    async fn hold(&self, uri: &str) -> Result<Held, Admitted> {
        let (host, principal, snapshot) = (&self.host, &self.caller.principal, self.host.snapshot());
        let mut trail = Trail::begin(host, &snapshot, &self.caller, method::RESOURCES_SUBSCRIBE, uri);
        let subscribe = async {
            self.has_room()?;
            let (server, rule) = host.route(&snapshot, principal, uri).await?;
            let upstream = host.upstream(&snapshot, principal, &server)?;
            trail.via(&upstream, &server);
            // Subscribing sends the URI, so it must be one that could be read without a question.
            let mut memory = Memory::open(host, &snapshot, &self.caller).await?;
            let composed = upstream.resources.mention(uri).is_none();
            let subject = hostward_cedar::Subject::Resource { server: server.name.as_str(), uri };
            let arguments = Object::from_iter([("uri".to_owned(), json!(uri))]);
            let tainted = memory.context.is_tainted();
            if !memory.reads_freely(&snapshot, &server, rule.access, composed).await?
                || snapshot.masker.finds(uri)
                || !snapshot.policy.permits_unasked(principal, subject, &arguments, tainted)
            {
                return Err(Stop::denied(
                    "subscribe",
                    "Only a resource that can be read without an approval can be subscribed to.",
                ));
            }
            let subscription = upstream.client.subscribe(uri).await?;
            Ok(Held { upstream, _subscription: subscription })
        };
        let outcome = subscribe.await;
        trail.close(outcome).await
    }

    /// Ends a subscription, if there is one.
    pub fn unsubscribe(&self, uri: &str) {
        self.resources.lock().remove(uri);
    }

    /// Subscribes to one of the caller's tasks, and says whether that was possible.
    pub async fn subscribe_task(&self, id: &str) -> bool {
        let subscribe = async {
            self.has_room()?;
            let (snapshot, ticket) =
                (self.host.snapshot(), Ticket::open(&self.host, &self.caller.principal.name, id)?);
            let tool = self.host.task_tool(&snapshot, &self.caller, &ticket).await?;
            let upstream = self.host.upstream(&snapshot, &self.caller.principal, &tool.server)?;
            let subscription = upstream.client.subscribe_task(&ticket.task).await?;
            let held = Held { upstream, _subscription: subscription };
            self.tasks.lock().insert((tool.server.name.clone(), ticket.task), (id.to_owned(), held));
            Flow::Ok(())
        };
        subscribe.await.is_ok()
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
            let now = self.hold(&uri).await.ok();
            if let Some(held) = self.resources.lock().get_mut(&uri) {
                let is_new =
                    |now: &Held| held.as_ref().is_none_or(|old| !Arc::ptr_eq(&old.upstream, &now.upstream));
                moved.extend(now.as_ref().is_some_and(is_new).then(|| updated(&uri)));
                *held = now;
            }
        }
        moved
    }

    async fn task_status(&self, id: &str, report: &Report) -> Option<Admitted> {
        let (host, snapshot) = (&self.host, self.host.snapshot());
        let ticket = Ticket::open(host, &self.caller.principal.name, id).ok()?;
        let caller = ticket.caller(&self.caller);
        let tool = host.task_tool(&snapshot, &caller, &ticket).await.ok()?;
        let mut memory = Memory::open(host, &snapshot, &caller).await.ok()?;
        let mut trail = Trail::begin(host, &snapshot, &caller, method::TASK_STATUS, &tool.name);
        trail.record.server = tool.server.name.to_string();
        let capabilities = caller.capabilities;
        let task =
            Task { id, ticket: &ticket, tool: &tool, snapshot: &snapshot, capabilities, unverified: false };
        let status = task.admit(report, None, &mut memory, &mut trail).await;
        trail.close(status).await.ok()
    }

    fn has_room(&self) -> Flow<()> {
        if self.resources.lock().len() + self.tasks.lock().len() <= MAX_SUBSCRIPTIONS {
            return self.host.accepting();
        }
        Err(Stop::invalid(
            "subscribe",
            format!("A client can have at most {MAX_SUBSCRIPTIONS} subscriptions."),
        ))
    }
}

fn list_changed(list: ListKind) -> Notification {
    let method = match list {
        ListKind::Tools => method::TOOLS_CHANGED,
        ListKind::Prompts => method::PROMPTS_CHANGED,
        ListKind::Resources | ListKind::Templates => method::RESOURCES_CHANGED,
    };
    Notification { method, params: Admitted::host_worded(&json!({})) }
}

fn updated(uri: &str) -> Notification {
    Notification { method: method::RESOURCE_UPDATED, params: Admitted::host_worded(&json!({ "uri": uri })) }
}
