//! Where a request to the proxy leads, and what another proxy answered. No I/O, so that it can be fuzzed.

use hostward_net::parse_host;
use http::{Method, StatusCode, Uri};
use url::{Host, ParseError, Url};

/// The host and port to judge, of a `CONNECT` or of an absolute URI.
pub(super) fn destination(method: &Method, uri: &Uri) -> Option<(Host, u16)> {
    let port = match (method == Method::CONNECT, uri.scheme_str()) {
        (true, None) => uri.port_u16()?,
        (false, Some("http")) => uri.port_u16().unwrap_or(80),
        (false, Some("https")) => uri.port_u16().unwrap_or(443),
        _ => return None,
    };
    Some((parse_host(uri.host()?)?, port)).filter(|_| port != 0)
}

/// The status in the head of a response (RFC 9112 section 4).
pub(super) fn status_of(head: &[u8]) -> Option<StatusCode> {
    let line = head.strip_prefix(b"HTTP/")?.split(|byte| b"\r\n".contains(byte)).next()?;
    StatusCode::from_bytes(line.split(|byte| *byte == b' ').nth(1)?).ok()
}

/// Rebuilt from the judged host, so that no second parser can read another out of the URI.
pub(super) fn forwarded_url(uri: &Uri, host: &Host) -> Result<Url, ParseError> {
    let scheme = uri.scheme_str().unwrap_or("http");
    let port = uri.port_u16().map(|port| format!(":{port}")).unwrap_or_default();
    let mut url = Url::parse(&format!("{scheme}://{host}{port}"))?;
    url.set_path(uri.path());
    url.set_query(uri.query());
    Ok(url)
}
