//! Noticing that the database is no longer the one that was opened. SQLite goes on writing to a file that was deleted,
//! and what is journalled there protects nobody. A new database, or an older copy, would let a write run twice.

use std::fs::Metadata;
use std::path::Path;

use crate::sql::{Later, Tx};
use crate::store::Shared;
use crate::{Error, Result, Time};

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

/// What this process has seen in the database, which any database that it goes on with must have too.
#[derive(Clone, Default)]
pub(crate) struct Seen {
    has_tables: bool,
    /// The id of the latest write, and about when it was journalled.
    write: Option<(String, Time)>,
}

impl Seen {
    pub(crate) fn note_write(&mut self, id: &str, at: Time) {
        self.write = Some((id.to_owned(), at));
    }

    /// Retention is about to remove what is older than `cutoff`.
    pub(crate) fn forget_before(&mut self, cutoff: Time) {
        self.write.take_if(|(_, at)| *at < cutoff);
    }

    pub(crate) fn write_id(&self) -> Option<String> {
        self.write.as_ref().map(|(id, _)| id.clone())
    }

    /// Checks a new connection. `self` must be from before `tx` began, or it could name a write that `tx` cannot see.
    pub(crate) fn confirm_connection(
        &self,
        tx: &mut Tx<'_>,
        has_tables: bool,
        shared: &Shared,
    ) -> Result<()> {
        if !has_tables {
            return if self.has_tables { Err(Error::Behind) } else { Ok(()) };
        }
        self.confirm_write(tx)?.get(tx)?;
        if self.write.is_none() && !tx.options.is_brief {
            let sql = "SELECT id, created FROM operations ORDER BY created DESC LIMIT 1";
            let latest = tx.rows(sql, &[], |_, row| Ok((row.take()?, row.take()?)))?.pop();
            let mut seen = shared.seen.lock();
            seen.write = seen.write.take().or(latest);
        }
        Ok(())
    }

    pub(crate) fn note_tables(&mut self) {
        self.has_tables = true;
    }

    /// Fails unless the journal has the latest write, or retention has removed all that is as old.
    pub(crate) fn confirm_write(&self, tx: &mut Tx<'_>) -> Result<Later<()>> {
        let Some((id, at)) = &self.write else { return Ok(Later::ready(())) };
        let sql = "SELECT version FROM store WHERE EXISTS (SELECT 1 FROM operations WHERE id = ?1)
                   OR EXISTS (SELECT 1 FROM audit_ends WHERE pruned_seq > 0)
                   AND COALESCE((SELECT at FROM audit ORDER BY seq LIMIT 1), ?2) >= ?2";
        let found = tx.ask_value::<i64>(sql, &[id, at])?;
        Ok(Later::new(|tx| found.get(tx)?.map(drop).ok_or(Error::Behind)))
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
