use std::path::Path;

use crate::Error;

const BOM: char = '\u{feff}';

/// How a file was saved, so that an edited copy is saved the same way.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Encoding {
    bom: bool,
    crlf: bool,
}

impl Encoding {
    /// The text without its byte order mark, and with LF where every line ended in CRLF.
    pub(crate) fn decode(path: &Path, bytes: &[u8]) -> Result<(String, Self), Error> {
        if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, _, ..] | [_, 0, ..] = bytes {
            let problem = "it is saved as UTF-16, as Windows PowerShell does by default; save it as UTF-8";
            return Err(Error::unreadable(path, problem));
        }
        let text = str::from_utf8(bytes).map_err(|error| {
            let line = line_at(bytes, error.valid_up_to());
            Error::unreadable(path, format!("line {line} is not UTF-8; save the file as UTF-8"))
        })?;
        let body = text.strip_prefix(BOM).unwrap_or(text);
        let crlf = body.contains('\n') && body.matches("\r\n").count() == body.matches('\n').count();
        let body = if crlf { body.replace("\r\n", "\n") } else { body.to_owned() };
        Ok((body, Self { bom: text.starts_with(BOM), crlf }))
    }

    pub(crate) fn encode(self, text: &str) -> Vec<u8> {
        let mut saved = if self.crlf { text.replace('\n', "\r\n") } else { text.to_owned() };
        if self.bom {
            saved.insert(0, BOM);
        }
        saved.into_bytes()
    }
}

/// The line, counted from 1, that holds the byte at `offset`.
pub(crate) fn line_at(bytes: &[u8], offset: usize) -> usize {
    1 + bytes.iter().take(offset).filter(|&&byte| byte == b'\n').count()
}

/// Compiles a pattern that is written in this crate.
#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests use each of them")]
pub(crate) fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("a valid pattern")
}

/// A path as one word of a command that a note tells the user to type.
pub(crate) fn shell_word(path: &Path) -> String {
    let path = path.to_string_lossy();
    shlex::try_quote(&path).map_or_else(|_| path.to_string(), Into::into)
}

/// `text` as a name that the config accepts, short enough to take a suffix. Accents and symbols become dashes.
pub(crate) fn slug(text: &str, fallback: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let joined = words.collect::<Vec<_>>().join("-");
    let name: String = joined.trim_start_matches(['_', '-']).chars().take(48).collect();
    if name.is_empty() { fallback.to_owned() } else { name }
}

/// The first of `base`, `base-2`, `base-3` and so on that is acceptable.
pub(crate) fn numbered(base: &str, mut acceptable: impl FnMut(&str) -> bool) -> String {
    let mut name = base.to_owned();
    for number in 2_u64.. {
        if acceptable(&name) {
            break;
        }
        name = format!("{base}-{number}");
    }
    name
}
