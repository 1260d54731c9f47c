//! Reading a tree from the disk.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hostward_store::Keys;

use super::tree::{Node, Tree};
use crate::local::disk::{self, Kind, MAX_BYTES, MAX_ENTRIES};

/// An edit may leave more than it was allowed to replace.
const GROWTH: usize = 4;

impl Tree {
    /// Reads `roots`. A file that changed later than `until` is unknown.
    pub(super) fn read(keys: &Keys, project: &Path, roots: &[PathBuf], until: Option<SystemTime>) -> Self {
        let (mut tree, mut left) = (Self::default(), MAX_BYTES * GROWTH);
        for root in roots {
            let Ok(entries) = disk::list(&project.join(root), MAX_ENTRIES * GROWTH) else {
                tree.nodes.insert(root.clone(), Node::Unknown);
                continue;
            };
            for entry in entries {
                let name = entry.path.strip_prefix(project).unwrap_or(&entry.path);
                let (name, mode) = (PathBuf::from(&*name.to_string_lossy()), entry.mode);
                let node = match entry.kind {
                    Kind::Folder => Node::Folder { mode },
                    Kind::File if until.is_none_or(|until| entry.changed <= until) => disk::open(&entry.path)
                        .and_then(|file| disk::read(file, left))
                        .map_or(Node::Unknown, |content| {
                            let digest = keys.hash("file", &[&content]);
                            left -= content.len();
                            tree.contents.insert(name.clone(), content);
                            Node::File { mode, digest }
                        }),
                    _ => Node::Unknown,
                };
                tree.nodes.insert(name, node);
            }
        }
        tree
    }
}
