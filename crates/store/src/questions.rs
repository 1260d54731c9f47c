//! How a held call's question is stored: in its approval's row, or in parts if it is long.

use std::time::Duration;

use crate::parts::{Long, Owner, PART, Parts};
use crate::sql::{Access, Tx, json};
use crate::{Error, Hold, Question, Result, Store};

const WHOLE: &str = "approval";
const IN_PARTS: &str = "approval's parts";
/// A question of up to this many bytes is held whatever the others take.
const SMALL: usize = 32 << 10;
/// Parts are stored before their row, and must outlast it.
const MARGIN: Duration = Duration::from_secs(600);

/// Whether it is too long for its row.
pub(crate) fn is_long(question: &Question) -> bool {
    question.arguments.len() + question.replaces.as_ref().map_or(0, String::len) > PART
}

impl Store {
    pub(crate) async fn put_long_question(&self, hold: &Hold) -> Result<Parts> {
        let (text, principal) = (json(&hold.question)?, hold.context.principal.clone());
        let (owner, bytes, long) = (Owner::Question(principal.clone()), text.len(), Long::new(text));
        self.read(move |tx| require_room(tx, &principal, bytes)).await?;
        let parts = long.parts;
        self.put_parts(&owner, long, Some(hold.ttl + MARGIN)).await.map(|()| parts)
    }

    /// For a question that was not held after all, whose parts would count against the principal's limit.
    pub(crate) async fn remove_long_question(&self, principal: String, parts: Parts) -> Result<()> {
        self.write_under(Access::Write, Vec::new(), move |tx| Owner::Question(principal).remove(tx, parts))
            .await
    }
}

/// What the row of the approval `id` holds of its question.
pub(crate) fn seal(tx: &mut Tx<'_>, id: &str, hold: &Hold, parts: Option<Parts>) -> Result<Vec<u8>> {
    let place = [id.as_bytes(), &hold.binding.0];
    let sealed = match parts {
        Some(parts) => tx.seal(IN_PARTS, &place, &parts)?,
        None => tx.seal(WHOLE, &place, &hold.question)?,
    };
    if parts.is_some() || sealed.len() > SMALL {
        require_room(tx, &hold.context.principal, sealed.len())?;
    }
    Ok(sealed)
}

/// `place` is the approval's id and its binding.
pub(crate) fn open(tx: &mut Tx<'_>, principal: &str, place: [&[u8]; 2], sealed: &[u8]) -> Result<Question> {
    let Ok(parts) = tx.unseal(IN_PARTS, &place, sealed) else { return tx.unseal(WHOLE, &place, sealed) };
    let text = Owner::Question(principal.to_owned()).read(tx, parts)?;
    text.and_then(|text| serde_json::from_slice(&text).ok()).ok_or(Error::Damaged(WHOLE))
}

fn require_room(tx: &mut Tx<'_>, principal: &str, bytes: usize) -> Result<()> {
    let mut total = bytes;
    for rows in ["approvals WHERE principal = ?1", "parts WHERE owner = ?1 AND kind = 'question'"] {
        let sql =
            format!("SELECT CAST(COALESCE(SUM(LENGTH(sealed)), 0) AS BIGINT) FROM {rows} AND expires > ?2");
        total += tx.count(&sql, &[&principal, &{ tx.now }])?;
    }
    let limit = usize::try_from(tx.options.max_stored).unwrap_or(usize::MAX);
    if total > limit { Err(Error::Limit { name: "max_stored", limit }) } else { Ok(()) }
}
