//! What each conversation has been exposed to.

mod editors;
mod facts;
mod handles;
mod items;
mod types;

use std::time::Duration;

pub use editors::{Announcement, Found, Mentions, Occasion};
pub use facts::Bookmark;
pub(crate) use handles::Ring;
pub use types::{Context, ContextKey, ContextSummary, Handle, Learned, Observation};

use self::facts::{BATCHES, Held, Mark, Room};
use self::handles::Batch;
use self::items::{FACTS, HANDLES, OBSERVATIONS, RESTS};
use crate::sql::{Access, Later, Lock, Tx};
use crate::{Digest, Error, Grant, Reader, Result, Store, Time, grants};

/// A context's time of last use is rewritten at most this often, so that opening it is usually a plain read.
const TOUCH_EVERY: Duration = Duration::from_secs(60);
/// A sweep takes no context's lock, so it leaves alone one that a replica whose clock is behind could still renew.
const SWEPT_AFTER: Duration = Duration::from_secs(60);
/// The most facts in one transaction. They take about 10 ms, for which other calls wait.
const FACTS_AT_ONCE: usize = 1000;

impl Reader {
    /// Up to `limit` contexts, most recently used first.
    pub async fn contexts(&self, limit: usize) -> Result<Vec<ContextSummary>> {
        self.read(move |tx| {
            let sql = "SELECT principal, context, tainted, created, used FROM contexts
                       WHERE expires > ?1 ORDER BY used DESC, principal, context LIMIT ?2";
            let rows = tx.rows(sql, &[&{ tx.now }, &limit], |_, row| {
                Ok((
                    ContextKey { principal: row.take()?, id: row.take()? },
                    row.take()?,
                    row.take()?,
                    row.take()?,
                ))
            })?;
            let summarize = |(key, tainted, created, used)| {
                let (context, handles, rests) =
                    (load(tx, &key, &Bookmark::default())?, HANDLES.count(tx, &key)?, RESTS.count(tx, &key)?);
                let (Context { secrets, facts, .. }, handles) =
                    (context.get(tx)?, handles.get(tx)? + rests.get(tx)?);
                Ok(ContextSummary { key, tainted, secrets, facts: facts.len(), handles, created, used })
            };
            rows.into_iter().map(summarize).collect()
        })
        .await
    }
}

impl Store {
    /// All that a decision needs. An unknown or expired context is created: clean if `new`, else tainted.
    /// `new` has no effect on a context that exists.
    pub async fn open_context(&self, key: &ContextKey, new: bool) -> Result<Context> {
        self.open_context_since(key, new, &Bookmark::default()).await
    }

    /// The same, for a reader that has the facts up to `since`.
    pub async fn open_context_since(&self, key: &ContextKey, new: bool, since: &Bookmark) -> Result<Context> {
        if new && self.is_distant() {
            return self.renew_context(key, new, since).await;
        }
        let (own, read) = (key.clone(), since.clone());
        match self.read_at_once(move |tx| recent(tx, &own, &read)).await? {
            Some(context) => Ok(context),
            None => self.renew_context(key, new, since).await,
        }
    }

    /// Opens a context that is not [`recent`].
    pub(crate) async fn renew_context(
        &self,
        key: &ContextKey,
        new: bool,
        since: &Bookmark,
    ) -> Result<Context> {
        let (own, since) = (key.clone(), since.clone());
        let open =
            move |tx: &mut Tx<'_>| upsert(tx, &own, new, false).and_then(|()| recent(tx, &own, &since));
        if let Some(context) = self.write_at_once(Access::Durable, locks(key), open.clone()).await? {
            return Ok(context);
        }
        let own = key.clone();
        let reopened = self.write_under(Access::Durable, locks(key), move |tx| {
            forget_if_expired(tx, &own)?;
            open(tx)?.get(tx)
        });
        reopened.await?.ok_or(Error::Damaged("context"))
    }

    /// Stores what a call taught a context, durably. Await this before releasing the text. If there is much, it takes
    /// several transactions, and a failure can leave some of it stored.
    pub async fn learn(&self, key: &ContextKey, mut learned: Learned) -> Result<()> {
        // Most results only taint what is tainted already, which needs no sync.
        if !learned.has_items() {
            let key = key.clone();
            let state = if learned.taint && self.is_distant() {
                self.write_at_once(Access::Durable, Vec::new(), move |tx| taint_live(tx, &key)).await?
            } else {
                self.read_at_once(move |tx| ask_state(tx, &key)).await?
            };
            if let Some((true, _)) = state {
                return Ok(());
            }
        }
        let ttl = learned.ttl;
        let mut batches = self.batch_handles(key, std::mem::take(&mut learned.handles), ttl).await?;
        let last = batches.pop().unwrap_or_default();
        for batch in batches {
            self.learn_with(Access::Write, key, Learned { ttl, ..Learned::default() }, batch).await?;
        }
        let more = learned.facts.split_off(learned.facts.len().min(FACTS_AT_ONCE));
        let mut room = self.learn_with(Access::Durable, key, learned, last).await?;
        for facts in more.chunks(FACTS_AT_ONCE) {
            if room == Room::Overflowed {
                break;
            }
            let learned = Learned { facts: facts.to_vec(), ttl, ..Learned::default() };
            room = self.learn_with(Access::Durable, key, learned, Batch::default()).await?;
        }
        Ok(())
    }

    async fn learn_with(
        &self,
        access: Access,
        key: &ContextKey,
        learned: Learned,
        handles: Batch,
    ) -> Result<Room> {
        let (key, mut locks) = (key.clone(), locks(key));
        if handles.bytes > 0 {
            locks.push(Lock::principal(&key.principal));
            locks.dedup();
        }
        let _turn = self.turn(handles.bytes).await;
        self.write_under(access, locks, move |tx| learn(tx, &key, learned, &handles)).await
    }

    /// The value of the latest [`Observation`] under `name` in this context.
    pub async fn observation(&self, key: &ContextKey, name: Digest) -> Result<Option<String>> {
        let key = key.clone();
        self.read_at_once(move |tx| OBSERVATIONS.ask(tx, &key, &name.0)).await
    }

    /// A person's word that a context starts over: it becomes clean, and loses its marks, facts, handles,
    /// observations, unused approvals and the grants that were for it alone.
    pub async fn reset_context(&self, key: &ContextKey) -> Result<()> {
        let key = key.clone();
        self.write(move |tx| {
            tx.lock(&locks(&key))?;
            if state(tx, &key)?.is_none() {
                return Err(Error::NotFound { what: "context", id: key.id });
            }
            forget(tx, &key)?;
            upsert(tx, &key, true, false)
        })
        .await?;
        self.shrink().await
    }
}

/// What a change to a context needs. The shared context and editors' conversations lend each other their marks, so
/// they have one lock.
pub(crate) fn locks(key: &ContextKey) -> Vec<Lock> {
    let lends = key.id == ContextKey::SHARED || key.is_an_editors();
    vec![if lends { Lock::principal(&key.principal) } else { Lock::context(key) }]
}

/// Two round trips: one for all that it must know, and one for all that it stores.
fn learn(tx: &mut Tx<'_>, key: &ContextKey, learned: Learned, handles: &Batch) -> Result<Room> {
    let take_stock = |tx: &mut Tx<'_>| -> Result<_> {
        let held =
            if learned.facts.is_empty() { Later::ready(Held::default()) } else { facts::held(tx, key)? };
        Ok((held, handles.take_stock(tx, key)?))
    };
    let (mut held, mut stock) = take_stock(tx)?;
    if forget_if_expired(tx, key)? {
        (held, stock) = take_stock(tx)?;
    }
    let (mut held, stock) = (held.get(tx)?, stock.get(tx)?);
    let expires = learned.ttl.map_or(Time::NEVER, |ttl| tx.now + ttl);
    upsert(tx, key, false, learned.taint)?;
    held.count += usize::from(learned.secret.is_some());
    if let Some(server) = learned.secret {
        editors::index_secret(tx, key, &server)?;
        facts::add_mark(tx, key, &Mark::Secret(server), expires)?;
    }
    let room = facts::add(tx, key, learned.facts, held, expires)?;
    if room == Room::Overflowed {
        upsert(tx, key, false, true)?;
    }
    OBSERVATIONS.put_all(tx, key, learned.observations.iter().map(|it| (it.key.0, &it.value)), expires)?;
    handles.add(tx, key, &stock, expires).map(|()| room)
}

/// Whether a live context is tainted, and when it was last used.
fn ask_state(tx: &mut Tx<'_>, key: &ContextKey) -> Result<Later<Option<(bool, Time)>>> {
    let sql = "SELECT tainted, used FROM contexts WHERE principal = ?1 AND context = ?2 AND expires > ?3";
    Ok(tx.ask(sql, &[&key.principal, &key.id, &{ tx.now }], |_, row| Ok((row.take()?, row.take()?)))?.last())
}

/// Taints a live context, and gives its state after that. It needs no lock, since nothing else clears the flag in place.
fn taint_live(tx: &mut Tx<'_>, key: &ContextKey) -> Result<Later<Option<(bool, Time)>>> {
    let sql = "UPDATE contexts SET tainted = 1 WHERE principal = ?1 AND context = ?2 AND expires > ?3 AND tainted = 0";
    tx.send(sql, &[&key.principal, &key.id, &{ tx.now }])?;
    ask_state(tx, key)
}

fn state(tx: &mut Tx<'_>, key: &ContextKey) -> Result<Option<(bool, Time)>> {
    ask_state(tx, key)?.get(tx)
}

/// A live context, unless it is due to be renewed.
pub(crate) fn recent(tx: &mut Tx<'_>, key: &ContextKey, read: &Bookmark) -> Result<Later<Option<Context>>> {
    let (state, context) = (ask_state(tx, key)?, load(tx, key, read)?);
    let since = tx.now - TOUCH_EVERY.min(tx.options.context_ttl / 2);
    Ok(Later::new(move |tx| match state.get(tx)? {
        Some((tainted, used)) if used >= since => Ok(Some(Context { tainted, ..context.get(tx)? })),
        _ => Ok(None),
    }))
}

/// Creates or renews a context.
fn touch(tx: &mut Tx<'_>, key: &ContextKey, new: bool, taint: bool) -> Result<()> {
    forget_if_expired(tx, key)?;
    upsert(tx, key, new, taint)
}

/// [`touch`], except that it leaves an expired context as it is. One with a saved conversation does not expire.
fn upsert(tx: &mut Tx<'_>, key: &ContextKey, new: bool, taint: bool) -> Result<()> {
    let (now, taint) = (tx.now, taint || key.is_an_editors());
    tx.send(
        "INSERT INTO contexts VALUES (?1, ?2, ?3, ?5, ?5,
         CASE WHEN EXISTS (SELECT 1 FROM conversations WHERE principal = ?1 AND context = ?2) THEN ?7 ELSE ?6 END)
         ON CONFLICT (principal, context) DO UPDATE
         SET tainted = contexts.tainted | ?4, used = ?5, expires = excluded.expires WHERE contexts.expires > ?5",
        &[&key.principal, &key.id, &(taint || !new), &taint, &now, &(now + tx.options.context_ttl), &Time::NEVER],
    )
}

fn forget_if_expired(tx: &mut Tx<'_>, key: &ContextKey) -> Result<bool> {
    let sql = "SELECT COUNT(*) FROM contexts WHERE principal = ?1 AND context = ?2 AND expires <= ?3";
    let is_expired = tx.count(sql, &[&key.principal, &key.id, &{ tx.now }])? > 0;
    if is_expired {
        forget(tx, key)?;
    }
    Ok(is_expired)
}

fn forget(tx: &mut Tx<'_>, key: &ContextKey) -> Result<()> {
    // In the sweep's order, so that the two never wait for each other.
    for table in
        ["editor_secrets", FACTS.table, OBSERVATIONS.table, HANDLES.table, RESTS.table, BATCHES, "contexts"]
    {
        let sql = format!("DELETE FROM {table} WHERE principal = ?1 AND context = ?2");
        tx.send(&sql, &[&key.principal, &key.id])?;
    }
    grants::end_with(tx, key)?;
    tx.send(
        "UPDATE approvals SET state = 'withdrawn'
         WHERE principal = ?1 AND context = ?2 AND state IN ('pending', 'approved')",
        &[&key.principal, &key.id],
    )
}

/// A context's items, as if it were tainted.
fn load(tx: &mut Tx<'_>, key: &ContextKey, since: &Bookmark) -> Result<Later<Context>> {
    let (marks, beside) = (facts::read(tx, key, since)?, editors::secrets_beside(tx, key)?);
    let grants = grants::held_by(tx, &key.principal)?;
    Ok(Later::new(|tx| Ok(assemble(marks.get(tx)?, beside.get(tx)?, grants.get(tx)?))))
}

fn assemble((bookmark, marks): (Bookmark, Vec<Mark>), secrets: Vec<String>, grants: Vec<Grant>) -> Context {
    let mut context = Context { tainted: true, secrets, facts: Vec::new(), bookmark, grants };
    for mark in marks {
        match mark {
            Mark::Fact(fact) => context.facts.push(fact),
            Mark::Secret(server) => context.secrets.push(server),
            // A token that was seen outranks a grant, so a context that could not keep them all gets no grants.
            Mark::Overflowed => context.grants.clear(),
        }
    }
    context.secrets.sort();
    context.secrets.dedup();
    context.facts.sort();
    context
}

/// Removes what belongs to expired contexts, and what has itself expired.
pub(crate) fn sweep(tx: &mut Tx<'_>) -> Result<u64> {
    let (now, before) = (tx.now, tx.now - SWEPT_AFTER);
    let mut removed = editors::sweep(tx, before)?;
    for table in [FACTS.table, OBSERVATIONS.table, HANDLES.table, RESTS.table] {
        // An item that a call is renewing is left to that call.
        let expired = format!(
            "DELETE FROM {table} WHERE (principal, context, digest) IN
             (SELECT principal, context, digest FROM {table} WHERE expires <= ?1 {})",
            tx.driver.skip_locked()
        );
        let orphaned = format!(
            "DELETE FROM {table}
             WHERE (principal, context) IN (SELECT principal, context FROM contexts WHERE expires <= ?1)"
        );
        let expired = tx.change(&expired, &[&now])?;
        removed += tx.execute(&orphaned, &[&before])? + expired.get(tx)?;
    }
    tx.send(
        "DELETE FROM fact_batches WHERE (principal, context) IN (SELECT principal, context FROM contexts WHERE expires <= ?1)",
        &[&before],
    )?;
    Ok(removed + tx.execute("DELETE FROM contexts WHERE expires <= ?1", &[&before])?)
}
