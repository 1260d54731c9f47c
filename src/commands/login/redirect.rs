//! The loopback address that a browser comes back to (RFC 8252 section 7.3).

use std::time::Duration;

use axum::Router;
use axum::extract::RawQuery;
use axum::http::StatusCode;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use url::{Url, form_urlencoded};

use crate::failure::{Failure, Result};

const PATIENCE: Duration = Duration::from_secs(10 * 60);
/// How long the last page gets to reach the browser.
const LINGER: Duration = Duration::from_secs(1);

pub(super) struct Redirect {
    listener: TcpListener,
    uri: String,
}

impl Redirect {
    pub(super) async fn listen(configured: Option<&Url>) -> Result<Self> {
        let address = configured.map_or("127.0.0.1:0".to_owned(), |url| {
            format!("{}:{}", url.host_str().unwrap_or_default(), url.port().unwrap_or(80))
        });
        let unusable = |error| Failure::failed(format!("cannot wait for the browser on {address}: {error}"));
        let listener = TcpListener::bind(&address).await.map_err(unusable)?;
        let uri = match configured {
            Some(url) => url.to_string(),
            None => format!("http://{}/callback", listener.local_addr().map_err(unusable)?),
        };
        Ok(Self { listener, uri })
    }

    pub(super) fn uri(&self) -> &str {
        &self.uri
    }

    /// The first query that has this login's `state`, from the browser or pasted on stdin. Any program or page on
    /// the machine can reach the port, so other requests change nothing.
    pub(super) async fn answer(self, state: &str) -> Result<String> {
        let (found, mut answer) = watch::channel(String::new());
        let (expected, mut done) = (state.to_owned(), answer.clone());
        let page = move |RawQuery(query): RawQuery| async move {
            let Some(query) = query.filter(|query| has_state(query, &expected)) else {
                return (StatusCode::NOT_FOUND, "This is not the login that Hostward is waiting for.\n");
            };
            found.send_replace(query);
            (StatusCode::OK, "Close this page. The terminal shows how the login ended.\n")
        };
        let server = axum::serve(self.listener, Router::new().fallback(page));
        let server = tokio::spawn(
            server.with_graceful_shutdown(async move { drop(done.changed().await) }).into_future(),
        );
        tokio::select! {
            Ok(()) = answer.changed() => {
                let _ = timeout(LINGER, server).await;
                Ok(answer.borrow().clone())
            }
            Some(query) = pasted(state) => Ok(query),
            () = sleep(PATIENCE) => Err(Failure::failed("no login came back in 10 minutes; run the command again")),
        }
    }
}

async fn pasted(state: &str) -> Option<String> {
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    loop {
        let url = Url::parse(&lines.next_line().await.ok()??).ok();
        match url
            .as_ref()
            .and_then(Url::query)
            .filter(|query| has_state(query, state) && !query.contains("code_challenge="))
        {
            Some(query) => return Some(query.to_owned()),
            None => {
                note!("That is not where this login ends. Paste the whole address, which has `code=` in it.")
            }
        }
    }
}

fn has_state(query: &str, state: &str) -> bool {
    form_urlencoded::parse(query.as_bytes()).any(|(key, value)| key == "state" && value == state)
}
