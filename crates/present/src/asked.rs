//! What a person was asked about a call, who answered, and what came of it. A held call, its answer and the repeat
//! that runs are separate records, which the approval's id joins.

use std::collections::BTreeSet;
use std::fmt;

use hostward_store::{Approved, Entry, Error, Reader, Record, Status, Time, Verdict};
use serde::Serialize;

use crate::when;

/// The `method` of a record that an editor's hook made of one of the editor's own tools.
const EDITORS_OWN: &str = "editor/tool";
/// The `rule` of a call that was refused because of its answer.
const DENIED_BY_A_PERSON: &str = "approval-denied";

/// One question. Its text is not yet safe to print.
#[derive(Debug, Clone, Serialize)]
pub struct Asked {
    /// The approval's id. A question that an editor put by itself has none.
    pub approval: Option<String>,
    /// Why, in the words that the person saw, until those expire.
    pub reason: Option<String>,
    /// The answer that stands.
    pub answer: Option<Answered>,
    /// What came of it, as words that can follow its name.
    pub outcome: String,
    /// The later call that went on under the answer, if this one did not wait for it.
    pub repeated_as: Option<String>,
}

/// A person's answer.
#[derive(Debug, Clone, Serialize)]
pub struct Answered {
    /// `approved` or `denied`.
    pub decision: &'static str,
    /// Whether it came with a grant.
    pub remembered: bool,
    /// The person.
    pub by: String,
    /// The channel.
    pub via: String,
}

/// What the store knows of the questions that some records name.
#[derive(Debug, Default)]
pub struct Questions {
    related: Vec<Entry>,
    pending: Vec<String>,
}

impl Questions {
    /// Looks up the questions of `entries`.
    pub async fn of(store: &Reader, entries: &[Entry]) -> Result<Self, Error> {
        let ids: BTreeSet<_> = entries.iter().filter_map(|entry| question_id(&entry.record)).collect();
        if ids.is_empty() {
            return Ok(Self::default());
        }
        Ok(Self {
            related: store.audit_approvals(ids.into_iter().map(str::to_owned).collect()).await?,
            pending: store.pending_approvals().await?.into_iter().map(|held| held.id).collect(),
        })
    }

    /// The question of the call with these rounds, oldest first, if it had one.
    pub fn about(&self, rounds: &[Entry]) -> Option<Asked> {
        let (last, latest) = (rounds.last()?, || rounds.iter().rev().map(|round| &round.record));
        let id = latest().find_map(question_id);
        let is_asked = latest().any(|it| it.verdict == Some(Verdict::Ask) && !it.observed_only);
        if last.record.is_a_decision() || id.is_none() && !is_asked {
            return None;
        }
        let related = self.related.iter().filter(|entry| id.is_some() && question_id(&entry.record) == id);
        let (is_open, related) = (is_waiting(&last.record), related.collect::<Vec<_>>());
        // An answer can be taken back and given again, so a call that has ended keeps the one that it ended under.
        let known = related.iter().filter(|entry| is_open || entry.seq <= last.seq);
        let answer = known.map(|entry| &entry.record).fold(None, standing).or_else(|| noted(&last.record));
        let is_repeat = |entry: &&&Entry| {
            is_open && entry.seq > last.seq && !entry.record.is_a_decision() && !is_waiting(&entry.record)
        };
        let repeat = related.iter().rfind(is_repeat);
        let outcome = match (repeat, answer.as_ref().map(|answer| answer.decision)) {
            _ if !is_open => outcome(&last.record),
            (Some(Entry { at, record, .. }), _) => {
                format!("was repeated {}, and {}", near(*at, last.at), outcome(record))
            }
            (None, Some("approved")) => "was not repeated, so it has not run".to_owned(),
            (None, Some(_)) => "did not run".to_owned(),
            _ if id.is_none() => "was left to the editor, which does not tell the answer".to_owned(),
            _ if self.pending.iter().any(|held| Some(&**held) == id) => "waits for an answer".to_owned(),
            // Not even its own row was found, so it is from before approvals were indexed.
            _ if related.is_empty() => "was held; any answer is in a later record".to_owned(),
            _ => "did not run, since the question expired or was withdrawn".to_owned(),
        };
        Some(Asked {
            approval: id.map(str::to_owned),
            reason: latest().find_map(|record| record.details.as_ref()?.reason.clone()),
            answer,
            outcome,
            repeated_as: repeat.map(|entry| entry.record.call.clone()),
        })
    }
}

impl Asked {
    /// Who answered and what came of it, as a sentence.
    pub fn result(&self) -> String {
        match &self.answer {
            Some(answer) => format!("{answer}; it {}.", self.outcome),
            None => format!("It {}.", self.outcome),
        }
    }
}

impl fmt::Display for Answered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { decision, remembered, by, via } = self;
        let (decision, by) = (if *decision == "denied" { "Denied" } else { "Approved" }, person(by));
        write!(f, "{decision}{} by {by} via {via}", if *remembered { " and remembered" } else { "" })
    }
}

/// What to call a principal in a sentence. `local` is the user of this machine, and is also the name of an effect.
pub fn person(principal: &str) -> &str {
    if principal == "local" { "the local user" } else { principal }
}

/// How a request ended, as words that can follow its name.
pub fn outcome(record: &Record) -> String {
    let words = match record.status {
        Status::Ok if record.method == EDITORS_OWN => "was left to the editor",
        Status::Ok => "ran",
        Status::Error => "ended with an error from its server",
        Status::Failed => "failed",
        Status::Denied if record.rule == DENIED_BY_A_PERSON => "did not run",
        Status::Denied => return format!("was refused by the rule `{}`", record.rule),
        Status::Pending => "was held",
        Status::NeedsInput => "needed an answer",
        Status::Cancelled => "was cancelled",
        Status::Timeout => "timed out",
        Status::Unknown => "may or may not have run",
        Status::Unverified => "ran, but reading back did not confirm it",
    };
    words.to_owned()
}

/// The id of the approval that it names. A grant is no question.
fn question_id(record: &Record) -> Option<&str> {
    record.approval.as_deref().filter(|approval| approval.via != "grant").map(|approval| approval.id.as_str())
}

fn is_waiting(record: &Record) -> bool {
    matches!(record.status, Status::Pending | Status::NeedsInput)
}

/// The answer that stands after `record`.
fn standing(before: Option<Answered>, record: &Record) -> Option<Answered> {
    let Approved { by, via, .. } = record.approval.as_deref()?.clone();
    match record.method.strip_prefix(Record::DECISION) {
        Some("deny") => Some(Answered { decision: "denied", remembered: false, by, via }),
        Some(verb @ ("approve" | "grant")) => {
            Some(Answered { decision: "approved", remembered: verb == "grant", by, via })
        }
        Some(_) => None,
        None => before.or_else(|| noted(record)),
    }
}

/// The answer that a call's own record names.
fn noted(record: &Record) -> Option<Answered> {
    let Approved { by, via, .. } =
        record.approval.as_deref().filter(|it| !it.by.is_empty() && it.via != "grant")?.clone();
    let is_denied =
        record.rule == DENIED_BY_A_PERSON || record.method == EDITORS_OWN && record.status == Status::Denied;
    Some(Answered { decision: if is_denied { "denied" } else { "approved" }, remembered: false, by, via })
}

/// With its day, unless that is the day of `other`.
fn near(time: Time, other: Time) -> String {
    if when::day(time) == when::day(other) {
        format!("at {}", when::clock(time))
    } else {
        format!("on {}", when::full(time))
    }
}
