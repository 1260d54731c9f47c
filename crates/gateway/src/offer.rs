//! What the gateway says of itself.

use hostward_content::Admitted;
use hostward_host::View;
use hostward_wire::{Revision, meta};
use serde_json::{Value, json};

/// The result of `server/discover`.
pub(crate) fn discovery(view: &View) -> Admitted {
    let mut result = json!({
        "resultType": "complete",
        "supportedVersions": [Revision::MODERN],
        "ttlMs": 0,
        "cacheScope": "private",
        "_meta": { meta::SERVER_INFO: identity() },
    });
    if view.offers().tasks {
        result["capabilities"]["extensions"][meta::TASKS_EXTENSION] = json!({});
    }
    offer(result, view)
}

/// The result of `initialize`.
pub(crate) fn initialized(view: &View, revision: Revision) -> Admitted {
    offer(json!({ "protocolVersion": revision, "serverInfo": identity() }), view)
}

/// A client learns the capabilities once, and the next reload may fill a list that is empty now.
fn offer(mut result: Value, view: &View) -> Admitted {
    let capabilities = &mut result["capabilities"];
    capabilities["tools"] = json!({ "listChanged": true });
    capabilities["prompts"] = json!({ "listChanged": true });
    capabilities["resources"] = json!({ "listChanged": true, "subscribe": true });
    capabilities["completions"] = json!({});
    capabilities["logging"] = json!({});
    if let Some(instructions) = view.instructions() {
        result["instructions"] = instructions.into();
    }
    Admitted::host_worded(&result)
}

fn identity() -> Value {
    json!({ "name": "hostward", "version": env!("CARGO_PKG_VERSION") })
}
