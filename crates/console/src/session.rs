//! Sessions, and the two values through which a request reaches a page. Nothing here outlives the process.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Form;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use hostward_host::Host;
use hostward_store::random_id;
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::App;
use crate::destination::Destination;
use crate::identity::{Proof, same};
use crate::page::{Flash, Problem};
use crate::pages::Reviews;

pub(crate) const LINK_LIFE: Duration = Duration::from_mins(15);
const SESSION_LIFE: Duration = Duration::from_hours(12);
/// Past this many, a sign-in ends the oldest session.
const MAX_SESSIONS: usize = 256;
const COOKIE: &str = "hostward_console=";

pub(crate) struct Sessions {
    /// The key of the one-time link, until it is used, and when it was made.
    link: Mutex<Option<(String, Instant)>>,
    /// Oldest first.
    open: Mutex<VecDeque<Arc<Session>>>,
}

pub(crate) struct Session {
    cookie: String,
    proof: Proof,
    began: Instant,
    pub(crate) csrf: String,
    /// What the next page says of the last action.
    pub(crate) flash: Mutex<Option<Flash>>,
    pub(crate) reviews: Reviews,
}

/// A request from someone who may use the console.
pub(crate) struct Visit {
    pub(crate) host: Host,
    pub(crate) session: Arc<Session>,
    /// Their name in the record.
    pub(crate) who: String,
}

/// A form that was posted from one of this session's own pages.
pub(crate) struct Posted<T>(pub(crate) Visit, pub(crate) T);

impl Sessions {
    pub(crate) fn new(key: &str) -> Self {
        Self { link: Mutex::new(Some((key.to_owned(), Instant::now()))), open: Mutex::default() }
    }

    /// True at most once. A wrong key leaves the link as it is.
    pub(crate) fn use_link(&self, key: &str, now: Instant) -> bool {
        self.link.lock().take_if(|(known, made)| same(known, key) && now - *made < LINK_LIFE).is_some()
    }

    pub(crate) fn end(&self, session: &Arc<Session>) {
        self.open.lock().retain(|open| !Arc::ptr_eq(open, session));
    }

    pub(crate) fn find(&self, headers: &HeaderMap) -> Option<Arc<Session>> {
        let cookie = cookie(headers, COOKIE)?;
        let mut open = self.open.lock();
        open.retain(|session| session.began.elapsed() < SESSION_LIFE);
        open.iter().find(|session| same(&session.cookie, cookie)).cloned()
    }
}

/// The value of the cookie whose pair begins with `start`.
pub(crate) fn cookie<'h>(headers: &'h HeaderMap, start: &str) -> Option<&'h str> {
    let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
    lines.flat_map(|line| line.split(';')).find_map(|pair| pair.trim().strip_prefix(start))
}

impl App {
    /// Opens a session if `proof` names somebody, and sends the browser where it was going.
    pub(crate) async fn admit(&self, proof: Proof, headers: &HeaderMap) -> Result<Response, Problem> {
        self.identify(&proof).await.map_err(|why| self.locked(Some(why)))?;
        let (cookie, base) = (random_id(), &self.base);
        let is_https = self.public_url.as_ref().is_some_and(|url| url.scheme() == "https");
        let secure = if is_https { "; Secure" } else { "" };
        // `Strict` would lose the session of whoever follows a link in a chat message.
        let set = format!("{COOKIE}{cookie}; Path={base}/; HttpOnly; SameSite=Lax{secure}");
        let (began, csrf) = (Instant::now(), random_id());
        let session =
            Session { cookie, proof, began, csrf, flash: Mutex::default(), reviews: Reviews::default() };
        let mut open = self.sessions.open.lock();
        if open.len() >= MAX_SESSIONS {
            open.pop_front();
        }
        open.push_back(Arc::new(session));
        let cookies = AppendHeaders([set, Destination::forget()].map(|cookie| (header::SET_COOKIE, cookie)));
        let page = Destination::kept_in(headers).unwrap_or_default();
        Ok((cookies, Redirect::to(&format!("{base}/{page}"))).into_response())
    }

    /// The page that says how to get in.
    pub(crate) fn locked(&self, why: Option<String>) -> Problem {
        Problem::locked(self.needs_identity(), why)
    }
}

impl FromRequestParts<Arc<App>> for Visit {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Problem> {
        let locked = |why| app.locked(why).on_the_way_to(Destination::of(&parts.uri));
        let session = app.sessions.find(&parts.headers).ok_or_else(|| locked(None))?;
        let who = app.identify(&session.proof).await.map_err(|why| locked(Some(why)))?;
        Ok(Self { host: app.host.clone(), session, who })
    }
}

#[derive(Deserialize)]
struct Guarded<T> {
    #[serde(default)]
    csrf: String,
    #[serde(flatten)]
    fields: T,
}

impl<T: DeserializeOwned + Send> FromRequest<Arc<App>> for Posted<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Problem> {
        let (mut parts, body) = request.into_parts();
        let visit = Visit::from_request_parts(&mut parts, app).await?;
        let form = Form::<Guarded<T>>::from_request(Request::from_parts(parts, body), app).await;
        let Form(form) = form.map_err(|refusal| Problem::new(refusal.status(), refusal.body_text()))?;
        if !same(&form.csrf, &visit.session.csrf) {
            let why =
                "This form is not from your session, so nothing was changed. Go back and reload the page.";
            return Err(Problem::new(StatusCode::FORBIDDEN, why));
        }
        Ok(Self(visit, form.fields))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_expires() {
        let sessions = Sessions::new("key");
        assert!(!sessions.use_link("key", Instant::now() + LINK_LIFE));
        assert!(sessions.use_link("key", Instant::now()));
    }
}
