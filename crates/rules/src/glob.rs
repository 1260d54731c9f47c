//! Patterns with one wildcard.

use std::fmt;

/// A pattern in which `*` matches any run of characters and everything else stands for itself.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Glob(String);

/// How narrow a pattern is. Greater is narrower: no wildcard, then more literal text, then a longer
/// literal start.
pub(crate) type Specificity = (bool, usize, usize);

impl Glob {
    /// Any text is a pattern.
    pub fn new(pattern: impl Into<String>) -> Self {
        Self(pattern.into())
    }

    /// The pattern as written.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether it matches all of `text`, in time linear in `text`.
    pub fn matches(&self, text: &str) -> bool {
        let mut pieces = self.0.split('*');
        let (Some(first), Some(last)) = (pieces.next(), pieces.next_back()) else {
            return self.0 == text;
        };
        text.strip_prefix(first)
            .and_then(|rest| rest.strip_suffix(last))
            .and_then(|middle| pieces.try_fold(middle, |rest, piece| Some(rest.split_once(piece)?.1)))
            .is_some()
    }

    pub(crate) fn is_exact(&self) -> bool {
        !self.0.contains('*')
    }

    /// Whether it matches everything that `other` does. Only a wildcard can match one of `other`'s.
    pub(crate) fn contains(&self, other: &Self) -> bool {
        self.matches(&other.0)
    }

    /// Whether some text matches both. With a wildcard in each, only their ends can disagree.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        match (self.ends(), other.ends()) {
            (None, _) => other.matches(&self.0),
            (_, None) => self.matches(&other.0),
            (Some(a), Some(b)) => {
                (a.0.starts_with(b.0) || b.0.starts_with(a.0)) && (a.1.ends_with(b.1) || b.1.ends_with(a.1))
            }
        }
    }

    pub(crate) fn specificity(&self) -> Specificity {
        let literal = self.0.len() - self.0.matches('*').count();
        (self.is_exact(), literal, self.0.find('*').unwrap_or(literal))
    }

    fn ends(&self) -> Option<(&str, &str)> {
        Some((self.0.split_once('*')?.0, self.0.rsplit_once('*')?.1))
    }
}

impl fmt::Display for Glob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
