use secrecy::SecretString;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Driver, FromCell, Param, Row, ToParam};
use crate::store::Shared;
use crate::{Error, Keys, Options, Result, Time};

/// An open transaction, with what the store's logic needs beside it.
pub(crate) struct Tx<'a> {
    pub(crate) driver: &'a mut dyn Driver,
    pub(crate) keys: &'a Keys,
    pub(crate) options: &'a Options,
    /// Read after the lock was granted, so that waiting for it cannot revive what has expired.
    pub(crate) now: Time,
}

impl<'a> Tx<'a> {
    pub(crate) fn new(driver: &'a mut dyn Driver, shared: &'a Shared) -> Self {
        Self { driver, keys: &shared.keys, options: &shared.options, now: shared.options.clock.now() }
    }

    pub(crate) fn execute(&mut self, sql: &str, params: &[&dyn ToParam]) -> Result<u64> {
        self.driver.execute(sql, &bind(params))
    }

    pub(crate) fn rows<T>(
        &mut self,
        sql: &str,
        params: &[&dyn ToParam],
        mut read: impl FnMut(&Self, &mut Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.driver.query(sql, &bind(params))?.iter_mut().map(|row| read(self, row)).collect()
    }

    /// The first column of a query that gives at most one row.
    pub(crate) fn value<T: FromCell>(&mut self, sql: &str, params: &[&dyn ToParam]) -> Result<Option<T>> {
        Ok(self.rows(sql, params, |_, row| row.take())?.pop())
    }

    pub(crate) fn count(&mut self, sql: &str, params: &[&dyn ToParam]) -> Result<usize> {
        Ok(self.value(sql, params)?.unwrap_or(0))
    }

    /// The one id in `table` that starts with `prefix`.
    pub(crate) fn complete_id(&mut self, table: &str, what: &'static str, prefix: &str) -> Result<String> {
        let from = prefix.trim().to_ascii_lowercase();
        // Ids are hexadecimal, so all that start with the prefix sort before it followed by `g`.
        let sql = format!("SELECT id FROM {table} WHERE id >= ?1 AND id < ?2 LIMIT 2");
        let mut ids = self.rows(&sql, &[&from, &format!("{from}g")], |_, row| row.take())?;
        match ids.pop().filter(|_| !from.is_empty()) {
            Some(id) if ids.is_empty() => Ok(id),
            Some(_) => Err(Error::Ambiguous { what, id: prefix.to_owned() }),
            None => Err(Error::NotFound { what, id: prefix.to_owned() }),
        }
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
