//! The seam between the store's logic and a database.
//!
//! Statements are written once, in SQL that SQLite and PostgreSQL share, with `?1` placeholders and only
//! 64-bit integers, text and bytes. A write transaction holds [`Lock`]s, so the logic may read a row that they
//! cover and then act on what it read.
//!
//! A database may be far away. Its driver collects statements until an answer is needed, and sends them together,
//! so a transaction costs one round trip each time that it looks at an answer, and one to commit.

#![cfg_attr(not(feature = "postgres"), expect(dead_code, reason = "SQLite answers at once, under one lock"))]

mod lock;
#[cfg(feature = "postgres")]
mod postgres;
mod schema;
mod sqlite;
mod tx;
mod value;

pub(crate) use lock::Lock;
pub(crate) use tx::{Later, Tx, json};
pub(crate) use value::{Cell, FromCell, Param, Row, ToParam};

use tokio::sync::oneshot;

use crate::store::Shared;
use crate::{Error, Result};

/// What a transaction needs, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    /// One consistent view, without waiting for writers.
    Read,
    /// The commit survives a crash of this process, but perhaps not a power cut.
    Write,
    /// The commit is on disk when it returns.
    Durable,
}

#[derive(Default)]
pub(crate) struct Answer {
    pub(crate) rows: Vec<Row>,
    pub(crate) changed: u64,
}

/// A statement that a driver has taken.
pub(crate) enum Sent {
    Answered(Answer),
    /// It is answered by the next [`Driver::flush`].
    Waiting(oneshot::Receiver<Result<Answer>>),
}

impl Sent {
    pub(crate) fn wait(self, driver: &mut dyn Driver) -> Result<Answer> {
        match self {
            Self::Answered(answer) => Ok(answer),
            Self::Waiting(mut answer) => answer.try_recv().unwrap_or_else(|_| {
                driver.flush();
                answer.try_recv().unwrap_or(Err(Error::Closed))
            }),
        }
    }
}

/// Once a statement has failed, the rest of its transaction fails, so only answers that are used need be waited for.
pub(crate) trait Driver {
    fn begin(&mut self, access: Access) -> Result<()>;
    /// Takes `locks`, in the order given. Later statements see all that their earlier holders committed.
    fn lock(&mut self, locks: &[Lock]) -> Sent;
    fn send(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Sent>;
    /// After an error the transaction may still have committed, if it was only the answer that was lost.
    fn commit(&mut self) -> Result<Sent>;
    /// Answers every statement that waits.
    fn flush(&mut self) {}
    /// Ends any open transaction, and says whether the connection can still be used.
    fn roll_back(&mut self) -> bool;
    /// Whether the connection has outlasted its idleness.
    fn is_alive(&mut self) -> bool {
        true
    }
    /// What ends a `SELECT` so that it locks the rows that it gives, and leaves out those that others have locked.
    fn skip_locked(&self) -> &'static str {
        ""
    }
    /// Gives some space of deleted rows back to the file system, where the database does not see to that, and says whether
    /// there may be more.
    fn shrink(&mut self) -> Result<bool> {
        Ok(false)
    }
    fn has_table(&mut self, name: &str) -> Result<bool>;
    /// Runs the migration to `version`, adapting its column types.
    fn define(&mut self, version: usize, script: &str) -> Result<()>;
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
    shared.seen.lock().note_tables();
    Ok(driver)
}
