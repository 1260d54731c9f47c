//! What was done, by project and conversation, and undoing an edit.

use askama::Template;
use axum::extract::Query;
use axum::http::StatusCode;
use axum::response::Redirect;
use hostward_host::activity::{self, Call, Project};
use hostward_host::undo::{Edit, Undone};
use hostward_host::{Error, Operator};
use hostward_present::{units, when};
use serde::Deserialize;

use super::Chosen;
use super::selection::{Found, Selection};
use crate::destination::Destination;
use crate::page::{Frame, Page, Problem, show};
use crate::session::{Posted, Visit};

const ROWS: usize = 100;
/// The copies that one page compares, and the diffs that it shows. Further edits link to a page of their own.
const MAX_COPY_BYTES: usize = 1 << 20;
const MAX_DIFF_LINES: usize = 1500;

#[derive(Template)]
#[template(path = "activity.html")]
struct Activity {
    frame: Frame,
    found: Found,
    projects: Vec<Project>,
}

#[derive(Template)]
#[template(path = "edit.html")]
struct WholeEdit {
    frame: Frame,
    edit: Edit,
    diff: String,
}

#[derive(Deserialize)]
pub(super) struct Undo {
    id: String,
    /// The query of the page that the form is on.
    #[serde(default)]
    from: String,
}

pub(super) async fn page(visit: Visit, Query(asked): Query<Selection>) -> Page {
    let (operator, found) = (visit.host.operator(), asked.search(&visit.host, ROWS).await?);
    let mut projects = operator.activity(&found.page).await?;
    add_diffs(&operator, &mut projects).await;
    show(&Activity { frame: visit.frame("activity").await?, found, projects })
}

pub(super) async fn edit(visit: Visit, Query(Chosen { id }): Query<Chosen>) -> Page {
    let operator = visit.host.operator();
    let edit = operator.edit(&id).await.map_err(|error| match error {
        Error::Store(hostward_store::Error::NotFound { .. }) => {
            Problem::new(StatusCode::NOT_FOUND, "This edit was undone, or its copies have expired.")
        }
        error => error.into(),
    })?;
    show(&WholeEdit { frame: visit.frame("activity").await?, diff: operator.diff(&edit).await?, edit })
}

pub(super) async fn undo(Posted(visit, Undo { id, from }): Posted<Undo>) -> Redirect {
    let page = Destination::new("activity", &from).unwrap_or_default();
    visit.conclude(&page.to_string(), put_back(&visit, &id).await)
}

async fn put_back(visit: &Visit, id: &str) -> Result<String, Error> {
    let operator = visit.host.operator();
    let edit = operator.edit(id).await?;
    match operator.undo(&edit, visit.actor()).await? {
        Undone::Restored { replaced: None } => Ok(format!("Undid the edit, which {}.", edit.summary())),
        Undone::Restored { replaced: Some(id) } => Ok(format!(
            "Undid the edit. It was cut short, so what it left was kept: `hostward undo {id}` brings that back."
        )),
        Undone::Refused { changed, later } => Err(Error::Request(format!(
            "{} changed since, so nothing was put back. {}",
            units::some_of(changed.iter().map(|path| path.display()), 3),
            if later.is_empty() { "The diff has the old text" } else { "Undo its later edits first" }
        ))),
    }
}

/// The latest first.
async fn add_diffs(operator: &Operator, projects: &mut [Project]) {
    let (mut bytes, mut lines) = (MAX_COPY_BYTES, MAX_DIFF_LINES);
    for shown in activity::edits(projects).into_iter().rev() {
        let Some(left) = bytes.checked_sub(shown.edit.bytes) else { continue };
        bytes = left;
        shown.diff = operator.diff(&shown.edit).await.ok().filter(|diff| diff.lines().count() <= lines);
        lines -= shown.diff.as_ref().map_or(0, |diff| diff.lines().count());
    }
}

/// A conversation's calls, cut where the day changes.
fn days(calls: &[Call]) -> impl Iterator<Item = (String, &[Call])> {
    let days = calls.chunk_by(|one, next| when::day(one.at) == when::day(next.at));
    days.filter_map(|calls| Some((when::day(calls.first()?.at), calls)))
}
