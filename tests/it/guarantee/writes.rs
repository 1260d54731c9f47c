//! A write happens once, whatever its caller and its server do.

use serde_json::{Value, json};

use super::office::*;
use crate::support::text;

/// An office with the tool `act`, which takes `steps` after acting. `rule` continues its table.
fn office(steps: &[Value], rule: &str, args: &[&str]) -> Office {
    Office::with(
        NO_WAIT,
        &[acting("act", steps)],
        &format!("tools.act = {{ effect = \"commit\", {rule} }}"),
        args,
    )
}

fn act() -> Call {
    call("act", json!({ "item": 1 }))
}

fn first_time(step: Value) -> Value {
    json!({ "once": { "file": "first", "do": [step] } })
}

const ALLOWED: &str = "access = \"allow\"";

#[test]
fn a_retry_while_the_first_call_runs_joins_it() {
    let office = office(&[json!({ "wait_for": "go" })], "access = \"auto\"", &[]);
    let (mut client, mut other) = (office.client(), office.client());
    ends(call("inbox", json!({})).by(&mut other), "ok");
    let approving = act().answering(&act().by(&mut client), &accept(true));
    let first = approving.start(&mut client);
    office.await_acts(1);

    // The same round again, and the call from its start in another process.
    let (again, elsewhere) = (approving.start(&mut client), act().start(&mut other));
    // The journal is read in order, so these writes show that the retries have looked there.
    for client in [&mut client, &mut other] {
        ends(mail(COLLEAGUE).by(client), "ok");
    }
    office.go();
    assert!(!text(&ends(reply(&mut client, &first), "ok")).contains("identical"));
    for joined in [reply(&mut client, &again), reply(&mut other, &elsewhere)] {
        assert!(text(&ends(joined, "ok")).contains("Nothing was sent a second time"));
    }
    assert_eq!(office.acts().iter().filter(|act| act["item"] == 1).count(), 1);
}

#[test]
fn a_result_that_was_not_delivered_is_collected_once() {
    let office = office(&[json!({ "wait_for": "go" })], ALLOWED, &[]);
    let mut client = office.client();
    let id = act().within("a").start(&mut client);
    office.await_acts(1);
    cancel(&mut client, &id);
    office.go();
    await_journal(&office, &["done"]);
    close(client);

    let mut client = office.client();
    let collected = ends(act().within("b").by(&mut client), "ok");
    assert_eq!((&collected["structuredContent"], office.acts().len()), (&json!({ "id": 7 }), 1));
    // Its text taints the context that collected it.
    ends(pay("DE1").within("b").by(&mut client), "asks commit");
    ends(act().by(&mut client), "ok");
    assert_eq!(office.acts().len(), 2, "once delivered, the same call is a new write");
}

#[test]
fn a_retry_after_a_timeout_needs_a_person() {
    let office = office(&[json!("hang")], "access = \"allow\", timeout = \"2s\"", &[]);
    let mut client = office.client();
    ends(call("inbox", json!({})).by(&mut client), "ok");
    let lost = ends(act().by(&mut client), "unknown outcome-unknown");
    let id = await_journal(&office, &["unknown"])[0]["id"].as_str().unwrap().to_owned();
    assert!(text(&lost).contains(&format!("hostward operations resolve {id}")), "{lost}");
    office.await_acts(1);
    ends(act().by(&mut client), "asks outcome-unknown");
    ends(act().within("clean").by(&mut office.client()), "asks outcome-unknown");
    assert_eq!(office.acts().len(), 1);

    office.run(&["operations", "resolve", &id, "--failed"]).ok();
    act().start(&mut client);
    office.await_acts(2);
}

#[test]
fn an_approval_from_before_an_unknown_outcome_does_not_repeat_it() {
    let office = office(&[first_time(json!("disconnect"))], "access = \"auto\"", &[]);
    let mut client = office.client();
    let early = ends(act().meta("context", "b").by(&mut client), "asks commit");
    let approving = act().answering(&act().by(&mut client), &accept(true));
    ends(approving.by(&mut client), "unknown outcome-unknown");

    let late = act().meta("context", "b").answering(&early, &accept(true));
    let mut client = office.client();
    ends(approving.by(&mut client), "unknown outcome-unknown");
    let asked = ends(late.by(&mut client), "asks outcome-unknown");
    assert_eq!(office.acts().len(), 1);
    ends(late.answering(&asked, &accept(true)).by(&mut client), "ok");
    await_journal(&office, &["done", "superseded"]);
}

#[test]
fn a_write_whose_result_cannot_be_shown_says_that_it_ran() {
    let tool = |name: &str, result| json!({ "name": name, "do": [{ "result": result }] });
    let tools = [
        tool("garbled", json!({ "content": "Sent" })),
        tool("unfit", json!({ "content": [], "structuredContent": { "other": 1 } })),
        tool("failed", json!({ "content": [], "isError": true })),
    ];
    let rules = ["garbled", "unfit", "failed"]
        .map(|name| format!("tools.{name} = {{ {ALLOWED}, keep = {{ \"$.id\" = \"number\" }} }}"));
    let office = Office::with(NO_WAIT, &tools, &rules.join("\n"), &[]);
    let mut client = office.client();
    for (name, ran) in [("garbled", true), ("unfit", true), ("failed", false)] {
        let result = ends(call(name, json!({})).by(&mut client), "error");
        assert_eq!(text(&result).contains("Do not repeat it"), ran, "{result}");
    }
}

#[test]
fn only_a_read_is_sent_again_when_its_server_dies() {
    let lost = |name: &str| acting(name, &[json!({ "once": { "file": name, "do": [{ "exit": 1 }] } })]);
    let rules = "tools.look.effect = \"read\"\ntools.act.access = \"allow\"";
    let office = Office::with(NO_WAIT, &[lost("look"), lost("act")], rules, &[]);
    ends(call("look", json!({})).by(&mut office.client()), "ok");
    assert_eq!(office.acts().len(), 2);
    ends(act().by(&mut office.client()), "unknown outcome-unknown");
    assert_eq!(office.acts().len(), 3);
}

const KEYED: &str = "access = \"allow\", idempotency_key = \"key\"";

#[test]
fn an_idempotency_key_is_the_hosts_and_is_kept_for_retries() {
    let office = office(&[first_time(json!("disconnect"))], KEYED, &[]);
    let mut client = office.client();
    let chosen = call("act", json!({ "item": 1, "key": "the caller's" }));
    ends(chosen.by(&mut client), "ok");
    ends(chosen.by(&mut client), "ok");
    let keys: Vec<Value> = office.acts().iter().map(|act| act["key"].clone()).collect();
    assert!(keys.len() == 3 && keys[0] == keys[1] && keys[1] != keys[2], "{keys:?}");
    assert!(!keys.contains(&json!("the caller's")));
}

#[test]
fn an_error_in_reply_to_a_retry_does_not_give_up_the_key() {
    let busy = json!({ "once": { "file": "second", "do": [{ "error": { "code": -32000, "message": "in progress" } }] } });
    let office = office(&[first_time(json!("disconnect")), busy], KEYED, &[]);
    let mut client = office.client();
    ends(act().by(&mut client), "unknown outcome-unknown");
    ends(act().by(&mut client), "ok");
    let acts = office.acts();
    assert!(acts.len() == 3 && acts.iter().all(|act| *act == acts[0]), "{acts:?}");
    await_journal(&office, &["done", "done"]);
}

#[test]
fn the_rounds_of_a_write_share_one_approval_and_each_is_taken_once() {
    for era in ["modern", "legacy"] {
        let steps = [ask("sure", "Sure?"), json!({ "append": "acts" }), json!({ "wait_for": "go" })];
        let office = office(&steps, "access = \"auto\"", &["--era", era]);
        let mut client = office.client();
        let asked = ends(act().approved(&mut client), "server asks");
        let answering = act().answering(&asked, &accept(true));
        let first = answering.start(&mut client);
        office.await_acts(2);
        let retry = answering.start(&mut client);
        ends(mail(COLLEAGUE).by(&mut client), "ok");
        office.go();
        for id in [first, retry] {
            ends(reply(&mut client, &id), "ok");
        }
        ends(answering.by(&mut client), "invalid");
        assert_eq!(office.acts().len(), 3);
        await_journal(&office, &["done", "done"]);
    }
}

#[test]
fn a_suspended_write_goes_on_with_the_value_that_was_approved() {
    let head = |sha: &str| json!({ "name": "head", "do": [{ "json": { "sha": sha } }] });
    let tools = |sha| [head(sha), acting("act", &[ask("sure", "Sure?"), json!({ "append": "acts" })])];
    let rules = "tools.head.effect = \"read\"
                 tools.act = { effect = \"commit\", bind.sha = { tool = \"head\", same = [], path = \"$.sha\" } }";
    let office = Office::with(NO_WAIT, &tools("reviewed"), rules, &[]);
    let mut client = office.client();
    ends(call("head", json!({})).by(&mut client), "ok");
    ends(act().approved(&mut client), "server asks");

    office.script("office", &script(&tools("pushed")));
    ends(call("head", json!({})).by(&mut client), "ok");
    let asked = ends(act().by(&mut client), "server asks");
    ends(act().answering(&asked, &accept(true)).by(&mut client), "ok");
    assert_eq!(office.acts(), [(); 2].map(|()| json!({ "item": 1, "sha": "reviewed" })));
}

#[test]
fn a_success_that_cannot_be_read_back_is_unverified() {
    let state =
        |done: bool| json!({ "name": "state", "do": [{ "json": { "done": done, "note": PLANTED } }] });
    let tools = |done| [state(done), acting("act", &[])];
    let rules = r#"tools.state.effect = "read"
        tools.act = { effect = "commit", keep = { "$.id" = "number" }, verify = { tool = "state", same = ["item"], expect = { "$.done" = true } } }"#;
    let office = Office::with(NO_WAIT, &tools(false), rules, &[]);
    let mut client = office.mute_client();
    ends(act().within("a").by(&mut client), "unverified verify");
    await_journal(&office, &["unverified"]);
    // What the host reads for itself reaches no context.
    ends(pay("DE1").within("a").by(&mut client), "ok");
    assert!(!client.received().contains(PLANTED));

    // A person approves a repeat, but by then the first has landed. Their approval must not outlive that.
    ends(act().by(&mut client), "pending outcome-unknown");
    approve_held(&office);
    office.script("office", &script(&tools(true)));
    assert!(text(&act().by(&mut client)).contains("the call took effect"));
    ends(act().by(&mut client), "pending commit");
    await_journal(&office, &["done", "done"]);
}
