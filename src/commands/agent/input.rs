//! Reading the user's next message: a line editor with history, completion and pasting.

use std::io::{self, Write};
use std::time::Duration;

use anstream::AutoStream;
use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use crossterm::{cursor, execute, queue, terminal};
use hostward_content::visible_line;
use inquire::error::InquireResult;
use unicode_width::UnicodeWidthChar;

use crate::failure::Result;
use crate::terminal::{Text, Tone, ask};

/// The next message that is not blank, or `None` when the user leaves.
pub(super) async fn read(
    tainted: bool,
    completions: Vec<String>,
    history: Vec<String>,
) -> Result<Option<String>> {
    let prompt = if tainted { Tone::Warn.paint("tainted> ") } else { Tone::Good.paint("clean> ") };
    let editor = Editor { recalled: history.len(), history, completions, ..Editor::default() };
    Ok(ask::prompt(move || edit(editor, &prompt, if tainted { 9 } else { 7 })).await?.flatten())
}

/// Forgets the keys that were pressed before a question was shown, so that none of them answers it.
pub(super) fn discard_typed() {
    if ask::is_interactive()
        && let Ok(_raw) = RawMode::enter()
    {
        while event::poll(Duration::ZERO).unwrap_or(false) && event::read().is_ok() {}
    }
}

fn edit(mut editor: Editor, prompt: &Text, prompt_width: usize) -> InquireResult<Option<String>> {
    let (_raw, mut screen) = (RawMode::enter()?, AutoStream::auto(io::stderr()));
    let outcome = loop {
        let columns = usize::from(terminal::size()?.0).max(prompt_width + 20);
        let (shown, column) = editor.view(columns - prompt_width - 1);
        queue!(io::stderr(), cursor::MoveToColumn(0), terminal::Clear(terminal::ClearType::CurrentLine))?;
        write!(screen, "{prompt}{shown}")?;
        execute!(io::stderr(), cursor::MoveToColumn(u16::try_from(prompt_width + column).unwrap_or(0)))?;
        match event::read()? {
            Event::Paste(text) => editor.before += &text.replace("\r\n", "\n").replace('\r', "\n"),
            Event::Key(key) if key.kind != KeyEventKind::Release => match editor.press(key) {
                Pressed::Edited => {}
                Pressed::Sent(text) => break Some(text),
                Pressed::Left => break None,
            },
            _ => {}
        }
    };
    // The editor shows one row, so the whole message is written out in its place.
    queue!(io::stderr(), cursor::MoveToColumn(0), terminal::Clear(terminal::ClearType::CurrentLine))?;
    let lines: Vec<_> = outcome.iter().flat_map(|text| text.lines()).map(visible_line).collect();
    write!(screen, "{prompt}{}\r\n", lines.join("\r\n"))?;
    Ok(outcome)
}

/// While this lives, keys arrive as they are pressed, and a paste arrives whole.
struct RawMode;

impl RawMode {
    fn enter() -> io::Result<Self> {
        terminal::enable_raw_mode()?;
        let raw = Self;
        execute!(io::stderr(), event::EnableBracketedPaste).map(|()| raw)
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        let _ = execute!(io::stderr(), event::DisableBracketedPaste);
        let _ = terminal::disable_raw_mode();
    }
}

#[derive(Default)]
struct Editor {
    /// The text on each side of the cursor.
    before: String,
    after: String,
    history: Vec<String>,
    /// Which earlier message is shown; `history.len()` for a new one.
    recalled: usize,
    completions: Vec<String>,
}

#[derive(Debug, PartialEq)]
enum Pressed {
    Edited,
    Sent(String),
    Left,
}

impl Editor {
    fn press(&mut self, key: KeyEvent) -> Pressed {
        use KeyCode::{Backspace, Char, Delete, Down, End, Enter, Home, Left, Right, Tab, Up};
        let text = || format!("{}{}", self.before, self.after);
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (Enter, _) if key.modifiers.contains(KeyModifiers::ALT) => self.before.push('\n'),
            (Enter, _) | (Char('j'), true) if !text().trim().is_empty() => {
                return Pressed::Sent(text().trim().into());
            }
            (Char('c' | 'd'), true) if text().is_empty() => return Pressed::Left,
            (Char('c'), true) => (self.before, self.after) = Default::default(),
            (Backspace, _) | (Char('h'), true) => drop(self.before.pop()),
            (Delete, _) | (Char('d'), true) => drop(self.take_next()),
            (Left, _) | (Char('b'), true) => {
                self.before.pop().into_iter().for_each(|c| self.after.insert(0, c))
            }
            (Right, _) | (Char('f'), true) => self.take_next().into_iter().for_each(|c| self.before.push(c)),
            (Home, _) | (Char('a'), true) => (self.after, self.before) = (text(), String::new()),
            (End, _) | (Char('e'), true) => (self.before, self.after) = (text(), String::new()),
            (Char('u'), true) => self.before.clear(),
            (Char('k'), true) => self.after.clear(),
            (Char('w'), true) => {
                let kept = self.before.trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len();
                self.before.truncate(kept);
            }
            (Up, _) if self.recalled > 0 => self.recall(self.recalled - 1),
            (Down, _) if self.recalled < self.history.len() => self.recall(self.recalled + 1),
            (Tab, _) => self.complete(),
            (Char(c), false) => self.before.push(c),
            _ => {}
        }
        Pressed::Edited
    }

    fn take_next(&mut self) -> Option<char> {
        (!self.after.is_empty()).then(|| self.after.remove(0))
    }

    fn recall(&mut self, at: usize) {
        self.recalled = at;
        self.before = self.history.get(at).cloned().unwrap_or_default();
        self.after.clear();
    }

    /// Extends the text as far as all its completions agree.
    fn complete(&mut self) {
        let rests = self.completions.iter().filter_map(|whole| whole.strip_prefix(&self.before));
        let shared = |a: String, b: String| {
            a.chars().zip(b.chars()).map_while(|(a, b)| (a == b).then_some(a)).collect()
        };
        self.before += &rests.map(str::to_owned).reduce(shared).unwrap_or_default();
    }

    /// The part around the cursor that fits in `columns`, and the cursor's column in it.
    fn view(&self, columns: usize) -> (String, usize) {
        let (left, column) = fitting(self.before.chars().rev(), columns - self.after.len().min(columns / 4));
        let (right, _) = fitting(self.after.chars(), columns - column);
        (left.into_iter().rev().chain(right).collect(), column)
    }
}

/// The first of `text` that fit in `columns`, each as it can be shown, and their width.
fn fitting(text: impl Iterator<Item = char>, columns: usize) -> (Vec<char>, usize) {
    let (mut shown, mut width) = (Vec::new(), 0);
    for c in text.map(|c| {
        if c == '\n' {
            '↵'
        } else if c.is_control() {
            '·'
        } else {
            c
        }
    }) {
        let wider = width + c.width().unwrap_or(0);
        if wider > columns {
            break;
        }
        width = wider;
        shown.push(c);
    }
    (shown, width)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn press(editor: &mut Editor, keys: impl IntoIterator<Item = KeyCode>) -> Option<Pressed> {
        keys.into_iter().map(|key| editor.press(key.into())).last()
    }

    #[test]
    fn keys_edit_recall_and_complete() {
        use KeyCode::{Backspace, Char, Enter, Left, Tab, Up};
        let completions = vec!["/prompt review".into(), "/prompt rewrite".into()];
        let mut editor =
            Editor { history: vec!["naïve".into()], recalled: 1, completions, ..Editor::default() };
        assert_eq!(press(&mut editor, [Char(' '), Enter, Backspace]), Some(Pressed::Edited));
        assert_eq!(press(&mut editor, [Char('/'), Tab, Enter]), Some(Pressed::Sent("/prompt re".into())));
        let keys = [Up, Left, Left, Backspace, Char('i'), Enter];
        assert_eq!(press(&mut editor, keys), Some(Pressed::Sent("naive".into())));
    }

    #[test]
    fn the_view_follows_the_cursor_and_shows_no_control() {
        let editor =
            Editor { before: "long ago\n日本\u{1b}".into(), after: "xyz".into(), ..Editor::default() };
        assert_eq!(editor.view(8), ("↵日本·xy".into(), 6));
    }
}
