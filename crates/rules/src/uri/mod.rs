//! Resource URIs, and the patterns that open them.
//!
//! A server may read a URI differently from the host, so any spelling that could name something
//! outside the pattern that it matches is refused.

mod template;

use std::fmt;

use percent_encoding::percent_decode_str;
pub use template::UriTemplate;

use crate::glob::{Glob, Specificity};

/// Why a URI may not be read. The sentence never quotes the URI.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Closed {
    /// It has a `.` or `..` segment.
    #[error("the URI has a `.` or `..` segment; give it without one")]
    DotSegment,
    /// It has a backslash, an encoded `/`, or text that is encoded twice.
    #[error(
        "the URI has a backslash, an encoded separator or double encoding; give it with plain `/` separators"
    )]
    EncodedSeparator,
    /// It has control characters or is not UTF-8 once decoded.
    #[error("the URI has control characters or is not valid text; give it as the server listed it")]
    NotText,
    /// No pattern matches it.
    #[error("no pattern under `resources` opens the URI; the operator can add one")]
    NoPattern,
    /// The pattern that matches it has `access = "deny"`.
    #[error("the URI's pattern under `resources` has access = \"deny\"")]
    Denied,
    /// It differs only in case, slashes or a suffix from URIs that have a narrower rule.
    #[error("the URI is another spelling of one that has its own rule; give it as the server listed it")]
    Respelled,
}

/// A key under `resources`: a URI in which `*` matches any run of characters, `/` included.
/// In the host of an `http` or `https` URI, `*` stays within the host.
#[derive(Debug, Clone)]
pub struct UriPattern {
    written: String,
    exact: Glob,
    loose: Glob,
    web_host: Option<Glob>,
}

impl UriPattern {
    /// A pattern is held to the same spelling rules as the URIs that it matches.
    pub fn parse(pattern: &str) -> Result<Self, Closed> {
        let uri = Uri::parse(pattern)?;
        Ok(Self {
            written: pattern.to_owned(),
            loose: Glob::new(loosen(&uri.decoded)),
            exact: Glob::new(uri.decoded),
            web_host: web_host(pattern).map(Glob::new),
        })
    }

    /// The pattern as written.
    pub fn as_str(&self) -> &str {
        &self.written
    }

    pub(crate) fn matches(&self, uri: &Uri<'_>) -> bool {
        self.exact.matches(&uri.decoded)
            && self
                .web_host
                .as_ref()
                .is_none_or(|host| web_host(uri.written).is_some_and(|h| host.matches(h)))
    }

    /// Whether a server that ignores case, repeated slashes, the query or the fragment would take
    /// `uri` for one that matches.
    pub(crate) fn resembles(&self, uri: &Uri<'_>) -> bool {
        let text = uri.decoded.as_str();
        [text.len(), text.find('#').unwrap_or(0), text.find('?').unwrap_or(0)]
            .into_iter()
            .any(|end| end > 0 && self.loose.matches(&loosen(&text[..end])))
    }

    /// Whether the template could yield a URI that matches.
    pub(crate) fn overlaps(&self, template: &UriTemplate) -> bool {
        self.exact.overlaps(template.outline())
    }

    /// Whether every URI that the template yields matches.
    pub(crate) fn covers(&self, template: &UriTemplate) -> bool {
        self.exact.matches(template.outline().as_str())
    }

    pub(crate) fn glob(&self) -> &Glob {
        &self.exact
    }

    pub(crate) fn specificity(&self) -> Specificity {
        self.exact.specificity()
    }
}

impl fmt::Display for UriPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.written)
    }
}

/// A URI with one reading. Patterns match it decoded, so `%73ecret` is `secret`.
pub(crate) struct Uri<'a> {
    written: &'a str,
    decoded: String,
}

impl<'a> Uri<'a> {
    pub(crate) fn parse(written: &'a str) -> Result<Self, Closed> {
        let decoded = percent_decode_str(written).decode_utf8().map_err(|_| Closed::NotText)?;
        let encoded_again = percent_decode_str(&decoded).count() != decoded.len();
        if decoded.contains(char::is_control) {
            Err(Closed::NotText)
        } else if encoded_again
            || decoded.contains('\\')
            || decoded.matches('/').count() != written.matches('/').count()
        {
            Err(Closed::EncodedSeparator)
        } else if has_dot_segment(&decoded) {
            Err(Closed::DotSegment)
        } else {
            Ok(Self { written, decoded: decoded.into_owned() })
        }
    }
}

/// Servers put paths in queries and after scheme names too, so every delimiter ends a segment.
pub(crate) fn has_dot_segment(text: &str) -> bool {
    text.split(['/', '\\', '?', '#', ';', '=', '&', ':']).any(|segment| matches!(segment.trim(), "." | ".."))
}

fn loosen(uri: &str) -> String {
    let segments: Vec<_> = uri.trim().split('/').filter(|segment| !segment.is_empty()).collect();
    segments.join("/").to_lowercase()
}

fn web_host(uri: &str) -> Option<&str> {
    uri.strip_prefix("https://").or_else(|| uri.strip_prefix("http://"))?.split(['/', '?', '#']).next()
}
