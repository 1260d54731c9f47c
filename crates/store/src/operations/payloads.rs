//! Reading a write's arguments and result, which may be in parts.

use super::{Operation, Reply};
use crate::parts::{Owner, Text};
use crate::{Reader, Result};

/// An operation with its arguments or its result, as its row holds them.
pub(super) struct Stored {
    pub(super) operation: Operation,
    pub(super) payload: Option<Text>,
}

impl Reader {
    /// Completes an operation that was read with its arguments.
    pub(super) async fn with_arguments(&self, Stored { operation, payload }: Stored) -> Result<Operation> {
        let arguments = self.text(&Owner::Arguments(operation.id.clone()), payload).await?;
        Ok(Operation { arguments, ..operation })
    }

    pub(super) async fn all_with_arguments(&self, all: Vec<Stored>) -> Result<Vec<Operation>> {
        let mut operations = Vec::with_capacity(all.len());
        for stored in all {
            operations.push(self.with_arguments(stored).await?);
        }
        Ok(operations)
    }

    /// Completes an operation that was read with its result.
    pub(super) async fn with_result(&self, Stored { operation, payload }: Stored) -> Result<Reply> {
        let result = self.text(&Owner::Result(operation.id.clone()), payload).await?;
        Ok(Reply { result, operation })
    }
}
