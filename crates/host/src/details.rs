//! What the record keeps of whom or what a call reached, and of the question that a person was asked.

use hostward_content::{Masker, TargetKind};
use hostward_rules::Arguments;
use hostward_rules::config::ToolRule;
use hostward_rules::targets::Target;
use hostward_store::{Details, Record};
use serde_json::Value;

/// With these, one record's details stay within a few pages of the database.
const MAX_TARGETS: usize = 20;
const MAX_VALUE_BYTES: usize = 512;
const MAX_REASON_BYTES: usize = 2048;

/// A call's declared targets. A read usually has none, so the arguments that name a file, a ticket or a page stand
/// in. That is for people to read, and decides nothing.
pub(crate) fn of_call(rule: &ToolRule, arguments: &Arguments, masker: &Masker) -> Option<Box<Details>> {
    let declared = &rule.contract.targets;
    let kind = |name: &str, value: &Value| match declared.get(name) {
        Some(target) => Some(target.kind),
        None if declared.is_empty() => kind_by_name(name).filter(|_| is_short(value)),
        None => None,
    };
    let named = arguments.iter().filter_map(|(name, value)| Some((name, kind(name, value)?, value)));
    // Reading a target changes its text, after which a secret in it might no longer be found.
    let named = named.filter(|(_, _, value)| !masker.contains_secret(value));
    let mut targets =
        named.flat_map(|(name, kind, value)| Target::all_in(name, kind, Some(value))).peekable();
    targets.peek().is_some().then(|| Box::new(bounded(targets.map(stored))))
}

/// The files that an undo puts back.
pub(crate) fn of_paths(paths: impl Iterator<Item = String>) -> Box<Details> {
    Box::new(bounded(paths.map(|path| stored(Target::parse("path", TargetKind::Object, &path)))))
}

/// Notes the reason and the targets that a person is shown. If they are shown none, the call's own stay.
pub(crate) fn asked(record: &mut Record, reason: &str, targets: &[hostward_store::Target]) {
    let details = record.details.get_or_insert_default();
    if !targets.is_empty() {
        **details = bounded(targets.iter().cloned());
    }
    details.reason = Some(cut(reason, MAX_REASON_BYTES));
}

fn stored(Target { argument, kind, value, .. }: Target) -> hostward_store::Target {
    hostward_store::Target { argument, kind: kind.to_string(), value, origin: String::new() }
}

fn bounded(mut all: impl Iterator<Item = hostward_store::Target>) -> Details {
    let shortened = |target: hostward_store::Target| hostward_store::Target {
        argument: cut(&target.argument, MAX_VALUE_BYTES),
        value: match target.kind.as_str() {
            "url" | "link" => cut(&host_only(&target.value), MAX_VALUE_BYTES),
            _ => cut(&target.value, MAX_VALUE_BYTES),
        },
        ..target
    };
    let targets = all.by_ref().take(MAX_TARGETS).map(shortened).collect();
    Details { targets, more_targets: all.count(), reason: None }
}

/// A plain URL's target is its host already. Any other comes whole, perhaps with a password or a signed query.
fn host_only(url: &str) -> String {
    let (scheme, rest) = url.split_at(url.find("://").map_or(0, |at| at + 3));
    let (authority, after) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    if scheme.contains(['?', '#', '@']) {
        return "…".to_owned();
    }
    // A password can hold a slash, so an `@` further on leaves it open where the host begins.
    if after.contains('@') {
        return format!("{scheme}…");
    }
    let host = authority.rsplit_once('@').map_or(authority.to_owned(), |(_, host)| format!("…@{host}"));
    format!("{scheme}{host}{}", if after.is_empty() { "" } else { "/…" })
}

fn cut(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        text.to_owned()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(bytes)])
    }
}

/// Whether it could be a name or a list of names. An argument called `files` may hold their contents instead.
fn is_short(value: &Value) -> bool {
    match value {
        Value::String(text) => text.len() <= 8 * MAX_VALUE_BYTES && !text.contains('\n'),
        Value::Array(items) => items.iter().all(|item| !item.is_array() && is_short(item)),
        other => other.is_number(),
    }
}

/// By the last word of a name such as `file_path` or `issueKey`.
fn kind_by_name(name: &str) -> Option<TargetKind> {
    let start = name.rfind(|c: char| c == '_' || c == '-' || c.is_ascii_uppercase()).unwrap_or(0);
    let (before, word) = (&name[..start], name[start..].trim_start_matches(['_', '-']));
    let is = |words: &[&str]| words.iter().any(|known| known.eq_ignore_ascii_case(word));
    if is(&["url", "urls"]) {
        return Some(TargetKind::Url);
    }
    // An `api_key` is no ticket.
    let is_key = is(&["key"]) && ["", "issue", "issueIdOr", "project", "space"].contains(&before);
    let places =
        ["path", "paths", "file", "files", "filename", "folder", "directory", "owner", "repo", "branch"];
    let things = ["id", "ids", "number", "issue", "ticket", "channel", "table", "to"];
    (is_key || is(&places) || is(&things)).then_some(TargetKind::Object)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_that_is_not_plain_loses_its_login_path_and_query() {
        for (url, kept) in [
            ("example.com", "example.com"),
            ("postgres://ann:hunter2@db/x", "postgres://…@db/…"),
            ("https://ann:hun/ter2@db", "https://…"),
            ("ftp://example.com?sig=1", "ftp://example.com/…"),
            ("a?sig=1&to=https://b", "…"),
        ] {
            let details = bounded([stored(Target::parse("url", TargetKind::Url, url))].into_iter());
            assert_eq!(details.targets[0].value, kept);
        }
    }

    #[test]
    fn a_name_stands_for_a_target_by_its_last_word() {
        for name in ["path", "file_path", "filePath", "issue_key", "issueIdOrKey", "pull-number", "id", "url"]
        {
            assert!(kind_by_name(name).is_some(), "{name}");
        }
        for name in ["query", "limit", "api_key", "apiKey", "valid", "profile", "", "_", "é"] {
            assert!(kind_by_name(name).is_none(), "{name}");
        }
    }
}
