//! A connection's description is half of a record and rarely changes, so it is stored once, under a keyed hash
//! that the rows carry.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::chain::{Hash, short};
use super::{Record, Upstream};
use crate::sql::{Tx, json};
use crate::{Keys, Result, Time};

/// The hashes of one batch's descriptions, by address, so that each is serialized once.
pub(super) struct Upstreams(HashMap<*const Upstream, Hash>);

impl Upstreams {
    /// Stores the descriptions in `records`, until retention reaches `last_seq`.
    pub(super) fn save(tx: &mut Tx<'_>, records: &[(Time, Record)], last_seq: i64) -> Result<Self> {
        let (mut hashes, mut texts) = (HashMap::new(), BTreeMap::new());
        for upstream in records.iter().filter_map(|(_, record)| record.upstream.as_ref()) {
            if let Entry::Vacant(slot) = hashes.entry(Arc::as_ptr(upstream)) {
                let text = json(upstream)?;
                texts.insert(slot.insert(hash(tx.keys, &text)).clone(), text);
            }
        }
        let sql = "INSERT INTO audit_upstreams VALUES (?1, ?2, ?3) ON CONFLICT (digest) DO UPDATE SET last_seq = ?3";
        for (digest, text) in &texts {
            tx.send(sql, &[digest, text, &last_seq])?;
        }
        Ok(Self(hashes))
    }

    /// Empty for a record that has none.
    pub(super) fn hash_of(&self, record: &Record) -> &[u8] {
        let known = record.upstream.as_ref().and_then(|upstream| self.0.get(&Arc::as_ptr(upstream)));
        known.map_or(&[], Vec::as_slice)
    }
}

pub(super) fn hash(keys: &Keys, text: &str) -> Hash {
    short(keys.internal.hash("audit upstream 1", &[text.as_bytes()]))
}
