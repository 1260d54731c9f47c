//! Held calls.

use askama::Template;
use axum::response::Redirect;
use hostward_host::{Answer, Error};
use hostward_judge::Scope;
use hostward_present::{grant, units};
use hostward_store::{Approval, Remember};
use serde::Deserialize;
use serde_json::Value;

use crate::page::{Frame, Page, WayBack, show};
use crate::session::{Posted, Visit};

#[derive(Template)]
#[template(path = "approvals.html")]
struct Approvals {
    frame: Frame,
}

#[derive(Deserialize)]
pub(super) struct Answered {
    id: String,
    answer: Choice,
    /// For a grant: the scope's place among the question's, and a length of time.
    #[serde(default)]
    scope: String,
    #[serde(default)]
    ttl: String,
    remember: Option<Remember>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Choice {
    Approve,
    Remember,
    Grant,
    Deny,
}

pub(super) async fn page(visit: Visit) -> Page {
    show(&Approvals { frame: visit.frame("approvals").await? })
}

pub(super) async fn answer(Posted(visit, answered): Posted<Answered>) -> Redirect {
    let mut given = give(&visit, answered).await;
    let way_back = given.as_mut().ok().and_then(|(_, way_back)| way_back.take());
    let next = visit.conclude("approvals", given.map(|(said, _)| said));
    visit.offer(way_back);
    next
}

async fn give(visit: &Visit, answered: Answered) -> Result<(String, Option<WayBack>), Error> {
    let held = visit.host.stored().approval(&answered.id).await?;
    let Approval { id, question, .. } = &held;
    let (by, call) = (visit.who.clone(), format!("{} on {}", question.tool, question.server));
    let approved = format!("Approved {call}. {}", grant::after_approval(&held));
    let (answer, said) = match answered.answer {
        Choice::Approve => (Answer::Approve { by }, approved),
        Choice::Deny => (Answer::Deny { by }, format!("Denied {call}. {}", grant::after_denial(&held))),
        Choice::Remember => {
            let offer = answered.remember.and_then(|remember| question.offer(remember));
            let offer =
                offer.ok_or_else(|| Error::Request("choose one of the ways to remember it".into()))?;
            (Answer::Remember { by, remember: offer.remember }, format!("{approved} {}.", offer.label))
        }
        Choice::Grant => {
            let stored = answered.scope.parse().ok().and_then(|place: usize| question.scopes.get(place));
            let scope = stored.and_then(|stored| Scope::deserialize(stored).ok());
            let scope = scope.ok_or_else(|| Error::Request("choose one of the scopes on offer".into()))?;
            let ttl = units::parse_span(&answered.ttl).map_err(|why| Error::Request(why.into()))?;
            let said = format!("Approved {call}, and for {} any call of it {scope}.", answered.ttl);
            (Answer::Grant { by, scope, ttl }, said)
        }
    };
    let began = visit.host.stored().now();
    visit.host.answer_as_approver(id, answer, visit.actor()).await?;
    let mut given = visit.host.stored().grants_of(&held.context.principal).await.unwrap_or_default();
    given.retain(|grant| grant.created >= began && grant.by == visit.who);
    let way_back = match (answered.answer, given.as_slice()) {
        (Choice::Deny, _) => Some(WayBack { label: "Take back", action: "take-back", id: id.clone() }),
        (_, [grant]) => Some(WayBack { label: "Revoke", action: "revoke", id: grant.id.clone() }),
        _ => None,
    };
    Ok((said, way_back))
}

fn scope_text(stored: &Value) -> String {
    Scope::deserialize(stored).map(|scope| scope.to_string()).unwrap_or_default()
}
