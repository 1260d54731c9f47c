//! Edits of `hostward.toml` that keep its comments, byte order mark and line endings.

mod repairs;
mod trimming;
mod waivers;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hostward_rules::config::{Config, Effect, Interpolated, ServerName, VERSION};
use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table};

pub use self::waivers::{Waiver, WaiverKind};
use crate::definition::{Command, Definition, Launch, duration};
use crate::document::toml::{self, Heading};
use crate::memory::DataFile;
use crate::project::Workplace;
use crate::template::{Part, Template};
use crate::text::Encoding;
use crate::{Error, Level, Note, Places, file, remedy};

/// The config, open for editing. Nothing is written until [`save`](Self::save).
#[derive(Clone)]
pub struct ConfigFile {
    path: PathBuf,
    home: Option<PathBuf>,
    original: Option<Vec<u8>>,
    encoding: Encoding,
    document: DocumentMut,
    data: Vec<DataFile>,
    lock: Option<Arc<File>>,
}

/// A server for [`ConfigFile::add_server`]. Its values are config text, so `${secret:NAME}` is a reference.
#[derive(Clone)]
pub enum NewServer {
    /// A local server.
    Command {
        /// The program.
        program: String,
        /// Its arguments.
        args: Vec<String>,
        /// Its variables.
        env: Vec<(String, String)>,
    },
    /// A remote server.
    Url {
        /// Its MCP endpoint.
        url: String,
        /// Headers to send to it.
        headers: Vec<(String, String)>,
    },
}

impl ConfigFile {
    /// Opens the config at the absolute `path`, or starts one if there is none. `home` is what `~` means in it.
    pub fn open(path: &Path, home: Option<&Path>) -> Result<Self, Error> {
        let original = file::read(path)?;
        let (text, encoding) = match &original {
            Some(bytes) => Encoding::decode(path, bytes)?,
            None => (String::new(), Encoding::default()),
        };
        let text = if text.trim().is_empty() { format!("version = {VERSION}\n") } else { text };
        let document = text.parse().map_err(|error: toml_edit::TomlError| {
            // The config's own parser underlines the place.
            parse(&text, path, home).err().unwrap_or_else(|| Error::unreadable(path, error.message()))
        })?;
        Ok(Self {
            path: path.to_owned(),
            home: home.map(Path::to_owned),
            original,
            encoding,
            document,
            data: Vec::new(),
            lock: None,
        })
    }

    /// The same, but every other edit of the config or its pins waits until this is dropped. Ask nothing meanwhile.
    pub fn open_locked(path: &Path, home: Option<&Path>) -> Result<Self, Error> {
        let lock = file::lock_folder_of(path)?.map(Arc::new);
        Ok(Self { lock, ..Self::open(path, home)? })
    }

    /// Adds a server with its resources and prompts open, and a sandbox proposed from its arguments. Relative paths
    /// in a command are taken from `places.project`.
    pub fn add_server(
        &mut self,
        name: &ServerName,
        server: &NewServer,
        places: &Places,
    ) -> Result<Vec<Note>, Error> {
        let name = name.as_str();
        if self.has_server(name) {
            return Err(Error::ServerExists(name.to_owned()));
        }
        let launch = server.launch(places).map_err(|problem| self.uneditable(&problem))?;
        let mut notes = Vec::new();
        let rendered = Definition::new(launch).render(name, places, &mut |label, value| {
            let text = format!(
                "`{label}` looks like a secret, and is now in the config as plain text. Store it with `hostward \
                 secret set {name}` and write `${{secret:{name}}}` in its place"
            );
            notes.push(Note::new(Level::Warning, name, text));
            Interpolated::escape(value.unwrap_or_default())
        });
        self.insert_server(name, &rendered.table)?;
        self.validated()?;
        self.data.extend(rendered.data);
        notes.extend(rendered.remarks.about(name));
        Ok(notes)
    }

    /// Removes a server and the comments directly above its tables.
    pub fn remove_server(&mut self, name: &str) -> Result<(), Error> {
        self.require_server(name)?;
        let removed = toml::remove(&mut self.document, &["servers"], name, Heading::Drop);
        removed.ok_or_else(|| self.uneditable("`servers` is not a table"))
    }

    /// Names a server's profile, below the lines of `comment`.
    pub fn set_profile(&mut self, server: &str, profile: &str, comment: &[String]) -> Result<(), Error> {
        self.require_server(server)?;
        // An inline table has no room for a comment.
        let entry = self.document.get("servers").and_then(|servers| servers.get(server));
        let may_comment = entry.is_some_and(Item::is_table);
        let not_a_table = self.uneditable(&format!("{server} is not a table"));
        let table = toml::descend(&mut self.document, &["servers", server]).ok_or(not_a_table)?;
        toml::set(table, "profile", Item::Value(profile.into()));
        if let Some(mut key) = table.key_mut("profile").filter(|_| may_comment) {
            let lines = comment.iter().map(|line| format!("# {}\n", line.replace(char::is_control, " ")));
            key.leaf_decor_mut().set_prefix(lines.collect::<String>());
        }
        Ok(())
    }

    /// Declares what a tool does.
    pub fn set_effect(&mut self, server: &str, tool: &str, effect: Effect) -> Result<(), Error> {
        self.set_tool(server, tool, &Table::from_iter([("effect", effect.as_str())]))
    }

    /// Sets each key of `keys`, such as a profile's contract, in a tool's table. Other keys, and the comments on replaced ones, stay.
    pub fn set_tool(&mut self, server: &str, tool: &str, keys: &Table) -> Result<(), Error> {
        self.require_server(server)?;
        // A server chooses its tools' names, and here a `*` would extend the keys to other tools.
        if tool.contains('*') {
            return Err(self.uneditable("a tool's name has a `*`, which the config reads as a pattern"));
        }
        let not_a_table = self.uneditable(&format!("the tools of {server} are not tables"));
        let table =
            toml::descend(&mut self.document, &["servers", server, "tools", tool]).ok_or(not_a_table)?;
        for (key, item) in keys {
            let mut item = item.clone();
            // Inline, so that nothing brings a header's position along from another file.
            item.make_value();
            item.as_value_mut().into_iter().for_each(|value| value.decor_mut().clear());
            // The operator's own constraints stay, and the new ones are added beside them.
            match table.get_mut(key).filter(|_| key == "args") {
                Some(constraints) => toml::add_missing(constraints, &item),
                None => toml::set(table, key, item),
            }
        }
        Ok(())
    }

    /// Whether the config would be valid with these lines of TOML at its end.
    pub fn can_append(&self, lines: &str) -> bool {
        parse(&format!("{}\n{lines}\n", self.document), &self.path, self.home.as_deref()).is_ok()
    }

    /// Sets each key of these lines of TOML in the table where it belongs. A list under `[vouch]` gains the items.
    pub fn merge(&mut self, lines: &str) -> Result<(), Error> {
        let lines = lines.parse::<DocumentMut>().ok();
        let merged = lines.and_then(|lines| remedy::merge(&mut self.document, &[], lines.as_table()));
        merged.ok_or_else(|| self.uneditable("the new lines do not fit its tables"))
    }

    /// Writes the file, unless the result is not a valid config or someone else has written it since it was opened.
    pub fn save(&self) -> Result<Config, Error> {
        let config = self.validated()?;
        let _lock = if self.lock.is_some() { None } else { file::lock_folder_of(&self.path)? };
        file::ensure_unchanged(&self.path, self.original())?;
        self.data.iter().try_for_each(DataFile::carry_over)?;
        let bytes = self.bytes();
        if self.original() != Some(&bytes) {
            file::write_atomic(&self.path, &bytes)?;
        }
        Ok(config)
    }

    pub(crate) fn validated(&self) -> Result<Config, Error> {
        parse(&self.document.to_string(), &self.path, self.home.as_deref())
    }

    /// Why the config would not take this server, if so. The parser's words are used without its excerpt.
    pub(crate) fn objection(&self, name: &str, server: &Value) -> Option<String> {
        let document = format!("version = {VERSION}\n").parse().ok()?;
        let (path, home) = (self.path.clone(), self.home.clone());
        let mut alone = Self {
            path,
            home,
            original: None,
            encoding: self.encoding,
            document,
            data: Vec::new(),
            lock: None,
        };
        match alone.insert_server(name, server).and_then(|()| alone.validated()) {
            Ok(_) => None,
            Err(Error::Config(error)) => error.problems().next().map(|problem| problem.message.clone()),
            Err(error) => Some(error.to_string()),
        }
    }

    pub(crate) fn original(&self) -> Option<&[u8]> {
        self.original.as_deref()
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        self.encoding.encode(&self.document.to_string())
    }

    /// The whole config as data.
    pub(crate) fn value(&self) -> Result<Value, Error> {
        toml_edit::de::from_document(self.document.clone()).map_err(|error| self.uneditable(error.message()))
    }

    pub(crate) fn insert_server(&mut self, name: &str, server: &Value) -> Result<(), Error> {
        let added = layout(server).and_then(|table| toml::append(&mut self.document, "servers", name, table));
        added.ok_or_else(|| self.uneditable("`servers` is not a table"))
    }

    pub(crate) fn set_timeout(&mut self, server: &str, ms: u64) {
        if let Some(table) = toml::descend(&mut self.document, &["servers", server]) {
            toml::set(table, "timeout", toml_edit::value(duration(ms)));
        }
    }

    fn has_server(&self, name: &str) -> bool {
        self.document.get("servers").and_then(|servers| servers.get(name)).is_some()
    }

    fn require_server(&self, name: &str) -> Result<(), Error> {
        if self.has_server(name) { Ok(()) } else { Err(Error::NoSuchServer(name.to_owned())) }
    }

    fn uneditable(&self, problem: &str) -> Error {
        Error::Uneditable { path: self.path.clone(), problem: problem.to_owned() }
    }
}

impl NewServer {
    fn launch(&self, places: &Places) -> Result<Launch, String> {
        let value = |text: &String| -> Template {
            if text.contains("${") { Part::Written(text.clone()).into() } else { text.as_str().into() }
        };
        let named = |pairs: &[(String, String)]| {
            pairs.iter().map(|(name, text)| (name.clone(), value(text))).collect()
        };
        Ok(match self {
            Self::Url { url, headers } => {
                Launch::Url { url: value(url), headers: named(headers), transport: None }
            }
            Self::Command { program, args, env } => {
                let args = args.iter().map(value).collect();
                let mut command = Command { program: value(program), args, env: named(env), cwd: None };
                let folder = places.project.as_deref();
                command.anchor(&places.home, Workplace { folder, follows_project: false, is_cwd: false })?;
                Launch::Command(command)
            }
        })
    }
}

fn parse(text: &str, path: &Path, home: Option<&Path>) -> Result<Config, Error> {
    Config::parse(text, path, home).map_err(|error| Error::Config(Box::new(error)))
}

/// A server's table, with a header for each part that the user is likely to edit.
fn layout(server: &Value) -> Option<Table> {
    let section =
        |value: &Value| Some(Item::Table(toml::convert(value)?.as_inline_table()?.clone().into_table()));
    let mut table = Table::new();
    for (key, value) in server.as_object()? {
        let item = match key.as_str() {
            "sandbox" => section(value)?,
            "tools" | "resources" | "prompts" => {
                let mut patterns = toml::headless();
                for (pattern, rule) in value.as_object()? {
                    patterns.insert(pattern, section(rule)?);
                }
                Item::Table(patterns)
            }
            _ => Item::Value(toml::convert(value)?),
        };
        table.insert(key, item);
    }
    Some(table)
}
