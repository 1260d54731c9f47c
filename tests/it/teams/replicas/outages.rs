//! Losing a replica or the database while writes are under way.

use std::collections::{BTreeMap, BTreeSet};
use std::{fs, thread};

use reqwest::Method;
use serde_json::{Value, json};

use super::{Deployment, forge};
use crate::support::{eventually, http, text};
use crate::teams::rule;

const CALLERS: u64 = 6;
const WRITES_EACH: u64 = 12;

/// Every caller makes its writes in turn, repeating each until it has an answer. `disaster` strikes while the
/// server holds one write of each, and `recovery` follows once it has answered them.
fn under_load(team: &Deployment, disaster: impl FnOnce(), recovery: impl FnOnce()) -> BTreeMap<u64, String> {
    let (tokens, gate) =
        ([0, 1, 2].map(|replica| team.token_for(replica)), team.home.write("forge/open", ""));
    let received = || team.home.records("forge", "comments");
    let write = |number: u64| {
        let arguments = json!({ "repo": "acme/payments", "number": number, "body": "Looks good" });
        let call = json!({ "name": "forge__comment_pr", "arguments": arguments });
        eventually("an answer", || {
            let result = team.call(&tokens[(number % CALLERS) as usize % 3], &call)["result"].take();
            let in_doubt = result["resultType"] == "input_required" || rule(&result) == "outcome-unknown";
            (in_doubt || text(&result).contains("commented")).then_some((number, !in_doubt))
        })
    };
    let of_each = |turns: std::ops::Range<u64>, meanwhile: Box<dyn FnOnce() + '_>| {
        thread::scope(|threads| {
            let caller =
                |caller| turns.clone().map(|turn| write(turn * CALLERS + caller)).collect::<Vec<_>>();
            let callers: Vec<_> = (0..CALLERS).map(|number| threads.spawn(move || caller(number))).collect();
            meanwhile();
            callers.into_iter().flat_map(|caller| caller.join().unwrap()).collect::<Vec<_>>()
        })
    };
    let mut answers = of_each(0..WRITES_EACH / 3, Box::new(|| {}));
    fs::remove_file(&gate).unwrap();
    let held = answers.len() + CALLERS as usize;
    let strike = || {
        eventually("a write of each caller", || (received().len() == held).then_some(()));
        disaster();
        fs::write(&gate, "").unwrap();
        recovery();
    };
    answers.extend(of_each(WRITES_EACH / 3..WRITES_EACH, Box::new(strike)));

    let number = |arguments: &Value| arguments["number"].as_u64().unwrap();
    let mut ran: Vec<_> = received().iter().map(|call| number(&call["params"]["arguments"])).collect();
    ran.sort_unstable();
    assert_eq!(ran, Vec::from_iter(0..CALLERS * WRITES_EACH), "each write must run once");

    let journal = eventually("every write to end", || {
        let journal = team.run(1, &["operations", "list", "--all", "-n", "1000", "--json"]).json();
        journal.as_array().cloned().filter(|all| all.iter().all(|operation| operation["state"] != "running"))
    });
    let sent = journal.iter().filter(|operation| operation["state"] != "not-sent");
    let states = sent.map(|operation| {
        (
            number(&operation["arguments"].as_str().unwrap().parse().unwrap()),
            operation["state"].as_str().unwrap().to_owned(),
        )
    });
    let states: BTreeMap<_, _> = states.collect();
    assert_eq!(Vec::from_iter(states.keys().copied()), ran, "each write must be in the journal");
    assert!(answers.iter().all(|(number, succeeded)| *succeeded || states[number] == "unknown"));
    team.run(1, &["audit", "verify"]).ok();
    states
}

fn not_done(states: &BTreeMap<u64, String>) -> BTreeSet<u64> {
    states.iter().filter(|(_, state)| *state != "done").map(|(number, _)| *number).collect()
}

#[test]
#[ignore = "needs nginx and PostgreSQL"]
fn killing_a_replica_repeats_no_write_and_loses_none() {
    let team = Deployment::start(&forge(), &[]);
    let states = under_load(&team, || team.replicas[0].process.signal("KILL"), || {});
    let first_held = WRITES_EACH / 3 * CALLERS;
    assert!(not_done(&states).is_superset(&[first_held, first_held + 3].into()), "{states:?}");
    assert_eq!(states[&first_held], "unknown");
}

#[test]
#[ignore = "needs nginx and PostgreSQL"]
fn restarting_the_database_repeats_no_write_and_loses_none() {
    let team = Deployment::start(&forge(), &[]);
    let restart = || {
        let probe = format!("http://{}/readyz", team.replicas[0].address);
        eventually("a replica to notice", || {
            (http(Method::GET, &probe).send().unwrap().status() == 503).then_some(())
        });
        team.database.control("start");
        team.wait_until_ready();
    };
    let states = under_load(&team, || team.database.control("stop"), restart);
    assert!(not_done(&states).iter().all(|number| states[number] == "unknown"), "{states:?}");
}
