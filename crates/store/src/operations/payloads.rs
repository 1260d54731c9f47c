//! A write's arguments and result, which may be too long for its row.

use std::time::Duration;

use super::{Operation, Reply};
use crate::parts::{PAYLOAD_PARTS, Ring, Text};
use crate::sql::Tx;
use crate::{ContextKey, Options, Reader, Result, Store};

/// An operation with one of its payloads, whose parts have not been read yet.
pub(super) struct Stored {
    pub(super) operation: Operation,
    pub(super) payload: Option<Text>,
}

/// All principals share it. It leaves half of `max_stored` to the payloads that are in their rows.
fn ring(options: &Options) -> Ring {
    Ring { table: PAYLOAD_PARTS, owner: ContextKey::new("", ""), max_bytes: options.max_stored / 2 }
}

impl Store {
    pub(super) async fn put_payload(&self, text: Option<String>, ttl: Duration) -> Result<Option<Text>> {
        let Some(text) = text else { return Ok(None) };
        self.put_text(&ring(&self.shared().options).holding(text.len()), text, Some(ttl)).await.map(Some)
    }
}

impl Reader {
    /// For a payload that is the arguments.
    pub(super) async fn with_arguments(&self, Stored { operation, payload }: Stored) -> Result<Operation> {
        Ok(Operation { arguments: self.payload(payload).await?, ..operation })
    }

    pub(super) async fn all_with_arguments(&self, all: Vec<Stored>) -> Result<Vec<Operation>> {
        let mut operations = Vec::with_capacity(all.len());
        for stored in all {
            operations.push(self.with_arguments(stored).await?);
        }
        Ok(operations)
    }

    /// For a payload that is the result.
    pub(super) async fn with_result(&self, Stored { operation, payload }: Stored) -> Result<Reply> {
        Ok(Reply { result: self.payload(payload).await?, operation })
    }

    async fn payload(&self, text: Option<Text>) -> Result<Option<String>> {
        let Some(text) = text else { return Ok(None) };
        self.text(&ring(&self.shared().options), text).await
    }
}

/// The bytes that all parts of payloads take.
pub(crate) fn bytes_in_parts(tx: &mut Tx<'_>) -> Result<u64> {
    let sql = format!(
        "SELECT CAST(COALESCE(SUM(LENGTH(sealed)), 0) AS BIGINT) FROM {PAYLOAD_PARTS} WHERE principal = ?1"
    );
    Ok(tx.value(&sql, &[&ring(tx.options).owner.principal])?.unwrap_or(0))
}
