//! The encrypted, expiring items that a context owns.

use std::collections::{BTreeMap, HashSet};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{ContextKey, Handle, Room};
use crate::sql::{Later, ToParam, Tx, json};
use crate::{Digest, Result, Time};

pub(super) const FACTS: Items = Items { table: "facts" };
pub(super) const HANDLES: Items = Items { table: "handles" };
pub(super) const OBSERVATIONS: Items = Items { table: "observations" };
/// Written only by [`add_rests`].
pub(super) const RESTS: Items = Items { table: "rests" };

/// What the smallest of [`RESTS`] counts as, which bounds their number.
const MIN_REST_BYTES: usize = 4096;

const WHAT: &str = "context";
const LIVE: &str = "principal = ?1 AND context = ?2 AND expires > ?3";

/// A table of items, each found by a keyed hash of its name.
pub(super) struct Items {
    pub(super) table: &'static str,
}

/// An item of [`FACTS`].
#[derive(Serialize, Deserialize)]
pub(super) enum Mark {
    Fact(String),
    Secret(String),
    /// Some fact could not be kept.
    Overflowed,
}

impl Items {
    /// Sets an item, which lasts until `expires` or until the one it replaces would have.
    pub(super) fn put(
        &self,
        tx: &mut Tx<'_>,
        key: &ContextKey,
        name: &[u8],
        value: &impl Serialize,
        expires: Time,
    ) -> Result<()> {
        self.put_all(tx, key, [(name, value)], expires)
    }

    /// Of two with the same name, the later one is kept.
    pub(super) fn put_all(
        &self,
        tx: &mut Tx<'_>,
        key: &ContextKey,
        items: impl IntoIterator<Item = (impl AsRef<[u8]>, impl Serialize)>,
        expires: Time,
    ) -> Result<()> {
        let (table, mut sealed) = (self.table, BTreeMap::new());
        for (name, value) in items {
            let digest = self.digest(tx, key, name.as_ref());
            sealed.insert(digest.0.to_vec(), tx.seal(WHAT, &place(key, &digest), &value)?);
        }
        let sql = format!(
            "INSERT INTO {table} SELECT ?1, ?2, column1, ?3, column2 FROM (VALUES {{rows}}) AS items WHERE true
             ON CONFLICT (principal, context, digest) DO UPDATE
             SET sealed = excluded.sealed, expires = CASE WHEN {table}.expires > ?3 THEN {table}.expires ELSE ?3 END"
        );
        let values: Vec<_> =
            sealed.iter().flat_map(|(digest, sealed)| [digest.param(), sealed.param()]).collect();
        tx.send_rows(&sql, &[&key.principal, &key.id, &expires], 2, &values)
    }

    /// An item of a live context.
    pub(super) fn ask<T: DeserializeOwned + 'static>(
        &self,
        tx: &mut Tx<'_>,
        key: &ContextKey,
        name: &[u8],
    ) -> Result<Later<Option<T>>> {
        let (digest, own) = (self.digest(tx, key, name), key.clone());
        let sql = format!(
            "SELECT sealed FROM {} WHERE {LIVE} AND digest = ?4 AND EXISTS (SELECT 1 FROM contexts WHERE {LIVE})",
            self.table
        );
        let found = tx.ask(&sql, &[&key.principal, &key.id, &{ tx.now }, &digest], move |tx, row| {
            tx.unseal(WHAT, &place(&own, &digest), &row.take::<Vec<u8>>()?)
        });
        Ok(found?.last())
    }

    pub(super) fn get<T: DeserializeOwned + 'static>(
        &self,
        tx: &mut Tx<'_>,
        key: &ContextKey,
        name: &[u8],
    ) -> Result<Option<T>> {
        self.ask(tx, key, name)?.get(tx)
    }

    pub(super) fn all<T: DeserializeOwned + 'static>(
        &self,
        tx: &mut Tx<'_>,
        key: &ContextKey,
    ) -> Result<Later<Vec<T>>> {
        let (sql, own) = (format!("SELECT digest, sealed FROM {} WHERE {LIVE}", self.table), key.clone());
        tx.ask(&sql, &[&key.principal, &key.id, &{ tx.now }], move |tx, row| {
            tx.unseal(WHAT, &place(&own, &row.take()?), &row.take::<Vec<u8>>()?)
        })
    }

    pub(super) fn count(&self, tx: &mut Tx<'_>, key: &ContextKey) -> Result<Later<usize>> {
        let sql = format!("SELECT COUNT(*) FROM {} WHERE {LIVE}", self.table);
        Ok(tx.ask_value(&sql, &[&key.principal, &key.id, &{ tx.now }])?.map(Option::unwrap_or_default))
    }

    fn digest(&self, tx: &Tx<'_>, key: &ContextKey, name: &[u8]) -> Digest {
        tx.keys.internal.hash(self.table, &[key.principal.as_bytes(), key.id.as_bytes(), name])
    }
}

fn place<'a>(key: &'a ContextKey, digest: &'a Digest) -> [&'a [u8]; 3] {
    [key.principal.as_bytes(), key.id.as_bytes(), &digest.0]
}

fn put_marks(tx: &mut Tx<'_>, key: &ContextKey, marks: &[Mark], expires: Time) -> Result<()> {
    let named = marks.iter().map(|mark| Ok((json(mark)?, mark))).collect::<Result<Vec<_>>>()?;
    FACTS.put_all(tx, key, named, expires)
}

/// Adds a secret mark, whatever the limit.
pub(super) fn add_secret(tx: &mut Tx<'_>, key: &ContextKey, server: String, expires: Time) -> Result<()> {
    put_marks(tx, key, &[Mark::Secret(server)], expires)
}

/// Adds as many facts as the limit allows, to a context that has `held`.
pub(super) fn add_facts(
    tx: &mut Tx<'_>,
    key: &ContextKey,
    facts: Vec<String>,
    mut held: usize,
    expires: Time,
) -> Result<Room> {
    let mut seen = HashSet::new();
    let mut marks: Vec<_> =
        facts.into_iter().filter(|fact| seen.insert(fact.clone())).map(Mark::Fact).collect();
    let (limit, mut room) = (tx.options.max_facts, Room::Enough);
    // Only near the limit does it matter which of them are new.
    if held + marks.len() > limit {
        let known = marks.iter().map(|mark| FACTS.ask::<Mark>(tx, key, json(mark)?.as_bytes()));
        for (at, known) in known.collect::<Result<Vec<_>>>()?.into_iter().enumerate() {
            let is_new = known.get(tx)?.is_none();
            held += usize::from(is_new);
            if is_new && held > limit {
                marks.splice(at.., [Mark::Overflowed]);
                room = Room::Overflowed;
                break;
            }
        }
    }
    put_marks(tx, key, &marks, expires).map(|()| room)
}

/// The principal's running total of the bytes of [`RESTS`].
pub(super) fn filled(tx: &mut Tx<'_>, key: &ContextKey) -> Result<Later<u64>> {
    let latest = "SELECT filled FROM rests WHERE principal = ?1 ORDER BY filled DESC LIMIT 1";
    Ok(tx.ask_value(latest, &[&key.principal])?.map(Option::unwrap_or_default))
}

/// Adds the handles of trimmed results. Every such call makes one and few are opened, so the principal's oldest make
/// room, and no read fails for want of it.
pub(super) fn add_rests(
    tx: &mut Tx<'_>,
    key: &ContextKey,
    handles: &[Handle],
    mut filled: u64,
    expires: Time,
) -> Result<()> {
    for handle in handles {
        let digest = RESTS.digest(tx, key, handle.id.as_bytes());
        let sealed = tx.seal(WHAT, &place(key, &digest), handle)?;
        filled += sealed.len().max(MIN_REST_BYTES) as u64;
        if let Some(stale) = filled.checked_sub(tx.options.max_rest_bytes) {
            tx.send("DELETE FROM rests WHERE principal = ?1 AND filled <= ?2", &[&key.principal, &stale])?;
        }
        let sql = "INSERT INTO rests VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO NOTHING";
        tx.send(sql, &[&key.principal, &key.id, &digest, &expires, &filled, &sealed])?;
    }
    Ok(())
}
