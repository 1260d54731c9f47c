//! What an editor gives a hook, and the editor's files.

use std::fs;

use hostward_hooks::{
    Act, Answer, Confirmation, Decision, EDITORS, Event, Happening, Setup, Transcript, mentions,
};
use hostward_import::{Setting, SettingsFile};
use hostward_rules::targets::Words;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{assert_inert, pieces};

/// Ids are safe to store and print, a paste adds no word, and an answer is one line that never allows.
pub fn hook(input: &[u8]) -> bool {
    EDITORS.into_iter().all(|editor| {
        let Ok(event) = Event::parse(editor, input) else { return false };
        assert_inert(&event.session);
        assert!(event.cwd.is_absolute() && !event.session.is_empty());
        match event.happening {
            Happening::Prompt(prompt) => {
                assert!(mentions(&prompt).iter().all(|(_, word)| Words::tokens(word).eq([word.as_str()])));
                assert!(mentions(&format!("<pasted_content>{prompt}</pasted_content>")).is_empty());
            }
            Happening::Tool(tool) => {
                assert_eq!(tool.act == Act::Mcp, tool.name.starts_with("mcp__"));
                let answer =
                    Answer { decision: Some(Decision::Deny(tool.name)), warning: None }.to_json().unwrap();
                assert_inert(&answer);
                let answer: Value = serde_json::from_str(&answer).unwrap();
                assert_eq!(answer["hookSpecificOutput"]["permissionDecision"], "deny");
            }
            _ => {}
        }
        true
    })
}

/// A word is confirmed only from a row that says a person wrote it, and never from the same text in a tool's result or a
/// scheduled prompt. The input is the word, then a transcript.
pub fn transcript(input: &[u8]) -> bool {
    let Some([word, rows]) = pieces(input) else { return false };
    let folder = TempDir::new().unwrap();
    let confirmed = EDITORS.map(|editor| {
        let setup = Setup { editor, folder: folder.path().to_owned(), state: folder.path().join("state") };
        let path = folder.path().join(editor.transcripts()).join("s.jsonl");
        fs::create_dir(path.parent().unwrap()).unwrap();
        let event = json!({ "session_id": "s", "cwd": folder.path(), "hook_event_name": "Stop", "transcript_path": path });
        let transcript = Transcript::of(&setup, &Event::parse(editor, event.to_string().as_bytes()).unwrap());
        let is_typed = |rows: &str| {
            fs::write(&path, rows).unwrap();
            transcript.confirm(&[word.to_owned()], &[1], Some(0)) == Confirmation::Typed(word.to_owned())
        };
        let scheduled = json!({ "type": "user", "promptSource": "system", "turnOrigin": "scheduled", "message": { "content": rows } });
        let result = json!({ "type": "response_item", "payload": { "type": "function_call_output", "output": rows } });
        assert!(!is_typed(&format!("{scheduled}\n{result}\n")));
        let is_typed = is_typed(rows);
        assert!(!is_typed || ["human", "sdk", "user.text", "\\u"].iter().any(|mark| rows.contains(mark)));
        is_typed
    });
    confirmed.contains(&true)
}

/// What is added to an editor's settings holds there, and taking it back restores every byte, or after a later edit every
/// value. The input is `json` or `toml`, then the file, which is also tried as a project's.
pub fn settings(input: &[u8]) -> bool {
    let Some([extension @ ("json" | "toml"), text]) = pieces(input) else { return false };
    let folder = TempDir::new().unwrap();
    let editor = EDITORS[usize::from(extension == "toml")];
    let path = folder.path().join(editor.folder().1).join(editor.sandbox_file());
    fs::create_dir(path.parent().unwrap()).unwrap();
    fs::write(&path, text).unwrap();
    let setup = Setup { editor, folder: folder.path().join("user"), state: folder.path().join("state") };
    assert!(editor.is_confined(&setup, folder.path()).is_err(), "a project cannot stand in for the user");
    let _ = editor.runs_hooks(&setup, folder.path());

    let Ok(mut file) = SettingsFile::open(&path).inspect_err(|error| assert_inert(&error.to_string())) else {
        return false;
    };
    let before = file.value().clone();
    let mut settings = vec![Setting::value(&["sandbox", "enabled"], true)];
    settings.extend((extension == "json").then(|| Setting::item(&["hooks", "Stop"], json!({ "hooks": [] }))));
    let Ok(receipt) = file.add(&settings) else { return false };
    assert!(settings.iter().all(|setting| setting.holds_in(file.value())));
    file.diff().unwrap().iter().for_each(|diff| assert_inert(&diff.text));
    file.take_back(&receipt).unwrap();
    assert!(file.diff().unwrap().is_none());

    let (receipt, later) = (file.add(&settings).unwrap(), Setting::value(&["added-later"], 1));
    if file.add(std::slice::from_ref(&later)).is_ok() && file.take_back(&receipt).is_ok() {
        assert!(later.holds_in(file.value()));
        let mut kept = before
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| !["sandbox", "hooks"].contains(&key.as_str()));
        assert!(kept.all(|(key, value)| file.value()[key] == *value));
    }
    true
}
