use secrecy::SecretString;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Driver, FromCell, Lock, Param, Row, ToParam};
use crate::store::Shared;
use crate::{Error, Keys, Options, Result, Time};

/// The most rows in one statement of [`Tx::send_rows`].
const MAX_ROWS: usize = 32;

/// What statements will come to. Those that are sent before any is looked at share a round trip.
#[must_use]
pub(crate) struct Later<T>(Box<Finish<T>>);

type Finish<T> = dyn FnOnce(&mut Tx<'_>) -> Result<T> + Send;

impl<T: 'static> Later<T> {
    pub(crate) fn new(finish: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static) -> Self {
        Self(Box::new(finish))
    }

    pub(crate) fn ready(value: T) -> Self
    where
        T: Send,
    {
        Self::new(|_| Ok(value))
    }

    pub(crate) fn map<U: 'static>(self, change: impl FnOnce(T) -> U + Send + 'static) -> Later<U> {
        Later::new(|tx| self.get(tx).map(change))
    }

    pub(crate) fn get(self, tx: &mut Tx<'_>) -> Result<T> {
        (self.0)(tx)
    }
}

impl<T: 'static> Later<Vec<T>> {
    pub(crate) fn last(self) -> Later<Option<T>> {
        self.map(|mut all| all.pop())
    }
}

/// An open transaction, with what the store's logic needs beside it.
pub(crate) struct Tx<'a> {
    pub(crate) driver: &'a mut dyn Driver,
    pub(crate) keys: &'a Keys,
    pub(crate) options: &'a Options,
    /// Read again by [`Tx::lock`] and [`Tx::catch_up`], so that waiting for a lock cannot revive what has expired.
    pub(crate) now: Time,
}

impl<'a> Tx<'a> {
    pub(crate) fn new(driver: &'a mut dyn Driver, shared: &'a Shared) -> Self {
        Self { driver, keys: &shared.keys, options: &shared.options, now: shared.options.clock.now() }
    }

    /// Waits for `locks`, which must come after those already held.
    pub(crate) fn lock(&mut self, locks: &[Lock]) -> Result<()> {
        self.driver.lock(locks).wait(self.driver)?;
        self.catch_up();
        Ok(())
    }

    /// Waits for all that has been sent, locks included, and reads the time again.
    pub(crate) fn catch_up(&mut self) {
        self.driver.flush();
        self.now = self.options.clock.now();
    }

    pub(crate) fn commit(&mut self) -> Result<()> {
        self.driver.commit()?.wait(self.driver).map(drop)
    }

    /// A statement whose answer is not needed. If it fails, so does the commit.
    pub(crate) fn send(&mut self, sql: &str, params: &[&dyn ToParam]) -> Result<()> {
        self.driver.send(sql, &bind(params)).map(drop)
    }

    /// Sends `sql` with `{rows}` standing for a list of rows, one for every `width` of `values`. `params` are its
    /// numbered parameters. A long list is split in powers of two, which keeps statements few, both run and prepared.
    pub(crate) fn send_rows(
        &mut self,
        sql: &str,
        params: &[&dyn ToParam],
        width: usize,
        mut values: &[Param<'_>],
    ) -> Result<()> {
        let (mut statement, mut all) = ((0, String::new()), bind(params));
        while let Some(power) = (values.len() / width).min(MAX_ROWS).checked_ilog2() {
            let rows = 1 << power;
            if statement.0 != rows {
                statement = (rows, sql.replace("{rows}", &placeholders(params.len(), width, rows)));
            }
            let (now, later) = values.split_at(width * rows);
            all.splice(params.len().., now.iter().copied());
            self.driver.send(&statement.1, &all)?;
            values = later;
        }
        Ok(())
    }

    /// How many rows a statement changes.
    pub(crate) fn change(&mut self, sql: &str, params: &[&dyn ToParam]) -> Result<Later<u64>> {
        let sent = self.driver.send(sql, &bind(params))?;
        Ok(Later::new(|tx| Ok(sent.wait(tx.driver)?.changed)))
    }

    /// The rows of a query.
    pub(crate) fn ask<T: 'static>(
        &mut self,
        sql: &str,
        params: &[&dyn ToParam],
        mut read: impl FnMut(&Tx<'_>, &mut Row) -> Result<T> + Send + 'static,
    ) -> Result<Later<Vec<T>>> {
        let sent = self.driver.send(sql, &bind(params))?;
        Ok(Later::new(move |tx| sent.wait(tx.driver)?.rows.iter_mut().map(|row| read(tx, row)).collect()))
    }

    /// The first column of a query that gives at most one row.
    pub(crate) fn ask_value<T: FromCell + 'static>(
        &mut self,
        sql: &str,
        params: &[&dyn ToParam],
    ) -> Result<Later<Option<T>>> {
        Ok(self.ask(sql, params, |_, row| row.take())?.last())
    }

    /// [`change`](Self::change), waited for.
    pub(crate) fn execute(&mut self, sql: &str, params: &[&dyn ToParam]) -> Result<u64> {
        Ok(self.driver.send(sql, &bind(params))?.wait(self.driver)?.changed)
    }

    /// [`ask`](Self::ask), waited for.
    pub(crate) fn rows<T>(
        &mut self,
        sql: &str,
        params: &[&dyn ToParam],
        mut read: impl FnMut(&Self, &mut Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut answer = self.driver.send(sql, &bind(params))?.wait(self.driver)?;
        answer.rows.iter_mut().map(|row| read(self, row)).collect()
    }

    /// [`ask_value`](Self::ask_value), waited for.
    pub(crate) fn value<T: FromCell>(&mut self, sql: &str, params: &[&dyn ToParam]) -> Result<Option<T>> {
        Ok(self.rows(sql, params, |_, row| row.take())?.pop())
    }

    pub(crate) fn count(&mut self, sql: &str, params: &[&dyn ToParam]) -> Result<usize> {
        Ok(self.value(sql, params)?.unwrap_or(0))
    }

    /// The one id in `table` that starts with `prefix`.
    pub(crate) fn ask_id(&mut self, table: &str, what: &'static str, prefix: &str) -> Result<Later<String>> {
        let (from, prefix) = (prefix.trim().to_ascii_lowercase(), prefix.to_owned());
        // Ids are hexadecimal, so all that start with the prefix sort before it followed by `g`.
        let sql = format!("SELECT id FROM {table} WHERE id >= ?1 AND id < ?2 LIMIT 2");
        let ids = self.ask(&sql, &[&from, &format!("{from}g")], |_, row| row.take())?;
        Ok(Later::new(move |tx| {
            let mut ids = ids.get(tx)?;
            match ids.pop().filter(|_| !from.is_empty()) {
                Some(id) if ids.is_empty() => Ok(id),
                Some(_) => Err(Error::Ambiguous { what, id: prefix }),
                None => Err(Error::NotFound { what, id: prefix }),
            }
        }))
    }

    pub(crate) fn complete_id(&mut self, table: &str, what: &'static str, prefix: &str) -> Result<String> {
        self.ask_id(table, what, prefix)?.get(self)
    }

    /// Encrypts a payload for the row that `place` identifies; moved to another row, it does not open.
    pub(crate) fn seal(
        &self,
        what: &'static str,
        place: &[&[u8]],
        value: &impl Serialize,
    ) -> Result<Vec<u8>> {
        Ok(self.keys.at_rest.encrypt(what, place, json(value)?.as_bytes()))
    }

    pub(crate) fn unseal<T: DeserializeOwned>(
        &self,
        what: &'static str,
        place: &[&[u8]],
        sealed: &[u8],
    ) -> Result<T> {
        let plain = self.keys.at_rest.decrypt(what, place, sealed);
        plain.and_then(|plain| serde_json::from_slice(&plain).ok()).ok_or(Error::Damaged(what))
    }

    pub(crate) fn unseal_secret(
        &self,
        what: &'static str,
        place: &[&[u8]],
        sealed: Option<Vec<u8>>,
    ) -> Result<Option<SecretString>> {
        sealed.map(|sealed| self.unseal::<String>(what, place, &sealed).map(SecretString::from)).transpose()
    }
}

pub(crate) fn json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value)
        .map_err(|cause| Error::Database(format!("a value has no JSON form: {cause}")))
}

fn bind<'a>(params: &[&'a dyn ToParam]) -> Vec<Param<'a>> {
    params.iter().map(|value| value.param()).collect()
}

/// `(?3,?4),(?5,?6)` for two rows of two, after two other parameters.
fn placeholders(after: usize, width: usize, rows: usize) -> String {
    let row = |row| (1..=width).map(move |column| format!("?{}", after + row * width + column));
    format!("({})", (0..rows).map(|at| row(at).collect::<Vec<_>>().join(",")).collect::<Vec<_>>().join("),("))
}
