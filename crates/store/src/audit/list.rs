use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use super::append::PAYLOADS;
use super::chain::{COLUMNS, Link, PAGE};
use super::{Entry, Filter, Record, Upstream, details};
use crate::ids::call_id_after;
use crate::sql::{ToParam, Tx};
use crate::{Error, Reader, Result, Time};

/// Rows searched per transaction. Only the call id is indexed, to keep recording cheap, so a search reads the
/// table a stretch at a time and lets calls be served in between.
const STRETCH: i64 = 20_000;
/// Entries per page when each may carry megabytes.
const PAGE_WITH_PAYLOADS: usize = 16;
/// Rows that one [`Reader::audit_page`] searches. Past them, it says where to go on.
const MAX_SEARCHED: i64 = 10 * STRETCH;

/// Where a page starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cursor {
    /// With the newest match below this row.
    Before(i64),
    /// With the oldest match above this row.
    After(i64),
}

impl Cursor {
    /// The end of the record.
    pub const NEWEST: Self = Self::Before(i64::MAX);
    /// Its start.
    pub const OLDEST: Self = Self::After(0);
}

/// Some matching records, and where the others are.
#[derive(Clone, Debug, Default)]
pub struct Page {
    /// Newest first. A search that was cut short can have few or none, and still a cursor.
    pub entries: Vec<Entry>,
    /// The page before it in time, unless there is known to be none.
    pub older: Option<Cursor>,
    /// The page after it.
    pub newer: Option<Cursor>,
}

/// Matching records, a page at a time. It covers the rows that existed when it was made.
#[derive(Debug)]
pub struct Export {
    store: Reader,
    filter: Filter,
    left: RangeInclusive<i64>,
    newest_first: bool,
}

impl Reader {
    /// Up to `limit` matching records, newest first.
    pub async fn audit_list(&self, filter: Filter, limit: usize) -> Result<Vec<Entry>> {
        Export { newest_first: true, ..self.audit_export(filter).await? }.take(limit).await
    }

    /// Up to `limit` matching records next to `cursor`. It searches a bounded number of rows.
    pub async fn audit_page(&self, filter: Filter, cursor: Cursor, limit: usize) -> Result<Page> {
        let near = match (cursor, filter.since, filter.until) {
            (Cursor::NEWEST, _, Some(until)) => {
                self.row_near(until).await?.map(|seq| Cursor::Before(seq.saturating_add(STRETCH)))
            }
            (Cursor::OLDEST, Some(since), _) => {
                self.row_near(since).await?.map(|seq| Cursor::After(seq - STRETCH))
            }
            _ => None,
        };
        self.page_within(MAX_SEARCHED, filter, near.unwrap_or(cursor), limit).await
    }

    /// The same, however far it has to search.
    pub async fn audit_search(&self, filter: Filter, cursor: Cursor, limit: usize) -> Result<Page> {
        self.page_within(i64::MAX, filter, cursor, limit).await
    }

    /// Where a record that is too long for one search reaches `time`. Rows are only roughly in the order of time.
    async fn row_near(&self, time: Time) -> Result<Option<i64>> {
        self.read(move |tx| {
            let (mut low, mut high) = extent(tx)?.into_inner();
            if high.saturating_sub(low) <= MAX_SEARCHED {
                return Ok(None);
            }
            while high - low > 1 {
                let middle = low.midpoint(high);
                let at: Option<Time> =
                    tx.value("SELECT at FROM audit WHERE seq >= ?1 ORDER BY seq LIMIT 1", &[&middle])?;
                *(if at.is_some_and(|at| at < time) { &mut low } else { &mut high }) = middle;
            }
            Ok(Some(high))
        })
        .await
    }

    async fn page_within(&self, rows: i64, filter: Filter, cursor: Cursor, limit: usize) -> Result<Page> {
        let all = self.audit_export(filter).await?;
        let (first, last) = all.left.clone().into_inner();
        let (low, high, newest_first) = match cursor {
            Cursor::Before(seq) => {
                let high = seq.saturating_sub(1).min(last).max(0);
                (first.max(high - rows), high, true)
            }
            Cursor::After(seq) => {
                let low = seq.saturating_add(1).max(first);
                (low, last.min(low.saturating_add(rows)), false)
            }
        };
        let mut entries =
            Export { left: low..=high, newest_first, ..all }.take(limit.saturating_add(1)).await?;
        let unshown = entries.get(limit).map(|entry| entry.seq);
        entries.truncate(limit);
        let (low, high) = match unshown {
            Some(seq) if newest_first => (seq + 1, high),
            Some(seq) => (low, seq - 1),
            None => (low, high),
        };
        entries.sort_by_key(|entry| Reverse(entry.seq));
        let (older, newer) = (Cursor::Before(low), Cursor::After(high));
        Ok(Page { entries, older: (low > first).then_some(older), newer: (high < last).then_some(newer) })
    }

    /// The records of one call, oldest first, with their payloads and details.
    pub async fn audit_call(&self, call: &str) -> Result<Vec<Entry>> {
        let call = call.to_owned();
        self.complete_record().await?;
        self.read(move |tx| entries(tx, "call_id = ?1 ORDER BY seq", &[&call], &whole())).await
    }

    /// The records of the reads that the host made for a call, oldest first. `call` is a record's id, and they began
    /// `within` this time of it.
    pub async fn audit_reads_for(&self, call: &str, within: Duration) -> Result<Vec<Entry>> {
        // Ids sort by time, so the index spares the search all other times.
        const SOON_AFTER: &str = "call_id > ?1 AND call_id < ?2 AND body LIKE ?3 ORDER BY call_id";
        let (end, pattern) = (call_id_after(call, within), format!("%\"parent\":\"{call}\"%"));
        let call = call.to_owned();
        self.complete_record().await?;
        self.read(move |tx| entries(tx, SOON_AFTER, &[&call, &end, &pattern], &whole())).await
    }

    /// For each of these approvals, the latest records that name it, oldest first: the calls that were held under
    /// it, its answers, and the call that used it.
    pub async fn audit_approvals(&self, ids: Vec<String>) -> Result<Vec<Entry>> {
        // A client may repeat a held call without end. Whatever follows its answer names that answer.
        const LATEST: &str =
            "seq IN (SELECT seq FROM audit WHERE approval = ?1 ORDER BY seq DESC LIMIT 16) ORDER BY seq";
        self.read(move |tx| {
            let each = ids.iter().map(|id| entries(tx, LATEST, &[id], &Filter::default()));
            Ok(each.collect::<Result<Vec<_>>>()?.concat())
        })
        .await
    }

    /// Starts reading every matching record, oldest first.
    pub async fn audit_export(&self, filter: Filter) -> Result<Export> {
        self.complete_record().await?;
        Ok(Export { store: self.clone(), filter, left: self.read(extent).await?, newest_first: false })
    }
}

impl Export {
    /// The next records, or `None` at the end.
    pub async fn next_page(&mut self) -> Result<Option<Vec<Entry>>> {
        self.page(PAGE).await
    }

    async fn take(mut self, limit: usize) -> Result<Vec<Entry>> {
        let mut found = Vec::new();
        while found.len() < limit
            && let Some(page) = self.page(limit - found.len()).await?
        {
            found.extend(page);
        }
        Ok(found)
    }

    async fn page(&mut self, limit: usize) -> Result<Option<Vec<Entry>>> {
        let limit = limit.min(if self.filter.payloads { PAGE_WITH_PAYLOADS } else { PAGE });
        while !self.left.is_empty() {
            let (filter, left, backwards) = (self.filter.clone(), self.left.clone(), self.newest_first);
            let (page, left) = self.store.read(move |tx| search(tx, &filter, left, backwards, limit)).await?;
            self.left = left;
            if !page.is_empty() {
                return Ok(Some(page));
            }
        }
        Ok(None)
    }
}

fn extent(tx: &mut Tx<'_>) -> Result<RangeInclusive<i64>> {
    Ok(seq_from(tx, 0, false)?.unwrap_or(1)..=seq_from(tx, i64::MAX, true)?.unwrap_or(0))
}

/// The nearest row from `seq` on, or from `seq` back.
fn seq_from(tx: &mut Tx<'_>, seq: i64, backwards: bool) -> Result<Option<i64>> {
    let sql = if backwards {
        "SELECT seq FROM audit WHERE seq <= ?1 ORDER BY seq DESC LIMIT 1"
    } else {
        "SELECT seq FROM audit WHERE seq >= ?1 ORDER BY seq LIMIT 1"
    };
    tx.value(sql, &[&seq])
}

/// Searches one stretch at the start or the end of `left`, and returns what then remains of it.
fn search(
    tx: &mut Tx<'_>,
    filter: &Filter,
    left: RangeInclusive<i64>,
    backwards: bool,
    limit: usize,
) -> Result<(Vec<Entry>, RangeInclusive<i64>)> {
    const NOTHING: RangeInclusive<i64> = RangeInclusive::new(1, 0);
    let (first, last) = left.into_inner();
    let Some(from) = seq_from(tx, if backwards { last } else { first }, backwards)? else {
        return Ok((Vec::new(), NOTHING));
    };
    let (low, high) = if backwards {
        (from.saturating_sub(STRETCH).max(first), from)
    } else {
        (from, from.saturating_add(STRETCH).min(last))
    };

    let project = filter.project_pattern()?;
    let mut condition = String::from("seq >= ?1 AND seq <= ?2");
    let mut params: Vec<&dyn ToParam> = vec![&low, &high, &limit];
    filter.narrow(&project, &mut condition, &mut params);
    // A file that is read backwards gets no read-ahead, so a stretch without a match is ruled out forwards.
    let forwards = format!("SELECT seq FROM audit WHERE {condition} ORDER BY seq LIMIT ?3");
    let is_ruled_out = backwards && tx.value::<i64>(&forwards, &params)?.is_none();
    condition += if backwards { " ORDER BY seq DESC LIMIT ?3" } else { " ORDER BY seq LIMIT ?3" };
    let page = if is_ruled_out { Vec::new() } else { entries(tx, &condition, &params, filter)? };

    let stopped_at = page.last().filter(|_| page.len() == limit).map(|entry| entry.seq);
    let left = if backwards {
        first..=stopped_at.unwrap_or(low) - 1
    } else {
        stopped_at.unwrap_or(high).checked_add(1).map_or(NOTHING, |next| next..=last)
    };
    Ok((page, left))
}

fn whole() -> Filter {
    Filter { payloads: true, details: true, ..Filter::default() }
}

/// `parts` says only what to decrypt.
fn entries(tx: &mut Tx<'_>, condition: &str, params: &[&dyn ToParam], parts: &Filter) -> Result<Vec<Entry>> {
    let sql = format!("SELECT {COLUMNS}, sealed_details FROM audit WHERE {condition}");
    let links = tx.rows(&sql, params, |_, row| Ok((Link::read(row)?, row.take()?)))?;
    let entry = |(link, sealed): (Link<'_>, Option<Vec<u8>>)| {
        let at = Time::from_micros(link.at);
        let [call, principal, context, server, name, verdict, _, body] = link.texts.map(Cow::into_owned);
        let damaged = |_| Error::Damaged("audit record");
        let rest: Record = serde_json::from_str(&body).map_err(damaged)?;
        let upstream: Option<Arc<Upstream>> =
            link.description.map(|text| serde_json::from_str(&text)).transpose().map_err(damaged)?;
        let mut record = Record {
            project: rest.project.or_else(|| upstream.as_ref()?.project.clone()),
            details: details::open(tx, &call, at, sealed.filter(|_| parts.details)),
            call,
            principal,
            context,
            server,
            name,
            upstream,
            verdict: verdict.parse().ok(),
            ..rest
        };
        let sql = "SELECT sealed FROM audit_payloads WHERE seq = ?1 AND expires > ?2";
        if parts.payloads
            && let Some(sealed) = tx.value::<Vec<u8>>(sql, &[&link.seq, &{ tx.now }])?
        {
            record.payloads = Some(tx.unseal(PAYLOADS, &[&link.hash], &sealed)?);
        }
        Ok(Entry { seq: link.seq, at, record })
    };
    links.into_iter().map(entry).collect()
}
