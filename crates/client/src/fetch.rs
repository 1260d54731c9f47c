//! One small exchange with a URL that the operator chose. No redirect is followed. An error is a clause for the
//! operator, and never quotes the URL.

use std::time::Duration;

use reqwest::{Client, RequestBuilder, Response};
use serde_json::Value;
use url::Url;

use crate::Fault;
use crate::error::Failure;
use crate::transport::{http_client, read_body};

/// The body of a successful GET.
pub async fn fetch(
    url: &Url,
    extra_ca: Option<&[u8]>,
    max_bytes: usize,
    timeout: Duration,
) -> Result<Vec<u8>, String> {
    let response = send(client(url, extra_ca, timeout).await?.get(url.clone())).await?;
    let body = read_body(response, max_bytes).await.map_err(worded)?;
    body.ok_or_else(|| format!("the answer is larger than {max_bytes} bytes"))
}

/// Posts `body` once. The answer's body is not read.
pub async fn post_json(url: &Url, body: &Value, timeout: Duration) -> Result<(), String> {
    send(client(url, None, timeout).await?.post(url.clone()).json(body)).await.map(drop)
}

async fn client(url: &Url, extra_ca: Option<&[u8]>, timeout: Duration) -> Result<Client, String> {
    http_client(url, extra_ca, |builder| builder.timeout(timeout)).await.map_err(worded)
}

async fn send(request: RequestBuilder) -> Result<Response, String> {
    let response = request.send().await;
    let response = response.map_err(|error| worded(Failure::caused_by(Fault::Lost, &error.without_url())))?;
    if !response.status().is_success() {
        return Err(format!("the answer is HTTP {}", response.status()));
    }
    Ok(response)
}

fn worded(failure: Failure) -> String {
    failure.detail.unwrap_or_else(|| failure.fault.to_string())
}
