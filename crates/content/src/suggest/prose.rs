//! A first `extract` for a tool that answers in prose.

use indexmap::IndexMap;

const MAX_GROUPS: usize = 12;

/// A group for each line in the first run of `Label: value` lines, else one record for each line.
pub(super) fn extract_line(text: &str) -> String {
    let mut groups = IndexMap::new();
    let labels = text.lines().map(label).skip_while(Option::is_none).map_while(|label| label);
    for label in labels.take(MAX_GROUPS) {
        let group = label.to_ascii_lowercase().replace([' ', '-'], "_");
        if groups.contains_key(&group) {
            break;
        }
        groups.insert(group, label);
    }
    if groups.is_empty() {
        return "extract = '(?m)^(?<line>.+)$'".to_owned();
    }
    let lines: Vec<String> =
        groups.iter().map(|(group, label)| format!("{label}: +(?<{group}>.*)")).collect();
    format!("extract = '(?m)^{}'", lines.join(r"\r?\n"))
}

/// A label has nothing that a regular expression or TOML would need escaped.
fn label(line: &str) -> Option<&str> {
    line.split_once(": ").map(|(label, _)| label).filter(|label| {
        label.len() <= 24
            && label.starts_with(|c: char| c.is_ascii_alphabetic())
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b' ' | b'_' | b'-'))
    })
}
