use rusqlite::config::DbConfig;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ErrorCode, ToSql, params_from_iter};

use super::{Access, Answer, Cell, Driver, Lock, Param, Row, Sent};
use crate::{Error, Options, Result, files};

/// A log that no process has open is read whole by the next, so a brief process leaves only a short one.
const MAX_LOG_LEFT: u64 = 1 << 20;

pub(super) struct Sqlite {
    connection: Connection,
    durable: bool,
}

impl Sqlite {
    pub(super) fn open(options: &Options) -> Result<Self> {
        let path = options.folder.join("hostward.db");
        // The switch to WAL does not wait for other connections as statements do, so openers take turns.
        let _lock = files::lock(&options.folder.join("hostward.db.lock"))?;
        // SQLite gives its other files the mode of this one. An existing file is left alone, because closing
        // any descriptor of it would release the locks of this process's other connections.
        if !path.exists() {
            files::private_file(&path)?;
        }
        let connection = Connection::open(&path)?;
        // Ending the log and starting another takes four syncs.
        let log = options.folder.join("hostward.db-wal").metadata().map_or(0, |log| log.len());
        connection.set_db_config(
            DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE,
            options.is_brief && log < MAX_LOG_LEFT,
        )?;
        // Otherwise a statement with a parameter in `LIKE` or `LIMIT` is compiled again each time that it runs.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        connection.busy_timeout(options.busy_timeout)?;
        connection.set_prepared_statement_cache_capacity(128);
        enable_shrinking(&connection)?;
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
             PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 16777216;",
        )?;
        Ok(Self { connection, durable: true })
    }
}

/// A file can shrink only if it was made so. One of an earlier release is rewritten, if that is quick and frees much.
fn enable_shrinking(connection: &Connection) -> Result<()> {
    /// 32 MiB.
    const MANY_PAGES: i64 = 8192;
    let pragma = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
    let (pages, free) = (pragma("page_count")?, pragma("freelist_count")?);
    if pages == 0 {
        connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL")?;
    } else if free > MANY_PAGES && pages - free < MANY_PAGES && pragma("auto_vacuum")? == 0 {
        // If it is busy, or the disk is full, it works as it is.
        let _ = connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; VACUUM");
    }
    Ok(())
}

impl Driver for Sqlite {
    fn begin(&mut self, access: Access) -> Result<()> {
        if access == Access::Read {
            return self.send("BEGIN", &[]).map(drop);
        }
        let durable = access == Access::Durable;
        if durable != self.durable {
            self.connection.pragma_update(None, "synchronous", if durable { "FULL" } else { "NORMAL" })?;
            self.durable = durable;
        }
        self.send("BEGIN IMMEDIATE", &[]).map(drop)
    }

    fn lock(&mut self, _: &[Lock]) -> Sent {
        Sent::Answered(Answer::default())
    }

    fn send(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Sent> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let (width, params) = (statement.column_count(), params_from_iter(params));
        if width == 0 {
            return Ok(Sent::Answered(Answer {
                rows: Vec::new(),
                changed: statement.execute(params)? as u64,
            }));
        }
        let rows = statement.query_map(params, |row| {
            (0..width).map(|column| row.get_ref(column).map(cell)).collect::<Result<_, _>>().map(Row::new)
        })?;
        Ok(Sent::Answered(Answer { rows: rows.collect::<Result<_, _>>()?, changed: 0 }))
    }

    fn commit(&mut self) -> Result<Sent> {
        self.send("COMMIT", &[])
    }

    fn roll_back(&mut self) -> bool {
        self.connection.is_autocommit() || self.send("ROLLBACK", &[]).is_ok()
    }

    fn shrink(&mut self) -> Result<bool> {
        /// 1 MiB.
        const PAGES: usize = 256;
        // It gives a row for each page that it frees.
        let mut statement = self.connection.prepare(&format!("PRAGMA incremental_vacuum({PAGES})"))?;
        let (mut rows, mut freed) = (statement.raw_query(), 0);
        while rows.next()?.is_some() {
            freed += 1;
        }
        Ok(freed == PAGES)
    }

    fn has_table(&mut self, name: &str) -> Result<bool> {
        // `table_exists` answers from a cached schema, which misses another process's migration.
        let found = self.send("SELECT 1 FROM sqlite_schema WHERE name = ?1", &[Param::Text(name)])?;
        Ok(!found.wait(self)?.rows.is_empty())
    }

    fn define(&mut self, _: usize, script: &str) -> Result<()> {
        let script =
            script.replace("BIGINT", "INTEGER").replace("BYTEA", "BLOB").replace("\n);", "\n) STRICT;");
        Ok(self.connection.execute_batch(&script)?)
    }
}

fn cell(value: ValueRef<'_>) -> Cell {
    match value {
        ValueRef::Null | ValueRef::Real(_) => Cell::Null,
        ValueRef::Integer(value) => Cell::Int(value),
        ValueRef::Text(value) => Cell::Text(String::from_utf8_lossy(value).into_owned()),
        ValueRef::Blob(value) => Cell::Bytes(value.to_vec()),
    }
}

impl ToSql for Param<'_> {
    fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
        match *self {
            Self::Null => slot.assign_null(),
            Self::Int(value) => slot.assign_int(value),
            Self::Text(value) => slot.assign_transient_text(value),
            Self::Bytes(value) => slot.assign_transient_blob(value),
        }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::DiskFull,
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Self::Locked,
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Damaged("database"),
            // A full disk is also reported this way, when it is the WAL index that cannot grow.
            Some(ErrorCode::SystemIoFailure) => {
                Self::Database(format!("{error}; check that the state folder's disk is not full"))
            }
            _ => Self::Database(error.to_string()),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Begin, ContextKey, Error, Options, Store, Write};

    /// SQLite reports its page limit with the same code as a full disk.
    #[tokio::test]
    async fn a_full_disk_refuses_writes_until_there_is_room() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(Options::new(folder.path())).unwrap();
        let limit =
            |pages: u32| store.read(move |tx| tx.count(&format!("PRAGMA max_page_count = {pages}"), &[]));
        let write = |tool: &str| Write {
            context: ContextKey::new("ada", "chat"),
            call: String::new(),
            server: "forge".into(),
            tool: tool.into(),
            identity: store.keys().hash("test", &[]),
            arguments: Some("x".repeat(20_000)),
            idempotent: false,
            consent: None,
            record: None,
        };
        limit(1).await.unwrap();
        let (a, b) = tokio::join!(store.begin(write("a")), store.begin(write("b")));
        assert_eq!((a.unwrap_err(), b.unwrap_err()), (Error::DiskFull, Error::DiskFull));
        assert_eq!(store.operations(9).await.unwrap(), []);
        limit(10_000).await.unwrap();
        assert!(matches!(store.begin(write("a")).await, Ok(Begin::Started(_))));
    }
}
