//! The journal's rows.

use std::time::Duration;

use super::payloads::Stored;
use super::{Operation, OperationState, Prior, Write};
use crate::parts::Text;
use crate::sql::{Later, Param, ToParam, Tx};
use crate::{ContextKey, Digest, Error, Keys, Result, Time, approvals, audit};

pub(super) const WHAT: &str = "operation";
const ARGUMENTS: &str = "operation's arguments";
const RESULT: &str = "operation's result";
/// Spelled as in the partial index, which is otherwise not used.
pub(crate) const UNSETTLED: &str = "state IN ('running', 'suspended', 'unknown', 'unverified')";
/// Attempts with the idempotency key of the operation `?1` are one write.
const SHARES_KEY: &str = "idempotency_key = (SELECT idempotency_key FROM operations WHERE id = ?1)";

/// Operations, each with its arguments beside it.
pub(super) fn select(tx: &mut Tx<'_>, rest: &str, params: &[&dyn ToParam]) -> Result<Later<Vec<Stored>>> {
    let sql = format!(
        "SELECT id, principal, context, call_id, server, tool, approval, idempotency_key, state, round, created,
                updated, resolved_by, expires, sealed_arguments FROM operations {rest}"
    );
    tx.ask(&sql, params, |tx, row| {
        let mut operation = Operation {
            id: row.take()?,
            context: ContextKey { principal: row.take()?, id: row.take()? },
            call: row.take()?,
            server: row.take()?,
            tool: row.take()?,
            approval: row.take()?,
            idempotency_key: row.take()?,
            state: row.take()?,
            round: row.take()?,
            created: row.take()?,
            updated: row.take()?,
            resolved_by: row.take()?,
            arguments: None,
        };
        // A dead owner writes nothing, so a lapsed lease is recognised by whoever reads it.
        let expires = row.take()?;
        if matches!(operation.state, OperationState::Running | OperationState::Suspended) && expires <= tx.now
        {
            (operation.state, operation.updated) = (OperationState::Unknown, expires);
        }
        let sealed =
            row.take::<Option<Vec<u8>>>()?.filter(|_| tx.now < operation.created + tx.options.payload_ttl);
        let payload = sealed.map(|sealed| tx.unseal(ARGUMENTS, &[operation.id.as_bytes()], &sealed));
        Ok(Stored { payload: payload.transpose()?, operation })
    })
}

/// An operation, without its arguments.
pub(crate) fn get(tx: &mut Tx<'_>, id: &str) -> Result<Operation> {
    Ok(ask(tx, id)?.get(tx)?.operation)
}

pub(super) fn ask(tx: &mut Tx<'_>, id: &str) -> Result<Later<Stored>> {
    let (found, id) = (select(tx, "WHERE id = ?1", &[&id])?.last(), id.to_owned());
    Ok(Later::new(|tx| found.get(tx)?.ok_or(Error::NotFound { what: WHAT, id })))
}

/// An operation, with its result beside it.
pub(super) fn reply(tx: &mut Tx<'_>, id: &str) -> Result<Later<Stored>> {
    let sql = "SELECT sealed_result FROM operations WHERE id = ?1 AND result_expires > ?2";
    let (stored, sealed) = (ask(tx, id)?, tx.ask_value::<Option<Vec<u8>>>(sql, &[&id, &{ tx.now }])?);
    Ok(Later::new(|tx| {
        let (operation, sealed) = (stored.get(tx)?.operation, sealed.get(tx)?.flatten());
        let payload = sealed.map(|sealed| tx.unseal(RESULT, &[operation.id.as_bytes()], &sealed));
        Ok(Stored { payload: payload.transpose()?, operation })
    }))
}

pub(crate) fn same_write(keys: &Keys, principal: &str, server: &str, tool: &str, identity: Digest) -> Digest {
    let [principal, server, tool] = [principal, server, tool].map(str::as_bytes);
    keys.internal.hash("same write", &[principal, server, tool, &identity.0])
}

pub(super) fn key_of(keys: &Keys, write: &Write) -> Digest {
    same_write(keys, &write.context.principal, &write.server, &write.tool, write.identity)
}

/// The [`same_write`] of a stored operation.
pub(super) fn stored_key(tx: &mut Tx<'_>, id: &str) -> Result<Later<Option<Digest>>> {
    tx.ask_value("SELECT same_write FROM operations WHERE id = ?1", &[&id])
}

pub(super) fn prior(tx: &mut Tx<'_>, same: Digest, idempotent: bool) -> Result<Later<Prior>> {
    let unsettled = select(tx, &format!("WHERE same_write = ?1 AND {UNSETTLED}"), &[&same])?;
    let undelivered = "WHERE same_write = ?1 AND undelivered = 1 AND result_expires > ?2";
    let undelivered = select(tx, undelivered, &[&same, &{ tx.now }])?.last();
    Ok(Later::new(move |tx| {
        let unsettled: Vec<_> = unsettled.get(tx)?.into_iter().map(|it| it.operation).collect();
        Ok(weigh(&unsettled, undelivered.get(tx)?.map(|it| it.operation), idempotent))
    }))
}

fn weigh(unsettled: &[Operation], undelivered: Option<Operation>, idempotent: bool) -> Prior {
    if let Some(running) = unsettled.iter().find(|operation| !operation.state.is_in_doubt()) {
        return Prior::Running(running.clone());
    }
    if let Some(finished) = undelivered {
        return Prior::Undelivered(finished);
    }
    let Some(latest) = unsettled.iter().max_by_key(|operation| operation.updated) else {
        return Prior::Clear;
    };
    // A key makes a repeat harmless only if every attempt in doubt carried that key.
    let keyed = latest.idempotency_key.is_some()
        && unsettled.iter().all(|operation| operation.idempotency_key == latest.idempotency_key);
    if idempotent && keyed { Prior::Retry(latest.clone()) } else { Prior::Unknown(latest.clone()) }
}

/// One process's claim to one attempt at a write.
#[derive(Clone, Debug)]
pub(super) struct Claim {
    pub(super) id: String,
    pub(super) holder: String,
    pub(super) same_write: Digest,
}

/// When [`insert`] journals a write.
pub(super) enum When {
    /// If its [`prior`] is clear, and the journal still has the write with the id `after`.
    Clear { after: Option<String> },
    /// The caller has read its prior, under the write's lock.
    Always,
}

/// Journals a write with its draft record, withdraws the questions about it, and says whether it did.
pub(super) fn insert(
    tx: &mut Tx<'_>,
    (write, arguments): &(Write, Option<Text>),
    claim: &Claim,
    key: Option<&str>,
    when: &When,
) -> Result<Later<bool>> {
    let Claim { id, holder, same_write: same } = claim;
    let arguments = arguments.as_ref().map(|text| tx.seal(ARGUMENTS, &[id.as_bytes()], text)).transpose()?;
    let approval = write.consent.as_ref().map(|consent| consent.id.as_str());
    let (now, expires) = (tx.now, tx.now + tx.options.lease);
    let (always, after) = match when {
        When::Clear { after } => (false, after.clone().unwrap_or_default()),
        When::Always => (true, String::new()),
    };
    let Write { context: ContextKey { principal, id: context }, call, server, tool, .. } = write;
    let sql = format!(
        "INSERT INTO operations
         SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, 'running', 0, ?10, ?11, ?11, ?12, NULL, 0, 0, ?13, NULL
         WHERE ?14 = 1 OR NOT EXISTS (SELECT 1 FROM operations WHERE same_write = ?2 AND {UNSETTLED})
         AND NOT EXISTS (SELECT 1 FROM operations WHERE same_write = ?2 AND undelivered = 1 AND result_expires > ?11)
         AND (?15 = '' OR EXISTS (SELECT 1 FROM operations WHERE id = ?15))"
    );
    let inserted = tx.change(
        &sql,
        &[
            id, same, principal, context, call, server, tool, &approval, &key, holder, &now, &expires,
            &arguments, &always, &after,
        ],
    )?;
    approvals::withdraw_running(tx, id, *same, context)?;
    if let Some(draft) = &write.record {
        audit::drafts::save(tx, id, draft)?;
    }
    Ok(inserted.map(|rows| rows == 1))
}

/// Moves an operation out of `running`, unless it was resolved while its lease had lapsed, and says whether it did.
pub(super) fn leave(
    tx: &mut Tx<'_>,
    claim: &Claim,
    state: OperationState,
    result: Option<&Text>,
    ttl: Duration,
) -> Result<Later<bool>> {
    use OperationState::{Done, Failed, Suspended, Unverified};
    let Claim { id, holder, same_write: same } = claim;
    let undelivered = result.is_some() && matches!(state, Done | Failed | Unverified);
    let sealed = result.map(|text| tx.seal(RESULT, &[id.as_bytes()], &text)).transpose()?;
    let now = tx.now;
    let left = tx.change(
        "UPDATE operations SET state = ?3, round = round + ?4, updated = ?5, expires = ?6, result_expires = ?6,
         undelivered = ?7, sealed_result = ?8 WHERE id = ?1 AND holder = ?2 AND state = 'running'",
        &[id, holder, &state, &(state == Suspended), &now, &(now + ttl), &undelivered, &sealed],
    )?;
    if state == Done {
        let to = format!("CASE WHEN {SHARES_KEY} THEN 'done' ELSE 'superseded' END");
        let has_left =
            "EXISTS (SELECT 1 FROM operations WHERE id = ?1 AND state = 'done' AND resolved_by IS NULL)";
        settle(tx, id, *same, &to, has_left, &format!("operation {id}"))?;
    }
    approvals::withdraw_settled(tx, Some(*same))?;
    Ok(left.map(|rows| rows == 1))
}

/// Settles an operation in doubt, and every attempt that shares its idempotency key.
pub(super) fn resolve(tx: &mut Tx<'_>, id: &str, same: Digest, happened: bool, by: &str) -> Result<()> {
    let to = if happened { "'done'" } else { "'failed'" };
    settle(tx, id, same, to, &format!("(id = ?1 OR {SHARES_KEY})"), by)
}

/// Gives the state `to` to those attempts at a write that are in doubt and match `which`. In both, `?1` is `id`.
fn settle(tx: &mut Tx<'_>, id: &str, same: Digest, to: &str, which: &str, by: &str) -> Result<()> {
    let sql = format!(
        "UPDATE operations SET state = {to}, resolved_by = ?3, updated = ?4, undelivered = 0, sealed_result = NULL
         WHERE same_write = ?2 AND {UNSETTLED} AND (state IN ('unknown', 'unverified') OR expires <= ?4) AND {which}"
    );
    tx.send(&sql, &[&id, &same, &by, &{ tx.now }])
}

/// Marks a result as handed out.
pub(super) fn deliver(tx: &mut Tx<'_>, id: &str) -> Result<()> {
    tx.send("UPDATE operations SET undelivered = 0 WHERE id = ?1 AND undelivered = 1", &[&id])
}

/// Moves the end of the lease of each running operation, by id, that its holder still has. It waits for no other
/// transaction: a row that one has locked is being ended.
pub(crate) fn extend(tx: &mut Tx<'_>, held: &[(&String, &String)], until: Time) -> Result<()> {
    let sql = format!(
        "UPDATE operations SET expires = ?1 WHERE id IN (SELECT id FROM operations WHERE state = 'running'
         AND (id, holder) IN (SELECT column1, column2 FROM (VALUES {{rows}}) AS held) {})",
        tx.driver.skip_locked()
    );
    let values: Vec<_> =
        held.iter().flat_map(|(id, holder)| [Param::Text(id), Param::Text(holder)]).collect();
    tx.send_rows(&sql, &[&until], 2, &values)
}

/// Erases expired payloads, and removes settled operations from before `cutoff`. One in doubt stays for good.
pub(crate) fn sweep(tx: &mut Tx<'_>, cutoff: Time) -> Result<u64> {
    let now = tx.now;
    tx.send(
        "UPDATE operations SET sealed_result = NULL, undelivered = 0
         WHERE sealed_result IS NOT NULL AND result_expires <= ?1",
        &[&now],
    )?;
    tx.send(
        "UPDATE operations SET sealed_arguments = NULL WHERE sealed_arguments IS NOT NULL AND created <= ?1",
        &[&(now - tx.options.payload_ttl)],
    )?;
    let old =
        format!("DELETE FROM operations WHERE updated < ?1 AND sealed_result IS NULL AND NOT {UNSETTLED}");
    tx.execute(&old, &[&cutoff])
}
