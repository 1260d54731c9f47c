//! Finding and masking the configured secrets.

mod escaped;
mod unescape;
mod weak;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickBuilder, AhoCorasickKind, MatchKind};
use serde_json::Value;

use self::escaped::EscapedSearcher;
use crate::RuleError;
use crate::json::quote;

/// Finds the configured secrets: as they are, or under any mix and nesting of URL, form, JSON and HTML escapes.
#[derive(Clone, Default)]
pub struct Masker {
    /// `None` when there are no secrets.
    searchers: Option<Arc<Searchers>>,
}

struct Searchers {
    /// Each secret as it is, and as it is inside a JSON string.
    exact: AhoCorasick,
    escaped: EscapedSearcher,
}

impl Masker {
    /// What stands in for a secret.
    pub const MARKER: &str = "[hostward:masked]";

    /// Compiles the values. Space around one is ignored, as is an empty one.
    pub fn new(secrets: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, RuleError> {
        Self::compile(secrets, AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest))
    }

    /// The same, for a process that searches one short text. It is slower to search with, and far quicker to make.
    pub fn for_one_text(secrets: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, RuleError> {
        let mut builder = AhoCorasick::builder();
        builder.kind(Some(AhoCorasickKind::NoncontiguousNFA)).prefilter(false).dense_depth(0);
        Self::compile(secrets, builder.match_kind(MatchKind::LeftmostLongest))
    }

    fn compile(
        secrets: impl IntoIterator<Item = impl AsRef<str>>,
        builder: &AhoCorasickBuilder,
    ) -> Result<Self, RuleError> {
        let secrets: Vec<_> = secrets.into_iter().collect();
        let secrets: Vec<&str> =
            secrets.iter().map(|secret| secret.as_ref().trim()).filter(|secret| !secret.is_empty()).collect();
        if secrets.is_empty() {
            return Ok(Self::default());
        }
        let spellings = secrets.iter().flat_map(|secret| [(*secret).to_owned(), in_json_string(secret)]);
        let exact = builder.build(spellings).ok();
        let (exact, escaped) = exact.zip(EscapedSearcher::new(&secrets, builder)).ok_or_else(|| {
            RuleError::new("the configured secrets are too large to search for", "keep large values in files")
        })?;
        Ok(Self { searchers: Some(Arc::new(Searchers { exact, escaped })) })
    }

    /// `text` with each secret replaced by [`Masker::MARKER`]; borrowed exactly when it holds none.
    pub fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let Some(searchers) = &self.searchers else { return Cow::Borrowed(text) };
        let exact = searchers.exact.find_iter(text).map(|found| found.range());
        let mut spans: Vec<_> = exact.chain(searchers.escaped.find_all(text.as_bytes())).collect();
        if spans.is_empty() {
            return Cow::Borrowed(text);
        }
        spans.sort_unstable_by_key(|span| span.start);
        let (mut masked, mut copied) = (String::with_capacity(text.len()), 0);
        for span in spans {
            // Spans that overlap share one marker.
            if let Some(before) = text.get(copied..text.floor_char_boundary(span.start)) {
                masked.extend([before, Self::MARKER]);
            }
            copied = copied.max(text.ceil_char_boundary(span.end));
        }
        Cow::Owned(masked + &text[copied..])
    }

    /// Whether `bytes` hold a secret. JSON text may be searched without decoding its strings.
    pub fn finds(&self, bytes: impl AsRef<[u8]>) -> bool {
        let bytes = bytes.as_ref();
        self.searchers.as_ref().is_some_and(|searchers| {
            searchers.exact.is_match(bytes) || searchers.escaped.find_all(bytes).next().is_some()
        })
    }

    /// Whether any key, string or number in `arguments` holds a secret.
    pub fn contains_secret(&self, arguments: &Value) -> bool {
        self.searchers.is_some() && any_text(arguments, &|text| self.finds(text))
    }

    /// Whether any key or string in `arguments` holds [`Masker::MARKER`], which a write must not save.
    pub fn contains_marker(arguments: &Value) -> bool {
        any_text(arguments, &|text| text.contains(Self::MARKER))
    }
}

impl fmt::Debug for Masker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Masker").finish_non_exhaustive()
    }
}

fn in_json_string(text: &str) -> String {
    let quoted = quote(text);
    quoted[1..quoted.len() - 1].to_owned()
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
