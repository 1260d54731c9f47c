//! `hostward serve`, as its clients see it.

mod auth;
mod bridging;
mod catalog;
mod conformance;
mod entries;
mod http;
mod limits;
mod load;
mod messages;
mod older;
mod real_servers;
mod resources;
mod sdk;
mod sessions;
mod stop;
mod tasks;
mod variable;

use serde_json::{Value, json};

use crate::support::{Home, eventually};

/// Every tool runs without a question, as a write.
const ALLOW: &str = "access = \"allow\"\n";

/// A user with one pinned server, `s`, which logs what it receives. `toml` continues its table.
fn serving(script: Value, toml: &str) -> Home {
    serving_with(script, &[], toml)
}

/// The same, with more arguments for the fixture.
fn serving_with(mut script: Value, args: &[&str], toml: &str) -> Home {
    let home = Home::new();
    script["log"] = json!("log");
    let file = home.script("s", &script);
    home.fixture("s", &[&["scripted", file.to_str().unwrap()], args].concat(), toml);
    home.pin();
    home
}

/// Waits until the server `s` has received a message with this method, and gives the first.
#[track_caller]
fn arrival(home: &Home, method: &str) -> Value {
    eventually(method, || home.records("s", "log").into_iter().find(|message| message["method"] == method))
}

/// Acts, then holds its reply until the file `s/go` exists.
fn held_tool() -> Value {
    json!({ "name": "held", "do": [{ "append": "calls" }, { "wait_for": "go" }, { "text": "Done" }] })
}

/// Acts, asks for a name, and greets it.
fn greeting_tool() -> Value {
    let schema = json!({ "type": "object", "properties": { "name": { "type": "string" } } });
    let ask = json!({ "method": "elicitation/create", "params": { "message": "Name?", "requestedSchema": schema } });
    let steps = json!([{ "append": "calls" }, { "ask": { "who": ask } }, { "text": "Hello, {{/answers/who/content/name}}" }]);
    json!({ "name": "greet", "do": steps })
}

fn named(name: &str) -> Value {
    json!({ "action": "accept", "content": { "name": name } })
}

/// Changes some text of the config.
#[track_caller]
fn edit(home: &Home, from: &str, to: &str) {
    let config = home.read(Home::CONFIG);
    assert!(config.contains(from), "{config}");
    home.write(Home::CONFIG, config.replace(from, to));
}

/// The response must be this JSON-RPC error, with `words` in its message.
#[track_caller]
fn assert_error(response: &Value, code: i64, words: &str) {
    let error = &response["error"];
    assert!(error["code"] == code && error["message"].as_str().unwrap().contains(words), "{response}");
}
