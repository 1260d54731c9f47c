//! What the pages show, and what their forms do.

use serde_json::json;

use super::{Console, MARKUP, bank, between, field, has, home, pay};
use crate::support::Home;

#[test]
fn empty_pages_say_what_to_do() {
    let home = Home::new();
    let console = Console::open(&home);
    let steps = [
        ("approvals", "Nothing is waiting"),
        ("activity", "hostward call"),
        ("waivers", "Nothing is remembered"),
        ("outcomes", "No write is in doubt"),
        ("servers", "hostward init"),
        ("cost", "hostward init"),
        ("pins", "hostward init"),
        ("record", "hostward call"),
        ("record?since=soon", "write how long ago"),
    ];
    for (page, step) in steps {
        has(&console.page(page), step);
    }
    assert_eq!(console.status("call?id=0"), 404);
}

#[test]
fn a_held_call_is_shown_as_text_and_denied_or_granted() {
    let home = home("0s", "");
    let console = Console::open(&home);
    pay(&home, &format!("{MARKUP}\u{202e}")).exits(1);
    let page = console.page("approvals");
    for text in ["planted", "\\u{202e}", "chosen by the caller", "rule commit"] {
        has(&page, text);
    }
    assert!(!page.contains("<img id") && !page.contains('\u{202e}'), "{page}");
    let id = field(&page, "id");
    has(&console.answer("deny"), "It will not run");
    has(&console.submit("answer", &[("id", &id), ("answer", "approve")]), "That did not work");
    has(&console.submit("take-back", &[("id", &id)]), "waits for another");
    has(&console.answer("deny"), "Take back");

    pay(&home, "ann").exits(1);
    let grant = field(&console.answer("grant"), "id");
    pay(&home, "ann").ok();
    pay(&home, "ann").ok();
    has(&console.submit("revoke", &[("id", &grant)]), "has ended");
    pay(&home, "ann").exits(1);
    assert_eq!(home.records("bank", "paid.jsonl").len(), 2);

    has(&console.page("record?server=tracker"), "No record matches");
    let call = between(&console.page("record?status=ok&tool=bank__pay"), "href=\"call?id=", "\"");
    has(&console.page(&format!("call?id={call}")), "Chain of responsibility");
    has(&console.page("cost"), "record?tool=bank__pay");
}

#[test]
fn an_unknown_outcome_is_settled() {
    let home = home("0s", "");
    home.run(&["call", "bank__lose", "--yes"]).exits(1);
    let console = Console::open(&home);
    let id = field(&console.page("outcomes"), "id");
    has(&console.submit("resolve", &[("id", &id), ("outcome", "failed")]), "No write is in doubt");
    let write = home.run(&["operations", "list", "--all", "--json"]).json()[0].take();
    assert_eq!([&write["state"], &write["resolved_by"]], ["failed", "una"]);
}

#[test]
fn a_pin_is_exactly_what_was_shown() {
    let home = home("0s", "");
    let console = Console::open(&home);
    let review = |description: &str| {
        home.script("bank", &bank(description));
        let page = console.submit("survey", &[("id", "bank")]);
        has(&page, description);
        field(&page, "id")
    };
    has(&console.submit("survey", &[("id", "bank")]), "as it was pinned");

    let (replaced, shown) = (review("Replaced."), review("Shown."));
    home.script("bank", &bank("Swapped."));
    has(&console.submit("pin", &[("id", &replaced)]), "nothing was pinned");
    has(&console.submit("pin", &[("id", &shown)]), "Pinned bank");
    has(&home.read(Home::LOCK), "Shown.");
    home.run(&["audit", "list", "--principal", "una"]).says("pin of bank");

    let overtaken = review("Overtaken.");
    home.script("bank", &bank("Elsewhere."));
    home.pin();
    has(&console.submit("pin", &[("id", &overtaken)]), "nothing was pinned");
    has(&home.read(Home::LOCK), "Elsewhere.");
}

#[test]
fn the_picture_points_out_where_the_three_meet() {
    let home = home("0s", "");
    assert!(!Console::open(&home).page("servers").contains("They meet here"));

    let rules =
        "trust = 'trusted'\ntools.get = { effect = 'read', secret = true }\ntools.put.access = 'allow'";
    home.scripted("vault", &json!({ "tools": [{ "name": "get" }, { "name": "put" }] }), rules);
    home.pin();
    let page = Console::open(&home).page("servers");
    has(&page, "They meet here");
    has(&page, "Text from bank could steer a model to send what it read from vault");
    has(&page, "without a question: put on vault.");
}
