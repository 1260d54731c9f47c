use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::find;
use crate::text::pattern;

const HIDDEN: &str = "********";
/// A shorter value would hide parts of ordinary words. It is still hidden where it follows its name.
const SHORTEST: usize = 4;

static QUOTED: LazyLock<Regex> = LazyLock::new(|| pattern(r#""(?:[^"\\\n]|\\.)*""#));

/// Hides secrets in text that is about to be shown: those being moved, and those that stay where they are, such as
/// a model's API key on a neighbouring line.
#[derive(Clone, Default)]
pub(crate) struct Mask {
    known: BTreeSet<String>,
}

impl Mask {
    pub(crate) fn learn(&mut self, secret: &str) {
        // YAML may fold a value over several lines.
        let words = secret.split_whitespace().filter(|word| word.len() >= 2 * SHORTEST);
        self.known.extend(words.chain([secret]).filter(|text| text.len() >= SHORTEST).map(str::to_owned));
    }

    /// Learns the secrets of a parsed file, where each value's name is known however the file lays it out.
    pub(crate) fn learn_all(&mut self, name: Option<&str>, value: &Value) {
        match value {
            Value::String(text) => {
                find(name, text).into_iter().for_each(|found| self.learn(&text[found.range]))
            }
            Value::Object(members) => {
                members.iter().for_each(|(key, value)| self.learn_all(Some(key), value))
            }
            Value::Array(items) => {
                let mut flag = None;
                for item in items {
                    self.learn_all(flag, item);
                    flag = item.as_str().filter(|item| item.starts_with('-'));
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// Hides the secrets that were learnt, the longest first so that none is left in part.
    pub(crate) fn hide_known(&self, text: &str) -> String {
        let mut present: Vec<&String> = self.known.iter().filter(|secret| text.contains(*secret)).collect();
        present.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        present.into_iter().fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN))
    }

    /// Hides the secrets in a file's text.
    pub(crate) fn hide(&self, text: &str) -> String {
        // A string may spell a secret with escapes.
        let text = QUOTED.replace_all(text, |quoted: &Captures<'_>| {
            let decoded = serde_json::from_str::<String>(&quoted[0]).unwrap_or_default();
            let hidden = self.hide_known(&decoded);
            if hidden == decoded { quoted[0].to_owned() } else { Value::from(hidden).to_string() }
        });
        // What is left stands in comments, which the parsed file does not have.
        let text = self.hide_known(&text);
        let mut shown = String::with_capacity(text.len());
        let mut end = 0;
        for found in find(None, &text) {
            shown.extend([&text[end..found.range.start], HIDDEN]);
            end = found.range.end;
        }
        shown + &text[end..]
    }
}
