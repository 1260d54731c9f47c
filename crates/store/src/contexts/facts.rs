//! A context's facts and marks: adding them within the limits, and reading only those that a reader lacks.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::ContextKey;
use super::items::{Column, FACTS, LIVE};
use crate::sql::{Later, Tx, json};
use crate::{Result, Time, random_id};

pub(super) const BATCHES: &str = "fact_batches";

/// An item of [`FACTS`].
#[derive(Serialize, Deserialize)]
pub(super) enum Mark {
    Fact(String),
    Secret(String),
    /// Some fact could not be kept.
    Overflowed,
}

/// How far a context's lasting facts have been read. The default is before the first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bookmark {
    epoch: Option<String>,
    batch: u64,
}

impl Bookmark {
    /// Whether the facts that came with it add to those read up to `earlier`. If not, they are all that there are.
    pub fn continues(&self, earlier: &Self) -> bool {
        self.epoch.is_some() && self.epoch == earlier.epoch
    }
}

/// What a context holds.
#[derive(Clone, Copy, Default)]
pub(super) struct Held {
    pub(super) count: usize,
    bytes: usize,
}

#[derive(PartialEq)]
pub(super) enum Room {
    Enough,
    Overflowed,
}

pub(super) fn held(tx: &mut Tx<'_>, key: &ContextKey) -> Result<Later<Held>> {
    let sql =
        format!("SELECT COUNT(*), CAST(COALESCE(SUM(LENGTH(sealed)), 0) AS BIGINT) FROM facts WHERE {LIVE}");
    let held = tx.ask(&sql, &[&key.principal, &key.id, &{ tx.now }], |_, row| {
        Ok(Held { count: row.take()?, bytes: row.take()? })
    });
    Ok(held?.last().map(Option::unwrap_or_default))
}

/// Every mark, and the facts that came after `since`.
pub(super) fn read(
    tx: &mut Tx<'_>,
    key: &ContextKey,
    since: &Bookmark,
) -> Result<Later<(Bookmark, Vec<Mark>)>> {
    // First, so that a batch which comes between the two queries is read twice, and not never.
    let sql = "SELECT epoch, latest FROM fact_batches WHERE principal = ?1 AND context = ?2";
    let bookmark = tx.ask(sql, &[&key.principal, &key.id], |_, row| {
        Ok(Bookmark { epoch: row.take()?, batch: row.take()? })
    });
    let unread = "batch > COALESCE((SELECT CAST(?5 AS BIGINT) FROM fact_batches
                                    WHERE principal = ?1 AND context = ?2 AND epoch = ?4), 0)";
    let epoch = since.epoch.clone().unwrap_or_default();
    let (bookmark, marks) = (bookmark?.last(), FACTS.all(tx, key, unread, &[&epoch, &since.batch])?);
    Ok(Later::new(|tx| Ok((bookmark.get(tx)?.unwrap_or_default(), marks.get(tx)?))))
}

/// Adds a mark, whatever the limits.
pub(super) fn add_mark(tx: &mut Tx<'_>, key: &ContextKey, mark: &Mark, expires: Time) -> Result<()> {
    FACTS.put(tx, key, json(mark)?.as_bytes(), mark, expires)
}

/// Adds as many facts as the limits allow. The context must be locked, so that batches commit in their order.
pub(super) fn add(
    tx: &mut Tx<'_>,
    key: &ContextKey,
    facts: Vec<String>,
    mut held: Held,
    expires: Time,
) -> Result<Room> {
    let mut seen = HashSet::new();
    let marks = facts.into_iter().filter(|fact| seen.insert(fact.clone())).map(Mark::Fact);
    let mut named = marks.map(|mark| Ok((json(&mark)?, mark))).collect::<Result<Vec<_>>>()?;
    let (options, mut room) = (tx.options, Room::Enough);
    let is_over = |count, bytes| count > options.max_facts || bytes > options.max_fact_bytes;
    // Only near a limit does it matter which of them are new.
    if is_over(held.count + named.len(), held.bytes + named.iter().map(|(name, _)| name.len()).sum::<usize>())
    {
        let known = named.iter().map(|(name, _)| FACTS.ask::<Mark>(tx, key, name.as_bytes()));
        for (at, known) in known.collect::<Result<Vec<_>>>()?.into_iter().enumerate() {
            if known.get(tx)?.is_some() {
                continue;
            }
            held = Held { count: held.count + 1, bytes: held.bytes + named[at].0.len() };
            if is_over(held.count, held.bytes) {
                named.truncate(at);
                room = Room::Overflowed;
                add_mark(tx, key, &Mark::Overflowed, expires)?;
                break;
            }
        }
    }
    if named.is_empty() || expires != Time::NEVER {
        return FACTS.put_all(tx, key, named, expires).map(|()| room);
    }
    tx.send(
        "INSERT INTO fact_batches VALUES (?1, ?2, ?3, 1)
         ON CONFLICT (principal, context) DO UPDATE SET latest = fact_batches.latest + 1",
        &[&key.principal, &key.id, &random_id()],
    )?;
    let sql = "(SELECT latest FROM fact_batches WHERE principal = ?1 AND context = ?4)";
    FACTS
        .put_with(tx, key, named, expires, Some(Column { name: "batch", sql, param: &key.id }))
        .map(|()| room)
}
