use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;

use aho_corasick::{AhoCorasick, MatchKind};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::RuleError;
use crate::json::quote;

/// Finds the configured secrets: as they are, percent-encoded, or escaped as common JSON libraries do it.
#[derive(Clone, Default)]
pub struct Masker {
    /// `None` when there are no secrets.
    searchers: Option<Searchers>,
}

#[derive(Clone)]
struct Searchers {
    in_text: AhoCorasick,
    in_literal: AhoCorasick,
}

impl Masker {
    /// What stands in for a secret.
    pub const MARKER: &str = "[hostward:masked]";

    /// Compiles the values. Space around one is ignored, as is an empty one.
    pub fn new(secrets: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, RuleError> {
        let forms: BTreeSet<String> = secrets
            .into_iter()
            .flat_map(|secret| spellings(secret.as_ref().trim()))
            .filter(|form| !form.is_empty())
            .collect();
        if forms.is_empty() {
            return Ok(Self::default());
        }
        let compile = |forms: Vec<String>| {
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(forms).map_err(|_| {
                RuleError::new(
                    "the configured secrets are too large to search for",
                    "keep large values in files",
                )
            })
        };
        let in_literal = compile(forms.iter().map(|form| escaped(form)).collect())?;
        Ok(Self { searchers: Some(Searchers { in_text: compile(forms.into_iter().collect())?, in_literal }) })
    }

    /// `text` with each secret replaced by [`Masker::MARKER`]; borrowed exactly when it holds none.
    pub fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let Some(searchers) = self.searchers.as_ref().filter(|searchers| searchers.in_text.is_match(text))
        else {
            return Cow::Borrowed(text);
        };
        let mut masked = String::with_capacity(text.len());
        searchers.in_text.replace_all_with(text, &mut masked, |_, _, masked| {
            masked.push_str(Self::MARKER);
            true
        });
        Cow::Owned(masked)
    }

    /// Whether `bytes` hold a secret.
    pub fn finds(&self, bytes: impl AsRef<[u8]>) -> bool {
        self.searchers.as_ref().is_some_and(|searchers| searchers.in_text.is_match(bytes.as_ref()))
    }

    /// Whether any key, string or number in `arguments` holds a secret.
    pub fn contains_secret(&self, arguments: &Value) -> bool {
        self.searchers.is_some() && any_text(arguments, &|text| self.finds(text))
    }

    /// Whether any key or string in `arguments` holds [`Masker::MARKER`], which a write must not save.
    pub fn contains_marker(arguments: &Value) -> bool {
        any_text(arguments, &|text| text.contains(Self::MARKER))
    }

    /// Whether a JSON string that uses only the shortest escapes may hold a secret.
    pub(crate) fn finds_in_literal(&self, literal: &str) -> bool {
        self.searchers.as_ref().is_some_and(|searchers| searchers.in_literal.is_match(literal))
    }
}

impl fmt::Debug for Masker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Masker").finish_non_exhaustive()
    }
}

/// How a secret looks in text, in a URL, in JSON inside text, and in JSON inside that.
fn spellings(secret: &str) -> Vec<String> {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    let shortest = escaped(secret);
    let ascii = with_unicode_escapes(&shortest, |c| !c.is_ascii());
    let in_json = [
        shortest.replace('/', "\\/"),
        ascii.replace('/', "\\/"),
        with_unicode_escapes(&shortest, |c| matches!(c, '<' | '>' | '&')),
        ascii,
        shortest,
    ];
    let nested = in_json.each_ref().map(|form| escaped(form));
    let plain = [secret.to_owned(), utf8_percent_encode(secret, RESERVED).to_string()];
    plain.into_iter().chain(in_json).chain(nested).collect()
}

fn escaped(text: &str) -> String {
    let quoted = quote(text);
    quoted[1..quoted.len() - 1].to_owned()
}

fn with_unicode_escapes(text: &str, needs_escape: impl Fn(char) -> bool) -> String {
    let spell = |c: char| match needs_escape(c) {
        true => c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
        false => c.to_string(),
    };
    text.chars().map(spell).collect()
}

fn any_text(value: &Value, test: &dyn Fn(&str) -> bool) -> bool {
    match value {
        Value::String(text) => test(text),
        Value::Number(number) => test(number.as_str()),
        Value::Array(items) => items.iter().any(|item| any_text(item, test)),
        Value::Object(members) => members.iter().any(|(key, member)| test(key) || any_text(member, test)),
        Value::Null | Value::Bool(_) => false,
    }
}
