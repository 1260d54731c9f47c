//! Links in text that is about to be sent. Whoever opens or previews one sends its path to its host.
//!
//! Nobody knows which program will show the text, so each finder here stands for one family of them, and runs over
//! each way of decoding the text. A link counts if any of them finds it.

mod bare;
mod css;
mod decode;
mod enclosed;
mod endings;
mod found;
mod headers;
mod html;
mod markup;
mod running;
mod wiki;

use std::collections::HashSet;

use hostward_content::TargetKind;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use self::found::{Found, Link};
use super::host::web_port;
use super::{Form, Target};
use crate::constraints::elements;

/// The distinct links anywhere in `value`, object keys included. A `mailto:` link or a recipient in a header line is
/// a `party`, and any other a `url`.
pub fn links(argument: &str, value: &Value) -> Vec<Target> {
    let mut scanner = Scanner::default();
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) => scanner.scan(text),
            Value::Array(values) => pending.extend(values),
            Value::Object(members) => {
                members.keys().for_each(|key| scanner.scan(key));
                pending.extend(members.values());
            }
            _ => {}
        }
    }
    scanner.into_targets(argument)
}

/// The links inside the URLs of a `url` target, to which its host may redirect.
pub fn links_in_urls(argument: &str, value: &Value) -> Vec<Target> {
    let mut scanner = Scanner::default();
    for url in elements(Some(value)).iter().filter_map(Value::as_str) {
        let (url, fragment) = url.split_once('#').unwrap_or((url, ""));
        let (url, query) = url.split_once('?').unwrap_or((url, ""));
        let after_scheme = url.split_once("://").filter(|(scheme, _)| web_port(scheme).is_some());
        let path = after_scheme.map_or(url, |(_, rest)| rest).trim_start_matches(|c| c != '/');
        for parameter in query.split('&') {
            scanner.scan(&percent_decode_str(parameter).decode_utf8_lossy());
        }
        // These are full of file names, so only a link that announces itself counts.
        for part in fragment.split('&').chain([path]).filter(|part| !is_plain_path(part)) {
            let part = percent_decode_str(part).decode_utf8_lossy();
            scanner.found.begin(&part);
            running::scan(&part, &mut scanner.found);
        }
    }
    scanner.into_targets(argument)
}

#[derive(Default)]
struct Scanner {
    found: Found,
    /// What was scanned for words, since the readings of a text share nearly all of it.
    lines: HashSet<String>,
    words: HashSet<String>,
}

impl Scanner {
    fn scan(&mut self, text: &str) {
        // This spares compiling the finders' patterns, which would be a third of a hook's time.
        if is_plain(text) {
            return;
        }
        for reading in decode::readings(text) {
            headers::scan(&reading, &mut self.found);
            html::scan(&reading, &mut self.found);
            if let Some(shown) = markup::scan(&reading, &mut self.found) {
                html::scan(&shown, &mut self.found);
                self.scan_text(&shown);
            }
            self.scan_text(&reading);
            decode::within_delimiters(&reading).iter().for_each(|delimited| self.scan_text(delimited));
        }
    }

    fn scan_text(&mut self, text: &str) {
        enclosed::scan(text, &mut self.found);
        wiki::scan(text, &mut self.found);
        let is_new =
            |seen: &mut HashSet<String>, part: &str| !seen.contains(part) && seen.insert(part.to_owned());
        let lines = text.split('\n').filter(|line| is_new(&mut self.lines, line));
        let words = lines.flat_map(|line| line.split([' ', '\t', '\r']));
        let words = words.filter(|word| could_hold_a_link(word) && is_new(&mut self.words, word));
        let words = words.collect::<Vec<_>>().join("\n");
        self.scan_words(&words);
        for decoded in decode::as_hosts(&words) {
            let changed: Vec<_> = decoded.split('\n').filter(|word| !self.words.contains(*word)).collect();
            changed.iter().for_each(|word| enclosed::scan(word, &mut self.found));
            self.scan_words(&changed.join("\n"));
        }
    }

    /// Neither of these finders looks past a space.
    fn scan_words(&mut self, words: &str) {
        self.found.begin(words);
        running::scan(words, &mut self.found);
        bare::scan(words, &mut self.found);
    }

    fn into_targets(self, argument: &str) -> Vec<Target> {
        let target = |link| match link {
            Link::Web(host) => Target::new(argument, TargetKind::Url, host.to_string(), Form::Host(host)),
            Link::Party(party) => Target::parse(argument, TargetKind::Party, &party),
            Link::Unclear(excerpt) => Target::new(argument, TargetKind::Url, excerpt, Form::Unclear),
        };
        self.found.into_links().map(|link| Target { is_link: true, ..target(link) }).collect()
    }
}

/// Whether it has only characters of which no link and no escape can be made.
fn is_plain(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" _-+=".contains(&byte))
}

fn is_plain_path(path: &str) -> bool {
    !path.contains("//") && path.split('/').all(is_plain)
}

/// A link has a dot, a colon or a slash before its end, unless an escape or another script stands for that.
fn could_hold_a_link(word: &str) -> bool {
    let before_end = &word.as_bytes()[..word.len().saturating_sub(1)];
    before_end.iter().any(|byte| matches!(byte, b'.' | b':' | b'/' | b'\\' | b'%' | 0x80..))
}

#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests run them")]
fn regex(pattern: &str) -> regex::Regex {
    regex::Regex::new(pattern).expect("a valid pattern")
}

fn is_slash(c: char) -> bool {
    matches!(c, '/' | '\\')
}

fn is_scheme_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '+' | '-' | '.')
}

/// Whether a browser finds a host after this scheme however many slashes follow it, even none.
fn needs_no_slashes(scheme: &str) -> bool {
    ["http", "https", "ftp", "ws", "wss"].iter().any(|special| scheme.eq_ignore_ascii_case(special))
}
