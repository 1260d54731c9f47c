//! What is remembered of one client between its messages.

use std::sync::Arc;

use hostward_wire::json::{self, Object, Raw};
use hostward_wire::{Id, Notification, Revision, RpcError, code, method};
use parking_lot::Mutex;
use serde::Deserialize;

use super::questions::Questions;
use super::running::Running;
use super::subscriptions::Subscriptions;
use crate::call::{self, Call, Terms, required};
use crate::outbox::Outbox;

pub(crate) struct Session {
    /// `None` until `initialize`.
    terms: Mutex<Option<Terms>>,
    pub(crate) running: Running,
    pub(crate) questions: Questions,
    pub(crate) subscriptions: Subscriptions,
}

impl Session {
    /// Change notices, which belong to no request, go to `notices`.
    pub(crate) fn new(notices: Arc<Outbox>) -> Arc<Self> {
        Arc::new(Self {
            terms: Mutex::default(),
            running: Running::default(),
            questions: Questions::default(),
            subscriptions: Subscriptions::new(notices),
        })
    }

    pub(crate) fn terms(&self) -> Option<Terms> {
        *self.terms.lock()
    }

    /// A client that asks for a revision which has no `initialize` is offered the last one that has.
    pub(crate) fn initialize(&self, call: &Call) -> Result<Terms, RpcError> {
        let wanted = Revision::parse(required("protocolVersion", call.params.protocol_version.as_deref())?);
        let revision = wanted.unwrap_or(Revision::MODERN).min(Revision::LATEST_LEGACY);
        let declared = call.params.capabilities.as_deref().map(call::capabilities).transpose()?;
        let terms =
            Terms { revision, capabilities: declared.unwrap_or_default().within(revision), log_level: None };
        match &mut *self.terms.lock() {
            Some(_) => Err(RpcError::new(code::INVALID_REQUEST, "the session is initialized already")),
            unset => Ok(*unset.insert(terms)),
        }
    }

    /// The outcome of a request that concerns the session alone.
    pub(crate) fn answer_at_once(&self, call: &Call) -> Option<Result<Raw, RpcError>> {
        let done = match call.method.as_str() {
            method::PING => Ok(()),
            method::SET_LOG_LEVEL => {
                let mut terms = self.terms.lock();
                let terms = terms.as_mut()?;
                required("level", call.params.level).map(|level| terms.log_level = Some(level))
            }
            _ => return None,
        };
        Some(done.map(|()| json::raw(&Object::new())))
    }

    pub(crate) fn notified(&self, notification: &Notification) {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Cancelled {
            request_id: Raw,
        }
        if notification.method == method::CANCELLED
            && let Some(Ok(Cancelled { request_id })) =
                notification.params.as_deref().map(|raw| call::parse("params", raw))
            && let Some(cancelled) = Id::from_json(request_id.get())
        {
            self.running.cancel(|id| *id == cancelled);
        }
    }

    /// The client will say nothing more. What is running may still finish.
    pub(crate) fn hang_up(&self) {
        self.questions.close();
        self.subscriptions.close();
    }

    /// The client will hear nothing more either.
    pub(crate) fn end(&self) {
        self.running.cancel(|_| true);
        self.hang_up();
    }
}
