//! Files and folders as they were at one moment. No I/O, so that it can be fuzzed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use hostward_store::Digest;
use serde::{Deserialize, Serialize};

/// The first byte of an encoded tree.
const FORMAT: u8 = 1;

/// What is at and below some paths, by path within the project.
#[derive(Default)]
pub(super) struct Tree {
    pub(super) nodes: BTreeMap<PathBuf, Node>,
    /// A file's is missing if there was no room for it.
    pub(super) contents: BTreeMap<PathBuf, Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Node {
    File {
        mode: u32,
        digest: Digest,
    },
    Folder {
        mode: u32,
    },
    /// It could not be read, or someone else has changed it. Undoing never touches it.
    Unknown,
}

#[derive(Serialize, Deserialize)]
struct Header {
    nodes: BTreeMap<PathBuf, Node>,
    /// The contents that follow, in order.
    sizes: Vec<(PathBuf, usize)>,
}

impl Tree {
    pub(super) fn is_whole(&self) -> bool {
        self.nodes.values().all(|node| *node != Node::Unknown)
    }

    /// What is at and below `root`, by path from there.
    pub(super) fn below<'a>(&'a self, root: &'a Path) -> impl Iterator<Item = (&'a Path, &'a Node)> {
        let from_root = self.nodes.range(root.to_owned()..);
        from_root.map_while(move |(path, node)| Some((path.strip_prefix(root).ok()?, node)))
    }

    /// The paths at which `other` differs, each folder before its contents.
    pub(super) fn differences<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a Path> {
        let paths = self.nodes.keys().chain(other.nodes.keys());
        paths.filter(|path| self.nodes.get(*path) != other.nodes.get(*path)).map(PathBuf::as_path).collect()
    }

    /// As bytes, with as many of the contents as fit in `room`.
    pub(super) fn encode(&self, mut room: usize) -> Vec<u8> {
        let fits = |(_, content): &(&PathBuf, &Vec<u8>)| {
            room.checked_sub(content.len()).map(|left| room = left).is_some()
        };
        let kept: Vec<_> = self.contents.iter().filter(fits).collect();
        let sizes = kept.iter().map(|(path, content)| ((*path).clone(), content.len())).collect();
        let header = serde_json::to_vec(&Header { nodes: self.nodes.clone(), sizes }).unwrap_or_default();
        let parts =
            [&[FORMAT][..], &header, b"\n"].into_iter().chain(kept.iter().map(|(_, it)| it.as_slice()));
        parts.collect::<Vec<_>>().concat()
    }

    pub(super) fn decode(bytes: &[u8]) -> Option<Self> {
        let bytes = bytes.strip_prefix(&[FORMAT])?;
        let (header, rest) = bytes.split_at(bytes.iter().position(|byte| *byte == b'\n')?);
        let (Header { nodes, sizes }, mut rest) = (serde_json::from_slice(header).ok()?, rest.get(1..)?);
        let contents = sizes.into_iter().map(|(path, size)| Some((path, rest.split_off(..size)?.to_vec())));
        Some(Self { nodes, contents: contents.collect::<Option<_>>()? })
    }
}
