//! What is wrong with a policy file, and where.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use hostward_content::visible_line;
use miette::{Diagnostic, NamedSource, SourceSpan};

/// A policy file that cannot be used. It shows as `file:line: message`, and as a [`Diagnostic`] underlines
/// the place. Each further policy with a problem is related.
#[derive(Debug, thiserror::Error, Diagnostic)]
#[error("{message}")]
pub struct PolicyError {
    message: String,
    #[help]
    help: String,
    #[source_code]
    file: Arc<NamedSource<String>>,
    #[label]
    span: SourceSpan,
    #[related]
    pub(crate) others: Vec<Self>,
}

/// A problem with one policy.
pub(crate) struct Fault {
    message: String,
    help: String,
    place: Place,
}

enum Place {
    Policy,
    /// Cedar keeps no positions in the forms that it exposes, so the word is looked for in the policy's text.
    Word(String),
    Span(SourceSpan),
}

impl Fault {
    pub(crate) fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { message: message.into(), help: help.into(), place: Place::Policy }
    }

    /// One of Cedar's own diagnostics.
    pub(crate) fn cedar(error: &dyn Diagnostic) -> Self {
        let label = error.labels().and_then(|mut labels| labels.next());
        let help = error.help().map(|help| help.to_string());
        let help = help.or_else(|| Some(label.as_ref()?.label()?.to_owned()));
        // Cedar's ids count policies from zero, and appear nowhere in the file.
        let plain =
            |text: String| match text.strip_prefix("for policy `").and_then(|rest| rest.split_once("`, ")) {
                Some((_, rest)) => rest.to_owned(),
                None => text,
            };
        Self {
            message: plain(error.to_string()),
            help: plain(
                help.unwrap_or_else(|| {
                    "docs/4-teams/policy.md lists the types, actions and attributes".into()
                }),
            ),
            place: label.map_or(Place::Policy, |label| Place::Span(*label.inner())),
        }
    }

    pub(crate) fn at(self, word: &str) -> Self {
        Self { place: Place::Word(word.to_owned()), ..self }
    }
}

/// A policy file's name and text.
pub(crate) struct File(Arc<NamedSource<String>>);

impl File {
    pub(crate) fn new(text: &str, path: &Path) -> Self {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        Self(Arc::new(NamedSource::new(path.display().to_string(), text)))
    }

    pub(crate) fn text(&self) -> &str {
        self.0.inner()
    }

    pub(crate) fn line(&self, offset: usize) -> usize {
        self.text().bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
    }

    /// `policy` is the place of the policy that has the fault.
    pub(crate) fn error(&self, fault: Fault, policy: Range<usize>) -> PolicyError {
        let span = match fault.place {
            Place::Span(span) => span,
            Place::Word(word) => self.find(&word, policy.clone()).unwrap_or(policy).into(),
            Place::Policy => policy.into(),
        };
        PolicyError {
            message: format!(
                "{}:{}: {}",
                self.0.name(),
                self.line(span.offset()),
                visible_line(&fault.message)
            ),
            help: visible_line(&fault.help).into_owned(),
            file: Arc::clone(&self.0),
            span,
            others: Vec::new(),
        }
    }

    fn find(&self, word: &str, within: Range<usize>) -> Option<Range<usize>> {
        let text = self.text().get(within.clone())?;
        let in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '/');
        let mut places = text.match_indices(word).map(|(at, _)| at);
        let at = places
            .find(|at| !text[..*at].ends_with(in_name) && !text[at + word.len()..].starts_with(in_name))?;
        Some(within.start + at..within.start + at + word.len())
    }
}
