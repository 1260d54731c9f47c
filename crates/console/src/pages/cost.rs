//! What enters a model's context, as charts.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use askama::Template;
use axum::extract::Query;
use axum::http::StatusCode;
use hostward_present::report::{Report, total};
use hostward_present::units;
use hostward_store::Usage;
use serde::Deserialize;

use crate::page::{Frame, Page, Problem, show};
use crate::session::Visit;

/// Each URI that was read has a row of its own, so a server may have very many.
const RESULT_ROWS: usize = 30;
const PERIODS: [(&str, &str); 4] = [("", "All time"), ("30d", "30 days"), ("7d", "7 days"), ("1s", "Today")];

#[derive(Template)]
#[template(path = "cost.html")]
struct Cost {
    frame: Frame,
    report: Report,
    since: String,
    /// The servers, by what their results added to contexts.
    results: Vec<Results>,
    /// The amounts that fill a bar.
    most_bytes: u64,
    most_tokens: u64,
}

/// What one server returned.
struct Results {
    total: Usage,
    /// The largest first.
    rows: Vec<Usage>,
    more: usize,
}

#[derive(Deserialize)]
pub(super) struct Period {
    #[serde(default)]
    since: String,
}

pub(super) async fn page(visit: Visit, Query(Period { since }): Query<Period>) -> Page {
    let start = (!since.is_empty()).then(|| units::parse_since(&since)).transpose();
    let start = start.map_err(|why| Problem::new(StatusCode::BAD_REQUEST, format!("For `since`, {why}.")))?;
    let mut report = visit.host.report(start).await?;
    report.servers.sort_by_key(|server| Reverse(server.tokens));
    let results = by_server(&report.results);
    let most_bytes =
        results.iter().map(|it| it.total.bytes_before.max(it.total.bytes_after)).max().unwrap_or(0);
    let most_tokens = report.servers.iter().map(|server| server.tokens).fold(report.reveal_tokens, u64::max);
    show(&Cost { frame: visit.frame("cost").await?, report, since, results, most_bytes, most_tokens })
}

/// `all` is in the report's order, which each server's rows keep.
fn by_server(all: &[Usage]) -> Vec<Results> {
    let mut servers = BTreeMap::<_, Vec<_>>::new();
    all.iter().for_each(|usage| servers.entry(&usage.server).or_default().push(usage.clone()));
    let results = servers.into_iter().map(|(server, mut rows)| {
        let (total, more) =
            (Usage { server: server.clone(), ..total(&rows) }, rows.len().saturating_sub(RESULT_ROWS));
        rows.truncate(RESULT_ROWS);
        Results { total, rows, more }
    });
    let mut results: Vec<_> = results.collect();
    results.sort_by_key(|server| Reverse(server.total.bytes_after));
    results
}

/// The width of a bar. Only zero is invisible.
fn width(amount: &u64, most: &u64) -> String {
    let share = *amount as f64 / (*most).max(1) as f64;
    format!("{:.2}%", if *amount == 0 { 0.0 } else { (share * 100.0).clamp(0.5, 100.0) })
}
