//! The HTTP exchange with a model's server.

use std::sync::Arc;
use std::time::Duration;

use hostward_host::Snapshot;
use hostward_rules::config::{Model, ModelApi};
use hostward_wire::sse;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Response, Url};
use serde_json::Value;

use super::draft::Draft;
use super::{ModelError, Prompt, Reply, anthropic, openai, retry};
use crate::{Error, Event};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How much of an error response is read, and how much of that is shown.
const ERROR_BYTES: usize = 64 * 1024;
const ERROR_CHARS: usize = 500;
const EVENT_STREAM: &str = "text/event-stream";

type Show<'a> = &'a (dyn Fn(Event<'_>) + Sync);

pub(crate) struct Client {
    pub(crate) settings: Model,
    snapshot: Arc<Snapshot>,
    http: reqwest::Client,
    url: Url,
}

impl Client {
    pub(crate) fn new(snapshot: Arc<Snapshot>) -> Result<Self, Error> {
        let settings = snapshot.config.model.clone().ok_or(Error::NoModel)?;
        let unusable = |why: String| hostward_host::Error::Setting(format!("[model]: {why}"));
        let mut headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static(EVENT_STREAM))]);
        let (path, key_header, scheme) = match settings.api {
            ModelApi::OpenAi => ("chat/completions", AUTHORIZATION, "Bearer "),
            ModelApi::Anthropic => {
                headers.insert("anthropic-version", HeaderValue::from_static(anthropic::VERSION));
                ("messages", HeaderName::from_static("x-api-key"), "")
            }
        };
        if let Some(key) = &settings.key {
            let key = snapshot.expand(key).map_err(|error| unusable(error.to_string()))?;
            let mut value = HeaderValue::try_from(format!("{scheme}{}", key.trim()))
                .map_err(|_| unusable("`key` has a character that a header cannot hold".into()))?;
            value.set_sensitive(true);
            headers.insert(key_header, value);
        }
        let mut url = settings.url.clone();
        url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));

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
        if url.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
        let http = builder.build().map_err(|error| unusable(cause(&error)))?;
        Ok(Self { settings, snapshot, http, url })
    }

    /// One whole reply, after as many tries as the settings allow.
    pub(crate) async fn ask(
        &self,
        prompt: &Prompt<'_>,
        max_tokens: usize,
        show: Show<'_>,
    ) -> Result<Reply, ModelError> {
        let Model { api, name, attempts, timeout, .. } = &self.settings;
        let mut body = match api {
            ModelApi::OpenAi => openai::request(name, prompt, max_tokens),
            ModelApi::Anthropic => anthropic::request(name, prompt, max_tokens),
        };
        // Ollama ignores `max_completion_tokens`, and OpenAI's reasoning models refuse its older name.
        if self.settings.is_local {
            body["max_tokens"] = max_tokens.into();
        }
        let mut failures = 0;
        loop {
            show(Event::Request);
            let error = match tokio::time::timeout(*timeout, self.attempt(&body, show)).await {
                Ok(Ok(reply)) => return Ok(reply),
                Ok(Err(error)) => error,
                Err(_) => ModelError::Limit(format!("`timeout` ({timeout:?}) under [model]")),
            };
            failures += 1;
            let wait = retry::wait(&error, failures, fastrand::f64()).filter(|_| failures < *attempts);
            let Some(wait) = wait else { return Err(error) };
            show(Event::Retry { reason: &error.to_string(), wait_ms: wait.as_millis() });
            tokio::time::sleep(wait).await;
        }
    }

    async fn attempt(&self, body: &Value, show: Show<'_>) -> Result<Reply, ModelError> {
        let response = self.http.post(self.url.clone()).json(body).send().await;
        let response = response
            .map_err(|error| ModelError::Unreachable { url: self.url.to_string(), cause: cause(&error) })?;
        if !response.status().is_success() {
            return Err(self.refusal(response).await);
        }
        let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        if !kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with(EVENT_STREAM)) {
            return Err(ModelError::Malformed("a response that is not an event stream"));
        }
        self.stream(response, show).await?.into_reply()
    }

    async fn stream(&self, mut response: Response, show: Show<'_>) -> Result<Draft, ModelError> {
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
                self.read(&event.data.map_err(|_| too_long())?, &mut draft)?;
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

    fn read(&self, data: &[u8], draft: &mut Draft) -> Result<(), ModelError> {
        draft.ended = data == b"[DONE]";
        if draft.ended || data.is_empty() {
            return Ok(());
        }
        let event: Value =
            serde_json::from_slice(data).map_err(|_| ModelError::Malformed("an event that is not JSON"))?;
        if !event["error"].is_null() {
            return Err(ModelError::Broken(self.explanation(data)));
        }
        match self.settings.api {
            ModelApi::OpenAi => openai::read(&event, draft),
            ModelApi::Anthropic => anthropic::read(&event, draft),
        }
    }

    async fn refusal(&self, mut response: Response) -> ModelError {
        let mut body = Vec::new();
        while body.len() < ERROR_BYTES
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend_from_slice(&chunk);
        }
        let (status, message) = (response.status(), self.explanation(&body));
        ModelError::Status {
            status: status.as_u16(),
            message: if message.is_empty() {
                status.canonical_reason().unwrap_or("?").into()
            } else {
                message
            },
            retry_after: retry::asked(response.headers(), jiff::Timestamp::now()),
        }
    }

    /// A server's words for an error, on one line. Some quote the key, so they are masked before they are cut.
    fn explanation(&self, body: &[u8]) -> String {
        let (text, json) =
            (String::from_utf8_lossy(body), serde_json::from_slice::<Value>(body).unwrap_or_default());
        let message = json["error"]["message"].as_str().or(json["error"].as_str()).unwrap_or(&text);
        let masked = self.snapshot.masker.mask(message);
        let line = masked.split_whitespace().collect::<Vec<_>>().join(" ");
        line.trim_end_matches('.').chars().take(ERROR_CHARS).collect()
    }
}

/// The innermost cause, which is the one that says what happened.
fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), cause)
}
