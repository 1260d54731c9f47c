use std::borrow::Cow;
use std::mem::{swap, take};

use super::chain::{Ends, Link, Point, WIDTH};
use super::details::Beside;
use super::upstreams::Upstreams;
use super::{Record, Verdict, drafts, usage};
use crate::ids::random;
use crate::sql::{ToParam, Tx, json};
use crate::{Result, Time};

pub(super) const PAYLOADS: &str = "audit payload";

/// What failed attempts did with the records at the head of the queue. A commit can succeed and lose its
/// answer, and its records must not be written again.
#[derive(Default)]
pub(crate) struct Progress {
    written: usize,
    /// How far the last attempt reached in the queue, and its last row.
    attempt: Option<(usize, Point)>,
}

/// Extends the chain. `records` are left as they were, so that a failed transaction can be tried again.
pub(crate) fn append(tx: &mut Tx<'_>, records: &mut [(Time, Record)], progress: &mut Progress) -> Result<()> {
    if let Some((reached, Point { seq, hash })) = &progress.attempt
        && tx.count("SELECT COUNT(*) FROM audit WHERE seq = ?1 AND hash = ?2", &[seq, hash])? > 0
    {
        progress.written = *reached;
    }
    if let Some(new @ [_, ..]) = records.get_mut(progress.written..) {
        let last = extend(tx, new)?;
        progress.attempt = Some((records.len(), last));
    }
    Ok(())
}

pub(crate) fn extend(tx: &mut Tx<'_>, records: &mut [(Time, Record)]) -> Result<Point> {
    let bodies = records.iter_mut().map(|(_, record)| body(record)).collect::<Result<Vec<_>>>()?;
    let mut ends = ends_to_extend(tx)?;
    let upstreams = Upstreams::save(tx, records, ends.last.seq.saturating_add(records.len() as i64))?;
    let (mut links, mut sealed) = (Vec::with_capacity(records.len()), Vec::new());
    for ((at, record), body) in records.iter().zip(&bodies) {
        let Record { call, principal, context, server, name, .. } = record;
        let (verdict, status) = (record.verdict.map_or("", Verdict::as_str), record.status.as_str());
        let mut link = Link {
            seq: ends.last.seq.saturating_add(1),
            at: at.micros(),
            texts: [call, principal, context, server, name, verdict, status, body].map(Cow::<str>::Borrowed),
            upstream: Cow::Borrowed(upstreams.hash_of(record)),
            description: None,
            previous: take(&mut ends.last.hash),
            hash: Vec::new(),
        };
        link.hash = link.expected_hash(tx.keys);
        ends.last = Point { seq: link.seq, hash: link.hash.clone() };
        if let Some(payloads) = &record.payloads {
            sealed.push((
                link.seq,
                *at + tx.options.payload_ttl,
                tx.seal(PAYLOADS, &[&link.hash], payloads)?,
            ));
        }
        links.push(link);
    }
    let beside = records.iter().map(|(_, record)| Beside::of(tx, record)).collect::<Result<Vec<_>>>()?;
    let mut values = Vec::with_capacity(links.len() * (WIDTH + Beside::WIDTH));
    for (link, beside) in links.iter().zip(&beside) {
        link.params().chain(beside.params()).for_each(|value| values.push(value));
    }
    tx.send_rows("INSERT INTO audit VALUES {rows}", &[], WIDTH + Beside::WIDTH, &values)?;
    ends.save(tx)?;
    save_payloads(tx, &sealed)?;
    usage::add(tx, records)?;
    drafts::discard(tx, records)?;
    Ok(ends.last)
}

fn save_payloads(tx: &mut Tx<'_>, rows: &[(i64, Time, Vec<u8>)]) -> Result<()> {
    let sql = "INSERT INTO audit_payloads VALUES {rows}
               ON CONFLICT (seq) DO UPDATE SET expires = excluded.expires, sealed = excluded.sealed";
    let values =
        rows.iter().flat_map(|(seq, expires, sealed)| [seq.param(), expires.param(), sealed.param()]);
    tx.send_rows(sql, &[], 3, &values.collect::<Vec<_>>())
}

/// Recording goes on after tampering, but never covers it up: if the ends are not authentic, or are older than
/// the table, the next row follows a hash that no row has.
fn ends_to_extend(tx: &mut Tx<'_>) -> Result<Ends> {
    let highest = tx.ask_value::<Option<i64>>("SELECT MAX(seq) FROM audit", &[])?;
    let (ends, highest) = (Ends::load(tx)?, highest.get(tx)?.flatten().unwrap_or(0));
    Ok(match ends {
        Some(ends) if ends.last.seq >= highest => ends,
        ends => {
            Ends { last: Point { seq: highest, hash: random::<16>().to_vec() }, ..ends.unwrap_or_default() }
        }
    })
}

/// The record as JSON, less its payloads and what has a column of its own.
fn body(record: &mut Record) -> Result<String> {
    let mut aside = Record::default();
    swap_columns(record, &mut aside);
    let body = json(record);
    swap_columns(record, &mut aside);
    body
}

fn swap_columns(a: &mut Record, b: &mut Record) {
    swap(&mut a.call, &mut b.call);
    swap(&mut a.principal, &mut b.principal);
    swap(&mut a.context, &mut b.context);
    swap(&mut a.server, &mut b.server);
    swap(&mut a.name, &mut b.name);
    swap(&mut a.upstream, &mut b.upstream);
    swap(&mut a.verdict, &mut b.verdict);
    swap(&mut a.payloads, &mut b.payloads);
    swap(&mut a.details, &mut b.details);
}
