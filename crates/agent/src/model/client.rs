//! The HTTP exchange with a model's server.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use hostward_host::Snapshot;
use hostward_rules::config::{Model, ModelApi};
use hostward_wire::sse;
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Response, Url};
use serde_json::Value;

use super::dialect::{Correction, Dialect, Worded};
use super::draft::Draft;
use super::{Complaint, Limits, ModelError, Prompt, Reply, anthropic, openai, responses, retry};
use crate::data::word;
use crate::{Error, Event};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How much of an error response is read, and how much of that is shown.
const ERROR_BYTES: usize = 64 * 1024;
const ERROR_CHARS: usize = 500;
const EVENT_STREAM: &str = "text/event-stream";

type Show<'a> = &'a (dyn Fn(Event<'_>) + Sync);

pub(crate) struct Client {
    pub(crate) settings: Model,
    pub(crate) limits: Limits,
    /// The notices about this model that the user has been shown.
    pub(crate) told: HashSet<String>,
    dialect: Mutex<Dialect>,
    snapshot: Arc<Snapshot>,
    pub(super) http: reqwest::Client,
}

impl Client {
    /// If the config does not give the window, this asks the server.
    pub(crate) async fn new(snapshot: Arc<Snapshot>) -> Result<Self, Error> {
        let settings = snapshot.config.model.clone().ok_or(Error::NoModel)?;
        let unusable = |why: String| hostward_host::Error::Setting(format!("[model]: {why}"));
        let mut headers = HeaderMap::new();
        let (key_header, scheme) = match settings.api {
            ModelApi::OpenAi | ModelApi::Responses => (AUTHORIZATION, "Bearer "),
            ModelApi::Anthropic => {
                headers.insert("anthropic-version", HeaderValue::from_static(anthropic::VERSION));
                (HeaderName::from_static("x-api-key"), "")
            }
        };
        if let Some(key) = &settings.key {
            let key = snapshot.expand(key).map_err(|error| unusable(error.to_string()))?;
            let mut value = HeaderValue::try_from(format!("{scheme}{}", key.trim()))
                .map_err(|_| unusable("`key` has a character that a header cannot hold".into()))?;
            value.set_sensitive(true);
            headers.insert(key_header, value);
        }

        #[expect(clippy::disallowed_methods, reason = "the one client for the model")]
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("hostward/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers)
            // A redirect would take the key and the conversation to another host.
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT);
        if settings.is_local {
            builder = builder.no_proxy();
        }
        if settings.url.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
        let http = builder.build().map_err(|error| unusable(cause(&error)))?;
        let (limits, dialect) =
            (Limits::new(&settings, settings.context_tokens), Dialect::new(settings.api).into());
        let mut client = Self { settings, limits, told: HashSet::new(), dialect, snapshot, http };
        if client.limits.assumed {
            client.limits = Limits::new(&client.settings, client.ask_window().await);
        }
        Ok(client)
    }

    /// `path` under the API's base, or `beside` the base's last part.
    pub(super) fn url(&self, beside: bool, path: &[&str]) -> Url {
        let mut url = self.settings.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty();
            if beside {
                segments.pop();
            }
            segments.extend(path);
        }
        url
    }

    /// One whole reply, after as many tries as the settings allow.
    pub(crate) async fn ask(
        &self,
        prompt: &Prompt<'_>,
        max_tokens: usize,
        show: Show<'_>,
    ) -> Result<Reply, ModelError> {
        let Model { attempts, timeout, .. } = &self.settings;
        let mut failures = 0;
        loop {
            let request = self.dialect.lock().word(&self.settings, prompt, max_tokens);
            show(Event::Request);
            let error = match tokio::time::timeout(*timeout, self.attempt(&request, show)).await {
                Ok(Ok(reply)) => return Ok(reply),
                Ok(Err(error)) => error,
                Err(_) => ModelError::Limit(format!("`timeout` ({timeout:?}) under [model]")),
            };
            let correction = self.dialect.lock().correct(&error, &request, &self.settings, prompt.tools)?;
            match (correction, &error) {
                (Some(Correction::Notable(reason)), _) => show(Event::Retry { reason: &reason, wait_ms: 0 }),
                (Some(Correction::Harmless), ModelError::Status { .. }) => tracing::debug!(
                    "reworded a request: {}",
                    hostward_content::visible_line(&error.to_string())
                ),
                (Some(Correction::Harmless), _) => {
                    show(Event::Retry { reason: &error.to_string(), wait_ms: 0 })
                }
                (None, _) => {
                    failures += 1;
                    let lasting = |complaint: &Complaint| {
                        matches!(complaint, Complaint::TooLong(_) | Complaint::Images { always: true })
                    };
                    let may_pass = failures < *attempts && !error.complaints().iter().any(lasting);
                    let wait = retry::wait(&error, failures, fastrand::f64()).filter(|_| may_pass);
                    let Some(wait) = wait else { return Err(error) };
                    show(Event::Retry { reason: &error.to_string(), wait_ms: wait.as_millis() });
                    tokio::time::sleep(wait).await;
                }
            }
        }
    }

    async fn attempt(&self, request: &Worded, show: Show<'_>) -> Result<Reply, ModelError> {
        let url = match request.api {
            ModelApi::OpenAi => self.url(false, &["chat", "completions"]),
            ModelApi::Responses => self.url(false, &["responses"]),
            ModelApi::Anthropic => self.url(false, &["messages"]),
        };
        let response =
            self.http.post(url.clone()).header(ACCEPT, EVENT_STREAM).json(&request.body).send().await;
        let response = response
            .map_err(|error| ModelError::Unreachable { url: url.to_string(), cause: cause(&error) })?;
        if !response.status().is_success() {
            return Err(self.refusal(response).await);
        }
        let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        if !kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with(EVENT_STREAM)) {
            return Err(ModelError::Malformed("a response that is not an event stream"));
        }
        let mut reply = self.stream(request.api, response, show).await?.into_reply()?;
        (reply.said.origin, reply.said.prefix) = (request.origin.clone(), request.prefix.clone());
        Ok(reply)
    }

    async fn stream(
        &self,
        api: ModelApi,
        mut response: Response,
        show: Show<'_>,
    ) -> Result<Draft, ModelError> {
        let limit = self.snapshot.config.limits.max_message;
        let too_long = || ModelError::Limit(format!("`max_message` ({limit} bytes)"));
        let (mut decoder, mut draft, mut received) = (sse::Decoder::new(limit), Draft::default(), 0);
        while let Some(chunk) = response.chunk().await.map_err(|error| ModelError::Broken(cause(&error)))? {
            received += chunk.len();
            if received > limit {
                return Err(too_long());
            }
            let mut input = &chunk[..];
            while let Some(event) = decoder.next(&mut input) {
                let shown = draft.said.text.len();
                self.read(api, &event.data.map_err(|_| too_long())?, &mut draft)?;
                if draft.said.text.len() > shown {
                    show(Event::Text { text: &draft.said.text[shown..] });
                }
                if draft.ended {
                    return Ok(draft);
                }
            }
        }
        Ok(draft)
    }

    fn read(&self, api: ModelApi, data: &[u8], draft: &mut Draft) -> Result<(), ModelError> {
        draft.ended = data == b"[DONE]";
        if draft.ended || data.is_empty() {
            return Ok(());
        }
        let event: Value =
            serde_json::from_slice(data).map_err(|_| ModelError::Malformed("an event that is not JSON"))?;
        if !event["error"].is_null() || ["error", "response.failed"].contains(&word(&event["type"])) {
            return Err(ModelError::Broken(self.explanation(data)));
        }
        read_event(api, &event, draft)
    }

    async fn refusal(&self, response: Response) -> ModelError {
        let (status, retry_after) =
            (response.status(), retry::asked(response.headers(), jiff::Timestamp::now()));
        let message = self.explanation(&read_body(response, ERROR_BYTES).await);
        ModelError::Status {
            status: status.as_u16(),
            message: if message.is_empty() {
                status.canonical_reason().unwrap_or("?").into()
            } else {
                message
            },
            retry_after,
        }
    }

    /// A server's words for an error, on one line. Some quote the key, so they are masked before they are cut.
    fn explanation(&self, body: &[u8]) -> String {
        let (text, json) =
            (String::from_utf8_lossy(body), serde_json::from_slice::<Value>(body).unwrap_or_default());
        // OpenRouter's own message only says that the provider failed, and Gemini puts its error in a list.
        let places = [
            "/error/metadata/raw",
            "/error/message",
            "/0/error/message",
            "/response/error/message",
            "/error",
            "/message",
        ];
        let message = places.iter().find_map(|place| json.pointer(place)?.as_str()).unwrap_or(&text);
        let masked = self.snapshot.masker.mask(message);
        let line = masked.split_whitespace().collect::<Vec<_>>().join(" ");
        line.trim_end_matches('.').chars().take(ERROR_CHARS).collect()
    }
}

/// A response's body, of which little more than `limit` bytes is read.
pub(super) async fn read_body(mut response: Response, limit: usize) -> Vec<u8> {
    let mut body = Vec::new();
    while body.len() < limit
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    body
}

/// The innermost cause, which is the one that says what happened.
fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), cause)
}

pub(super) fn read_event(api: ModelApi, event: &Value, draft: &mut Draft) -> Result<(), ModelError> {
    match api {
        ModelApi::OpenAi => openai::read(event, draft),
        ModelApi::Responses => responses::read(event, draft),
        ModelApi::Anthropic => anthropic::read(event, draft),
    }
}
