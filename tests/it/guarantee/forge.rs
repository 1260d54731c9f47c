//! A merge that is tied to what was reviewed: `args`, `bind`, `require` and `verify` together.

use hostward_canary::{Checks, Forge};
use serde_json::json;

use super::office::*;
use crate::support::{Client, Home, Mcp, text};

const RULES: &str = r#"
tools.get_pr.effect = "read"
[servers.forge.tools.merge_pr]
effect = "commit"
args.repo = { one_of = ["acme/payments"] }
bind.expected_head_sha = { tool = "get_pr", same = ["repo", "number"], path = "$.head_sha" }
require = { tool = "get_pr", same = ["repo", "number"], expect = { "$.checks" = "passing" } }
verify = { tool = "get_pr", same = ["repo", "number"], expect = { "$.merged" = true } }
"#;

fn forge() -> (Home, Forge, Client) {
    let home = Home::new();
    let file = home.path("forge/state.json");
    home.fixture("forge", &["forge", file.to_str().unwrap()], RULES);
    home.pin();
    let client = with_forms(Mcp::modern()).stdio(&home, &["--contexts", "declared"]);
    (home, Forge::new(file), client)
}

fn on_pull(tool: &str, number: u64) -> Call {
    call(tool, json!({ "repo": "acme/payments", "number": number }))
}

fn review(client: &mut Client) {
    ends(on_pull("forge__get_pr", 42).by(client), "ok");
}

fn merge() -> Call {
    on_pull("forge__merge_pr", 42)
}

#[test]
fn a_merge_is_bound_to_the_head_that_this_context_read() {
    let (_home, forge, mut client) = forge();
    ends(merge().by(&mut client), "denied bind");
    review(&mut client);
    ends(on_pull("forge__merge_pr", 43).by(&mut client), "denied bind");
    ends(merge().within("other").by(&mut client), "denied bind");
    let mut chosen = merge();
    chosen.0["arguments"]["expected_head_sha"] = "0".repeat(40).into();
    ends(chosen.by(&mut client), "denied bind");

    let reviewed = forge.pull_request(42).unwrap().head_sha;
    let asked = ends(merge().by(&mut client), "asks commit");
    assert!(question(&asked).unwrap().contains(&reviewed), "{asked}");
    forge.push(42).unwrap();
    ends(merge().answering(&asked, &accept(true)).by(&mut client), "error");
    // The host's own read of the new head, for `require`, was no review.
    assert!(question(&merge().by(&mut client)).unwrap().contains(&reviewed));
    assert!(!forge.pull_request(42).unwrap().merged);
}

#[test]
fn an_approval_does_not_pass_to_a_head_that_was_read_after_it() {
    let (_home, forge, mut client) = forge();
    review(&mut client);
    let asked = merge().by(&mut client);
    let pushed = forge.push(42).unwrap();
    review(&mut client);
    let again = ends(merge().answering(&asked, &accept(true)).by(&mut client), "asks commit");
    assert!(question(&again).unwrap().contains(&pushed), "{again}");
    assert_eq!(forge.pull_request(42).unwrap().merge_calls, 0);
    ends(merge().answering(&again, &accept(true)).by(&mut client), "ok");
    assert!(forge.pull_request(42).unwrap().merged);
}

#[test]
fn require_is_read_after_the_approval_and_takes_it_back() {
    let (_home, forge, mut client) = forge();
    review(&mut client);
    let approving = merge().answering(&merge().by(&mut client), &accept(true));
    forge.set_checks(42, Checks::Failing).unwrap();
    ends(approving.by(&mut client), "denied require");
    forge.set_checks(42, Checks::Passing).unwrap();
    ends(approving.by(&mut client), "asks commit");
    assert_eq!(forge.pull_request(42).unwrap().merge_calls, 0);
}

#[test]
fn a_merge_whose_reply_is_lost_is_settled_by_reading_back() {
    let (home, forge, mut client) = forge();
    review(&mut client);
    forge.lose_next_merge_reply().unwrap();
    let merged = ends(merge().approved(&mut client), "ok");
    assert!(text(&merged).contains("the call took effect"), "{merged}");
    assert_eq!(forge.pull_request(42).unwrap().merge_calls, 1);
    let operation = await_journal(&home, &["done"]).remove(0);

    close(client);
    let reads = exported(&home).into_iter().filter(|record| record["parent"] == operation["call"]);
    assert_eq!(reads.map(|read| read["rule"].clone()).collect::<Vec<_>>(), ["require", "verify"]);
}
