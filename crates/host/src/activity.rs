//! What was done: a page of the record, by project and conversation, with each call's question and edit. Names,
//! targets and diffs are other people's text.

use std::time::Duration;

use hostward_present::{Asked, Questions, outcome, person};
use hostward_store::{ContextKey, Entry, Page, Record, Status, Target, Time};
use hostward_wire::method;
use serde::Serialize;

use crate::undo::Edit;
use crate::{Error, Operator};

/// The calls in one project.
#[derive(Debug, Clone, Serialize)]
pub struct Project {
    /// Its folder. `None` stands for the calls outside any.
    pub project: Option<String>,
    /// In the order of their latest calls.
    pub conversations: Vec<Conversation>,
}

/// The calls in one context.
#[derive(Debug, Clone, Serialize)]
pub struct Conversation {
    /// The context's id. It is empty for decisions that belong to none.
    pub context: String,
    /// Who called.
    pub principal: String,
    /// Through what.
    pub caller: String,
    /// Oldest first. There is at least one.
    pub calls: Vec<Call>,
}

/// One request with all its rounds, or one decision of a person's other than an answer.
#[derive(Debug, Clone, Serialize)]
pub struct Call {
    /// Its id in the record.
    pub call: String,
    /// When it ended.
    pub at: Time,
    /// The server, as configured, if there is one.
    pub server: String,
    /// The MCP method.
    pub method: String,
    /// The tool or prompt as it was called, the URI, or what was decided.
    pub name: String,
    /// Whom or what it reached, until that expires.
    pub targets: Vec<Target>,
    /// How many further targets were not kept.
    pub more_targets: usize,
    /// How it ended.
    pub status: Status,
    /// The rule that decided.
    pub rule: String,
    /// What there is to add about a call that nobody was asked about, or who made a decision.
    pub note: Option<String>,
    /// Its question.
    pub asked: Option<Asked>,
    /// What it changed in the project, while that can be undone.
    pub edit: Option<ShownEdit>,
}

/// An edit, and its diff once a face has fetched that.
#[derive(Debug, Clone, Serialize)]
pub struct ShownEdit {
    /// The edit.
    #[serde(flatten)]
    pub edit: Edit,
    /// From [`Operator::diff`].
    pub diff: Option<String>,
}

impl Operator {
    /// The calls of a page that was read with its details. The project with the latest call comes last.
    pub async fn activity(&self, page: &Page) -> Result<Vec<Project>, Error> {
        let questions = Questions::of(self.stored(), &page.entries).await?;
        let began = page.entries.iter().map(|it| it.at - Duration::from_micros(it.record.latency_us)).min();
        let edits = match began.zip(page.entries.iter().map(|entry| entry.at).max()) {
            Some((first, last)) => self.edits_between(first, last).await?,
            None => Vec::new(),
        };
        let mut entries: Vec<_> =
            page.entries.iter().filter(|entry| is_shown(&entry.record)).cloned().collect();
        entries.sort_by(|one, other| (&one.record.call, one.seq).cmp(&(&other.record.call, other.seq)));
        let mut calls: Vec<_> = entries.chunk_by(|one, next| one.record.call == next.record.call).collect();
        calls.sort_by_key(|rounds| rounds.last().map(|last| (last.at, last.seq)));

        let mut projects = Vec::new();
        for rounds in calls {
            let Some(last) = rounds.last() else { continue };
            let edit = edits.iter().find(|edit| edit.call == last.record.call).cloned();
            file(&mut projects, &last.record, Call::new(last, rounds, questions.about(rounds), edit));
        }
        Ok(projects)
    }
}

/// Every edit, in the order in which it is listed.
pub fn edits(projects: &mut [Project]) -> Vec<&mut ShownEdit> {
    let calls = projects.iter_mut().flat_map(|it| &mut it.conversations).flat_map(|it| &mut it.calls);
    calls.filter_map(|call| call.edit.as_mut()).collect()
}

/// An answer is shown with its question, and the host's own reads are part of the call that they served. An editor
/// lists each server's resources by itself, whenever it starts.
fn is_shown(record: &Record) -> bool {
    let verb = record.method.strip_prefix(Record::DECISION);
    let is_listing = record.method == method::RESOURCES_LIST && record.status == Status::Ok;
    record.parent.is_none() && !is_listing && !matches!(verb, Some("approve" | "deny" | "grant"))
}

/// Adds a call, and moves its conversation and its project to the end.
fn file(projects: &mut Vec<Project>, record: &Record, call: Call) {
    let mut project = take_where(projects, |it| it.project == record.project)
        .unwrap_or_else(|| Project { project: record.project.clone(), conversations: Vec::new() });
    let (context, principal) = owner(&project, record);
    let is_own = |it: &Conversation| it.context == context && it.principal == principal;
    let mut conversation = take_where(&mut project.conversations, is_own).unwrap_or_else(|| Conversation {
        caller: if context.is_empty() { String::new() } else { record.caller.clone() },
        context,
        principal,
        calls: Vec::new(),
    });
    conversation.calls.push(call);
    project.conversations.push(conversation);
    projects.push(project);
}

/// The context and principal to file a record under. A decision names only the person who made it and a context's id,
/// which several principals can have, so it joins a conversation only where that is beyond doubt.
fn owner(project: &Project, record: &Record) -> (String, String) {
    if !record.is_a_decision() {
        return (record.context.clone(), record.principal.clone());
    }
    let mut same_id = project.conversations.iter().filter(|it| it.context == record.context);
    match (same_id.next(), same_id.next()) {
        (Some(only), None) if only.context != ContextKey::SHARED => {
            (only.context.clone(), only.principal.clone())
        }
        _ => Default::default(),
    }
}

fn take_where<T>(all: &mut Vec<T>, is_it: impl Fn(&T) -> bool) -> Option<T> {
    all.iter().rposition(is_it).map(|place| all.remove(place))
}

impl Conversation {
    /// What to call it.
    pub fn title(&self) -> String {
        match self.context.as_str() {
            "" => "Decisions".to_owned(),
            ContextKey::SHARED => format!("Calls by {} in no known conversation", person(&self.principal)),
            id => format!("Conversation {id}, by {} through {}", person(&self.principal), self.caller),
        }
    }
}

impl Call {
    fn new(last: &Entry, rounds: &[Entry], asked: Option<Asked>, edit: Option<Edit>) -> Self {
        let details = rounds.iter().rev().find_map(|round| round.record.details.as_deref());
        let (details, record) = (details.cloned().unwrap_or_default(), &last.record);
        Self {
            call: record.call.clone(),
            at: last.at,
            server: record.server.clone(),
            method: record.method.clone(),
            name: record.name.clone(),
            targets: details.targets,
            more_targets: details.more_targets,
            status: record.status,
            rule: record.rule.clone(),
            note: note(record).filter(|_| asked.is_none()),
            asked,
            edit: edit.map(|edit| ShownEdit { edit, diff: None }),
        }
    }

    /// Its name without its server's prefix, or its method if it has no name.
    pub fn short_name(&self) -> &str {
        let bare = self.name.strip_prefix(&self.server).and_then(|rest| rest.strip_prefix("__"));
        if self.name.is_empty() { &self.method } else { bare.unwrap_or(&self.name) }
    }
}

fn note(record: &Record) -> Option<String> {
    Some(match (record.approval.as_deref(), record.status) {
        _ if record.is_a_decision() => format!("By {} via {}.", person(&record.principal), record.caller),
        (_, Status::Denied | Status::Unknown | Status::Unverified) => format!("It {}.", outcome(record)),
        _ if record.not_repeated => {
            "It was not sent again, and got the outcome of an identical call.".to_owned()
        }
        _ if record.observed_only => {
            format!("Unasked in observe mode; the rule `{}` would have asked.", record.rule)
        }
        (Some(grant), _) => format!("Unasked, by an answer that {} had remembered.", person(&grant.by)),
        _ if record.rule == "access-allow" => "Unasked, by `access = \"allow\"`.".to_owned(),
        _ => return None,
    })
}
