//! A client's file as data, and edits of it that leave everything else as it was typed.

mod json;
pub(crate) mod toml;
mod yaml;

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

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
}

impl Document {
    pub(crate) fn read(path: &Path, format: Format) -> Result<Self, Error> {
        let bytes = file::read_existing(path)?;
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
            Some(text) if self.format.parse(&text).is_ok_and(|value| value == intended) => {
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

impl Edit {
    fn apply(&self, root: &mut Value) -> Option<()> {
        let table = self.table.iter().try_fold(root.as_object_mut()?, |table, key| {
            table.entry(key).or_insert_with(|| Map::new().into()).as_object_mut()
        })?;
        match &self.action {
            Action::Set(value) => drop(table.insert(self.key.clone(), value.clone())),
            Action::Remove => drop(table.shift_remove(&self.key)),
            Action::Push(item) => table.get_mut(&self.key)?.as_array_mut()?.push(item.as_str().into()),
        }
        Some(())
    }
}
