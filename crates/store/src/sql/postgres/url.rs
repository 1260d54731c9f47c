//! `[store] url`, with the parts of libpq's syntax that the client library lacks. No error quotes it.

use std::fs;

use hostward_tls::{Certificates, Names};
use percent_encoding::percent_decode_str;
use secrecy::{ExposeSecret, SecretString};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{Error, Result};

/// Parameters that libpq knows and Hostward does not. Any other is not named, since it may be part of a password.
const UNSUPPORTED: [&str; 8] =
    ["client_encoding", "gssencmode", "passfile", "service", "sslcert", "sslcrl", "sslkey", "sslpassword"];

pub(super) struct Url {
    pub(super) config: Config,
    /// `sslrootcert`: the file of the only authorities to trust.
    roots: Option<String>,
    names: Names,
}

impl Url {
    pub(super) fn parse(url: &SecretString) -> Result<Self> {
        let url = url.expose_secret().trim();
        // As in the library, the query starts after the credentials, so a password may hold `?`.
        let after = url.find('@').unwrap_or(0);
        let (place, query) = url[after..].find('?').map_or((url, ""), |at| url.split_at(after + at));
        let (mut roots, mut kept) = (None, Vec::new());
        for parameter in query.get(1..).unwrap_or_default().split('&').filter(|it| !it.is_empty()) {
            match parameter.split_once('=').unwrap_or_default() {
                ("sslrootcert", file) => {
                    roots = Some(percent_decode_str(file).decode_utf8_lossy().into_owned())
                }
                (name, _) => match UNSUPPORTED.into_iter().find(|known| *known == name) {
                    Some(name) => return Err(Error::UrlParameter(name)),
                    None => kept.push(parameter),
                },
            }
        }
        let names = if kept.contains(&"sslmode=verify-ca") { Names::Ignored } else { Names::Checked };
        let rest = if kept.is_empty() { place.to_owned() } else { format!("{place}?{}", kept.join("&")) };
        // Every TLS connection is verified, so `require` already means what these two ask for.
        let rest = rest.replace("sslmode=verify-full", "sslmode=require");
        let mut config: Config =
            rest.replace("sslmode=verify-ca", "sslmode=require").parse().map_err(|_| Error::Url)?;
        if config.get_application_name().is_none() {
            config.application_name("hostward");
        }
        // Whoever names an authority does not mean to fall back to plain text.
        if roots.is_some() && config.get_ssl_mode() == SslMode::Prefer && is_over_tcp(&config) {
            config.ssl_mode(SslMode::Require);
        }
        Ok(Self { config, roots: roots.filter(|file| file != "system"), names })
    }

    pub(super) fn tls(&self) -> Result<Option<MakeRustlsConnect>> {
        if !is_over_tcp(&self.config) || self.config.get_ssl_mode() == SslMode::Disable {
            return Ok(None);
        }
        // The system's authorities vouch for anyone's server, so with them the name is always checked.
        let Some(file) = &self.roots else {
            let advice =
                "no trusted certificates were found for its TLS; name a file of them in `sslrootcert=`";
            return Ok(Some(
                MakeRustlsConnect::with_native_certs().map_err(|_| Error::Database(advice.into()))?.0,
            ));
        };
        let unusable = |cause: String| Error::RootCertificates { path: file.into(), cause };
        let pem = fs::read(file).map_err(|cause| unusable(cause.to_string()))?;
        let listed =
            Certificates::from_pem(&pem).ok_or_else(|| unusable("it holds no certificate in PEM".into()))?;
        let config = listed.trusted_alone(self.names).map_err(|cause| unusable(cause.to_string()))?;
        Ok(Some(MakeRustlsConnect::new(config)))
    }
}

fn is_over_tcp(config: &Config) -> bool {
    !config.get_hostaddrs().is_empty() || config.get_hosts().iter().any(|host| matches!(host, Host::Tcp(_)))
}
