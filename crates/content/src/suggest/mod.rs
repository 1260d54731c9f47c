//! Drafts a `keep` table from one result, for an operator to review.

mod choose;
mod names;
mod prose;
mod record;
mod recorded;
mod rule;
mod survey;

use std::sync::Arc;
use std::time::SystemTime;

use hostward_wire::json::RawValue;
use serde::Serialize;
use toml_edit::Key;

pub use self::recorded::Recorded;
use self::rule::Draft;
use self::survey::Column;
use crate::admit::is_error_body;
use crate::json::{Json, Object, quote};
use crate::path::Step;
use crate::projection::{Whole, clipped};
use crate::scrub::Scrubber;
use crate::{Admission, Boundary, Masker, Path, Projection, Provenance, Reply, Rest, tokens, visible_line};

const SAMPLE_CHARS: usize = 60;

/// What a result holds, and a `keep` for it. All of its text is masked and safe to print.
#[derive(Debug, Clone, Serialize)]
pub struct Suggestion {
    /// The fields, in the order of their first appearance.
    pub fields: Vec<Field>,
    /// Whether the result has more fields than are listed.
    pub has_more_fields: bool,
    /// The TOML table, with its header. A field that is not [`Field::kept`] is commented out.
    pub keep: String,
    /// For a result in prose: an `extract = …` line to start from, in place of the table.
    pub extract: Option<String>,
    /// The tokens of the result's text, or of its `structuredContent` if that has more.
    pub tokens_before: usize,
    /// The tokens of what the table keeps, with the note that `rest = "handle"` adds.
    pub tokens_after: usize,
    #[serde(skip)]
    header: String,
    /// The scrubbed JSON that the paths address.
    #[serde(skip)]
    source: String,
}

/// All the values that one path reaches.
#[derive(Debug, Clone, Serialize)]
pub struct Field {
    /// The path, with `[*]` for the items of a list.
    pub path: String,
    /// How many values it reaches.
    pub values: usize,
    /// The tokens of those values.
    pub tokens: usize,
    /// The start of the first value that is not null, on one line.
    pub sample: String,
    /// The proposed rule, as TOML.
    pub rule: String,
    /// Whether keeping it by that rule can taint.
    pub taints: bool,
    /// Whether the table keeps it.
    pub kept: bool,
    #[serde(skip)]
    parsed: Path,
    #[serde(skip)]
    under_any_key: bool,
    /// The rule for a table in which nothing taints.
    #[serde(skip)]
    strict: Draft,
    /// The rule once something does: then a narrow one protects nothing, and would only lose unseen values.
    #[serde(skip)]
    loose: Draft,
}

/// Why a result gives nothing to draft from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum SuggestError {
    /// It is not a tool result.
    #[error("the server's reply is not a well-formed tool result")]
    Malformed,
    /// It has `isError`, or is an API's error.
    #[error("the tool reported an error; try arguments with which it succeeds")]
    Failed,
    /// It has neither text nor values, or is an empty page of a list.
    #[error("the result holds no text and no records; try arguments that return some")]
    Empty,
}

impl Suggestion {
    /// Analyses the `result` of calling `tool` (by the server's own name for it) on `server`.
    pub fn new(result: &RawValue, server: &str, tool: &str, masker: &Masker) -> Result<Self, SuggestError> {
        let reply = Reply::parse(result).ok_or(SuggestError::Malformed)?;
        let material = reply.material();
        let whole = Whole::of(&material);
        if reply.is_error() || whole.json.as_deref().is_some_and(is_error_body) {
            return Err(SuggestError::Failed);
        }
        let source = whole.json.clone().unwrap_or_else(|| quote(&whole.prose));
        let source = Scrubber::new(masker, true).data(Json::written(&source)).into_owned();
        let survey = survey::of(Json::written(&source));
        if survey.columns.is_empty() || source == r#""""# || choose::is_empty_page(&survey) {
            return Err(SuggestError::Empty);
        }

        let tokens_before = tokens::count(&material.prose()).max(reply.structured().map_or(0, tokens::count));
        let choice = choose::of(&survey, tokens_before);
        let columns = survey.columns.iter().enumerate();
        // Whoever adds a field to the draft wants to read it.
        let is_uncut = |at| choice.uncut.contains(&at) || !choice.kept.contains(&at);
        let mut suggestion = Self {
            fields: columns.map(|(at, (path, it))| Field::new(path, it, is_uncut(at))).collect(),
            has_more_fields: survey.has_more,
            keep: String::new(),
            extract: Json::written(&source).string().map(|text| prose::extract_line(&text)),
            tokens_before,
            tokens_after: 0,
            header: format!("[servers.{}.tools.{}.keep]\n", Key::new(server), Key::new(tool)),
            source: source.clone(),
        };
        suggestion.keep_only(|at| choice.kept.contains(&at));
        Ok(suggestion)
    }

    /// Drafts the table again, with the fields at the places that `is_kept` accepts.
    pub fn keep_only(&mut self, is_kept: impl Fn(usize) -> bool) {
        self.fields.iter_mut().enumerate().for_each(|(at, field)| field.kept = is_kept(at));
        let taints = self.fields.iter().any(|it| it.kept && (it.under_any_key || it.strict.rule.taints()));
        let mut keep = Vec::new();
        self.keep.clone_from(&self.header);
        for field in &mut self.fields {
            let draft = if taints { &field.loose } else { &field.strict };
            field.rule.clone_from(&draft.toml);
            field.taints = draft.rule.taints() || field.under_any_key;
            keep.extend(field.kept.then(|| (field.parsed.clone(), draft.rule.clone())));
            let remark = if field.taints { "  # taints" } else { "" };
            let (start, key) = (if field.kept { "" } else { "# " }, Key::new(&field.path));
            self.keep.push_str(&format!("{start}{key} = {}{remark}\n", field.rule));
        }
        let projection = Projection::new(Some(keep), None, None).ok().flatten();
        let projection = projection.and_then(|projection| projection.with_rest(Rest::Handle).ok());
        self.tokens_after = projection.and_then(|projection| cost(projection, &self.source)).unwrap_or(0);
    }

    /// The places of the fields that `name` means: a whole path, or its last names, such as `status.name`.
    ///
    /// The name of an object means what the draft keeps of it, else its `name`, else all of it. Where several
    /// depths have the name, the shallowest is meant.
    pub fn find(&self, name: &str) -> Vec<usize> {
        let is_path = name.starts_with('$');
        let Ok(wanted) = Path::parse(&if is_path { name.to_owned() } else { format!("$.{name}") }) else {
            return (0..self.fields.len())
                .filter(|at| self.fields[*at].names().last() == Some(&name))
                .collect();
        };
        let wanted: Vec<_> = wanted.steps.iter().filter_map(Step::name).collect();
        let depth = |field: &Field| match field.names() {
            names if is_path || wanted.is_empty() => names.starts_with(&wanted).then_some(0),
            names => names.windows(wanted.len()).position(|run| run == wanted),
        };
        let Some(least) = self.fields.iter().filter_map(depth).min() else { return Vec::new() };
        let found = || self.fields.iter().enumerate().filter(|(_, field)| depth(field) == Some(least));
        let below = |field: &'_ Field, name: Option<&str>| {
            let names = field.names();
            names[least + wanted.len()..] == *name.as_slice()
        };
        let tests: [&dyn Fn(&Field) -> bool; 4] =
            [&|it| below(it, None), &|it| it.kept, &|it| below(it, Some("name")), &|_| true];
        let mut places =
            tests.iter().map(|test| found().filter(|(_, it)| test(it)).map(|(at, _)| at).collect());
        places.find(|places: &Vec<_>| !places.is_empty()).unwrap_or_default()
    }
}

impl Field {
    fn new(path: &Path, column: &Column<'_>, is_uncut: bool) -> Self {
        let first = column.values.iter().find(|value| !value.is_null());
        let sample = first.map_or("null".into(), |value| value.string().unwrap_or(value.text().into()));
        let (strict, loose) = rule::drafts(&column.values, is_uncut);
        Self {
            path: path.to_string(),
            values: column.values.len(),
            tokens: column.tokens,
            sample: visible_line(&clipped(&sample, SAMPLE_CHARS)).into_owned(),
            rule: String::new(),
            taints: false,
            kept: false,
            parsed: path.clone(),
            under_any_key: column.place.under_any_key,
            strict,
            loose,
        }
    }

    fn names(&self) -> Vec<&str> {
        self.parsed.steps.iter().filter_map(Step::name).collect()
    }
}

/// The tokens of the projected value, found by projecting.
fn cost(projection: Projection, source: &str) -> Option<usize> {
    let admission = Admission {
        boundary: &Boundary { projection: Some(Arc::new(projection)), ..Boundary::default() },
        masker: &Masker::default(),
        provenance: Provenance::default(),
        carried: None,
        now: SystemTime::UNIX_EPOCH,
        is_given: &|_| false,
        // These handles are never stored. Irregular digits cost as many tokens as real ones.
        random: &|| 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c834_u128.to_be_bytes(),
        resource: &|_| None,
    };
    let admitted = admission.tool_result(&Object::new().json("structuredContent", source).into_raw(), None);
    Reply::parse(admitted.body().ok()?)?.structured().map(tokens::count)
}
