use std::borrow::Cow;

use crate::clean::find_hidden;
use crate::json::{Json, quote};
use crate::{Masker, clean};

/// Cleans and masks a server's strings, and remembers whether it had to. Each result is borrowed if unchanged.
#[derive(Clone, Copy)]
pub(crate) struct Scrubber<'a> {
    masker: &'a Masker,
    cleans: bool,
    pub(crate) cleaned: bool,
    pub(crate) masked: bool,
}

impl<'a> Scrubber<'a> {
    pub(crate) fn new(masker: &'a Masker, cleans: bool) -> Self {
        Self { masker, cleans, cleaned: false, masked: false }
    }

    /// Masking comes second, because removing a colour code can join the halves of a secret.
    pub(crate) fn text<'t>(&mut self, text: &'t str) -> Cow<'t, str> {
        let cleaned = if self.cleans { clean(text) } else { Cow::Borrowed(text) };
        self.cleaned |= matches!(cleaned, Cow::Owned(_));
        if let Cow::Owned(masked) = self.masker.mask(&cleaned) {
            self.masked = true;
            return Cow::Owned(masked);
        }
        cleaned
    }

    /// Whether `text` needs no change. A URI or a media type that does is dropped, not repaired.
    pub(crate) fn leaves_alone(mut self, text: &str) -> bool {
        matches!(self.text(text), Cow::Borrowed(_))
    }

    /// Scrubs every key, string and number of a value, and keeps all other bytes as they came.
    pub(crate) fn data<'j>(&mut self, json: Json<'j>) -> Cow<'j, str> {
        let text = json.text();
        if self.is_plain(text) {
            return Cow::Borrowed(text);
        }
        let (mut scrubbed, mut copied) = (String::new(), 0);
        let mut cursor = json.cursor();
        while let Some((start, scalar)) = cursor.next_scalar() {
            if let Some(replacement) = self.replacement(scalar) {
                scrubbed.extend([&text[copied..start], &replacement]);
                copied = start + scalar.text().len();
            }
        }
        if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(scrubbed + &text[copied..]) }
    }

    fn replacement(&mut self, scalar: Json<'_>) -> Option<String> {
        if scalar.is_null() || scalar.is_boolean() || self.is_plain(scalar.text()) {
            return None;
        }
        let exact = if scalar.is_number() { Some(scalar.text().into()) } else { scalar.exact_string() };
        let Some(exact) = exact else {
            // Many JSON parsers refuse a whole message for half a surrogate pair.
            self.cleaned = true;
            return Some(quote(&self.text(&scalar.string().unwrap_or_default())));
        };
        match self.text(&exact) {
            Cow::Owned(changed) => Some(quote(&changed)),
            Cow::Borrowed(_) => None,
        }
    }

    /// Whether JSON text is sure to need no change, judged without decoding it.
    pub(crate) fn is_plain(&self, json: &str) -> bool {
        only_short_escapes(json) && (!self.cleans || find_hidden(json).is_none()) && !self.masker.finds(json)
    }
}

/// Any other escape may spell a hidden character or part of a secret.
fn only_short_escapes(json: &str) -> bool {
    let bytes = json.as_bytes();
    // A fold with no early exit compiles to vector instructions. It errs only on an escaped backslash.
    let has_other = bytes
        .iter()
        .zip(bytes.get(1..).unwrap_or_default())
        .fold(false, |found, (byte, next)| found | ((*byte == b'\\') & is_other_escape(*next)));
    let mut escaped = None;
    !has_other
        || memchr::memchr_iter(b'\\', bytes).all(|at| {
            if escaped == Some(at) {
                return true;
            }
            escaped = Some(at + 1);
            bytes.get(at + 1).is_some_and(|next| !is_other_escape(*next))
        })
}

fn is_other_escape(byte: u8) -> bool {
    (byte == b'u') | (byte == b'/') | (byte == b'b') | (byte == b'f')
}
