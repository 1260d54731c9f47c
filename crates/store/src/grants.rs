use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::ids::short_id;
use crate::sql::{Later, ToParam, Tx};
use crate::words::words;
use crate::{
    Approval, ApprovalState, ContextKey, Error, Reader, Record, Result, Store, Time, approvals, audit,
};

const WHAT: &str = "grant";
/// The format of a row's sealed part. In the first, it was the scope alone.
const FORMAT: u64 = 2;

words! {
    /// For how long an approval is remembered.
    Remember {
        /// It is not.
        Once = "once",
        /// In its conversation.
        Conversation = "conversation",
        /// In its project.
        Project = "project",
        /// Everywhere.
        Always = "always",
    }
}

/// Where a grant holds, and what it lapses with. A member that is `None` sets no bound.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bounds {
    /// The choice that gave it. A timed grant has none.
    pub remember: Option<Remember>,
    /// The id of the one context in which it holds.
    pub conversation: Option<String>,
    /// The one project in which it holds.
    pub project: Option<String>,
    /// A digest of the contract and the pin under which it was given.
    pub terms: Option<String>,
    /// What in the config made its giver an approver.
    pub approver: Option<String>,
}

/// A person's permission for the calls within a scope.
#[derive(Clone, Debug)]
pub struct NewGrant {
    /// Who may use it.
    pub principal: String,
    /// The server, as configured.
    pub server: String,
    /// The tool.
    pub tool: String,
    /// What it covers. The rules give this its meaning; it is stored encrypted.
    pub scope: Value,
    /// The person who gave it.
    pub by: String,
    /// How long it lasts.
    pub ttl: Duration,
    /// Where it holds.
    pub bounds: Bounds,
}

/// A grant that has not expired.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Grant {
    /// Its id.
    pub id: String,
    /// Who may use it.
    pub principal: String,
    /// The server, as configured.
    pub server: String,
    /// The tool.
    pub tool: String,
    /// What it covers.
    pub scope: Value,
    /// The person who gave it.
    pub by: String,
    /// When it was given.
    pub created: Time,
    /// When it ends.
    pub expires: Time,
    /// Where it holds.
    #[serde(flatten)]
    pub bounds: Bounds,
}

impl Grant {
    /// Whether time alone ends it.
    pub fn runs_out(&self) -> bool {
        self.expires < Time::NEVER
    }
}

impl Reader {
    /// The grant whose id starts with `id`, expired or not.
    pub async fn find_grant(&self, id: &str) -> Result<Grant> {
        let id = id.to_owned();
        self.read(move |tx| {
            let id = tx.complete_id("grants", WHAT, &id)?;
            select(tx, "id = ?1", &[&id])?.get(tx)?.pop().ok_or(Error::NotFound { what: WHAT, id })
        })
        .await
    }

    /// Every principal's grants, oldest first.
    pub async fn grants(&self) -> Result<Vec<Grant>> {
        self.read_at_once(|tx| select(tx, "expires > ?1", &[&{ tx.now }])).await
    }

    /// One principal's grants, oldest first.
    pub async fn grants_of(&self, principal: &str) -> Result<Vec<Grant>> {
        let principal = principal.to_owned();
        self.read_at_once(move |tx| held_by(tx, &principal)).await
    }

    /// Whether a principal has a grant that was given after `since`.
    pub async fn has_grant_after(&self, principal: &str, since: Time) -> Result<bool> {
        let (sql, principal) =
            ("SELECT COUNT(*) FROM grants WHERE principal = ?1 AND created > ?2", principal.to_owned());
        self.read_at_once(move |tx| {
            Ok(tx.ask_value::<u64>(sql, &[&principal, &since])?.map(|count| count > Some(0)))
        })
        .await
    }
}

impl Store {
    /// Adds a grant.
    pub async fn grant(&self, grant: NewGrant) -> Result<Grant> {
        self.write(move |tx| insert(tx, grant)).await
    }

    /// Approves a held call, adds `grants`, and withdraws the questions that they `spare`, all at once, so that the
    /// call finds them when it goes on. `approval` is the answer's record, and names who gave it.
    pub async fn approve_granting(
        &self,
        id: &str,
        approval: Record,
        grants: Vec<NewGrant>,
        spare: impl Fn(&Approval) -> bool + Send + 'static,
    ) -> Result<()> {
        let id = id.to_owned();
        self.write(move |tx| {
            // Another channel may have approved it first, and that takes nothing from this answer.
            if approvals::find(tx, &id)?.state != ApprovalState::Approved {
                approvals::answer(tx, &id, true, &approval.principal, &approval.caller)?;
                audit::extend(tx, &mut [(tx.now, approval)])?;
            }
            grants.into_iter().try_for_each(|grant| insert(tx, grant).map(drop))?;
            for spared in approvals::pending(tx)?.get(tx)?.into_iter().filter(spare) {
                approvals::withdraw(tx, &spared.id)?;
            }
            Ok(())
        })
        .await
    }

    /// Ends every grant for a server.
    pub async fn revoke_all(&self, server: &str) -> Result<()> {
        let server = server.to_owned();
        self.write(move |tx| tx.execute("DELETE FROM grants WHERE server = ?1", &[&server]).map(drop)).await
    }

    /// Ends the grant whose id starts with `id`, and returns its whole id.
    pub async fn revoke(&self, id: &str) -> Result<String> {
        let id = id.to_owned();
        self.write(move |tx| {
            let id = tx.complete_id("grants", WHAT, &id)?;
            delete(tx, &id).map(|()| id)
        })
        .await
    }
}

/// A remembered answer replaces the same one from before, which may have lapsed, so that one `revoke` ends it.
fn insert(tx: &mut Tx<'_>, grant: NewGrant) -> Result<Grant> {
    let NewGrant { principal, server, tool, scope, by, ttl, bounds } = grant;
    let place = |it: &Bounds| (it.remember, it.conversation.clone(), it.project.clone());
    for old in held_by(tx, &principal)?.get(tx)? {
        let is_same = (&old.server, &old.tool, &old.scope) == (&server, &tool, &scope);
        if is_same && bounds.remember.is_some() && place(&old.bounds) == place(&bounds) {
            delete(tx, &old.id)?;
        }
    }
    let (id, created, expires) = (short_id(), tx.now, tx.now + ttl);
    let plain = json!({ "version": FORMAT, "scope": scope, "bounds": bounds });
    let sealed = tx.seal(WHAT, &[&id, &principal, &server, &tool].map(String::as_bytes), &plain)?;
    tx.send(
        "INSERT INTO grants VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
        &[&id, &principal, &server, &tool, &by, &created, &expires, &sealed],
    )?;
    Ok(Grant { id, principal, server, tool, scope, by, created, expires, bounds })
}

fn delete(tx: &mut Tx<'_>, id: &str) -> Result<()> {
    tx.send("DELETE FROM grants WHERE id = ?1", &[&id])
}

/// Ends the grants that hold only in this context.
pub(crate) fn end_with(tx: &mut Tx<'_>, key: &ContextKey) -> Result<()> {
    let held = held_by(tx, &key.principal)?.get(tx)?;
    let mut own = held.iter().filter(|grant| grant.bounds.conversation.as_ref() == Some(&key.id));
    own.try_for_each(|grant| delete(tx, &grant.id))
}

pub(crate) fn held_by(tx: &mut Tx<'_>, principal: &str) -> Result<Later<Vec<Grant>>> {
    select(tx, "expires > ?1 AND principal = ?2", &[&{ tx.now }, &principal])
}

fn select(tx: &mut Tx<'_>, condition: &str, params: &[&dyn ToParam]) -> Result<Later<Vec<Grant>>> {
    let sql = format!(
        "SELECT id, principal, server, tool, sealed, granted_by, created, expires
         FROM grants WHERE {condition} ORDER BY created, id"
    );
    tx.ask(&sql, params, |tx, row| {
        let (id, principal, server, tool) = (row.take()?, row.take()?, row.take()?, row.take()?);
        let place = [&id, &principal, &server, &tool].map(String::as_bytes);
        let mut plain: Value = tx.unseal(WHAT, &place, &row.take::<Vec<u8>>()?)?;
        let (scope, bounds) = match plain["version"].as_u64() {
            None => (plain, Bounds::default()),
            Some(FORMAT) => {
                let bounds = Bounds::deserialize(&plain["bounds"]).map_err(|_| Error::Damaged(WHAT))?;
                (plain["scope"].take(), bounds)
            }
            Some(_) => return Err(Error::Damaged(WHAT)),
        };
        Ok(Grant {
            id,
            principal,
            server,
            tool,
            scope,
            by: row.take()?,
            created: row.take()?,
            expires: row.take()?,
            bounds,
        })
    })
}
