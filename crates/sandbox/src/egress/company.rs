//! The HTTP proxy through which this machine reaches the internet, if it has one.

use std::ffi::OsStr;
use std::io;
use std::time::Duration;

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use url::Host;

use crate::Error;
use crate::environment::Environment;

/// Bytes in the head of the proxy's answer to `CONNECT`.
const MAX_HEAD: usize = 16 * 1024;
/// For the proxy to open a tunnel.
const TUNNEL_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct CompanyProxy {
    matcher: Matcher,
    is_set: bool,
}

/// Chooses between `HTTP_PROXY` and `HTTPS_PROXY`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scheme {
    Http,
    /// Also every protocol that is not HTTP.
    Https,
}

impl CompanyProxy {
    /// Each variable is taken from the server's own, else from this process's.
    pub(crate) fn for_server(server: &str, own: &Environment) -> Result<Self, Error> {
        Self::new(server, |name| {
            let names = [name.to_owned(), name.to_lowercase()];
            let servers = names.iter().find_map(|name| own.get(OsStr::new(name)).cloned());
            servers.or_else(|| names.iter().find_map(std::env::var_os))?.into_string().ok()
        })
    }

    pub(super) fn new(server: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self, Error> {
        let is_usable = |value: &str| {
            let found = Matcher::builder().all(value).build().intercept(&http::Uri::from_static("http://a/"));
            found.is_some_and(|proxy| proxy.uri().scheme_str() == Some("http"))
        };
        // Most programs ignore ALL_PROXY, and it often names a SOCKS proxy beside the HTTP one.
        let all = variable("ALL_PROXY").filter(|value| is_usable(value));
        let read = |name| match variable(name).or_else(|| all.clone()).unwrap_or_default() {
            value if value.is_empty() || is_usable(&value) => Ok(value),
            // The value is not repeated, since it may hold a password.
            _ => Err(Error::Launch {
                reason: format!(
                    "{name} does not name an http:// proxy, the only kind that the sandbox can use. Correct it, or \
                     set `{name} = \"\"` under [servers.{server}.env] to connect directly"
                ),
            }),
        };
        let (http, https) = (read("HTTP_PROXY")?, read("HTTPS_PROXY")?);
        let is_set = !http.is_empty() || !https.is_empty();
        let exempt = variable("NO_PROXY").unwrap_or_default();
        Ok(Self { matcher: Matcher::builder().http(http).https(https).no(exempt).build(), is_set })
    }

    pub(crate) fn none() -> Self {
        Self { matcher: Matcher::builder().build(), is_set: false }
    }

    pub(crate) fn is_set(&self) -> bool {
        self.is_set
    }

    /// The proxy to use for `host`, unless there is none or `NO_PROXY` exempts it.
    pub(super) fn for_host(&self, host: &Host, scheme: Scheme) -> Option<Intercept> {
        let scheme = if scheme == Scheme::Http { "http" } else { "https" };
        self.matcher.intercept(&format!("{scheme}://{host}/").parse().ok()?)
    }
}

/// A connection to `host` through `proxy` (RFC 9110 section 9.3.6).
pub(super) async fn tunnel(proxy: &Intercept, host: &Host, port: u16) -> io::Result<TcpStream> {
    let open = async {
        let (name, proxy_port) =
            (proxy.uri().host().unwrap_or_default(), proxy.uri().port_u16().unwrap_or(80));
        let mut stream = TcpStream::connect(format!("{name}:{proxy_port}")).await?;
        let login = proxy.basic_auth().and_then(|value| value.to_str().ok());
        let login = login.map(|value| format!("Proxy-Authorization: {value}\r\n")).unwrap_or_default();
        let request = format!("CONNECT {host}:{port} HTTP/1.1\r\nHost: {host}:{port}\r\n{login}\r\n");
        stream.write_all(request.as_bytes()).await?;
        // Byte by byte, because what follows the head belongs to the server: MySQL and SSH speak first.
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            if head.len() == MAX_HEAD {
                return Err(io::Error::other("its answer is too long"));
            }
            head.push(stream.read_u8().await?);
        }
        match super::target::status_of(&head) {
            Some(status) if status.is_success() => Ok(stream),
            Some(status) => Err(io::Error::other(format!("it answered {status}"))),
            None => Err(io::Error::other("its answer is not HTTP")),
        }
    };
    tokio::time::timeout(TUNNEL_TIMEOUT, open).await?
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The proxy's authority for a request to `a.example`, or the start of the error.
    fn chosen(variables: &str, scheme: Scheme) -> String {
        let variable = |name: &str| {
            variables.split(' ').find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
        };
        match CompanyProxy::new("s", variable) {
            Ok(company) => company
                .for_host(&Host::Domain("a.example".into()), scheme)
                .map_or("direct".into(), |proxy| proxy.uri().authority().unwrap().to_string()),
            Err(error) => error.to_string().split(',').next().unwrap().to_owned(),
        }
    }

    #[test]
    fn variables_choose_the_proxy() {
        for (variables, scheme, expected) in [
            ("", Scheme::Https, "direct"),
            ("HTTPS_PROXY=http://u:pw@p:1 HTTP_PROXY=q:2", Scheme::Https, "p:1"),
            ("HTTPS_PROXY=http://p:1 HTTP_PROXY=q:2", Scheme::Http, "q:2"),
            ("HTTPS_PROXY=http://p:1", Scheme::Http, "direct"),
            ("ALL_PROXY=http://p:1", Scheme::Https, "p:1"),
            ("ALL_PROXY=http://p:1 HTTPS_PROXY=", Scheme::Https, "direct"),
            ("ALL_PROXY=socks5://p:1", Scheme::Https, "direct"),
            ("HTTPS_PROXY=http://p:1 NO_PROXY=b.test,.example", Scheme::Https, "direct"),
            ("HTTPS_PROXY=http://p:1 NO_PROXY=*", Scheme::Https, "direct"),
            ("HTTPS_PROXY=socks5://u:pw@p:1", Scheme::Https, "HTTPS_PROXY does not name an http:// proxy"),
        ] {
            assert_eq!(chosen(variables, scheme), expected, "{variables}");
        }
    }
}
