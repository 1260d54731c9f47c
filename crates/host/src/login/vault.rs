//! An account's record in the store: encrypted, and shared by every process and replica.

use std::time::Duration;

use hostward_client::Consulted;
use hostward_client::oauth::{Vault, VaultLock};
use hostward_store::{CredentialKey, CredentialLease, Store};
use secrecy::ExposeSecret;

/// Longer than a holder needs: its requests to the authorization server have 20 s each.
const LOCK_WAIT: Duration = Duration::from_secs(90);

#[derive(Clone)]
pub(super) struct Stored {
    pub(super) store: Store,
    pub(super) key: CredentialKey,
}

impl Vault for Stored {
    fn load(&self) -> Consulted<'_, Option<String>> {
        Box::pin(async {
            Ok(self.store.credentials(&self.key).await?.map(|record| record.expose_secret().to_owned()))
        })
    }

    fn lock(&self) -> Consulted<'_, Box<dyn VaultLock>> {
        Box::pin(async {
            if self.store.credentials(&self.key).await?.is_none() {
                return Ok(Box::new(Lock::First(self.clone())) as _);
            }
            let lease = tokio::time::timeout(LOCK_WAIT, self.store.lease_credentials(&self.key)).await;
            Ok(Box::new(Lock::Leased(lease.map_err(|_| "another process is still refreshing it")??)) as _)
        })
    }
}

enum Lock {
    /// There is no record yet, so no refresh token that two processes could both spend.
    First(Stored),
    Leased(CredentialLease),
}

impl VaultLock for Lock {
    fn save(self: Box<Self>, record: String) -> Consulted<'static, ()> {
        Box::pin(async move {
            let record = record.into();
            match *self {
                Self::First(Stored { store, key }) => Ok(store.put_credentials(&key, &record).await?),
                Self::Leased(lease) => lease
                    .put(&record)
                    .await?
                    .then_some(())
                    .ok_or("another process changed it meanwhile".into()),
            }
        })
    }
}
