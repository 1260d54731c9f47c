//! Storing and finding handles.

use std::time::Duration;

use super::items::{Column, HANDLES, Items, RESTS};
use super::{ContextKey, Handle, Learned};
use crate::parts::{Owner, PART, Text};
use crate::sql::{Access, Later, Tx};
use crate::{Error, Options, Result, Store, Time};

/// What the smallest of [`RESTS`] counts as, which bounds their number.
const MIN_REST_BYTES: usize = 4096;
/// What a handle takes besides its text.
const OVERHEAD: usize = 256;

/// As many of one call's handles as one transaction stores.
#[derive(Default)]
pub(super) struct Batch {
    handles: Vec<Handle<Text>>,
    /// The size of this batch.
    pub(super) bytes: usize,
    /// The size of all the call's handles.
    total_bytes: usize,
    /// The handles that count against `max_handles`, in this batch and all later ones. So if the call has too many, its
    /// first batch is refused and none is stored.
    counted: usize,
}

/// What a context holds of what a [`Batch`] is about to add to.
pub(super) struct Stock {
    counted: usize,
    /// The running totals of [`HANDLES`] and of [`RESTS`].
    filled: [u64; 2],
}

/// A context's rows of [`HANDLES`] or [`RESTS`], where the principal's oldest make room for new ones. Each row has in
/// `filled` the principal's running total of bytes.
#[derive(Clone)]
pub(crate) struct Ring {
    pub(crate) table: &'static str,
    pub(crate) key: ContextKey,
    max_bytes: u64,
}

impl Ring {
    fn new(options: &Options, key: &ContextKey, reveal_only: bool) -> Self {
        let max_bytes = if reveal_only { options.max_rest_bytes } else { options.max_stored };
        Self { table: table(reveal_only).table, key: key.clone(), max_bytes }
    }

    /// Widens it, so that what one call stores does not make room by removing its own start.
    fn holding(self, bytes: usize) -> Self {
        Self { max_bytes: self.max_bytes.max(bytes as u64), ..self }
    }

    pub(crate) fn filled(&self, tx: &mut Tx<'_>) -> Result<Later<u64>> {
        let sql =
            format!("SELECT filled FROM {} WHERE principal = ?1 ORDER BY filled DESC LIMIT 1", self.table);
        Ok(tx.ask_value(&sql, &[&self.key.principal])?.map(Option::unwrap_or_default))
    }

    /// Removes the rows that no longer fit once the running total is `filled`.
    pub(crate) fn make_room(&self, tx: &mut Tx<'_>, filled: u64) -> Result<()> {
        let Some(stale) = filled.checked_sub(self.max_bytes) else { return Ok(()) };
        let sql = format!("DELETE FROM {} WHERE principal = ?1 AND filled <= ?2", self.table);
        tx.send(&sql, &[&self.key.principal, &stale])
    }
}

impl Store {
    /// A handle, if this principal's context made it and it has not expired.
    pub async fn handle(&self, key: &ContextKey, id: &str) -> Result<Option<Handle>> {
        let (own, id) = (key.clone(), id.to_owned());
        let found = self.read_at_once(move |tx| {
            let (handle, rest) = (HANDLES.ask(tx, &own, id.as_bytes())?, RESTS.ask(tx, &own, id.as_bytes())?);
            Ok(Later::new(|tx| Ok(handle.get(tx)?.or(rest.get(tx)?))))
        });
        let Some::<Handle<Text>>(handle) = found.await? else { return Ok(None) };
        let (text, handle) = handle.replace_text(());
        let owner = Owner::Handle(Ring::new(&self.shared().options, key, handle.reveal_only));
        let text = self.text(&owner, Some(text)).await?;
        Ok(text.map(|text| handle.replace_text(text).1))
    }

    /// Stores the parts of the long ones, and divides what is left to store.
    pub(super) async fn batch_handles(
        &self,
        key: &ContextKey,
        handles: Vec<Handle>,
        ttl: Option<Duration>,
    ) -> Result<Vec<Batch>> {
        let total_bytes = handles.iter().map(|handle| handle.text.len() + charge(handle, 0)).sum();
        let mut counted = handles.iter().filter(|handle| !handle.reveal_only).count();
        if handles.iter().any(|handle| handle.text.len() > PART) {
            // Before any part is stored, an expired context must be cleared, and a call with too many handles refused.
            self.learn_with(Access::Write, key, Learned::default(), Batch { counted, ..Batch::default() })
                .await?;
        }
        let mut batches = Vec::<Batch>::new();
        for handle in handles {
            let (text, handle) = handle.replace_text(());
            let ring = Ring::new(&self.shared().options, key, handle.reveal_only).holding(total_bytes);
            let text = self.put_text(&Owner::Handle(ring), text, ttl).await?;
            let batch = match batches.last_mut() {
                Some(batch) if batch.bytes < PART => batch,
                _ => batches.push_mut(Batch { total_bytes, counted, ..Batch::default() }),
            };
            counted -= usize::from(!handle.reveal_only);
            batch.bytes += text.row_bytes() + OVERHEAD;
            batch.handles.push(handle.replace_text(text).1);
        }
        Ok(batches)
    }
}

impl Batch {
    /// Only what is about to grow is looked up.
    pub(super) fn take_stock(&self, tx: &mut Tx<'_>, key: &ContextKey) -> Result<Later<Stock>> {
        let counted = if self.counted > 0 { HANDLES.count(tx, key)? } else { Later::ready(0) };
        let mut filled = |reveal_only| match self.of_kind(reveal_only).next() {
            Some(_) => Ring::new(tx.options, key, reveal_only).filled(tx),
            None => Ok(Later::ready(0)),
        };
        let (handles, rests) = (filled(false)?, filled(true)?);
        Ok(Later::new(|tx| {
            Ok(Stock { counted: counted.get(tx)?, filled: [handles.get(tx)?, rests.get(tx)?] })
        }))
    }

    /// The principal's oldest handles make room, so that no read fails for want of it.
    pub(super) fn add(&self, tx: &mut Tx<'_>, key: &ContextKey, stock: &Stock, expires: Time) -> Result<()> {
        let limit = tx.options.max_handles;
        if stock.counted + self.counted > limit {
            return Err(Error::Limit { name: "max_handles", limit });
        }
        for (reveal_only, filled) in [false, true].into_iter().zip(stock.filled) {
            let bytes: usize = self.of_kind(reveal_only).map(|it| charge(it, it.text.row_bytes())).sum();
            if bytes > 0 {
                let filled = filled + bytes as u64;
                Ring::new(tx.options, key, reveal_only).holding(self.total_bytes).make_room(tx, filled)?;
                let rows = self.of_kind(reveal_only).map(|handle| (&handle.id, handle));
                let column = Column { name: "filled", sql: "?4", param: &filled };
                table(reveal_only).put_with(tx, key, rows, expires, Some(column))?;
            }
        }
        Ok(())
    }

    fn of_kind(&self, reveal_only: bool) -> impl Iterator<Item = &Handle<Text>> {
        self.handles.iter().filter(move |handle| handle.reveal_only == reveal_only)
    }
}

/// What a handle's row counts as, with `bytes` of text in it.
fn charge<T>(handle: &Handle<T>, bytes: usize) -> usize {
    (bytes + OVERHEAD).max(if handle.reveal_only { MIN_REST_BYTES } else { 0 })
}

fn table(reveal_only: bool) -> Items {
    if reveal_only { RESTS } else { HANDLES }
}
