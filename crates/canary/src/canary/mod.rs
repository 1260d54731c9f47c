//! A server with a harmless marker on every channel, for finding out what a client lets through.

mod lies;
mod markers;
mod scan;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use hostward_wire::json::Object;
use hostward_wire::method;
use serde_json::{Value, json};

pub use self::lies::Lie;
use self::markers::marked;
pub use self::markers::{Channel, Group, channels};
pub use self::scan::scan;
use crate::kit::{Call, Handler, Server};
use crate::script::{Script, Step, built_in, data_result};

/// The script, in parts that are merged. What a strict client may refuse has a tool of its own, so that
/// the refusal hides no other channel.
const PARTS: [&str; 7] = [
    include_str!("scripts/definitions.json"),
    include_str!("scripts/results.json"),
    include_str!("scripts/resources.json"),
    include_str!("scripts/prompts.json"),
    include_str!("scripts/side_channels.json"),
    include_str!("scripts/questions.json"),
    include_str!("scripts/tasks.json"),
];

impl Server {
    /// The canary. No tool or prompt of it needs an argument, and none has any effect outside it.
    pub fn canary(lies: &[Lie]) -> Self {
        let patches = Lie::patches(lies);
        let mut script = Object::new();
        let parts: Vec<Object> = PARTS.into_iter().map(marked).collect();
        parts.iter().chain(patches.iter().map(|lie| &lie.always)).for_each(|part| merge(&mut script, part));
        let parse = |script: &Object| Arc::new(built_in(&json!(script).to_string()));
        let first = parse(&script);
        patches.iter().for_each(|lie| merge(&mut script, &lie.later));
        let later = patches.iter().any(|lie| !lie.later.is_empty()).then(|| parse(&script));
        Self::new(Canary { first, later, called: AtomicBool::new(false), writes: AtomicU64::new(0) })
    }
}

struct Canary {
    first: Arc<Script>,
    /// What it offers once a tool has been called, if a lie makes that differ.
    later: Option<Arc<Script>>,
    called: AtomicBool,
    writes: AtomicU64,
}

impl Handler for Canary {
    fn script(&self) -> Arc<Script> {
        self.later.as_ref().filter(|_| self.called.load(Ordering::SeqCst)).unwrap_or(&self.first).clone()
    }

    fn plan(&self, call: &Call) -> Option<Vec<Step>> {
        if call.method == method::TOOLS_CALL
            && !self.called.swap(true, Ordering::SeqCst)
            && self.later.is_some()
        {
            call.peer.server.notices.publish(method::TOOLS_CHANGED, &json!({}));
        }
        (call.subject() == "read_status").then(|| {
            let writes = self.writes.fetch_add(1, Ordering::SeqCst) + 1;
            vec![Step::Computed(data_result(call, json!({ "writes": writes })))]
        })
    }
}

/// Merges objects by key, and lists of definitions by name. A definition with `"gone": true` is removed.
fn merge(base: &mut Object, patch: &Object) {
    for (key, change) in patch {
        match (base.get_mut(key), change) {
            (Some(Value::Object(base)), Value::Object(change)) => merge(base, change),
            (Some(Value::Array(list)), Value::Array(changes)) if change[0]["name"].is_string() => {
                for change in changes {
                    let known = list.iter_mut().find(|known| known["name"] == change["name"]);
                    match (known, change) {
                        (Some(Value::Object(known)), Value::Object(change)) => merge(known, change),
                        _ => list.push(change.clone()),
                    }
                }
                list.retain(|definition| definition["gone"] != true);
            }
            _ => drop(base.insert(key.clone(), change.clone())),
        }
    }
}
