//! The send step: sending a permitted call, and listening until the server has answered or asked.

use std::time::{Duration, Instant};

use hostward_client::{Error, Event, Fault, InputRequired, Resume};
use hostward_content::{Admission, Admitted, Reply, Trust};
use hostward_judge::Fact;
use hostward_rules::targets::HostPort;
use hostward_store::Learned;
use hostward_wire::json::{self, Object, Raw};
use hostward_wire::{Capabilities, RpcError, code, method};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::validate::{self, PinCheck};
use super::{Call, Input, Subject};
use crate::audit::AuditEntry;
use crate::permit::Permit;
use crate::refusal::{Flow, Stop};
use crate::source::missing_capability;
use crate::upstream::{Attempt, Exchange};

/// How many times a call is sent again, where that is safe.
const MAX_RETRIES: u32 = 2;
/// A retry waits for a restart that is no further off than this.
const MAX_PAUSE: Duration = Duration::from_secs(2);

/// Where a permitted call goes.
pub(super) struct Delivery {
    pub(super) pin: PinCheck,
    /// A 2026-07-28 server's state from the round before.
    pub(super) state: Option<String>,
    /// The exchange of a legacy server, which has the request already and waits for answers.
    pub(super) parked: Option<Box<Exchange>>,
}

/// A server's reply, not yet admitted. The journal keeps a write's, so that whoever collects it admits it into
/// their own context.
#[derive(Serialize, Deserialize)]
pub(super) enum ServerReply {
    Result(Raw),
    Error(RpcError),
    Task(Raw),
    Questions(Questions),
    /// The reply was lost, and `verify` showed that the write took effect.
    Confirmed,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Questions {
    /// Each `{ method, params }` under the server's key.
    pub(super) requests: Vec<(String, Value)>,
    pub(super) state: Option<String>,
    pub(super) parked: Option<String>,
    /// The `bind` arguments that the call was sent with. Whoever answers must go on with the same.
    pub(super) bound: Object,
    /// The hosts that its approval opened, which later rounds need too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) opened: Vec<HostPort>,
}

/// A call that got no reply.
pub(super) struct Unanswered {
    pub(super) stop: Stop,
    pub(super) may_have_run: bool,
}

pub(super) type Sent = Result<ServerReply, Unanswered>;

impl ServerReply {
    pub(super) fn bytes(&self) -> usize {
        match self {
            Self::Result(raw) | Self::Task(raw) => raw.get().len(),
            Self::Error(error) => {
                error.message.len() + error.data.as_ref().map_or(0, |data| data.get().len())
            }
            Self::Questions(_) | Self::Confirmed => 0,
        }
    }

    pub(super) fn is_error(&self) -> bool {
        match self {
            Self::Result(result) => Reply::parse(result).is_some_and(|reply| reply.is_error()),
            reply => matches!(reply, Self::Error(_)),
        }
    }
}

pub(super) async fn send(
    call: &mut Call,
    input: &Input,
    permit: &Permit,
    delivery: Delivery,
    entry: &mut AuditEntry,
) -> Sent {
    let Delivery { mut pin, state, parked } = delivery;
    // An earlier round of a write did arrive.
    let arrived = permit.operation().is_some_and(|started| started.round() > 0);
    // A trusted server could hand a handle's text back as its own.
    let echoes = input.handles.is_some() && call.subject.boundary().trust == Trust::Trusted;
    let learned = call.context.learn(echoes.then_some(Fact::Tainted), Learned::default()).await;
    learned.map_err(|error| Unanswered { stop: error.into(), may_have_run: arrived })?;
    if let Some(mut exchange) = parked {
        exchange.answer(permit).await;
        let heard = Box::pin(listen(call, input, *exchange, entry)).await;
        return heard.unwrap_or_else(|error| failed(call, error, true, entry));
    }

    // Do not cache when `max_age` is set: a cached copy has no date to check.
    let cacheable =
        state.is_none() && permit.answers().is_empty() && call.subject.boundary().max_age.is_none();
    let cache = match &call.subject {
        Subject::Resource { uri, .. } if cacheable => Some((uri.clone(), call.upstream.resources.epoch())),
        _ => None,
    };
    if let Some((uri, _)) = &cache {
        let charged = Box::pin(call.charge_cached(call.upstream.resources.cached_bytes(uri))).await;
        charged.map_err(|stop| Unanswered { stop, may_have_run: false })?;
        if let Some(result) = call.upstream.resources.cached(uri) {
            return Ok(ServerReply::Result(result));
        }
        call.reply_share = None;
    }

    let deadline = Instant::now() + call.subject.timeout();
    // Whether an attempt that got no answer may have run.
    let mut in_doubt = false;
    loop {
        let (caller, generation) = (&call.caller, Some(pin.generation));
        let attempt =
            Attempt { caller, deadline, generation, state: state.clone(), trace: entry.sending(caller) };
        let heard = match call.upstream.send(permit, attempt).await {
            Ok(exchange) => listen(call, input, exchange, entry).await,
            Err(error) => Err(error),
        };
        entry.received(&heard);
        let sent = match heard {
            Ok(sent) => sent,
            Err(error) => {
                let maybe = error.delivery() == hostward_client::Delivery::Maybe;
                if let Some(checked) = Box::pin(reconnect(call, pin, &error, deadline, entry)).await {
                    (pin, in_doubt) = (checked, in_doubt || maybe);
                    continue;
                }
                failed(call, error, arrived || maybe, entry)
            }
        };
        if let (Ok(ServerReply::Result(result)), Some((uri, epoch))) = (&sent, &cache) {
            call.upstream.resources.keep(uri, result, *epoch);
        }
        return if in_doubt && permit.operation().is_some() { after_lost_attempt(sent) } else { sent };
    }
}

/// Passes on progress and logs until the exchange ends or asks. The outer error is the connection's.
async fn listen(
    call: &mut Call,
    input: &Input,
    mut exchange: Exchange,
    entry: &mut AuditEntry,
) -> Result<Sent, Error> {
    loop {
        let event = exchange.next().await;
        call.reply_share = exchange.take_share();
        match event? {
            Event::Complete(result) => return Ok(Ok(ServerReply::Result(result))),
            Event::Task(task) => return Ok(Ok(ServerReply::Task(task))),
            Event::InputRequired(asked) => {
                let questions = questions(call, input, asked, exchange, entry).map(ServerReply::Questions);
                return Ok(questions.map_err(|stop| Unanswered { stop, may_have_run: true }));
            }
            Event::Progress(params) => {
                call.weigh(params.get().len()).await;
                let token = call.caller.progress_token.clone();
                pass_on(call, input, method::PROGRESS, entry, |admission| {
                    admission.progress(&params, &token?)
                })
                .await;
            }
            Event::Log(params) => {
                call.weigh(params.get().len()).await;
                pass_on(call, input, method::LOG, entry, |admission| admission.log(&params)).await
            }
        }
    }
}

async fn pass_on(
    call: &mut Call,
    input: &Input,
    method: &'static str,
    entry: &mut AuditEntry,
    channel: impl FnOnce(&Admission<'_>) -> Option<Admitted>,
) {
    let Some(notify) = call.caller.notify.clone() else { return };
    let Some(notice) = call.source(input, entry).admit(channel) else { return };
    // If its taint cannot be stored it is dropped, which loses nothing that the call needs.
    if let Ok(notice) = Box::pin(call.release(notice)).await {
        entry.record.third_party_bytes += notice.label().third_party_bytes as u64;
        notify(method, notice);
    }
}

fn questions(
    call: &Call,
    input: &Input,
    asked: InputRequired,
    exchange: Exchange,
    entry: &AuditEntry,
) -> Flow<Questions> {
    let limit = call.snapshot.config.limits.max_input_rounds;
    if entry.record.input_rounds as usize >= limit {
        return Err(Stop::failed(format!(
            "The server asked for input more than {limit} times, which is the limit `max_input_rounds`"
        )));
    }
    let requests = asked.requests.into_iter();
    let requests =
        requests.map(|one| (one.key, json!({ "method": one.method, "params": one.params }))).collect();
    let opened = exchange.opened();
    let (state, parked) = match asked.resume {
        Resume::Resend(state) => (state, None),
        Resume::Parked => (None, Some(call.host.0.parked.put(exchange, call)?)),
    };
    let names = call.subject.contract().into_iter().flat_map(|contract| contract.bind.keys());
    let bound = names.filter_map(|name| Some((name.clone(), input.arguments.get(name)?.clone()))).collect();
    Ok(Questions { requests, state, parked, bound, opened })
}

/// The connection to send the call on again, if that is safe: it cannot have run, or it may run twice.
async fn reconnect(
    call: &Call,
    judged_on: PinCheck,
    error: &Error,
    deadline: Instant,
    entry: &mut AuditEntry,
) -> Option<PinCheck> {
    let Call { host, snapshot, subject, upstream, .. } = call;
    if matches!(error.fault(), Fault::HeaderMismatch) {
        upstream.distrust_pin();
    }
    let repeatable =
        !subject.is_write() || subject.contract().is_some_and(|contract| contract.idempotency_key.is_some());
    let safe = repeatable || error.delivery() == hostward_client::Delivery::No;
    if !safe
        || entry.record.retries >= MAX_RETRIES
        || !(error.lost_connection() || matches!(error.fault(), Fault::HeaderMismatch))
    {
        return None;
    }
    let compare = || upstream.live(host, snapshot, subject.server());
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
    let checked = validate::compare(subject, &live).ok().filter(|now| now.drifted == judged_on.drifted)?;
    upstream.report(host, snapshot, error);
    entry.record.retries += 1;
    Some(checked)
}

/// A JSON-RPC error is the server's reply. Anything else is the lack of one.
fn failed(call: &Call, error: Error, may_have_run: bool, entry: &mut AuditEntry) -> Sent {
    call.upstream.report(&call.host, &call.snapshot, &error);
    let lacking = |needs| missing_capability(call.subject.server(), needs);
    Err(match error.fault() {
        Fault::Rpc(rpc) => match required_capabilities(rpc) {
            Some(needs) => Unanswered { stop: lacking(needs), may_have_run: false },
            None => return Ok(ServerReply::Error(rpc.clone())),
        },
        Fault::Undeclared(needs) => Unanswered { stop: lacking(*needs), may_have_run },
        fault => {
            entry.record.timeouts += u32::from(matches!(fault, Fault::Timeout));
            Unanswered { stop: error.into(), may_have_run }
        }
    })
}

/// Only a success settles a write that was sent again. An error may mean "that key is still in progress", and
/// taking it for a failure would give the next repeat a new key.
fn after_lost_attempt(sent: Sent) -> Sent {
    let stop = match sent {
        Ok(reply) if !reply.is_error() => return Ok(reply),
        Ok(_) => Stop::failed("The server's reply was lost, and it answered the retry with an error"),
        Err(unanswered) => unanswered.stop,
    };
    Err(Unanswered { stop, may_have_run: true })
}

/// What a server that refused a request for a missing capability says that it needs.
fn required_capabilities(error: &RpcError) -> Option<Capabilities> {
    let data = error.data.as_ref().filter(|_| error.code == code::MISSING_CAPABILITY)?;
    Some(Capabilities::from_value(&json::parse(data.get()).ok()?["requiredCapabilities"]))
}
