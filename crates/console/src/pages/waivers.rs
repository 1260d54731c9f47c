//! All that lets calls run unasked: remembered answers, timed grants and the config's waivers. And the denials that stand.

use askama::Template;
use axum::response::Redirect;
use hostward_host::{Waiver, WaiverKind};
use hostward_present::{grant, units};
use hostward_store::{Approval, Grant};

use super::Chosen;
use crate::page::{Frame, Page, show};
use crate::session::{Posted, Visit};

#[derive(Template)]
#[template(path = "waivers.html")]
struct Waivers {
    frame: Frame,
    /// Each with why it has lapsed, if it has.
    grants: Vec<(Grant, Option<&'static str>)>,
    /// Or why the config cannot be read.
    settings: Result<Vec<Waiver>, String>,
    denials: Vec<Approval>,
}

pub(super) async fn page(visit: Visit) -> Page {
    let (store, snapshot) = (visit.host.stored(), visit.host.snapshot());
    let grants = store.grants().await?.into_iter().map(|it| (snapshot.why_lapsed(&it), it));
    let grants = grants.map(|(lapsed, grant)| (grant, lapsed)).collect();
    let denials = store.denials().await?;
    let settings = visit.host.waivers().map_err(|error| error.to_string());
    show(&Waivers { frame: visit.frame("waivers").await?, grants, settings, denials })
}

pub(super) async fn revoke(Posted(visit, Chosen { id }): Posted<Chosen>) -> Redirect {
    let revoked = visit.host.operator().revoke(&id, visit.actor()).await;
    visit.conclude("waivers", revoked.map(|_| "The grant has ended.".to_owned()))
}

pub(super) async fn revoke_setting(Posted(visit, Chosen { id }): Posted<Chosen>) -> Redirect {
    let revoked = visit.host.revoke_waiver(&id, visit.actor()).await;
    let said = format!("Revoked {id}. To restore that, edit {}.", visit.host.files().config.display());
    visit.conclude("waivers", revoked.map(|()| said))
}

pub(super) async fn take_back(Posted(visit, Chosen { id }): Posted<Chosen>) -> Redirect {
    let held = visit.host.operator().take_back(&id, visit.actor()).await;
    visit.conclude("approvals", held.map(|held| grant::after_taking_back(&held).to_owned()))
}

/// What it gives up, and what revoking it may stop.
fn effect(waiver: &Waiver) -> &'static str {
    match waiver.kind {
        WaiverKind::Observe => "Every call that only a flow rule would hold runs unasked.",
        WaiverKind::Allow => "Whatever this covers runs unasked, even after a secret was read.",
        WaiverKind::Unpinned => {
            "The server's definitions reach the model unreviewed. Without this, it offers only what is pinned."
        }
        WaiverKind::Unconfined => {
            "The server has all of your rights. Without this, it reaches only the files and hosts that you list."
        }
        WaiverKind::TrustedServer => {
            "The server's text counts as your own, so calls after it may run unasked."
        }
        WaiverKind::TrustedField => "This field counts as your own text, so calls after it may run unasked.",
        WaiverKind::DeclaredContexts => {
            "This client is believed when it says that a conversation is new, and what its user wrote."
        }
        WaiverKind::TrustedProject => "Servers that hold secrets may start in any project under this folder.",
        WaiverKind::Vouched => "Sends and fetches may reach this unasked.",
    }
}
