//! Streams of server-sent events, and their resumption.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hostward_wire::Era;
use hostward_wire::sse::{Decoder, Event};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{RequestBuilder, Response};
use tokio::sync::oneshot;
use tokio::time::sleep;

use super::Carrier;
use super::body::Body;
use super::endpoint::Endpoint;
use super::http::Http;
use crate::backoff::Backoff;
use crate::error::Failure;
use crate::link::{Call, Link, Meter, Pace, Role};
use crate::{Fault, TransportKind};

const EVENT_STREAM: &str = "text/event-stream";
/// A server's `retry` is raised to this, so that it cannot make the client spin.
const SHORTEST_RETRY: Duration = Duration::from_millis(50);
/// A call's stream is given up after this many failed attempts in a row to resume it.
const MAX_RESUME_FAILURES: u32 = 3;

pub(super) fn is_stream(response: &Response) -> bool {
    let kind =
        response.headers().get(CONTENT_TYPE).and_then(|kind| kind.as_bytes().get(..EVENT_STREAM.len()));
    kind.is_some_and(|kind| kind.eq_ignore_ascii_case(EVENT_STREAM.as_bytes()))
}

pub(super) async fn open(endpoint: &Endpoint, get: RequestBuilder) -> Result<Response, Failure> {
    let response = endpoint.accepted(get.header(ACCEPT, EVENT_STREAM)).await?;
    if is_stream(&response) {
        Ok(response)
    } else {
        Err(Fault::Protocol("it did not open an event stream").into())
    }
}

/// One response's events.
pub(super) struct Events {
    body: Body,
    max_bytes: usize,
    decoder: Decoder,
    ready: VecDeque<Event>,
}

/// Where and when a stream can be resumed.
#[derive(Default)]
pub(super) struct Bookmark {
    last_event: Option<String>,
    retry: Option<Duration>,
}

impl Events {
    pub(super) fn new(response: Response, max_bytes: usize) -> Self {
        Self {
            body: Body::new(response),
            max_bytes,
            decoder: Decoder::new(max_bytes),
            ready: VecDeque::new(),
        }
    }

    /// The end of the stream is a failure too, since none is read further than it should go.
    pub(super) async fn next(&mut self, pace: &Pace) -> Result<Event, Failure> {
        loop {
            if let Some(event) = self.ready.pop_front() {
                tokio::task::coop::consume_budget().await;
                return Ok(event);
            }
            pace.keep().await;
            let chunk = self.body.chunk().await?.ok_or(Fault::Lost)?;
            pace.read(&chunk, self.max_bytes);
            let mut input = &chunk[..];
            self.ready.extend(std::iter::from_fn(|| self.decoder.next(&mut input)));
        }
    }

    /// Hands every message to the link, and gives the reason why the stream ended.
    pub(super) async fn relay(
        mut self,
        link: &Arc<Link>,
        call: Option<&Arc<Call>>,
        bookmark: &mut Bookmark,
    ) -> Failure {
        self.body.meter = call.filter(|call| call.role != Role::Listen).map(|_| Meter::new(&link.spec));
        loop {
            let Event { name, id, retry, data } = match self.next(&link.pace).await {
                Ok(event) => event,
                Err(failure) => return failure,
            };
            if let Some(id) = id {
                bookmark.last_event = Some(id).filter(|id| !id.is_empty());
            }
            bookmark.retry = retry.map(|retry| retry.max(SHORTEST_RETRY)).or(bookmark.retry);
            if name.is_none_or(|name| name == "message") && !data.as_ref().is_ok_and(Vec::is_empty) {
                link.receive(data, call, self.body.take_share()).await;
                link.pace.keep().await;
            }
        }
    }
}

/// Reads a call's stream up to its answer. A legacy stream that breaks is resumed with a GET, which runs nothing again.
pub(super) async fn follow_call(
    http: &Http,
    link: &Arc<Link>,
    call: &Arc<Call>,
    mut response: Response,
) -> Result<(), Failure> {
    let (mut bookmark, mut backoff) = (Bookmark::default(), Backoff::default());
    loop {
        let since = Instant::now();
        let end =
            Events::new(response, link.spec.limits.max_message).relay(link, Some(call), &mut bookmark).await;
        if call.has_ended() {
            return Ok(());
        }
        if call.era == Era::Modern
            || bookmark.last_event.is_none()
            || matches!(end.fault, Fault::Limit { .. })
        {
            return Err(end);
        }
        let (mut pause, mut failures) = (backoff.after_end(since.elapsed()), 0);
        response = loop {
            sleep(bookmark.retry.unwrap_or(pause)).await;
            match http.get(link, bookmark.last_event.as_deref()).await {
                Ok(response) => break response,
                Err(failure) if is_passing(&failure) && failures + 1 < MAX_RESUME_FAILURES => failures += 1,
                Err(failure) => {
                    return Err(Failure::new(Fault::Lost, format!("on resuming, {}", failure.fault)));
                }
            }
            pause = backoff.after_failure();
        };
    }
}

/// Keeps a legacy session's GET stream open, if the server has one.
///
/// `opened` is dropped once the first attempt is over. `missed` is called after a gap that cannot be replayed.
pub(crate) async fn follow_session(link: &Arc<Link>, opened: oneshot::Sender<()>, missed: impl Fn()) {
    let Carrier::Http(http) = &link.carrier else { return };
    if http.kind != TransportKind::Http {
        return;
    }
    let (mut opened, mut has_stream) = (Some(opened), false);
    let (mut bookmark, mut backoff) = (Bookmark::default(), Backoff::default());
    loop {
        let response = http.get(link, bookmark.last_event.as_deref()).await;
        let again = opened.take().is_none();
        let pause = match response {
            Ok(response) => {
                has_stream = true;
                if again && bookmark.last_event.is_none() {
                    missed();
                }
                let since = Instant::now();
                Events::new(response, link.spec.limits.max_message).relay(link, None, &mut bookmark).await;
                bookmark.retry.unwrap_or_else(|| backoff.after_end(since.elapsed()))
            }
            // At first, 404 may only mean that the server has no route for GET.
            Err(Failure { fault: Fault::Status(404 | 410), .. }) if has_stream && http.has_session() => {
                return link.retire();
            }
            Err(failure) if is_passing(&failure) || bookmark.last_event.take().is_some() => {
                backoff.after_failure()
            }
            Err(Failure { fault: Fault::Status(400), .. }) if has_stream && http.has_session() => {
                return link.retire();
            }
            Err(_) => return,
        };
        sleep(pause).await;
    }
}

/// 409 is a server that has not yet noticed that the last stream is gone.
fn is_passing(failure: &Failure) -> bool {
    matches!(failure.fault, Fault::Unreachable | Fault::Lost | Fault::Status(409 | 429 | 500 | 502..))
}
