//! Takes each message to its era, and each request to work that ends in a response.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};
use hostward_load::{Share, offload};
use hostward_wire::{Frame, Malformed, Message, Revision, RpcError, code, method};

use crate::call::{Call, Terms};
use crate::legacy::Session;
use crate::outbox::{Outbox, Outgoing};
use crate::{Gateway, Identity};

/// Where a message came from, and where its answers go.
#[derive(Clone)]
pub(crate) struct Route {
    pub(crate) gateway: Arc<Gateway>,
    pub(crate) identity: Identity,
    pub(crate) transport: Transport,
    /// A modern request over HTTP has none.
    pub(crate) session: Option<Arc<Session>>,
    /// For whatever precedes the response. A client that does not accept event streams has none.
    pub(crate) outbox: Option<Arc<Outbox>>,
    pub(crate) weight: Weight,
}

/// What a message holds of `limits.max_buffered`, until its requests have ended.
#[derive(Clone)]
pub(crate) enum Weight {
    Light,
    Heavy(Arc<Share>),
    /// There was no room for it.
    Excess,
}

#[derive(Clone, Copy)]
pub(crate) enum Transport {
    Stdio,
    Http,
}

/// It ends in the response, or in `None` if the client cancelled. Dropping it cancels too.
pub(crate) type Work = BoxFuture<'static, Option<Outgoing>>;

pub(crate) enum Accepted {
    /// A notification or a response, which nothing answers.
    Noted,
    Answered(Outgoing),
    Started(Work),
}

impl Route {
    /// Whatever changes the session is done on return, so the next frame sees it.
    pub(crate) fn frame(self, frame: Frame) -> Accepted {
        match frame {
            Frame::One(message) => self.message(Ok(message)),
            Frame::Batch(members) => self.batch(members),
        }
    }

    pub(crate) fn call(self, call: Call) -> Accepted {
        let session = self.session.as_ref().filter(|_| !call.is_modern());
        if let Some(outcome) = session.and_then(|session| session.answer_at_once(&call)) {
            return Accepted::Answered(Message::response(call.id, outcome).into());
        }
        let terms = match session {
            Some(session) if call.method == method::INITIALIZE => session.initialize(&call).map(Some),
            _ => Ok(session.and_then(|session| session.terms())),
        };
        match terms.transpose().unwrap_or_else(|| call.terms()) {
            Ok(terms) => self.start(call, terms),
            Err(error) => Accepted::Answered(call.refuse(error)),
        }
    }

    fn message(self, message: Result<Message, Malformed>) -> Accepted {
        match (message, &self.session) {
            (Err(malformed), _) => return Accepted::Answered(malformed.into_response().into()),
            (Ok(Message::Request(request)), _) => {
                return Call::read(request).map_or_else(Accepted::Answered, |call| self.call(call));
            }
            (Ok(Message::Notification(notice)), _) if notice.method == method::ROOTS_CHANGED => {
                self.gateway.roots.changed()
            }
            (Ok(Message::Notification(notification)), Some(session)) => session.notified(&notification),
            (Ok(Message::Response(response)), Some(session)) => session.questions.answered(response),
            (Ok(_), None) => {}
        }
        Accepted::Noted
    }

    /// Each member is judged as if it had come alone.
    fn batch(self, members: Vec<Result<Message, Malformed>>) -> Accepted {
        let terms = self.session.as_ref().and_then(|session| session.terms());
        if terms.is_none_or(|terms| terms.revision > Revision::V2025_03_26) {
            let error = RpcError::new(code::INVALID_REQUEST, "only a session of 2025-03-26 may send batches");
            return Accepted::Answered(Outgoing::error(None, error));
        }
        let accept = |member| match self.clone().message(member) {
            Accepted::Noted => None,
            Accepted::Answered(response) => Some(async { Some(response) }.boxed()),
            Accepted::Started(work) => Some(work),
        };
        let work: Vec<Work> = members.into_iter().filter_map(accept).collect();
        if work.is_empty() {
            return Accepted::Noted;
        }
        Accepted::Started(join_all(work).map(|all| Outgoing::batch(all.into_iter().flatten())).boxed())
    }

    fn start(self, call: Call, terms: Terms) -> Accepted {
        if matches!(self.weight, Weight::Excess) {
            self.record_refusal(&call, terms.revision, "max_buffered");
            return Accepted::Answered(call.refuse(self.gateway.no_room()));
        }
        let running = self.session.as_ref().map(|session| session.running.enter(&call.id, &self.gateway));
        match running.transpose() {
            Err(error) => Accepted::Answered(call.refuse(error)),
            Ok(None) => Accepted::Started(offload::scope(self.answer(call, terms)).map(Some).boxed()),
            Ok(Some(running)) => {
                Accepted::Started(running.run(offload::scope(self.answer(call, terms))).boxed())
            }
        }
    }
}
