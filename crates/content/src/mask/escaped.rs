//! Finds secrets of which some characters are escaped.
//!
//! Most text has no escape that could stand for a character of a secret, and costs only the search for one.
//! Around each one, the bytes that could belong to a secret are unescaped and compared with the unescaped secrets.

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickBuilder};
use memchr::memmem::Finder;

use super::unescape::{ESCAPE_PUNCTUATION, MAX_ESCAPE_BYTES, SHORT_ESCAPES, Unescaped};

/// How much is unescaped at a time, which bounds the memory that a long run takes.
const CHUNK_BYTES: usize = 32 * 1024;

/// A shorter secret that has lost its first characters to a stray escape would match ordinary text.
const MIN_BYTES_AFTER_STRAY_ESCAPE: usize = 8;

pub(super) struct EscapedSearcher {
    /// Each finds the start of one kind of escape. A single search for all would stop at every backslash of JSON.
    escapes: Vec<Finder<'static>>,
    /// Whether each byte can occur in some spelling of a secret.
    alphabet: [bool; 256],
    unescaped_secrets: AhoCorasick,
}

impl EscapedSearcher {
    /// `None` if the secrets are too large.
    pub(super) fn new(secrets: &[&str], builder: &AhoCorasickBuilder) -> Option<Self> {
        let mut forms: Vec<Vec<u8>> = secrets.iter().map(|secret| Unescaped::of(secret)).collect();
        forms.extend(secrets.iter().map(|secret| Unescaped::of(&with_code_points(secret))));
        let mut used = [false; 256];
        for byte in secrets.iter().flat_map(|secret| secret.bytes()).chain(forms.iter().flatten().copied()) {
            used[usize::from(byte)] = true;
        }
        // What comes just before a secret, such as the `%` of `50%`, can make an escape of its first characters.
        for secret in secrets.iter().filter(|secret| secret.len() >= MIN_BYTES_AFTER_STRAY_ESCAPE) {
            forms.extend(['\\', '%', 'u'].map(|stray| Unescaped::of(&format!("{stray}{secret}"))));
        }
        forms.retain(|form| !form.is_empty());
        forms.sort_unstable();
        forms.dedup();

        let mut alphabet = used;
        for byte in
            (0..=u8::MAX).filter(|byte| byte.is_ascii_alphanumeric() || ESCAPE_PUNCTUATION.contains(byte))
        {
            alphabet[usize::from(byte)] = true;
        }
        Some(Self {
            escapes: escape_starts(&used).map(|start| Finder::new(&start).into_owned()).collect(),
            alphabet,
            unescaped_secrets: builder.build(forms).ok()?,
        })
    }

    /// Where `text` holds an escaped secret. The spans may overlap. The time is linear in the length of `text`.
    pub(super) fn find_all(&self, text: &[u8]) -> impl Iterator<Item = Range<usize>> {
        let is_outside = |byte: &u8| !self.alphabet[usize::from(*byte)];
        let shortest = self.unescaped_secrets.min_pattern_len();
        let finders = self.escapes.iter().filter(|_| text.len() >= shortest);
        let mut upcoming: Vec<_> = finders.filter_map(|finder| Some((finder.find(text)?, finder))).collect();
        let mut searched = 0;
        let runs = std::iter::from_fn(move || {
            upcoming.retain_mut(|(at, finder)| {
                *at >= searched || finder.find(&text[searched..]).map(|next| *at = searched + next).is_some()
            });
            let escape = upcoming.iter().map(|(at, _)| *at).min()?;
            let start =
                text[searched..escape].iter().rposition(is_outside).map_or(searched, |at| searched + at + 1);
            searched = text[escape..].iter().position(is_outside).map_or(text.len(), |at| escape + at);
            Some(start..searched)
        });
        runs.filter(move |run| run.len() >= shortest).flat_map(|run| self.find_in_run(text, run))
    }

    fn find_in_run(&self, text: &[u8], run: Range<usize>) -> Vec<Range<usize>> {
        // A secret may lie across two chunks, with a backslash before each of its bytes.
        let overlap = 2 * self.unescaped_secrets.max_pattern_len() + MAX_ESCAPE_BYTES;
        let step = CHUNK_BYTES.max(overlap);
        let (mut unescaped, mut spans) = (Unescaped::default(), Vec::new());
        for start in run.clone().step_by(step) {
            unescaped.keep_last(overlap);
            unescaped.extend(&text[start..run.end.min(start + step)], start);
            let (bytes, sources) = unescaped.comparable();
            let found = self.unescaped_secrets.find_iter(&bytes);
            spans.extend(found.map(|found| sources[found.start()].start..sources[found.end() - 1].end));
        }
        spans
    }
}

/// How the escapes begin that matter to secrets made of the `used` bytes. Each first byte is in the alphabet.
///
/// JSON in text is full of `\"` and `\n`, so these count only if a secret has such a character.
fn escape_starts(used: &[bool; 256]) -> impl Iterator<Item = Vec<u8>> {
    let is_used = |byte: u8| used[usize::from(byte)];
    let unicode: &[&str] = if (128..=u8::MAX).any(is_used) { &[r"\u", r"\U"] } else { &[r"\u00"] };
    let short = SHORT_ESCAPES.into_iter().filter(move |(_, byte)| is_used(*byte));
    let others =
        ["%", "&", r"\x"].into_iter().chain(unicode.iter().copied()).chain(is_used(b' ').then_some("+"));
    short.map(|(letter, _)| vec![b'\\', letter]).chain(others.map(Vec::from))
}

/// As Python's `ascii` writes it: `\xf6` is then a code point and not a byte, and `\U` has eight digits.
fn with_code_points(secret: &str) -> String {
    let spelled = secret.chars().map(|c| match u32::from(c) {
        code @ 0x80..=0xff => format!(r"\x{code:02x}"),
        code @ 0x1_0000.. => format!(r"\U{code:08x}"),
        _ => c.into(),
    });
    spelled.collect()
}
