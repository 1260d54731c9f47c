//! What is wrong with a file, and where.

use std::fmt;
use std::path::PathBuf;

use miette::{
    Diagnostic, LabeledSpan, MietteError, MietteSpanContents, Severity, SourceCode, SourceSpan, SpanContents,
};

/// A file that cannot be used, with every problem that was found in it.
///
/// As a [`Diagnostic`] it is its first problem, with the others related.
#[derive(Debug, thiserror::Error)]
#[error("{first}")]
pub struct ConfigError {
    pub(super) first: Box<Problem>,
    pub(super) rest: Vec<Problem>,
}

impl ConfigError {
    /// The problems, in the file's order.
    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        [&*self.first].into_iter().chain(&self.rest)
    }
}

impl Diagnostic for ConfigError {
    fn help<'a>(&'a self) -> Option<Box<dyn fmt::Display + 'a>> {
        self.first.help()
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        self.first.source_code()
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        self.first.labels()
    }

    fn related<'a>(&'a self) -> Option<Box<dyn Iterator<Item = &'a dyn Diagnostic> + 'a>> {
        Some(Box::new(self.rest.iter().map(|problem| problem as &dyn Diagnostic)))
    }
}

/// One error or warning. It shows as `file:line: key: message`, and as a [`Diagnostic`] underlines the place.
#[derive(Debug, Clone)]
pub struct Problem {
    /// The file.
    pub path: PathBuf,
    /// The line, from 1.
    pub line: usize,
    /// The dotted key; empty for a syntax error.
    pub key: String,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub fix: String,
    pub(super) severity: Severity,
    /// That line alone, with anything that may be a secret starred out. Its neighbours are left out
    /// because they may hold secrets too, in comments for instance.
    pub(super) excerpt: String,
    pub(super) underline: SourceSpan,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: ", self.path.display(), self.line)?;
        if !self.key.is_empty() {
            write!(f, "{}: ", self.key)?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}

impl Diagnostic for Problem {
    fn severity(&self) -> Option<Severity> {
        Some(self.severity)
    }

    fn help<'a>(&'a self) -> Option<Box<dyn fmt::Display + 'a>> {
        Some(Box::new(&self.fix))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new([LabeledSpan::underline(self.underline)].into_iter()))
    }
}

impl SourceCode for Problem {
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        _lines_before: usize,
        _lines_after: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        Ok(Box::new(MietteSpanContents::new_named(
            self.path.display().to_string(),
            self.excerpt.as_bytes(),
            (0, self.excerpt.len()).into(),
            self.line.saturating_sub(1),
            span.offset(),
            1,
        )))
    }
}
