//! OAuth credentials, and the lease that lets one process at a time refresh them.

use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;

use crate::ids::short_id;
use crate::queue::Held;
use crate::sql::{Later, Lock, Tx};
use crate::store::POLL;
use crate::{Reader, Result, Store, Time};

const WHAT: &str = "credential";
const KEY: &str = "principal = ?1 AND server = ?2 AND terms = ?3";

/// Whose credentials they are, and for what.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct CredentialKey {
    /// Who logged in.
    pub principal: String,
    /// The server, as configured.
    pub server: String,
    /// Stands for the URL, client and issuer that the config gave when they were obtained.
    pub terms: String,
}

impl CredentialKey {
    fn place(&self) -> [&[u8]; 3] {
        [&self.principal, &self.server, &self.terms].map(String::as_bytes)
    }
}

/// The turn to refresh one set of credentials. A heartbeat keeps it until it is dropped; if its process dies,
/// it lapses after [`Options::lease`](crate::Options::lease).
#[derive(Debug)]
#[must_use = "dropping it lets the next refresh begin"]
pub struct CredentialLease {
    store: Store,
    key: CredentialKey,
    holder: String,
}

impl Reader {
    /// The keys of all credentials, sorted.
    pub async fn list_credentials(&self) -> Result<Vec<CredentialKey>> {
        let sql = "SELECT principal, server, terms FROM credentials ORDER BY principal, server, terms";
        self.read(move |tx| {
            tx.rows(sql, &[], |_, row| {
                Ok(CredentialKey { principal: row.take()?, server: row.take()?, terms: row.take()? })
            })
        })
        .await
    }
}

impl Store {
    /// The credentials under `key`, as they were put.
    pub async fn credentials(&self, key: &CredentialKey) -> Result<Option<SecretString>> {
        let key = key.clone();
        self.read_at_once(move |tx| {
            let (key, sql) = (key.clone(), format!("SELECT sealed FROM credentials WHERE {KEY}"));
            let sealed = tx.ask_value(&sql, &[&key.principal, &key.server, &key.terms])?;
            Ok(Later::new(move |tx| sealed.get(tx).and_then(|it| tx.unseal_secret(WHAT, &key.place(), it))))
        })
        .await
    }

    /// Stores credentials, encrypted. This ends any lease on them, so a slower refresh cannot undo a login.
    pub async fn put_credentials(&self, key: &CredentialKey, value: &SecretString) -> Result<()> {
        let (key, value) = (key.clone(), value.clone());
        self.write(move |tx| put(tx, &key, &value)).await
    }

    /// Removes credentials and any lease on them, and says whether there were some.
    pub async fn delete_credentials(&self, key: &CredentialKey) -> Result<bool> {
        let CredentialKey { principal, server, terms } = key.clone();
        let sql = format!("DELETE FROM credentials WHERE {KEY}");
        self.write(move |tx| Ok(tx.execute(&sql, &[&principal, &server, &terms])? == 1)).await
    }

    /// Waits until nobody else is refreshing these credentials; the caller bounds the wait. Read them again
    /// afterwards, since the last holder may have refreshed them. If there are none, the lease holds nothing.
    pub async fn lease_credentials(&self, key: &CredentialKey) -> Result<CredentialLease> {
        // Made first, so that a caller who gives up while the lease is being written still releases it.
        let lease = CredentialLease { store: self.clone(), key: key.clone(), holder: short_id() };
        self.shared().queue.hold_lease(&lease.holder, Held::Credentials(key.clone()));
        loop {
            let (key, holder) = (key.clone(), lease.holder.clone());
            if self.write(move |tx| acquire(tx, &key, &holder)).await? {
                return Ok(lease);
            }
            tokio::time::sleep(POLL).await;
        }
    }
}

impl CredentialLease {
    /// Stores refreshed credentials and ends the lease. False, with nothing stored, if the lease has gone to
    /// another holder, or the credentials were replaced or removed meanwhile.
    pub async fn put(self, value: &SecretString) -> Result<bool> {
        let (key, holder, value) = (self.key.clone(), self.holder.clone(), value.clone());
        let stored = self.store.write(move |tx| {
            let held = extend(tx, &key, &holder, tx.now)?.get(tx)?;
            if held {
                put(tx, &key, &value)?;
            }
            Ok(held)
        });
        stored.await
    }
}

impl Drop for CredentialLease {
    fn drop(&mut self) {
        self.store.shared().queue.release_lease(&self.holder);
        let (key, holder) = (self.key.clone(), self.holder.clone());
        self.store.write_later(vec![Lock::General], move |tx| {
            extend(tx, &key, &holder, Time::from_micros(0)).map(drop)
        });
    }
}

fn put(tx: &mut Tx<'_>, key: &CredentialKey, value: &SecretString) -> Result<()> {
    let sealed = tx.seal(WHAT, &key.place(), &value.expose_secret())?;
    let sql =
        "INSERT INTO credentials VALUES (?1, ?2, ?3, ?4, NULL, 0) ON CONFLICT (principal, server, terms)
               DO UPDATE SET sealed = ?4, holder = NULL, held_until = 0";
    tx.execute(sql, &[&key.principal, &key.server, &key.terms, &sealed]).map(drop)
}

fn acquire(tx: &mut Tx<'_>, key: &CredentialKey, holder: &str) -> Result<bool> {
    let (CredentialKey { principal, server, terms }, now) = (key, tx.now);
    let take =
        format!("UPDATE credentials SET holder = ?4, held_until = ?5 WHERE {KEY} AND held_until <= ?6");
    let taken = tx.change(&take, &[principal, server, terms, &holder, &(now + tx.options.lease), &now])?;
    let stored =
        tx.count(&format!("SELECT COUNT(*) FROM credentials WHERE {KEY}"), &[principal, server, terms])?;
    Ok(stored == 0 || taken.get(tx)? == 1)
}

/// Moves the end of a lease, and says whether `holder` still had it.
pub(crate) fn extend(tx: &mut Tx<'_>, key: &CredentialKey, holder: &str, until: Time) -> Result<Later<bool>> {
    let sql = format!("UPDATE credentials SET held_until = ?5 WHERE {KEY} AND holder = ?4");
    Ok(tx.change(&sql, &[&key.principal, &key.server, &key.terms, &holder, &until])?.map(|rows| rows == 1))
}
