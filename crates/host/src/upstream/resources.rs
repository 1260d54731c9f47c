//! What one connection has said about resources. Nothing here is shared between principals, whatever its
//! `cacheScope`, and all of it is kept as the server sent it, to be admitted anew on each use.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use hostward_client::{Client, Error, ListKind};
use hostward_content::Mention;
use hostward_wire::json::{self, Raw};
use parking_lot::Mutex;
use serde::Deserialize;

/// Bytes of cached contents, past which the cache starts over.
const MAX_CACHED: usize = 8 << 20;
/// Bytes of remembered URIs, past which they are forgotten. A later read then finds its server by listing again.
const MAX_MENTIONED: usize = 4 << 20;
/// What an entry costs besides its text.
const OVERHEAD: usize = 64;

#[derive(Default)]
pub(crate) struct Resources(Mutex<State>);

#[derive(Default)]
struct State {
    /// Counts invalidations, so that an answer which crossed one is not kept.
    epoch: u64,
    listing: Option<Fresh<Arc<Vec<Raw>>>>,
    contents: Budgeted<Fresh<Raw>>,
    mentions: Budgeted<Option<SystemTime>>,
}

struct Fresh<T> {
    value: T,
    received: Instant,
    ttl: Duration,
}

impl<T: Clone> Fresh<T> {
    fn get(&self) -> Option<T> {
        (self.received.elapsed() < self.ttl).then(|| self.value.clone())
    }
}

struct Budgeted<T> {
    by_uri: HashMap<String, T>,
    bytes: usize,
}

impl<T> Default for Budgeted<T> {
    fn default() -> Self {
        Self { by_uri: HashMap::new(), bytes: 0 }
    }
}

impl<T> Budgeted<T> {
    fn insert(&mut self, uri: &str, value: T, size: usize, budget: usize) {
        let size = size + uri.len() + OVERHEAD;
        if self.bytes + size > budget {
            *self = Self::default();
        }
        if size <= budget {
            self.bytes += size;
            self.by_uri.insert(uri.to_owned(), value);
        }
    }
}

impl Resources {
    pub(super) async fn list(&self, client: &Client) -> Result<Arc<Vec<Raw>>, Error> {
        let epoch = self.epoch();
        if let Some(items) = self.0.lock().listing.as_ref().and_then(Fresh::get) {
            return Ok(items);
        }
        let listing = client.list(ListKind::Resources).await?;
        let value = Arc::new(listing.items);
        let mut state = self.0.lock();
        if state.epoch == epoch && !listing.ttl.is_zero() {
            state.listing = Some(Fresh { value: value.clone(), received: Instant::now(), ttl: listing.ttl });
        }
        Ok(value)
    }

    pub(crate) fn epoch(&self) -> u64 {
        self.0.lock().epoch
    }

    /// The size of what [`Self::cached`] would copy.
    pub(crate) fn cached_bytes(&self, uri: &str) -> usize {
        let state = self.0.lock();
        let fresh = state.contents.by_uri.get(uri).filter(|it| it.received.elapsed() < it.ttl);
        fresh.map_or(0, |fresh| fresh.value.get().len())
    }

    /// A kept result, with what is left of its `ttlMs`, since a client counts that from its own receipt.
    pub(crate) fn cached(&self, uri: &str) -> Option<Raw> {
        let (result, left) = {
            let state = self.0.lock();
            let fresh = state.contents.by_uri.get(uri)?;
            (fresh.get()?, json::raw(&fresh.ttl.saturating_sub(fresh.received.elapsed()).as_millis()))
        };
        let mut members: BTreeMap<String, Raw> = serde_json::from_str(result.get()).ok()?;
        members.insert("ttlMs".into(), left);
        Some(json::raw(&members))
    }

    /// Keeps the result of a read that began at `epoch`, for its `ttlMs`.
    pub(crate) fn keep(&self, uri: &str, result: &Raw, epoch: u64) {
        #[derive(Deserialize)]
        struct Hint {
            #[serde(rename = "ttlMs")]
            ttl_ms: u64,
        }
        let Ok(Hint { ttl_ms: ttl_ms @ 1.. }) = serde_json::from_str(result.get()) else { return };
        let mut state = self.0.lock();
        if state.epoch == epoch {
            let fresh =
                Fresh { value: result.clone(), received: Instant::now(), ttl: Duration::from_millis(ttl_ms) };
            state.contents.insert(uri, fresh, result.get().len(), MAX_CACHED);
        }
    }

    pub(crate) fn remember(&self, mentions: &[Mention]) {
        if mentions.is_empty() {
            return;
        }
        let known = &mut self.0.lock().mentions;
        for Mention { uri, last_modified } in mentions {
            match known.by_uri.get_mut(uri) {
                Some(date) => *date = last_modified.or(*date),
                None => known.insert(uri, *last_modified, 0, MAX_MENTIONED),
            }
        }
    }

    /// `Some` if the server listed or linked `uri`, with the `lastModified` that it gave.
    pub(crate) fn mention(&self, uri: &str) -> Option<Option<SystemTime>> {
        self.0.lock().mentions.by_uri.get(uri).copied()
    }

    pub(super) fn forget(&self, uri: &str) {
        let mut state = self.0.lock();
        state.epoch += 1;
        state.listing = None;
        state.contents.by_uri.remove(uri);
    }

    pub(super) fn forget_all(&self) {
        let mut state = self.0.lock();
        state.epoch += 1;
        state.listing = None;
        state.contents = Budgeted::default();
    }
}
