//! The host that a URL reaches, and patterns over hosts.

use std::fmt;

use url::Url;

/// Where a web address leads.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Host {
    /// Lower-case ASCII, without a trailing dot.
    name: String,
    port: u16,
    default_port: bool,
}

impl Host {
    /// The host of an `http` or `https` URL. Parsers disagree about user names, backslashes, escapes,
    /// spaces and extra slashes, so a URL with those near its host has none.
    pub(crate) fn of_url(text: &str) -> Option<Self> {
        let (scheme, rest) = text.split_once("://")?;
        let authority = rest.split(['/', '?', '#']).next()?;
        let plain = !authority.is_empty()
            && !authority.contains(['@', '\\', '%'])
            && !text.contains(|c: char| c.is_whitespace() || c.is_control());
        if !plain || !["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web)) {
            return None;
        }
        let url = Url::parse(&format!("{scheme}://{authority}")).ok()?;
        Some(Self {
            name: host_name(&url)?,
            port: url.port_or_known_default()?,
            default_port: url.port().is_none(),
        })
    }

    /// Like [`Host::of_url`], but also for `example.com/page` and `localhost:3000`, as people write them.
    pub(super) fn of_address(text: &str) -> Option<Self> {
        Self::of_url(text).or_else(|| {
            let written = text.split(['/', '?', '#', ':']).next()?;
            let host = Self::of_url(&format!("https://{text}"))?;
            // `1.5` and `10:30` parse as IP addresses, and any single word as a name.
            let as_written = !written.is_ascii() || host.name.eq_ignore_ascii_case(written);
            (as_written && (host.name.contains('.') || !host.default_port)).then_some(host)
        })
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        if self.default_port { Ok(()) } else { write!(f, ":{}", self.port) }
    }
}

/// `example.com`, `*.example.com` for its subdomains, or `*`; with `:port`, that port only.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct HostPattern {
    name: String,
    port: Option<u16>,
}

impl HostPattern {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (name, port) = match text.rsplit_once(':') {
            Some((name, port)) if !text.ends_with(']') => {
                (name, Some(port.parse().ok().filter(|port| *port > 0)?))
            }
            _ => (text, None),
        };
        if name == "*" {
            return Some(Self { name: name.to_owned(), port });
        }
        let (wildcard, name) = name.strip_prefix("*.").map_or(("", name), |domain| ("*.", domain));
        if name.contains(['/', '?', '#']) || (name.contains(':') && !name.ends_with(']')) {
            return None;
        }
        let name = Host::of_url(&format!("https://{name}"))?.name;
        let is_domain = matches!(url::Host::parse(&name), Ok(url::Host::Domain(_)));
        (is_domain || wildcard.is_empty()).then(|| Self { name: format!("{wildcard}{name}"), port })
    }

    pub(crate) fn matches(&self, host: &Host) -> bool {
        self.port.is_none_or(|port| port == host.port)
            && self
                .name
                .strip_prefix('*')
                .map_or(self.name == host.name, |suffix| host.name.ends_with(suffix))
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

/// The URL standard lets commas and quotes into a name, and `evil.test,a.example.com` may be two names to a server.
fn host_name(url: &Url) -> Option<String> {
    let name = url.host_str()?.trim_end_matches('.');
    let plain = !name.split('.').any(str::is_empty)
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._[:]".contains(c));
    plain.then(|| name.to_owned())
}
