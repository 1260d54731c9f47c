use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::ids::short_id;
use crate::parts::Parts;
use crate::sql::{Access, Later, Lock, ToParam, Tx};
use crate::words::words;
use crate::{ContextKey, Digest, Error, Reader, Remember, Result, Store, Time, operations, questions};

const WHAT: &str = "approval";

/// A call to put before a person.
#[derive(Clone, Debug)]
pub struct Hold {
    /// Whose call it is.
    pub context: ContextKey,
    /// A keyed hash of the principal, the context, the tool's definition and the exact arguments.
    pub binding: Digest,
    /// For a write, its [`identity`](crate::Write::identity). The question is withdrawn when that write runs.
    pub write: Option<Digest>,
    /// What the person is shown. It is stored encrypted.
    pub question: Question,
    /// How long it can be answered and then used.
    pub ttl: Duration,
}

/// What a person sees of a held call. Its text is not yet safe to print.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Question {
    /// The id of the call that asked.
    pub call: String,
    /// The server, as configured.
    pub server: String,
    /// The tool.
    pub tool: String,
    /// The arguments as they will be sent, as JSON text.
    pub arguments: String,
    /// The tool's declared effect.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effect: Option<String>,
    /// What the tool does, in the config's or its profile's words, with `{argument}` for a value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub does: Option<String>,
    /// The text of the file that the `content` argument would overwrite.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaces: Option<String>,
    /// The name of the rule that asks.
    pub rule: String,
    /// Why it asks, as a sentence.
    pub reason: String,
    /// Whom or what the call reaches.
    pub targets: Vec<Target>,
    /// The scopes that a timed grant may be given for.
    pub scopes: Vec<serde_json::Value>,
    /// The ways in which an approval can be remembered, shortest first.
    #[serde(default)]
    pub offers: Vec<Offer>,
    /// What it was asked under.
    #[serde(default)]
    pub basis: Basis,
}

/// One choice of `remember`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    /// The choice.
    pub remember: Remember,
    /// What it allows, as a sentence that is safe to print.
    pub label: String,
    /// The scopes of the grants that it gives.
    pub scopes: Vec<serde_json::Value>,
}

/// The state of things when a question was put.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Basis {
    /// The caller's project.
    pub project: Option<String>,
    /// The [`terms`](crate::Bounds::terms) of a grant for the tool.
    pub tool_terms: Option<String>,
    /// Those of a grant for its whole server.
    pub server_terms: Option<String>,
    /// The earlier operation whose outcome is unknown. The question is withdrawn when that is settled.
    pub doubt: Option<String>,
}

impl Question {
    /// What this choice would give, if it is on offer.
    pub fn offer(&self, remember: Remember) -> Option<&Offer> {
        self.offers.iter().find(|offer| offer.remember == remember)
    }
}

/// One target of a held call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Target {
    /// The argument that holds it.
    pub argument: String,
    /// Its kind, such as `party`.
    pub kind: String,
    /// Its value.
    pub value: String,
    /// Where it came from, in words.
    pub origin: String,
}

/// A held call and what became of it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Approval {
    /// Its id. Methods that take an id from a person accept any unique prefix.
    pub id: String,
    /// Whose call it is.
    pub context: ContextKey,
    /// What it is bound to.
    #[serde(skip)]
    pub binding: Digest,
    /// Where it stands.
    pub state: ApprovalState,
    /// When it was held.
    pub created: Time,
    /// When it can no longer be answered or used.
    pub expires: Time,
    /// The answer, once there is one.
    pub answer: Option<Answer>,
    /// What the person is shown.
    pub question: Question,
}

/// Who answered a held call.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Answer {
    /// When.
    pub at: Time,
    /// The person.
    pub by: String,
    /// The channel, such as `client` or `queue`.
    pub via: String,
}

words! {
    /// Where an approval stands.
    ApprovalState {
        /// Waiting for a person.
        Pending = "pending",
        /// Approved and not yet used.
        Approved = "approved",
        /// Refused.
        Denied = "denied",
        /// Used by its one call.
        Spent = "spent",
        /// Taken back, because its call was cancelled or its question no longer holds.
        Withdrawn = "withdrawn",
        /// Not answered, or not used, in time.
        Expired = "expired",
    }
}

/// A claim to an approval. It is honoured only if the approval is bound to this same call.
#[derive(Clone, Debug)]
pub struct Consent {
    /// The approval's whole id.
    pub id: String,
    /// The binding of the call that is about to be sent.
    pub binding: Digest,
}

impl Reader {
    /// One approval, in any state.
    pub async fn approval(&self, id: &str) -> Result<Approval> {
        let id = id.to_owned();
        self.read_at_once(move |tx| ask(tx, &id)).await
    }

    /// Whether the approval with this whole id waits for a person. It decrypts nothing, so it is cheap to poll.
    pub async fn is_pending(&self, id: &str) -> Result<bool> {
        let (sql, id) = (
            "SELECT expires FROM approvals WHERE id = ?1 AND state = 'pending' AND expires > ?2",
            id.to_owned(),
        );
        Ok(self.read_at_once(move |tx| tx.ask_value::<Time>(sql, &[&id, &{ tx.now }])).await?.is_some())
    }

    /// The approvals that wait for a person, oldest first.
    pub async fn pending_approvals(&self) -> Result<Vec<Approval>> {
        self.read_at_once(pending).await
    }

    /// The denials that still refuse repeats of their calls, oldest first.
    pub async fn denials(&self) -> Result<Vec<Approval>> {
        self.read_at_once(|tx| select(tx, "state = 'denied' AND expires > ?1", &[&{ tx.now }])).await
    }
}

impl Store {
    /// Holds a call. If the same binding is already pending or approved, that approval is returned instead.
    pub async fn hold(&self, hold: Hold) -> Result<Approval> {
        if !questions::is_long(&hold.question) {
            return self.write(move |tx| insert(tx, &hold, None)).await.map(|(approval, _)| approval);
        }
        let (binding, principal) = (hold.binding, hold.context.principal.clone());
        if let Some(open) = self.read_at_once(move |tx| open_for(tx, binding)).await? {
            return Ok(open);
        }
        let parts = self.put_long_question(&hold).await?;
        let held = self.write(move |tx| insert(tx, &hold, Some(parts))).await;
        // After any other error, the row may have been committed.
        if matches!(held, Ok((_, false)) | Err(Error::Limit { .. })) {
            self.remove_long_question(principal, parts).await?;
        }
        held.map(|(approval, _)| approval)
    }

    /// The pending or approved approval for a binding, else its latest denial, while unexpired.
    pub async fn approval_for(&self, binding: Digest) -> Result<Option<Approval>> {
        self.read_at_once(move |tx| {
            let denied = "binding = ?1 AND state = 'denied' AND expires > ?2";
            let (open, denied) =
                (open_for(tx, binding)?, select(tx, denied, &[&binding, &{ tx.now }])?.last());
            Ok(Later::new(|tx| Ok(open.get(tx)?.or(denied.get(tx)?))))
        })
        .await
    }

    /// Records a person's answer. Only a pending approval can be answered; otherwise [`Error::Settled`].
    pub async fn answer(&self, id: &str, approve: bool, by: &str, via: &str) -> Result<Approval> {
        let (id, by, via) = (id.to_owned(), by.to_owned(), via.to_owned());
        self.write(move |tx| answer(tx, &id, approve, &by, &via)).await
    }

    /// Takes back a denial or an unused approval, so that its question is open again.
    pub async fn reopen(&self, id: &str) -> Result<Approval> {
        let id = id.to_owned();
        self.write(move |tx| {
            let Approval { id, state, binding, expires, .. } = find(tx, &id)?;
            if !matches!(state, ApprovalState::Denied | ApprovalState::Approved) || expires <= tx.now {
                let state = if expires <= tx.now { ApprovalState::Expired } else { state };
                return Err(Error::Settled { what: WHAT, id, state: state.as_str() });
            }
            if open_for(tx, binding)?.get(tx)?.is_none_or(|open| open.id == id) {
                let write = tx.value("SELECT same_write FROM approvals WHERE id = ?1", &[&id])?;
                lock_write(tx, write.flatten())?;
                let sql = "UPDATE approvals SET state = 'pending', answered = NULL, answered_by = NULL,
                           answered_via = NULL WHERE id = ?1 AND state = ?2";
                if tx.execute(sql, &[&id, &state])? == 0 {
                    return Err(settled(find(tx, &id)?));
                }
                withdraw_settled(tx, None)?;
            }
            // A terminal asks again in spite of a denial, so the same call can have several.
            tx.send(
                "UPDATE approvals SET state = 'withdrawn' WHERE binding = ?1 AND state = 'denied'",
                &[&binding],
            )?;
            find(tx, &id)
        })
        .await
    }

    /// Takes back a pending or unused approval, or clears a denial, by its whole id, and says whether there was one.
    pub async fn withdraw(&self, id: &str) -> Result<bool> {
        let id = id.to_owned();
        self.write(move |tx| withdraw(tx, &id)).await
    }

    /// Uses an approval for a call that is not journalled. True at most once. A write spends its approval
    /// in [`Store::begin`] instead.
    #[must_use = "the call may be sent only if this is true"]
    pub async fn spend(&self, consent: Consent) -> Result<bool> {
        self.write_at_once(Access::Durable, Vec::new(), move |tx| spend(tx, &consent)).await
    }
}

/// The call's approval, and whether it is new.
fn insert(tx: &mut Tx<'_>, hold: &Hold, parts: Option<Parts>) -> Result<(Approval, bool)> {
    if let Some(open) = open_for(tx, hold.binding)?.get(tx)? {
        return Ok((open, false));
    }
    let (now, limit, key) = (tx.now, tx.options.max_held_approvals, &hold.context);
    let held = "SELECT COUNT(*) FROM approvals WHERE principal = ?1 AND state = 'pending' AND expires > ?2";
    if tx.count(held, &[&key.principal, &now])? >= limit {
        return Err(Error::Limit { name: "max_held_approvals", limit });
    }
    let id = short_id();
    let sealed = questions::seal(tx, &id, hold, parts)?;
    let Question { server, tool, basis, .. } = &hold.question;
    let write = hold.write.map(|it| operations::same_write(tx.keys, &key.principal, server, tool, it));
    tx.send(
        "INSERT INTO approvals (id, principal, context, binding, state, created, expires, sealed, same_write, doubt)
         VALUES (?1, ?2, ?3, ?4, 'pending', ?5, ?6, ?7, ?8, ?9)",
        &[&id, &key.principal, &key.id, &hold.binding, &now, &(now + hold.ttl), &sealed, &write, &basis.doubt.as_deref()],
    )?;
    if basis.doubt.is_some() {
        lock_write(tx, write)?;
        withdraw_settled(tx, None)?;
    }
    Ok((find(tx, &id)?, true))
}

pub(crate) fn pending(tx: &mut Tx<'_>) -> Result<Later<Vec<Approval>>> {
    select(tx, "state = 'pending' AND expires > ?1", &[&{ tx.now }])
}

pub(crate) fn answer(tx: &mut Tx<'_>, id: &str, approve: bool, by: &str, via: &str) -> Result<Approval> {
    let held = find(tx, id)?;
    if held.state != ApprovalState::Pending {
        return Err(settled(held));
    }
    let state = if approve { ApprovalState::Approved } else { ApprovalState::Denied };
    let answered = tx.change(
        "UPDATE approvals SET state = ?2, answered = ?3, answered_by = ?4, answered_via = ?5
         WHERE id = ?1 AND state = 'pending'",
        &[&held.id, &state, &{ tx.now }, &by, &via],
    )?;
    let now = find(tx, &held.id)?;
    if answered.get(tx)? == 1 { Ok(now) } else { Err(settled(now)) }
}

fn settled(approval: Approval) -> Error {
    Error::Settled { what: WHAT, id: approval.id, state: approval.state.as_str() }
}

/// Keeps a write from being settled while a question about it is opened. Each could otherwise miss the other.
fn lock_write(tx: &mut Tx<'_>, same_write: Option<Digest>) -> Result<()> {
    tx.lock(same_write.map(Lock::write).as_slice())
}

/// If `operation` is in the journal, withdraws what is still open about its write in this context. An answer would
/// run it again.
pub(crate) fn withdraw_running(
    tx: &mut Tx<'_>,
    operation: &str,
    same_write: Digest,
    context: &str,
) -> Result<()> {
    let sql = "UPDATE approvals SET state = 'withdrawn' WHERE same_write = ?1 AND context = ?2
               AND state IN ('pending', 'approved') AND EXISTS (SELECT 1 FROM operations WHERE id = ?3)";
    tx.send(sql, &[&same_write, &context, &operation])
}

/// Withdraws the questions that say that a write may have run, where it is now known whether it did: those about
/// one write, or all.
pub(crate) fn withdraw_settled(tx: &mut Tx<'_>, same_write: Option<Digest>) -> Result<()> {
    let sql = format!(
        "UPDATE approvals SET state = 'withdrawn' WHERE doubt IS NOT NULL AND state IN ('pending', 'approved')
         AND NOT EXISTS (SELECT 1 FROM operations WHERE operations.id = approvals.doubt AND operations.{})",
        operations::UNSETTLED
    );
    match same_write {
        Some(same_write) => tx.send(&format!("{sql} AND same_write = ?1"), &[&same_write]),
        None => tx.send(&sql, &[]),
    }
}

/// When the claimed approval was given, if it can be used. It then stays as it is until the transaction ends.
pub(crate) fn reserve(tx: &mut Tx<'_>, consent: &Consent) -> Result<Later<Option<Time>>> {
    let sql = "UPDATE approvals SET state = state WHERE id = ?1 AND binding = ?2 AND state = 'approved'
               RETURNING answered, expires";
    let given = tx.ask(sql, &[&consent.id, &consent.binding], |tx, row| {
        let (answered, expires): (Time, Time) = (row.take()?, row.take()?);
        Ok((expires > tx.now).then_some(answered))
    })?;
    Ok(given.last().map(Option::flatten))
}

pub(crate) fn spend(tx: &mut Tx<'_>, consent: &Consent) -> Result<Later<bool>> {
    let sql = "UPDATE approvals SET state = 'spent'
               WHERE id = ?1 AND binding = ?2 AND state = 'approved' AND expires > ?3";
    Ok(tx.change(sql, &[&consent.id, &consent.binding, &{ tx.now }])?.map(|rows| rows == 1))
}

pub(crate) fn withdraw(tx: &mut Tx<'_>, id: &str) -> Result<bool> {
    let sql = "UPDATE approvals SET state = 'withdrawn' WHERE id = ?1 AND state IN ('pending', 'approved', 'denied')";
    Ok(tx.execute(sql, &[&id])? == 1)
}

fn open_for(tx: &mut Tx<'_>, binding: Digest) -> Result<Later<Option<Approval>>> {
    let open = "binding = ?1 AND state IN ('pending', 'approved') AND expires > ?2";
    Ok(select(tx, open, &[&binding, &{ tx.now }])?.last())
}

pub(crate) fn find(tx: &mut Tx<'_>, prefix: &str) -> Result<Approval> {
    ask(tx, prefix)?.get(tx)
}

fn ask(tx: &mut Tx<'_>, prefix: &str) -> Result<Later<Approval>> {
    let id = tx.ask_id("approvals", WHAT, prefix)?;
    let first = "id = (SELECT MIN(id) FROM approvals WHERE id >= ?1)";
    let found = select(tx, first, &[&prefix.trim().to_ascii_lowercase()])?.last();
    Ok(Later::new(|tx| {
        let id = id.get(tx)?;
        found.get(tx)?.filter(|found| found.id == id).ok_or(Error::NotFound { what: WHAT, id })
    }))
}

fn select(tx: &mut Tx<'_>, condition: &str, params: &[&dyn ToParam]) -> Result<Later<Vec<Approval>>> {
    let sql = format!(
        "SELECT id, principal, context, binding, state, created, expires, sealed, answered, answered_by, answered_via
         FROM approvals WHERE {condition} ORDER BY created, id"
    );
    let rows = tx.ask(&sql, params, |tx, row| {
        let id: String = row.take()?;
        let context = ContextKey { principal: row.take()?, id: row.take()? };
        let binding: Digest = row.take()?;
        let (mut state, created, expires) = (row.take()?, row.take()?, row.take()?);
        if matches!(state, ApprovalState::Pending | ApprovalState::Approved) && expires <= tx.now {
            state = ApprovalState::Expired;
        }
        let (sealed, question): (Vec<u8>, _) = (row.take()?, Question::default());
        let answer = match row.take()? {
            Some(at) => Some(Answer { at, by: row.take()?, via: row.take()? }),
            None => None,
        };
        Ok((Approval { id, context, binding, state, created, expires, answer, question }, sealed))
    })?;
    Ok(Later::new(|tx| {
        let rows = rows.get(tx)?;
        let complete = |(it, sealed): (Approval, Vec<u8>)| {
            let question =
                questions::open(tx, &it.context.principal, [it.id.as_bytes(), &it.binding.0], &sealed)?;
            Ok(Approval { question, ..it })
        };
        rows.into_iter().map(complete).collect()
    }))
}
