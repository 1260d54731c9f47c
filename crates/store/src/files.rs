//! Private files in the state folder.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::{Error, Result};

/// Makes the folder if it is missing, and closes it to other users.
pub(crate) fn private_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    builder.mode(0o700);
    builder.recursive(true).create(path)?;
    #[cfg(unix)]
    if fs::metadata(path)?.permissions().mode() & 0o077 != 0 {
        fs::set_permissions(path, fs::Permissions::from_mode(0o700))?;
    }
    Ok(())
}

/// Opens a file for writing, creating it for its owner alone.
pub(crate) fn private_file(path: &Path) -> Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    options.mode(0o600);
    options.write(true).create(true).truncate(false).open(path).map_err(|cause| Error::file(path, &cause))
}

/// Waits for an exclusive lock, which lasts until the file is dropped.
pub(crate) fn lock(path: &Path) -> Result<File> {
    let file = private_file(path)?;
    file.lock().map_err(|cause| Error::file(path, &cause))?;
    Ok(file)
}

/// Reads a text file that may not exist.
pub(crate) fn read(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(Some(text)),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(Error::file(path, &cause)),
    }
}

/// Replaces a file whole and durably: a reader, or a restart after a crash, sees the old text or the new.
pub(crate) fn replace(folder: &Path, name: &str, text: &str) -> Result<()> {
    let path = folder.join(name);
    let write = || {
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        #[cfg(unix)]
        File::open(folder)?.sync_all()?;
        Ok(())
    };
    write().map_err(|cause| Error::file(&path, &cause))
}

/// The rest of a file that starts with `<kind> 1`, the only format so far.
pub(crate) fn versioned<'a>(text: &'a str, kind: &str, what: &'static str) -> Result<Vec<&'a str>> {
    let mut words = text.trim_start_matches('\u{feff}').split_whitespace();
    match (words.next() == Some(kind), words.next().and_then(|word| word.parse().ok())) {
        (true, Some(1)) => Ok(words.collect()),
        (true, Some(found @ 2..)) => Err(Error::Newer { what, found, supported: 1 }),
        _ => Err(Error::Damaged(what)),
    }
}
