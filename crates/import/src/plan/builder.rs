use secrecy::ExposeSecret;
use serde_json::Value;

use super::{Diff, Imported, Plan};
use crate::backup::Change;
use crate::definition::{Definition, Rendered};
use crate::document::{Action, Document, Edit};
use crate::gateway::Gateway;
use crate::memory::DataFile;
use crate::read::{self, List, strings};
use crate::secrets::{Mask, SecretNames};
use crate::text::{numbered, shell_word, slug};
use crate::{Client, ConfigFile, Error, Level, Note, Places, Scope, Secrets, Source, file};

/// A plan in the making. It is cloned to try a file, so that one which fails leaves nothing of itself behind.
#[derive(Clone)]
pub(super) struct Builder<'a> {
    places: &'a Places,
    config: ConfigFile,
    /// The config's servers as data, with those added so far.
    known: Value,
    /// The store's secrets, with those added so far.
    stored: Secrets,
    secrets: Secrets,
    mask: Mask,
    servers: Vec<Imported>,
    notes: Vec<Note>,
    changes: Vec<Change>,
    data: Vec<DataFile>,
}

/// A server that left a list: its key there, and its name in the config if the list's gateway is to offer it.
struct Moved<'a> {
    key: &'a str,
    name: Option<String>,
    definition: &'a Definition,
}

impl<'a> Builder<'a> {
    pub(super) fn new(places: &'a Places, stored: &Secrets) -> Result<Self, Error> {
        let config = ConfigFile::open(&places.config, Some(&places.home))?;
        config.validated()?;
        let mut value = config.value()?;
        let mut mask = Mask::default();
        mask.learn_all(None, &value);
        let (known, stored) = (value["servers"].take(), stored.clone());
        let (secrets, servers, notes, changes, data) = Default::default();
        Ok(Self { places, config, known, stored, secrets, mask, servers, notes, changes, data })
    }

    pub(super) fn import(&mut self, source: &Source) -> Result<(), Error> {
        let (document, lists) = self.read(source)?;
        let moved: Vec<_> =
            lists.iter().map(|list| self.move_servers(source, list)).collect::<Result<_, _>>()?;
        if moved.iter().all(Vec::is_empty) {
            return Ok(());
        }
        let mut edits = self.gateway_edits(&lists, &moved);
        for (list, moved) in lists.iter().zip(&moved) {
            edits.extend(moved.iter().map(|server| edit(&list.table, server.key, Action::Remove)));
        }
        let (client, gateway) = (source.client, &lists[0].gateway);
        let allowed: Vec<_> = strings(&document.value()["mcp"]["allowed"]).collect();
        if client == Client::Gemini && !allowed.is_empty() && !allowed.contains(&&*gateway.key) {
            edits.push(edit(&["mcp".to_owned()], "allowed", Action::Push(gateway.key.clone())));
        }
        let mut say = |level, text: &str| self.notes.push(Note::new(level, source.path.display(), text));
        match &source.scope {
            Scope::User => {}
            Scope::Project(_) => say(
                Level::Warning,
                "will name paths on this machine: if the file is shared, do not commit the change. Its commands run \
                 at `hostward pin`, so read them first",
            ),
            Scope::Unknown => {
                say(Level::Info, &format!("was read as a file of {client}, going by its content"))
            }
        }
        if gateway.only.is_none() {
            say(
                Level::Warning,
                &format!("its entry `{}` has no `--only`, so it offers every server", gateway.key),
            );
        }
        self.change(source, &document, &edits)
    }

    /// Names a project's file and its servers, without importing them.
    pub(super) fn point_out(&mut self, source: &Source) -> Result<(), Error> {
        let (_, lists) = self.read(source)?;
        let keys: Vec<&str> =
            lists.iter().flat_map(|list| &list.entries).map(|(key, _)| key.as_str()).collect();
        if !keys.is_empty() {
            let text = format!(
                "was left alone, because a project's file is often shared. To import {}, run `hostward init --from {}`",
                keys.join(", "),
                shell_word(&source.path)
            );
            self.notes.push(Note::new(Level::Warning, source.path.display(), text));
        }
        Ok(())
    }

    pub(super) fn offer(&mut self, source: &Source, server: &str) -> Result<(), Error> {
        let (document, lists) = self.read(source)?;
        let lacks = |list: &List| {
            list.gateway.only.as_ref().is_some_and(|only| !only.iter().any(|name| name == server))
        };
        let edits = lists.into_iter().filter(|list| list.gateway.exists && lacks(list)).map(|mut list| {
            list.gateway.offer(server);
            set_gateway(&list.table, list.gateway)
        });
        self.change(source, &document, &edits.collect::<Vec<_>>())
    }

    pub(super) fn skip(&mut self, source: &Source, error: &Error) {
        self.notes.push(Note::new(Level::Warning, source.client, format!("skipped: {error}")));
    }

    pub(super) fn finish(mut self) -> Result<Plan, Error> {
        if self.servers.iter().any(|server| !server.merged) {
            self.config.validated()?;
            file::ensure_writable(&self.places.config)?;
            let before = self.config.original().map(<[u8]>::to_vec);
            self.changes
                .insert(0, Change { path: self.places.config.clone(), before, after: self.config.bytes() });
        }
        if !self.servers.is_empty() {
            let text = "each is now named SERVER__TOOL under one entry, so a client's own rules and switches for the old \
                        names no longer apply";
            self.notes.push(Note::new(Level::Info, "tools", text));
        }
        self.secrets.values().for_each(|secret| self.mask.learn(secret.expose_secret()));
        self.notes.sort_by_key(|note| note.level);
        self.notes.iter_mut().for_each(|note| note.text = self.mask.hide_known(&note.text));
        let diffs =
            self.changes.iter().map(|change| Diff::new(change, &self.mask)).collect::<Result<_, _>>()?;
        let Self { servers, notes, secrets, changes, data, places, .. } = self;
        Ok(Plan { servers, diffs, notes, secrets, changes, data, state: places.state.clone() })
    }

    fn read(&mut self, source: &Source) -> Result<(Document, Vec<List>), Error> {
        let document = Document::read(&source.path, source.client.format())?;
        let lists = read::lists(source, &document, self.places)?;
        self.mask.learn_all(None, document.value());
        Ok((document, lists))
    }

    fn change(&mut self, source: &Source, document: &Document, edits: &[Edit]) -> Result<(), Error> {
        if !edits.is_empty() {
            file::ensure_writable(&source.path)?;
            let after = document.edited(edits)?;
            self.changes.push(Change {
                path: source.path.clone(),
                before: Some(document.bytes().to_vec()),
                after,
            });
        }
        Ok(())
    }

    fn move_servers<'l>(&mut self, source: &Source, list: &'l List) -> Result<Vec<Moved<'l>>, Error> {
        let mut moved = Vec::new();
        for (key, entry) in &list.entries {
            let reason = match entry {
                Err(reason) => reason.clone(),
                Ok(definition) => match self.place(source, key, definition)? {
                    Err(objection) => format!("the config would not take it: {objection}"),
                    Ok(name) => {
                        // Where another client has the same server switched on, this client must still not get it.
                        let offered = definition.enabled || self.known[&name]["enabled"] == false;
                        moved.push(Moved { key, name: offered.then_some(name), definition });
                        continue;
                    }
                },
            };
            let text = format!("stays in {}, outside Hostward, because {reason}", source.path.display());
            self.notes.push(Note::new(Level::Warning, key, text));
        }
        Ok(moved)
    }

    /// Finds the server's twin in the config or adds it, and returns its name there, or the config's objection.
    fn place(
        &mut self,
        source: &Source,
        key: &str,
        definition: &Definition,
    ) -> Result<Result<String, String>, Error> {
        let render = |name: &str| {
            let mut secrets = SecretNames::new(name, &self.stored);
            let rendered =
                definition.render(name, self.places, &mut |label, value| secrets.reference(label, value));
            (rendered, secrets.new, secrets.missing)
        };
        let base = slug(key, "server");
        let name = numbered(&base, |name| {
            self.known.get(name).is_none_or(|twin| {
                (twin["enabled"] != false || !definition.enabled) && render(name).0.is_same_server(twin)
            })
        });
        let (Rendered { table, remarks, data }, secrets, missing) = render(&name);
        let merged = self.known.get(&name).is_some();
        if !merged {
            if let Some(objection) = self.config.objection(&name, &table) {
                return Ok(Err(objection));
            }
            self.config.insert_server(&name, &table)?;
            self.known[&name] = table;
            self.notes.extend(remarks.about(&name).filter(|_| definition.enabled));
            self.data.extend(data);
        }

        let (client, mut remarks) = (source.client, definition.remarks.clone());
        if name != key {
            let clash = if name == base { "" } else { ", because a different server has that name" };
            remarks.add(Level::Info, format!("is the new name of {client}'s `{key}`{clash}"));
        }
        for (secret, input) in missing {
            remarks.add(
                Level::Action,
                format!("{client} keeps `{input}` outside its file: run `hostward secret set {secret}`"),
            );
        }
        self.notes.extend(remarks.about(&name));
        self.stored.extend(secrets.clone());
        self.secrets.extend(secrets);
        let (entry, file, enabled) = (key.to_owned(), source.path.clone(), definition.enabled);
        self.servers.push(Imported { name: name.clone(), entry, client, file, enabled, merged });
        Ok(Ok(name))
    }

    /// Gives each list a gateway entry that offers exactly the servers that the client had there. A list after the
    /// first replaces the first in its project, so it also offers those of the first that it does not hide.
    fn gateway_edits(&self, lists: &[List], moved: &[Vec<Moved<'_>>]) -> Vec<Edit> {
        let mut edits = Vec::new();
        for (index, (list, own)) in lists.iter().zip(moved).enumerate() {
            let mut gateway = list.gateway.clone();
            let inherited = if index == 0 { &[][..] } else { &moved[0] };
            let (hidden, inherited): (Vec<_>, _) =
                inherited.iter().partition(|user| list.hides.iter().any(|key| key == user.key));
            if own.is_empty() && if gateway.exists { inherited.is_empty() } else { hidden.is_empty() } {
                continue;
            }
            if index > 0 && !gateway.exists && lists[0].gateway.exists {
                gateway.inherit(&lists[0].gateway);
                let hides: Vec<_> = list.hides.iter().map(|key| slug(key, "server")).collect();
                gateway.only.iter_mut().for_each(|only| only.retain(|name| !hides.contains(name)));
            }
            for server in inherited.into_iter().chain(own) {
                if let Some(name) = &server.name {
                    gateway.offer(name);
                    gateway.provide_for(server.definition);
                }
            }
            edits.push(set_gateway(&list.table, gateway));
        }
        edits
    }
}

fn set_gateway(table: &[String], gateway: Gateway) -> Edit {
    edit(table, &gateway.key.clone(), Action::Set(gateway.into_entry()))
}

fn edit(table: &[String], key: &str, action: Action) -> Edit {
    Edit { table: table.to_vec(), key: key.to_owned(), action }
}
