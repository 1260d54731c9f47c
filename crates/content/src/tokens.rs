//! Token counts. The table takes a few tenths of a second to load, so it loads on the first count.

use std::sync::OnceLock;

use tiktoken_rs::CoreBPE;

/// The tokenizer behind [`count`]. For models that use another, counts are estimates.
pub const TOKENIZER: &str = "o200k_base";

/// The most that the tokenizer sees at once. It slows down on one long word, and panics on a long run of spaces.
const MAX_SLICE_BYTES: usize = 4096;

static TABLE: OnceLock<&CoreBPE> = OnceLock::new();

/// How many tokens `text` costs. An unbroken run of over 4 KiB may be counted a token too high for each 4 KiB.
pub fn count(text: &str) -> usize {
    let tokenizer = TABLE.get_or_init(tiktoken_rs::o200k_base_singleton);
    slices(text).map(|slice| tokenizer.count_ordinary(slice)).sum()
}

/// Short pieces of `text` whose counts add up to its own.
pub fn slices(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let slice;
        (slice, text) = text.split_at(slice_end(text));
        Some(slice).filter(|slice| !slice.is_empty())
    })
}

/// Whether a count would not have to load the table first.
pub fn is_loaded() -> bool {
    TABLE.get().is_some()
}

/// Where the first slice ends: if possible after a word, where no token can span the cut.
fn slice_end(text: &str) -> usize {
    if text.len() <= MAX_SLICE_BYTES {
        return text.len();
    }
    let window = &text[..text.floor_char_boundary(MAX_SLICE_BYTES)];
    // An apostrophe can continue a word, as in "it's".
    let separators = window.rmatch_indices(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && c != '\'');
    separators
        .map(|(at, _)| at)
        .find(|&at| window[..at].ends_with(char::is_alphanumeric))
        .unwrap_or(window.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_count_as_the_whole_text_does() {
        let text = "It's 12345 o'clock, {\"key\":\"PAY-415\"}\n\n  Привет мир.  /a/b ".repeat(300);
        assert_eq!(count(&text), tiktoken_rs::o200k_base_singleton().count_ordinary(&text));
    }

    #[test]
    fn no_slice_is_empty_or_over_the_limit() {
        for unit in [" ", "a", "語", "a "] {
            assert!(
                (1..=MAX_SLICE_BYTES).contains(&slice_end(&unit.repeat(MAX_SLICE_BYTES + 1))),
                "{unit:?}"
            );
        }
    }
}
