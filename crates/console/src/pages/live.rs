//! What waits for a person: the counts on the tabs, and what the script polls to keep a page current.

use axum::Json;
use hostward_host::{Error, Host};
use hostward_present::units;
use hostward_store::{Approval, Operation};
use serde_json::{Value, json};

use super::pins::standings;
use crate::page::Problem;
use crate::session::Visit;

pub(crate) struct Waiting {
    pub(super) held: Vec<Approval>,
    pub(super) in_doubt: Vec<Operation>,
    pins: usize,
    /// Why the files on disk are not the ones in force.
    pub(crate) broken: Option<String>,
}

impl Waiting {
    pub(crate) async fn at(host: &Host) -> Result<Self, Error> {
        let mut in_doubt = host.stored().unsettled_operations().await?;
        in_doubt.retain(|write| write.state.is_in_doubt());
        Ok(Self {
            held: host.stored().pending_approvals().await?,
            in_doubt,
            pins: standings(host).await?.iter().filter(|pin| pin.needs_review).count(),
            broken: host.load_failure(),
        })
    }

    /// How many things wait on the page with this path.
    pub(crate) fn on(&self, page: &str) -> usize {
        match page {
            "approvals" => self.held.len(),
            "outcomes" => self.in_doubt.len(),
            "pins" => self.pins,
            _ => 0,
        }
    }
}

/// Each held call's id, with the words for its times.
pub(super) async fn waiting(visit: Visit) -> Result<Json<Value>, Problem> {
    Ok(Json(cards(&visit.host.stored().pending_approvals().await?)))
}

/// The same for every page that has cards, with the counts and any fault in the files.
pub(super) async fn status(visit: Visit) -> Result<Json<Value>, Problem> {
    let waiting = Waiting::at(&visit.host).await?;
    let outcomes: Value = waiting.in_doubt.iter().map(|write| (write.id.as_str(), sent(write))).collect();
    Ok(Json(json!({
        "cards": { "approvals": cards(&waiting.held), "outcomes": outcomes },
        "counts": { "approvals": waiting.held.len(), "outcomes": waiting.in_doubt.len(), "pins": waiting.pins },
        "broken": waiting.broken.as_deref().map(hostward_content::visible),
    })))
}

fn cards(held: &[Approval]) -> Value {
    held.iter().map(|held| (held.id.as_str(), times(held))).collect()
}

pub(super) fn times(held: &Approval) -> String {
    format!("held {}, expires {}", units::relative(held.created), units::relative(held.expires))
}

pub(super) fn sent(write: &Operation) -> String {
    format!("sent {}", units::relative(write.created))
}
