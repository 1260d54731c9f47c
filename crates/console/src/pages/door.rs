//! Getting in and out.

use std::sync::Arc;
use std::time::Instant;

use axum::Form;
use axum::extract::{Query, State};
use axum::response::Redirect;
use serde::Deserialize;

use crate::App;
use crate::identity::Proof;
use crate::page::{Page, Problem};
use crate::session::Posted;

#[derive(Deserialize)]
pub(super) struct Key {
    #[serde(default)]
    key: String,
}

#[derive(Deserialize)]
pub(super) struct Leave {}

/// The pages' path is a secret unless the console has a name of its own.
pub(super) async fn front(State(app): State<Arc<App>>) -> Result<Redirect, Problem> {
    match app.public_url {
        Some(_) => Ok(Redirect::to(&format!("{}/approvals", app.base))),
        None => Err(app.locked(None)),
    }
}

pub(super) async fn link(State(app): State<Arc<App>>, Query(Key { key }): Query<Key>) -> Page {
    if !app.sessions.use_link(&key, Instant::now()) {
        return Err(app.locked(Some("This link was used already, has expired, or is incomplete.".into())));
    }
    app.admit(Proof::Link).await
}

pub(super) async fn token(State(app): State<Arc<App>>, Form(Key { key }): Form<Key>) -> Page {
    app.admit(Proof::Token(key.trim().into())).await
}

pub(super) async fn leave(State(app): State<Arc<App>>, Posted(visit, _): Posted<Leave>) -> Redirect {
    app.sessions.end(&visit.session);
    Redirect::to("/")
}
