//! The few variables that a server inherits.

use std::collections::BTreeMap;
use std::ffi::OsString;

pub(crate) type Environment = BTreeMap<OsString, OsString>;

/// These name files of TLS roots, which the server must be able to read too.
pub(crate) const TLS_ROOTS: &[&str] = &[
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
];

const BASE: &[&str] = &["PATH", "HOME", "TMPDIR", "USER", "LOGNAME", "LANG", "LANGUAGE", "TZ"];

/// Without these, little starts on Windows.
const WINDOWS: &[&str] =
    &["APPDATA", "COMSPEC", "LOCALAPPDATA", "PATHEXT", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERPROFILE"];

/// The base taken from our own environment, with the server's own variables over it.
pub(crate) fn for_server(own: &BTreeMap<String, String>) -> Environment {
    let is_base = |name: &str| {
        BASE.contains(&name)
            || TLS_ROOTS.contains(&name)
            || name.starts_with("LC_")
            || cfg!(windows) && WINDOWS.iter().chain(BASE).any(|base| base.eq_ignore_ascii_case(name))
    };
    let base = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_base));
    base.chain(own.iter().map(|(name, value)| (name.into(), value.into()))).collect()
}
