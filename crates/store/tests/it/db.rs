//! A fresh database of either kind. Each store on it has a clock that stands still.

use std::any::Any;
use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

use hostward_store::{Clock, Options, Store, random_id};
use tempfile::TempDir;
use tokio_postgres::NoTls;

use crate::cluster::Cluster;

pub(crate) const SECOND: Duration = Duration::from_secs(1);
pub(crate) const MINUTE: Duration = Duration::from_secs(60);
pub(crate) const DAY: Duration = Duration::from_secs(86_400);

static CLUSTER: LazyLock<Cluster> = LazyLock::new(Cluster::start);

pub(crate) struct Db {
    pub(crate) folder: TempDir,
    pub(crate) url: Option<String>,
}

impl Db {
    pub(crate) fn sqlite() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), url: None }
    }

    pub(crate) fn at(url: String) -> Self {
        Self { url: Some(url), ..Self::sqlite() }
    }

    pub(crate) async fn postgres() -> Self {
        Self::postgres_with("").await
    }

    pub(crate) async fn postgres_with(options: &str) -> Self {
        let name = format!("test_{}", random_id());
        Self::at(CLUSTER.url("postgres")).sql(&format!("CREATE DATABASE {name} {options}")).await;
        Self::at(CLUSTER.url(&name))
    }

    pub(crate) fn open(&self) -> Store {
        self.open_after(Duration::ZERO)
    }

    /// Another connection, for which this much time has passed.
    pub(crate) fn open_after(&self, passed: Duration) -> Store {
        self.open_with(|options| options.clock = Clock::new(move || start() + passed))
    }

    pub(crate) fn open_with(&self, change: impl FnOnce(&mut Options)) -> Store {
        let mut options = options(self.folder.path(), self.url.clone());
        change(&mut options);
        Store::open(options).unwrap()
    }

    /// Runs statements behind the store's back, on a connection that lasts as long as the returned value.
    pub(crate) async fn sql(&self, script: &str) -> Box<dyn Any> {
        let Some(url) = &self.url else {
            let connection = rusqlite::Connection::open(self.folder.path().join("hostward.db")).unwrap();
            connection.execute_batch(script).unwrap();
            return Box::new(connection);
        };
        let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
        tokio::spawn(connection);
        client.batch_execute(script).await.unwrap();
        Box::new(client)
    }

    /// All that a copy of the state folder and the database would give.
    pub(crate) fn contents(&self) -> String {
        let files = self.folder.path().read_dir().unwrap();
        let files = files.flat_map(|file| std::fs::read(file.unwrap().path()).unwrap());
        let dump = self.url.iter().flat_map(|url| CLUSTER.run("pg_dump", url));
        String::from_utf8_lossy(&files.chain(dump).collect::<Vec<_>>()).into_owned()
    }
}

pub(crate) fn start() -> SystemTime {
    SystemTime::UNIX_EPOCH + 20_000 * DAY
}

pub(crate) fn options(folder: &Path, url: Option<String>) -> Options {
    let mut options = Options::new(folder);
    (options.url, options.clock, options.busy_timeout) = (url.map(Into::into), Clock::new(start), MINUTE);
    options
}

pub(crate) async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    let deadline = Instant::now() + 2 * MINUTE;
    while !holds().await {
        assert!(Instant::now() < deadline, "the condition never came true");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
