//! A project's files: git's config, and the copies that `undo` keeps.

#[path = "../../../crates/host/src/undo/diff.rs"]
mod diff;
#[path = "../../../crates/host/src/local/git_config.rs"]
mod git_config;
#[expect(dead_code, reason = "only its format is used")]
#[path = "../../../crates/host/src/undo/tree.rs"]
mod tree;

use std::path::PathBuf;

use self::tree::{Node, Tree};
use crate::assert_inert;

/// Nothing earlier in a config hides `core.hooksPath`, and any text is read back from its quoted and continued form.
pub fn gitconfig(input: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(input) else { return false };
    let escape = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    let (start, end) = text.split_at(text.floor_char_boundary(text.len() / 2));
    let setting = format!("[Core] HooksPath = \"{}\\\n{}\" ; ]", escape(start), escape(end));
    let entries = git_config::entries(&format!("{text}\n\n[a \"{}\"]{setting}", escape(text)));
    assert_eq!(entries.last().unwrap(), &("core.hookspath".to_owned(), text.to_owned()));
    entries.len() > 1
}

/// Any file comes back from its copy under any name, and no name spells a line of the diff. A copy that is cut short
/// is refused. The input is a name, then the content, which is also tried as a copy.
pub fn undo(input: &[u8]) -> bool {
    let Some(end) = input.iter().position(|byte| *byte == 0) else { return false };
    let (name, content) = (PathBuf::from(&*String::from_utf8_lossy(&input[..end])), &input[end + 1..]);
    if let Some(other) = Tree::decode(content) {
        assert!(Tree::decode(&other.encode(usize::MAX)).unwrap().contents == other.contents);
    }
    let mut tree = Tree::default();
    let file = Node::File { mode: 0o644, digest: serde_json::from_value("00".repeat(32).into()).unwrap() };
    tree.nodes.insert(name.clone(), file);
    tree.contents.insert(name.clone(), content.to_vec());
    let copy = tree.encode(content.len());
    let read = Tree::decode(&copy).unwrap();
    assert!(read.differences(&tree).is_empty() && read.contents == tree.contents);
    assert!(Tree::decode(&copy[..copy.len() - 1]).is_none());
    let diff = diff::of(&name, &Tree::default(), &read);
    let lines: Vec<_> = diff.splitn(3, '\n').collect();
    assert_inert(lines[1]);
    assert!(lines[2].starts_with("@@") || lines[2].starts_with("was nothing"), "{diff:?}");
    true
}
