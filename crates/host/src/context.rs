//! A request's context as the store has it: what it has been exposed to, and keeping that up to date.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use hostward_content::{Admitted, Handle};
use hostward_judge::{Context, Fact};
use hostward_load::offload;
use hostward_store::{ContextKey, Grant, Learned, Prior, Result, Store, Time, Write};

use crate::known_facts::{self, Known, KnownFacts};
use crate::{Caller, Host, Snapshot};

/// The id of the one context that a principal's calls share when their conversations are unknown.
pub const SHARED_CONTEXT: &str = ContextKey::SHARED;

/// What is known of the shared context until it is loaded, which most reads never do.
static OPAQUE: LazyLock<Arc<Context>> = LazyLock::new(|| Arc::new(Context::opaque()));

/// One request's access to its context.
pub(crate) struct StoredContext {
    pub(crate) store: Store,
    known_facts: KnownFacts,
    pub(crate) key: ContextKey,
    /// How long marks and handles last in the shared context. A conversation keeps them.
    ttl: Option<Duration>,
    pub(crate) state: Arc<Context>,
    /// All of the principal's, whether or not they hold here.
    pub(crate) grants: Vec<Grant>,
    /// When it was last loaded.
    pub(crate) loaded: Option<Time>,
}

impl StoredContext {
    /// Loads a conversation. The shared context and an editor's are always tainted, so they are loaded only when a
    /// verdict depends on them.
    pub(crate) async fn open(host: &Host, snapshot: &Snapshot, caller: &Caller) -> Result<Self> {
        let conversation = caller.conversation.as_ref().filter(|named| named.id != SHARED_CONTEXT);
        let mut context = Self {
            store: host.store().clone(),
            known_facts: host.0.known_facts.clone(),
            key: ContextKey::new(&caller.principal.name, caller.context_id()),
            ttl: conversation.is_none().then_some(snapshot.config.contexts.ttl),
            state: if conversation.is_some() { Arc::new(Context::clean()) } else { OPAQUE.clone() },
            grants: Vec::new(),
            loaded: None,
        };
        if context.key.is_an_editors() {
            Arc::make_mut(&mut context.state).learn(Fact::Tainted);
        } else if let Some(conversation) = conversation {
            Box::pin(context.load(conversation.new)).await?;
            let words = conversation
                .user_text
                .clone()
                .map(Fact::UserText)
                .filter(|words| !context.state.knows(words));
            let unreviewed = snapshot.has_unreviewed().then_some(Fact::Tainted);
            context.learn(words.into_iter().chain(unreviewed), Learned::default()).await?;
        }
        Ok(context)
    }

    /// Makes sure that the secret marks and the grants are loaded.
    pub(crate) async fn ensure_loaded(&mut self) -> Result<()> {
        if self.loaded.is_none() {
            Box::pin(self.load(false)).await?;
        }
        Ok(())
    }

    pub(crate) async fn load(&mut self, new: bool) -> Result<()> {
        let (now, known) = (self.store.now(), self.known());
        let stored = self.store.open_context_since(&self.key, new, &known.bookmark).await?;
        self.adopt(known, stored, now).await;
        Ok(())
    }

    /// What the journal says of a write. If the context is not loaded yet, it comes in the same round trip.
    pub(crate) async fn prior(&mut self, write: &Write) -> Result<Prior> {
        if self.loaded.is_some() {
            return self.store.prior(write).await;
        }
        let (now, known) = (self.store.now(), self.known());
        let (prior, stored) = self.store.prior_in_context(write, &known.bookmark).await?;
        self.adopt(known, stored, now).await;
        Ok(prior)
    }

    /// Every fact and mark that the store has.
    pub(crate) async fn stored_facts(&self) -> Result<impl Iterator<Item = Fact> + use<>> {
        let stored = self.store.open_context(&self.key, false).await?;
        let facts = stored.facts.into_iter().map(|text| known_facts::parse(&text));
        Ok(facts.chain(marks(stored.secrets, stored.tainted)))
    }

    fn start(&self) -> Context {
        if self.ttl.is_none() { Context::clean() } else { Context::opaque() }
    }

    fn known(&self) -> Known {
        self.known_facts.get(&self.key).unwrap_or_else(|| Known::nothing(self.start()))
    }

    /// The marks that this request has seen stay, even if the context was reset meanwhile.
    async fn adopt(&mut self, known: Known, stored: hostward_store::Context, now: Time) {
        let known = known.advance(&stored, self.start()).await;
        self.known_facts.keep(&self.key, &known);
        let (mut state, secrets) = (known.facts, self.state.secret_sources().map(str::to_owned));
        marks(secrets.chain(stored.secrets), stored.tainted || self.state.is_tainted())
            .for_each(|it| state.learn(it));
        (self.state, self.grants, self.loaded) = (Arc::new(state), stored.grants, Some(now));
    }

    /// Stores what `content` from `server` does to the context.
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
            Box::pin(self.store.learn(&self.key, Learned { ttl: self.ttl, ..learned })).await?;
        }
        facts.into_iter().for_each(|fact| Arc::make_mut(&mut self.state).learn(fact));
        Ok(())
    }

    /// A handle that this context was given.
    pub(crate) async fn handle(&self, id: &str) -> Result<Option<Handle>> {
        let mut found = self.store.handle(&self.key, id).await?;
        if found.is_none() && self.key.is_an_editors() {
            // It came from a request that could not be joined to the conversation, such as a resource read.
            found = self.store.handle(&ContextKey::new(&self.key.principal, SHARED_CONTEXT), id).await?;
        }
        offload::above(offload::SCAN, found.as_ref().map_or(0, |handle| handle.text.len())).await;
        Ok(found.map(|stored| {
            let hostward_store::Handle { id, text, server, secret, tainted, reveal_only, page_bytes } =
                stored;
            Handle { id, text: text.into(), server, tainted, secret, reveal_only, page_bytes }
        }))
    }
}

fn marks(secrets: impl IntoIterator<Item = String>, tainted: bool) -> impl Iterator<Item = Fact> {
    secrets.into_iter().map(Fact::Secret).chain(tainted.then_some(Fact::Tainted))
}

pub(crate) fn to_stored(handle: &Handle) -> hostward_store::Handle {
    let Handle { id, text, server, tainted, secret, reveal_only, page_bytes } = handle.clone();
    hostward_store::Handle { id, text: text.to_string(), server, secret, tainted, reveal_only, page_bytes }
}
