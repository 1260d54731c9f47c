//! What a person reviews before approving a pin.

use hostward_content::{clean, tokens, visible_line};
use serde::Serialize;
use serde_json::Value;
use similar::{Algorithm, ChangeTag};

use super::definitions::Parts;
use super::drift::compare;
use super::outline::outline;
use super::{Change, Definitions, Kind, ServerPin};
use crate::schema::Schema;

/// Unchanged lines shown around a change.
const CONTEXT: usize = 3;
/// Aligning lines can take quadratic time. Past this many, the old text is shown whole and then the new.
const MAX_ALIGNED: usize = 4_000;

/// A new pin beside the one that it would replace. All of its text has invisible characters spelled out,
/// so it is safe in a terminal; a web page must still escape it.
#[derive(Clone, Debug, Serialize)]
pub struct Diff {
    /// One for every part of either pin, the unchanged ones included.
    pub entries: Vec<DiffEntry>,
    #[serde(skip)]
    fails_check: bool,
}

/// One part of a pin.
#[derive(Clone, Debug, Serialize)]
pub struct DiffEntry {
    /// What it is.
    pub kind: Kind,
    /// The name of a tool, prompt or template; otherwise empty.
    pub name: String,
    /// How it differs.
    pub change: Change,
    /// Whether the new text has characters that ordinary text does not need, and a model would read.
    pub hides_text: bool,
    /// Empty when nothing changed.
    pub lines: Vec<DiffLine>,
    #[serde(skip)]
    forwarded: Option<String>,
}

/// One line of an entry.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct DiffLine {
    /// Which side it is from.
    pub mark: Mark,
    /// Its text, with no line break.
    pub text: String,
}

/// Which side a line is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    /// Both.
    Same,
    /// The old pin.
    Removed,
    /// The new pin.
    Added,
    /// It stands for unchanged lines that are not shown.
    Gap,
}

impl Diff {
    /// Compares `new` with the pin in the lock file, if there is one. Hints play no part.
    pub fn between(old: Option<&ServerPin>, new: &ServerPin) -> Self {
        let (before, after) = (old.map(parts).unwrap_or_default(), parts(new));
        let entry = |(kind, name, change)| {
            let (old, new) = (before.get(&(kind, name)), after.get(&(kind, name)));
            DiffEntry {
                kind,
                name: visible_line(name).into_owned(),
                change,
                hides_text: new.is_some_and(hides_text),
                lines: if change == Change::Same { Vec::new() } else { lines(old, new) },
                forwarded: new.filter(|_| kind >= Kind::Instructions).map(|part| match part {
                    Value::String(text) => text.clone(),
                    definition => definition.to_string(),
                }),
            }
        };
        let leeway = old.map(|old| old.definitions.leeway.clone()).unwrap_or_default();
        let changes = compare(&before, &after, &leeway, &new.definitions);
        let is_old_pin = old.is_some() && leeway.version.is_none();
        let fails_check = changes.iter().any(|&(kind, name, change)| {
            change.needs_review(kind)
                && !(is_old_pin && change == Change::New && was_left_out(&new.definitions, kind, name))
        });
        Self { entries: changes.into_iter().map(entry).collect(), fails_check }
    }

    /// The entries that differ.
    pub fn changes(&self) -> impl Iterator<Item = &DiffEntry> {
        self.entries.iter().filter(|entry| entry.change != Change::Same)
    }

    /// Whether anything but `serverInfo` differs.
    pub fn needs_review(&self) -> bool {
        self.entries.iter().any(|entry| entry.change.needs_review(entry.kind))
    }

    /// Like [`Self::needs_review`], but an item that Hostward 0.1 could not pin is no change to a pin that it made.
    pub fn fails_check(&self) -> bool {
        self.fails_check
    }
}

impl DiffEntry {
    /// The tokens in the new definition, as compact JSON; `None` for what is not forwarded. Loads the tokenizer.
    pub fn tokens(&self) -> Option<usize> {
        self.forwarded.as_deref().map(tokens::count)
    }
}

/// The line as a unified diff has it.
impl std::fmt::Display for DiffLine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let sign = match self.mark {
            Mark::Same | Mark::Gap => ' ',
            Mark::Removed => '-',
            Mark::Added => '+',
        };
        write!(f, "{sign} {}", self.text)
    }
}

/// Whether Hostward 0.1 would have left this item out of a pin.
fn was_left_out(definitions: &Definitions, kind: Kind, name: &str) -> bool {
    let tool = definitions.tools.get(name).filter(|_| kind == Kind::Tool);
    definitions.leeway.is_late(kind, name)
        || tool.is_some_and(|tool| !definitions.offers.tools || tool.schemas().any(Schema::has_slips))
}

fn parts(pin: &ServerPin) -> Parts<'_> {
    let mut parts = pin.definitions.parts();
    parts.insert((Kind::Launch, ""), serde_json::json!(pin.launch));
    parts
}

fn lines(old: Option<&Value>, new: Option<&Value>) -> Vec<DiffLine> {
    let (old, new) = (old.map(outline).unwrap_or_default(), new.map(outline).unwrap_or_default());
    if old.len() + new.len() > MAX_ALIGNED {
        let removed = old.into_iter().map(|text| DiffLine { mark: Mark::Removed, text });
        return removed.chain(new.into_iter().map(|text| DiffLine { mark: Mark::Added, text })).collect();
    }
    let mut lines = Vec::new();
    for hunk in similar::group_diff_ops(similar::capture_diff_slices(Algorithm::Myers, &old, &new), CONTEXT) {
        if hunk.first().is_some_and(|first| first.old_range().start > 0) {
            lines.push(DiffLine { mark: Mark::Gap, text: "…".into() });
        }
        lines.extend(hunk.iter().flat_map(|step| step.iter_changes(&old, &new)).map(|line| {
            let mark = match line.tag() {
                ChangeTag::Equal => Mark::Same,
                ChangeTag::Delete => Mark::Removed,
                ChangeTag::Insert => Mark::Added,
            };
            DiffLine { mark, text: line.value() }
        }));
    }
    lines
}

fn hides_text(value: &Value) -> bool {
    let hides = |text: &str| clean(text) != text;
    match value {
        Value::String(text) => hides(text),
        Value::Array(items) => items.iter().any(hides_text),
        Value::Object(members) => members.iter().any(|(key, member)| hides(key) || hides_text(member)),
        _ => false,
    }
}
