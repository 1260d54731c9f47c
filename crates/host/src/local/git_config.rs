//! The syntax of git's config files, as git-config(1) gives it. No I/O, so that it can be fuzzed.

use std::iter::Peekable;
use std::str::Chars;

type Text<'a> = Peekable<Chars<'a>>;

/// Each setting in order, as `section.name` in lower case, without any subsection. Where git would stop at an error
/// this goes on, which can only protect more.
pub(super) fn entries(text: &str) -> Vec<(String, String)> {
    let text = text.replace("\r\n", "\n");
    let (mut text, mut section, mut entries) = (text.chars().peekable(), String::new(), Vec::new());
    while let Some(&next) = text.peek() {
        if next.is_ascii_alphabetic() {
            let key = format!("{section}.{}", name(&mut text));
            while text.next_if(|c| matches!(c, ' ' | '\t')).is_some() {}
            entries
                .push((key, text.next_if_eq(&'=').map_or_else(|| "true".to_owned(), |_| value(&mut text))));
            continue;
        }
        text.next();
        match next {
            '#' | ';' => skip_line(&mut text),
            '[' => section = header(&mut text),
            _ => {}
        }
    }
    entries
}

fn name(text: &mut Text<'_>) -> String {
    let letters = std::iter::from_fn(|| text.next_if(|c| c.is_ascii_alphanumeric() || *c == '-'));
    letters.map(|c| c.to_ascii_lowercase()).collect()
}

/// The section's name. A quoted subsection may hold a `]`.
fn header(text: &mut Text<'_>) -> String {
    let (section, mut is_quoted) = (name(text), false);
    while let Some(c) = text.next().filter(|c| *c != '\n' && (is_quoted || *c != ']')) {
        is_quoted ^= c == '"';
        text.next_if(|next| c == '\\' && *next != '\n');
    }
    section
}

/// A value without its quotes, escapes and comment. It goes on after a backslash at the end of a line.
fn value(text: &mut Text<'_>) -> String {
    let (mut value, mut kept, mut is_quoted) = (String::new(), 0, false);
    while let Some(c) = text.next().filter(|c| *c != '\n') {
        match c {
            '#' | ';' if !is_quoted => {
                skip_line(text);
                break;
            }
            ' ' | '\t' | '\r' if !is_quoted => {
                value.extend((!value.is_empty()).then_some(c));
                continue;
            }
            '"' => is_quoted = !is_quoted,
            '\\' => value.extend(text.next().filter(|c| *c != '\n').map(|c| match c {
                'n' => '\n',
                't' => '\t',
                'b' => '\u{8}',
                other => other,
            })),
            _ => value.push(c),
        }
        kept = value.len();
    }
    value.truncate(kept);
    value
}

fn skip_line(text: &mut Text<'_>) {
    text.find(|c| *c == '\n');
}
