use super::{Access, Driver, Lock, Tx};
use crate::store::Shared;
use crate::{Error, Result, audit};

/// A database at version N has had the first N of these applied. A released one is never edited.
const MIGRATIONS: &[&str] =
    &[include_str!("1.sql"), include_str!("2.sql"), include_str!("3.sql"), include_str!("4.sql")];
const CURRENT: usize = MIGRATIONS.len();

/// Takes the write lock only if there is something to migrate, so that a busy database can still be read.
pub(super) fn migrate(driver: &mut dyn Driver, shared: &Shared) -> Result<()> {
    let seen = shared.seen.lock().clone();
    driver.begin(Access::Read)?;
    let mut tx = Tx::new(driver, shared);
    let found = version(&mut tx)?;
    seen.confirm_connection(&mut tx, found > 0, shared)?;
    tx.commit()?;
    if found == CURRENT {
        return Ok(());
    }

    driver.begin(Access::Durable)?;
    let tx = &mut Tx::new(driver, shared);
    tx.lock(&[Lock::General])?;
    let found = version(tx)?;
    for (version, script) in (1..).zip(MIGRATIONS).skip(found) {
        tx.driver.define(version, script)?;
    }
    if found == 0 {
        tx.execute("INSERT INTO store VALUES (0, ?1)", &[&shared.keys.fingerprint()])?;
        audit::start_chain(tx)?;
    }
    tx.execute("UPDATE store SET version = ?1", &[&CURRENT])?;
    tx.commit()
}

fn version(tx: &mut Tx<'_>) -> Result<usize> {
    if !tx.driver.has_table("store")? {
        return Ok(0);
    }
    let found: usize = tx.value("SELECT version FROM store", &[])?.ok_or(Error::Damaged("database"))?;
    if found > CURRENT {
        return Err(Error::Newer { what: "database", found: found as i64, supported: CURRENT as i64 });
    }
    let fingerprint: Option<String> = tx.value("SELECT key_fingerprint FROM store", &[])?;
    tx.keys.recognize("database", &fingerprint.unwrap_or_default())?;
    Ok(found)
}
