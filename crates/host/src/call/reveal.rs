//! `hostward__reveal`: opening a handle, a page at a time.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use hostward_content::handle::{reveal_arguments, reveal_path};
use hostward_content::{Admitted, Handle};
use hostward_load::offload;
use hostward_store::{ContextKey, Verdict};
use hostward_wire::json::{self, RawValue};
use parking_lot::Mutex;

use super::Step;
use crate::audit::AuditEntry;
use crate::context::StoredContext;
use crate::refusal::{Flow, Refusal};
use crate::{Caller, Host, Request, Snapshot};

/// How many long handles stay in memory, and for how long after they were read from the store.
const OPEN: usize = 4;
const OPEN_FOR: Duration = Duration::from_secs(10);

/// The handles that are being paged through, so that each page does not fetch and decrypt the whole text.
#[derive(Default)]
pub(crate) struct OpenHandles(Mutex<VecDeque<(ContextKey, Handle, Instant)>>);

impl OpenHandles {
    fn get(&self, key: &ContextKey, id: &str) -> Option<Handle> {
        let open = self.0.lock();
        let found = open
            .iter()
            .find(|(owner, handle, at)| owner == key && handle.id == id && at.elapsed() < OPEN_FOR);
        found.map(|(_, handle, _)| handle.clone())
    }

    fn keep(&self, key: &ContextKey, handle: &Handle) {
        let mut open = self.0.lock();
        open.push_front((key.clone(), handle.clone(), Instant::now()));
        open.truncate(OPEN);
    }

    pub(crate) fn clear(&self) {
        self.0.lock().clear();
    }
}

impl Host {
    pub(super) async fn reveal(
        &self,
        snapshot: &Snapshot,
        caller: &Caller,
        request: &Request,
        entry: &mut AuditEntry,
    ) -> Flow<Step> {
        self.accepting()?;
        let arguments = request.arguments().and_then(|raw| json::parse(raw.get()).ok()).unwrap_or_default();
        let (id, page) =
            reveal_arguments(&arguments).map_err(|sentence| Refusal::Schema(sentence.to_string()))?;
        let path = reveal_path(&arguments).map_err(Refusal::Schema)?;
        let mut context = StoredContext::open(self, snapshot, caller).await?;
        let handle = match self.0.open_handles.get(&context.key, id) {
            Some(handle) => handle,
            None => {
                let handle = context.handle(id).await?.ok_or(Refusal::UnknownHandle)?;
                if page < handle.pages() {
                    self.0.open_handles.keep(&context.key, &handle);
                }
                handle
            }
        };
        entry.record.server.clone_from(&handle.server);
        // The client's rules for a server also decide who may read that server's text.
        if snapshot.config.no_prefix && !snapshot.config.servers.contains_key(handle.server.as_str()) {
            return Err(Refusal::ForeignHandle(handle.server).into());
        }
        entry.record.verdict = Some(Verdict::Allow);
        entry.record.rule = "reveal".into();
        let revealed = match &path {
            Some(path) => {
                offload::above(offload::PARSE, handle.text.len()).await;
                Admitted::reveal_part(&handle, path, page, entry.call())
            }
            None => Admitted::reveal(&handle, page, entry.call()),
        };
        let content = context.release(&handle.server, revealed).await?;
        let original =
            if path.is_some() { content.body().ok().map(RawValue::get) } else { handle.page(page) };
        entry.released(&content, original.unwrap_or_default()).await;
        Ok(Step::Done(content.into()))
    }
}
