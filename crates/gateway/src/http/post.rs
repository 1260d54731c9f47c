//! A POST: its era, then its response, which is plain JSON unless something has to be streamed.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use hostward_load::offload;
use hostward_wire::{Frame, Message, Revision, code, header, method};
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Request, StatusCode};
use hyper::body::Incoming;
use tokio::time::sleep;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use super::response::{self, Refusal, Response};
use super::sessions::{Entry, InUse};
use super::stream::{KEEP_ALIVE, Start, Stream};
use super::{Visit, mirror};
use crate::call::{self, Call};
use crate::outbox::{Outbox, Outgoing};
use crate::route::{Accepted, Route, Transport, Weight, Work};

/// A legacy request that takes longer gets a stream, since only a stream can be resumed.
const RESUMABLE_AFTER: Duration = Duration::from_secs(1);

impl Visit {
    pub(super) async fn post(self, request: Request<Incoming>) -> Result<Response, Refusal> {
        let (head, body) = request.into_parts();
        if !is_json(&head.headers) {
            return Err(Refusal::new(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "the Content-Type must be application/json",
            ));
        }
        let (bytes, weight) = self.read_body(body).await?;
        if matches!(weight, Weight::Light) {
            return self.posted(&head.headers, bytes, weight).await;
        }
        offload::scope(async move {
            offload::heavy(bytes.len()).await;
            self.posted(&head.headers, bytes, weight).await
        })
        .await
    }

    async fn posted(self, headers: &HeaderMap, bytes: Bytes, weight: Weight) -> Result<Response, Refusal> {
        let frame = Frame::parse(&bytes, self.server.gateway.host.snapshot().config.limits.max_depth);
        drop(bytes);
        let outbox = accepts_events(headers).then(Arc::default);
        let version =
            headers.get(header::PROTOCOL_VERSION).map(|version| version.to_str().unwrap_or_default());
        let names_modern = version.is_some_and(|version| !call::is_legacy(version));
        let bad_request = |error: Outgoing| Ok(response::json(StatusCode::BAD_REQUEST, error, None));

        let call = match frame {
            Err(malformed) => return bad_request(malformed.into_response().into()),
            Ok(Frame::One(Message::Request(request))) => match Call::read(request) {
                Ok(call) => call,
                Err(error) => return bad_request(error),
            },
            Ok(frame) => {
                let in_use = (!names_modern).then(|| self.session(headers)).transpose()?;
                return Ok(match self.route(in_use.as_ref(), &outbox, weight).frame(frame) {
                    Accepted::Answered(error) => return bad_request(error),
                    accepted => self.respond(accepted, in_use, outbox).await,
                });
            }
        };
        let in_use = if call.method == method::INITIALIZE && !call.is_modern() {
            return self.initialize(call, weight).await;
        } else if call.is_modern() || names_modern {
            if let Err(error) = mirror::check(&call, headers, &self).await {
                self.route(None, &outbox, weight).record_refusal(&call, Revision::MODERN, "header");
                return bad_request(call.refuse(error));
            }
            None
        } else {
            Some(self.session(headers)?)
        };
        let accepted = self.route(in_use.as_ref(), &outbox, weight).call(call);
        Ok(self.respond(accepted, in_use, outbox).await)
    }

    async fn initialize(self, call: Call, weight: Weight) -> Result<Response, Refusal> {
        let snapshot = self.server.gateway.host.snapshot();
        let entry = Entry::new(self.identity.principal.clone());
        let accepted = self.route(Some(&InUse(entry.clone())), &None, weight).call(call);
        if !matches!(accepted, Accepted::Started(_)) {
            return Ok(self.respond(accepted, None, None).await);
        }
        let in_use = self.server.sessions.add(entry, &snapshot.config)?;
        let id = HeaderValue::from_str(&in_use.0.id).ok();
        let mut response = self.respond(accepted, Some(in_use), None).await;
        response.headers_mut().extend(id.map(|id| (http::HeaderName::from_static(header::SESSION_ID), id)));
        Ok(response)
    }

    fn route(&self, in_use: Option<&InUse>, outbox: &Option<Arc<Outbox>>, weight: Weight) -> Route {
        Route {
            gateway: self.server.gateway.clone(),
            identity: self.identity.clone(),
            transport: Transport::Http,
            session: in_use.map(|in_use| in_use.0.session.clone()),
            outbox: outbox.clone(),
            weight,
        }
    }

    /// The work runs in the connection's own task, and gets one of its own only if the response is streamed.
    async fn respond(
        self,
        accepted: Accepted,
        in_use: Option<InUse>,
        outbox: Option<Arc<Outbox>>,
    ) -> Response {
        let work = match accepted {
            Accepted::Noted => return response::empty(StatusCode::ACCEPTED),
            Accepted::Answered(error) if in_use.is_none() => {
                return response::json(StatusCode::BAD_REQUEST, error, None);
            }
            Accepted::Answered(answer) => return response::json(StatusCode::OK, answer, None),
            Accepted::Started(work) => work,
        };
        let is_legacy = in_use.is_some();
        let tasks = &self.server.gateway.tasks;
        let mut pending =
            Pending { work: Some(work), outlives: is_legacy.then_some(tasks), outbox: outbox.as_deref() };
        let Some(outbox) = outbox.clone() else { return self.plain(pending.finish().await, is_legacy) };
        let finished = tokio::select! {
            biased;
            answer = pending.finish() => Some(answer),
            _ = outbox.filled() => None,
            () = sleep(if is_legacy { RESUMABLE_AFTER } else { KEEP_ALIVE }) => None,
        };
        let work = match finished {
            Some(answer) if outbox.is_empty() => return self.plain(answer, is_legacy),
            Some(answer) => Box::pin(async { answer }),
            None => pending.take(),
        };
        drop(pending);
        let (sink, user) = (outbox.clone(), in_use.as_ref().map(|in_use| InUse(in_use.0.clone())));
        let task = tasks.spawn(async move {
            work.await.into_iter().for_each(|answer| sink.send(answer));
            sink.close();
            drop(user);
        });
        match in_use {
            Some(in_use) => in_use.0.open_stream(outbox).respond(in_use.0.start(), self, in_use),
            None => Stream::new(None, outbox).respond(Start::Unread, self, AbortOnDropHandle::new(task)),
        }
    }

    /// To a legacy client, a status other than 200 would say that the transport or the session has failed.
    fn plain(&self, answer: Option<Outgoing>, is_legacy: bool) -> Response {
        // A cancelled request gets no response, and an empty stream is the only way to send none.
        let Some(answer) = answer else { return response::events(futures_util::stream::empty().boxed()) };
        let status = match answer.error.filter(|_| !is_legacy) {
            Some(code::METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
            Some(code::MISSING_CAPABILITY) => StatusCode::BAD_REQUEST,
            _ => StatusCode::OK,
        };
        response::json(status, answer, Some(&self.connection))
    }
}

/// Work that hyper drops when its client disconnects. That cancels a modern request, and not a legacy one.
struct Pending<'a> {
    work: Option<Work>,
    outlives: Option<&'a TaskTracker>,
    outbox: Option<&'a Outbox>,
}

impl Pending<'_> {
    async fn finish(&mut self) -> Option<Outgoing> {
        let answer = self.work.as_mut()?.await;
        self.work = None;
        answer
    }

    fn take(&mut self) -> Work {
        self.work.take().unwrap_or_else(|| Box::pin(async { None }))
    }
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        if let Some((tasks, work)) = self.outlives.zip(self.work.take())
            && !std::thread::panicking()
        {
            // The client has no event id to resume with, so a question would wait for nobody.
            self.outbox.into_iter().for_each(Outbox::close);
            tasks.spawn(work);
        }
    }
}

fn is_json(headers: &HeaderMap) -> bool {
    let value = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    media_type(value).eq_ignore_ascii_case("application/json")
}

fn accepts_events(headers: &HeaderMap) -> bool {
    let values = headers.get_all(ACCEPT).into_iter().filter_map(|value| value.to_str().ok());
    let admits =
        |kind: &str| ["text/event-stream", "text/*", "*/*"].iter().any(|one| one.eq_ignore_ascii_case(kind));
    !headers.contains_key(ACCEPT) || values.flat_map(|value| value.split(',')).map(media_type).any(admits)
}

fn media_type(value: &str) -> &str {
    value.split(';').next().unwrap_or_default().trim()
}
