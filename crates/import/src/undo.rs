use std::fs;
use std::path::{Path, PathBuf};

use crate::backup::{Backup, digest};
use crate::{Error, Level, Note, file};

/// Puts back the files that the latest import changed, byte for byte. Undoing again goes one import further back.
pub struct Undo {
    state: PathBuf,
    backup: Backup,
    steps: Vec<Step>,
    notes: Vec<Note>,
}

struct Step {
    path: PathBuf,
    current: Option<Vec<u8>>,
    /// `None` removes the file.
    original: Option<Vec<u8>>,
    /// Where the current content goes, if it has been edited since the import.
    keep_at: Option<PathBuf>,
}

impl Undo {
    /// Works out what undoing would do, or `None` if there is no import to undo.
    pub fn latest(state: &Path) -> Result<Option<Self>, Error> {
        let Some(backup) = Backup::latest(state)? else { return Ok(None) };
        let (mut steps, mut notes) = (Vec::new(), Vec::new());
        // Clients first, so that none is left launching a config that is gone.
        for record in backup.manifest.files.iter().rev() {
            let original = record
                .copy
                .as_ref()
                .map(|copy| file::read_existing(&backup.folder.join(copy)))
                .transpose()?;
            let current = file::read(&record.path)?;
            if current == original {
                continue;
            }
            let edited = current.as_ref().is_some_and(|current| digest(current) != record.written_sha256);
            let keep_at = record
                .copy
                .as_ref()
                .filter(|_| edited)
                .map(|copy| backup.folder.join(format!("edited-{copy}")));
            let mut say = |level, text: &str| notes.push(Note::new(level, record.path.display(), text));
            match (&keep_at, &original) {
                (Some(kept), _) => {
                    let text =
                        format!("restored. It was edited since; that version is kept as {}", kept.display());
                    say(Level::Warning, &text);
                }
                (None, Some(_)) => say(Level::Info, "restored"),
                (None, None) if !edited => say(Level::Info, "removed, since the import made it"),
                (None, None) => {
                    say(Level::Info, "stays: the import made it, but it was edited since");
                    continue;
                }
            }
            steps.push(Step { path: record.path.clone(), current, original, keep_at });
        }
        for name in &backup.manifest.secrets {
            notes.push(Note::new(
                Level::Info,
                name,
                format!("stays stored; `hostward secret remove {name}` removes it"),
            ));
        }
        Ok(Some(Self { state: state.to_owned(), backup, steps, notes }))
    }

    /// What happens to each file, and what stays.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// Restores the files. After a failure it can be run again.
    pub fn apply(&self) -> Result<(), Error> {
        let _lock = Backup::lock(&self.state)?;
        self.steps.iter().try_for_each(|step| file::ensure_unchanged(&step.path, step.current.as_deref()))?;
        for Step { path, current, original, keep_at } in &self.steps {
            if let (Some(keep_at), Some(current)) = (keep_at, current) {
                file::write_atomic(keep_at, current)?;
            }
            match original {
                Some(original) => file::write_atomic(path, original)?,
                None => path.canonicalize().and_then(fs::remove_file).map_err(Error::io("remove", path))?,
            }
        }
        self.backup.retire()
    }
}
