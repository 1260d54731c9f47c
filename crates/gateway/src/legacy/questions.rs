//! Questions for a legacy client, each a request of the gateway's own on the stream of the call that asks.

use std::collections::HashMap;

use futures_util::future::BoxFuture;
use hostward_host::{Peer, Released};
use hostward_load::offload;
use hostward_wire::json::{self, Raw};
use hostward_wire::{Id, Message, Response, Revision, method};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::{Session, older};
use crate::outbox::Outbox;

/// A session's unanswered questions.
#[derive(Default)]
pub(crate) struct Questions(Mutex<Table>);

#[derive(Default)]
struct Table {
    open: HashMap<u64, oneshot::Sender<Response>>,
    last_id: u64,
    closed: bool,
}

impl Questions {
    /// An answer to nothing that is open is ignored: the question may just have been withdrawn.
    pub(crate) fn answered(&self, response: Response) {
        let id = response.id.as_ref().and_then(Id::counter);
        if let Some(waiting) = id.and_then(|id| self.0.lock().open.remove(&id)) {
            let _ = waiting.send(response);
        }
    }

    pub(super) fn close(&self) {
        let mut table = self.0.lock();
        table.closed = true;
        table.open.clear();
    }

    fn open(&self) -> Option<(u64, oneshot::Receiver<Response>)> {
        let mut table = Some(self.0.lock()).filter(|table| !table.closed)?;
        table.last_id += 1;
        let (id, (waiting, answer)) = (table.last_id, oneshot::channel());
        table.open.insert(id, waiting);
        Some((id, answer))
    }
}

/// The client of one call, as the host asks it.
pub(crate) struct Asker<'a> {
    pub(crate) session: &'a Session,
    pub(crate) outbox: Option<&'a Outbox>,
    pub(crate) revision: Revision,
}

impl Peer for Asker<'_> {
    fn answer(&self, question: Released) -> BoxFuture<'_, Result<Value, String>> {
        Box::pin(async move { self.ask(&question).await.map_err(str::to_owned) })
    }
}

impl Asker<'_> {
    async fn ask(&self, question: &Released) -> Result<Value, &'static str> {
        #[derive(Deserialize)]
        struct Question {
            method: String,
            params: Raw,
        }
        let question = question.body().ok().and_then(|body| serde_json::from_str(body.get()).ok());
        let Question { method, params } = question.ok_or("it could not be put to the client")?;
        self.request(method, older::question(&params, self.revision)).await
    }

    pub(crate) async fn request(&self, method: String, params: Raw) -> Result<Value, &'static str> {
        const GONE: &str = "the client can no longer answer";
        let outbox = self.outbox.filter(|outbox| outbox.closed_at().is_none()).ok_or(GONE)?;
        let questions = &self.session.questions;
        let (id, answer) = questions.open().ok_or(GONE)?;
        let _withdraw = Withdraw { questions, outbox, id };
        outbox.send(Message::request(id, method, Some(params)));
        let result =
            answer.await.map_err(|_| GONE)?.outcome.map_err(|_| "the client answered with an error")?;
        offload::above(offload::PARSE, result.get().len()).await;
        json::parse(result.get()).map_err(|_| "the client's answer repeats a key")
    }
}

/// Takes a question off the person's screen when nothing waits for it any more.
struct Withdraw<'a> {
    questions: &'a Questions,
    outbox: &'a Outbox,
    id: u64,
}

impl Drop for Withdraw<'_> {
    fn drop(&mut self) {
        if self.questions.0.lock().open.remove(&self.id).is_some() {
            let params = json::raw(&json!({ "requestId": self.id }));
            self.outbox.send(Message::notification(method::CANCELLED, Some(params)));
        }
    }
}
