//! Storing files before and after an edit.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use hostward_rules::config::Undo;
use hostward_store::{EditTurn, Error, NewEdit, Result, Store, StoredEdit};
use serde::{Deserialize, Serialize};
use tokio_util::task::AbortOnDropHandle;

use super::tree::{Node, Tree};
use super::{Change, ChangeKind, Move};
use crate::local::disk::MAX_BYTES;

/// How often a running edit says that it is still running.
const BEAT: Duration = Duration::from_secs(1);
/// How long after that its server may still write, if Hostward is killed: until the next beat, and the two seconds
/// that the launcher gives it.
const GRACE: Duration = Duration::from_secs(4);

/// The call that makes an edit.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub(crate) call: String,
    pub(crate) server: String,
    pub(crate) tool: String,
    pub(crate) asked: bool,
}

/// What is stored of an edit besides its copies.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Summary {
    pub(super) origin: Origin,
    pub(super) project: PathBuf,
    /// What was copied, within the project.
    pub(super) roots: Vec<PathBuf>,
    /// `undo.max_size` and `undo.expires` when it began, since an undo works without the config.
    pub(super) settings: (usize, Duration),
    /// Empty until it has ended.
    pub(super) changes: Vec<Change>,
    /// Set if those changes are one move. Edits that an earlier release stored have none.
    #[serde(default)]
    pub(super) moved: Option<Move>,
    /// Whether its end was never seen, so that the files after it were read later.
    pub(super) interrupted: bool,
}

/// One project's files, while no other edit or undo is at work on them.
pub(crate) struct Turn {
    store: Store,
    project: PathBuf,
    _turn: EditTurn,
}

/// An edit whose files are copied, and whose call may be sent.
pub(crate) struct Running {
    turn: Turn,
    pub(super) id: String,
    summary: Summary,
    before: Tree,
    beat: AbortOnDropHandle<()>,
}

impl Turn {
    /// `None` if another edit runs for longer than `patience`.
    pub(crate) async fn take(store: &Store, project: &Path, patience: Duration) -> Result<Option<Self>> {
        let Some(turn) = store.edit_turn(project, patience).await? else { return Ok(None) };
        let turn = Self { store: store.clone(), project: project.to_owned(), _turn: turn };
        for stored in store.open_edits().await? {
            turn.settle(&stored).await?;
        }
        Ok(Some(turn))
    }

    /// Stores the end of an edit that nobody saw end, before another one blurs what it did.
    async fn settle(&self, stored: &StoredEdit) -> Result<()> {
        let (summary, until) = (Summary::of(stored)?, stored.open_until.map(SystemTime::from));
        if summary.project != self.project {
            return Ok(());
        }
        let left =
            until.and_then(|until| until.duration_since(self.store.now().into()).ok()).unwrap_or_default();
        let may_go_on = left > GRACE;
        if !may_go_on {
            tokio::time::sleep(left).await;
        }
        let (before, _) = copies(&self.store, &stored.id).await?;
        let after = summary.read(&self.store, until).await;
        if may_go_on && before.differences(&after).is_empty() {
            return Ok(());
        }
        Summary { interrupted: true, ..summary }.end(&self.store, &stored.id, &before, &after).await
    }

    /// Copies the files at these real paths in the project. `None` if one of them cannot be copied.
    pub(crate) async fn begin(
        self,
        origin: Origin,
        paths: Vec<PathBuf>,
        config: &Undo,
    ) -> Result<Option<Running>> {
        // A server may make the folders that lead to a new file.
        let root = |path: &PathBuf| {
            let missing = path.ancestors().take_while(|path| path.symlink_metadata().is_err()).last();
            missing.unwrap_or(path).strip_prefix(&self.project).ok().map(Path::to_owned)
        };
        let Some(mut roots) = paths.iter().map(root).collect::<Option<Vec<_>>>() else { return Ok(None) };
        roots.sort();
        roots.dedup_by(|inner, outer| inner.starts_with(outer));
        let (project, settings) = (self.project.clone(), (config.max_size, config.expires));
        let summary = Summary {
            origin,
            project,
            roots,
            settings,
            changes: Vec::new(),
            moved: None,
            interrupted: false,
        };
        let before = summary.read(&self.store, None).await;
        if !before.is_whole() {
            return Ok(None);
        }
        self.begin_from(summary, before).await.map(Some)
    }

    pub(super) async fn begin_from(self, summary: Summary, before: Tree) -> Result<Running> {
        let (copy, ttl) = (before.encode(usize::MAX), summary.settings.1);
        let new = NewEdit { summary: serde_json::json!(summary), before: copy, open_for: GRACE, ttl };
        let id = self.store.begin_edit(new).await?;
        let (store, beating) = (self.store.clone(), id.clone());
        let beat = AbortOnDropHandle::new(tokio::spawn(async move {
            loop {
                tokio::time::sleep(BEAT).await;
                store.extend_edit(&beating, GRACE);
            }
        }));
        Ok(Running { turn: self, id, summary, before, beat })
    }
}

impl Running {
    /// Stores the files as the call left them. If its server may work on for some time, they are read when next needed.
    pub(crate) async fn end(self, may_go_on_for: Option<Duration>) {
        let Self { turn: Turn { store, .. }, id, summary, before, beat } = &self;
        beat.abort();
        let after = summary.read(store, None).await;
        if let Some(time) = may_go_on_for {
            // Once it has changed a file, what changes that file much later is more likely a person.
            return store.extend_edit(id, if before.differences(&after).is_empty() { time } else { GRACE });
        }
        if let Err(error) = summary.clone().end(store, id, before, &after).await {
            tracing::warn!("the end of edit {id} was not stored: {error}");
        }
    }
}

impl Summary {
    pub(super) fn of(stored: &StoredEdit) -> Result<Self> {
        Self::deserialize(&stored.summary).map_err(|_| Error::Damaged("edit"))
    }

    /// Its files as they are now.
    pub(super) async fn read(&self, store: &Store, until: Option<SystemTime>) -> Tree {
        let (keys, Self { project, roots, .. }) = (store.keys().clone(), self.clone());
        let read = tokio::task::spawn_blocking(move || Tree::read(&keys, &project, &roots, until)).await;
        let unknown = || self.roots.iter().map(|root| (root.clone(), Node::Unknown)).collect();
        read.unwrap_or_else(|_| Tree { nodes: unknown(), ..Tree::default() })
    }

    /// An edit that changed nothing is forgotten.
    async fn end(self, store: &Store, id: &str, before: &Tree, after: &Tree) -> Result<()> {
        let changes = changes(before, after);
        if changes.is_empty() {
            return store.remove_edit(id).await;
        }
        let moved = moved(&changes, before, after);
        // The contents after an edit serve only its diff.
        let room = self.settings.0.saturating_sub(store.edit_bytes().await?).min(MAX_BYTES);
        store.end_edit(id, serde_json::json!(Self { changes, moved, ..self }), &after.encode(room)).await
    }
}

fn changes(before: &Tree, after: &Tree) -> Vec<Change> {
    let change = |path: &Path| {
        let kind = match (before.nodes.get(path), after.nodes.get(path)) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Removed,
            _ => ChangeKind::Changed,
        };
        Change { path: path.to_owned(), kind }
    };
    before.differences(after).into_iter().map(change).collect()
}

/// The move that accounts for all of `changes`, the folders made on the way included.
fn moved(changes: &[Change], before: &Tree, after: &Tree) -> Option<Move> {
    // Changes list a folder before its contents, so this is the top of what went.
    let from = &changes.iter().find(|change| change.kind == ChangeKind::Removed)?.path;
    let arrived = changes.iter().filter(|change| change.kind != ChangeKind::Removed);
    let to = arrived.map(|change| &change.path).find(|to| before.below(from).eq(after.below(to)))?;
    let is_part = |path: &Path| path.starts_with(from) || path.starts_with(to) || to.starts_with(path);
    changes.iter().all(|change| is_part(&change.path)).then(|| Move {
        from: from.clone(),
        to: to.clone(),
        replaced: before.nodes.contains_key(to),
    })
}

/// The files before an edit, and after it if it has ended.
pub(super) async fn copies(store: &Store, id: &str) -> Result<(Tree, Option<Tree>)> {
    let decode = |bytes: Vec<u8>| Tree::decode(&bytes).ok_or(Error::Damaged("edit"));
    let (before, after) = store.edit_copies(id).await?;
    Ok((decode(before)?, after.map(decode).transpose()?))
}
