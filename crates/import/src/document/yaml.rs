//! No YAML library edits in place, so entries are cut and added by their indentation. That is right for block
//! mappings; the caller parses the result again and refuses it in every other case.

use std::ops::Range;

use serde_json::Value;

use super::{Action, Edit};

pub(super) fn parse(text: &str) -> Result<Value, String> {
    let mut options = serde_saphyr::Options::default();
    // Goose reads YAML 1.2, in which `no` and `on` are strings.
    options.strict_booleans = true;
    options.with_snippet = false;
    serde_saphyr::from_str_with_options(text, options)
        .map_err(|error| format!("it is not valid YAML ({error})"))
}

pub(super) fn edit(text: &str, edits: &[Edit]) -> Option<String> {
    let mut lines: Vec<String> = text.split_terminator('\n').map(str::to_owned).collect();
    for Edit { table, key, action } in edits {
        let mut body = 0..lines.len();
        for key in table {
            let entry = find(&lines, body, key)?;
            body = entry.start + 1..entry.end;
        }
        let indent = lines[body.clone()].iter().find_map(|line| indentation(line))?;
        let old = find(&lines, body.clone(), key);
        let (old, new) = match action {
            Action::Set(value) => (old.unwrap_or(body.end..body.end), entry(key, value, indent)?),
            Action::Remove => (old?, Vec::new()),
            Action::Push(_) | Action::Append(_) | Action::Pull(_) | Action::PullInner(..) => return None,
        };
        lines.splice(old, new);
    }
    Some(lines.join("\n") + if text.ends_with('\n') { "\n" } else { "" })
}

/// The lines of the entry `key` in the mapping that fills `body`, without the comments that follow it.
fn find(lines: &[String], body: Range<usize>, key: &str) -> Option<Range<usize>> {
    let mut content = body.filter_map(|index| Some((index, indentation(&lines[index])?))).peekable();
    let level = content.peek()?.1;
    let (start, _) = content.find(|&(index, indent)| indent == level && has_key(&lines[index], key))?;
    let last = content.take_while(|&(_, indent)| indent > level).last();
    Some(start..last.map_or(start, |(index, _)| index) + 1)
}

/// `None` for a line that is blank or a comment.
fn indentation(line: &str) -> Option<usize> {
    let content = line.trim_start();
    (!content.is_empty() && !content.starts_with('#')).then_some(line.len() - content.len())
}

fn has_key(line: &str, key: &str) -> bool {
    let rest = |quote: &str| line.trim_start().strip_prefix(quote)?.strip_prefix(key)?.strip_prefix(quote);
    ["", "\"", "'"].into_iter().filter_map(rest).any(|rest| rest.trim_start().starts_with(':'))
}

/// JSON is YAML, which settles how each value is quoted.
fn entry(key: &str, value: &Value, indent: usize) -> Option<Vec<String>> {
    let margin = " ".repeat(indent);
    let members = value.as_object()?.iter().map(|(key, value)| format!("{margin}{margin}{key}: {value}"));
    let is_plain = key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    let key = if is_plain { key.to_owned() } else { Value::from(key).to_string() };
    Some(std::iter::once(format!("{margin}{key}:")).chain(members).collect())
}
