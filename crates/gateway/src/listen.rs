//! `subscriptions/listen`: the stream of change notices in 2026-07-28.

use std::ops::Not;

use hostward_host::{Caller, Listener, Released};
use hostward_wire::json::{self, Raw, RawValue};
use hostward_wire::{Capabilities, Id, Message, RpcError, code, meta, method};
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::call::{invalid, parse, required};
use crate::route::Route;

/// Each one is judged and recorded, even if it is then refused.
const MAX_TOPICS: usize = 1000;

/// What is asked for, and then what was granted.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Filter {
    #[serde(skip_serializing_if = "Not::not")]
    tools_list_changed: bool,
    #[serde(skip_serializing_if = "Not::not")]
    prompts_list_changed: bool,
    #[serde(skip_serializing_if = "Not::not")]
    resources_list_changed: bool,
    #[serde(skip_serializing_if = "IndexSet::is_empty")]
    resource_subscriptions: IndexSet<String>,
    #[serde(skip_serializing_if = "IndexSet::is_empty")]
    task_ids: IndexSet<String>,
}

impl Route {
    /// Runs until the client cancels it. The result is sent only when the gateway stops.
    pub(crate) async fn listen(
        &self,
        id: &Id,
        filter: Option<&RawValue>,
        caller: Caller,
    ) -> Result<Released, RpcError> {
        let mut filter: Filter = parse("notifications", required("notifications", filter)?)?;
        let outbox = self.outbox.as_ref().ok_or_else(|| invalid("Accept must admit text/event-stream"))?;
        if filter.resource_subscriptions.len() + filter.task_ids.len() > MAX_TOPICS {
            return Err(invalid(format!("a stream can have at most {MAX_TOPICS} subscriptions")));
        }
        let gateway = &self.gateway;
        let (_counted, max) = (gateway.listens.token(), gateway.host.snapshot().config.limits.max_sessions);
        if gateway.listens.len() > max {
            let message = format!("limits.max_sessions ({max}) is reached; close another listen stream");
            return Err(RpcError::new(code::INTERNAL_ERROR, message));
        }
        if !caller.capabilities.contains(Capabilities::TASKS) {
            filter.task_ids.clear();
        }
        let tag = json::raw(&json!({ meta::SUBSCRIPTION_ID: id }));
        let listener = gateway.host.listen(caller);
        let relay = async {
            filter.keep_granted(&listener).await;
            let granted = json::raw(&json!({ "notifications": filter }));
            outbox.send(tagged(method::ACKNOWLEDGED, &granted, &tag));
            while let Some(notice) = listener.next().await {
                if let Ok(params) = notice.params.body()
                    && filter.wants(notice.method)
                {
                    outbox.announce(tagged(notice.method, params, &tag)).await;
                }
            }
        };
        gateway.draining.run_until_cancelled(relay).await;
        Ok(Released::end_of_listen(id))
    }
}

impl Filter {
    async fn keep_granted(&mut self, listener: &Listener) {
        for uri in std::mem::take(&mut self.resource_subscriptions) {
            if listener.subscribe(&uri).await.is_ok() {
                self.resource_subscriptions.insert(uri);
            }
        }
        for id in std::mem::take(&mut self.task_ids) {
            if listener.subscribe_task(&id).await {
                self.task_ids.insert(id);
            }
        }
    }

    /// A listener reports resources and tasks only if it subscribed to them.
    fn wants(&self, notice: &str) -> bool {
        match notice {
            method::TOOLS_CHANGED => self.tools_list_changed,
            method::PROMPTS_CHANGED => self.prompts_list_changed,
            method::RESOURCES_CHANGED => self.resources_list_changed,
            _ => true,
        }
    }
}

fn tagged(method: &str, params: &RawValue, tag: &Raw) -> Message {
    let mut params: IndexMap<String, Raw> = serde_json::from_str(params.get()).unwrap_or_default();
    params.insert("_meta".into(), tag.clone());
    Message::notification(method, Some(json::raw(&params)))
}
