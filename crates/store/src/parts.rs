//! Long texts, stored in parts.
//!
//! One thread does the database work of all calls, so a transaction that stored 20 MB would make each of them wait.
//! Every part has a transaction of its own instead, and the row that refers to the text is written last.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::SemaphorePermit;

use crate::ids::random;
use crate::sql::{Access, Later, Lock, Tx};
use crate::{ContextKey, Error, Reader, Result, Store, Time};

/// The most bytes in a part, and in a text that stays in its row.
pub(crate) const PART: usize = 256 << 10;
/// The most bytes of texts that wait for the database at once, which is about 10 ms of its work.
pub(crate) const MAX_QUEUED: usize = 1 << 20;
/// A text shorter than this costs less than its transaction, so it never waits for a turn.
const SHORT: usize = 16 << 10;
/// The most parts that one transaction of a sweep removes.
const SWEPT_AT_ONCE: usize = 16;
/// The table of the parts of payloads and questions. Those of a handle are in its own table.
pub(crate) const PAYLOAD_PARTS: &str = "payload_parts";
const WHAT: &str = "part of a text";

/// A text as its row holds it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Text {
    Whole(String),
    InParts { id: [u8; 16], count: u32 },
}

impl Text {
    /// The bytes of it that are in its row.
    pub(crate) fn row_bytes(&self) -> usize {
        if let Self::Whole(text) = self { text.len() } else { 0 }
    }
}

/// One owner's rows of a table in which the oldest make room for new ones. Each row has in `filled` the principal's
/// running total of bytes.
#[derive(Clone)]
pub(crate) struct Ring {
    pub(crate) table: &'static str,
    pub(crate) owner: ContextKey,
    pub(crate) max_bytes: u64,
}

impl Ring {
    /// Widens it, so that what one call stores does not make room by removing its own start.
    pub(crate) fn holding(self, bytes: usize) -> Self {
        Self { max_bytes: self.max_bytes.max(bytes as u64), ..self }
    }

    pub(crate) fn filled(&self, tx: &mut Tx<'_>) -> Result<Later<u64>> {
        let sql =
            format!("SELECT filled FROM {} WHERE principal = ?1 ORDER BY filled DESC LIMIT 1", self.table);
        Ok(tx.ask_value(&sql, &[&self.owner.principal])?.map(Option::unwrap_or_default))
    }

    /// Removes the rows that no longer fit once the running total is `filled`.
    pub(crate) fn make_room(&self, tx: &mut Tx<'_>, filled: u64) -> Result<()> {
        let Some(stale) = filled.checked_sub(self.max_bytes) else { return Ok(()) };
        let sql = format!("DELETE FROM {} WHERE principal = ?1 AND filled <= ?2", self.table);
        tx.send(&sql, &[&self.owner.principal, &stale])
    }

    /// As [`Reader::text`], within one job.
    pub(crate) fn read(&self, tx: &mut Tx<'_>, text: Text) -> Result<Option<Vec<u8>>> {
        let (id, count) = match text {
            Text::Whole(text) => return Ok(Some(text.into_bytes())),
            Text::InParts { id, count } => (id, count),
        };
        let parts =
            (0..count).map(|number| self.ask_part(tx, digest(id, number))).collect::<Result<Vec<_>>>()?;
        let parts = parts.into_iter().map(|part| part.get(tx)).collect::<Result<Option<Vec<_>>>>()?;
        Ok(parts.map(|parts| parts.concat()))
    }

    fn add_part(&self, tx: &mut Tx<'_>, digest: Vec<u8>, part: &[u8], expires: Time) -> Result<()> {
        let filled = self.filled(tx)?.get(tx)? + part.len() as u64;
        self.make_room(tx, filled)?;
        let sealed = tx.keys.at_rest.encrypt(WHAT, &[&digest], part);
        let sql = format!(
            "INSERT INTO {} (principal, context, digest, expires, filled, sealed) VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
            self.table
        );
        tx.send(&sql, &[&self.owner.principal, &self.owner.id, &digest, &expires, &filled, &sealed])
    }

    fn ask_part(&self, tx: &mut Tx<'_>, digest: Vec<u8>) -> Result<Later<Option<Vec<u8>>>> {
        let sql = format!(
            "SELECT sealed FROM {} WHERE principal = ?1 AND context = ?2 AND digest = ?3",
            self.table
        );
        let sealed = tx.ask_value::<Vec<u8>>(&sql, &[&self.owner.principal, &self.owner.id, &digest])?;
        Ok(Later::new(move |tx| {
            let Some(sealed) = sealed.get(tx)? else { return Ok(None) };
            tx.keys.at_rest.decrypt(WHAT, &[&digest], &sealed).map(Some).ok_or(Error::Damaged(WHAT))
        }))
    }
}

fn digest(id: [u8; 16], number: u32) -> Vec<u8> {
    [&id[..], &number.to_be_bytes()].concat()
}

impl Store {
    /// Stores a long text's parts, which last for `ttl` or else as long as their context. They reach the disk with the
    /// durable commit of the row that refers to them.
    pub(crate) async fn put_text(&self, ring: &Ring, text: String, ttl: Option<Duration>) -> Result<Text> {
        if text.len() <= PART {
            return Ok(Text::Whole(text));
        }
        let (id, mut count) = (random(), 0);
        for part in text.as_bytes().chunks(PART) {
            // A part waits for no sync, so it gains nothing by sharing a transaction with other texts.
            let _turn = self.turn(MAX_QUEUED).await;
            let (ring, part) = (ring.clone(), part.to_vec());
            self.write_under(Access::Write, vec![Lock::principal(&ring.owner.principal)], move |tx| {
                ring.add_part(tx, digest(id, count), &part, ttl.map_or(Time::NEVER, |ttl| tx.now + ttl))
            })
            .await?;
            count += 1;
        }
        Ok(Text::InParts { id, count })
    }
}

impl Reader {
    /// The whole text, unless a part of it has been removed.
    pub(crate) async fn text(&self, ring: &Ring, text: Text) -> Result<Option<String>> {
        let (id, count) = match text {
            Text::Whole(text) => return Ok(Some(text)),
            Text::InParts { id, count } => (id, count),
        };
        let mut whole = Vec::with_capacity(count as usize * PART);
        for number in 0..count {
            let (_turn, ring) = (self.turn(PART).await, ring.clone());
            match self.read_at_once(move |tx| ring.ask_part(tx, digest(id, number))).await? {
                Some(part) => whole.extend(part),
                None => return Ok(None),
            }
        }
        String::from_utf8(whole).map(Some).map_err(|_| Error::Damaged(WHAT))
    }

    /// Waits until a job with `bytes` of text fits within [`MAX_QUEUED`]. Keep the permit until the job is answered.
    pub(crate) async fn turn(&self, bytes: usize) -> Option<SemaphorePermit<'_>> {
        if bytes < SHORT {
            return None;
        }
        self.shared().queued.acquire_many(bytes.min(MAX_QUEUED) as u32).await.ok()
    }
}

/// Removes some expired rows of [`PAYLOAD_PARTS`], and says how many.
pub(crate) fn sweep(tx: &mut Tx<'_>) -> Result<u64> {
    let sql = format!(
        "DELETE FROM {PAYLOAD_PARTS} WHERE (principal, context, digest) IN
         (SELECT principal, context, digest FROM {PAYLOAD_PARTS} WHERE expires <= ?1 LIMIT ?2 {})",
        tx.driver.skip_locked()
    );
    tx.execute(&sql, &[&{ tx.now }, &SWEPT_AT_ONCE])
}
