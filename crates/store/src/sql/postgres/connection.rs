//! A blocking connection, in which nothing waits for ever and no error quotes the URL.

use std::cell::Cell;
use std::error::Error as _;
use std::time::Duration;

use secrecy::SecretString;
use tokio::runtime::{Builder, Runtime};
use tokio::task::yield_now;
use tokio::time::timeout;
use tokio_postgres::error::SqlState;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Client, Config, NoTls, Socket};

use super::url::Url;
use crate::{Error, Result};

const CONNECT_WITHIN: Duration = Duration::from_secs(10);
/// What a round trip may take, on top of its wait for a lock.
const ANSWER_WITHIN: Duration = Duration::from_secs(30);

pub(super) struct Connection {
    pub(super) client: Client,
    /// The database's, by PostgreSQL's name for it.
    pub(super) encoding: String,
    runtime: Runtime,
    pub(super) patience: Duration,
    /// A statement got no answer, so the transaction's state is unknown and the connection is not used again.
    stalled: Cell<bool>,
}

impl Connection {
    pub(super) fn open(url: &SecretString, busy_timeout: Duration) -> Result<Self> {
        let url = Url::parse(url)?;
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|cause| Error::Database(cause.to_string()))?;
        let (client, encoding) = match url.tls()? {
            Some(tls) => runtime.block_on(connect(&url.config, tls))?,
            None => runtime.block_on(connect(&url.config, NoTls))?,
        };
        let patience = busy_timeout.saturating_add(ANSWER_WITHIN);
        Ok(Self { client, encoding, runtime, patience, stalled: Cell::new(false) })
    }

    pub(super) fn wait<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        if !self.stalled.get()
            && let Ok(answer) = self.runtime.block_on(async { timeout(self.patience, work).await })
        {
            return Ok(answer);
        }
        self.stalled.set(true);
        Err(silent(self.patience))
    }

    /// Whether the server has hung up. It sends nothing to find out.
    pub(super) fn is_closed(&self) -> bool {
        // The runtime polls the socket at the first yield, and reads it at the second.
        self.runtime.block_on(async {
            yield_now().await;
            yield_now().await;
        });
        self.client.is_closed()
    }
}

async fn connect(
    config: &Config,
    tls: impl MakeTlsConnect<Socket, Stream: Send + 'static>,
) -> Result<(Client, String)> {
    let connected = timeout(CONNECT_WITHIN, config.connect(tls)).await;
    let (client, connection) = connected.map_err(|_| silent(CONNECT_WITHIN))??;
    let encoding = connection.parameter("server_encoding").unwrap_or("UTF8").to_owned();
    tokio::spawn(connection);
    Ok((client, encoding))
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
