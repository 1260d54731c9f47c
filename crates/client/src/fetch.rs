//! Reading one small document from a URL that the operator chose.

use std::time::Duration;

use url::Url;

use crate::Fault;
use crate::error::Failure;
use crate::transport::{http_client, read_body};

/// The body of a successful GET. No redirect is followed. The error is a clause for the operator.
pub async fn fetch(
    url: &Url,
    extra_ca: Option<&[u8]>,
    max_bytes: usize,
    timeout: Duration,
) -> Result<Vec<u8>, String> {
    let worded = |failure: Failure| failure.detail.unwrap_or_else(|| failure.fault.to_string());
    let client = http_client(url, extra_ca, |builder| builder.timeout(timeout)).await.map_err(worded)?;
    let response = client.get(url.clone()).send().await;
    let response = response.map_err(|error| worded(Failure::caused_by(Fault::Lost, &error.without_url())))?;
    if !response.status().is_success() {
        return Err(format!("the answer is HTTP {}", response.status()));
    }
    let body = read_body(response, max_bytes).await.map_err(worded)?;
    body.ok_or_else(|| format!("the answer is larger than {max_bytes} bytes"))
}
