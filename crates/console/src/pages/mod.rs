//! The routes. Pages lie side by side under one path, so their links are relative.

mod activity;
mod approvals;
mod cost;
mod door;
mod exposure;
mod live;
mod outcomes;
mod pins;
mod record;
mod selection;
mod servers;
mod waivers;

use std::sync::Arc;

use axum::Router;
use axum::http::header;
use axum::routing::{get, post};
use serde::Deserialize;

pub(crate) use self::live::Waiting;
pub(crate) use self::pins::Reviews;
use crate::App;

const ASSETS: [(&str, &str, &str); 4] = [
    ("/console.css", "text/css; charset=utf-8", include_str!("../../assets/console.css")),
    ("/console.js", "text/javascript; charset=utf-8", include_str!("../../assets/console.js")),
    ("/door.js", "text/javascript; charset=utf-8", include_str!("../../assets/door.js")),
    ("/icon.svg", "image/svg+xml", include_str!("../../assets/icon.svg")),
];

pub(crate) fn routes(base: &str) -> Router<Arc<App>> {
    let pages = Router::new()
        .route("/approvals", get(approvals::page))
        .route("/waiting", get(live::waiting))
        .route("/status", get(live::status))
        .route("/answer", post(approvals::answer))
        .route("/activity", get(activity::page))
        .route("/edit", get(activity::edit))
        .route("/undo", post(activity::undo))
        .route("/waivers", get(waivers::page))
        .route("/revoke", post(waivers::revoke))
        .route("/revoke-setting", post(waivers::revoke_setting))
        .route("/take-back", post(waivers::take_back))
        .route("/outcomes", get(outcomes::page))
        .route("/resolve", post(outcomes::resolve))
        .route("/servers", get(servers::page))
        .route("/cost", get(cost::page))
        .route("/pins", get(pins::page))
        .route("/survey", post(pins::survey))
        .route("/review", get(pins::review))
        .route("/pin", post(pins::approve))
        .route("/record", get(record::list))
        .route("/call", get(record::call))
        .route("/leave", post(door::leave));
    let open = Router::new().route("/enter", get(door::link).post(door::token));
    let open = ASSETS.into_iter().fold(open, |open, (path, kind, text)| {
        open.route(path, get(move || async move { ([(header::CONTENT_TYPE, kind)], text) }))
    });
    open.nest(base, pages).fallback(door::elsewhere)
}

/// The one thing that a link or a form is about.
#[derive(Deserialize)]
struct Chosen {
    #[serde(default)]
    id: String,
}
