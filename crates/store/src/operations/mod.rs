//! The write journal: a write is on disk before it is sent, and is never repeated by accident.

mod payloads;
mod rows;
mod started;
mod types;

pub(crate) use rows::{UNSETTLED, extend, get, same_write, sweep};
pub use started::Started;
pub use types::{Begin, Operation, OperationState, Outcome, Prior, Reply, Write};

use std::sync::Arc;

use self::payloads::Stored;
use self::rows::{Claim, WHAT, When};
use self::started::Lease;
use crate::ids::{short_id, uuid};
use crate::parts::{Owner, Text};
use crate::presence::Seen;
use crate::sql::{Access, Later, Lock, Tx};
use crate::store::POLL;
use crate::{Bookmark, Context, Error, Reader, Record, Result, Store, approvals, audit, contexts};

impl Reader {
    /// Every operation that is running, suspended or in doubt, newest first.
    pub async fn unsettled_operations(&self) -> Result<Vec<Operation>> {
        let mut all = self.read_at_once(|tx| rows::select(tx, &format!("WHERE {UNSETTLED}"), &[])).await?;
        all.sort_by_key(|stored| std::cmp::Reverse(stored.operation.created));
        self.all_with_arguments(all).await
    }

    /// Up to `limit` operations in any state, newest first.
    pub async fn operations(&self, limit: usize) -> Result<Vec<Operation>> {
        let all = self.read_at_once(move |tx| rows::select(tx, "ORDER BY created DESC LIMIT ?1", &[&limit]));
        self.all_with_arguments(all.await?).await
    }

    /// The operation whose id starts with `id`.
    pub async fn operation(&self, id: &str) -> Result<Operation> {
        let id = id.to_owned();
        self.with_arguments(self.read(move |tx| find(tx, &id)).await?).await
    }
}

impl Store {
    /// What [`begin`](Self::begin) would find, for the decision that comes before it. Changes nothing, and
    /// does not read the write's consent.
    pub async fn prior(&self, write: &Write) -> Result<Prior> {
        let (same, idempotent) = (rows::key_of(self.keys(), write), write.idempotent);
        self.read_at_once(move |tx| rows::prior(tx, same, idempotent)).await
    }

    /// [`prior`](Self::prior), and [`open_context`](Self::open_context) for the write's context, in one round trip.
    pub async fn prior_in_context(&self, write: &Write, since: &Bookmark) -> Result<(Prior, Context)> {
        let read = since.clone();
        let (same, idempotent, key) =
            (rows::key_of(self.keys(), write), write.idempotent, write.context.clone());
        let both = self.read_at_once(move |tx| {
            let (prior, recent) = (rows::prior(tx, same, idempotent)?, contexts::recent(tx, &key, &read)?);
            Ok(Later::new(|tx| Ok((prior.get(tx)?, recent.get(tx)?))))
        });
        match both.await? {
            (prior, Some(context)) => Ok((prior, context)),
            (prior, None) => Ok((prior, self.renew_context(&write.context, false, since).await?)),
        }
    }

    /// Journals a write and spends its approval, in one durable transaction.
    pub async fn begin(&self, mut write: Write) -> Result<Begin> {
        let (arguments, long) = write.arguments.take().map(Text::of).unzip();
        let same = rows::key_of(self.keys(), &write);
        let mut lease = Lease::new(self, short_id(), same, OperationState::NotSent);
        let journalled = self.journal(Arc::new((write, arguments)), &lease).await?;
        if !matches!(journalled, Journalled::Yes { .. }) {
            lease.if_dropped = None;
        }
        Ok(match journalled {
            Journalled::Yes { idempotency_key } => {
                if let Some(long) = long.flatten() {
                    let owner = Owner::Arguments(lease.claim.id.clone());
                    self.put_parts(&owner, long, Some(self.shared().options.payload_ttl)).await?;
                }
                Begin::Started(Started::new(lease, idempotency_key, 0))
            }
            Journalled::Undelivered(stored) => Begin::Undelivered(self.with_result(*stored).await?),
            Journalled::No(answer) => *answer,
        })
    }

    /// `entry` is a write, and its arguments as its row is to hold them.
    async fn journal(&self, entry: Arc<(Write, Option<Text>)>, lease: &Lease) -> Result<Journalled> {
        let (write, arguments) = &*entry;
        let _turn = self.turn(arguments.as_ref().map_or(0, Text::row_bytes)).await;
        let (seen, locks) = (self.shared().seen.lock().clone(), vec![Lock::write(lease.claim.same_write)]);
        // Nearly every write has no approval and no earlier attempt, and the database can tell that by itself.
        if write.consent.is_none() {
            let (key, asked) = (write.idempotent.then(uuid), self.now());
            let (entry, claim, new_key) = (Arc::clone(&entry), lease.claim.clone(), key.clone());
            let when = When::Clear { after: seen.write_id() };
            let insert = move |tx: &mut Tx<'_>| rows::insert(tx, &entry, &claim, new_key.as_deref(), &when);
            if self.write_at_once(Access::Durable, locks.clone(), insert).await? {
                lease.make_up_for_wait(asked).await?;
                return Ok(Journalled::Yes { idempotency_key: key });
            }
        }
        let claim = lease.claim.clone();
        self.write_under(Access::Durable, locks, move |tx| begin(tx, &entry, &claim, &seen)).await
    }

    /// Takes up a principal's suspended operation at the round that [`Started::suspend`] returned. `None` if
    /// that round was already taken or has expired. `draft` is as [`Write::record`], for this round.
    pub async fn resume(
        &self,
        principal: &str,
        id: &str,
        round: u32,
        draft: Option<Box<Record>>,
    ) -> Result<Option<Started>> {
        // Writing the last round's record deletes the operation's draft, so that must happen first.
        self.flush().await?;
        let sought = id.to_owned();
        let Some(same) = self.read_at_once(move |tx| rows::stored_key(tx, &sought)).await? else {
            return Ok(None);
        };
        let mut lease = Lease::new(self, id.to_owned(), same, OperationState::Unknown);
        let (principal, Claim { id, holder, .. }) = (principal.to_owned(), lease.claim.clone());
        let resumed = self.write_under(Access::Durable, Vec::new(), move |tx| {
            tx.lock(&[Lock::write(same)])?;
            let now = tx.now;
            let taken = tx.execute(
                "UPDATE operations SET state = 'running', holder = ?4, updated = ?5, expires = ?6, sealed_result = NULL
                 WHERE id = ?1 AND principal = ?2 AND round = ?3 AND state = 'suspended' AND expires > ?5",
                &[&id, &principal, &round, &holder, &now, &(now + tx.options.lease)],
            )?;
            if let Some(draft) = draft.filter(|_| taken == 1) {
                audit::drafts::save(tx, &id, &draft)?;
            }
            (taken == 1).then(|| rows::get(tx, &id)).transpose()
        });
        let Some(operation) = resumed.await? else {
            lease.if_dropped = None;
            return Ok(None);
        };
        Ok(Some(Started::new(lease, operation.idempotency_key, round)))
    }

    /// Waits until an operation is no longer running: it finished, was suspended, or lost its owner.
    /// The caller bounds the wait, and calls [`delivered`](Self::delivered) if it passes the result on.
    pub async fn join(&self, id: &str) -> Result<Reply> {
        loop {
            let id = id.to_owned();
            let reply = self.read_at_once(move |tx| rows::reply(tx, &id)).await?;
            if reply.operation.state != OperationState::Running {
                return self.with_result(reply).await;
            }
            while self.is_running(reply.operation.id.clone()).await? {
                tokio::time::sleep(POLL).await;
            }
        }
    }

    /// It decrypts nothing.
    async fn is_running(&self, id: String) -> Result<bool> {
        let sql = "SELECT expires FROM operations WHERE id = ?1 AND state = 'running' AND expires > ?2";
        let lease = self.read_at_once(move |tx| tx.ask_value::<crate::Time>(sql, &[&id, &{ tx.now }]));
        Ok(lease.await?.is_some())
    }

    /// Notes that a caller is getting the result, so that the same call after this is a new write. It does not
    /// wait, but this store's later methods see it. If it is lost, a repeat collects the result again.
    pub fn delivered(&self, id: &str) {
        let id = id.to_owned();
        drop(
            self.write_at_once(Access::Write, Vec::new(), move |tx| rows::deliver(tx, &id).map(Later::ready)),
        );
    }

    /// Settles an operation in doubt on the word of `by`: a person, or a read-back.
    pub async fn resolve(&self, id: &str, happened: bool, by: &str) -> Result<Operation> {
        let (id, by) = (id.to_owned(), by.to_owned());
        let resolved = self.write(move |tx| {
            let id = tx.complete_id("operations", WHAT, &id)?;
            let same = rows::stored_key(tx, &id)?.get(tx)?.ok_or(Error::Damaged(WHAT))?;
            tx.lock(&[Lock::write(same)])?;
            let settled = |it: Operation| Error::Settled { what: WHAT, id: it.id, state: it.state.as_str() };
            let before = rows::get(tx, &id)?;
            if !before.state.is_in_doubt() {
                return Err(settled(before));
            }
            rows::resolve(tx, &id, same, happened, &by)?;
            approvals::withdraw_settled(tx, None)?;
            // A heartbeat takes no lock, so a late one may have come between.
            let after = rows::ask(tx, &id)?.get(tx)?;
            if after.operation.resolved_by.is_some() { Ok(after) } else { Err(settled(after.operation)) }
        });
        self.with_arguments(resolved.await?).await
    }
}

enum Journalled {
    Yes { idempotency_key: Option<String> },
    Undelivered(Box<Stored>),
    No(Box<Begin>),
}

fn begin(tx: &mut Tx<'_>, entry: &(Write, Option<Text>), claim: &Claim, seen: &Seen) -> Result<Journalled> {
    let (write, _) = entry;
    let no = |answer| Ok(Journalled::No(Box::new(answer)));
    let prior = rows::prior(tx, claim.same_write, write.idempotent)?;
    let given = write.consent.as_ref().map(|consent| approvals::reserve(tx, consent)).transpose()?;
    let is_current = seen.confirm_write(tx)?;
    tx.catch_up();
    is_current.get(tx)?;
    let (doubt, key) = match prior.get(tx)? {
        Prior::Running(operation) => return no(Begin::Running(operation)),
        Prior::Undelivered(operation) => {
            return Ok(Journalled::Undelivered(Box::new(rows::reply(tx, &operation.id)?.get(tx)?)));
        }
        Prior::Clear => (None, None),
        Prior::Retry(operation) => (None, operation.idempotency_key),
        Prior::Unknown(operation) => (Some(operation), None),
    };
    match (write.consent.as_ref().zip(given), doubt) {
        (None, None) => {}
        (None, Some(operation)) => return no(Begin::Unknown(operation)),
        (Some((consent, given)), doubt) => {
            let Some(given) = given.get(tx)? else {
                return no(doubt.map_or(Begin::ApprovalGone, Begin::Unknown));
            };
            if let Some(operation) = doubt.filter(|operation| given <= operation.updated) {
                // Left open, it would be offered again in place of the question that now has to be asked.
                approvals::withdraw(tx, &consent.id)?;
                return no(Begin::Unknown(operation));
            }
            drop(approvals::spend(tx, consent)?);
        }
    }
    let idempotency_key = key.or_else(|| write.idempotent.then(uuid));
    drop(rows::insert(tx, entry, claim, idempotency_key.as_deref(), &When::Always)?);
    Ok(Journalled::Yes { idempotency_key })
}

fn find(tx: &mut Tx<'_>, prefix: &str) -> Result<Stored> {
    let id = tx.complete_id("operations", WHAT, prefix)?;
    rows::ask(tx, &id)?.get(tx)
}
