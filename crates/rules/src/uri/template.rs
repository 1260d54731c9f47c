//! RFC 6570 templates, read backwards: which URIs could one yield?

use percent_encoding::percent_decode_str;
use regex::{Regex, RegexBuilder};

use crate::glob::Glob;

/// Templates come from servers, so the compiled form of each is bounded.
const MAX_COMPILED_BYTES: usize = 1 << 20;

/// A server's resource template.
#[derive(Debug, Clone)]
pub struct UriTemplate {
    outline: Glob,
    expansions: Regex,
}

impl UriTemplate {
    /// `None` when a brace is unbalanced or the template is absurdly large.
    pub fn parse(template: &str) -> Option<Self> {
        let mut pieces = template.split('{');
        let start = pieces.next()?;
        let (mut outline, mut regex) = (start.to_owned(), regex::escape(start));
        for piece in pieces {
            let (expression, literal) = piece.split_once('}')?;
            outline.extend(["*", literal]);
            regex.extend([expansion(expression), &regex::escape(literal)]);
        }
        if outline.contains('}') {
            return None;
        }
        Some(Self {
            outline: Glob::new(percent_decode_str(&outline).decode_utf8_lossy()),
            expansions: RegexBuilder::new(&format!("^{regex}$"))
                .size_limit(MAX_COMPILED_BYTES)
                .build()
                .ok()?,
        })
    }

    /// Whether `uri` is one of its expansions.
    pub fn matches(&self, uri: &str) -> bool {
        self.expansions.is_match(uri)
    }

    /// The template with `*` for each expression.
    pub(super) fn outline(&self) -> &Glob {
        &self.outline
    }
}

/// What an expression can expand to (RFC 6570, section 3.2).
fn expansion(expression: &str) -> &'static str {
    match expression.chars().next() {
        Some('+') => ".*",
        Some('#') => "(?:#.*)?",
        Some('/') => "(?:/[^?#]*)?",
        Some('?') => r"(?:\?[^#]*)?",
        Some('&') => "(?:&[^#]*)?",
        Some('.') => r"(?:\.[^/?#]*)?",
        Some(';') => "(?:;[^/?#]*)?",
        // Servers write `{path*}` for a value with slashes in it.
        _ if expression.ends_with('*') => "[^?#]*",
        _ => "[^/?#]*",
    }
}
