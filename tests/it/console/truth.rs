//! The pages say how things stand, also when that changes while one is open.

use std::time::SystemTime;

use hostward_store::Record;
use serde_json::json;

use super::{Console, add_records, bank, has, home};
use crate::support::Home;

/// A `secret` read, and on another server a read that takes `arguments`. `rules` are that server's.
fn vault_and_wiki(rules: &str, takes_arguments: bool) -> Home {
    let home = Home::new();
    home.configure("approvals.wait = '0s'");
    let vault = json!({ "tools": [{ "name": "get" }] });
    home.scripted("vault", &vault, "tools.get = { effect = 'read', secret = true }");
    let schema = json!({ "type": "object", "additionalProperties": takes_arguments });
    let wiki = json!({ "tools": [{ "name": "search", "inputSchema": schema }] });
    home.scripted("wiki", &wiki, &format!("tools.search.effect = 'read'\n{rules}"));
    home.pin();
    home
}

#[test]
fn the_picture_agrees_with_the_gateway() {
    for (rules, takes_arguments, is_held, words) in [
        ("", true, true, "held for your answer: search on wiki"),
        ("tools.search.args.q = { one_of = ['x'] }", true, true, "held for your answer: search on wiki"),
        ("tools.search.access = 'allow'", true, false, "without a question: search on wiki"),
        ("trust = 'trusted'", true, false, "Nothing on offer could carry a secret"),
        ("", false, false, "Nothing on offer could carry a secret"),
    ] {
        let home = vault_and_wiki(rules, takes_arguments);
        home.run(&["call", "vault__get"]).ok();
        let arguments = if takes_arguments { r#"{"q":"x"}"# } else { "{}" };
        home.run(&["call", "wiki__search", "--args", arguments]).exits(is_held.into());
        has(&Console::open(&home).page("servers"), words);
    }
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn servers_are_ranked_by_cost_and_a_read_can_be_a_way_out() {
    let home = vault_and_wiki("", true);
    for server in 0..6 {
        let tool = |tool| json!({ "name": format!("t{tool}"), "description": "A word. ".repeat(server + 1) });
        let tools = json!({ "tools": Vec::from_iter((0..25).map(tool)) });
        home.scripted(&format!("s{server}"), &tools, "trust = 'trusted'\ntools.'*'.effect = 'read'");
    }
    home.pin();
    let result = |number: u64| {
        let (server, name) = (format!("s{}", number % 6), format!("t{}", number / 6));
        (SystemTime::now(), Record { server, name, bytes_after: 100 * (6 - number % 6), ..Record::default() })
    };
    add_records(&home, (0..150).map(result));
    let (_console, browser) = Console::in_browser(&home);
    browser.press("Context cost");
    browser.sees("s0 calls: 25 0 B → 15.0 kB");
    let ranks = |id| {
        browser
            .text(&format!("[...document.querySelectorAll('#{id} strong')].map(it => it.innerText).join()"))
    };
    assert_eq!(ranks("results"), "s0,s1,s2,s3,s4,s5");
    assert!(ranks("definitions").starts_with("s5,s4,s3,s2,s1,s0,"));
    assert!(browser.evaluate("document.documentElement.scrollHeight").as_u64().unwrap() < 2500);

    browser.press("Servers");
    browser.sees("these are held for your answer: search on wiki.");
    assert_eq!(browser.evaluate("document.querySelectorAll('.note.good').length"), 0);
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn an_open_page_shows_a_lost_reply_and_a_broken_config() {
    let home = home("0s", "");
    let (_console, browser) = Console::in_browser(&home);
    browser.press("Outcomes");
    browser.sees("No write is in doubt");
    home.run(&["call", "bank__lose", "--yes"]).exits(1);
    browser.sees("It may have reached the server");
    assert!(!browser.shown().contains("No write is in doubt"));
    browser.press("It did not");
    browser.sees("lose on bank is now failed");

    let config = home.read(Home::CONFIG);
    home.configure("acess = 'ask'");
    browser.sees("The config does not load");
    browser.sees("acess");
    home.write(Home::CONFIG, config);
    browser.find("//p[@id = 'broken'][@hidden]");
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn pins_tell_the_truth_after_not_now_and_after_back() {
    let home = home("0s", "");
    home.script("bank", &bank("Pays twice."));
    let (_console, browser) = Console::in_browser(&home);
    browser.press("Pins");
    browser.press("Compare");
    browser.press("Not now");
    browser.sees("bank drifted");
    browser.press("Compare");
    browser.press("Pin as shown");
    browser.sees("bank pinned");
    browser.back();
    browser.sees("You have already pinned bank");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs Node and the npm registry"]
fn comparing_installs_a_server_that_is_not_installed() {
    let home = Home::new().with_tools();
    home.configure(
        "[servers.thinking]\ncommand = 'npx'\nargs = ['-y', '@modelcontextprotocol/server-sequential-thinking@2026.8.31']",
    );
    let console = Console::open(&home);
    has(&console.page("pins"), "not pinned");
    let review = console.submit("survey", &[("id", "thinking")]);
    has(&review, "server-sequential-thinking</code> 2026.8.31");
    has(&console.submit("pin", &[("id", &super::field(&review, "id"))]), "Pinned thinking");
    let thought =
        json!({ "thought": "a", "nextThoughtNeeded": false, "thoughtNumber": 1, "totalThoughts": 1 });
    home.run(&["call", "thinking__sequentialthinking", "--yes", "--args", &thought.to_string()]).ok();

    // As on a second machine, which has the pin and not the package.
    std::fs::remove_dir_all(home.path(Home::STATE).join("servers")).unwrap();
    has(&console.submit("survey", &[("id", "thinking")]), "as it was pinned");
}
