//! What editors' hooks tell of their conversations: which calls belong to one, and which words its prompts had.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::facts::{self, Mark};
use super::items::{FACTS, OBSERVATIONS};
use super::{ContextKey, locks, state, touch};
use crate::sql::{Access, Later, Lock, Tx};
use crate::{Digest, Result, Store, Time};

const WHAT: &str = "editor's call";
/// How long a person can take over the editor's own question about a call, and later over its rounds.
const CALL_TTL: Duration = Duration::from_secs(12 * 60 * 60);
/// Spellings and places kept of one value: the first, and the latest. A scheduled prompt cannot push the first out.
const MAX_KEPT: usize = 4;
/// The item of a conversation that may be reading a resource.
const READING: &[u8] = b"reading";
/// The item that says where a conversation's prompts can be confirmed. It has one from its first prompt on.
const TRANSCRIPT: &[u8] = b"transcript";

/// A tool call that an editor is about to make.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Announcement {
    /// The id of its conversation's context.
    pub context: String,
    /// The conversation's project.
    pub project: Option<String>,
    /// The editor's name for the tool.
    pub tool: String,
    /// A keyed hash of the arguments.
    pub arguments: Digest,
}

#[derive(Serialize, Deserialize)]
enum Announced {
    Waiting(Announcement),
    /// The call has arrived. Only its later rounds are joined.
    Claimed(Announcement),
    /// Two different calls were announced under one id.
    Clash,
    /// Under a conversation's id: a model has sent it a prompt.
    PromptByModel,
}

/// How a hook meets a conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occasion {
    /// It starts with nothing in it.
    Start,
    /// It starts as a copy of another, or is given text from one. The editor does not say which.
    Fork,
    /// It is resumed, or gets a prompt.
    Resume,
    /// Its model calls a tool.
    Call,
    /// It reads a resource or a prompt, or has just done so. Such a request is served in the shared context.
    Resource,
}

/// Words that a conversation's prompts had. They vouch for nothing until they are confirmed as typed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mentions {
    /// The words, as they were written.
    pub words: Vec<String>,
    /// How long the transcript was when the first of them came, and when the latest did.
    pub offsets: Vec<u64>,
    /// What a search for them found, since the latest came.
    pub found: Option<Found>,
    /// Where they can be confirmed. The host gives this its meaning.
    #[serde(skip)]
    pub transcript: String,
}

/// What a search of a transcript found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Found {
    /// The person typed this word.
    Typed(String),
    /// No prompt has the words, in this many bytes.
    Nothing(u64),
}

impl Store {
    /// Creates or renews an editor's conversation. One that may hold another's text takes the secret marks of every
    /// context whose id starts with `family`: a fork, one whose start was missed, and one that no prompt began.
    pub async fn enter_conversation(&self, key: &ContextKey, family: &str, occasion: Occasion) -> Result<()> {
        let (key, family) = (key.clone(), format!("{family}%"));
        self.write_under(Access::Write, locks(&key), move |tx| {
            let inherits = match occasion {
                Occasion::Start => false,
                Occasion::Fork => true,
                Occasion::Resume | Occasion::Resource => state(tx, &key)?.is_none(),
                Occasion::Call => OBSERVATIONS.get::<String>(tx, &key, TRANSCRIPT)?.is_none(),
            };
            touch(tx, &key, false, true)?;
            let mut marks = Vec::new();
            if inherits {
                marks = secrets_of(tx, &key.principal, &family, Duration::MAX)?.get(tx)?;
            }
            if occasion == Occasion::Resource {
                OBSERVATIONS.put(tx, &key, READING, &true, tx.now + CALL_TTL)?;
                marks.extend(secrets_beside(tx, &key)?.get(tx)?);
            }
            marks.into_iter().try_for_each(|server| mark(tx, &key, server))
        })
        .await
    }

    /// The servers whose secrets an editor's conversation may hold. Its facts are not read.
    pub async fn conversation_secrets(&self, key: &ContextKey) -> Result<Vec<String>> {
        let key = key.clone();
        self.read(move |tx| {
            let sql = "SELECT server FROM editor_secrets WHERE principal = ?1 AND context = ?2";
            let own = tx.rows(sql, &[&key.principal, &key.id], |_, row| row.take())?;
            Ok([own, secrets_beside(tx, &key)?.get(tx)?].concat())
        })
        .await
    }

    /// Notes the call that an editor is about to make under `id`.
    pub async fn announce_call(&self, id: &str, call: Announcement) -> Result<()> {
        let digest = self.call_digest(id);
        self.write_under(Access::Write, vec![Lock::call(digest)], move |tx| {
            let announced = match announced(tx, digest)? {
                None | Some(Announced::Claimed(_)) => Announced::Waiting(call),
                Some(Announced::Waiting(earlier)) if earlier == call => Announced::Waiting(call),
                Some(_) => Announced::Clash,
            };
            put(tx, digest, &announced)
        })
        .await
    }

    /// The call that was announced under `id`, if it `matches`. Only one first round ever gets it.
    pub async fn claim_call(
        &self,
        id: &str,
        is_later_round: bool,
        matches: impl FnOnce(&Announcement) -> bool + Send + 'static,
    ) -> Result<Option<Announcement>> {
        let digest = self.call_digest(id);
        self.write_under(Access::Write, vec![Lock::call(digest)], move |tx| match announced(tx, digest)? {
            Some(Announced::Claimed(call)) if is_later_round => Ok(Some(call).filter(matches)),
            Some(Announced::Waiting(call)) if !is_later_round => {
                let call = Some(call).filter(matches);
                call.iter().try_for_each(|call| put(tx, digest, &Announced::Claimed(call.clone())))?;
                Ok(call)
            }
            _ => Ok(None),
        })
        .await
    }

    /// Notes that a model is about to send `key` a prompt which will look typed. It creates no context, since the
    /// receiver is usually a subagent.
    pub async fn note_prompt_by_model(&self, key: &ContextKey) -> Result<()> {
        let digest = self.prompt_digest(key);
        self.write(move |tx| put(tx, digest, &Announced::PromptByModel)).await
    }

    /// Whether a prompt that arrives now could be such a one.
    pub async fn is_prompted_by_model(&self, key: &ContextKey) -> Result<bool> {
        let digest = self.prompt_digest(key);
        self.read(move |tx| Ok(announced(tx, digest)?.is_some())).await
    }

    /// Files the words of one prompt, each under the value of a target that it could name. A call then looks up its
    /// own targets, so its cost does not grow with the conversation.
    pub async fn add_mentions(
        &self,
        key: &ContextKey,
        transcript: String,
        offset: u64,
        words: BTreeSet<(String, String)>,
    ) -> Result<()> {
        let key = key.clone();
        self.write_under(Access::Write, locks(&key), move |tx| {
            for (value, word) in words {
                let name = mention_name(&value);
                let mut all: Mentions = OBSERVATIONS.get(tx, &key, &name)?.unwrap_or_default();
                if !matches!(all.found.take(), Some(Found::Typed(_))) {
                    keep(&mut all.words, word);
                    keep(&mut all.offsets, offset);
                    OBSERVATIONS.put(tx, &key, &name, &all, Time::NEVER)?;
                }
            }
            OBSERVATIONS.put(tx, &key, TRANSCRIPT, &transcript, Time::NEVER)
        })
        .await
    }

    /// The words that the conversation's prompts had for `value`, if any.
    pub async fn mentions(&self, key: &ContextKey, value: &str) -> Result<Option<Mentions>> {
        let (key, value) = (key.clone(), value.to_owned());
        self.read(move |tx| {
            let Some(all) = OBSERVATIONS.get(tx, &key, &mention_name(&value))? else { return Ok(None) };
            Ok(OBSERVATIONS.get(tx, &key, TRANSCRIPT)?.map(|transcript| Mentions { transcript, ..all }))
        })
        .await
    }

    /// Keeps what a search for `searched` found, to spare the next call that search. It is safe to lose.
    pub fn note_found(&self, key: &ContextKey, value: &str, searched: Mentions, found: Found) {
        let (key, name) = (key.clone(), mention_name(value));
        self.write_later(locks(&key), move |tx| match OBSERVATIONS.get::<Mentions>(tx, &key, &name)? {
            Some(all) if all.offsets == searched.offsets => {
                OBSERVATIONS.put(tx, &key, &name, &Mentions { found: Some(found), ..all }, Time::NEVER)
            }
            _ => Ok(()),
        });
    }

    fn prompt_digest(&self, key: &ContextKey) -> Digest {
        self.keys().internal.hash("model's prompt", &[key.id.as_bytes()])
    }

    fn call_digest(&self, id: &str) -> Digest {
        self.keys().internal.hash(WHAT, &[id.as_bytes()])
    }
}

fn announced(tx: &mut Tx<'_>, digest: Digest) -> Result<Option<Announced>> {
    let sql = "SELECT sealed FROM editor_calls WHERE digest = ?1 AND expires > ?2";
    let sealed: Option<Vec<u8>> = tx.value(sql, &[&digest, &{ tx.now }])?;
    sealed.map(|sealed| tx.unseal(WHAT, &[&digest.0], &sealed)).transpose()
}

fn put(tx: &mut Tx<'_>, digest: Digest, call: &Announced) -> Result<()> {
    let sql = "INSERT INTO editor_calls VALUES (?1, ?2, ?3)
               ON CONFLICT (digest) DO UPDATE SET expires = ?2, sealed = ?3";
    let (expires, sealed) = (tx.now + CALL_TTL, tx.seal(WHAT, &[&digest.0], call)?);
    tx.send(sql, &[&digest, &expires, &sealed])
}

fn keep<T: PartialEq>(all: &mut Vec<T>, new: T) {
    if !all.contains(&new) {
        if all.len() == MAX_KEPT {
            all.remove(1);
        }
        all.push(new);
    }
}

fn mention_name(value: &str) -> Vec<u8> {
    format!("mentions {value}").into_bytes()
}

fn mark(tx: &mut Tx<'_>, key: &ContextKey, server: String) -> Result<()> {
    index_secret(tx, key, &server)?;
    facts::add_mark(tx, key, &Mark::Secret(server), Time::NEVER)
}

/// Indexes a conversation's mark. One in the shared context goes, for good, to each conversation that may have read it.
pub(super) fn index_secret(tx: &mut Tx<'_>, key: &ContextKey, server: &str) -> Result<()> {
    if key.is_an_editors() {
        let sql = "INSERT INTO editor_secrets VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
        tx.send(sql, &[&key.principal, &key.id, &server.to_owned()])?;
    } else if key.id == ContextKey::SHARED {
        let sql = "SELECT context FROM contexts WHERE principal = ?1 AND context LIKE ?2 AND used > ?3";
        let (pattern, since) = (format!("{}%", ContextKey::EDITOR), tx.now - CALL_TTL);
        for id in tx.rows(sql, &[&key.principal, &pattern, &since], |_, row| row.take::<String>())? {
            let reader = ContextKey::new(&key.principal, id);
            if OBSERVATIONS.get::<bool>(tx, &reader, READING)?.is_some() {
                mark(tx, &reader, server.to_owned())?;
            }
        }
    }
    Ok(())
}

/// A call that could not be joined to its conversation is in the shared context. So that context has the marks of
/// every live conversation in an editor, and each of those has the shared context's.
pub(super) fn secrets_beside(tx: &mut Tx<'_>, key: &ContextKey) -> Result<Later<Vec<String>>> {
    if key.id == ContextKey::SHARED {
        let live_for = tx.options.editor_live_for;
        return secrets_of(tx, &key.principal, "%", live_for);
    }
    if !key.is_an_editors() {
        return Ok(Later::ready(Vec::new()));
    }
    let marks = FACTS.all(tx, &ContextKey::new(&key.principal, ContextKey::SHARED), "true", &[])?;
    let server = |mark| if let Mark::Secret(server) = mark { Some(server) } else { None };
    Ok(marks.map(move |marks| marks.into_iter().filter_map(server).collect()))
}

fn secrets_of(
    tx: &mut Tx<'_>,
    principal: &str,
    pattern: &str,
    used_within: Duration,
) -> Result<Later<Vec<String>>> {
    let sql = "SELECT DISTINCT s.server FROM editor_secrets s
               JOIN contexts c ON c.principal = s.principal AND c.context = s.context
               WHERE s.principal = ?1 AND s.context LIKE ?2 AND c.expires > ?3 AND c.used > ?4";
    let (now, principal, pattern) = (tx.now, principal.to_owned(), pattern.to_owned());
    tx.ask(sql, &[&principal, &pattern, &now, &(now - used_within)], |_, row| row.take())
}

/// `before` is when the contexts that are removed must have expired.
pub(super) fn sweep(tx: &mut Tx<'_>, before: Time) -> Result<u64> {
    let secrets = "DELETE FROM editor_secrets
                   WHERE (principal, context) IN (SELECT principal, context FROM contexts WHERE expires <= ?1)";
    let now = tx.now;
    Ok(tx.execute(secrets, &[&before])?
        + tx.execute("DELETE FROM editor_calls WHERE expires <= ?1", &[&now])?)
}
