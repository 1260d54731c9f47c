//! What every kind of plan shares: the config as data, reading and editing clients' files, and the result.

use std::collections::{BTreeMap, BTreeSet};

use secrecy::ExposeSecret;
use serde_json::Value;

use super::{Diff, Imported, Layout, Plan};
use crate::backup::Change;
use crate::document::{Action, Document, Edit};
use crate::gateway::Gateway;
use crate::memory::DataFile;
use crate::read::{self, List, strings};
use crate::secrets::Mask;
use crate::{Client, ConfigFile, Error, Level, Note, Places, Secrets, Source, file};

/// A plan in the making.
#[derive(Clone)]
pub(super) struct Builder<'a> {
    pub(super) places: &'a Places,
    pub(super) layout: Layout,
    pub(super) config: ConfigFile,
    pub(super) config_is_edited: bool,
    /// The config's servers as data, with those added so far.
    pub(super) known: Value,
    /// The timeouts of the servers that were added so far.
    pub(super) timeouts_ms: BTreeMap<String, u64>,
    /// The store's secrets, with those added so far.
    pub(super) stored: Secrets,
    pub(super) secrets: Secrets,
    pub(super) servers: Vec<Imported>,
    pub(super) notes: Vec<Note>,
    pub(super) data: Vec<DataFile>,
    pub(super) is_partial: bool,
    /// For an uninstall, the stored secrets that no entry has been seen to hold.
    pub(super) stranded: BTreeSet<String>,
    /// Whether an uninstall drops a variable that only its backup will hold.
    pub(super) drops_variables: bool,
    mask: Mask,
    changes: Vec<Change>,
}

/// A client's file, open for editing.
pub(super) struct Draft<'a> {
    pub(super) source: &'a Source,
    document: Document,
    edits: Vec<Edit>,
}

impl<'a> Builder<'a> {
    pub(super) fn new(places: &'a Places, stored: &Secrets, layout: Layout) -> Result<Self, Error> {
        let config = ConfigFile::open(&places.config, Some(&places.home))?;
        let mut value = config.value()?;
        let mut mask = Mask::default();
        mask.learn_all(None, &value);
        let (known, stored) = (value["servers"].take(), stored.clone());
        let (timeouts_ms, secrets, servers, notes, data, changes, config_is_edited, is_partial) =
            Default::default();
        Ok(Self {
            places,
            layout,
            config,
            config_is_edited,
            known,
            timeouts_ms,
            stored,
            secrets,
            servers,
            notes,
            data,
            is_partial,
            stranded: BTreeSet::new(),
            drops_variables: false,
            mask,
            changes,
        })
    }

    /// Edits each file. One that fails is skipped with a note, and leaves nothing of itself in the plan.
    pub(super) fn edit_each(
        mut self,
        sources: impl IntoIterator<Item = Source>,
        edit: impl Fn(&mut Self, &mut Draft<'_>, &[List]) -> Result<(), Error>,
    ) -> Self {
        for source in sources {
            let mut attempt = self.clone();
            match attempt.edit(&source, &edit) {
                Ok(()) => self = attempt,
                Err(error) => {
                    self.is_partial = true;
                    self.notes.push(Note::new(Level::Warning, source.client, format!("skipped: {error}")));
                }
            }
        }
        self
    }

    pub(super) fn edit(
        &mut self,
        source: &Source,
        edit: impl Fn(&mut Self, &mut Draft<'_>, &[List]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let document = Document::read(&source.path, source.client.format())?;
        let lists = read::lists(source, &document, self.places, self.layout)?;
        self.mask.learn_all(None, document.value());
        let mut draft = Draft { source, document, edits: Vec::new() };
        edit(self, &mut draft, &lists)?;
        let Draft { document, mut edits, .. } = draft;
        if !edits.is_empty() {
            file::ensure_writable(&source.path)?;
            // A new entry copies the layout of its neighbours, so they go last.
            edits.sort_by_key(|edit| matches!(edit.action, Action::Remove));
            let (before, after) = (Some(document.bytes().to_vec()), document.edited(&edits)?);
            self.changes.push(Change { path: source.path.clone(), before, after });
        }
        Ok(())
    }

    /// Keeps the secrets of an entry that is about to be written off the screen.
    pub(super) fn hide(&mut self, entry: &Value) {
        self.mask.learn_all(None, entry);
    }

    pub(super) fn finish(mut self) -> Result<Plan, Error> {
        if self.config_is_edited {
            self.config.validated()?;
            file::ensure_writable(&self.places.config)?;
            let before = self.config.original().map(<[u8]>::to_vec);
            self.changes
                .insert(0, Change { path: self.places.config.clone(), before, after: self.config.bytes() });
        }
        self.secrets.values().for_each(|secret| self.mask.learn(secret.expose_secret()));
        self.notes.sort_by_key(|note| note.level);
        self.notes.iter_mut().for_each(|note| note.text = self.mask.hide_known(&note.text));
        self.stored.values().for_each(|secret| self.mask.learn(secret.expose_secret()));
        let diffs =
            self.changes.iter().map(|change| Diff::new(change, &self.mask)).collect::<Result<_, _>>()?;
        let needs_state = !self.stranded.is_empty() || self.drops_variables;
        let mut added = self.servers.iter().filter(|server| !server.merged);
        let runs_unconfined = added.any(|server| self.known[&server.name]["sandbox"]["enabled"] == false);
        let Self { servers, notes, secrets, changes, data, places, is_partial, .. } = self;
        let (config, state) = (places.config.clone(), places.state.clone());
        Ok(Plan {
            servers,
            diffs,
            notes,
            secrets,
            changes,
            data,
            config,
            state,
            is_partial,
            needs_state,
            runs_unconfined,
            is_final: false,
        })
    }
}

impl Draft<'_> {
    pub(super) fn set(&mut self, list: &List, key: &str, entry: &Value) {
        self.edits.extend(self.document.entry_edits(&list.table, key, Some(entry)));
    }

    pub(super) fn set_gateway(&mut self, list: &List, gateway: Gateway) {
        self.set(list, &gateway.key.clone(), &gateway.into_entry());
    }

    pub(super) fn remove(&mut self, list: &List, key: &str) {
        self.edits.extend(self.document.entry_edits(&list.table, key, None));
    }

    /// Adds a new entry's key to Gemini CLI's list of the only servers to start, if there is one.
    pub(super) fn admit(&mut self, key: &str) {
        let allowed: Vec<_> = strings(&self.document.value()["mcp"]["allowed"]).collect();
        if self.source.client == Client::Gemini && !allowed.is_empty() && !allowed.contains(&key) {
            self.edits.push(Edit::new(&["mcp".to_owned()], "allowed", Action::Push(key.to_owned())));
        }
    }

    pub(super) fn note(&self, level: Level, text: impl AsRef<str>) -> Note {
        Note::new(level, self.source.path.display(), text)
    }
}
