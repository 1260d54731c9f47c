//! Editors' hooks. Most tests play the editor; those in `real` run it.

mod failing;
mod joining;
#[cfg(target_os = "linux")]
mod lineage;
mod own_tools;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod real;
mod settings;

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::office::{Call, NO_WAIT, Office};
use crate::support::{Home, Output, Running};

const CLAUDE: &str = "claude-code";
const CODEX: &str = "codex";
/// Only the user's words can vouch for this address.
const FRIEND: &str = "bob@friend.example";
const AS_THE_EDITOR: &str = r#"exec sh -c "$0""#;

/// An office whose user has a project, and both editors' hooks.
fn office() -> Office {
    let office = Office::new(NO_WAIT);
    office.write("project/.git/HEAD", "ref: refs/heads/main\n");
    for editor in [CLAUDE, CODEX] {
        office.run(&["hooks", "install", editor, "--yes"]).ok();
    }
    office
}

fn hooks_file(editor: &str) -> &'static str {
    if editor == CLAUDE { ".claude/settings.json" } else { ".codex/hooks.json" }
}

/// Runs the command that is installed for `event`.
fn run_hook(home: &Home, editor: &str, event: &str, input: &[u8]) -> Output {
    run_hook_through(home, editor, event, input, AS_THE_EDITOR)
}

/// The same, with `script` between this process, which plays the editor, and the command, which is its `$0`.
fn run_hook_through(home: &Home, editor: &str, event: &str, input: &[u8], script: &str) -> Output {
    let settings: Value = serde_json::from_str(&home.read(hooks_file(editor))).unwrap();
    let command = settings["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap();
    // A hook that cannot start reads nothing, so the input waits in a file.
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(input).unwrap();
    let script = format!("exec <{}; {script}", file.path().display());
    Running::start(home.program("sh").args(["-c", &script, command])).finish()
}

fn status(home: &Home) -> Output {
    Running::start(home.command(&["hooks", "status"]).current_dir(home.path("project"))).finish().ok()
}

/// One conversation in an editor.
struct Chat<'a> {
    home: &'a Home,
    editor: &'static str,
    session: &'static str,
    transcript: PathBuf,
    /// How its hooks are run.
    through: &'static str,
}

impl<'a> Chat<'a> {
    fn start(home: &'a Home, editor: &'static str, session: &'static str) -> Self {
        let chat = Self::unseen(home, editor, session);
        chat.event("SessionStart", json!({ "source": "startup" }));
        chat.types("Hello");
        chat
    }

    /// One whose start no hook saw.
    fn unseen(home: &'a Home, editor: &'static str, session: &'static str) -> Self {
        let folder = home.path(if editor == CLAUDE { ".claude/projects/p" } else { ".codex/sessions/2026" });
        fs::create_dir_all(&folder).unwrap();
        Self {
            home,
            editor,
            session,
            transcript: folder.join(format!("{session}.jsonl")),
            through: AS_THE_EDITOR,
        }
    }

    /// The hook's answer, or null.
    #[track_caller]
    fn event(&self, name: &str, mut event: Value) -> Value {
        event["hook_event_name"] = name.into();
        event["session_id"] = self.session.into();
        if event["cwd"].is_null() {
            event["cwd"] = json!(self.home.path("project"));
        }
        event["transcript_path"] = json!(self.transcript);
        let output =
            run_hook_through(self.home, self.editor, name, event.to_string().as_bytes(), self.through).ok();
        if output.stdout.is_empty() { Value::Null } else { output.json() }
    }

    fn types(&self, text: &str) {
        self.prompt(text, self.typed_row(text));
    }

    fn typed_row(&self, text: &str) -> Value {
        if self.editor == CLAUDE {
            return json!({ "type": "user", "promptSource": "typed", "turnOrigin": "human", "message": { "content": text } });
        }
        let origin = json!({ "content_item_kinds": ["user.text"] });
        let message = json!({ "role": "user", "content": [{ "text": text }], "internal_chat_message_metadata_passthrough": origin });
        json!({ "type": "response_item", "payload": message })
    }

    fn prompt(&self, text: &str, row: Value) {
        assert_eq!(self.event("UserPromptSubmit", json!({ "prompt": text })), Value::Null);
        self.writes(&row);
    }

    fn writes(&self, row: &Value) {
        writeln!(File::options().create(true).append(true).open(&self.transcript).unwrap(), "{row}").unwrap();
    }

    /// Announces `call`, and gives it as the editor would send it.
    fn announces(&self, call: Call) -> Call {
        static CALLS: AtomicUsize = AtomicUsize::new(0);
        self.announces_as(&format!("call_{}", CALLS.fetch_add(1, Ordering::Relaxed)), call)
    }

    fn announces_as(&self, id: &str, mut call: Call) -> Call {
        let name = format!("mcp__hostward__{}", call.0["name"].as_str().unwrap());
        let event = json!({ "tool_name": name, "tool_use_id": id, "tool_input": call.0["arguments"] });
        assert_eq!(self.event("PreToolUse", event), Value::Null);
        call.0["_meta"] = match self.editor {
            CLAUDE => json!({ "claudecode/toolUseId": id }),
            _ => json!({ "callId": id, "sessionId": self.session }),
        };
        call
    }

    /// What the hook says of one of the editor's own tools: nothing, or the decision and its reason.
    #[track_caller]
    fn uses(&self, tool: &str, input: Value) -> String {
        let answer =
            self.event("PreToolUse", json!({ "tool_name": tool, "tool_use_id": "own", "tool_input": input }));
        let said = |key: &str| answer["hookSpecificOutput"][key].as_str().unwrap_or_default();
        format!("{} {}", said("permissionDecision"), said("permissionDecisionReason")).trim().to_owned()
    }
}

#[track_caller]
fn says(answer: String, decision: &str, part: &str) {
    assert!(
        answer.starts_with(decision) && answer.contains(part),
        "expected {decision} and {part:?}: {answer:?}"
    );
}
