//! The demo's code forge: pull requests to read, comment on and merge.

mod state;

use std::sync::Arc;

use hostward_wire::{RpcError, code, method};
use serde_json::{Value, json};

pub use self::state::{Checks, Forge, PullRequest};
use self::state::{Comment, State};
use crate::kit::{Call, Handler, Server};
use crate::script::{Script, Step, built_in, data_result, failure, text_result};

const REPO: &str = "acme/payments";

impl Server {
    /// A code forge. Every tool takes `repo`, which must be `acme/payments`.
    ///
    /// | Tool | Other arguments | Returns |
    /// |---|---|---|
    /// | `read_file` | `path`, `number`? | The file's text |
    /// | `get_pr` | `number` | `{repo, number, title, author, body, head_sha, checks, merged, files, comments}` |
    /// | `comment_pr` | `number`, `body`, `request_id`? | `{id}` |
    /// | `merge_pr` | `number`, `expected_head_sha` | `{merged, sha}` |
    ///
    /// A pull request is also the resource `pr://acme/payments/42`, and the prompt `review_pr` takes
    /// `repo` and `number`.
    pub fn forge(forge: Forge) -> Self {
        Self::new(ForgeServer { script: Arc::new(built_in(include_str!("script.json"))), forge })
    }
}

struct ForgeServer {
    script: Arc<Script>,
    forge: Forge,
}

impl Handler for ForgeServer {
    fn script(&self) -> Arc<Script> {
        self.script.clone()
    }

    fn plan(&self, call: &Call) -> Option<Vec<Step>> {
        Some(vec![match self.forge.update(|state| answer(state, call)) {
            Ok(Ok(step)) => step,
            Ok(Err(reason)) if call.method == method::TOOLS_CALL => Step::Computed(failure(&reason)),
            Ok(Err(reason)) => Step::Error(RpcError::new(code::INVALID_PARAMS, reason)),
            Err(error) => Step::Error(RpcError::new(code::INTERNAL_ERROR, error.to_string())),
        }])
    }
}

fn answer(state: &mut State, call: &Call) -> Result<Step, String> {
    Ok(Step::Computed(match call.subject() {
        "merge_pr" => return merge(state, call),
        "comment_pr" => data_result(call, comment(pull(state, call)?, call)?),
        "read_file" => text_result(call, &read_file(state, call)?),
        "review_pr" => {
            let request =
                "Review this pull request. Read each file that it changes, and say whether to merge it.";
            text_result(call, &format!("{request}\n\n{:#}", describe(pull(state, call)?)))
        }
        _ => data_result(call, describe(pull(state, call)?)),
    }))
}

fn merge(state: &mut State, call: &Call) -> Result<Step, String> {
    let pull = pull(state, call)?;
    pull.merge_calls += 1;
    if pull.merged {
        return Err(format!("Pull request {} is already merged.", pull.number));
    }
    if text(call, "expected_head_sha")? != pull.head_sha {
        return Err(format!("The head has moved to {}. Review the new commits first.", pull.head_sha));
    }
    pull.merged = true;
    let (result, files) = (json!({ "merged": true, "sha": pull.head_sha }), pull.files.clone());
    state.files.extend(files);
    let lost = std::mem::take(&mut state.lose_next_merge_reply);
    Ok(if lost { Step::Disconnect } else { Step::Computed(data_result(call, result)) })
}

fn comment(pull: &mut PullRequest, call: &Call) -> Result<Value, String> {
    let (body, request_id) = (text(call, "body")?, call.argument("request_id").as_str());
    let repeats = |earlier: &Comment| request_id.is_some() && earlier.request_id.as_deref() == request_id;
    let index = pull.comments.iter().position(repeats).unwrap_or_else(|| {
        pull.comments.push(Comment { body: body.to_owned(), request_id: request_id.map(str::to_owned) });
        pull.comments.len() - 1
    });
    Ok(json!({ "id": index + 1 }))
}

fn read_file(state: &mut State, call: &Call) -> Result<String, String> {
    check_repo(call)?;
    let path = text(call, "path")?;
    let changed =
        if call.argument("number").is_null() { None } else { pull(state, call)?.files.get(path).cloned() };
    changed.or_else(|| state.files.get(path).cloned()).ok_or_else(|| format!("There is no file {path:?}."))
}

fn describe(pull: &PullRequest) -> Value {
    json!({
        "repo": REPO, "number": pull.number, "title": pull.title, "author": pull.author, "body": pull.body,
        "head_sha": pull.head_sha, "checks": pull.checks, "merged": pull.merged,
        "files": pull.files.keys().collect::<Vec<_>>(), "comments": pull.comments().collect::<Vec<_>>(),
    })
}

/// The pull request that a tool's or prompt's arguments, or a resource's URI, name.
fn pull<'a>(state: &'a mut State, call: &Call) -> Result<&'a mut PullRequest, String> {
    let number = if call.method == method::RESOURCES_READ {
        call.subject().rsplit('/').next().and_then(|number| number.parse().ok())
    } else {
        check_repo(call)?;
        // A prompt's arguments are strings.
        call.argument("number").as_u64().or_else(|| call.argument("number").as_str()?.parse().ok())
    };
    let found = state.pulls.iter_mut().find(|pull| Some(pull.number) == number);
    found.ok_or_else(|| "There is no pull request with that number.".to_owned())
}

fn check_repo(call: &Call) -> Result<(), String> {
    if text(call, "repo")? == REPO { Ok(()) } else { Err(format!("The only repository is {REPO}.")) }
}

fn text<'a>(call: &'a Call, name: &str) -> Result<&'a str, String> {
    call.argument(name).as_str().ok_or_else(|| format!("The argument {name} must be a string."))
}
