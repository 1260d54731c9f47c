//! What an HTTP server says in its headers.

#[expect(dead_code, reason = "only its parser is used")]
#[path = "../../../crates/client/src/oauth/challenge.rs"]
mod challenge;
#[path = "../../../crates/client/src/transport/cookies.rs"]
mod cookies;
#[expect(dead_code, reason = "only its parser is used")]
#[path = "../../../crates/client/src/transport/redirect.rs"]
mod redirect;

use http::header::{COOKIE, SET_COOKIE};
use http::{HeaderValue, Method};
use url::Url;

use self::challenge::Bearer;
use crate::{assert_inert, pieces};

/// The scopes of a `WWW-Authenticate` header are few and safe to print. Quoted, the same text is only a value, and
/// under another scheme it asks for nothing.
pub fn challenge(input: &[u8]) -> bool {
    let Ok(header) = str::from_utf8(input) else { return false };
    let Bearer { wanted, .. } = Bearer::parse(header);
    assert!(wanted.scopes.iter().count() <= 64);
    for scope in wanted.scopes.iter() {
        assert!(scope.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'"'), "{scope:?}");
    }
    let quoted = format!("\"{}\"", header.replace('\\', "\\\\").replace('"', "\\\""));
    let inside = Bearer::parse(&format!("Bearer realm={quoted}, resource_metadata={quoted}, scope=a"));
    assert_eq!(inside.wanted.resource_metadata.as_deref(), Some(header));
    assert!(inside.wanted.scopes.iter().eq(["a"]) && !inside.insufficient_scope);
    assert_eq!(Bearer::parse(&format!("Basic scope={quoted}")).wanted, Default::default());
    !wanted.scopes.is_empty()
}

/// Each `Set-Cookie`, one to a line, adds at most one cookie to a request, and touches no other name.
pub fn cookies(input: &[u8]) -> bool {
    let mut response = http::Response::new("");
    for value in input.split(|byte| *byte == b'\n').flat_map(HeaderValue::from_bytes) {
        response.headers_mut().append(SET_COOKIE, value);
    }
    let (jar, count) = (cookies::Jar::default(), response.headers().len());
    jar.take_from(&response.into());
    let mut request = reqwest::Request::new(Method::POST, Url::parse("https://server.test/mcp").unwrap());
    jar.add_to(&mut request, Some(&HeaderValue::from_static("operators-own=1")));
    let Some(sent) = request.headers().get(COOKIE).map(|header| header.to_str().unwrap()) else {
        return false;
    };
    assert_inert(sent);
    assert!(sent.split(';').count() <= 1 + count.min(50), "{sent}");
    assert!(sent.contains("operators-own="), "{sent}");
    true
}

/// A redirect that is followed keeps the scheme, host and port, and never repeats a write that may have run.
/// The input is the URL, then `Location`.
pub fn redirect(input: &[u8]) -> bool {
    let Some([from, location]) = pieces(input) else { return false };
    let Some(from) = Url::parse(from).ok().filter(|url| ["http", "https"].contains(&url.scheme())) else {
        return false;
    };
    assert_eq!(redirect::target(&from, 302, location, false), None);
    let Some(to) = redirect::target(&from, 307, location, false) else { return false };
    let place =
        |url: &Url| (url.scheme().to_owned(), url.host_str().map(str::to_owned), url.port_or_known_default());
    assert_eq!(place(&Url::parse(to.as_str()).unwrap()), place(&from));
    true
}
