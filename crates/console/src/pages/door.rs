//! Getting in and out.

use std::sync::Arc;
use std::time::Instant;

use axum::Form;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::Redirect;
use serde::Deserialize;

use crate::App;
use crate::destination::Destination;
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

/// Any address that is not a page's own: the bare one, a page without its path, or one from before a restart.
pub(super) async fn elsewhere(
    State(app): State<Arc<App>>,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Redirect, Problem> {
    let page = Destination::of(&uri);
    if page.is_none() && !uri.path().ends_with('/') && uri.path() != app.base {
        return Err(Problem::new(StatusCode::NOT_FOUND, "There is no such page."));
    }
    // The pages' path is a secret unless the console has a name of its own.
    if app.public_url.is_none() && app.sessions.find(&headers).is_none() {
        return Err(app.locked(None).on_the_way_to(page));
    }
    Ok(Redirect::to(&format!("{}/{}", app.base, page.unwrap_or_default())))
}

pub(super) async fn link(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
    Query(Key { key }): Query<Key>,
) -> Page {
    if !app.sessions.use_link(&key, Instant::now()) {
        return Err(app.locked(Some("This link was used already, has expired, or is incomplete.".into())));
    }
    app.admit(Proof::Link, &headers).await
}

pub(super) async fn token(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
    Form(Key { key }): Form<Key>,
) -> Page {
    app.admit(Proof::Token(key.trim().into()), &headers).await
}

pub(super) async fn leave(State(app): State<Arc<App>>, Posted(visit, _): Posted<Leave>) -> Redirect {
    app.sessions.end(&visit.session);
    Redirect::to("/")
}
