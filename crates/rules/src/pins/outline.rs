//! JSON as indented lines for a person to read. Nothing is left out, and no text can pass for structure.

use hostward_content::visible_line;
use serde_json::Value;

/// Bytes in a line that holds a whole object. A review is read more closely when it is short.
const MAX_FOLDED: usize = 120;

/// The lines for `value`. Every string is quoted, or has each of its lines behind a `|`.
pub(super) fn outline(value: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    write_body(value, "", &mut lines);
    lines
}

fn write_body(value: &Value, indent: &str, lines: &mut Vec<String>) {
    match value {
        Value::Object(members) => {
            members.iter().for_each(|(key, member)| write_member(&label(key), member, indent, lines));
        }
        Value::Array(items) => items.iter().for_each(|item| write_member("-", item, indent, lines)),
        Value::String(text) => {
            lines.extend(text.split('\n').map(|line| format!("{indent}| {}", visible_line(line))))
        }
        scalar => lines.push(format!("{indent}{scalar}")),
    }
}

fn write_member(label: &str, value: &Value, indent: &str, lines: &mut Vec<String>) {
    let one_line = match value {
        Value::Object(_) => indent.len() + label.len() + value.to_string().len() <= MAX_FOLDED,
        Value::Array(items) => !items.iter().any(|item| item.is_object() || item.is_array()),
        Value::String(text) => !text.contains('\n'),
        _ => true,
    };
    if one_line {
        lines.push(format!("{indent}{label} {}", visible_line(&value.to_string())));
    } else {
        lines.push(format!("{indent}{label}"));
        write_body(value, &format!("{indent}  "), lines);
    }
}

fn label(key: &str) -> String {
    let bare = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "_-$./".contains(c));
    if bare { format!("{key}:") } else { format!("{}:", visible_line(&Value::from(key).to_string())) }
}
