//! Talking to the operator. Data goes to stdout; questions, progress and remarks go to stderr.
//!
//! Colour is dropped under `NO_COLOR` and wherever the stream is not a terminal. [`Tone::paint`] and [`Table`]
//! spell out control characters. Anyone else's text that is given straight to `say!` or `note!` must go through
//! `hostward_content::visible` first.

/// `println!` for stdout. A closed pipe is not an error.
macro_rules! say {
    () => { say!("") };
    ($($text:tt)*) => { $crate::terminal::write_stdout(format_args!($($text)*)) };
}

/// `eprintln!`, clear of any spinner.
macro_rules! note {
    () => { note!("") };
    ($($text:tt)*) => { $crate::terminal::write_stderr(format_args!($($text)*)) };
}

pub(crate) mod ask;
pub(crate) mod backlog;
pub(crate) mod browser;
mod form;
pub(crate) mod person;
pub(crate) mod reply;
pub(crate) mod spinner;
mod table;
pub(crate) mod ticks;
mod tone;
pub(crate) mod units;

use std::io::{self, Write};
use std::path::Path;
use std::sync::OnceLock;
use std::{env, fmt};

use miette::{Diagnostic, GraphicalReportHandler, GraphicalTheme};
use serde::Serialize;

pub(crate) use self::person::Person;
pub(crate) use self::table::Table;
pub(crate) use self::tone::{Text, Tone};
use crate::failure::{Failure, Result};

/// The first failure to write to stdout. The command still runs to its end, so that it stops its servers and
/// completes the record.
static STDOUT_ERROR: OnceLock<io::Error> = OnceLock::new();

pub(crate) fn write_stdout(line: fmt::Arguments<'_>) {
    to_stdout(|| anstream::stdout().write_all(format!("{line}\n").as_bytes()));
}

pub(crate) fn write_stderr(line: fmt::Arguments<'_>) {
    let line = format!("{line}\n");
    if backlog::offer(&line) {
        return;
    }
    // There is nowhere left to report a failure of stderr.
    let _ = spinner::suspend(|| anstream::stderr().write_all(line.as_bytes()));
}

/// Writes to stdout byte for byte.
pub(crate) fn raw(bytes: &[u8]) {
    to_stdout(|| io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()));
}

/// Prints indented JSON.
pub(crate) fn json(value: &(impl Serialize + ?Sized)) -> Result {
    let mut text = serde_json::to_string_pretty(value).map_err(Failure::failed)?;
    text.push('\n');
    raw(escape_hidden(&text).as_bytes());
    Ok(())
}

/// Writes what a terminal would act on, or hide, as `\uXXXX`. JSON has such characters only in its strings, so
/// the value stays the same.
pub(crate) fn escape_hidden(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        let mut buffer = [0; 4];
        let text = &*c.encode_utf8(&mut buffer);
        if c < '\u{7f}' || hostward_content::visible(text) == text {
            escaped.push(c);
        } else {
            escaped.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        }
    }
    escaped
}

/// Ends a command's output with what to do now.
pub(crate) fn next(step: impl fmt::Display) {
    say!("\n{} {step}", Tone::Strong.paint("Next:"));
}

/// Prints someone else's text. Every line is marked, so that none can pose as the command's own.
pub(crate) fn quote(indent: &str, text: &str) {
    text.lines().for_each(|line| say!("{indent}{} {}", Tone::Dim.paint("│"), Tone::Plain.paint(line)));
}

/// Shows a problem in a file on stderr, with its line underlined.
pub(crate) fn underline(problem: &dyn Diagnostic) {
    let mut text = String::new();
    let handler = GraphicalReportHandler::new_themed(GraphicalTheme::unicode()).with_wrap_lines(false);
    match handler.render_report(&mut text, problem) {
        Ok(()) => note!("{}", text.trim_end()),
        Err(fmt::Error) => note!("{problem}"),
    }
}

/// A path, with `~` for the home folder.
pub(crate) fn path(path: &Path) -> Text {
    Tone::Plain.paint(short_path(path))
}

/// The words of [`path`], for a line that is painted as a whole.
pub(crate) fn short_path(path: &Path) -> String {
    match env::home_dir().filter(|home| home.parent().is_some()).and_then(|home| path.strip_prefix(home).ok())
    {
        Some(inside) => Path::new("~").join(inside).display().to_string(),
        None => path.display().to_string(),
    }
}

/// A line of a unified diff, in its colour.
pub(crate) fn diff_line(line: &str) -> Text {
    let tone = match line.as_bytes() {
        [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] => Tone::Strong,
        [b'+', ..] => Tone::Good,
        [b'-', ..] => Tone::Bad,
        _ => Tone::Dim,
    };
    tone.paint(line.replace('\t', "    "))
}

/// `1 tool`, `2 tools`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Whether nobody reads stdout any more, so that a long listing can stop.
pub(crate) fn is_closed() -> bool {
    STDOUT_ERROR.get().is_some()
}

/// Fails if output was lost for any reason but a closed pipe.
pub(crate) fn finish() -> Result {
    match STDOUT_ERROR.get().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        Some(error) => Err(Failure::failed(format!("cannot write the output: {error}"))),
        None => Ok(()),
    }
}

fn to_stdout(write: impl FnOnce() -> io::Result<()>) {
    if !is_closed()
        && let Err(error) = spinner::suspend(write)
    {
        let _ = STDOUT_ERROR.set(error);
    }
}
