//! The edits that `local` tools made: listing them, showing them, and putting their files back. All of it goes through
//! [`Operator`]. Paths and diffs are other people's text.

pub(crate) mod copy;
mod diff;
mod restore;
mod scan;
mod tree;

use std::path::{Path, PathBuf};
use std::time::Duration;

use hostward_store::{Record, StoredEdit, Time};
use serde::{Deserialize, Serialize};

use self::copy::{Origin, Summary, Turn};
use crate::{Actor, Error, Operator, details};

/// How long an undo waits for an edit that is running.
const PATIENCE: Duration = Duration::from_secs(30);

/// One call's changes to a project's files.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Edit {
    /// Its id.
    pub id: String,
    /// When it began.
    pub time: Time,
    /// When its copies are removed.
    pub expires: Time,
    /// The project's real path.
    pub project: PathBuf,
    /// The server, as configured. It is empty if an undo made this edit.
    pub server: String,
    /// The tool.
    pub tool: String,
    /// The call's id in the record.
    pub call: String,
    /// Whether a person approved the call.
    pub asked: bool,
    /// Whether the call is still running, or was cut short.
    pub interrupted: bool,
    /// What it changed. Until an interrupted one has been looked at, these are the paths that it named.
    pub changes: Vec<Change>,
    /// The size of its copies, which bounds the work for its diff.
    #[serde(skip)]
    pub bytes: usize,
    /// The same changes as a person would name them, if they are one move.
    #[serde(skip)]
    pub moved: Option<Move>,
}

/// A file or folder that is now at another path within the project, and is otherwise as it was.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move {
    /// Where it was.
    pub from: PathBuf,
    /// Where it is.
    pub to: PathBuf,
    /// Whether it took the place of something.
    pub replaced: bool,
}

/// One file or folder in an edit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// Its path within the project.
    pub path: PathBuf,
    /// What became of it. A move removes one path and adds another.
    pub kind: ChangeKind,
}

/// What an edit did to one path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// It was made.
    Added,
    /// Its content, permissions or kind changed.
    Changed,
    /// It was removed.
    Removed,
}

/// Which edits to take.
#[derive(Debug, Clone, Copy, Default)]
pub struct Selection<'a> {
    /// Only those of projects that hold this real path, or lie below it.
    pub folder: Option<&'a Path>,
    /// Only those that a tool made from this moment on.
    pub since: Option<Time>,
}

/// What came of undoing one edit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case", tag = "outcome")]
pub enum Undone {
    /// Its files are as they were before it.
    Restored {
        /// For an interrupted edit, the id of a new edit that holds what was replaced, in case some of it was a person's.
        replaced: Option<String>,
    },
    /// Nothing was touched.
    Refused {
        /// The paths within the project that are no longer as the edit left them.
        changed: Vec<PathBuf>,
        /// The ids of later edits of those paths, newest first, which is the order to undo them in.
        later: Vec<String>,
    },
}

impl Operator {
    /// The edits that can be undone, newest first. That is the order in which to undo several.
    pub async fn edits(&self, selection: Selection<'_>) -> Result<Vec<Edit>, Error> {
        let mut edits = self.0.edits().await?.iter().map(Edit::of).collect::<Result<Vec<_>, _>>()?;
        edits.retain(|edit| {
            selection.folder.is_none_or(|it| it.starts_with(&edit.project) || edit.project.starts_with(it))
                && selection.since.is_none_or(|since| edit.time >= since && !edit.server.is_empty())
        });
        Ok(edits)
    }

    /// The edits that began from `first` to `last`.
    pub async fn edits_between(&self, first: Time, last: Time) -> Result<Vec<Edit>, Error> {
        self.0.edits_between(first, last).await?.iter().map(Edit::of).collect()
    }

    /// The edit whose id starts with `id`.
    pub async fn edit(&self, id: &str) -> Result<Edit, Error> {
        Edit::of(&self.0.edit(id).await?)
    }

    /// What an edit did, as a unified diff.
    pub async fn diff(&self, edit: &Edit) -> Result<String, Error> {
        let stored = self.0.edit(&edit.id).await?;
        let (before, after) = match copy::copies(&self.0, &edit.id).await? {
            (before, Some(after)) => (before, after),
            (before, None) => {
                (before, Summary::of(&stored)?.read(&self.0, stored.open_until.map(Into::into)).await)
            }
        };
        Ok(before.differences(&after).into_iter().map(|path| diff::of(path, &before, &after)).collect())
    }

    /// Puts an edit's files back, unless one of them has changed since, and records that.
    pub async fn undo(&self, edit: &Edit, actor: Actor<'_>) -> Result<Undone, Error> {
        let Edit { id, project, .. } = edit;
        let is_running =
            || Error::Request("an edit in this project is still running. Try again once it has ended".into());
        let turn = Turn::take(&self.0, project, PATIENCE).await?.ok_or_else(is_running)?;
        let summary = match self.0.edit(id).await {
            // It has turned out that the call was cut short before it changed anything.
            Err(hostward_store::Error::NotFound { .. }) if edit.interrupted => {
                return Ok(Undone::Restored { replaced: None });
            }
            stored => Summary::of(&stored?)?,
        };
        let (before, after) = copy::copies(&self.0, id).await?;
        let (after, now) = (after.ok_or_else(is_running)?, summary.read(&self.0, None).await);
        let changed = restore::changed_since(project, &before, &after, &now);
        if !changed.is_empty() {
            let mut later = self.edits(Selection { folder: Some(project), since: None }).await?;
            later.retain(|other| {
                other.time > edit.time && changed.iter().any(|it| other.touches(&project.join(it)))
            });
            return Ok(Undone::Refused { changed, later: later.into_iter().map(|other| other.id).collect() });
        }
        let name = format!("undo of {} on {} (call {})", edit.tool, edit.server, edit.call);
        let made = self.0.audit_call(&edit.call).await?.pop().map(|entry| entry.record).unwrap_or_default();
        let paths = edit.changes.iter().map(|change| change.path.display().to_string());
        let record = Record {
            context: made.context,
            project: Some(project.display().to_string()),
            details: Some(details::of_paths(paths)),
            ..actor.record("undo", name)
        };
        let (_turn, replaced) = if summary.interrupted {
            let origin =
                Origin { call: record.call.clone(), server: String::new(), tool: "undo".into(), asked: true };
            let own =
                Summary { origin, changes: Vec::new(), moved: None, interrupted: false, ..summary.clone() };
            (None, Some(turn.begin_from(own, summary.read(&self.0, None).await).await?))
        } else {
            (Some(turn), None)
        };
        // Files are not touched while the record cannot be written.
        self.0.check().await?;
        restore::restore(project, &before, &after, &now)
            .map_err(|(path, cause)| Error::File { path, cause })?;
        self.recording(record).await?.remove_edit(id).await?;
        let Some(replaced) = replaced else { return Ok(Undone::Restored { replaced: None }) };
        let id = replaced.id.clone();
        replaced.end(None).await;
        Ok(Undone::Restored { replaced: Some(id) })
    }
}

impl Edit {
    /// `changed a.rs, added b.rs and 2 more`, or `moved a to b`.
    pub fn summary(&self) -> String {
        if let Some(Move { from, to, replaced }) = &self.moved {
            let note = if *replaced { ", replacing it" } else { "" };
            return format!("moved {} to {}{note}", from.display(), to.display());
        }
        let words = |change: &Change| {
            let verb = match change.kind {
                ChangeKind::Added => "added",
                ChangeKind::Changed => "changed",
                ChangeKind::Removed => "removed",
            };
            format!("{verb} {}", change.path.display())
        };
        hostward_present::units::some_of(self.changes.iter().map(words), 3)
    }

    /// Whether it changed the absolute `path`, or something above or below it.
    fn touches(&self, path: &Path) -> bool {
        let mut own = self.changes.iter().map(|change| self.project.join(&change.path));
        own.any(|own| own.starts_with(path) || path.starts_with(own))
    }

    fn of(stored: &StoredEdit) -> Result<Self, Error> {
        let Summary {
            origin: Origin { call, server, tool, asked },
            project,
            roots,
            mut changes,
            moved,
            interrupted,
            ..
        } = Summary::of(stored)?;
        let is_open = stored.open_until.is_some();
        if is_open {
            changes = roots.into_iter().map(|path| Change { path, kind: ChangeKind::Changed }).collect();
        }
        let (id, time, expires) = (stored.id.clone(), stored.created, stored.expires);
        Ok(Self {
            id,
            time,
            expires,
            project,
            server,
            tool,
            call,
            asked,
            interrupted: interrupted || is_open,
            changes,
            moved,
            bytes: stored.bytes,
        })
    }
}
