//! Sending a permitted call, and listening until the server has answered or asked.

use std::time::{Duration, Instant};

use hostward_client::{Error, Event, Exchange, Fault, InputRequired, Request, Resume};
use hostward_content::{Admission, Admitted, Trust};
use hostward_rules::decide::Fact;
use hostward_store::Learned;
use hostward_wire::json::{self, Object, Raw};
use hostward_wire::{Capabilities, RpcError, code, method};
use serde::Serialize;
use serde_json::json;

use super::journal::{Delivery, Permit};
use super::settle::{Questions, Said};
use super::{Call, Flow, Stop, Subject, Trail, missing_capability};

/// How many times a call is sent again, where that is safe.
const MAX_RETRIES: u32 = 2;
/// A retry waits for a restart that is no further off than this.
const MAX_PAUSE: Duration = Duration::from_secs(2);

/// A call that got no answer.
pub(super) struct Unanswered {
    pub(super) stop: Stop,
    pub(super) may_have_run: bool,
}

impl Call {
    pub(super) async fn send(&mut self, permit: &mut Permit, trail: &mut Trail) -> Result<Said, Unanswered> {
        // An earlier round of a write did arrive.
        let arrived = permit.journalled.as_ref().is_some_and(|started| started.round() > 0);
        self.before_sending(permit).await.map_err(|stop| Unanswered { stop, may_have_run: arrived })?;
        let fresh = Delivery::Request { state: None, responses: None };
        let (state, responses) = match std::mem::replace(&mut permit.delivery, fresh) {
            Delivery::Request { state, responses } => (state, responses),
            Delivery::Answers(mut exchange, answers) => {
                exchange.answer(&answers).await;
                let heard = self.listen(*exchange, trail).await;
                return heard.unwrap_or_else(|error| self.failed(error, true, trail));
            }
        };
        // A copy has no date of its own: it would pass on the strength of a newer listing, or of none.
        let cacheable = state.is_none() && responses.is_none() && self.subject.boundary().max_age.is_none();
        let uri = if let Subject::Resource { uri, .. } = &self.subject {
            cacheable.then(|| uri.clone())
        } else {
            None
        };
        let epoch = uri.as_ref().map(|_| self.upstream.resources.epoch());
        if let Some(result) = uri.as_ref().and_then(|uri| self.upstream.resources.cached(uri)) {
            return Ok(Said::Result(result));
        }

        let deadline = Instant::now() + self.subject.timeout();
        // Whether an attempt that got no answer may have run.
        let mut in_doubt = false;
        loop {
            let mut request = self.request(deadline, permit.generation);
            request.request_state.clone_from(&state);
            request.input_responses.clone_from(&responses);
            trail.sending(&mut request.trace);
            let heard = match self.upstream.client.request(request).await {
                Ok(exchange) => self.listen(exchange, trail).await,
                Err(error) => Err(error),
            };
            trail.heard(&heard);
            let said = match heard {
                Ok(said) => said,
                Err(error) => {
                    let maybe = error.delivery() == hostward_client::Delivery::Maybe;
                    if let Some(generation) = Box::pin(self.reconnect(&error, deadline, trail)).await {
                        (permit.generation, in_doubt) = (generation, in_doubt || maybe);
                        continue;
                    }
                    self.failed(error, arrived || maybe, trail)
                }
            };
            if let (Ok(Said::Result(result)), Some(uri), Some(epoch)) = (&said, &uri, epoch) {
                self.upstream.resources.keep(uri, result, epoch);
            }
            return if in_doubt && permit.is_write() { after_lost_attempt(said) } else { said };
        }
    }

    async fn before_sending(&mut self, permit: &Permit) -> Flow<()> {
        let key = permit.journalled.as_ref().and_then(|started| started.idempotency_key());
        if let Some((name, key)) =
            self.subject.contract().and_then(|contract| contract.idempotency_key.as_ref()).zip(key)
        {
            self.arguments.fill(name, key.into());
        }
        let mut facts = permit.approved.then(|| self.as_judged(Fact::approved)).flatten().unwrap_or_default();
        // A trusted server could hand the text back as its own.
        if self.carried.is_some() && self.subject.boundary().trust == Trust::Trusted {
            facts.push(Fact::Tainted);
        }
        Ok(self.memory.learn(facts, Learned::default()).await?)
    }

    fn request(&self, deadline: Instant, generation: u64) -> Request {
        let (subject, caller) = (&self.subject, &self.caller);
        let params = match subject {
            Subject::Resource { .. } => json::raw(self.arguments.as_value()),
            _ => named(subject.upstream_name(), &self.arguments),
        };
        let mut request = Request::new(subject.method(), params, deadline);
        request.name = Some(subject.upstream_name().to_owned());
        request.capabilities = caller.capabilities.without(Capabilities::TASKS);
        if let Some(tool) = subject.tool() {
            request.param_headers = tool.headers.headers(&self.arguments);
            request.capabilities = caller.capabilities;
        }
        request.log_level = caller.log_level;
        request.progress = caller.progress_token.is_some();
        request.trace.clone_from(&caller.trace);
        request.generation = Some(generation);
        request
    }

    /// Passes on progress and logs until the exchange ends or asks. The outer error is the connection's.
    async fn listen(
        &mut self,
        mut exchange: Exchange,
        trail: &mut Trail,
    ) -> Result<Result<Said, Unanswered>, Error> {
        loop {
            match exchange.next().await? {
                Event::Complete(result) => return Ok(Ok(Said::Result(result))),
                Event::Task(task) => return Ok(Ok(Said::Task(task))),
                Event::InputRequired(asked) => {
                    let questions = self.questions(asked, exchange, trail);
                    return Ok(questions
                        .map(Said::Questions)
                        .map_err(|stop| Unanswered { stop, may_have_run: true }));
                }
                Event::Progress(params) => {
                    let token = self.caller.progress_token.clone();
                    self.pass_on(method::PROGRESS, trail, |admission| admission.progress(&params, &token?))
                        .await;
                }
                Event::Log(params) => {
                    self.pass_on(method::LOG, trail, |admission| admission.log(&params)).await
                }
            }
        }
    }

    async fn pass_on(
        &mut self,
        method: &'static str,
        trail: &mut Trail,
        channel: impl FnOnce(&Admission<'_>) -> Option<Admitted>,
    ) {
        let Some(notify) = self.caller.notify.clone() else { return };
        let Some(notice) = self.source(trail).admit(channel) else { return };
        // If its taint cannot be stored it is dropped, which loses nothing that the call needs.
        if Box::pin(self.memory.absorb(self.subject.server().name.as_str(), &notice)).await.is_ok() {
            trail.record.third_party_bytes += notice.label().third_party_bytes as u64;
            notify(method, notice);
        }
    }

    fn questions(&self, asked: InputRequired, exchange: Exchange, trail: &Trail) -> Flow<Questions> {
        let limit = self.snapshot.config.limits.max_input_rounds;
        if trail.record.input_rounds as usize >= limit {
            return Err(Stop::failed(format!(
                "The server asked for input more than {limit} times, which is the limit `max_input_rounds`"
            )));
        }
        let requests = asked.requests.into_iter();
        let requests =
            requests.map(|one| (one.key, json!({ "method": one.method, "params": one.params }))).collect();
        let (state, parked) = match asked.resume {
            Resume::Resend(state) => (state, None),
            Resume::Parked => (None, Some(self.host.0.parked.put(exchange, &self.snapshot)?)),
        };
        let names = self.subject.contract().into_iter().flat_map(|contract| contract.bind.keys());
        let bound =
            names.filter_map(|name| Some((name.clone(), self.arguments.get(name)?.clone()))).collect();
        Ok(Questions { requests, state, parked, bound })
    }

    /// The connection to send the call on again, if that is safe: it cannot have run, or it may run twice.
    async fn reconnect(&self, error: &Error, deadline: Instant, trail: &mut Trail) -> Option<u64> {
        if matches!(error.fault(), Fault::HeaderMismatch) {
            self.upstream.distrust_pin();
        }
        let repeatable = !self.subject.is_write()
            || self.subject.contract().is_some_and(|contract| contract.idempotency_key.is_some());
        let safe = repeatable || error.delivery() == hostward_client::Delivery::No;
        if !safe
            || trail.record.retries >= MAX_RETRIES
            || !matches!(error.fault(), Fault::Stale | Fault::HeaderMismatch | Fault::Exited | Fault::Lost)
        {
            return None;
        }
        let compare = || self.upstream.live(&self.host, &self.snapshot, self.subject.server());
        let live = async {
            match compare().await {
                Err(error) => match error.fault() {
                    Fault::BackingOff { wait, .. } if *wait <= MAX_PAUSE => {
                        tokio::time::sleep(*wait).await;
                        compare().await.ok()
                    }
                    _ => None,
                },
                live => live.ok(),
            }
        };
        let live = tokio::time::timeout_at(deadline.into(), live).await.ok()??;
        // What was judged must still be what would run.
        if self.change_in(&live) != self.change {
            return None;
        }
        self.upstream.report(&self.host, &self.snapshot, error);
        trail.record.retries += 1;
        Some(live.handshake.generation)
    }

    /// A JSON-RPC error is the server's answer. Anything else is the lack of one.
    fn failed(&self, error: Error, may_have_run: bool, trail: &mut Trail) -> Result<Said, Unanswered> {
        self.upstream.report(&self.host, &self.snapshot, &error);
        let lacking = |needs| missing_capability(self.subject.server(), needs);
        Err(match error.fault() {
            Fault::Rpc(rpc) => match required_capabilities(rpc) {
                Some(needs) => Unanswered { stop: lacking(needs), may_have_run: false },
                None => return Ok(Said::Error(rpc.clone())),
            },
            Fault::Undeclared(needs) => Unanswered { stop: lacking(*needs), may_have_run },
            fault => {
                trail.record.timeouts += u32::from(matches!(fault, Fault::Timeout));
                Unanswered { stop: error.into(), may_have_run }
            }
        })
    }
}

/// Only a success settles a write that was sent again. An error may mean "that key is still in progress", and
/// taking it for a failure would give the next repeat a new key.
fn after_lost_attempt(said: Result<Said, Unanswered>) -> Result<Said, Unanswered> {
    let stop = match said {
        Ok(said) if !said.is_error() => return Ok(said),
        Ok(_) => Stop::failed("The server's reply was lost, and it answered the retry with an error"),
        Err(unanswered) => unanswered.stop,
    };
    Err(Unanswered { stop, may_have_run: true })
}

/// The parameters of a tool call or a prompt.
pub(super) fn named(name: &str, arguments: &Object) -> Raw {
    #[derive(Serialize)]
    struct Named<'a> {
        name: &'a str,
        arguments: &'a Object,
    }
    json::raw(&Named { name, arguments })
}

/// What a server that refused a request for a missing capability says that it needs.
fn required_capabilities(error: &RpcError) -> Option<Capabilities> {
    let data = error.data.as_ref().filter(|_| error.code == code::MISSING_CAPABILITY)?;
    Some(Capabilities::from_value(&json::parse(data.get()).ok()?["requiredCapabilities"]))
}
