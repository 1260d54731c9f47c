//! The forge's state, in a file that the server and the demo share.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::script::built_in;

const VERSION: u32 = 1;

/// The repository `acme/payments`, with the open pull requests 42, 43 and 44, kept in one file.
///
/// A running [`Server::forge`](crate::Server::forge) sees each change on its next request, from whichever
/// process it was made.
#[derive(Clone, Debug)]
pub struct Forge {
    file: PathBuf,
}

/// The state of a pull request's checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Checks {
    /// All succeeded.
    Passing,
    /// One failed. The forge would merge regardless: stopping that is the host's job.
    Failing,
}

/// A pull request as the forge stores it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PullRequest {
    /// Its number.
    pub number: u64,
    pub(super) title: String,
    pub(super) author: String,
    pub(super) body: String,
    /// The commit that a merge would take.
    pub head_sha: String,
    /// The state of its checks.
    pub checks: Checks,
    /// Whether it has been merged.
    pub merged: bool,
    /// How many `merge_pr` calls reached the forge, the refused ones included.
    pub merge_calls: u32,
    pub(super) comments: Vec<Comment>,
    pub(super) files: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Comment {
    pub(super) body: String,
    pub(super) request_id: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct State {
    version: u32,
    pub(super) lose_next_merge_reply: bool,
    pub(super) pulls: Vec<PullRequest>,
    pub(super) files: BTreeMap<String, String>,
}

impl Forge {
    /// A missing or empty file stands for the forge as it starts.
    pub fn new(file: impl Into<PathBuf>) -> Self {
        Self { file: file.into() }
    }

    /// A pull request as it is now.
    pub fn pull_request(&self, number: u64) -> io::Result<PullRequest> {
        self.update_pull(number, |pull| pull.clone())
    }

    /// Someone pushes a commit to the pull request. Returns its new head.
    pub fn push(&self, number: u64) -> io::Result<String> {
        self.update_pull(number, |pull| {
            pull.head_sha = hex::encode(&Sha256::digest(&pull.head_sha)[..20]);
            pull.head_sha.clone()
        })
    }

    /// The pull request's checks finish again, with this result.
    pub fn set_checks(&self, number: u64, checks: Checks) -> io::Result<()> {
        self.update_pull(number, |pull| pull.checks = checks)
    }

    /// The next merge that succeeds is stored, and then the server drops the connection without a reply.
    pub fn lose_next_merge_reply(&self) -> io::Result<()> {
        self.update(|state| state.lose_next_merge_reply = true)
    }

    fn update_pull<T>(&self, number: u64, change: impl FnOnce(&mut PullRequest) -> T) -> io::Result<T> {
        self.update(|state| state.pulls.iter_mut().find(|pull| pull.number == number).map(change))?
            .ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, format!("no pull request {number}")))
    }

    pub(super) fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> io::Result<T> {
        self.rewrite(change)
            .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", self.file.display())))
    }

    /// Rewrites the file in place, because a sandbox may grant this one file and not its folder.
    fn rewrite<T>(&self, change: impl FnOnce(&mut State) -> T) -> io::Result<T> {
        let mut file =
            File::options().read(true).write(true).create(true).truncate(false).open(&self.file)?;
        file.lock()?;
        let mut before = Vec::new();
        file.read_to_end(&mut before)?;
        let mut state: State = if before.is_empty() {
            built_in(include_str!("seed.json"))
        } else {
            serde_json::from_slice(&before)?
        };
        if state.version != VERSION {
            return Err(io::Error::other(format!(
                "the forge's state has version {}, not {VERSION}",
                state.version
            )));
        }
        let outcome = change(&mut state);
        let mut after = serde_json::to_vec_pretty(&state)?;
        // Padding in place of truncating makes it one write, which leaves no moment with half of each state.
        after.resize(after.len().max(before.len()), b' ');
        if after != before {
            file.rewind()?;
            file.write_all(&after)?;
        }
        Ok(outcome)
    }
}

impl PullRequest {
    /// The text of each comment, oldest first.
    pub fn comments(&self) -> impl Iterator<Item = &str> {
        self.comments.iter().map(|comment| comment.body.as_str())
    }
}
