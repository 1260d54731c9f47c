//! A client's file as data, and edits of it that leave everything else as it was typed.

mod json;
pub(crate) mod toml;
mod yaml;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::definition::is_blank;
use crate::text::Encoding;
use crate::{Error, file};

/// A parsed file.
pub(crate) struct Document {
    path: PathBuf,
    format: Format,
    bytes: Vec<u8>,
    text: String,
    encoding: Encoding,
    value: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    /// With comments and trailing commas, and no other extension.
    Json,
    Toml,
    Yaml,
}

/// One change to the member `key` of the table that `table` leads to.
pub(crate) struct Edit {
    pub(crate) table: Vec<String>,
    pub(crate) key: String,
    pub(crate) action: Action,
}

pub(crate) enum Action {
    Set(Value),
    Remove,
    /// Adds a string to the end of a list.
    Push(String),
    /// Adds any value to the end of a list, in JSON.
    Append(Value),
    /// Takes the item at this index out of a list, in JSON.
    Pull(usize),
    /// Takes the item at the second index out of the list of this name, which is in the item at the first, in JSON.
    PullInner(usize, String, usize),
}

impl Document {
    pub(crate) fn read(path: &Path, format: Format) -> Result<Self, Error> {
        Self::parse(path, format, file::read_existing(path)?)
    }

    pub(crate) fn parse(path: &Path, format: Format, bytes: Vec<u8>) -> Result<Self, Error> {
        let (text, encoding) = Encoding::decode(path, &bytes)?;
        let value = format.parse(&text).map_err(|problem| Error::unreadable(path, problem))?;
        Ok(Self { path: path.to_owned(), format, bytes, text, encoding, value })
    }

    pub(crate) fn format(&self) -> Format {
        self.format
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// `Null` for a file that holds nothing but comments.
    pub(crate) fn value(&self) -> &Value {
        &self.value
    }

    /// The edits that turn the entry `key` of the list at `table` into `new`. Only the keys that differ are touched,
    /// so that the comments on the others stay.
    pub(crate) fn entry_edits(&self, table: &[String], key: &str, new: Option<&Value>) -> Vec<Edit> {
        let old = &at(&self.value, table)[key];
        let (old, new) = match (old, new) {
            (_, None) => return vec![Edit::new(table, key, Action::Remove)],
            (_, Some(new)) if old == new => return Vec::new(),
            // An entry in YAML may be written in braces, where lines cannot be cut.
            (Value::Object(old), Some(Value::Object(new))) if self.format != Format::Yaml => (old, new),
            (_, Some(new)) => return vec![Edit::new(table, key, Action::Set(new.clone()))],
        };
        let entry = [table, &[key.to_owned()]].concat();
        let set = new.iter().filter(|(key, value)| old.get(*key) != Some(value));
        let set = set.map(|(key, value)| Edit::new(&entry, key, Action::Set(value.clone())));
        let removed = old.keys().filter(|key| !new.contains_key(*key));
        set.chain(removed.map(|key| Edit::new(&entry, key, Action::Remove))).collect()
    }

    /// The file's bytes after the edits. The result is parsed again, and refused unless it means exactly what the
    /// same edits make of the data.
    pub(crate) fn edited(&self, edits: &[Edit]) -> Result<Vec<u8>, Error> {
        let mut intended = self.value.clone();
        let text =
            edits.iter().try_for_each(|edit| edit.apply(&mut intended)).and_then(|()| match self.format {
                Format::Json => json::edit(&self.text, edits),
                Format::Toml => toml::edit(&self.text, edits),
                Format::Yaml => yaml::edit(&self.text, edits),
            });
        match text {
            Some(text) if self.format.parse(&text).is_ok_and(|value| filled(&value) == filled(&intended)) => {
                Ok(self.encoding.encode(&text))
            }
            _ => {
                Err(Error::Uneditable { path: self.path.clone(), problem: self.format.obstacle().to_owned() })
            }
        }
    }
}

impl Format {
    pub(crate) fn of(path: &Path) -> Self {
        match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "toml" => Self::Toml,
            Some(extension) if extension == "yaml" || extension == "yml" => Self::Yaml,
            _ => Self::Json,
        }
    }

    fn parse(self, text: &str) -> Result<Value, String> {
        match self {
            Self::Json => json::parse(text),
            Self::Toml => toml::parse(text),
            Self::Yaml => yaml::parse(text),
        }
    }

    fn obstacle(self) -> &'static str {
        match self {
            Self::Json => "a key above its servers is repeated, or is not an object; keep one of each",
            Self::Toml => "its servers cannot be changed on their own; write each as a [table]",
            Self::Yaml => {
                "its servers cannot be changed on their own; start each on a line of its own, and share no \
                 anchor with them"
            }
        }
    }
}

/// What a path of keys leads to, or null.
pub(crate) fn at<'a>(root: &'a Value, path: &[String]) -> &'a Value {
    path.iter().fold(root, |value, key| &value[key])
}

/// The top-level members that hold something. In TOML and YAML a table goes away with its last entry.
fn filled(root: &Value) -> BTreeMap<&String, &Value> {
    root.as_object().into_iter().flatten().filter(|(_, value)| !is_blank(value)).collect()
}

impl Edit {
    pub(crate) fn new(table: &[String], key: &str, action: Action) -> Self {
        Self { table: table.to_vec(), key: key.to_owned(), action }
    }

    fn apply(&self, root: &mut Value) -> Option<()> {
        let table = self.table.iter().try_fold(root.as_object_mut()?, |table, key| {
            table.entry(key).or_insert_with(|| Map::new().into()).as_object_mut()
        })?;
        match &self.action {
            Action::Set(value) => drop(table.insert(self.key.clone(), value.clone())),
            Action::Remove => drop(table.shift_remove(&self.key)),
            Action::Push(item) => table.get_mut(&self.key)?.as_array_mut()?.push(item.as_str().into()),
            Action::Append(item) => table.get_mut(&self.key)?.as_array_mut()?.push(item.clone()),
            Action::Pull(index) => {
                let list = table.get_mut(&self.key)?.as_array_mut().filter(|list| *index < list.len())?;
                list.remove(*index);
            }
            Action::PullInner(outer, key, index) => {
                let list = table.get_mut(&self.key)?.get_mut(outer)?.get_mut(key)?;
                list.as_array_mut().filter(|list| *index < list.len())?.remove(*index);
            }
        }
        Some(())
    }
}
