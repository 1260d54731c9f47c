//! `hostward audit show`: one call, from who asked to what came of it.

use std::fmt::Display;
use std::time::Duration;

use hostward_host::History;
use hostward_store::{Approved, Entry, Filter, Operation, Payloads, Record, Store, Upstream};

use super::status;
use crate::commands::operations;
use crate::failure::{Failure, Result};
use crate::globals::Format;
use crate::terminal::{self, Tone, units};

pub(super) async fn run(store: &Store, id: Option<String>, format: Format) -> Result {
    let id = match id {
        Some(id) => id.trim().to_ascii_lowercase(),
        None => {
            let latest = store.audit_list(Filter::default(), 1).await?.pop();
            let Record { parent, call, .. } =
                latest.ok_or_else(|| Failure::failed("no call has been recorded yet"))?.record;
            parent.unwrap_or(call)
        }
    };
    let history = History::of(store, &id).await?.ok_or_else(|| {
        Failure::failed(format!(
            "no record has the call id `{id}`. Give a whole id from `hostward audit list`"
        ))
    })?;
    if format.json {
        return terminal::json(&history);
    }
    let History { rounds, reads, operation, .. } = &history;
    let latest = || rounds.iter().rev().map(|round| &round.record);
    let Some(last) = latest().next() else { return Ok(()) };

    say!("{}  {}\n", Tone::Strong.paint(format!("{} {}", last.method, last.name)), status(last.status));
    field("Call", &last.call);
    caller(last);
    if let Some((record, upstream)) = latest().find_map(|record| Some((record, record.upstream.as_ref()?))) {
        server(&record.server, upstream);
    } else if !last.server.is_empty() {
        field("Server", &last.server);
    }
    if let Some(hash) = latest().find_map(|record| record.arguments_hash) {
        field("Arguments", format!("keyed hash {hash}"));
    }
    // A call that was asked about and then refused has two decisions, and both matter.
    let mut decisions: Vec<_> = rounds.iter().filter_map(|round| decision(&round.record)).collect();
    decisions.dedup();
    decisions.iter().for_each(|decision| field("Decision", decision));
    if let Some(approved) = latest().find_map(|record| record.approval.as_deref()) {
        field("Approval", approval(approved));
    }
    if let Some(id) = latest().find_map(|record| record.operation.as_ref()) {
        write(id, operation.as_ref());
    }
    admitted(rounds);

    say!();
    let mut steps: Vec<_> = rounds.iter().chain(reads).collect();
    steps.sort_by_key(|entry| entry.seq);
    steps.iter().for_each(|entry| step(entry, entry.record.call == id));

    let payloads = || latest().filter_map(|record| record.payloads.as_deref());
    let stored = |pick: fn(&Payloads) -> &Option<String>| payloads().find_map(|all| pick(all).as_ref());
    let sent = operation.as_ref().and_then(|operation| operation.arguments.as_ref());
    quote("Arguments", stored(|all| &all.arguments).or(sent));
    quote("Result, as admitted", stored(|all| &all.result));
    quote("Withheld from the model, in the server's words", stored(|all| &all.withheld));
    Ok(())
}

fn field(label: &str, value: impl Display) {
    say!("{:11}{}", Tone::Dim.paint(label), Tone::Plain.paint(value));
}

fn caller(record: &Record) {
    let scopes = match record.scopes.as_slice() {
        [] => String::new(),
        scopes => format!(", with the scopes {}", scopes.join(" ")),
    };
    field("Caller", format!("{}, through {}{scopes}", record.principal, record.caller));
    let turn = record.turn.map(|turn| format!(", turn {turn}")).unwrap_or_default();
    field("Context", format!("{}{turn}", record.context));
    if let Some(parent) = &record.parent {
        field("Made for", format!("call {parent}"));
    }
}

fn server(name: &str, upstream: &Upstream) {
    let names = |names: &[String]| if names.is_empty() { "nothing".to_owned() } else { names.join(", ") };
    field("Server", format!("{name} ({}): {}", upstream.trust, upstream.launch));
    if !upstream.revision.is_empty() {
        field("", format!("{} over {}, client {}", upstream.revision, upstream.transport, upstream.client));
        let (sent, seen) = (names(&upstream.capabilities_sent), names(&upstream.capabilities_seen));
        field("", format!("it offers {seen}, and may ask for {sent}"));
    }
    field("Config", &upstream.config_digest);
}

fn decision(record: &Record) -> Option<String> {
    let observed = if record.observed_only { "; observe mode let it run unasked" } else { "" };
    Some(format!("{}, by the rule `{}`{observed}", record.verdict?, record.rule))
}

fn approval(Approved { id, by, via }: &Approved) -> String {
    if by.is_empty() {
        format!("{id}, not answered by then")
    } else {
        format!("{id}, answered by {by} via {via}")
    }
}

fn write(id: &str, operation: Option<&Operation>) {
    let Some(operation) = operation else { return field("Write", format!("operation {id}")) };
    let settled = operation.resolved_by.as_ref().map(|by| format!(", settled by {by}")).unwrap_or_default();
    let state = operations::state(operation.state);
    say!(
        "{:11}operation {}, now {state}{}",
        Tone::Dim.paint("Write"),
        Tone::Plain.paint(id),
        Tone::Plain.paint(settled)
    );
}

fn admitted(rounds: &[Entry]) {
    let sum = |amount: fn(&Record) -> u64| {
        rounds.iter().map(|round| amount(&round.record)).fold(0, u64::saturating_add)
    };
    let sizes = [sum(|r| r.bytes_before), sum(|r| r.bytes_after), sum(|r| r.third_party_bytes)];
    if sizes != [0; 3] {
        let [before, after, foreign] = sizes.map(units::bytes);
        field("Content", format!("{before} returned, {after} admitted, {foreign} of it third-party text"));
    }
    if rounds.iter().any(|round| round.record.tokens.is_some()) {
        let before = sum(|r| r.tokens.unwrap_or_default().before);
        let after = sum(|r| r.tokens.unwrap_or_default().after);
        field("", format!("{before} tokens returned, {after} admitted"));
    }
}

fn step(Entry { seq, at, record }: &Entry, own: bool) {
    let what = match (own, record.rule.as_str()) {
        (true, _) => "the call".to_owned(),
        (false, "") => record.method.clone(),
        (false, rule) => format!("{rule}: read {}", record.name),
    };
    let counts =
        [("input rounds", record.input_rounds), ("timeouts", record.timeouts), ("retries", record.retries)];
    let counts: String = counts
        .iter()
        .filter(|(_, count)| *count > 0)
        .map(|(name, count)| format!(", {name}: {count}"))
        .collect();
    let took = Duration::from_micros(record.latency_us);
    say!(
        "{} UTC  {:11}  {}  {}",
        units::moment(*at),
        status(record.status),
        Tone::Plain.paint(what),
        Tone::Dim.paint(format!("row {seq}, {took:.1?}{counts}"))
    );
}

fn quote(title: &str, text: Option<&String>) {
    let Some(text) = text else { return };
    say!("\n{}", Tone::Strong.paint(title));
    terminal::quote("", text);
}
