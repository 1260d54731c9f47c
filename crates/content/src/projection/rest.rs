//! `rest = "handle"`: the whole result stays within reach of the model.

use std::borrow::Cow;
use std::cell::LazyCell;

use hostward_wire::json::parse;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::admit::compact;
use crate::json::{Json, list};
use crate::reply::{Material, open_wrapper, text_in};
use crate::scrub::Scrubber;

/// The member of a projected value that tells the model where the rest is. Some clients show their model only
/// `structuredContent`, so a note in the text would not do.
pub(crate) const NOTE: &str = "_hostward";

/// Lines tried as the start of JSON in prose. Each try may read the text to its end.
const MAX_STARTS: usize = 8;

/// Members of `structuredContent` that each text block is compared with.
const MAX_MEMBERS: usize = 8;

/// What becomes of the fields that a projection does not keep.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rest {
    /// They go behind a handle.
    Handle,
    /// The same, but a result of another shape passes whole. A profile's `keep` is there to save tokens, and the
    /// server's output may have changed since it was written.
    HandleOrWhole,
}

/// All the text of a result.
pub(crate) struct Whole {
    /// The object or list that paths address, on one line.
    pub(crate) json: Option<String>,
    /// Whatever text is not part of it.
    pub(crate) prose: String,
}

impl Whole {
    /// Finds the JSON also where it follows a heading, or comes as one record to a block or a line.
    pub(crate) fn of(material: &Material<'_>) -> Self {
        let Some(structured) = material.structured else { return Self::in_texts(material.texts()) };
        let inner = text_in(structured);
        let mut whole = Self::in_texts(std::slice::from_ref(&inner));
        let value = LazyCell::new(|| parse(structured.text()).unwrap_or_default());
        for (at, text) in material.texts().iter().enumerate() {
            let is_same =
                *text == inner || Json::parse(text).is_some_and(|json| Some(compact(json)) == whole.json);
            if !is_same && !parse(text).is_ok_and(|block| repeats(&block, at, &value)) {
                whole.add_prose(text);
            }
        }
        whole
    }

    fn in_texts(texts: &[Cow<'_, str>]) -> Self {
        let (mut whole, mut values) = (Self { json: None, prose: String::new() }, Vec::new());
        for text in texts {
            let (before, found, after) = split(text.trim_start_matches('\u{FEFF}'));
            values.extend(found.into_iter().map(compact));
            whole.add_prose(before);
            whole.add_prose(after);
        }
        whole.json = match &values[..] {
            [] => None,
            [only] => open_wrapper(Json::written(only))
                .map(|(_, inner)| compact(Json::written(&inner)))
                .or_else(|| values.pop()),
            _ => Some(list(&values)),
        };
        whole
    }

    fn add_prose(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.prose.extend([if self.prose.is_empty() { "" } else { "\n" }, text]);
        }
    }

    /// The text of its handle. The JSON is the first line, where a reveal by path looks for it.
    pub(crate) fn scrubbed(&self, mut scrubber: Scrubber<'_>) -> String {
        let json = self.json.as_deref().map(|json| scrubber.data(Json::written(json)));
        let prose = (!self.prose.is_empty()).then(|| scrubber.text(&self.prose));
        json.into_iter().chain(prose).collect::<Vec<_>>().join("\n")
    }
}

/// Whether the block at place `at` only repeats `structured`, a member of it, or that item of a member.
fn repeats(block: &Value, at: usize, structured: &Value) -> bool {
    let mut members = structured.as_object().into_iter().flat_map(|object| object.values()).take(MAX_MEMBERS);
    block == structured || members.any(|member| member == block || member.get(at) == Some(block))
}

/// The run of objects and lists that makes up most of `text`, with what is before and after it.
fn split(text: &str) -> (&str, Vec<Json<'_>>, &str) {
    let mut offset = 0;
    let starts = text.split_inclusive('\n').filter_map(|line| {
        let start = offset;
        offset += line.len();
        let at = line.find(['{', '['])?;
        let lead = line[..at].trim_end();
        (lead.is_empty() || lead.ends_with(':')).then_some(start + at)
    });
    for start in starts.take(MAX_STARTS) {
        let mut stream = serde_json::Deserializer::from_str(&text[start..]).into_iter::<&RawValue>();
        let (mut values, mut end) = (Vec::new(), start);
        while let Some(value) = stream
            .next()
            .and_then(Result::ok)
            .map(|raw| Json::written(raw.get()))
            .filter(|it| it.is_container())
        {
            values.push(value);
            end = start + stream.byte_offset();
        }
        if (end - start) * 2 > text.len() {
            return (&text[..start], values, &text[end..]);
        }
    }
    (text, Vec::new(), "")
}
