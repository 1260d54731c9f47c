//! The copies that `undo` puts back. The host gives them their meaning; all of it is stored encrypted.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::ids::short_id;
use crate::sql::{ToParam, Tx};
use crate::store::POLL;
use crate::{Error, Reader, Result, Store, Time, files};

const WHAT: &str = "edit";
const BEFORE: &str = "before";
const AFTER: &str = "after";

/// An edit that is about to be made.
#[derive(Debug)]
pub struct NewEdit {
    /// What a listing needs.
    pub summary: Value,
    /// The files as they are now.
    pub before: Vec<u8>,
    /// How long it is open, unless that is extended.
    pub open_for: Duration,
    /// How long it is kept.
    pub ttl: Duration,
}

/// An edit, without its copies.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredEdit {
    /// Its id.
    pub id: String,
    /// When it began.
    pub created: Time,
    /// When it is removed.
    pub expires: Time,
    /// Until its end has been stored: the last moment at which its server may have changed a file.
    pub open_until: Option<Time>,
    /// The size of its copies.
    pub bytes: usize,
    /// What a listing needs.
    pub summary: Value,
}

/// The right to change one project's files, among the processes that share a state folder. Dropping it ends it.
#[derive(Debug)]
pub struct EditTurn {
    _lock: File,
}

impl Reader {
    /// Every edit, newest first.
    pub async fn edits(&self) -> Result<Vec<StoredEdit>> {
        self.read(|tx| select(tx, "", &[&{ tx.now }])).await
    }

    /// The edits whose end has not been stored, newest first.
    pub async fn open_edits(&self) -> Result<Vec<StoredEdit>> {
        self.read(|tx| select(tx, "AND open_until IS NOT NULL", &[&{ tx.now }])).await
    }

    /// The edits that began from `first` to `last`, newest first.
    pub async fn edits_between(&self, first: Time, last: Time) -> Result<Vec<StoredEdit>> {
        self.read(move |tx| select(tx, "AND created >= ?2 AND created <= ?3", &[&{ tx.now }, &first, &last]))
            .await
    }

    /// The edit whose id starts with `id`.
    pub async fn edit(&self, id: &str) -> Result<StoredEdit> {
        let id = id.to_owned();
        self.read(move |tx| {
            let id = tx.complete_id("edits", WHAT, &id)?;
            select(tx, "AND id = ?2", &[&{ tx.now }, &id])?.pop().ok_or(Error::NotFound { what: WHAT, id })
        })
        .await
    }

    /// The files before the edit with this whole id, and after it once it has ended.
    pub async fn edit_copies(&self, id: &str) -> Result<(Vec<u8>, Option<Vec<u8>>)> {
        let id = id.to_owned();
        self.read(move |tx| {
            let mut copy = |side: &str| {
                let sql = "SELECT sealed FROM edit_copies WHERE id = ?1 AND side = ?2 AND expires > ?3";
                let sealed: Option<Vec<u8>> = tx.value(sql, &[&id, &side, &{ tx.now }])?;
                let open = |sealed: Vec<u8>| {
                    tx.keys.at_rest.decrypt(WHAT, &[id.as_bytes(), side.as_bytes()], &sealed)
                };
                sealed.map(|sealed| open(sealed).ok_or(Error::Damaged(WHAT))).transpose()
            };
            let (before, after) = (copy(BEFORE)?, copy(AFTER)?);
            Ok((before.ok_or(Error::NotFound { what: WHAT, id })?, after))
        })
        .await
    }

    /// The bytes in all copies that have not expired.
    pub async fn edit_bytes(&self) -> Result<usize> {
        let sql = "SELECT CAST(COALESCE(SUM(bytes), 0) AS BIGINT) FROM edits WHERE expires > ?1";
        self.read(move |tx| tx.count(sql, &[&{ tx.now }])).await
    }
}

impl Store {
    /// Waits for the turn in `project`. `None` if another edit has it for longer than `patience`.
    pub async fn edit_turn(&self, project: &Path, patience: Duration) -> Result<Option<EditTurn>> {
        let folder = self.shared().options.folder.join("turns");
        files::private_folder(&folder).map_err(|cause| Error::file(&folder, &cause))?;
        let name = self.keys().internal.hash(WHAT, &[project.as_os_str().as_encoded_bytes()]);
        let (path, began) = (folder.join(name.to_string()), Instant::now());
        let file = files::private_file(&path)?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(EditTurn { _lock: file })),
                Err(TryLockError::WouldBlock) if began.elapsed() >= patience => return Ok(None),
                Err(TryLockError::WouldBlock) => tokio::time::sleep(POLL).await,
                Err(TryLockError::Error(cause)) => return Err(Error::file(&path, &cause)),
            }
        }
    }

    /// Stores the files before an edit, and gives its id once they are on disk.
    pub async fn begin_edit(&self, edit: NewEdit) -> Result<String> {
        let NewEdit { summary, before, open_for, ttl } = edit;
        let id = short_id();
        let (bytes, copy) = (before.len(), self.seal_copy(&id, BEFORE, &before));
        self.write(move |tx| {
            // Expired copies no longer count against the limit, so they must not take space either.
            for table in ["edits", "edit_copies"] {
                tx.execute(&format!("DELETE FROM {table} WHERE expires <= ?1"), &[&{ tx.now }])?;
            }
            let (now, expires, sealed) = (tx.now, tx.now + ttl, tx.seal(WHAT, &[id.as_bytes()], &summary)?);
            tx.execute(
                "INSERT INTO edits VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
                &[&id, &now, &expires, &(now + open_for), &bytes, &sealed],
            )?;
            tx.execute("INSERT INTO edit_copies VALUES (?1, ?2, ?3, ?4)", &[&id, &BEFORE, &expires, &copy])?;
            Ok(id)
        })
        .await
    }

    /// Keeps an open edit open for `more` from now. It does not wait for the database.
    pub fn extend_edit(&self, id: &str, more: Duration) {
        let id = id.to_owned();
        self.write_later(Vec::new(), move |tx| {
            let sql = "UPDATE edits SET open_until = ?2 WHERE id = ?1 AND open_until IS NOT NULL";
            tx.send(sql, &[&id, &(tx.now + more)])
        });
    }

    /// Stores the files after an open edit, with its final summary.
    pub async fn end_edit(&self, id: &str, summary: Value, after: &[u8]) -> Result<()> {
        let (id, bytes, copy) = (id.to_owned(), after.len(), self.seal_copy(id, AFTER, after));
        self.write(move |tx| {
            let sealed = tx.seal(WHAT, &[id.as_bytes()], &summary)?;
            let sql = "UPDATE edits SET open_until = NULL, bytes = bytes + ?2, sealed = ?3
                       WHERE id = ?1 AND open_until IS NOT NULL RETURNING expires";
            if let Some(expires) = tx.value::<Time>(sql, &[&id, &bytes, &sealed])? {
                tx.execute(
                    "INSERT INTO edit_copies VALUES (?1, ?2, ?3, ?4)",
                    &[&id, &AFTER, &expires, &copy],
                )?;
            }
            Ok(())
        })
        .await
    }

    /// Removes an edit and its copies.
    pub async fn remove_edit(&self, id: &str) -> Result<()> {
        let id = id.to_owned();
        self.write(move |tx| {
            tx.execute("DELETE FROM edit_copies WHERE id = ?1", &[&id])?;
            tx.execute("DELETE FROM edits WHERE id = ?1", &[&id]).map(drop)
        })
        .await
    }

    /// Outside the transaction, which every other process waits for.
    fn seal_copy(&self, id: &str, side: &str, copy: &[u8]) -> Vec<u8> {
        self.keys().at_rest.encrypt(WHAT, &[id.as_bytes(), side.as_bytes()], copy)
    }
}

/// The first parameter is the time.
fn select(tx: &mut Tx<'_>, condition: &str, params: &[&dyn ToParam]) -> Result<Vec<StoredEdit>> {
    let sql = format!(
        "SELECT id, created, expires, open_until, sealed, bytes FROM edits
         WHERE expires > ?1 {condition} ORDER BY created DESC, id"
    );
    tx.rows(&sql, params, |tx, row| {
        let (id, created, expires, open_until): (String, _, _, _) =
            (row.take()?, row.take()?, row.take()?, row.take()?);
        let summary = tx.unseal(WHAT, &[id.as_bytes()], &row.take::<Vec<u8>>()?)?;
        Ok(StoredEdit { id, created, expires, open_until, bytes: row.take()?, summary })
    })
}
