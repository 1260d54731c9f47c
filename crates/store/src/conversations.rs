//! The agent's saved conversations. Each shares its key with its context.

use crate::sql::{ToParam, Tx};
use crate::{ContextKey, Reader, Result, Store, Time, contexts};

const WHAT: &str = "conversation";

/// A saved conversation.
#[derive(Clone, Debug, PartialEq)]
pub struct Conversation {
    /// Its principal, and its id, which is that of its context.
    pub key: ContextKey,
    /// When it was last saved.
    pub saved: Time,
    /// The text, as it was saved. It is stored encrypted.
    pub text: String,
}

impl Reader {
    /// One conversation, by its whole id.
    pub async fn conversation(&self, key: &ContextKey) -> Result<Option<Conversation>> {
        let ContextKey { principal, id } = key.clone();
        self.read(move |tx| Ok(select(tx, "AND context = ?2", &[&principal, &id])?.pop())).await
    }

    /// Up to `limit` of a principal's conversations, most recently saved first.
    pub async fn conversations(&self, principal: &str, limit: usize) -> Result<Vec<Conversation>> {
        let principal = principal.to_owned();
        self.read(move |tx| select(tx, "ORDER BY saved DESC, context LIMIT ?2", &[&principal, &limit])).await
    }
}

impl Store {
    /// Saves a conversation in place of its earlier text. While it is saved its context does not expire, so
    /// it is resumed with the taint and the secret marks that its text earned.
    pub async fn save_conversation(&self, key: &ContextKey, text: String) -> Result<()> {
        let key = key.clone();
        self.write(move |tx| {
            tx.lock(&contexts::locks(&key))?;
            let sealed = tx.seal(WHAT, &place(&key), &text)?;
            tx.send(
                "INSERT INTO conversations VALUES (?1, ?2, ?3, ?4)
                 ON CONFLICT (principal, context) DO UPDATE SET saved = ?3, sealed = ?4",
                &[&key.principal, &key.id, &{ tx.now }, &sealed],
            )?;
            expire_context(tx, &key, Time::NEVER)
        })
        .await
    }

    /// Removes a conversation, and says whether there was one. Its context then expires as any other does.
    pub async fn delete_conversation(&self, key: &ContextKey) -> Result<bool> {
        let key = key.clone();
        self.write(move |tx| {
            tx.lock(&contexts::locks(&key))?;
            let sql = "DELETE FROM conversations WHERE principal = ?1 AND context = ?2";
            let found = tx.execute(sql, &[&key.principal, &key.id])? == 1;
            if found {
                expire_context(tx, &key, tx.now + tx.options.context_ttl)?;
            }
            Ok(found)
        })
        .await
    }
}

fn expire_context(tx: &mut Tx<'_>, key: &ContextKey, at: Time) -> Result<()> {
    let sql = "UPDATE contexts SET expires = ?3 WHERE principal = ?1 AND context = ?2";
    tx.send(sql, &[&key.principal, &key.id, &at])
}

fn place(key: &ContextKey) -> [&[u8]; 2] {
    [key.principal.as_bytes(), key.id.as_bytes()]
}

fn select(tx: &mut Tx<'_>, rest: &str, params: &[&dyn ToParam]) -> Result<Vec<Conversation>> {
    let sql =
        format!("SELECT principal, context, saved, sealed FROM conversations WHERE principal = ?1 {rest}");
    tx.rows(&sql, params, |tx, row| {
        let (key, saved) = (ContextKey { principal: row.take()?, id: row.take()? }, row.take()?);
        Ok(Conversation { text: tx.unseal(WHAT, &place(&key), &row.take::<Vec<u8>>()?)?, key, saved })
    })
}
