//! One request, from its sending to its end.

use std::time::Instant;

use hostward_load::Share;
use hostward_wire::json::{self, Object};
use hostward_wire::{Era, RpcError, code, method};
use serde_json::json;

use crate::client::Lease;
use crate::link::{Pending, Role, Step, Update};
use crate::supervisor::Session;
use crate::{Delivery, Error, Event, Fault, InputRequest, InputRequired, Request, Resume, outcome};

/// A request on its way. Dropping it before its end cancels it.
///
/// Over HTTP it leaves, and moves on, only while [`Self::next`] is awaited.
pub struct Exchange {
    session: Session,
    request: Request,
    stage: Stage,
    parked_at: Option<Instant>,
    share: Option<Share>,
    _lease: Lease,
}

enum Stage {
    Open(Pending),
    /// The server refused with -32042, and will take the request once the person has visited these URLs.
    Visiting {
        visits: Vec<InputRequest>,
        refusal: RpcError,
    },
    /// The request failed in a way that may mean a lost session.
    Checking(Error),
    Failed(Error),
    Ended,
}

impl Exchange {
    pub(crate) async fn start(session: Session, mut request: Request, lease: Lease) -> Result<Self, Error> {
        let (link, handshake) = (&session.link, &session.handshake);
        request.capabilities = (request.capabilities & link.spec.may_request).within(handshake.revision);
        if let Some(level) = request.log_level
            && handshake.revision.era() == Era::Legacy
            && handshake.offers("logging")
        {
            let mut lowest = link.log_level.lock().await;
            if lowest.is_none_or(|lowest| level < lowest) {
                let params = json::raw(&json!({ "level": level }));
                let deadline = request.deadline.min(link.own_deadline());
                // A server that refuses only logs more or less than is wanted, and the client filters.
                let _ = link.call(&Request::new(method::SET_LOG_LEVEL, params, deadline), Role::Plain).await;
                *lowest = Some(level);
            }
        }
        let pending = send(&session, &request).await?;
        Ok(Self {
            session,
            request,
            stage: Stage::Open(pending),
            parked_at: None,
            share: None,
            _lease: lease,
        })
    }

    /// Waits for the next event. It is safe to cancel, and nothing is lost if it is.
    ///
    /// Progress and logs that pile up unread are dropped, oldest first. After the end it gives [`Fault::Closed`].
    pub async fn next(&mut self) -> Result<Event, Error> {
        loop {
            let pending = match &mut self.stage {
                Stage::Open(pending) => pending,
                Stage::Visiting { .. } => {
                    tokio::time::sleep_until(self.request.deadline.into()).await;
                    self.stage = Stage::Failed(self.error(Fault::Timeout, Delivery::No));
                    continue;
                }
                Stage::Checking(error) => {
                    let error = Box::pin(self.session.link.check_session(error.clone())).await;
                    self.stage = Stage::Ended;
                    return Err(error);
                }
                Stage::Failed(error) => return Err(error.clone()),
                Stage::Ended => return Err(self.error(Fault::Closed, Delivery::Maybe)),
            };
            let end = match pending.step(Some(self.request.deadline)).await {
                Step::Update(Update::Progress(params)) => return Ok(Event::Progress(params)),
                Step::Update(Update::Log(params)) => return Ok(Event::Log(params)),
                Step::Update(Update::Acknowledged(_)) => continue,
                Step::Questions(requests) => return Ok(self.park(requests)),
                Step::End(end) => end,
            };
            self.share = pending.take_share();
            self.stage = Stage::Ended;
            let era = self.session.handshake.revision.era();
            let outcome = match end {
                Ok(result) => outcome::read_result(result, era, &self.request)
                    .map_err(|fault| self.error(fault, Delivery::Maybe)),
                Err(error) => match error.rpc() {
                    Some(refusal) if refusal.code == code::URL_ELICITATION_REQUIRED && era == Era::Legacy => {
                        self.demand_visits(refusal.clone())
                    }
                    Some(rpc) => Err(self.answered(rpc.clone())),
                    None => Err(error),
                },
            };
            match outcome {
                Err(error) if self.session.link.may_have_lost_session(&error) => {
                    self.stage = Stage::Checking(error)
                }
                outcome => return outcome,
            }
        }
    }

    /// What a large reply holds of [`Spec::replies`](crate::Spec::replies). Keep it until the reply is passed on.
    pub fn take_share(&mut self) -> Option<Share> {
        self.share.take()
    }

    /// Gives a parked exchange its answers, under the keys of its questions. Then call [`Self::next`].
    ///
    /// A question with no answer here is asked again. The request itself is not sent again, with one exception
    /// that the server asks for: it refused with -32042, and every visit that it demanded was accepted.
    pub async fn answer(&mut self, responses: &Object) {
        if let Some(parked_at) = self.parked_at.take() {
            self.request.deadline += parked_at.elapsed();
        }
        match &self.stage {
            Stage::Open(pending) => pending.answer(responses, &self.request).await,
            Stage::Visiting { visits, refusal } => {
                let accepted = |visit: &InputRequest| {
                    responses.get(&visit.key).is_some_and(|response| response["action"] == "accept")
                };
                self.stage = if visits.iter().all(accepted) {
                    send(&self.session, &self.request).await.map_or_else(Stage::Failed, Stage::Open)
                } else {
                    Stage::Failed(self.answered(refusal.clone()))
                };
            }
            Stage::Checking(_) | Stage::Failed(_) | Stage::Ended => {}
        }
    }

    fn park(&mut self, requests: Vec<InputRequest>) -> Event {
        self.parked_at.get_or_insert_with(Instant::now);
        Event::InputRequired(InputRequired { requests, resume: Resume::Parked })
    }

    fn demand_visits(&mut self, refusal: RpcError) -> Result<Event, Error> {
        let visits = outcome::read_visits(&refusal, self.request.capabilities)
            .map_err(|fault| self.error(fault, Delivery::Maybe))?;
        self.stage = Stage::Visiting { visits: visits.clone(), refusal };
        Ok(self.park(visits))
    }

    fn answered(&self, error: RpcError) -> Error {
        let error = outcome::modernise(error, self.session.handshake.revision.era());
        self.error(Fault::Rpc(error), Delivery::Maybe)
    }

    fn error(&self, fault: Fault, delivery: Delivery) -> Error {
        self.session.link.error(self.request.method, fault, delivery)
    }
}

async fn send(session: &Session, request: &Request) -> Result<Pending, Error> {
    let turn = session.link.take_turn(request, None).await;
    session.link.send(request, Role::of(request.method), turn)
}
