//! Daily totals, kept as records are written so that a report reads none of them.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Record, Status, Tokens};
use crate::sql::{ToParam, Tx};
use crate::{Reader, Result, Time};

const MICROS_PER_DAY: i64 = 86_400_000_000;
/// A URI can be of any length, and PostgreSQL's index entries cannot.
const MAX_NAME_BYTES: usize = 512;

/// What one tool, prompt or resource added to contexts.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Usage {
    /// The server's name in the config.
    pub server: String,
    /// The records' `name`, cut to 512 bytes.
    pub name: String,
    /// How many calls there were. A round that asked for input is not one, nor is a read of the host's own.
    pub calls: u64,
    /// How many of them were denied.
    pub refused: u64,
    /// The size of the results as the server sent them.
    pub bytes_before: u64,
    /// The size of what was admitted.
    pub bytes_after: u64,
    /// How much of that is third-party text.
    pub third_party_bytes: u64,
    /// How many calls have exact token counts.
    pub counted_calls: u64,
    /// The sum of those counts.
    pub tokens: Tokens,
}

impl Reader {
    /// Totals by server and name, sorted, from the start of the UTC day that `since` falls in.
    pub async fn usage(&self, since: Option<Time>) -> Result<Vec<Usage>> {
        const SQL: &str = "SELECT server, name, CAST(SUM(calls) AS BIGINT), CAST(SUM(refused) AS BIGINT),
            CAST(SUM(bytes_before) AS BIGINT), CAST(SUM(bytes_after) AS BIGINT), CAST(SUM(third_party_bytes) AS BIGINT),
            CAST(SUM(counted_calls) AS BIGINT), CAST(SUM(tokens_before) AS BIGINT), CAST(SUM(tokens_after) AS BIGINT)
            FROM audit_usage WHERE day >= ?1 GROUP BY server, name ORDER BY server, name";
        self.complete_record().await?;
        self.read(move |tx| {
            tx.rows(SQL, &[&since.map_or(0, day)], |_, row| {
                Ok(Usage {
                    server: row.take()?,
                    name: row.take()?,
                    calls: row.take()?,
                    refused: row.take()?,
                    bytes_before: row.take()?,
                    bytes_after: row.take()?,
                    third_party_bytes: row.take()?,
                    counted_calls: row.take()?,
                    tokens: Tokens { before: row.take()?, after: row.take()? },
                })
            })
        })
        .await
    }
}

fn day(time: Time) -> i64 {
    time.micros() / MICROS_PER_DAY
}

pub(super) fn add(tx: &mut Tx<'_>, records: &[(Time, Record)]) -> Result<()> {
    const SQL: &str = "INSERT INTO audit_usage AS u VALUES {rows} ON CONFLICT (day, server, name) DO UPDATE SET
        calls = u.calls + excluded.calls, refused = u.refused + excluded.refused,
        bytes_before = u.bytes_before + excluded.bytes_before, bytes_after = u.bytes_after + excluded.bytes_after,
        third_party_bytes = u.third_party_bytes + excluded.third_party_bytes,
        counted_calls = u.counted_calls + excluded.counted_calls,
        tokens_before = u.tokens_before + excluded.tokens_before, tokens_after = u.tokens_after + excluded.tokens_after";
    let mut totals = BTreeMap::<_, [u64; 8]>::new();
    for (at, record) in records.iter().filter(|(_, it)| !it.server.is_empty() && it.parent.is_none()) {
        let ends_a_call = record.status != Status::NeedsInput;
        let [server, name] =
            [&record.server, &record.name].map(|text| &text[..text.floor_char_boundary(MAX_NAME_BYTES)]);
        let tokens = record.tokens.unwrap_or_default();
        let amounts = [
            ends_a_call.into(),
            (record.status == Status::Denied).into(),
            record.bytes_before,
            record.bytes_after,
            record.third_party_bytes,
            (ends_a_call && record.tokens.is_some()).into(),
            tokens.before,
            tokens.after,
        ];
        for (total, amount) in totals.entry((day(*at), server, name)).or_default().iter_mut().zip(amounts) {
            *total = total.saturating_add(amount);
        }
    }
    let rows = totals.iter().flat_map(|((day, server, name), amounts)| {
        [day.param(), server.param(), name.param()].into_iter().chain(amounts.iter().map(ToParam::param))
    });
    tx.send_rows(SQL, &[], 11, &rows.collect::<Vec<_>>())
}

pub(crate) fn sweep_usage(tx: &mut Tx<'_>, cutoff: Time) -> Result<u64> {
    tx.execute("DELETE FROM audit_usage WHERE day < ?1", &[&day(cutoff)])
}
