//! Everything that the store holds about one call.

use hostward_store::{Entry, Error, Operation, Store};
use serde::Serialize;

/// The chain of responsibility for one call. Its text is not yet safe to print.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct History {
    /// The call's own records, one for each round, oldest first. There is at least one.
    pub rounds: Vec<Entry>,
    /// The reads that the host made for it, such as `require` and `verify`.
    pub reads: Vec<Entry>,
    /// Its entry in the write journal as that stands now, while there is one.
    pub operation: Option<Operation>,
}

impl History {
    /// `None` if no record has this call id.
    pub async fn of(store: &Store, call: &str) -> Result<Option<Self>, Error> {
        let rounds = store.audit_call(call).await?;
        if rounds.is_empty() {
            return Ok(None);
        }
        let operation = match rounds.iter().rev().find_map(|round| round.record.operation.as_deref()) {
            None => None,
            Some(id) => match store.operation(id).await {
                Err(Error::NotFound { .. }) => None,
                found => Some(found?),
            },
        };
        Ok(Some(Self { rounds, reads: store.audit_reads_for(call).await?, operation }))
    }
}
