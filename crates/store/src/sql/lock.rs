//! What a write transaction keeps others away from.

use sha2::{Digest as _, Sha256};

use crate::{ContextKey, Digest};

/// A lock that is held until its transaction ends, across all processes. SQLite has one lock for all of these.
///
/// A transaction takes its locks in this type's order, so that no two wait for each other. A row that is changed
/// under more than one kind of lock, such as an approval, is changed only by statements that test its state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lock {
    /// The audit chain, migrations, and whatever has no lock of its own. A call that asks nobody never takes it.
    General,
    Context(u64),
    Principal(u64),
    Write(u64),
    Call(u64),
}

impl Lock {
    /// One context and its items.
    pub(crate) fn context(key: &ContextKey) -> Self {
        Self::Context(number(&[b"context", key.principal.as_bytes(), key.id.as_bytes()]))
    }

    /// What spans a principal's contexts.
    pub(crate) fn principal(name: &str) -> Self {
        Self::Principal(number(&[b"principal", name.as_bytes()]))
    }

    /// Every attempt at one write, and the questions about them.
    pub(crate) fn write(same_write: Digest) -> Self {
        Self::Write(number(&[b"write", &same_write.0]))
    }

    /// A call that an editor has announced.
    pub(crate) fn call(id: Digest) -> Self {
        Self::Call(number(&[b"call", &id.0]))
    }
}

/// 63 bits, so it is a positive `BIGINT`. Two names with the same number merely take turns.
fn number(parts: &[&[u8]]) -> u64 {
    let hash = parts.iter().fold(Sha256::new(), |hash, part| hash.chain_update(part).chain_update([0]));
    hash.finalize().iter().take(8).fold(0, |number, &byte| number << 8 | u64::from(byte)) >> 1
}
