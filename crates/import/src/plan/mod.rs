//! Everything that an import would do, worked out before anything is written.

mod apply;
mod builder;
mod diff;

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::backup::Change;
use crate::memory::DataFile;
use crate::{Client, Error, Note, Places, Scope, Secrets, Source};
use builder::Builder;
pub use diff::Diff;

/// An import that has not happened yet. Serialising it gives what its methods show, and no secret.
#[derive(Default, Serialize)]
pub struct Plan {
    servers: Vec<Imported>,
    diffs: Vec<Diff>,
    notes: Vec<Note>,
    #[serde(serialize_with = "names")]
    secrets: Secrets,
    /// In the order of writing: the config, then the clients' files.
    #[serde(skip)]
    changes: Vec<Change>,
    #[serde(skip)]
    data: Vec<DataFile>,
    #[serde(skip)]
    state: PathBuf,
}

/// An entry that moves from a client's file to the config.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Imported {
    /// Its name in the config.
    pub name: String,
    /// Its name in the client's file.
    pub entry: String,
    /// The client.
    pub client: Client,
    /// The client's file.
    pub file: PathBuf,
    /// Whether the client had it switched on.
    pub enabled: bool,
    /// Whether the config has an identical server already, which it now shares.
    pub merged: bool,
}

impl Plan {
    /// Imports from the user's files of every client. A file that cannot be read is skipped with a note. A project's
    /// files are only pointed out: they are often shared, and written by someone else.
    ///
    /// `stored` is the secret store's content, which is compared and never changed.
    pub fn discover(places: &Places, stored: &Secrets) -> Result<Self, Error> {
        let mut builder = Builder::new(places, stored)?;
        for source in Source::discover(places) {
            let mut attempt = builder.clone();
            match if source.scope == Scope::User {
                attempt.import(&source)
            } else {
                attempt.point_out(&source)
            } {
                Ok(()) => builder = attempt,
                Err(error) => builder.skip(&source, &error),
            }
        }
        builder.finish()
    }

    /// Imports from one file, which may be a project's.
    pub fn from_file(places: &Places, path: &Path, stored: &Secrets) -> Result<Self, Error> {
        let mut builder = Builder::new(places, stored)?;
        builder.import(&Source::recognise(places, path)?)?;
        builder.finish()
    }

    /// Adds a server that is in the config to what each client's own Hostward entry offers.
    pub fn offer(places: &Places, server: &str) -> Result<Self, Error> {
        let stored = Secrets::new();
        let mut builder = Builder::new(places, &stored)?;
        for source in Source::discover(places).iter().filter(|source| source.scope == Scope::User) {
            if let Err(error) = builder.offer(source, server) {
                builder.skip(source, &error);
            }
        }
        builder.finish()
    }

    /// Whether there is nothing to write. There may still be notes.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// The entries that move, in file order.
    pub fn servers(&self) -> &[Imported] {
        &self.servers
    }

    /// How each file changes, the config first.
    pub fn diffs(&self) -> &[Diff] {
        &self.diffs
    }

    /// What the user should know, most pressing first.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// The names of the secrets that will be stored.
    pub fn secret_names(&self) -> impl Iterator<Item = &str> {
        self.secrets.keys().map(String::as_str)
    }
}

fn names<S: serde::Serializer>(secrets: &Secrets, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(secrets.keys())
}
