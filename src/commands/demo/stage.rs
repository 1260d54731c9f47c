//! The demo's files, and the caller that stands for a model and its user.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, fs};

use futures_util::future::BoxFuture;
use hostward_host::{Answer, Caller, Conversation, Files, Host, Install, Peer, Principal, Released, Request};
use hostward_store::Approval;
use hostward_wire::json;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::failure::{Failure, Result};
use crate::terminal::person::actor;

/// Who answers, in the record.
pub(super) const USER: &str = "the demo's script";

/// Everything that the demo touches is in here.
pub(super) struct Folder {
    path: PathBuf,
    sandboxed: bool,
}

impl Folder {
    /// Writes the config, so far without projections.
    pub(super) fn write(path: &Path, sandboxed: bool) -> Result<Self> {
        let folder = Self { path: path.to_owned(), sandboxed };
        fs::create_dir(folder.forge()).and_then(|()| fs::create_dir(folder.project())).map_err(failed)?;
        folder.add_servers(include_str!("servers.toml"))?;
        Ok(folder)
    }

    /// Appends config whose servers are this program.
    pub(super) fn add_servers(&self, toml: &str) -> Result {
        self.configure(&config(toml, &env::current_exe().map_err(failed)?, self.sandboxed))
    }

    /// The folder that the demo's user works in.
    pub(super) fn project(&self) -> PathBuf {
        self.path.join("project")
    }

    pub(super) fn files(&self) -> Files {
        files(&self.path)
    }

    /// The forge's working folder.
    pub(super) fn forge(&self) -> PathBuf {
        self.path.join("forge")
    }

    /// Appends to the config.
    pub(super) fn configure(&self, toml: &str) -> Result {
        let file = fs::File::options().create(true).append(true).open(self.files().config);
        file.and_then(|mut file| file.write_all(toml.as_bytes())).map_err(failed)
    }
}

fn config(toml: &str, program: &Path, sandboxed: bool) -> String {
    let program = json!(program.to_string_lossy().replace("${", "$${"));
    let fill = |line: &str| match line {
        "command = \"HOSTWARD\"" => format!("command = {program}\n"),
        _ if line.starts_with("sandbox.") && !sandboxed => "sandbox.enabled = false\n".to_owned(),
        _ => format!("{line}\n"),
    };
    toml.lines().map(fill).collect()
}

pub(super) fn files(folder: &Path) -> Files {
    Files { config: folder.join("hostward.toml"), home: folder.join("state") }
}

pub(super) fn failed(error: io::Error) -> Failure {
    Failure::failed(format!("the demo cannot use its files: {error}"))
}

/// Does what `hostward pin --yes` would.
pub(super) async fn pin(host: &Host) -> Result {
    for server in host.snapshot().config.enabled_servers() {
        host.pin(&host.survey(server, Install::Never, |_| ()).await?, actor()).await?;
    }
    Ok(host.reload().await?)
}

/// One conversation.
pub(super) struct Chat<'a> {
    host: &'a Host,
    id: &'static str,
    turns: AtomicU64,
}

/// What came of one request.
pub(super) struct Exchange {
    /// The result or the error, whole.
    pub(super) reply: Value,
    pub(super) is_error: bool,
    /// The arguments that the user was asked about, if they were.
    pub(super) asked: Option<Value>,
}

/// Gives one answer to whatever they are asked.
struct User {
    answer: Answer,
    asked: Mutex<Option<Value>>,
}

impl<'a> Chat<'a> {
    pub(super) fn new(host: &'a Host, id: &'static str) -> Self {
        Self { host, id, turns: AtomicU64::new(0) }
    }

    /// Calls a tool while the user is away.
    pub(super) async fn call(&self, name: &str, arguments: &Value) -> Exchange {
        self.call_answering(name, arguments, Answer::Unanswered).await
    }

    /// Calls a tool, and the user approves if asked.
    pub(super) async fn call_approving(&self, name: &str, arguments: &Value) -> Exchange {
        self.call_answering(name, arguments, Answer::Approve { by: USER.into() }).await
    }

    pub(super) async fn call_answering(&self, name: &str, arguments: &Value, answer: Answer) -> Exchange {
        self.send(Request::Tool { name: name.into(), arguments: Some(json::raw(arguments)) }, answer).await
    }

    pub(super) async fn read(&self, uri: &str) -> Exchange {
        self.send(Request::Resource { uri: uri.into() }, Answer::Unanswered).await
    }

    pub(super) async fn prompt(&self, name: &str, arguments: &Value) -> Exchange {
        self.send(
            Request::Prompt { name: name.into(), arguments: Some(json::raw(arguments)) },
            Answer::Unanswered,
        )
        .await
    }

    async fn send(&self, request: Request, answer: Answer) -> Exchange {
        let turn = self.turns.fetch_add(1, Ordering::Relaxed) + 1;
        let mut caller = Caller::new(Principal::local(), "demo");
        caller.in_person = true;
        caller.conversation =
            Some(Conversation { id: self.id.into(), new: turn == 1, user_text: None, turn: Some(turn) });
        let user = User { answer, asked: Mutex::default() };
        let content = self.host.run(caller, &request, &user).await.delivered();
        let reply = content.body().map_or_else(|error| json!({ "error": error }), |result| json!(result));
        Exchange { reply, is_error: content.is_error(), asked: user.asked.into_inner() }
    }
}

impl Peer for User {
    fn answer(&self, _: Released) -> BoxFuture<'_, Result<Value, String>> {
        Box::pin(async { Err("the demo's user fills in no forms".to_owned()) })
    }

    fn approve<'a>(&'a self, held: &'a Approval) -> BoxFuture<'a, Answer> {
        *self.asked.lock() = json::parse(&held.question.arguments).ok();
        Box::pin(async { self.answer.clone() })
    }
}

#[cfg(test)]
mod tests {
    use hostward_rules::Config;
    use hostward_rules::config::Launch;

    use super::*;

    #[test]
    fn the_config_is_valid_with_a_sandbox_and_without() {
        for sandboxed in [true, false] {
            let all =
                [include_str!("servers.toml"), include_str!("keep.toml"), include_str!("workspace.toml")];
            let text = config(&all.concat(), Path::new("/my \"${env:X}\"/hostward"), sandboxed);
            let config = Config::parse(&text, Path::new("/demo/hostward.toml"), None).unwrap();
            assert_eq!(config.interpolated().flat_map(|value| value.references()).count(), 0);
            for server in config.servers.values() {
                assert!(matches!(&server.launch, Launch::Command(it) if it.sandbox.enabled == sandboxed));
            }
        }
    }
}
