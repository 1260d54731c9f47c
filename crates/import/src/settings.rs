//! Adding to an editor's settings file, and taking exactly that out again.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::backup::{Change, digest};
use crate::document::{Action, Document, Edit, Format, at};
use crate::secrets::Mask;
use crate::{Diff, Error, file};

/// Something that a settings file should say, at a path of keys.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Setting {
    /// The key has this value. With null, it is absent.
    Value(Vec<String>, Value),
    /// The list has this item. Only for JSON.
    Item(Vec<String>, Value),
}

/// What [`SettingsFile::add`] did. It holds the file's old text, so keep it private.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    /// The file.
    pub path: PathBuf,
    before: Option<String>,
    /// Whether `path` was a symbolic link.
    was_linked: bool,
    /// Whether its folder was missing.
    lacked_folder: bool,
    written_sha256: String,
    /// The settings that the file did not have already.
    added: Vec<Setting>,
}

/// A JSON or TOML file with edits that are not saved yet. Comments, layout and encoding are kept.
pub struct SettingsFile {
    path: PathBuf,
    on_disk: Option<Vec<u8>>,
    /// `None` while there is no file, and nothing to put in one.
    content: Option<Vec<u8>>,
    document: Document,
    /// Whether its folder was made for it alone.
    owns_folder: bool,
}

impl Setting {
    /// The key at `path` has `value`.
    pub fn value(path: &[&str], value: impl Into<Value>) -> Self {
        Self::Value(path.iter().map(|key| (*key).to_owned()).collect(), value.into())
    }

    /// The list at `path` has `item`.
    pub fn item(path: &[&str], item: impl Into<Value>) -> Self {
        Self::Item(path.iter().map(|key| (*key).to_owned()).collect(), item.into())
    }

    /// Whether a file with this content says so.
    pub fn holds_in(&self, root: &Value) -> bool {
        match self {
            Self::Value(path, value) => at(root, path) == value,
            Self::Item(path, item) => at(root, path).as_array().is_some_and(|list| list.contains(item)),
        }
    }
}

impl SettingsFile {
    /// Reads the file, which need not exist.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let on_disk = file::read(path)?;
        let document = parse(path, on_disk.clone())?;
        Ok(Self { path: path.to_owned(), content: on_disk.clone(), on_disk, document, owns_folder: false })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its content with the edits so far.
    pub fn value(&self) -> &Value {
        self.document.value()
    }

    /// Makes the file say all of `settings`.
    pub fn add(&mut self, settings: &[Setting]) -> Result<Receipt, Error> {
        let before = self.bytes().map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        let mut added = Vec::new();
        for setting in settings {
            if setting.holds_in(self.value()) {
                continue;
            }
            match setting {
                Setting::Value(path, value) => self.set(path, value)?,
                Setting::Item(path, item) if at(self.value(), path).is_null() => {
                    self.set(path, &json!([item]))?
                }
                Setting::Item(path, item) => self.edit(path, Action::Append(item.clone()))?,
            }
            added.push(setting.clone());
        }
        Ok(Receipt {
            path: self.path.clone(),
            before,
            was_linked: self.path.is_symlink(),
            lacked_folder: self.owns_folder || self.path.parent().is_some_and(|folder| !folder.exists()),
            written_sha256: digest(self.document.bytes()),
            added,
        })
    }

    /// Takes out what was added. An untouched file gets its old bytes back, and any other keeps the edits made since.
    pub fn take_back(&mut self, receipt: &Receipt) -> Result<(), Error> {
        let Some(bytes) = self.bytes() else { return Ok(()) };
        if digest(bytes) == receipt.written_sha256 {
            return self.restore(receipt);
        }
        let before = parse(&self.path, receipt.before.clone().map(String::into_bytes))?;
        for setting in receipt.added.iter().rev() {
            match setting {
                Setting::Value(path, _) if setting.holds_in(self.value()) => {
                    self.set(path, at(before.value(), path))?;
                    self.prune(path, before.value())?;
                }
                Setting::Value(..) => {}
                Setting::Item(path, item) => self.pull(path, |other| other == item, before.value())?,
            }
        }
        // Editors write their files again in a layout of their own, which is no edit of the user's.
        let is_bare = |bytes: &[u8]| bytes.iter().all(|byte| b"{} \t\r\n".contains(byte));
        if is_bare(self.document.bytes()) && is_bare(before.bytes()) { self.restore(receipt) } else { Ok(()) }
    }

    /// Takes the chosen items out of the list `key` of each group in the list at `path`, and then whatever that leaves
    /// empty.
    pub fn remove_from_groups(
        &mut self,
        path: &[&str],
        key: &str,
        chosen: impl Fn(&Value) -> bool,
    ) -> Result<(), Error> {
        let path: Vec<_> = path.iter().map(|key| (*key).to_owned()).collect();
        let has_no_other = |group: &Value| {
            group[key].as_array().is_some_and(|all| !all.is_empty() && all.iter().all(&chosen))
        };
        self.pull(&path, has_no_other, &Value::Null)?;
        let place =
            |(outer, group): (usize, &Value)| Some((outer, group[key].as_array()?.iter().position(&chosen)?));
        while let Some((outer, inner)) =
            at(self.value(), &path).as_array().and_then(|groups| groups.iter().enumerate().find_map(place))
        {
            self.edit(&path, Action::PullInner(outer, key.to_owned(), inner))?;
        }
        Ok(())
    }

    /// What saving would change, if anything.
    pub fn diff(&self) -> Result<Option<Diff>, Error> {
        if self.bytes() == self.on_disk.as_deref() {
            return Ok(None);
        }
        file::ensure_writable(&self.path)?;
        let mut mask = Mask::default();
        mask.learn_all(None, self.value());
        let (before, after) = (self.on_disk.clone(), self.bytes().unwrap_or_default().to_vec());
        Diff::new(&Change { path: self.path.clone(), before, after }, &mask).map(Some)
    }

    /// Fails if another program has written the file since it was read.
    pub fn ensure_unchanged(&self) -> Result<(), Error> {
        file::ensure_unchanged(&self.path, self.on_disk.as_deref())
    }

    /// Writes the edits.
    pub fn save(&self) -> Result<(), Error> {
        self.ensure_unchanged()?;
        match self.bytes() {
            same if same == self.on_disk.as_deref() => Ok(()),
            Some(bytes) => file::write_atomic(&self.path, bytes),
            None => {
                self.path
                    .canonicalize()
                    .and_then(fs::remove_file)
                    .map_err(Error::io("remove", &self.path))?;
                // This fails, as it should, if anything else is there by now.
                let _ = self.path.parent().filter(|_| self.owns_folder).map(fs::remove_dir);
                Ok(())
            }
        }
    }

    fn bytes(&self) -> Option<&[u8]> {
        self.content.as_deref()
    }

    fn restore(&mut self, receipt: &Receipt) -> Result<(), Error> {
        let before = receipt.before.clone().map(String::into_bytes);
        (self.document, self.owns_folder) = (parse(&self.path, before.clone())?, receipt.lacked_folder);
        // A file that was moved behind a link since is the user's own, and the link must still lead to it.
        let is_adopted = self.path.is_symlink() && !receipt.was_linked;
        self.content = before.or_else(|| is_adopted.then(|| self.document.bytes().to_vec()));
        Ok(())
    }

    fn pull(
        &mut self,
        path: &[String],
        chosen: impl Fn(&Value) -> bool,
        before: &Value,
    ) -> Result<(), Error> {
        while let Some(index) =
            at(self.value(), path).as_array().and_then(|list| list.iter().position(&chosen))
        {
            self.edit(path, Action::Pull(index))?;
            self.prune(path, before)?;
        }
        Ok(())
    }

    /// Removes the empty lists and tables along `path` that were not there `before`.
    fn prune(&mut self, path: &[String], before: &Value) -> Result<(), Error> {
        for path in (1..=path.len()).rev().map(|length| &path[..length]) {
            if [json!([]), json!({})].contains(at(self.value(), path)) && at(before, path).is_null() {
                self.edit(path, Action::Remove)?;
            }
        }
        Ok(())
    }

    fn set(&mut self, path: &[String], value: &Value) -> Result<(), Error> {
        self.edit(path, if value.is_null() { Action::Remove } else { Action::Set(value.clone()) })
    }

    fn edit(&mut self, path: &[String], action: Action) -> Result<(), Error> {
        let Some((key, table)) = path.split_last() else { return Ok(()) };
        let bytes =
            self.document.edited(&[Edit::new(table, key, action)]).map_err(|_| Error::Uneditable {
                path: self.path.clone(),
                problem: format!("`{}`, or a key above it, is repeated or has another type", path.join(".")),
            })?;
        (self.document, self.content) = (parse(&self.path, Some(bytes.clone()))?, Some(bytes));
        Ok(())
    }
}

/// A file that is missing or blank has no settings.
fn parse(path: &Path, bytes: Option<Vec<u8>>) -> Result<Document, Error> {
    let format = Format::of(path);
    let empty = if format == Format::Json { "{}\n" } else { "" };
    let is_blank =
        |bytes: &[u8]| bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii().is_empty();
    Document::parse(path, format, bytes.filter(|bytes| !is_blank(bytes)).unwrap_or(empty.into()))
}
