//! Notifications that belong to no request: for `subscriptions/listen` streams and legacy sessions.

use std::sync::{Arc, Weak};

use hostward_wire::{Capabilities, Message, json, meta, method};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::call::supply_meta;
use super::{Call, Out, Outcome, Sink, Stop};

#[derive(Default)]
pub(crate) struct Notices(Mutex<Vec<Weak<Listener>>>);

pub(super) struct Listener {
    /// The id of the listen request. A legacy session has none.
    subscription: Option<Value>,
    filter: Mutex<Filter>,
    /// Absent while a legacy HTTP session has no GET stream; what is sent meanwhile is lost.
    pub(super) sink: Mutex<Option<Sink>>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Filter {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    tools_list_changed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    prompts_list_changed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    resources_list_changed: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resource_subscriptions: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    task_ids: Vec<Value>,
}

impl Notices {
    /// Tells everyone who asked for this kind of notification.
    pub(crate) fn publish(&self, method: &str, params: &Value) {
        for listener in self.0.lock().iter().filter_map(Weak::upgrade) {
            if listener.filter.lock().admits(method, params) {
                listener.send(method, params.clone());
            }
        }
    }

    /// The acknowledgement is sent under the lock, so that it comes first and nothing after it is missed.
    pub(super) fn register(&self, listener: &Arc<Listener>, acknowledgement: Option<Value>) {
        let mut listeners = self.0.lock();
        if let Some(params) = acknowledgement {
            listener.send(method::ACKNOWLEDGED, params);
        }
        listeners.retain(|other| other.strong_count() > 0);
        listeners.push(Arc::downgrade(listener));
    }
}

impl Listener {
    pub(super) fn legacy() -> Arc<Self> {
        let filter = Filter {
            tools_list_changed: true,
            prompts_list_changed: true,
            resources_list_changed: true,
            ..Filter::default()
        };
        Arc::new(Self { subscription: None, filter: filter.into(), sink: Mutex::default() })
    }

    fn send(&self, method: &str, mut params: Value) {
        if let Some(id) = &self.subscription {
            supply_meta(&mut params, meta::SUBSCRIPTION_ID, id);
        }
        if let Some(sink) = &*self.sink.lock() {
            let _ = sink.send(Out::Message(Message::notification(method, Some(json::raw(&params)))));
        }
    }
}

impl Filter {
    fn admits(&self, method: &str, params: &Value) -> bool {
        match method {
            method::TOOLS_CHANGED => self.tools_list_changed,
            method::PROMPTS_CHANGED => self.prompts_list_changed,
            method::RESOURCES_CHANGED => self.resources_list_changed,
            method::RESOURCE_UPDATED => self.resource_subscriptions.contains(&params["uri"]),
            method::TASK_STATUS => self.task_ids.contains(&params["taskId"]),
            _ => true,
        }
    }
}

/// Holds a `subscriptions/listen` request open until it is cancelled.
pub(super) async fn listen(call: &Call) -> Outcome {
    let filter = Filter::deserialize(&call.params["notifications"])
        .map_err(|error| Stop::invalid(format!("notifications: {error}")))?;
    call.require(Capabilities::TASKS.when(!filter.task_ids.is_empty()))?;
    let granted = json!({ "notifications": filter });
    let sink = Some(call.sink.clone()).into();
    let listener = Arc::new(Listener { subscription: Some(json!(call.id)), filter: filter.into(), sink });
    call.peer.server.notices.register(&listener, Some(granted));
    std::future::pending().await
}

/// Answers the legacy `resources/subscribe` and `resources/unsubscribe`.
pub(super) fn subscribe(call: &Call) -> Outcome {
    let uri = &call.params["uri"];
    let uris = &mut call.peer.listener.filter.lock().resource_subscriptions;
    uris.retain(|other| other != uri);
    if call.method == method::RESOURCES_SUBSCRIBE {
        uris.push(uri.clone());
    }
    Ok(json!({}))
}
