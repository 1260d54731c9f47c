//! Characters that a model reads and a person does not see.

use std::borrow::Cow;

/// Neutralises what could drive a terminal or hide a message, and leaves all other text byte for byte.
///
/// Complete terminal sequences, such as colours, are removed. Any other run of control, bidirectional or
/// smuggled characters becomes one U+FFFD. The result is borrowed exactly when nothing changed.
pub fn clean(text: &str) -> Cow<'_, str> {
    let mut cleaned = String::new();
    let mut run = String::new();
    let (mut copied, mut at) = (0, 0);
    while let Some(offset) = find_hidden(&text[at..]) {
        let start = at + offset;
        at = text.len() - take_run(&text[start..], &mut run).len();
        let kept = if is_ordinary(text[..start].chars().next_back(), &run) { &run } else { "\u{FFFD}" };
        if kept != &text[start..at] {
            cleaned.push_str(&text[copied..start]);
            cleaned.push_str(kept);
            copied = at;
        }
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(cleaned + &text[copied..]) }
}

/// Spells out every control and invisible character as `\u{…}`, for a terminal or a diff. Line feeds and tabs stay.
pub fn visible(text: &str) -> Cow<'_, str> {
    spell_out(text, |c| is_unseen(c) && !matches!(c, '\n' | '\t'))
}

/// Like [`visible`], for a table cell or a prompt: line feeds and tabs are spelled out too.
pub fn visible_line(text: &str) -> Cow<'_, str> {
    spell_out(text, is_unseen)
}

/// The offset of the first character that [`clean`] has to look at.
pub(crate) fn find_hidden(text: &str) -> Option<usize> {
    const BLOCK: usize = 64;
    let mut at = 0;
    while at < text.len() {
        let block = &text[at..text.ceil_char_boundary(at + BLOCK)];
        // A fold with no early exit compiles to vector instructions.
        if block.bytes().fold(false, |unusual, byte| unusual | !is_plain_ascii(byte))
            && let Some(offset) = block.find(|c| class(c).is_some())
        {
            return Some(at + offset);
        }
        at += block.len();
    }
    None
}

fn is_plain_ascii(byte: u8) -> bool {
    (b' '..=b'~').contains(&byte) | (byte == b'\n') | (byte == b'\r') | (byte == b'\t')
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    /// No ordinary text needs it.
    Forbidden,
    /// Scripts and emoji need one here and there; a run of them encodes data.
    Joiner,
    /// Chooses a form of the character before it, so one is enough.
    Selector,
}

fn class(c: char) -> Option<Class> {
    match c {
        ' '..='~' | '\t' | '\n' | '\r' | '\u{C}' => None,
        '\0'..='\u{9F}'
        | '\u{202A}'..='\u{202E}'
        | '\u{2065}'..='\u{206F}'
        | '\u{FFF9}'..='\u{FFFB}'
        | '\u{E0000}'..='\u{E00FF}'
        | '\u{E01F0}'..='\u{E0FFF}' => Some(Class::Forbidden),
        '\u{AD}'
        | '\u{34F}'
        | '\u{61C}'
        | '\u{115F}'..='\u{1160}'
        | '\u{17B4}'..='\u{17B5}'
        | '\u{180E}'
        | '\u{200B}'..='\u{200F}'
        | '\u{2060}'..='\u{2064}'
        | '\u{3164}'
        | '\u{FEFF}'
        | '\u{FFA0}'
        | '\u{1D173}'..='\u{1D17A}' => Some(Class::Joiner),
        '\u{180B}'..='\u{180F}' | '\u{FE00}'..='\u{FE0F}' | '\u{E0100}'..='\u{E01EF}' => {
            Some(Class::Selector)
        }
        _ => None,
    }
}

/// Moves the hidden characters at the start of `text` into `run`, less terminal sequences, and returns the rest.
fn take_run<'t>(mut text: &'t str, run: &mut String) -> &'t str {
    run.clear();
    while let Some(c) = text.chars().next().filter(|c| class(*c).is_some()) {
        text = after_terminal_sequence(text).unwrap_or_else(|| {
            run.push(c);
            &text[c.len_utf8()..]
        });
    }
    text
}

/// Skips one complete control sequence (CSI) or operating system command (OSC) of ECMA-48.
fn after_terminal_sequence(text: &str) -> Option<&str> {
    if let Some(rest) = text.strip_prefix("\u{1B}[") {
        return rest.trim_start_matches(|c| matches!(c, '0'..='?')).strip_prefix(|c| matches!(c, '@'..='~'));
    }
    let rest = text.strip_prefix("\u{1B}]")?.trim_start_matches(|c: char| !c.is_control());
    rest.strip_prefix('\u{7}').or_else(|| rest.strip_prefix("\u{1B}\\"))
}

/// Whether real text has this run of hidden characters after `base`.
fn is_ordinary(base: Option<char>, run: &str) -> bool {
    /// An emoji needs two in a row and Persian three.
    const LONGEST_RUN: usize = 3;
    let run = if base == Some('\u{1F3F4}') { after_flag_tags(run) } else { run };
    run.chars().enumerate().all(|(at, c)| match class(c) {
        Some(Class::Joiner) => at < LONGEST_RUN,
        // The supplementary selectors belong to ideographs. After a Latin letter each would hide a byte.
        Some(Class::Selector) => at == 0 && base.is_some_and(|base| c < '\u{E0100}' || is_ideograph(base)),
        _ => false,
    })
}

fn is_ideograph(c: char) -> bool {
    matches!(c, '\u{3005}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{3FFFF}')
}

/// Skips the tags of England, Scotland or Wales. Allowing any region code would let a row of flags spell words.
fn after_flag_tags(run: &str) -> &str {
    const FLAGS: [&str; 3] = [
        "\u{E0067}\u{E0062}\u{E0065}\u{E006E}\u{E0067}\u{E007F}",
        "\u{E0067}\u{E0062}\u{E0073}\u{E0063}\u{E0074}\u{E007F}",
        "\u{E0067}\u{E0062}\u{E0077}\u{E006C}\u{E0073}\u{E007F}",
    ];
    FLAGS.iter().find_map(|tags| run.strip_prefix(tags)).unwrap_or(run)
}

fn is_unseen(c: char) -> bool {
    c.is_control() || class(c).is_some() || matches!(c, '\u{2028}' | '\u{2029}')
}

fn spell_out(text: &str, unseen: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&unseen) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if unseen(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    Cow::Owned(shown)
}
