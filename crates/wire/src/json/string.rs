//! Strings in JSON text. They are most of a large message, so these loops take many bytes at a step.

use std::borrow::Cow;

/// Checks the string whose opening quote is before `at`. Gives the index after its closing quote, and whether it
/// has an escape.
#[inline(always)]
pub(super) fn check_string(bytes: &[u8], mut at: usize) -> Option<(usize, bool)> {
    let mut has_escape = false;
    loop {
        at = next_special(bytes, at);
        match bytes.get(at..)? {
            [b'"', ..] => return Some((at + 1, has_escape)),
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => at += 2,
            [b'\\', b'u', digits @ ..] if digits.get(..4)?.iter().all(u8::is_ascii_hexdigit) => at += 6,
            _ => return None,
        }
        if has_escape {
            at = past_common_escapes(bytes, at);
        }
        has_escape = true;
    }
}

/// The index of the next quote, backslash or control character, or else the length.
#[inline(always)]
fn next_special(bytes: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    while let Some(word) = bytes[at..].first_chunk().copied().map(u64::from_le_bytes) {
        // The first byte that is less than `bound` is the first to gain its top bit by a borrow.
        let below = |word: u64, bound: u64| word.wrapping_sub(ONES * bound) & !word & (ONES << 7);
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        match equal(b'"') | equal(b'\\') | below(word, 0x20) {
            0 => at += 8,
            marks => return at + marks.trailing_zeros() as usize / 8,
        }
    }
    at + bytes[at..].iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..b' ')).count()
}

/// Code, or JSON inside a string, has an escape every few bytes. This skips the blocks that have only `\"`, `\n`
/// and `\t`, and never stops inside an escape.
fn past_common_escapes(bytes: &[u8], mut at: usize) -> usize {
    const BLOCK: usize = 32;
    let is_common = |block: &[u8; BLOCK + 1]| {
        // A fold with no early exit compiles to vector instructions.
        (0..BLOCK).fold(block[0] != b'"', |is_common, i| {
            let (escapes, next) = (block[i] == b'\\', block[i + 1]);
            let is_letter = (next == b'n') | (next == b't');
            is_common & (block[i] >= b' ') & ((escapes == (next == b'"')) | is_letter)
        })
    };
    while let Some(block) = bytes[at..].first_chunk().filter(|block| is_common(block)) {
        at += BLOCK + usize::from(block[BLOCK - 1] == b'\\');
    }
    at
}

/// The value of a valid string, given what is between its quotes. Half a surrogate pair, which JavaScript leaves
/// when it cuts a string, has none: `Err` holds the text with U+FFFD for each.
pub fn unescape(inside: &str) -> Result<Cow<'_, str>, String> {
    let bytes = inside.as_bytes();
    let mut at = next_special(bytes, 0);
    if at == bytes.len() {
        return Ok(Cow::Borrowed(inside));
    }
    let (mut text, mut copied, mut is_exact) = (String::with_capacity(inside.len()), 0, true);
    while let Some(&letter) = bytes.get(at + 1) {
        text.push_str(&inside[copied..at]);
        copied = at + 2;
        match letter {
            b'"' | b'\\' | b'/' => copied -= 1,
            b'b' => text.push('\u{8}'),
            b'f' => text.push('\u{c}'),
            b'n' => text.push('\n'),
            b'r' => text.push('\r'),
            b't' => text.push('\t'),
            _ => {
                let units = [at, at + 6].into_iter().map_while(|at| utf16_unit(inside, at));
                let character = char::decode_utf16(units).next().and_then(Result::ok);
                is_exact &= character.is_some();
                let character = character.unwrap_or(char::REPLACEMENT_CHARACTER);
                text.push(character);
                copied = inside.ceil_char_boundary(at + 6 * character.len_utf16());
            }
        }
        at = next_special(bytes, copied.max(at + 2));
    }
    text.push_str(&inside[copied..]);
    if is_exact { Ok(Cow::Owned(text)) } else { Err(text) }
}

/// JSON text with U+FFFD for each half of a surrogate pair.
pub fn well_formed(json: &str) -> Cow<'_, str> {
    let (mut repaired, mut next) = (Cow::Borrowed(json), 0);
    for at in memchr::memchr_iter(b'\\', json.as_bytes()) {
        if at < next {
            continue;
        }
        next = at + 2;
        match utf16_unit(json, at) {
            Some(0xd800..0xdc00) if matches!(utf16_unit(json, at + 6), Some(0xdc00..0xe000)) => {
                next = at + 12
            }
            Some(0xd800..0xe000) => repaired.to_mut().replace_range(at + 2..at + 6, "fffd"),
            _ => {}
        }
    }
    repaired
}

fn utf16_unit(json: &str, at: usize) -> Option<u16> {
    u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok()
}

/// The index after the quote that closes a string, which is not checked.
/// `at` is the index after the quote that opens it.
#[inline]
pub fn string_end(bytes: &[u8], mut at: usize) -> usize {
    while let Some(offset) = next_quote(&bytes[at..]) {
        let quote = at + offset;
        if bytes[..quote].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 0 {
            return quote + 1;
        }
        at = past_escaped_quotes(bytes, quote + 1);
    }
    bytes.len()
}

/// Most strings end sooner than a vector search can start, so the first 16 bytes are searched as one number.
#[inline]
fn next_quote(bytes: &[u8]) -> Option<usize> {
    const ONES: u128 = u128::from_le_bytes([1; 16]);
    let near = bytes.first_chunk().and_then(|head| {
        // A quote becomes a zero byte, and the first zero byte is the first to gain its top bit by a borrow.
        let zeroed = u128::from_le_bytes(*head) ^ u128::from_le_bytes([b'"'; 16]);
        let marks = zeroed.wrapping_sub(ONES) & !zeroed & (ONES << 7);
        (marks != 0).then_some(marks.trailing_zeros() as usize / 8)
    });
    near.or_else(|| memchr::memchr(b'"', bytes))
}

/// JSON inside a string has a quote every few bytes. This skips the blocks in which each follows a lone backslash.
fn past_escaped_quotes(bytes: &[u8], mut at: usize) -> usize {
    const BLOCK: usize = 64;
    let may_close = |block: &[u8; BLOCK + 2]| {
        // A fold with no early exit compiles to vector instructions.
        (0..BLOCK).fold(false, |found, i| {
            found | ((block[i + 2] == b'"') & ((block[i + 1] != b'\\') | (block[i] == b'\\')))
        })
    };
    while bytes[at - 2..].first_chunk().is_some_and(|block| !may_close(block)) {
        at += BLOCK;
    }
    at
}
