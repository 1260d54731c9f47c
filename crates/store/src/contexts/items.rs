//! The encrypted, expiring items that a context owns.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::ContextKey;
use crate::sql::{Later, ToParam, Tx};
use crate::{Digest, Result, Time};

pub(super) const FACTS: Items = Items { table: "facts" };
pub(super) const HANDLES: Items = Items { table: "handles" };
pub(super) const OBSERVATIONS: Items = Items { table: "observations" };
/// The handles of trimmed results. Every such call makes one and few are opened.
pub(super) const RESTS: Items = Items { table: "rests" };

const WHAT: &str = "context";
pub(super) const LIVE: &str = "principal = ?1 AND context = ?2 AND expires > ?3";

/// A table of items, each found by a keyed hash of its name.
pub(super) struct Items {
    pub(super) table: &'static str,
}

/// A column's name, and the SQL of its value, in which `?4` is `param`.
pub(super) struct Column<'a> {
    pub(super) name: &'static str,
    pub(super) sql: &'static str,
    pub(super) param: &'a dyn ToParam,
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
        self.put_with(tx, key, items, expires, None)
    }

    /// The same, with one more column for the items that are new.
    pub(super) fn put_with(
        &self,
        tx: &mut Tx<'_>,
        key: &ContextKey,
        items: impl IntoIterator<Item = (impl AsRef<[u8]>, impl Serialize)>,
        expires: Time,
        column: Option<Column<'_>>,
    ) -> Result<()> {
        let (table, mut sealed) = (self.table, BTreeMap::new());
        for (name, value) in items {
            let digest = self.digest(tx, key, name.as_ref());
            sealed.insert(digest.0.to_vec(), tx.seal(WHAT, &place(key, &digest), &value)?);
        }
        let mut params: Vec<&dyn ToParam> = vec![&key.principal, &key.id, &expires];
        params.extend(column.as_ref().map(|column| column.param));
        let (name, value) =
            column.map(|it| (format!(", {}", it.name), format!(", {}", it.sql))).unwrap_or_default();
        let sql = format!(
            "INSERT INTO {table} (principal, context, digest, expires, sealed{name})
             SELECT ?1, ?2, column1, ?3, column2{value} FROM (VALUES {{rows}}) AS items WHERE true
             ON CONFLICT (principal, context, digest) DO UPDATE
             SET sealed = excluded.sealed, expires = CASE WHEN {table}.expires > ?3 THEN {table}.expires ELSE ?3 END"
        );
        let values: Vec<_> =
            sealed.iter().flat_map(|(digest, sealed)| [digest.param(), sealed.param()]).collect();
        tx.send_rows(&sql, &params, 2, &values)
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

    /// The live items that meet `condition`, whose parameters are numbered from 4.
    pub(super) fn all<T: DeserializeOwned + 'static>(
        &self,
        tx: &mut Tx<'_>,
        key: &ContextKey,
        condition: &str,
        params: &[&dyn ToParam],
    ) -> Result<Later<Vec<T>>> {
        let sql = format!("SELECT digest, sealed FROM {} WHERE {LIVE} AND {condition}", self.table);
        let (own, now) = (key.clone(), tx.now);
        tx.ask(&sql, &[&[&key.principal as &dyn ToParam, &key.id, &now], params].concat(), move |tx, row| {
            tx.unseal(WHAT, &place(&own, &row.take()?), &row.take::<Vec<u8>>()?)
        })
    }

    /// It leaves out the parts of long texts, whose digests are shorter.
    pub(super) fn count(&self, tx: &mut Tx<'_>, key: &ContextKey) -> Result<Later<usize>> {
        let sql = format!("SELECT COUNT(*) FROM {} WHERE {LIVE} AND LENGTH(digest) = 32", self.table);
        Ok(tx.ask_value(&sql, &[&key.principal, &key.id, &{ tx.now }])?.map(Option::unwrap_or_default))
    }

    fn digest(&self, tx: &Tx<'_>, key: &ContextKey, name: &[u8]) -> Digest {
        tx.keys.internal.hash(self.table, &[key.principal.as_bytes(), key.id.as_bytes(), name])
    }
}

fn place<'a>(key: &'a ContextKey, digest: &'a Digest) -> [&'a [u8]; 3] {
    [key.principal.as_bytes(), key.id.as_bytes(), &digest.0]
}
