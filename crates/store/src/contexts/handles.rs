//! Storing and finding handles.

use std::time::Duration;

use super::items::{Column, HANDLES, Items, RESTS};
use super::{ContextKey, Handle};
use crate::parts::{PART, Ring, Text};
use crate::sql::{Later, Tx};
use crate::{Error, Options, Result, Store, Time};

/// What the smallest of [`RESTS`] counts as, which bounds their number.
const MIN_REST_BYTES: usize = 4096;
/// What a handle takes besides its text.
const OVERHEAD: usize = 256;

/// As many of one call's handles as one transaction stores.
#[derive(Default)]
pub(super) struct Batch {
    handles: Vec<Handle<Text>>,
    /// Of those in this batch.
    pub(super) bytes: usize,
    /// Of all the call's handles.
    total_bytes: usize,
    /// How many in this batch and the later ones count against `max_handles`, so that the first is refused for all.
    counted: usize,
}

/// What a context holds of what a [`Batch`] is about to add to.
pub(super) struct Stock {
    counted: usize,
    /// The running totals of [`HANDLES`] and of [`RESTS`].
    filled: [u64; 2],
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
        let text = self.text(&ring(&self.shared().options, key, handle.reveal_only), text).await?;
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
        let mut batches = Vec::<Batch>::new();
        for handle in handles {
            let (text, handle) = handle.replace_text(());
            let ring = ring(&self.shared().options, key, handle.reveal_only).holding(total_bytes);
            let text = self.put_text(&ring, text, ttl).await?;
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
            Some(_) => ring(tx.options, key, reveal_only).filled(tx),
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
                ring(tx.options, key, reveal_only).holding(self.total_bytes).make_room(tx, filled)?;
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

fn ring(options: &Options, key: &ContextKey, reveal_only: bool) -> Ring {
    let max_bytes = if reveal_only { options.max_rest_bytes } else { options.max_stored };
    Ring { table: table(reveal_only).table, owner: key.clone(), max_bytes }
}
