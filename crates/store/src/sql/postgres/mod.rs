//! PostgreSQL. One advisory lock plays the part of SQLite's write lock, for migrations too.

mod connection;
mod values;

use std::collections::HashMap;

use secrecy::SecretString;
use tokio_postgres::Statement;
use tokio_postgres::types::ToSql;

use self::connection::Connection;
use super::{Access, Driver, Param, Row};
use crate::{Error, Options, Result};

/// Each statement after the lock sees every earlier commit, whatever the server's default isolation is.
/// The key spells "hostward".
const BEGIN_WRITE: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(x'686f737477617264'::bigint)";
const BEGIN_READ: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

pub(super) struct Postgres {
    connection: Connection,
    statements: HashMap<String, Statement>,
}

impl Postgres {
    pub(super) fn open(url: &SecretString, options: &Options) -> Result<Self> {
        let connection = Connection::open(url, options.busy_timeout)?;
        // A replica that freezes inside a transaction loses the lock. Commits are durable even where the
        // server's default is not, and a stricter default is kept.
        connection.script(&format!(
            "SET lock_timeout = {}; SET idle_in_transaction_session_timeout = '30s';
             SELECT set_config('synchronous_commit', 'on', false)
             WHERE current_setting('synchronous_commit') = 'off'",
            options.busy_timeout.as_millis().clamp(1, i32::MAX as u128)
        ))?;
        Ok(Self { connection, statements: HashMap::new() })
    }

    fn prepared(&mut self, sql: &str) -> Result<Statement> {
        if let Some(statement) = self.statements.get(sql) {
            return Ok(statement.clone());
        }
        let statement = self.connection.wait(self.connection.client.prepare(&sql.replace('?', "$")))?;
        self.statements.insert(sql.to_owned(), statement.clone());
        Ok(statement)
    }
}

impl Driver for Postgres {
    fn begin(&mut self, access: Access) -> Result<()> {
        self.connection.script(if access == Access::Read { BEGIN_READ } else { BEGIN_WRITE })
    }

    fn commit(&mut self) -> Result<()> {
        self.connection.script("COMMIT")
    }

    fn roll_back(&mut self) -> bool {
        self.connection.script("ROLLBACK").is_ok()
    }

    fn has_table(&mut self, name: &str) -> Result<bool> {
        let sql =
            "SELECT 1::bigint FROM pg_tables WHERE schemaname = current_schema() AND tablename::text = ?1";
        Ok(!self.query(sql, &[Param::Text(name)])?.is_empty())
    }

    fn define(&mut self, script: &str) -> Result<()> {
        // Text is ordered by its bytes, as in SQLite.
        self.connection.script(&script.replace(" TEXT", " TEXT COLLATE \"C\""))
    }

    fn execute(&mut self, sql: &str, params: &[Param<'_>]) -> Result<u64> {
        let statement = self.prepared(sql)?;
        self.connection.wait(self.connection.client.execute_raw(&statement, params))
    }

    fn query(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>> {
        let statement = self.prepared(sql)?;
        let params: Vec<_> = params.iter().map(|param| param as &(dyn ToSql + Sync)).collect();
        let rows = self.connection.wait(self.connection.client.query(&statement, &params))?;
        let cells = rows.iter().map(|row| (0..row.len()).map(|column| row.try_get(column)).collect());
        cells.map(|cells: Result<_, _>| cells.map(Row::new).map_err(|_| Error::Damaged("database"))).collect()
    }
}
