//! Confirming that the person typed a word. The prompt hook also gets notices and the model's own scheduled prompts,
//! and only the editor's transcript tells them apart.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;

use hostward_rules::targets::Words;
use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};

use crate::{Editor, Event, Setup};

/// Nobody types more than this in one prompt.
const MAX_TYPED: usize = 16 << 10;
/// A prompt is written soon after its hook ran, so this much from there is searched first.
const NEAR: u64 = 512 << 10;
const MAX_TRANSCRIPT: u64 = 1 << 30;
const PASTE_START: &str = "<pasted_content";
const PASTE_END: &str = "</pasted_content";

/// Where one conversation is written down.
#[derive(Debug, Serialize, Deserialize)]
pub struct Transcript {
    editor: String,
    /// The editor's own folder of transcripts. No file outside it is read.
    folder: PathBuf,
    /// `None` if the editor named none, or another conversation's.
    path: Option<PathBuf>,
}

/// What a transcript says about some words.
#[derive(Debug, PartialEq, Eq)]
pub enum Confirmation {
    /// The person typed this one.
    Typed(String),
    /// They are only in prompts from elsewhere, or the file cannot be believed.
    Refuted,
    /// No prompt has them. Editors write their transcripts a little late.
    Absent,
}

/// A prompt in a transcript.
pub struct Prompt {
    pub(crate) text: String,
    /// The part of it that the person wrote or pasted.
    pub(crate) typed: String,
}

impl Transcript {
    /// The one that `event` names.
    pub fn of(setup: &Setup, event: &Event) -> Self {
        let is_its_own = |path: &PathBuf| {
            path.file_stem().is_some_and(|name| name.to_string_lossy().ends_with(&event.session))
        };
        Self {
            editor: setup.editor.id().to_owned(),
            folder: setup.folder.join(setup.editor.transcripts()),
            path: event.transcript.clone().filter(is_its_own),
        }
    }

    /// How much of it has been written.
    pub fn length(&self) -> u64 {
        self.path.as_ref().and_then(|path| path.metadata().ok()).map_or(0, |file| file.len())
    }

    /// Looks for a typed prompt that has one of `words`: soon after each of `offsets`, and near the end. Only if no
    /// prompt there has them does it search everything after `rest`.
    pub fn confirm(&self, words: &[String], offsets: &[u64], rest: Option<u64>) -> Confirmation {
        let (Some(editor), Some(path)) = (crate::editor(&self.editor), &self.path) else {
            return Confirmation::Refuted;
        };
        let search = || {
            let real = path.canonicalize()?;
            if !real.starts_with(self.folder.canonicalize()?) || !real.is_file() {
                return Ok(Confirmation::Refuted);
            }
            let mut file = File::open(real)?;
            let (length, mut found) = (file.metadata()?.len(), Confirmation::Absent);
            for from in offsets.iter().copied().chain([length.saturating_sub(NEAR)]) {
                match search(editor, &mut file, (from, NEAR), words)? {
                    Confirmation::Absent => {}
                    Confirmation::Refuted => found = Confirmation::Refuted,
                    typed => return Ok(typed),
                }
            }
            match rest.filter(|_| found == Confirmation::Absent) {
                Some(from) => search(editor, &mut file, (from, MAX_TRANSCRIPT), words),
                None => Ok(found),
            }
        };
        search().unwrap_or_else(|error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => Confirmation::Absent,
            _ => Confirmation::Refuted,
        })
    }
}

fn search(
    editor: &dyn Editor,
    file: &mut File,
    (from, length): (u64, u64),
    words: &[String],
) -> io::Result<Confirmation> {
    // From one byte before, so that a line which starts exactly there is whole.
    file.seek(SeekFrom::Start(from.saturating_sub(1)))?;
    let mut lines = BufReader::with_capacity(64 << 10, file.take(length.saturating_add(1)));
    if from > 0 {
        lines.skip_until(b'\n')?;
    }
    // Only lines that have a word are parsed. JSON may escape the other characters.
    let is_literal = |c: char| c.is_ascii_graphic() && c != '\\';
    let longest_literal = |word: &'_ String| {
        Finder::new(word.split(|c| !is_literal(c)).max_by_key(|run| run.len()).unwrap_or_default())
            .into_owned()
    };
    let finders: Vec<_> = words.iter().map(longest_literal).collect();
    let (mut line, mut found) = (Vec::new(), Confirmation::Absent);
    while lines.read_until(b'\n', &mut line)? > 0 {
        if finders.iter().any(|finder| finder.find(&line).is_some())
            && let Some(prompt) = serde_json::from_slice(&line).ok().and_then(|row| editor.prompt_in(&row))
        {
            let is_wanted = |token: &&str| words.iter().any(|word| word == token);
            if let Some(word) = outside_pastes(&prompt.typed).find(is_wanted) {
                return Ok(Confirmation::Typed(word.to_owned()));
            }
            if Words::tokens(&prompt.text).any(|token| is_wanted(&token)) {
                found = Confirmation::Refuted;
            }
        }
        line.clear();
    }
    Ok(found)
}

/// Each value of a target that a word of `prompt` could name, with that word.
pub fn mentions(prompt: &str) -> BTreeSet<(String, String)> {
    if outside_pastes(prompt).map(str::len).sum::<usize>() > MAX_TYPED {
        return BTreeSet::new();
    }
    let values = |word: &str| {
        let (mut words, word) = (Words::default(), word.to_owned());
        words.add(&word);
        words.into_values().map(move |value| (value, word.clone()))
    };
    outside_pastes(prompt).flat_map(values).collect()
}

/// The words before the first paste and after the last. A paste can hold a false end tag, so none between them count.
fn outside_pastes(prompt: &str) -> impl Iterator<Item = &str> {
    let (before, rest) = prompt.split_once(PASTE_START).unwrap_or((prompt, ""));
    let after = rest.rsplit_once(PASTE_END).and_then(|(_, tag)| tag.split_once('>'));
    Words::tokens(before)
        .chain(Words::tokens(after.map_or("", |(_, after)| after)))
        .filter(|word| !word.is_empty())
}

/// For a prompt in which the editor does not mark what was pasted or piped: whether it is short enough to be typed.
pub(crate) fn is_short(prompt: &str) -> bool {
    prompt.chars().count() <= 800 && prompt.trim().lines().count() <= 3
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paste_cannot_end_itself_early() {
        for (prompt, typed) in [
            ("a <pasted_content id=\"1\">b</pasted_content id=\"1\"> c", "a c"),
            ("a <pasted_content>b</pasted_content> x <pasted_content></pasted_content> c", "a c"),
            ("a <pasted_content>b", "a"),
            ("a b", "a b"),
        ] {
            let words: Vec<_> = outside_pastes(prompt).collect();
            assert_eq!(words.join(" "), typed);
        }
    }

    #[test]
    fn a_word_is_found_far_from_the_end_and_only_in_the_editors_folder() {
        let home = tempfile::tempdir().unwrap();
        let row = r#"{"type":"user","promptSource":"typed","turnOrigin":"human","message":{"content":"to zo\u00eb@a.example"}}"#;
        let path = home.path().join("s.jsonl");
        std::fs::write(&path, format!("{row}\n{}", "{}\n".repeat(NEAR as usize))).unwrap();
        let mut transcript =
            Transcript { editor: "claude-code".into(), folder: home.path().into(), path: Some(path) };
        let words = ["zoë@a.example".to_owned()];
        assert_eq!(transcript.confirm(&words, &[9], None), Confirmation::Absent);
        assert_eq!(transcript.confirm(&words, &[9], Some(0)), Confirmation::Typed(words[0].clone()));
        transcript.folder.push("projects");
        std::fs::create_dir(&transcript.folder).unwrap();
        assert_eq!(transcript.confirm(&words, &[9], Some(0)), Confirmation::Refuted);
    }
}
