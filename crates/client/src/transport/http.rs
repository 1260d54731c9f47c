//! One POST per message, as both HTTP transports send them.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use hostward_wire::{Era, Message, Revision, header, lines};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use super::body::{Body, read_body};
use super::endpoint::Endpoint;
use super::refusal::Refusal;
use super::{Carrier, Errand, events};
use crate::error::Failure;
use crate::link::{Call, Link, Meter, Role};
use crate::{Fault, Request, TransportKind};

const END_SESSION_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_RECEIPT: usize = 4 << 10;

const PROTOCOL_VERSION: HeaderName = HeaderName::from_static(header::PROTOCOL_VERSION);
const METHOD: HeaderName = HeaderName::from_static(header::METHOD);
const NAME: HeaderName = HeaderName::from_static(header::NAME);
const SESSION_ID: HeaderName = HeaderName::from_static(header::SESSION_ID);

pub(crate) struct Http {
    pub(super) kind: TransportKind,
    endpoint: Endpoint,
    session: OnceLock<HeaderValue>,
}

impl Http {
    pub(super) fn carrier(endpoint: Endpoint, kind: TransportKind) -> Carrier {
        Carrier::Http(Arc::new(Self { kind, endpoint, session: OnceLock::new() }))
    }

    pub(super) fn send_call(
        self: &Arc<Self>,
        link: &Arc<Link>,
        call: &Arc<Call>,
        request: &Request,
        message: Vec<u8>,
    ) -> Errand {
        let mut post = self.post(link, message);
        if call.era == Era::Modern {
            post = post
                .header(PROTOCOL_VERSION, HeaderValue::from_static(Revision::MODERN.as_str()))
                .header(METHOD, request.method);
            if let Some(name) =
                request.name.as_ref().filter(|_| header::name_parameter(request.method).is_some())
            {
                post = post.header(NAME, &*header::encode(name));
            }
            for (name, value) in &request.param_headers {
                post = post.header(name, value);
            }
        }
        let (http, link, call) = (self.clone(), link.clone(), call.clone());
        Errand::new(async move {
            if let Err(failure) = http.exchange(&link, &call, post).await {
                link.finish(call.id, Err(failure));
            }
        })
    }

    /// `Ok` means that the call has its answer, or will get it on the HTTP+SSE stream.
    async fn exchange(
        &self,
        link: &Arc<Link>,
        call: &Arc<Call>,
        post: RequestBuilder,
    ) -> Result<(), Failure> {
        let response = self.endpoint.send(post, Some(call)).await?;
        if !response.status().is_success() {
            let refusal = Refusal::read(response, link.spec.credentials.as_deref()).await;
            return Err(refusal.of_call(link, call, self.has_session()));
        }
        if self.kind == TransportKind::Sse {
            // Read to its end, the receipt leaves its connection for reuse.
            let _ = read_body(response, MAX_RECEIPT).await;
            return Ok(());
        }
        if let (Role::Opening, Some(session)) = (call.role, response.headers().get(header::SESSION_ID)) {
            self.session.get_or_init(|| session.clone());
        }
        if events::is_stream(&response) {
            return events::follow_call(self, link, call, response).await;
        }
        let status = response.status();
        read_json(link, call, response).await?;
        if call.has_ended() {
            return Ok(());
        }
        Err(Fault::Protocol(match status {
            StatusCode::ACCEPTED => "it accepted a request and gave no answer",
            _ => "its reply is not a JSON-RPC answer to the request; check that the url is an MCP endpoint",
        })
        .into())
    }

    pub(super) fn send_aside(
        self: &Arc<Self>,
        link: &Arc<Link>,
        message: &Message,
        slot: Option<OwnedSemaphorePermit>,
    ) {
        // An exchange may be dropped where there is no runtime, and then nothing can be sent.
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        let (http, link, body) = (self.clone(), link.clone(), message.to_vec());
        runtime.spawn(async move {
            if let Ok(Err(failure)) = timeout(link.spec.start_timeout, http.deliver(&link, body)).await {
                tracing::debug!(server = link.spec.name, fault = %failure.fault, "a reply or notification was lost");
            }
            drop(slot);
        });
    }

    pub(super) async fn deliver(&self, link: &Link, body: Vec<u8>) -> Result<(), Failure> {
        self.endpoint.accepted(self.post(link, body)).await.map(drop)
    }

    /// Opens the session's own stream, or the one that `last_event` was on.
    pub(super) async fn get(&self, link: &Link, last_event: Option<&str>) -> Result<Response, Failure> {
        let mut get = self.request(link, Method::GET);
        if let Some(id) = last_event {
            get = get.header(header::LAST_EVENT_ID, id);
        }
        events::open(&self.endpoint, get).await
    }

    pub(super) async fn end_session(&self, link: &Link) {
        if self.session.get().is_some() {
            let _ =
                timeout(END_SESSION_TIMEOUT, self.endpoint.send(self.request(link, Method::DELETE), None))
                    .await;
        }
    }

    pub(super) fn has_session(&self) -> bool {
        self.kind == TransportKind::Sse || self.session.get().is_some()
    }

    fn post(&self, link: &Link, body: Vec<u8>) -> RequestBuilder {
        self.request(link, Method::POST)
            .header(ACCEPT, const { HeaderValue::from_static("application/json, text/event-stream") })
            .header(CONTENT_TYPE, const { HeaderValue::from_static("application/json") })
            .body(body)
    }

    /// A request with the headers of a legacy session, once there is one.
    fn request(&self, link: &Link, method: Method) -> RequestBuilder {
        let mut request = self.endpoint.request(method);
        if let Some(session) = self.session.get() {
            request = request.header(SESSION_ID, session);
        }
        match link.revision() {
            Some(revision) if (Revision::V2025_06_18..=Revision::LATEST_LEGACY).contains(&revision) => {
                request.header(PROTOCOL_VERSION, HeaderValue::from_static(revision.as_str()))
            }
            _ => request,
        }
    }
}

async fn read_json(link: &Arc<Link>, call: &Arc<Call>, response: Response) -> Result<(), Failure> {
    let (max, mut body) = (link.spec.limits.max_message, Body::new(response));
    if call.role != Role::Listen {
        body.meter = Some(Meter::new(&link.spec));
        let whole = body.whole(max).await?.ok_or_else(|| link.too_large())?;
        link.receive(Ok(whole), Some(call), body.take_share()).await;
        return Ok(());
    }
    // Some servers stream a subscription as lines of JSON.
    let mut decoder = lines::Decoder::new(max);
    while let Some(chunk) = body.chunk().await? {
        let mut input = &chunk[..];
        while let Some(line) = decoder.next(&mut input) {
            link.receive(line, Some(call), None).await;
        }
    }
    if let Some(line) = decoder.finish() {
        link.receive(line, Some(call), None).await;
    }
    Ok(())
}
