//! Where an account is kept between processes.

use std::sync::Arc;

use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::Consulted;

/// Holds one account's record. The record has tokens in it, so whatever lasts must be encrypted.
pub trait Vault: Send + Sync {
    /// The record as it was last saved, by any process.
    fn load(&self) -> Consulted<'_, Option<String>>;

    /// Waits until no other holder, in any process, has the lock.
    fn lock(&self) -> Consulted<'_, Box<dyn VaultLock>>;
}

/// The right to change a record. Dropping it changes nothing.
pub trait VaultLock: Send {
    /// Replaces the record, and releases the lock.
    fn save(self: Box<Self>, record: String) -> Consulted<'static, ()>;
}

/// A vault that lasts as long as it is held.
#[derive(Default)]
pub struct MemoryVault {
    record: Record,
    lock: Arc<Mutex<()>>,
}

type Record = Arc<parking_lot::Mutex<Option<String>>>;

impl Vault for MemoryVault {
    fn load(&self) -> Consulted<'_, Option<String>> {
        Box::pin(async { Ok(self.record.lock().clone()) })
    }

    fn lock(&self) -> Consulted<'_, Box<dyn VaultLock>> {
        Box::pin(async { Ok(Box::new((self.record.clone(), self.lock.clone().lock_owned().await)) as _) })
    }
}

impl VaultLock for (Record, OwnedMutexGuard<()>) {
    fn save(self: Box<Self>, record: String) -> Consulted<'static, ()> {
        *self.0.lock() = Some(record);
        Box::pin(async { Ok(()) })
    }
}
