//! The seam between the store's logic and a database.
//!
//! Statements are written once, in SQL that SQLite and PostgreSQL share, with `?1` placeholders and only
//! 64-bit integers, text and bytes. A driver runs write transactions one at a time across all processes,
//! so the logic may read a row and then act on what it read.

#[cfg(feature = "postgres")]
mod postgres;
mod schema;
mod sqlite;
mod tx;
mod value;

pub(crate) use tx::{Tx, json};
pub(crate) use value::{Cell, FromCell, Param, Row, ToParam};

use crate::Result;
use crate::store::Shared;

const MAX_ROWS_PER_INSERT: usize = 32;

/// What a transaction needs, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    /// One consistent view, without waiting for writers.
    Read,
    /// The write lock. The commit survives a crash of this process, but perhaps not a power cut.
    Write,
    /// The write lock. The commit is on disk when it returns.
    Durable,
}

pub(crate) trait Driver {
    fn begin(&mut self, access: Access) -> Result<()>;
    /// After an error the transaction may still have committed, if it was only the answer that was lost.
    fn commit(&mut self) -> Result<()>;
    /// Ends any open transaction, and says whether the connection can still be used.
    fn roll_back(&mut self) -> bool;
    fn has_table(&mut self, name: &str) -> Result<bool>;
    /// Runs a migration, adapting its column types.
    fn define(&mut self, script: &str) -> Result<()>;
    /// Returns the number of rows changed.
    fn execute(&mut self, sql: &str, params: &[Param<'_>]) -> Result<u64>;
    fn query(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>>;

    /// Inserts a row for every `width` values. Powers of two keep the statements few, both run and prepared.
    fn insert(&mut self, table: &str, width: usize, mut values: &[Param<'_>]) -> Result<()> {
        let mut sql = (0, String::new());
        while let Some(power) = (values.len() / width).min(MAX_ROWS_PER_INSERT).checked_ilog2() {
            let rows = 1 << power;
            if sql.0 != rows {
                sql = (rows, insert_statement(table, width, rows));
            }
            let (now, later) = values.split_at(width * rows);
            self.execute(&sql.1, now)?;
            values = later;
        }
        Ok(())
    }
}

/// Opens the database and brings its tables up to date.
pub(crate) fn connect(shared: &Shared) -> Result<Box<dyn Driver>> {
    let mut driver: Box<dyn Driver> = match &shared.options.url {
        #[cfg(feature = "postgres")]
        Some(url) => Box::new(postgres::Postgres::open(url, &shared.options)?),
        #[cfg(not(feature = "postgres"))]
        Some(_) => return Err(crate::Error::NoPostgres),
        None => Box::new(sqlite::Sqlite::open(&shared.options)?),
    };
    schema::migrate(&mut *driver, shared)?;
    Ok(driver)
}

/// An `INSERT` with placeholders for `rows` rows.
fn insert_statement(table: &str, width: usize, rows: usize) -> String {
    let row =
        |row| (1..=width).map(|column| format!("?{}", row * width + column)).collect::<Vec<_>>().join(",");
    format!("INSERT INTO {table} VALUES ({})", (0..rows).map(row).collect::<Vec<_>>().join("),("))
}
