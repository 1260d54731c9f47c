//! A private certificate authority.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use hostward_client::Fault;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;

use super::provider::Provider;
use super::{REDIRECT, User};

#[tokio::test]
#[ignore = "needs openssl"]
async fn an_extra_ca_is_trusted_for_the_server_and_its_issuer() {
    let (provider, folder) = (Provider::start().await, tempfile::tempdir().unwrap());
    let origin = terminate_tls(&provider, folder.path()).await;
    provider.world().origin = origin;
    let trusting = |pem: &str| {
        User::with(&provider, Arc::default(), |settings| settings.extra_ca = Some(pem.as_bytes().into()))
    };

    let wary = User::new(&provider);
    assert!(matches!(wary.call("whoami").await.unwrap_err().fault(), Fault::Unreachable));
    assert!(wary.account.begin(REDIRECT).await.err().unwrap().for_operator().contains("certificate"));
    assert!(trusting("no PEM").call("whoami").await.unwrap_err().to_string().contains("extra_ca"));

    let pem = std::fs::read_to_string(folder.path().join("ca.pem")).unwrap();
    let user = trusting(&format!("\u{feff}{}", pem.replace('\n', "\r\n")));
    assert!(user.needs_login().await);
    assert!(user.account.begin(REDIRECT).await.unwrap().url().starts_with("https://127.0.0.1:"));
}

/// Puts TLS in front of the provider, under a new authority in `ca.pem`, and gives the new origin.
async fn terminate_tls(provider: &Provider, folder: &Path) -> String {
    for arguments in [
        "-subj /CN=ca -keyout ca.key -out ca.pem",
        "-subj /CN=leaf -keyout leaf.key -out leaf.pem -CA ca.pem -CAkey ca.key \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ] {
        let line = format!("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc {arguments}");
        let made = Command::new("openssl").args(line.split_whitespace()).current_dir(folder).output();
        assert!(made.expect("openssl is missing").status.success());
    }
    let chain = vec![PemObject::from_pem_file(folder.join("leaf.pem")).unwrap()];
    let key = PemObject::from_pem_file(folder.join("leaf.key")).unwrap();
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
    let config = config
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(chain, key)
        .unwrap();
    let (acceptor, listener) =
        (TlsAcceptor::from(Arc::new(config)), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let (origin, behind) = (
        format!("https://{}", listener.local_addr().unwrap()),
        provider.world().origin.replace("http://", ""),
    );
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (accepted, behind) = (acceptor.accept(stream), behind.clone());
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(&mut accepted.await?, &mut TcpStream::connect(behind).await?)
                    .await
            });
        }
    });
    origin
}
