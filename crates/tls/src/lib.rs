//! Trusting a file of certificates: as authorities, and as the very certificate of a server. No I/O.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

/// At least one certificate.
#[derive(Debug)]
pub struct Certificates(Vec<CertificateDer<'static>>);

/// Whether a server's certificate must name the host that was dialled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Names {
    /// It must.
    Checked,
    /// Its issuer is enough.
    Ignored,
}

type Chains = Arc<dyn ServerCertVerifier>;

impl Certificates {
    /// `None` if there are none, or one is broken.
    pub fn from_pem(pem: &[u8]) -> Option<Self> {
        let pem = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem);
        let listed = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>().ok();
        listed.filter(|listed| !listed.is_empty()).map(Self)
    }

    /// Trusts these and no other authority.
    pub fn trusted_alone(self, names: Names) -> Result<ClientConfig, Error> {
        self.config(names, |listed, provider| {
            let mut roots = RootCertStore::empty();
            listed.into_iter().try_for_each(|root| roots.add(root))?;
            let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), provider).build();
            Ok(chains.map_err(|cause| Error::General(cause.to_string()))?)
        })
    }

    /// Trusts these, and whatever else the verifier that `chains` makes of them does.
    pub fn trusted_by(
        self,
        chains: impl FnOnce(Vec<CertificateDer<'static>>, Arc<CryptoProvider>) -> Result<Chains, Error>,
    ) -> Result<ClientConfig, Error> {
        self.config(Names::Checked, chains)
    }

    fn config(
        self,
        names: Names,
        chains: impl FnOnce(Vec<CertificateDer<'static>>, Arc<CryptoProvider>) -> Result<Chains, Error>,
    ) -> Result<ClientConfig, Error> {
        let provider = Arc::new(aws_lc_rs::default_provider());
        let verifier = Verifier { chains: chains(self.0.clone(), provider.clone())?, listed: self.0, names };
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth())
    }
}

#[derive(Debug)]
struct Verifier {
    chains: Chains,
    listed: Vec<CertificateDer<'static>>,
    names: Names,
}

impl ServerCertVerifier for Verifier {
    /// A listed certificate needs no issuer, and may call itself an authority, as `openssl req -x509` has it do.
    /// Its dates still count, since they are checked before those faults are found. So do its names, if it has any.
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        use CertificateError::{NotValidForNameContext, Other, UnknownIssuer};
        match self.chains.verify_server_cert(leaf, intermediates, name, ocsp, now) {
            // The name is checked last, so the chain is good.
            Err(Error::InvalidCertificate(NotValidForNameContext { .. })) if self.names == Names::Ignored => {
                Ok(ServerCertVerified::assertion())
            }
            Err(Error::InvalidCertificate(Other(_) | UnknownIssuer | NotValidForNameContext { .. }))
                if self.listed.iter().any(|listed| listed == leaf) =>
            {
                match verify_server_name(&ParsedCertificate::try_from(leaf)?, name) {
                    Err(Error::InvalidCertificate(NotValidForNameContext { presented, .. }))
                        if presented.is_empty() || self.names == Names::Ignored => {}
                    named => named?,
                }
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls12_signature(message, leaf, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls13_signature(message, leaf, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}
