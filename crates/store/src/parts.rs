//! Long texts, stored in parts.
//!
//! One thread does the database work of all calls, so a transaction that stored 20 MB would make each of them wait.
//! Every part has a transaction of its own instead, and the text's own row holds a reference.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::SemaphorePermit;

use crate::contexts::Ring;
use crate::ids::random;
use crate::sql::{Access, Later, Lock, Tx};
use crate::{Error, Reader, Result, Store, Time};

/// The most bytes in a part, and in a text that stays in its row.
pub(crate) const PART: usize = 256 << 10;
/// The most bytes of texts that wait for the database at once, which is about 10 ms of its work.
pub(crate) const MAX_QUEUED: usize = 1 << 20;
/// A text shorter than this costs less than its transaction, so it never waits for a turn.
const SHORT: usize = 16 << 10;
/// The most parts that one transaction of a sweep removes.
const SWEPT_AT_ONCE: usize = 16;
const WHAT: &str = "part of a text";

/// A text as its row holds it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Text {
    Whole(String),
    InParts(Parts),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Parts {
    id: [u8; 16],
    count: u32,
}

/// A long text that has yet to be stored.
pub(crate) struct Long {
    pub(crate) parts: Parts,
    text: String,
}

impl Text {
    /// What its row is to hold, and the text itself if that is only a reference.
    pub(crate) fn of(text: String) -> (Self, Option<Long>) {
        if text.len() <= PART {
            return (Self::Whole(text), None);
        }
        let long = Long::new(text);
        (Self::InParts(long.parts), Some(long))
    }

    /// The bytes of it that are in its row.
    pub(crate) fn row_bytes(&self) -> usize {
        if let Self::Whole(text) = self { text.len() } else { 0 }
    }
}

impl Long {
    pub(crate) fn new(text: String) -> Self {
        Self { parts: Parts { id: random(), count: text.len().div_ceil(PART) as u32 }, text }
    }
}

impl Parts {
    fn digests(self) -> impl Iterator<Item = Vec<u8>> {
        (0..self.count).map(move |number| [&self.id[..], &number.to_be_bytes()].concat())
    }
}

/// What a text belongs to, which decides where its parts are kept and when they go.
#[derive(Clone)]
pub(crate) enum Owner {
    Handle(Ring),
    /// The operation with this id.
    Arguments(String),
    /// The operation with this id.
    Result(String),
    /// This principal.
    Question(String),
}

impl Owner {
    /// The table, and the condition that finds its parts there, with the values of `?1` and `?2`.
    fn place(&self) -> (&'static str, &'static str, [&str; 2]) {
        let (owner, kind) = match self {
            Self::Handle(Ring { table, key, .. }) => {
                return (table, "principal = ?1 AND context = ?2", [&key.principal, &key.id]);
            }
            Self::Arguments(id) => (id, "arguments"),
            Self::Result(id) => (id, "result"),
            Self::Question(principal) => (principal, "question"),
        };
        ("parts", "owner = ?1 AND kind = ?2", [owner, kind])
    }

    fn add(&self, tx: &mut Tx<'_>, digest: Vec<u8>, part: &[u8], expires: Time) -> Result<()> {
        let (table, _, [first, second]) = self.place();
        let sealed = tx.keys.at_rest.encrypt(WHAT, &[&digest], part);
        let Self::Handle(ring) = self else {
            let sql = "INSERT INTO parts VALUES (?1, ?2, ?3, ?4, ?5)";
            return tx.send(sql, &[&first, &second, &digest, &expires, &sealed]);
        };
        tx.driver.lock(&[Lock::principal(first)]);
        let filled = ring.filled(tx)?.get(tx)? + part.len() as u64;
        ring.make_room(tx, filled)?;
        let sql = format!(
            "INSERT INTO {table} (principal, context, digest, expires, sealed, filled) VALUES (?1, ?2, ?3, ?4, ?5, ?6)"
        );
        tx.send(&sql, &[&first, &second, &digest, &expires, &sealed, &filled])
    }

    fn ask(&self, tx: &mut Tx<'_>, digest: Vec<u8>) -> Result<Later<Option<Vec<u8>>>> {
        let (table, condition, [first, second]) = self.place();
        let sql = format!("SELECT sealed FROM {table} WHERE {condition} AND digest = ?3");
        let sealed = tx.ask_value::<Vec<u8>>(&sql, &[&first, &second, &digest])?;
        Ok(Later::new(move |tx| {
            let Some(sealed) = sealed.get(tx)? else { return Ok(None) };
            tx.keys.at_rest.decrypt(WHAT, &[&digest], &sealed).map(Some).ok_or(Error::Damaged(WHAT))
        }))
    }

    /// As [`Reader::text`], within one job.
    pub(crate) fn read(&self, tx: &mut Tx<'_>, parts: Parts) -> Result<Option<Vec<u8>>> {
        let asked = parts.digests().map(|digest| self.ask(tx, digest)).collect::<Result<Vec<_>>>()?;
        let found = asked.into_iter().map(|part| part.get(tx)).collect::<Result<Option<Vec<_>>>>()?;
        Ok(found.map(|found| found.concat()))
    }

    pub(crate) fn remove(&self, tx: &mut Tx<'_>, parts: Parts) -> Result<()> {
        let (table, condition, [first, second]) = self.place();
        let sql = format!("DELETE FROM {table} WHERE {condition} AND digest = ?3");
        parts.digests().try_for_each(|digest| tx.send(&sql, &[&first, &second, &digest]))
    }
}

impl Store {
    /// Stores a text's parts durably. They last for `ttl`, or else as long as their context.
    pub(crate) async fn put_parts(&self, owner: &Owner, long: Long, ttl: Option<Duration>) -> Result<()> {
        let mut parts = long.text.as_bytes().chunks(PART).zip(long.parts.digests()).peekable();
        while let Some((part, digest)) = parts.next() {
            // With all the permits, a call waits for at most one part, however many texts are being stored.
            let _turn = self.turn(MAX_QUEUED).await;
            let access = if parts.peek().is_some() { Access::Write } else { Access::Durable };
            let (owner, part) = (owner.clone(), part.to_vec());
            self.write_under(access, Vec::new(), move |tx| {
                owner.add(tx, digest, &part, ttl.map_or(Time::NEVER, |ttl| tx.now + ttl))
            })
            .await?;
        }
        Ok(())
    }

    /// Stores the parts of a text that is long, and gives what its row is to hold.
    pub(crate) async fn put_text(&self, owner: &Owner, text: String, ttl: Option<Duration>) -> Result<Text> {
        let (text, long) = Text::of(text);
        if let Some(long) = long {
            self.put_parts(owner, long, ttl).await?;
        }
        Ok(text)
    }
}

impl Reader {
    /// The whole text, unless a part of it has been removed.
    pub(crate) async fn text(&self, owner: &Owner, text: Option<Text>) -> Result<Option<String>> {
        let parts = match text {
            None => return Ok(None),
            Some(Text::Whole(text)) => return Ok(Some(text)),
            Some(Text::InParts(parts)) => parts,
        };
        let mut whole = Vec::with_capacity(parts.count as usize * PART);
        for digest in parts.digests() {
            let (_turn, owner) = (self.turn(PART).await, owner.clone());
            match self.read_at_once(move |tx| owner.ask(tx, digest.clone())).await? {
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

/// Removes some of the parts that have expired, or whose operation no longer refers to them, and says how many.
pub(crate) fn sweep(tx: &mut Tx<'_>) -> Result<u64> {
    let sql = "DELETE FROM parts WHERE (owner, kind, digest) IN (
                 SELECT owner, kind, digest FROM parts WHERE parts.expires <= ?1 OR kind <> 'question' AND NOT EXISTS (
                   SELECT 1 FROM operations WHERE id = owner AND (state = 'running'
                   OR kind = 'arguments' AND sealed_arguments IS NOT NULL OR kind = 'result' AND sealed_result IS NOT NULL)
                 ) LIMIT ?2)";
    tx.execute(sql, &[&{ tx.now }, &SWEPT_AT_ONCE])
}
