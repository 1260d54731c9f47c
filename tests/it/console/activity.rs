//! What was done, in `activity` and on its page.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Console, MARKUP, has, home, pay};
use crate::support::{Home, Output, Running};

/// The bank, and a server that reads and writes the project `app`.
fn with_files() -> (Home, PathBuf) {
    let home = home("0s", "");
    home.write("app/notes.md", "one\ntwo\n");
    let tools = json!({ "tools": [{ "name": "write", "do": ["edit_files"] }, { "name": "read" }] });
    let rules = "tools.read.effect = 'read'\n\
                 tools.write = { effect = 'local', targets = { path = 'object' }, content = ['content'] }";
    let (script, program) = (json!(home.script("files", &tools)), json!(crate::support::fixture()));
    home.configure(&format!(
        "[servers.files]\ncommand = {program}\nargs = ['scripted', {script}]\nsandbox.read = [{script}]\n\
         sandbox.write = ['${{project}}']\n{rules}"
    ));
    home.pin();
    let notes = home.path("app/notes.md").canonicalize().unwrap();
    (home, notes)
}

fn call_in_app(home: &Home, tool: &str, arguments: Value) -> Output {
    let mut command = home.command(&["call", tool, "--args", &arguments.to_string()]);
    Running::start(command.current_dir(home.path("app"))).finish()
}

fn answer(home: &Home, verb: &str, more: &[&str]) {
    let held = home.run(&["approvals", "list", "--json"]).json();
    home.run(&[&["approvals", verb, held[0]["id"].as_str().unwrap()], more].concat()).ok();
}

/// A read, a write that is held, the same once it is remembered, and outside the project a payment that is denied.
fn worked() -> (Home, PathBuf) {
    let (home, notes) = with_files();
    call_in_app(&home, "files__read", json!({ "issue_key": "PAY-415", "query": "not a target" })).ok();
    let write = json!({ "path": notes, "content": format!("one\n{MARKUP}\n") });
    call_in_app(&home, "files__write", write.clone()).exits(1);
    answer(&home, "approve", &["--remember", "project"]);
    call_in_app(&home, "files__write", write).ok();
    call_in_app(&home, "files__write", json!({ "path": notes, "content": "one\nthree\n" })).ok();
    pay(&home, "mallory\u{1b}[2J").exits(1);
    answer(&home, "deny", &[]);
    (home, notes)
}

#[test]
fn the_command_gives_each_calls_targets_question_and_edit() {
    let (home, notes) = worked();
    let found = home.run(&["activity", "--json", "--project", "app"]).ok().json();
    let [project] = &found["projects"].as_array().unwrap()[..] else { panic!("{found}") };
    assert_eq!(project["project"], json!(notes.parent()));
    let [read, held, repeat, unasked] = &project["conversations"][0]["calls"].as_array().unwrap()[..] else {
        panic!("{found}")
    };
    assert_eq!([&read["targets"][0]["value"], &read["targets"][1]], [&json!("PAY-415"), &Value::Null]);
    assert_eq!(held["targets"][0]["value"], json!(notes));
    assert_eq!(
        held["asked"]["answer"],
        json!({ "decision": "approved", "remembered": true, "by": "una", "via": "queue" })
    );
    assert_eq!(held["asked"]["repeated_as"], repeat["call"]);
    assert_eq!([&unasked["asked"], &unasked["edit"]["asked"]], [&Value::Null, &json!(false)]);
    has(unasked["edit"]["diff"].as_str().unwrap(), "+three");

    let id = unasked["edit"]["id"].as_str().unwrap();
    let shown = home.run(&["activity", "1h"]).ok().says("Project ~/app").says(&format!("hostward undo {id}"));
    shown
        .says("pay on bank")
        .says("Asked because")
        .says("Denied by una via queue; it did not run.")
        .lacks("\u{1b}");
    home.run(&["audit", "show"])
        .ok()
        .says("chosen by the caller")
        .says("Asked      because")
        .says("Denied by una");
    home.run(&["undo", id]).ok();
    home.run(&["activity", "--project", "app"]).ok().says("undo of write on files").lacks("+three");
}

#[test]
fn targets_are_encrypted_and_never_a_secret() {
    let home = home("0s", "clients.ci.token = '${secret:ci}'");
    let mut setting = home.spawn(&["secret", "set", "ci"]);
    setting.send("k7Qx2LmV9cRt4Kp8ZsW3nB6y");
    setting.finish().ok();
    pay(&home, "marigold").exits(1);
    pay(&home, "k7Qx2LmV9cRt4Kp8ZsW3nB6y").exits(1);
    home.run(&["activity"]).ok().says("marigold").says("the rule `secret`").lacks("k7Qx");
    home.run(&["audit", "export"]).ok().lacks("marigold");
    for file in fs::read_dir(home.path(Home::STATE)).unwrap().map(|entry| entry.unwrap().path()) {
        let bytes = fs::read(&file).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains("marigold"), "{}", file.display());
    }
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn a_person_reads_what_was_done_and_undoes_an_edit() {
    let (home, notes) = worked();
    let (_console, browser) = Console::in_browser(&home);
    browser.press("Activity");
    browser.sees("read on files ok issue_key PAY-415");
    browser.sees(&format!("Project {}", notes.parent().unwrap().display()));
    browser.sees("Approved and remembered by una via queue; it was repeated");
    browser.find("//ins[contains(., '<script>')]");
    assert_eq!(browser.evaluate("document.querySelectorAll('main img, main script').length"), 0);

    // The earlier edit comes first, and its file has changed since.
    browser.press("Undo");
    browser.sees("notes.md changed since, so nothing was put back");
    browser.evaluate("[...document.querySelectorAll('.undo a')].pop().click()");
    browser.sees("An edit by write");
    browser.press("Undo");
    browser.sees("Undid the edit, which changed notes.md");
    browser.press("Undo");
    browser.find("//main[.//p[starts-with(., 'Undid')] and not(.//button[. = 'Undo'])]");
    assert_eq!(fs::read_to_string(notes).unwrap(), "one\ntwo\n");

    browser.press("pay");
    browser.sees("(chosen by the caller)");
    browser.sees("Asked because");
    browser.sees("Denied by una via queue; it did not run.");
}
