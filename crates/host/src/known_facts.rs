//! The facts of recent conversations, kept so that a request reads only those that are new.

use std::collections::VecDeque;
use std::sync::Arc;

use hostward_judge::{Context, Fact};
use hostward_load::offload;
use hostward_store::{Bookmark, ContextKey};
use parking_lot::Mutex;

/// Past either of these, the conversation that was used longest ago is forgotten.
const MAX_CONTEXTS: usize = 256;
const MAX_BYTES: usize = 16 << 20;

/// Most recently used first.
#[derive(Clone, Default)]
pub(crate) struct KnownFacts(Arc<Mutex<VecDeque<(ContextKey, Known)>>>);

/// One conversation's facts, without its taint and secret marks, which are read anew each time.
#[derive(Clone)]
pub(crate) struct Known {
    pub(crate) facts: Context,
    pub(crate) bookmark: Bookmark,
    bytes: usize,
}

impl Known {
    pub(crate) fn nothing(facts: Context) -> Self {
        Self { facts, bookmark: Bookmark::default(), bytes: 0 }
    }

    /// Adds what the store gave for this bookmark. `start` is what there is before any fact.
    pub(crate) async fn advance(mut self, stored: &hostward_store::Context, start: Context) -> Self {
        if !stored.bookmark.continues(&self.bookmark) {
            self = Self::nothing(start);
        }
        offload::above(offload::PARSE, stored.facts.iter().map(String::len).sum()).await;
        for text in &stored.facts {
            let fact = parse(text);
            self.bytes += if self.facts.knows(&fact) { 0 } else { text.len() };
            self.facts.learn(fact);
        }
        Self { bookmark: stored.bookmark.clone(), ..self }
    }
}

/// A fact that cannot be read might have been a reason to ask.
pub(crate) fn parse(text: &str) -> Fact {
    serde_json::from_str(text).unwrap_or(Fact::Tainted)
}

impl KnownFacts {
    pub(crate) fn get(&self, key: &ContextKey) -> Option<Known> {
        self.0.lock().iter().find(|(of, _)| of == key).map(|(_, known)| known.clone())
    }

    pub(crate) fn keep(&self, key: &ContextKey, known: &Known) {
        let mut all = self.0.lock();
        all.retain(|(of, _)| of != key);
        if known.bytes > 0 {
            all.push_front((key.clone(), known.clone()));
        }
        while all.len() > MAX_CONTEXTS
            || all.iter().skip(1).map(|(_, it)| it.bytes).sum::<usize>() > MAX_BYTES
        {
            all.pop_back();
        }
    }

    pub(crate) fn clear(&self) {
        self.0.lock().clear();
    }
}
