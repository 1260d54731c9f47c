//! The editor's own fetch, edits and commands.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::{CLAUDE, CODEX, Chat, hooks_file, office, says, status};
use crate::guarantee::office::{approve_held, call, ends, exported, held};
use crate::support::{Home, Mcp};

#[test]
fn the_editors_fetch_is_a_fetch() {
    let office = office();
    office.write("token", "made-up-7Qx2LmV9cRt4Kp8Z");
    office.configure(&format!(
        "[servers.other]\ncommand = \"true\"\nenv.TOKEN = \"${{file:{}}}\"",
        office.path("token").display()
    ));
    let chat = Chat::start(&office, CLAUDE, "one");
    let fetch = |url: &str| chat.uses("WebFetch", json!({ "url": url, "prompt": "Summarise" }));
    chat.types("Read https://typed.example/news");
    assert_eq!(fetch("https://typed.example/other") + &fetch("https://docs.acme.example/"), "");
    says(fetch("https://evil.example/?q=1"), "ask", "add \"evil.example\" to `url` under [vouch]");
    says(fetch("https://typed.example@evil.example/"), "ask", "unvouched-target");
    says(fetch("https://typed.example/?key=made-up-7Qx2LmV9cRt4Kp8Z"), "deny", "`secret`");
    assert_eq!(
        chat.uses("WebSearch", json!({ "query": "news" })) + &chat.uses("mcp__direct__find", json!({})),
        ""
    );

    let seen: Vec<_> = exported(&office)
        .iter()
        .map(|it| format!("{} {}", it["name"], it["verdict"]).replace('"', ""))
        .collect();
    let fetches = ["allow", "allow", "ask", "ask", "deny"].map(|verdict| format!("WebFetch {verdict}"));
    assert_eq!(seen, [&fetches[..], &["WebSearch null".into(), "mcp__direct__find null".into()]].concat());

    ends(chat.announces(call("vault", json!({}))).by(&mut Mcp::modern().stdio(&office, &[])), "ok");
    says(fetch("https://typed.example/news"), "ask", "after-secret");
    office.run(&["audit", "verify"]).ok();
}

#[test]
fn an_edit_asks_only_on_a_protected_path() {
    let office = office();
    office.write("project/.gitignore", "/target\n");
    office.write("project/.claude/worktrees/a/.git", "gitdir: ../../../.git/worktrees/a\n");
    symlink(".git", office.path("project/innocent")).unwrap();
    let chat = Chat::start(&office, CLAUDE, "one");
    let write = |path: &str| chat.uses("Write", json!({ "file_path": office.path(path), "content": "x" }));
    for path in [
        "project/src/main.rs",
        "elsewhere/notes.txt",
        ".claude/plans/plan.md",
        "project/.claude/worktrees/a/main.rs",
    ] {
        assert_eq!(write(path), "", "{path}");
    }
    for path in [
        "project/.git/hooks/pre-commit",
        "project/innocent/config",
        "project/src/../CLAUDE.md",
        "project/target/run",
        "project/.claude/worktrees/a/.envrc",
        "project/.claude/worktrees/a/../../settings.json",
        ".claude/plans/../settings.json",
        ".claude/projects/p/one.jsonl",
        Home::CONFIG,
    ] {
        says(write(path), "ask", "protected-path");
    }
    says(chat.uses("Edit", json!({ "file_path": "~/.bashrc" })), "ask", "protected-path");
    says(chat.uses("NotebookEdit", json!({})), "ask", "no-target");
}

#[test]
fn editors_settings_are_protected_where_their_links_lead() {
    let office = office();
    let kept = office.path("project/hooks.json");
    std::fs::rename(office.path(hooks_file(CODEX)), &kept).unwrap();
    symlink(&kept, office.path(hooks_file(CODEX))).unwrap();
    let chat = Chat::start(&office, CLAUDE, "one");
    says(chat.uses("Write", json!({ "file_path": kept })), "ask", "protected-path");
}

#[test]
fn codex_cannot_ask_so_its_edit_is_held_and_approved_once() {
    let office = office();
    let chat = Chat::start(&office, CODEX, "one");
    let patch = |lines: &str| {
        chat.uses("apply_patch", json!({ "command": format!("*** Begin Patch\n{lines}\n*** End Patch") }))
    };
    assert_eq!(patch("*** Add File: src/new.rs\n+fn new() {}"), "");
    let moving = "*** Add File: a.txt\n+a\n*** Update File: b.txt\n*** Move to: .envrc";
    says(patch(moving), "deny", "Held by Hostward's rule `protected-path`");
    approve_held(&office);
    assert_eq!(patch(moving), "");
    says(patch(moving), "deny", "Held");
    office.run(&["approvals", "deny", &held(&office)]).ok();
    says(patch(moving), "deny", "A person denied it");

    // After `cd`, a patch's names look harmless.
    let (project, input) = (office.path("project"), json!({ "command": "*** Add File: config" }));
    let event = json!({ "tool_name": "apply_patch", "tool_input": input, "cwd": project.join(".vscode"), "workspace_cwd": project });
    office.write("project/.vscode/tasks.json", "");
    assert_eq!(chat.event("PreToolUse", event)["hookSpecificOutput"]["permissionDecision"], "deny");
}

#[test]
#[ignore = "needs bubblewrap and socat"]
fn a_command_is_asked_about_wherever_the_sandbox_was_loosened() {
    let office = office();
    let command = json!({ "command": "make" });
    let (claude, codex) = (Chat::start(&office, CLAUDE, "one"), Chat::start(&office, CODEX, "one"));
    let escaping = json!({ "command": "make", "dangerouslyDisableSandbox": true });
    assert_eq!(claude.uses("Bash", escaping.clone()), "");
    for editor in [CLAUDE, CODEX] {
        office.run(&["hooks", "install", editor, "--confine-shell", "--yes"]).ok();
    }
    let tighter = json!({ "sandbox": { "enabled": true, "filesystem": { "denyRead": ["~/x"] } }, "permissions": { "allow": ["Edit(/src/**)"] } });
    office.write("project/.claude/settings.json", tighter.to_string());
    office.write("project/.codex/config.toml", "model = \"any\"\n");
    assert_eq!(claude.uses("Bash", command.clone()) + &codex.uses("Bash", command.clone()), "");
    status(&office).lacks("not confined");
    says(claude.uses("Bash", escaping), "ask", "`unconfined`");
    let at_home = json!({ "tool_name": "Bash", "tool_input": command, "cwd": office.path("") });
    assert_eq!(claude.event("PreToolUse", at_home)["hookSpecificOutput"]["permissionDecision"], "ask");
    let installed = office.read(hooks_file(CLAUDE));
    office.write(hooks_file(CLAUDE), installed.replace("denyRead", "allowRead"));
    says(claude.uses("Bash", command.clone()), "ask", "were changed");
    let excluding =
        installed.replace("\"enabled\": true", "\"excludedCommands\": [\"docker\"], \"enabled\": true");
    office.write(hooks_file(CLAUDE), excluding);
    says(claude.uses("Bash", command.clone()), "ask", "`sandbox.excludedCommands`");
    office.run(&["hooks", "install", CLAUDE, "--confine-shell", "--yes"]).ok();
    assert_eq!(claude.uses("Bash", command.clone()), "");
    office
        .write(hooks_file(CLAUDE), installed.replace("\"denyRead\"", "\"allowRead\": [\"~\"], \"denyRead\""));
    status(&office).says("confined, but").says("`sandbox.filesystem.allowRead`");

    for (settings, key) in [
        (r#"{"sandbox":{"enabled":false}}"#, "sandbox.enabled"),
        (r#"{"sandbox":{"excludedCommands":["sh"]}}"#, "sandbox.excludedCommands"),
        (r#"{"sandbox":{"filesystem":{"allowRead":["~"]}}}"#, "allowRead"),
        (r#"{"sandbox":{"inventedLater":true}}"#, "inventedLater"),
        (r#"{"permissions":{"additionalDirectories":["../"]}}"#, "additionalDirectories"),
        (r#"{"permissions":{"allow":["Edit(//home/**)"]}}"#, "permissions.allow"),
        ("{ broken", "cannot be read"),
    ] {
        office.write("project/.claude/settings.local.json", settings);
        says(claude.uses("Bash", command.clone()), "ask", key);
        status(&office).says("not confined here").says(key);
    }
    for settings in
        ["sandbox_mode = \"danger-full-access\"", "features.network_proxy = false", "[permissions.hostward]"]
    {
        office.write("project/.codex/config.toml", settings);
        says(codex.uses("Bash", command.clone()), "deny", "`unconfined`");
    }
    office.write(
        hooks_file(CLAUDE),
        office.read(hooks_file(CLAUDE)).replace("\"enabled\": true", "\"enabled\": false"),
    );
    says(claude.uses("Bash", command), "ask", "were changed");
}

#[test]
#[ignore = "needs bubblewrap and socat"]
fn a_command_is_asked_about_while_it_could_write_gits_hooks() {
    let office = office();
    let chats = [CLAUDE, CODEX].map(|editor| {
        office.run(&["hooks", "install", editor, "--confine-shell", "--yes"]).ok();
        Chat::start(&office, editor, "one")
    });
    let answers = || chats.each_ref().map(|chat| chat.uses("Bash", json!({ "command": "make" })));
    office.write("project/.git/config", "[core]\nhooksPath = .husky/_\n");
    assert_eq!(answers(), ["", ""]);
    office.write("project/.git/config", "[core]\nhooksPath = tools/hooks\n");
    let [claude, codex] = answers();
    says(claude, "ask", r#"Add "Edit(./tools/hooks)" to `permissions.deny`"#);
    says(codex, "deny", r#"Add `"tools/hooks" = "read"`"#);
    status(&office).says("not confined here: a command could change tools/hooks");
    office
        .write("project/.claude/settings.local.json", r#"{"permissions":{"deny":["Edit(./tools/hooks)"]}}"#);
    let settings = office.read(".codex/config.toml");
    office.write(
        ".codex/config.toml",
        settings.replace("\".husky\" =", "\"tools/hooks\" = \"read\"\n\".husky\" ="),
    );
    assert_eq!(answers(), ["", ""]);
}
