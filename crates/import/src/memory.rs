//! The reference memory server keeps its data inside its package in npm's cache, which a sandboxed copy cannot see.

use std::fs;
use std::path::{Path, PathBuf};

use crate::definition::Command;
use crate::note::Remarks;
use crate::{Error, Level, Places, file};

const PACKAGE: &str = "@modelcontextprotocol/server-memory";
pub(crate) const VARIABLE: &str = "MEMORY_FILE_PATH";
/// Older releases wrote the same lines under the second name.
const FILES: [&str; 2] = ["memory.jsonl", "memory.json"];

/// A server's data, and where it is to be from now on.
#[derive(Clone)]
pub(crate) struct DataFile {
    from: PathBuf,
    to: PathBuf,
}

impl DataFile {
    /// Copies the data, unless an earlier import did: the server may have added to that copy since.
    pub(crate) fn carry_over(&self) -> Result<(), Error> {
        self.to.parent().map_or(Ok(()), file::create_private_folder)?;
        if self.to.exists() {
            Ok(())
        } else {
            file::write_atomic(&self.to, &file::read_existing(&self.from)?)
        }
    }
}

/// Points the memory server at a copy of its data, if it has some in a place that cannot be granted.
pub(crate) fn relocate(
    command: &mut Command,
    name: &str,
    places: &Places,
    remarks: &mut Remarks,
) -> Option<DataFile> {
    if !command.mentions(PACKAGE) {
        return None;
    }
    let from = match command.env.get(VARIABLE) {
        None => in_npx_cache(&places.home, &FILES)?,
        Some(named) => match named.literal()? {
            named if Path::new(named).is_relative() => in_npx_cache(&places.home, &[named])?,
            // The server saves through a temporary sibling, so it needs the whole folder.
            named => Some(PathBuf::from(named)).filter(|path| {
                path.is_file() && path.parent().is_some_and(|folder| places.holds_home(folder))
            })?,
        },
    };
    let to = places.home.join(".local/share/hostward-data").join(name).join(FILES[0]);
    command.env.insert(VARIABLE.to_owned(), to.as_path().into());
    let (old, new) = (from.display(), to.display());
    let text = if to.exists() {
        format!("uses the data that is already in {new}, not that in {old}")
    } else {
        format!("its data is copied from {old} to {new}, where it is kept from now on")
    };
    remarks.add(Level::Info, text);
    Some(DataFile { from, to })
}

/// npx has one folder for each way of naming the package. The file written last is the one in use.
fn in_npx_cache(home: &Path, names: &[&str]) -> Option<PathBuf> {
    let installs = fs::read_dir(home.join(".npm/_npx")).ok()?.flatten();
    let folders = installs.map(|install| install.path().join("node_modules").join(PACKAGE).join("dist"));
    let files = folders.flat_map(|folder| names.iter().map(move |name| folder.join(name)));
    files
        .filter(|path| path.is_file())
        .max_by_key(|path| path.metadata().and_then(|data| data.modified()).ok())
}
