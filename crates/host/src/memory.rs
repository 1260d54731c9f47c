//! What a request's context has been exposed to, and keeping that up to date.

use std::time::{Duration, SystemTime};

use hostward_content::{Admitted, Handle};
use hostward_rules::config::{Access, Server};
use hostward_rules::decide::{Context, Fact, Grant, Situation, Verdict, decide_read};
use hostward_store::{Approved, ContextKey, Learned, Result, Store};

use crate::{Caller, Host, Snapshot, files};

/// The id of the one context that a principal's calls share when their conversations are unknown.
pub const SHARED_CONTEXT: &str = "default";

/// One request's access to its context.
pub(crate) struct Memory {
    store: Store,
    pub(crate) key: ContextKey,
    /// How long marks and handles last in the shared context. A conversation keeps them.
    ttl: Option<Duration>,
    pub(crate) context: Context,
    pub(crate) grants: Vec<Grant>,
    /// Who gave each of `grants`, for the record.
    pub(crate) givers: Vec<Approved>,
    loaded: bool,
}

impl Memory {
    /// Loads a conversation. The shared context is always tainted, so it is loaded only by [`Self::recall`].
    pub(crate) async fn open(host: &Host, snapshot: &Snapshot, caller: &Caller) -> Result<Self> {
        let conversation = caller.conversation.as_ref().filter(|named| named.id != SHARED_CONTEXT);
        let mut memory = Self {
            store: host.store().clone(),
            key: ContextKey::new(&caller.principal.name, Self::id(caller)),
            ttl: conversation.is_none().then_some(snapshot.config.contexts.ttl),
            context: if conversation.is_some() { Context::clean() } else { Context::opaque() },
            grants: Vec::new(),
            givers: Vec::new(),
            loaded: false,
        };
        if let Some(conversation) = conversation {
            let known = memory.load(conversation.new).await?;
            let words = conversation.user_text.clone().map(Fact::UserText);
            let unreviewed = snapshot.has_unreviewed();
            let facts = words.filter(|words| !known.contains(words)).into_iter();
            memory.learn(facts.chain(unreviewed.then_some(Fact::Tainted)), Learned::default()).await?;
        }
        Ok(memory)
    }

    pub(crate) fn id(caller: &Caller) -> &str {
        caller.conversation.as_ref().map_or(SHARED_CONTEXT, |conversation| &conversation.id)
    }

    /// Makes sure that the secret marks and the grants are loaded.
    pub(crate) async fn recall(&mut self) -> Result<()> {
        if !self.loaded {
            self.load(false).await?;
        }
        Ok(())
    }

    pub(crate) fn situation<'a>(&'a self, snapshot: &'a Snapshot) -> Situation<'a> {
        Situation {
            mode: snapshot.config.mode,
            vouch: &snapshot.config.vouch,
            context: &self.context,
            grants: &self.grants,
            now: SystemTime::now(),
            resolve: &files::resolve,
        }
    }

    /// Whether a resource or prompt of `server` could be read without a question.
    pub(crate) async fn reads_freely(
        &mut self,
        snapshot: &Snapshot,
        server: &Server,
        access: Access,
        has_arguments: bool,
    ) -> Result<bool> {
        if snapshot.has_confidential {
            self.recall().await?;
        }
        Ok(matches!(decide_read(server, access, has_arguments, &self.situation(snapshot)), Verdict::Allow(_)))
    }

    pub(crate) async fn load(&mut self, new: bool) -> Result<Vec<Fact>> {
        let stored = self.store.open_context(&self.key, new).await?;
        // A fact that cannot be read might have been a reason to ask.
        let facts = stored.facts.iter().map(|fact| serde_json::from_str(fact).unwrap_or(Fact::Tainted));
        let marks =
            stored.secrets.into_iter().map(Fact::Secret).chain(stored.tainted.then_some(Fact::Tainted));
        let facts: Vec<Fact> = facts.chain(marks).collect();
        facts.iter().for_each(|fact| self.context.learn(fact.clone()));
        let grants = stored.grants.into_iter().filter_map(|grant| {
            let scope = serde_json::from_value(grant.scope).ok()?;
            let giver = Approved { id: grant.id, by: grant.by, via: "grant".into() };
            Some((
                Grant { server: grant.server, tool: grant.tool, scope, expires: grant.expires.into() },
                giver,
            ))
        });
        (self.grants, self.givers) = grants.unzip();
        self.loaded = true;
        Ok(facts)
    }

    /// Stores what `content` from `server` does to the context. Only after this may it be released.
    pub(crate) async fn absorb(&mut self, server: &str, content: &Admitted) -> Result<()> {
        let label = content.label();
        let tokens = content.tokens().iter().map(|token| Fact::Token(token.kind, token.value.clone()));
        let learned = Learned {
            secret: label.secret.then(|| server.to_owned()),
            handles: content.handles().iter().map(to_stored).collect(),
            ..Learned::default()
        };
        self.learn(tokens.chain(label.tainted.then_some(Fact::Tainted)), learned).await
    }

    /// Stores `facts` along with `learned`. It awaits nothing when there is nothing to store.
    pub(crate) async fn learn(
        &mut self,
        facts: impl IntoIterator<Item = Fact>,
        mut learned: Learned,
    ) -> Result<()> {
        // No fact changes a decision in the shared context.
        let facts: Vec<Fact> = if self.ttl.is_none() { facts.into_iter().collect() } else { Vec::new() };
        for fact in &facts {
            match fact {
                // Even if it was tainted when this request began: a person may have reset it since.
                Fact::Tainted => learned.taint = true,
                other => learned.facts.extend(serde_json::to_string(other)),
            }
        }
        if learned.taint || learned.has_items() {
            self.store.learn(&self.key, Learned { ttl: self.ttl, ..learned }).await?;
        }
        facts.into_iter().for_each(|fact| self.context.learn(fact));
        Ok(())
    }

    /// A handle that this context was given.
    pub(crate) async fn handle(&self, id: &str) -> Result<Option<Handle>> {
        Ok(self.store.handle(&self.key, id).await?.map(|stored| {
            let hostward_store::Handle { id, text, server, secret, tainted, page_bytes } = stored;
            Handle { id, text: text.into(), server, tainted, secret, page_bytes }
        }))
    }
}

pub(crate) fn to_stored(handle: &Handle) -> hostward_store::Handle {
    let Handle { id, text, server, tainted, secret, page_bytes } = handle.clone();
    hostward_store::Handle { id, text: text.to_string(), server, secret, tainted, page_bytes }
}
