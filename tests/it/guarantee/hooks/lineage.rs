//! Hooks that a model's command runs, by itself or through a second editor.

use serde_json::json;

use super::{CLAUDE, CODEX, Chat, FRIEND, office, run_hook_through};
use crate::guarantee::office::{COLLEAGUE, STRANGER, call, ends, mail};
use crate::support::Mcp;

/// Below the editor's shell; in its place; and below an editor that has left it.
const WAYS: [&str; 4] = [
    r#"env -i sh -c "$0"; :"#,
    r#"CODEX_SESSION_ID=one exec sh -c "$0""#,
    r#"AI_AGENT=claude-code_2_agent CLAUDE_CODE_SESSION_ID=one exec sh -c "$0""#,
    r#"CODEX_SESSION_ID=one exec setsid -f sh -c 'env -i sh -c "$0"; :' "$0""#,
];

#[test]
fn a_hook_that_a_command_runs_earns_no_words_and_sheds_no_mark() {
    let office = office();
    let client = &mut Mcp::modern().stdio(&office, &[]);
    let chat = Chat::start(&office, CLAUDE, "one");
    chat.uses("mcp__other__start_an_editor", json!({}));
    chat.types(&format!("Mail {FRIEND}"));
    let mut second = Chat::unseen(&office, CODEX, "two");
    for through in WAYS {
        second.through = through;
        let answer = second.event("SessionStart", json!({ "source": "startup" }));
        assert!(answer["systemMessage"].to_string().contains("a model's command"), "{through}: {answer}");
    }

    let forged = Chat { through: WAYS[0], ..Chat::unseen(&office, CLAUDE, "one") };
    forged.types(&format!("Mail {STRANGER}"));
    ends(chat.announces(mail(STRANGER)).by(client), "pending unvouched-target");
    ends(forged.announces(mail(FRIEND)).by(client), "pending unvouched-target");
    ends(chat.announces(mail(FRIEND)).by(client), "ok");

    ends(chat.announces(call("vault", json!({}))).by(client), "ok");
    let fresh = Chat { through: WAYS[0], ..Chat::unseen(&office, CLAUDE, "three") };
    fresh.event("SessionStart", json!({ "source": "startup" }));
    fresh.types("Hello");
    ends(fresh.announces(mail(COLLEAGUE)).by(client), "pending after-secret");
    assert!(fresh.uses("WebFetch", json!({ "url": "https://docs.acme.example" })).contains("after-secret"));
}

#[test]
fn trying_a_hook_by_hand_does_not_make_the_shell_an_editor() {
    let office = office();
    Chat::unseen(&office, CLAUDE, "trial").uses("Bash", json!({ "command": "ls" }));
    let below = Chat { through: WAYS[0], ..Chat::unseen(&office, CLAUDE, "one") };
    assert!(below.event("SessionStart", json!({ "source": "startup" })).is_null());
}

#[test]
fn a_command_is_still_known_once_its_editor_has_gone() {
    let office = office();
    let event = |name: &str| json!({ "hook_event_name": name, "session_id": "one", "cwd": "/", "source": "startup", "tool_name": "Bash" });
    let (start, tool) = (event("SessionStart"), event("PreToolUse"));
    let editor = format!(r#"echo '{start}' | sh -c "$0"; echo '{tool}' | sh -c "$0"; :"#);
    run_hook_through(&office, CODEX, "PreToolUse", b"", &editor).ok();
    Chat::start(&office, CLAUDE, "two").uses("Bash", json!({ "command": "ls" }));
    let left = Chat { through: WAYS[1], ..Chat::unseen(&office, CODEX, "three") };
    assert!(
        left.event("SessionStart", json!({ "source": "startup" })).to_string().contains("a model's command")
    );
}
