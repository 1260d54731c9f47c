//! A gateway that several people share.

mod approvers;
mod issuer;
mod policy;
mod principals;
#[cfg(target_os = "linux")]
mod replicas;
mod store;
mod telemetry;
mod tokens;

use serde_json::{Value, json};

use crate::support::{Client, Home, Mcp};

/// Adds a top-level key, which must come before any table.
fn use_policy(home: &Home, policy: &str) {
    home.write(".config/hostward/policy.cedar", policy);
    let config = home.read(Home::CONFIG);
    if !config.contains("policy.cedar") {
        home.write(Home::CONFIG, format!("policy = \"policy.cedar\"\n{config}"));
    }
}

/// A modern client that can show a form.
fn person(token: &str, url: &str) -> Client {
    Mcp::modern().can(json!({ "elicitation": { "form": {} } })).token(token).http(url)
}

/// The rule that refused a call.
fn rule(result: &Value) -> &str {
    result["_meta"]["hostward/decision"]["rule"].as_str().unwrap_or_default()
}

/// The next round of `call`, which answers the one question in `asked` with `content`.
fn answering(call: &Value, asked: &Value, content: Value) -> Value {
    let questions = asked["inputRequests"].as_object().unwrap_or_else(|| panic!("nothing is asked: {asked}"));
    let mut next = call.clone();
    next["requestState"] = asked["requestState"].clone();
    next["inputResponses"][questions.keys().next().unwrap()] =
        json!({ "action": "accept", "content": content });
    next
}
