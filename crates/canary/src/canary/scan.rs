//! Finds markers in a transcript of any format.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use regex::bytes::{Captures, Regex};

use super::{Channel, channels};

/// The channels whose markers are in `bytes`, in the order of [`channels`].
///
/// The bytes need not be JSON or UTF-8. A marker is found in UTF-16, in upper case, behind JSON escapes of
/// any depth, across a line break, and anywhere inside one or two layers of Base64. It is not found in
/// compressed data, or when streaming cut it into several messages. Time is linear in the input.
pub fn scan(bytes: &[u8]) -> Vec<&'static Channel> {
    let finder = &*FINDER;
    // The markers are ASCII, which UTF-16 only pads with zero bytes.
    let narrow: Vec<u8> = bytes.iter().copied().filter(|byte| *byte != 0).collect();
    let plain = finder.escapes.replace_all(&narrow, |escape: &Captures| {
        escape.get(1).and_then(|digits| hex::decode(digits.as_bytes()).ok()).unwrap_or_default()
    });
    let found: BTreeSet<usize> = finder
        .spellings
        .find_overlapping_iter(&*plain)
        .map(|hit| finder.channel_of[hit.pattern().as_usize()])
        .collect();
    found.into_iter().map(|index| &channels()[index]).collect()
}

struct Finder {
    escapes: Regex,
    spellings: AhoCorasick,
    channel_of: Vec<usize>,
}

#[expect(clippy::expect_used, reason = "the patterns are fixed at build time")]
static FINDER: LazyLock<Finder> = LazyLock::new(|| {
    let (channel_of, patterns): (Vec<usize>, Vec<String>) = channels()
        .iter()
        .enumerate()
        .flat_map(|(index, channel)| spellings(&channel.marker).into_iter().map(move |it| (index, it)))
        .unzip();
    let escapes = Regex::new(r"\\+u00([0-9a-fA-F]{2})|\\+[nr]|[\r\n]").expect("a valid pattern");
    Finder { escapes, spellings: AhoCorasick::new(patterns).expect("few enough patterns"), channel_of }
});

fn spellings(marker: &str) -> Vec<String> {
    let once = in_base64(marker);
    let twice: Vec<String> = once.iter().flat_map(|it| in_base64(it)).collect();
    [marker.to_owned(), marker.to_uppercase()].into_iter().chain(once).chain(twice).collect()
}

/// The digits that `text` alone decides, for each of the three places where it can start in a Base64
/// group. Letters and digits never encode to the two digits in which the URL-safe alphabet differs.
fn in_base64(text: &str) -> [String; 3] {
    [0_usize, 1, 2].map(|offset| {
        let encoded = STANDARD_NO_PAD.encode(" ".repeat(offset) + text);
        encoded[(offset * 8).div_ceil(6)..(offset + text.len()) * 8 / 6].to_owned()
    })
}
