//! Everything that the store holds about one call.

use std::time::{Duration, SystemTime};

use hostward_store::{
    Approved, Details, Entry, Error, Operation, OperationState, Payloads, Reader, Record, Status, Time,
    Upstream,
};
use serde::Serialize;

use crate::{Asked, Questions, units};

/// Longer than a task is followed by default.
const LONGEST_WRITE: Duration = Duration::from_hours(25);

/// A label, and what it stands beside. An empty label continues the one before.
type Line = (&'static str, String);

/// The chain of responsibility for one call. Its text is not yet safe to print.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct History {
    /// The call's own records, one for each round, oldest first. There is at least one.
    pub rounds: Vec<Entry>,
    /// The reads that the host made for it, such as `require` and `verify`.
    pub reads: Vec<Entry>,
    /// Its entry in the write journal as that stands now, while there is one.
    pub operation: Option<Operation>,
    /// What a person was asked about it, and what came of that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asked: Option<Asked>,
}

/// One record of a [`History`], in words.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Step {
    /// When it ended.
    pub at: Time,
    /// How it ended.
    pub status: Status,
    /// What it was.
    pub what: String,
    /// Its row, its latency, and any rounds, timeouts and retries.
    pub detail: String,
}

impl History {
    /// `None` if no record has this call id.
    pub async fn of(store: &Reader, call: &str) -> Result<Option<Self>, Error> {
        let rounds = store.audit_call(call).await?;
        if rounds.is_empty() {
            return Ok(None);
        }
        let operation = match rounds.iter().rev().find_map(|round| round.record.operation.as_deref()) {
            None => None,
            Some(id) => match store.operation(id).await {
                Err(Error::NotFound { .. }) => None,
                found => Some(found?),
            },
        };
        let asked = Questions::of(store, &rounds).await?.about(&rounds);
        // The host reads only for a write, which is then journalled or stopped.
        let is_plain = |round: &Entry| round.record.status == Status::Ok && round.record.operation.is_none();
        let reads = match rounds.iter().all(is_plain) {
            true => Vec::new(),
            false => store.audit_reads_for(call, lifetime(&rounds, operation.as_ref())).await?,
        };
        Ok(Some(Self { rounds, reads, operation, asked }))
    }

    /// Who asked, who allowed it and what came of it, as labelled lines. An empty label continues the one before.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let Some(last) = self.latest().next() else { return Vec::new() };
        let mut facts = caller(last);
        match self.latest().find_map(|record| Some((record, record.upstream.as_ref()?))) {
            Some((record, upstream)) => facts.extend(server(&record.server, upstream)),
            None if last.server.is_empty() => {}
            None => facts.push(("Server", last.server.clone())),
        }
        let hash = self.latest().find_map(|record| record.arguments_hash);
        facts.extend(hash.map(|hash| ("Arguments", format!("keyed hash {hash}"))));
        facts
            .extend(self.latest().find_map(|record| record.details.as_deref()).into_iter().flat_map(targets));
        // A call that was asked about and then refused has two decisions, and both matter.
        let mut decisions: Vec<_> = self.rounds.iter().filter_map(|round| decision(&round.record)).collect();
        decisions.dedup();
        facts.extend(decisions);
        let reason = self.asked.as_ref().and_then(|asked| asked.reason.as_ref());
        facts.extend(reason.map(|reason| ("Asked", format!("because {reason}"))));
        facts.extend(self.latest().find_map(|record| record.approval.as_deref()).map(approval));
        facts.extend(self.asked.as_ref().map(|asked| ("Outcome", asked.result())));
        facts.extend(self.latest().find_map(|record| record.operation.as_ref()).map(|id| self.write(id)));
        facts.extend(self.admitted());
        facts
    }

    /// The rounds and the host's reads, in the order of the record.
    pub fn steps(&self) -> Vec<Step> {
        let rounds = self.rounds.iter().map(|entry| (entry, true));
        let mut all: Vec<_> = rounds.chain(self.reads.iter().map(|entry| (entry, false))).collect();
        all.sort_by_key(|(entry, _)| entry.seq);
        all.into_iter().map(|(entry, own)| step(entry, own)).collect()
    }

    /// The payloads that are still stored, each with a title.
    pub fn texts(&self) -> Vec<(&'static str, &str)> {
        let payloads = || self.latest().filter_map(|record| record.payloads.as_deref());
        let stored = |pick: fn(&Payloads) -> &Option<String>| payloads().find_map(|all| pick(all).as_deref());
        let sent = self.operation.as_ref().and_then(|operation| operation.arguments.as_deref());
        let texts = [
            ("Arguments", stored(|all| &all.arguments).or(sent)),
            ("Result, as admitted", stored(|all| &all.result)),
            ("Withheld from the model, in the server's words", stored(|all| &all.withheld)),
        ];
        texts.into_iter().filter_map(|(title, text)| Some((title, text?))).collect()
    }

    fn latest(&self) -> impl Iterator<Item = &Record> {
        self.rounds.iter().rev().map(|round| &round.record)
    }

    fn write(&self, id: &str) -> Line {
        let Some(operation) = &self.operation else { return ("Write", format!("operation {id}")) };
        let settled =
            operation.resolved_by.as_ref().map(|by| format!(", settled by {by}")).unwrap_or_default();
        ("Write", format!("operation {id}, now {}{settled}", operation.state))
    }

    fn admitted(&self) -> Vec<Line> {
        let sum = |amount: fn(&Record) -> u64| self.latest().map(amount).fold(0, u64::saturating_add);
        let sizes = [sum(|r| r.bytes_before), sum(|r| r.bytes_after), sum(|r| r.third_party_bytes)];
        let mut facts = Vec::new();
        if sizes != [0; 3] {
            let [before, after, foreign] = sizes.map(units::bytes);
            facts.push((
                "Content",
                format!("{before} returned, {after} admitted, {foreign} of it third-party text"),
            ));
        }
        if self.latest().any(|record| record.tokens.is_some()) {
            let before = sum(|r| r.tokens.unwrap_or_default().before);
            let after = sum(|r| r.tokens.unwrap_or_default().after);
            facts.push(("", format!("{before} tokens returned, {after} admitted")));
        }
        facts
    }
}

fn caller(record: &Record) -> Vec<Line> {
    let scopes = match record.scopes.as_slice() {
        [] => String::new(),
        scopes => format!(", with the scopes {}", scopes.join(" ")),
    };
    let mut facts = vec![
        ("Call", record.call.clone()),
        ("Caller", format!("{}, through {}{scopes}", record.principal, record.caller)),
    ];
    if !record.context.is_empty() {
        let turn = record.turn.map(|turn| format!(", turn {turn}")).unwrap_or_default();
        facts.push(("Context", format!("{}{turn}", record.context)));
    }
    facts.extend(record.project.clone().map(|project| ("Project", project)));
    facts.extend(record.parent.as_ref().map(|parent| ("Made for", format!("call {parent}"))));
    facts
}

fn server(name: &str, upstream: &Upstream) -> Vec<Line> {
    let names = |names: &[String]| if names.is_empty() { "nothing".to_owned() } else { names.join(", ") };
    let mut facts = vec![("Server", format!("{name} ({}): {}", upstream.trust, upstream.launch))];
    if !upstream.revision.is_empty() {
        facts.push((
            "",
            format!("{} over {}, client {}", upstream.revision, upstream.transport, upstream.client),
        ));
        let (sent, seen) = (names(&upstream.capabilities_sent), names(&upstream.capabilities_seen));
        facts.push(("", format!("it offers {seen}, and may ask for {sent}")));
    }
    facts.push(("Config", upstream.config_digest.clone()));
    facts
}

fn targets(details: &Details) -> Vec<Line> {
    let more = (details.more_targets > 0).then(|| format!("and {} more", details.more_targets));
    let lines = details.targets.iter().map(|target| match target.origin.as_str() {
        "" => format!("{}: {}", target.argument, target.value),
        origin => format!("{}: {} ({origin})", target.argument, target.value),
    });
    ["Targets"].into_iter().chain(std::iter::repeat("")).zip(lines.chain(more)).collect()
}

fn decision(record: &Record) -> Option<Line> {
    let observed = if record.observed_only { "; observe mode let it run unasked" } else { "" };
    Some(("Decision", format!("{}, by the rule `{}`{observed}", record.verdict?, record.rule)))
}

fn approval(Approved { id, by, via }: &Approved) -> Line {
    if by.is_empty() {
        ("Approval", format!("{id}, not answered by then"))
    } else {
        ("Approval", format!("{id}, answered by {by} via {via}"))
    }
}

fn step(Entry { seq, at, record }: &Entry, own: bool) -> Step {
    let what = match (own, record.rule.as_str()) {
        (true, _) if record.is_a_decision() => "the decision".to_owned(),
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
    Step { at: *at, status: record.status, what, detail: format!("row {seq}, {took:.1?}{counts}") }
}

/// The time from a call's start in which the host may have read for it. A task's write ends after its call.
fn lifetime(rounds: &[Entry], operation: Option<&Operation>) -> Duration {
    let is_journalled = rounds.iter().any(|round| round.record.operation.is_some());
    let is_running = |it: &Operation| matches!(it.state, OperationState::Running | OperationState::Suspended);
    if is_journalled && operation.is_none_or(is_running) {
        return LONGEST_WRITE;
    }
    let began = rounds.iter().map(|round| round.at - Duration::from_micros(round.record.latency_us)).min();
    let ended = rounds.iter().map(|round| round.at).chain(operation.map(|it| it.updated)).max();
    let span =
        began.zip(ended).and_then(|(began, ended)| SystemTime::from(ended).duration_since(began.into()).ok());
    // The second allows for replicas' clocks.
    span.unwrap_or_default() + Duration::from_secs(1)
}
