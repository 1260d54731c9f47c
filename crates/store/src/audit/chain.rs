//! The chain's rows and its two ends.

use std::borrow::Cow;

use super::upstreams;
use crate::sql::{Param, Row, Tx};
use crate::{Digest, Keys, Result, Time};

/// HMAC-SHA-256 cut to 128 bits, which halves what each row spends on its two hashes.
const HASH_BYTES: usize = 16;
/// Rows read per transaction by a long job, so that calls are served in between.
pub(super) const PAGE: usize = 1000;
/// The table's columns, then the description that `upstream` stands for.
pub(super) const COLUMNS: &str = "seq, at, call_id, principal, context, server, name, verdict, status, body,
    upstream, previous, hash, (SELECT description FROM audit_upstreams WHERE digest = upstream)";
pub(super) const WIDTH: usize = 13;

pub(super) type Hash = Vec<u8>;

pub(super) fn short(digest: Digest) -> Hash {
    digest.0[..HASH_BYTES].to_vec()
}

/// A row of the chain. Its hash covers every other column.
pub(super) struct Link<'a> {
    pub(super) seq: i64,
    pub(super) at: i64,
    /// From `call_id` to `body`, in the table's order.
    pub(super) texts: [Cow<'a, str>; 8],
    pub(super) upstream: Cow<'a, [u8]>,
    pub(super) previous: Hash,
    pub(super) hash: Hash,
    /// The text behind `upstream`, in a row that was read.
    pub(super) description: Option<String>,
}

impl Link<'_> {
    pub(super) fn read(row: &mut Row) -> Result<Link<'static>> {
        let (seq, at) = (row.take()?, row.take()?);
        let mut texts: [Cow<'_, str>; 8] = Default::default();
        for text in &mut texts {
            *text = Cow::Owned(row.take()?);
        }
        let upstream = Cow::Owned(row.take()?);
        Ok(Link {
            seq,
            at,
            texts,
            upstream,
            previous: row.take()?,
            hash: row.take()?,
            description: row.take()?,
        })
    }

    pub(super) fn params(&self) -> impl Iterator<Item = Param<'_>> {
        let texts = self.texts.iter().map(|text| Param::Text(text));
        let hashes = [&*self.upstream, &self.previous, &self.hash].map(Param::Bytes);
        [Param::Int(self.seq), Param::Int(self.at)].into_iter().chain(texts).chain(hashes)
    }

    pub(super) fn expected_hash(&self, keys: &Keys) -> Hash {
        let (seq, at) = (self.seq.to_be_bytes(), self.at.to_be_bytes());
        let mut parts: [&[u8]; WIDTH - 1] = [&[]; WIDTH - 1];
        parts[..4].copy_from_slice(&[&seq, &at, &self.previous, &self.upstream]);
        for (part, text) in parts[4..].iter_mut().zip(&self.texts) {
            *part = text.as_bytes();
        }
        short(keys.internal.hash("audit row 1", &parts))
    }

    pub(super) fn is_authentic(&self, keys: &Keys) -> bool {
        let described = self.description.as_ref().map(|text| upstreams::hash(keys, text));
        self.hash == self.expected_hash(keys) && *self.upstream == described.unwrap_or_default()
    }
}

/// The next page of rows from `seq` on.
pub(super) fn page_from(tx: &mut Tx<'_>, seq: i64) -> Result<Vec<Link<'static>>> {
    let sql = format!("SELECT {COLUMNS} FROM audit WHERE seq >= ?1 ORDER BY seq LIMIT ?2");
    tx.rows(&sql, &[&seq, &PAGE], |_, row| Link::read(row))
}

/// A row's place and hash.
#[derive(Clone, Default)]
pub(crate) struct Point {
    pub(super) seq: i64,
    pub(super) hash: Hash,
}

/// The last row that retention removed and the last row written. They show rows missing at either end.
#[derive(Default)]
pub(super) struct Ends {
    pub(super) pruned: Point,
    pub(super) last: Point,
}

impl Ends {
    /// `None` if they were edited or removed.
    pub(super) fn load(tx: &mut Tx<'_>) -> Result<Option<Self>> {
        let sql = "SELECT pruned_seq, pruned_hash, last_seq, last_hash, mac FROM audit_ends LIMIT 2";
        let mut rows = tx.rows(sql, &[], |tx, row| {
            let pruned = Point { seq: row.take()?, hash: row.take()? };
            let ends = Self { pruned, last: Point { seq: row.take()?, hash: row.take()? } };
            Ok((row.take::<Vec<u8>>()? == ends.mac(tx.keys)).then_some(ends))
        })?;
        Ok(rows.pop().flatten().filter(|_| rows.is_empty()))
    }

    pub(super) fn save(&self, tx: &mut Tx<'_>) -> Result<()> {
        let (Self { pruned, last }, mac) = (self, self.mac(tx.keys));
        tx.send("DELETE FROM audit_ends", &[])?;
        let sql = "INSERT INTO audit_ends VALUES (?1, ?2, ?3, ?4, ?5)";
        tx.send(sql, &[&pruned.seq, &pruned.hash, &last.seq, &last.hash, &mac])
    }

    fn mac(&self, keys: &Keys) -> Vec<u8> {
        let Self { pruned, last } = self;
        let parts: [&[u8]; 4] =
            [&pruned.seq.to_be_bytes(), &pruned.hash, &last.seq.to_be_bytes(), &last.hash];
        keys.internal.hash("audit ends 1", &parts).0.to_vec()
    }
}

pub(crate) fn start_chain(tx: &mut Tx<'_>) -> Result<()> {
    Ends::default().save(tx)
}

/// Removes up to a page of the oldest rows from before `cutoff`, and returns how many. Only an authentic row's
/// time counts, so backdating a row does not get it removed.
pub(crate) fn prune(tx: &mut Tx<'_>, cutoff: Time) -> Result<u64> {
    let Some(mut ends) = Ends::load(tx)? else { return Ok(0) };
    let page = page_from(tx, ends.pruned.seq.saturating_add(1))?;
    let authentic = page.into_iter().filter(|link| link.is_authentic(tx.keys));
    let Some(link) = authentic.take_while(|link| link.at < cutoff.micros()).last() else { return Ok(0) };
    ends.pruned = Point { seq: link.seq, hash: link.hash };
    ends.save(tx)?;
    tx.send("DELETE FROM audit_upstreams WHERE last_seq <= ?1", &[&link.seq])?;
    tx.send("DELETE FROM audit_payloads WHERE seq <= ?1", &[&link.seq])?;
    tx.execute("DELETE FROM audit WHERE seq <= ?1", &[&link.seq])
}
