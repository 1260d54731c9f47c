//! A blocking connection, in which nothing waits for ever and no error quotes the URL.

use std::cell::Cell;
use std::error::Error as _;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::error::SqlState;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Client, Config, NoTls, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{Error, Result};

const CONNECT_WITHIN: Duration = Duration::from_secs(10);
/// What a statement may take, on top of its wait for the lock.
const ANSWER_WITHIN: Duration = Duration::from_secs(30);

pub(super) struct Connection {
    pub(super) client: Client,
    runtime: Runtime,
    patience: Duration,
    /// A statement got no answer, so the transaction's state is unknown and the connection is not used again.
    stalled: Cell<bool>,
}

impl Connection {
    pub(super) fn open(url: &SecretString, busy_timeout: Duration) -> Result<Self> {
        let config = parse(url)?;
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|cause| Error::Database(cause.to_string()))?;
        let over_tcp = !config.get_hostaddrs().is_empty()
            || config.get_hosts().iter().any(|host| matches!(host, Host::Tcp(_)));
        let client = if over_tcp && config.get_ssl_mode() != SslMode::Disable {
            runtime.block_on(connect(&config, tls()?))
        } else {
            runtime.block_on(connect(&config, NoTls))
        };
        let patience = busy_timeout.saturating_add(ANSWER_WITHIN);
        Ok(Self { client: client?, runtime, patience, stalled: Cell::new(false) })
    }

    pub(super) fn wait<T>(&self, work: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
        if !self.stalled.get()
            && let Ok(answer) = self.runtime.block_on(async { timeout(self.patience, work).await })
        {
            return Ok(answer?);
        }
        self.stalled.set(true);
        Err(silent(self.patience))
    }

    pub(super) fn script(&self, sql: &str) -> Result<()> {
        self.wait(self.client.batch_execute(sql))
    }
}

fn parse(url: &SecretString) -> Result<Config> {
    // Every TLS connection is verified in full, so `require` already means what these two ask for.
    let url = url.expose_secret().trim().replace("sslmode=verify-full", "sslmode=require");
    // The parser's own message is dropped, because it can quote a piece of the password.
    let mut config: Config =
        url.replace("sslmode=verify-ca", "sslmode=require").parse().map_err(|_| Error::Url)?;
    if config.get_application_name().is_none() {
        config.application_name("hostward");
    }
    Ok(config)
}

fn tls() -> Result<MakeRustlsConnect> {
    let advice = "no trusted certificates were found for its TLS; name a file of them in SSL_CERT_FILE";
    Ok(MakeRustlsConnect::with_native_certs().map_err(|_| Error::Database(advice.into()))?.0)
}

async fn connect(
    config: &Config,
    tls: impl MakeTlsConnect<Socket, Stream: Send + 'static>,
) -> Result<Client> {
    let connected = timeout(CONNECT_WITHIN, config.connect(tls)).await;
    let (client, connection) = connected.map_err(|_| silent(CONNECT_WITHIN))??;
    tokio::spawn(connection);
    Ok(client)
}

fn silent(waited: Duration) -> Error {
    Error::Postgres(format!("no answer came in {} s", waited.as_secs()))
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        match (error.as_db_error(), error.source()) {
            (Some(refusal), _) if *refusal.code() == SqlState::DISK_FULL => Self::DiskFull,
            (Some(refusal), _) if *refusal.code() == SqlState::LOCK_NOT_AVAILABLE => Self::Locked,
            // Its detail is left out, because it can quote a row.
            (Some(refusal), _) => Self::Postgres(refusal.message().to_owned()),
            (None, Some(cause)) => Self::Postgres(format!("{error}: {cause}")),
            (None, None) => Self::Postgres(error.to_string()),
        }
    }
}
