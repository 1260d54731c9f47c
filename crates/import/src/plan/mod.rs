//! Everything that a change of the clients' files would do, worked out before anything is written.

mod apply;
mod builder;
mod diff;
mod import;
mod offer;
mod originals;
mod split;
mod stranded;
mod uninstall;

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::backup::Change;
use crate::memory::DataFile;
use crate::read::List;
use crate::{Client, Error, Note, Places, Scope, Secrets, Source};
use builder::{Builder, Draft};
pub use diff::Diff;

/// A change that has not happened yet. Serialising it gives what its methods show, and no secret.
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
    config: PathBuf,
    #[serde(skip)]
    state: PathBuf,
    #[serde(skip)]
    is_partial: bool,
    #[serde(skip)]
    needs_state: bool,
    #[serde(skip)]
    runs_unconfined: bool,
    /// Whether `init --undo` passes over it.
    #[serde(skip)]
    is_final: bool,
}

/// How a client's entries launch Hostward.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Each entry stays under its name and offers its own server, so the client's rules for that name go on working.
    Named,
    /// One entry offers every server, with tools named `SERVER__TOOL`.
    Single,
}

/// An entry that a plan moves behind Hostward, or back.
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
    pub fn discover(places: &Places, stored: &Secrets, layout: Layout) -> Result<Self, Error> {
        let builder = Builder::new(places, stored, layout)?;
        builder.config.validated()?;
        builder
            .edit_each(Source::discover(places), |builder, draft, lists| {
                if draft.source.scope == Scope::User {
                    return builder.import(draft, lists);
                }
                builder.point_out(draft, lists);
                Ok(())
            })
            .finish()
    }

    /// Imports from one file, which may be a project's.
    pub fn from_file(places: &Places, path: &Path, stored: &Secrets, layout: Layout) -> Result<Self, Error> {
        let mut builder = Builder::new(places, stored, layout)?;
        builder.config.validated()?;
        builder.edit(&Source::recognise(places, path)?, Builder::import)?;
        builder.finish()
    }

    /// Offers a server that is in the config to each client that launches Hostward for all of its projects.
    pub fn offer(places: &Places, server: &str) -> Result<Self, Error> {
        let sources = Source::discover(places).into_iter().filter(|source| source.scope == Scope::User);
        Self::edit(places, &Secrets::new(), sources, |builder, draft, lists| {
            builder.offer(draft, lists, server)
        })
    }

    /// Removes the entries of a server that has left the config. This cannot be undone: they would serve nothing.
    pub fn withdraw(places: &Places, server: &str) -> Result<Self, Error> {
        let sources = Source::ever_edited(places);
        let plan = Self::edit(places, &Secrets::new(), sources, |_, draft, lists| {
            offer::withdraw(draft, lists, server)
        })?;
        Ok(Self { is_final: true, ..plan })
    }

    /// Replaces each single entry by one entry for each of its servers, under the names that they had before.
    pub fn split(places: &Places, stored: &Secrets) -> Result<Self, Error> {
        Self::edit(places, stored, Source::ever_edited(places), Builder::split)
    }

    /// Makes every entry for this config launch its server directly, with the values of its secrets.
    pub fn uninstall(places: &Places, stored: &Secrets) -> Result<Self, Error> {
        let mut builder = Builder::new(places, stored, Layout::Named)?;
        builder.expect_secrets_back();
        builder = builder.edit_each(Source::ever_edited(places), |builder, draft, lists| {
            builder.uninstall(draft, lists);
            Ok(())
        });
        builder.report_stranded();
        builder.finish()
    }

    /// A plan that changes only clients' files.
    fn edit<'a>(
        places: &'a Places,
        stored: &Secrets,
        sources: impl IntoIterator<Item = Source>,
        edit: impl Fn(&mut Builder<'a>, &mut Draft<'_>, &[List]),
    ) -> Result<Self, Error> {
        Builder::new(places, stored, Layout::Named)?
            .edit_each(sources, |builder, draft, lists| {
                edit(builder, draft, lists);
                Ok(())
            })
            .finish()
    }

    /// Whether there is nothing to write. There may still be notes.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// Whether some file or entry could not be dealt with. A note says which.
    pub fn is_partial(&self) -> bool {
        self.is_partial
    }

    /// Whether, after this uninstall, the state folder holds the only copy of some token. A note says which.
    pub fn needs_state(&self) -> bool {
        self.needs_state
    }

    /// Whether it adds a server whose sandbox is turned off.
    pub fn runs_unconfined(&self) -> bool {
        self.runs_unconfined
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
