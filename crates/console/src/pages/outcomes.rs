//! Writes whose outcome is in doubt, and the latest of the others.

use askama::Template;
use axum::response::Redirect;
use hostward_present::units;
use hostward_store::{Operation, OperationState};
use serde::Deserialize;

use crate::page::{Frame, Page, show};
use crate::session::{Posted, Visit};

const RECENT: usize = 20;

#[derive(Template)]
#[template(path = "outcomes.html")]
struct Outcomes {
    frame: Frame,
    recent: Vec<Operation>,
}

#[derive(Deserialize)]
pub(super) struct Resolved {
    id: String,
    outcome: Outcome,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    Done,
    Failed,
}

pub(super) async fn page(visit: Visit) -> Page {
    let mut recent = visit.host.stored().operations(RECENT).await?;
    recent.retain(|write| !write.state.is_in_doubt());
    show(&Outcomes { frame: visit.frame("outcomes").await?, recent })
}

pub(super) async fn resolve(Posted(visit, Resolved { id, outcome }): Posted<Resolved>) -> Redirect {
    let resolved = visit.host.operator().settle(&id, outcome == Outcome::Done, visit.actor()).await;
    let said = |Operation { tool, server, state, .. }| {
        format!("{tool} on {server} is now {state}. The same call from here on is a new write.")
    };
    visit.conclude("outcomes", resolved.map(said))
}
