//! Pins, and reviewing how a server differs from its own.
//!
//! A survey is kept in the session that asked for it. Approving names that survey and writes it, without asking the
//! server again, so what is pinned is what was shown.

use std::collections::BTreeMap;
use std::sync::Arc;

use askama::Template;
use axum::extract::Query;
use axum::response::{IntoResponse, Redirect};
use hostward_host::{Error, Host, Install, Survey};
use hostward_present::units;
use hostward_rules::ServerName;
use hostward_rules::config::Server;
use hostward_rules::pins::{Change, Diff, Mark, PinnedLaunch};
use hostward_store::{Notice, NoticeKind, random_id};
use parking_lot::Mutex;
use serde_json::json;

use super::Chosen;
use crate::page::{Frame, Page, show};
use crate::session::{Posted, Visit};

const STALE: &str = "that review is no longer current, so nothing was pinned. Compare the server again";

/// A session's latest survey of each server, with its id.
#[derive(Default)]
pub(crate) struct Reviews(Mutex<BTreeMap<ServerName, (String, Kept)>>);

#[derive(Clone)]
enum Kept {
    Open(Arc<Survey>),
    /// Going back to its page, or sending its form again, must not say otherwise.
    Pinned(ServerName),
}

/// Where one server stands, as far as is known without starting it.
pub(super) struct Standing {
    name: String,
    label: &'static str,
    detail: String,
    drift: Vec<Notice>,
    pub(super) needs_review: bool,
}

#[derive(Template)]
#[template(path = "pins.html")]
struct Pins {
    frame: Frame,
    standings: Vec<Standing>,
}

#[derive(Template)]
#[template(path = "review.html")]
struct Review<'a> {
    frame: Frame,
    id: &'a str,
    survey: &'a Survey,
}

pub(super) async fn standings(host: &Host) -> Result<Vec<Standing>, Error> {
    let (snapshot, mut standings) = (host.snapshot(), Vec::new());
    for server in snapshot.config.enabled_servers() {
        let mut drift = host.stored().notices(server.name.as_str()).await?;
        drift.retain(|notice| notice.kind == NoticeKind::Drift);
        let (label, detail, needs_review) = match snapshot.lock.servers.get(&server.name) {
            _ if server.dangerous_unpinned => {
                ("unreviewed", "With dangerous_unpinned, it offers what it likes.".into(), false)
            }
            None => ("not pinned", "It offers nothing until you have reviewed it.".into(), true),
            Some(pin) if pin.launch != PinnedLaunch::from(&server.launch) => (
                "launch changed",
                "Its command or URL is not the pinned one, so it offers nothing.".into(),
                true,
            ),
            Some(_) if !drift.is_empty() => ("drifted", "It was seen to differ from its pin.".into(), true),
            Some(pin) => ("pinned", format!("Tools in its pin: {}.", pin.definitions.tools.len()), false),
        };
        standings.push(Standing { name: server.name.to_string(), label, detail, drift, needs_review });
    }
    Ok(standings)
}

pub(super) async fn page(visit: Visit) -> Page {
    show(&Pins { frame: visit.frame("pins").await?, standings: standings(&visit.host).await? })
}

pub(super) async fn survey(Posted(visit, Chosen { id: name }): Posted<Chosen>) -> Redirect {
    match look_at(&visit.host, &name).await {
        Ok(Some(survey)) => {
            let id = random_id();
            let page = format!("review?id={id}");
            visit
                .session
                .reviews
                .0
                .lock()
                .insert(survey.server.name.clone(), (id, Kept::Open(Arc::new(survey))));
            Redirect::to(&page)
        }
        unchanged => visit.conclude("pins", unchanged.map(|_| format!("{name} is as it was pinned."))),
    }
}

pub(super) async fn review(visit: Visit, Query(Chosen { id }): Query<Chosen>) -> Page {
    let said = match visit.session.reviews.find(&id) {
        Some(Kept::Open(survey)) => {
            return show(&Review { frame: visit.frame("pins").await?, id: &id, survey: &survey });
        }
        Some(Kept::Pinned(name)) => already_pinned(&name),
        None => "That comparison is no longer kept. This is where each server stands now.".to_owned(),
    };
    Ok(visit.conclude("pins", Ok::<_, Error>(said)).into_response())
}

pub(super) async fn approve(Posted(visit, Chosen { id }): Posted<Chosen>) -> Redirect {
    visit.conclude("pins", pin(&visit, &id).await)
}

/// `None` if there is nothing to approve.
async fn look_at(host: &Host, name: &str) -> Result<Option<Survey>, Error> {
    host.reload().await?;
    let survey = host.survey(&enabled(host, name)?, Install::Locked, |_| ()).await?;
    let snapshot = host.snapshot();
    // Another version of a package is other code, even if it defines the same tools.
    let is_same_code =
        snapshot.lock.servers.get(name).is_some_and(|old| old.hints.package == survey.pin.hints.package);
    if survey.diff.needs_review() || !is_same_code {
        if snapshot.lock.servers.contains_key(name) {
            host.note_drift(&survey).await?;
        }
        return Ok(Some(survey));
    }
    host.clear_drift(&survey).await?;
    Ok(None)
}

async fn pin(visit: &Visit, id: &str) -> Result<String, Error> {
    let (host, stale) = (&visit.host, || Error::Request(STALE.into()));
    let survey = match visit.session.reviews.find(id).ok_or_else(stale)? {
        Kept::Open(survey) => survey,
        Kept::Pinned(name) => return Ok(already_pinned(&name)),
    };
    let name = &survey.server.name;
    visit.session.reviews.0.lock().remove(name);
    // A diff shows only what differs, so it stands for the whole pin only beside the pin that it was made from.
    host.reload().await?;
    let now = Diff::between(host.snapshot().lock.servers.get(name), &survey.pin);
    if json!(now) != json!(survey.diff)
        || PinnedLaunch::from(&enabled(host, name.as_str())?.launch) != survey.pin.launch
    {
        return Err(stale());
    }
    host.pin(&survey, visit.actor()).await?;
    visit.session.reviews.0.lock().insert(name.clone(), (id.to_owned(), Kept::Pinned(name.clone())));
    host.reload().await?;
    Ok(format!("Pinned {name} as shown."))
}

fn already_pinned(name: &ServerName) -> String {
    format!("You have already pinned {name} from that comparison.")
}

fn enabled(host: &Host, name: &str) -> Result<Arc<Server>, Error> {
    let server = host.snapshot().config.servers.get(name).filter(|server| server.enabled).cloned();
    server.ok_or_else(|| Error::Request(format!("the config has no enabled server \"{name}\"")))
}

impl Reviews {
    fn find(&self, id: &str) -> Option<Kept> {
        self.0.lock().values().find(|(known, _)| known == id).map(|(_, kept)| kept.clone())
    }
}
