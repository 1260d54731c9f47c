//! SIGKILL at random moments during writes. `HOSTWARD_TEST_KILLS` says how many times.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use std::{env, thread};

use fastrand::Rng;
use serde_json::{Value, json};

use super::office::*;
use crate::support::{Client, Home, Mcp, Running};

const SEED: u64 = 1;
const DEFAULT_KILLS: usize = 8;
/// New writes in flight at each kill. Half of them spend an approval.
const VOLLEY: usize = 4;

/// A gateway, and the writes that it has been sent, by request id.
struct Gateway {
    client: Client,
    sent: Vec<(Value, Call)>,
}

impl Gateway {
    fn start(home: &Home) -> Self {
        Self { client: with_forms(Mcp::modern()).stdio(home, &[]), sent: Vec::new() }
    }

    fn send(&mut self, writes: Vec<Call>) {
        self.sent.extend(writes.into_iter().map(|write| (write.start(&mut self.client), write)));
    }

    fn await_replies(&mut self) {
        self.sent.iter().for_each(|(id, _)| drop(self.client.response(id)));
    }
}

/// Takes new writes up to the request that sends them. Their questions show that the store has reopened.
fn prepare(client: &mut Client, serials: &mut impl Iterator<Item = usize>) -> Vec<Call> {
    let volley = serials.take(VOLLEY).map(|serial| {
        let write = call(["post", "sign"][serial % 2], json!({ "serial": serial }));
        match serial % 2 {
            0 => write,
            _ => write.answering(&ends(write.by(client), "asks commit"), &accept(true)),
        }
    });
    volley.collect()
}

#[test]
fn no_write_runs_twice_or_unjournalled_however_the_gateway_is_killed() {
    let kills = env::var("HOSTWARD_TEST_KILLS").map_or(DEFAULT_KILLS, |count| count.parse().unwrap());
    let home = Home::new();
    let tools = ["post", "sign"].map(|name| acting(name, &[json!({ "sleep_ms": 2 })]));
    let file = home.script("office", &json!({ "tools": tools }));
    // Over HTTP the server outlives the gateway, and finishes what it was sent.
    let (_server, url) = Running::http_fixture(&["scripted", file.to_str().unwrap()]);
    home.configure(&format!(
        "limits.max_held_approvals = 100000\n[servers.office]\nurl = \"{url}\"
         tools.post.access = \"allow\"\ntools.sign.effect = \"commit\""
    ));
    home.pin();

    let (mut rng, mut serials) = (Rng::with_seed(SEED), 0..);
    let (mut unanswered, mut succeeded, mut span) = (Vec::<Call>::new(), Vec::new(), Duration::ZERO);
    for kill in 0..kills {
        // The moments are spread over the time that a volley takes on this machine, as it is loaded now.
        if kill % 10 == 0 {
            let mut gateway = Gateway::start(&home);
            let (volley, began) = (prepare(&mut gateway.client, &mut serials), Instant::now());
            gateway.send(volley);
            gateway.await_replies();
            span = began.elapsed();
        }
        // As a client would, it repeats each write until it has an answer.
        let mut gateway = Gateway::start(&home);
        gateway.send(std::mem::take(&mut unanswered));
        let volley = prepare(&mut gateway.client, &mut serials);
        gateway.send(volley);
        thread::sleep(span.mul_f64(rng.f64()));
        let output = gateway.client.process.unwrap().kill().stdout;
        let replies: Vec<Value> = output.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        for (id, write) in gateway.sent {
            match replies.iter().find(|reply| reply["id"] == id) {
                Some(reply) if reply["result"].get("structuredContent").is_some() => succeeded.push(write),
                Some(_) => {}
                None => unanswered.push(write),
            }
        }
    }
    let mut gateway = Gateway::start(&home);
    gateway.send(unanswered);
    gateway.await_replies();
    close(gateway.client);

    let journal = listed(&home, "operations list --all -n 1000000");
    let mut arrived = Vec::new();
    for act in home.records("office", "acts") {
        let arguments = act["params"]["arguments"].clone();
        assert!(!arrived.contains(&arguments), "{arguments} arrived twice");
        let text = arguments.to_string();
        let entries: Vec<_> = journal.iter().filter(|entry| entry["arguments"] == text).collect();
        let [entry] = entries[..] else { panic!("{arguments} has the journal entries {entries:?}") };
        assert!(entry["state"] == "done" || entry["state"] == "unknown", "{entry}");
        assert_eq!(entry["approval"].is_string(), entry["tool"] == "sign", "{entry}");
        arrived.push(arguments);
    }
    assert!(succeeded.iter().all(|write| arrived.contains(&write.0["arguments"])));
    home.run(&["audit", "verify"]).ok();

    let mut states = BTreeMap::new();
    journal.iter().for_each(|entry| *states.entry(entry["state"].as_str().unwrap()).or_insert(0) += 1);
    println!("{kills} kills: {} writes arrived; the journal holds {states:?}", arrived.len());
}
