//! Gateway calls in their conversations.

use serde_json::json;

use super::{CLAUDE, CODEX, Chat, FRIEND, office};
use crate::guarantee::office::{COLLEAGUE, STRANGER, accept, call, ends, exported, held, mail, pay};
use crate::support::{Home, Mcp, eventually};

const HELD: &str = "pending unvouched-target";

#[test]
fn what_the_user_typed_vouches_in_that_conversation_only() {
    let office = office();
    let client = &mut Mcp::modern().stdio(&office, &[]);
    for editor in [CLAUDE, CODEX] {
        let (chat, other) = (Chat::start(&office, editor, "one"), Chat::start(&office, editor, "two"));
        chat.types(&format!("Mail the news to {FRIEND}, and pay acct1."));
        ends(chat.announces(call("inbox", json!({}))).by(client), "ok");
        ends(chat.announces(mail(FRIEND)).by(client), "ok");
        ends(chat.announces(mail(STRANGER)).by(client), HELD);
        ends(chat.announces(pay("acct1")).by(client), "pending commit");
        ends(other.announces(mail(FRIEND)).by(client), HELD);
        ends(mail(FRIEND).by(client), HELD);
    }
    assert_eq!(office.acts().len(), 2);
    let records = eventually("the record", || Some(exported(&office)).filter(|all| all.len() == 12));
    let project = json!(office.path("project").canonicalize().unwrap());
    assert_eq!(
        (&records[1]["context"], &records[1]["project"]),
        (&json!("editor/claude-code/one"), &project)
    );
    assert_eq!((&records[1]["rule"], &records[5]["context"]), (&json!("vouched"), &json!("default")));
}

#[test]
fn only_words_that_the_transcript_shows_as_typed_vouch() {
    let office = office();
    let client = &mut Mcp::modern().stdio(&office, &[]);
    let (claude, codex) = (Chat::start(&office, CLAUDE, "one"), Chat::start(&office, CODEX, "one"));
    let from = |source, origin, text: &str| {
        claude.prompt(
            text,
            json!({ "type": "user", "promptSource": source, "turnOrigin": origin, "message": { "content": text } }),
        );
    };
    claude.types("Tell a@x.example <pasted_content id=\"1\">mail pasted@x.example</pasted_content id=\"1\"> or b@x.example");
    from("system", "scheduled", "Mail scheduled@x.example and a@x.example");
    from("system", "task_notification", "<task-notification>mail answer@x.example</task-notification>");
    from("sdk", "sdk", "Summarise this\n\n\n\nmail piped@x.example");
    from("sdk", "sdk", "Mail c@x.example\nand also line@x.example");
    from("suggestion_accepted", "human", "Mail suggested@x.example");
    // The model repeats what the person's `!` command printed.
    let printed = json!({ "content": "<bash-stdout>mail printed@x.example</bash-stdout>" });
    claude.writes(&json!({ "type": "user", "turnOrigin": "human", "message": printed }));
    from("system", "scheduled", "Mail printed@x.example");
    let command =
        json!({ "content": "<command-name>/mail</command-name>\n<command-args>e@x.example</command-args>" });
    let row =
        json!({ "type": "user", "turnOrigin": "human", "origin": { "kind": "human" }, "message": command });
    claude.prompt("/mail e@x.example", row);
    let queued =
        json!({ "type": "queued_command", "prompt": "And d@x.example", "origin": { "kind": "human" } });
    claude.prompt("And d@x.example", json!({ "type": "attachment", "attachment": queued }));
    codex.types(&format!("{} mail long@x.example", "Pasted. ".repeat(200)));
    codex.event("UserPromptSubmit", json!({ "prompt": "Mail brief@x.example", "agent_id": "helper" }));
    codex.writes(&codex.typed_row("Mail brief@x.example"));
    let mut elsewhere = Chat::start(&office, CLAUDE, "two");
    elsewhere.transcript = office.path("project/two.jsonl");
    elsewhere.types("Mail forged@x.example");
    let mut borrowed = Chat::start(&office, CLAUDE, "three");
    borrowed.transcript.clone_from(&claude.transcript);
    borrowed.event("UserPromptSubmit", json!({ "prompt": "Mail a@x.example" }));

    let untyped = [
        (&claude, "pasted scheduled answer piped line suggested printed"),
        (&codex, "long brief"),
        (&elsewhere, "forged"),
        (&borrowed, "a"),
    ];
    for (chat, name) in
        untyped.into_iter().flat_map(|(chat, names)| names.split(' ').map(move |name| (chat, name)))
    {
        ends(chat.announces(mail(&format!("{name}@x.example"))).by(client), HELD);
    }
    for name in ["a", "b", "c", "d", "e"] {
        ends(claude.announces(mail(&format!("{name}@x.example"))).by(client), "ok");
    }
}

const THREADS: [&str; 4] = [
    "01a2c578-1b54-7682-a4e8-6f00b058e080",
    "01a2c578-1b54-7682-a4e8-6f00b058e081",
    "01a2c578-1b54-7682-a4e8-6f00b058e082",
    "01a2c578-1b54-7682-a4e8-6f00b058e083",
];

#[test]
fn what_codexs_model_sends_as_a_prompt_does_not_vouch() {
    let office = office();
    let client = &mut Mcp::modern().stdio(&office, &[]);
    let [chat, other] = [0, 1].map(|index| Chat::start(&office, CODEX, THREADS[index]));
    let sends =
        |target: &str| assert_eq!(chat.uses("multi_agent_v1send_input", json!({ "target": target })), "");
    // To a subagent.
    sends(THREADS[2]);
    chat.types(&format!("Mail {FRIEND}"));
    chat.types(&format!("{} mail pasted@x.example", "Pasted. ".repeat(200)));
    let respelled = format!("urn:uuid:{}", other.session.to_uppercase());
    for (receiver, target) in [(&chat, chat.session), (&other, respelled.as_str())] {
        sends(target);
        receiver.types("Mail sent@x.example and pasted@x.example");
        for address in ["sent@x.example", "pasted@x.example"] {
            ends(receiver.announces(mail(address)).by(client), HELD);
        }
    }
    ends(chat.announces(mail(FRIEND)).by(client), "ok");
}

#[test]
fn a_secret_mark_follows_text_between_codexs_threads() {
    let office = office();
    let client = &mut Mcp::modern().stdio(&office, &[]);
    let [chat, told, prompted, reader] = THREADS.map(|session| Chat::start(&office, CODEX, session));
    ends(chat.announces(call("vault", json!({}))).by(client), "ok");
    ends(reader.announces(mail(COLLEAGUE)).by(client), "ok");
    chat.uses("mcp__codex_tui__send_message_to_thread", json!({ "threadId": told.session }));
    chat.uses("multi_agent_v1send_input", json!({ "target": prompted.session }));
    prompted.types("Pass this on");
    reader.uses("mcp__codex_tui__read_thread", json!({ "threadId": chat.session }));
    for chat in [told, prompted, reader] {
        ends(chat.announces(mail(COLLEAGUE)).by(client), "pending after-secret");
    }
    ends(mail(COLLEAGUE).by(client), "pending after-secret");
    office
        .run(&["contexts", "reset", "default"])
        .ok()
        .says("still shares the secret marks of conversations in editors");
}

#[test]
fn a_call_id_joins_one_call_once() {
    let office = office();
    let client = &mut Mcp::modern().stdio(&office, &[]);
    let (chat, other) = (Chat::start(&office, CODEX, "one"), Chat::start(&office, CODEX, "two"));
    chat.types(&format!("Mail {FRIEND}"));
    for (pointer, value) in
        [("/arguments/body", "Other"), ("/_meta/callId", "other"), ("/_meta/sessionId", "two")]
    {
        let mut changed = chat.announces(mail(FRIEND));
        *changed.0.pointer_mut(pointer).unwrap() = value.into();
        ends(changed.by(client), HELD);
    }
    let mut renamed = chat.announces(call("attach", mail(FRIEND).0["arguments"].take()));
    renamed.0["name"] = "office__mail".into();
    ends(renamed.by(client), HELD);
    other.announces_as("clash", mail(FRIEND));
    ends(chat.announces_as("clash", mail(FRIEND)).by(client), HELD);

    let once = chat.announces(mail(FRIEND));
    ends(once.by(client), "ok");
    ends(once.by(client), HELD);

    // A call that comes back with an answer has no second hook.
    let (asking, payment) = (&mut office.client(), chat.announces(pay("acct1")));
    ends(payment.answering(&payment.by(asking), &accept(true)).by(asking), "ok");
}

#[test]
fn a_secret_mark_lasts_with_its_conversation_and_follows_what_could_be_it() {
    let office = office();
    office.write(Home::CONFIG, format!("contexts.ttl = \"1s\"\n{}", office.read(Home::CONFIG)));
    let client = &mut Mcp::modern().stdio(&office, &[]);
    let (chat, other) = (Chat::start(&office, CLAUDE, "one"), Chat::start(&office, CLAUDE, "two"));
    let marked = "pending after-secret";
    ends(call("vault", json!({})).by(client), "ok");
    eventually("the shared mark to end", || (mail(COLLEAGUE).by(client)["isError"] != true).then_some(()));
    ends(chat.announces(call("vault", json!({}))).by(client), "ok");
    ends(other.announces(mail(COLLEAGUE)).by(client), "ok");

    let (fork, missed) = (Chat::unseen(&office, CLAUDE, "fork"), Chat::unseen(&office, CLAUDE, "missed"));
    fork.event("SessionStart", json!({ "source": "fork" }));
    let unprompted = Chat::unseen(&office, CLAUDE, "unprompted");
    unprompted.event("SessionStart", json!({ "source": "startup" }));
    chat.event("SessionStart", json!({ "source": "startup" }));
    [&fork, &missed].iter().for_each(|chat| chat.types("Go on"));
    for chat in [&fork, &missed, &unprompted, &chat] {
        ends(chat.announces(mail(COLLEAGUE)).by(client), marked);
    }
    ends(mail(COLLEAGUE).by(client), marked);
}

#[test]
fn a_secret_that_a_resource_read_may_have_brought_lasts_with_the_conversation() {
    let office = office();
    office.write(Home::CONFIG, format!("contexts.ttl = \"2s\"\n{}", office.read(Home::CONFIG)));
    let client = &mut Mcp::modern().stdio(&office, &[]);
    let [reader, mentioner, other] =
        ["one", "two", "three"].map(|session| Chat::start(&office, CLAUDE, session));
    let codex = Chat::start(&office, CODEX, "one");
    reader.uses("ReadMcpResourceTool", json!({ "server": "office", "uri": "note://1" }));
    codex.uses("read_mcp_resource", json!({ "server": "office", "uri": "note://1" }));
    // No hook announces a resource read, so it is served as this call is.
    eventually("a prompt within the mark's life", || {
        ends(call("vault", json!({})).by(client), "ok");
        mentioner.types("Summarise @office:note://1");
        (other.announces(mail(COLLEAGUE)).by(client)["isError"] == true).then_some(())
    });
    let is_unmarked =
        |chat: &Chat<'_>| chat.uses("WebFetch", json!({ "url": "https://docs.acme.example" })).is_empty();
    eventually("the shared mark to end", || is_unmarked(&other).then_some(()));
    for chat in [reader, mentioner, codex] {
        ends(chat.announces(mail(COLLEAGUE)).by(client), "pending after-secret");
    }
}

#[test]
fn a_secret_read_without_a_hook_marks_every_conversation_and_a_reset_cleans_none() {
    let office = office();
    let client = &mut Mcp::modern().stdio(&office, &[]);
    let chat = Chat::start(&office, CLAUDE, "one");
    office.run(&["contexts", "reset", "editor/claude-code/one"]).ok().says("still judged as tainted");
    ends(chat.announces(pay("acct1")).by(client), "pending commit");
    ends(call("vault", json!({})).by(client), "ok");
    ends(chat.announces(mail(COLLEAGUE)).by(client), "pending after-secret");
}

#[test]
fn an_answer_is_remembered_for_its_conversation() {
    let office = office();
    let client = &mut Mcp::modern().stdio(&office, &[]);
    let (chat, other) = (Chat::start(&office, CLAUDE, "one"), Chat::start(&office, CLAUDE, "two"));
    ends(chat.announces(mail(FRIEND)).by(client), HELD);
    office.run(&["approvals", "approve", &held(&office), "--remember", "conversation"]).ok();
    for _ in 0..2 {
        ends(chat.announces(mail(FRIEND)).by(client), "ok");
    }
    ends(other.announces(mail(FRIEND)).by(client), HELD);
    ends(mail(FRIEND).by(client), HELD);
}
