//! The audit record, and one call's chain of responsibility.

use askama::Template;
use axum::extract::Query;
use axum::http::StatusCode;
use hostward_present::{History, when};
use hostward_store::Record;

use super::Chosen;
use super::selection::{Found, Selection};
use crate::page::{Frame, Page, Problem, show};
use crate::session::Visit;

const ROWS: usize = 200;

#[derive(Template)]
#[template(path = "record.html")]
struct List {
    frame: Frame,
    found: Found,
}

#[derive(Template)]
#[template(path = "call.html")]
struct Call<'a> {
    frame: Frame,
    last: &'a Record,
    history: &'a History,
}

impl Call<'_> {
    /// The row before which a page ends with this call.
    fn row_after(&self) -> i64 {
        self.history.rounds.last().map_or(i64::MAX, |last| last.seq.saturating_add(1))
    }
}

pub(super) async fn list(visit: Visit, Query(asked): Query<Selection>) -> Page {
    show(&List { frame: visit.frame("record").await?, found: asked.search(&visit.host, ROWS).await? })
}

pub(super) async fn call(visit: Visit, Query(Chosen { id }): Query<Chosen>) -> Page {
    let missing = || {
        Problem::new(StatusCode::NOT_FOUND, "No record has this call id. A call is recorded when it ends.")
    };
    let history = History::of(visit.host.stored(), &id).await?.ok_or_else(missing)?;
    let last = &history.rounds.last().ok_or_else(missing)?.record;
    show(&Call { frame: visit.frame("record").await?, last, history: &history })
}
