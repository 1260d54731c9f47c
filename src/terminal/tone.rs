//! The few styles that output has.

use std::fmt;

use anstyle::{AnsiColor, Style};
use hostward_content::visible_line;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tone {
    Plain,
    Strong,
    Dim,
    Good,
    Warn,
    Bad,
}

/// One line in one tone. It is safe to print, whoever wrote it.
#[derive(Debug, Clone)]
pub(crate) struct Text {
    pub(super) tone: Tone,
    pub(super) text: String,
}

impl Tone {
    pub(crate) fn paint(self, text: impl fmt::Display) -> Text {
        Text { tone: self, text: visible_line(&text.to_string()).into_owned() }
    }

    fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Strong => Style::new().bold(),
            Self::Dim => Style::new().dimmed(),
            Self::Good => AnsiColor::Green.on_default(),
            Self::Warn => AnsiColor::Yellow.on_default(),
            Self::Bad => AnsiColor::Red.on_default(),
        }
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Tone::Plain.paint(text)
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Tone::Plain.paint(text)
    }
}

/// A width, as in `{text:8}`, counts only the text.
impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let style = self.tone.style();
        write!(f, "{style}")?;
        f.pad(&self.text)?;
        write!(f, "{style:#}")
    }
}
