//! Trusting `extra_ca`.

use std::sync::Arc;

use hostward_tls::Certificates;
use rustls::ClientConfig;
use rustls_platform_verifier::Verifier;

use crate::Fault;
use crate::error::Failure;

pub(super) const NO_TLS: Fault =
    Fault::Config("TLS could not be set up; check the system's root certificates");

/// Reads the system's roots, so it blocks.
pub(super) fn trusting(pem: &[u8]) -> Result<ClientConfig, Failure> {
    let listed =
        Certificates::from_pem(pem).ok_or(Fault::Config("its extra_ca holds no certificate in PEM"))?;
    let config =
        listed.trusted_by(|roots, provider| Ok(Arc::new(Verifier::new_with_extra_roots(roots, provider)?)));
    let mut config = config.map_err(|error| Failure::caused_by(NO_TLS, &error))?;
    config.alpn_protocols = vec![b"http/1.1".into()];
    Ok(config)
}
