//! Noticing that the state folder's files are no longer those that were opened. SQLite goes on writing to a database
//! that was deleted, and what is journalled there protects nobody.

use std::fs::Metadata;
use std::path::Path;

use crate::store::Shared;
use crate::{Error, Result};

pub(crate) const DATABASE: &str = "hostward.db";
const FILES: [&str; 3] = [DATABASE, "hostward.db-wal", "hostward.db-shm"];

/// Which files a connection to SQLite has open. Each check is a few system calls, once for a transaction.
#[derive(Default)]
pub(crate) struct Presence(Option<[Option<Identity>; 3]>);

/// The device and the inode, which no other file gets while this one is open.
type Identity = (u64, u64);

impl Presence {
    /// Notes the files of a connection that has just been made.
    pub(crate) fn opened(&mut self, shared: &Shared) {
        self.0 = shared.options.url.is_none().then(|| identities(&shared.options.folder));
    }

    /// Drops `connection` if its files are gone, and fails until there is a key and a database to go on with. Only a
    /// process that starts makes new ones, so that a backup can be put back.
    pub(crate) fn confirm<T>(&self, shared: &Shared, connection: &mut Option<T>) -> Result<()> {
        let folder = &shared.options.folder;
        if let Some(opened) = self.0 {
            let now = identities(folder);
            if now != opened && connection.take().is_some() {
                tracing::error!("the database in {} was deleted or replaced", folder.display());
            }
            if now[0].is_none() {
                return Err(Error::Gone(folder.join(DATABASE)));
            }
        }
        shared.keys.confirm()
    }
}

fn identities(folder: &Path) -> [Option<Identity>; 3] {
    FILES.map(|name| folder.join(name).metadata().ok().as_ref().map(identity))
}

#[cfg(unix)]
fn identity(file: &Metadata) -> Identity {
    use std::os::unix::fs::MetadataExt;
    (file.dev(), file.ino())
}

/// Windows lets nobody delete or replace a file that SQLite has open.
#[cfg(not(unix))]
fn identity(_: &Metadata) -> Identity {
    (0, 0)
}
