//! The page that someone was going to when they had to sign in. A cookie keeps it, since the one-time link comes
//! from the terminal and not from that page.

use std::fmt;

use axum::http::{HeaderMap, Uri};
use url::form_urlencoded;

use crate::page::TABS;
use crate::session::{LINK_LIFE, cookie};

const COOKIE: &str = "hostward_next=";
/// Browsers drop a cookie of over 4 KiB.
const MAX_BYTES: usize = 3000;
/// The pages that have no tab.
const OTHERS: [&str; 3] = ["call", "edit", "review"];

/// One of the console's own pages with its query, relative to the pages' path. It is safe in a header.
pub(crate) struct Destination(String);

impl Destination {
    /// By the last part of the path, since what precedes that changes at each start.
    pub(crate) fn of(uri: &Uri) -> Option<Self> {
        Self::new(uri.path().rsplit('/').next()?, uri.query().unwrap_or_default())
    }

    pub(crate) fn kept_in(headers: &HeaderMap) -> Option<Self> {
        let kept = cookie(headers, COOKIE)?;
        let (page, query) = kept.split_once('?').unwrap_or((kept, ""));
        Self::new(page, query)
    }

    pub(crate) fn new(page: &str, query: &str) -> Option<Self> {
        let page = TABS.iter().map(|(path, _)| *path).chain(OTHERS).find(|known| *known == page)?;
        let pairs = form_urlencoded::parse(query.as_bytes());
        Some(Self(match form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish() {
            query if query.is_empty() || query.len() > MAX_BYTES => page.to_owned(),
            query => format!("{page}?{query}"),
        }))
    }

    /// The `Set-Cookie` value that keeps it.
    pub(crate) fn keep(&self) -> String {
        format!("{COOKIE}{self}; Path=/enter; Max-Age={}; HttpOnly; SameSite=Lax", LINK_LIFE.as_secs())
    }

    pub(crate) fn forget() -> String {
        format!("{COOKIE}; Path=/enter; Max-Age=0; HttpOnly; SameSite=Lax")
    }
}

impl Default for Destination {
    fn default() -> Self {
        Self("approvals".to_owned())
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use axum::http::header;

    use super::*;

    #[test]
    fn a_kept_destination_is_one_of_the_consoles_pages() {
        for (kept, page) in [
            ("call?id=1", Some("call?id=1")),
            ("record?tool=a\"/b", Some("record?tool=a%22%2Fb")),
            ("//other.example/record", None),
            ("https://other.example", None),
            ("../record", None),
            ("leave", None),
        ] {
            let headers =
                HeaderMap::from_iter([(header::COOKIE, format!("a=b; {COOKIE}{kept}").parse().unwrap())]);
            assert_eq!(Destination::kept_in(&headers).map(|it| it.0).as_deref(), page);
        }
    }
}
