//! The record step: one request's audit record, built as it goes and written however it ends.

use std::sync::Arc;
use std::time::Instant;

use hostward_content::tokens;
use hostward_judge::{Reason, Verdict};
use hostward_load::offload;
use hostward_rules::config::Server;
use hostward_store::{Approved, Record, Status, Tokens, call_id};
use hostward_wire::json::Object;
use hostward_wire::{Capabilities, method};

use crate::refusal::{Flow, Stop};
use crate::telemetry::Watch;
use crate::upstream::Upstream;
use crate::{Caller, Host, Released, Snapshot};

/// Characters kept of a name, which is the caller's text until it has been resolved.
const MAX_NAME: usize = 512;

/// Bytes of one text whose tokens are counted. The rest is taken to have as many for each byte.
const MAX_COUNTED: usize = 2 << 20;
/// Bytes that can be counted in about a millisecond.
const COUNTED_INLINE: usize = 2 << 10;

/// Dropped before its end, it records the request as cancelled.
pub(crate) struct AuditEntry {
    host: Host,
    snapshot: Arc<Snapshot>,
    pub(crate) record: Record,
    via: Option<(Arc<Upstream>, Arc<Server>)>,
    capabilities: Capabilities,
    pub(crate) began: Instant,
    /// When the first attempt on the server began.
    pub(crate) sent: Option<Instant>,
    /// What the sandbox had to do with a stop, in a sentence for the model.
    pub(crate) cause: Option<String>,
    /// The length of its arguments.
    pub(crate) argument_bytes: usize,
    ended: bool,
    /// `None` unless telemetry is on.
    watch: Option<Box<Watch>>,
}

impl Host {
    /// Records a request that a face refused by `rule` before it could be put to the host, such as one that is malformed.
    pub fn record_refusal(&self, caller: &Caller, method: &str, name: &str, rule: &'static str) {
        let mut entry = AuditEntry::begin(self, &self.snapshot(), caller, method, name);
        entry.denied(rule);
        entry.write_in_background();
    }
}

impl AuditEntry {
    pub(crate) fn begin(
        host: &Host,
        snapshot: &Arc<Snapshot>,
        caller: &Caller,
        method: &str,
        name: &str,
    ) -> Self {
        let mut name = snapshot.strong_masker().mask(name).into_owned();
        name.truncate(name.floor_char_boundary(MAX_NAME));
        let record = Record {
            call: call_id(),
            principal: caller.principal.name.clone(),
            scopes: caller.principal.scopes.clone(),
            caller: caller.face.to_string(),
            context: caller.context_id().to_owned(),
            turn: caller.conversation.as_ref().and_then(|conversation| conversation.turn),
            project: caller.project.clone(),
            method: method.to_owned(),
            name,
            status: Status::Ok,
            ..Record::default()
        };
        let watch = host.0.telemetry.as_ref().map(|it| it.watch(&caller.trace, caller.request_id.as_ref()));
        let (host, snapshot, capabilities) = (host.clone(), snapshot.clone(), caller.capabilities);
        Self {
            host,
            snapshot,
            record,
            via: None,
            capabilities,
            began: Instant::now(),
            sent: None,
            cause: None,
            argument_bytes: 0,
            ended: false,
            watch,
        }
    }

    /// Nothing was done, so nothing will be recorded.
    pub(crate) fn discard(&mut self) {
        self.ended = true;
    }

    pub(crate) fn call(&self) -> &str {
        &self.record.call
    }

    pub(crate) fn via(&mut self, upstream: &Arc<Upstream>, server: &Arc<Server>) {
        self.record.server = server.name.to_string();
        self.via = Some((upstream.clone(), server.clone()));
    }

    /// The method, server, revision and transport, once the request has been resolved.
    pub(crate) fn place(&self) -> Option<String> {
        let (upstream, server) = self.via.as_ref()?;
        let terms = upstream.terms().unwrap_or_else(|| "not connected".into());
        Some(format!("{} on server `{}` ({terms})", self.record.method, server.name))
    }

    pub(crate) fn judged(&mut self, verdict: &Verdict) {
        note_verdict(&mut self.record, verdict);
    }

    pub(crate) fn denied(&mut self, rule: &str) {
        self.record.status = Status::Denied;
        self.record.verdict = Some(hostward_store::Verdict::Deny);
        rule.clone_into(&mut self.record.rule);
    }

    /// Makes this request the parent, in a trace, of those that `caller` goes on to make.
    pub(crate) fn adopt(&mut self, caller: &mut Caller) {
        if let Some(watch) = &mut self.watch {
            watch.adopt(&self.record, &mut caller.trace);
        }
    }

    /// Begins an attempt on the server, and gives the trace context to send with it.
    pub(crate) fn sending(&mut self, caller: &Caller) -> Object {
        self.sent.get_or_insert_with(Instant::now);
        let mut trace = caller.trace.clone();
        if let Some(watch) = &mut self.watch {
            watch.sending(&self.record, &mut trace);
        }
        trace
    }

    /// Ends that attempt.
    pub(crate) fn received<T>(&mut self, reply: &Result<T, hostward_client::Error>) {
        if let Some(watch) = &mut self.watch {
            watch.heard(reply.as_ref().err());
        }
    }

    /// Notes what some content added to the context, beside the server's text that it was made from.
    pub(crate) async fn released(&mut self, content: &Released, original: &str) {
        self.answered(content);
        let (label, audit, record) = (content.label(), &self.snapshot.config.audit, &mut self.record);
        record.bytes_before += label.bytes_before as u64;
        record.bytes_after += label.bytes_after as u64;
        record.third_party_bytes += label.third_party_bytes as u64;
        if content.is_error() && record.status == Status::Ok {
            record.status = Status::Error;
        }
        let text = content.body().map_or_else(|error| error.message.as_str(), |result| result.get());
        if audit.count_tokens {
            let (before, after) = Box::pin(async { (count(original).await, count(text).await) }).await;
            let sum = record.tokens.get_or_insert(Tokens { before: 0, after: 0 });
            (sum.before, sum.after) = (sum.before + before, sum.after + after);
        }
        if audit.payloads {
            record.payloads.get_or_insert_default().result = Some(text.to_owned());
        }
        if let Some(withheld) = content.withheld() {
            record.payloads.get_or_insert_default().withheld = Some(withheld.to_owned());
        }
    }

    /// The record so far, without payloads, to store with a write in case this process is killed.
    pub(crate) fn draft(&self) -> Box<Record> {
        Box::new(Record { upstream: self.upstream(), payloads: None, ..self.record.clone() })
    }

    /// Writes the record, and words the stop if there is one.
    pub(crate) fn record<T>(mut self, outcome: Flow<T>) -> impl Future<Output = Result<T, Released>> {
        let outcome = outcome.map_err(|stop| self.stopped(&stop, self.place().as_deref()));
        let writing = self.write_in_background();
        async move {
            // A full queue slows the caller down, but the record does not depend on the caller's staying.
            if let Some(writing) = writing {
                let _ = writing.await;
            }
            outcome
        }
    }

    /// Notes how the request ended, and words that for its caller.
    pub(crate) fn stopped(&mut self, stop: &Stop, place: Option<&str>) -> Released {
        self.record.status = stop.status();
        if let Some(rule) = stop.denied_by() {
            self.denied(rule);
        }
        let mut sentence = stop.sentence(place, &self.record.principal);
        sentence.extend(self.cause.take().map(|cause| format!("\n{cause}")));
        let is_tool_call = self.record.method == method::TOOLS_CALL;
        let refusal = Released::stopped(stop, sentence, is_tool_call, self.call());
        self.answered(&refusal);
        refusal
    }

    fn answered(&mut self, answer: &Released) {
        if let Some(watch) = &mut self.watch {
            watch.answered(answer.body().err(), answer.is_error());
        }
    }

    fn upstream(&self) -> Option<Arc<hostward_store::Upstream>> {
        self.via
            .as_ref()
            .map(|(upstream, server)| upstream.describe(&self.snapshot, server, self.capabilities))
    }

    /// Queues the record. If the queue is full, gives the task that waits for room.
    fn write_in_background(&mut self) -> Option<tokio::task::JoinHandle<()>> {
        self.ended = true;
        self.record.upstream = self.upstream();
        if self.via.is_none() && self.record.project.is_none() {
            self.record.project = self.snapshot.project_name().map(str::to_owned);
        }
        self.record.latency_us = self.began.elapsed().as_micros().try_into().unwrap_or(u64::MAX);
        if let Some(watch) = self.watch.take() {
            watch.end(&self.record, self.via.as_ref().is_some_and(|(_, server)| !server.dangerous_unpinned));
        }
        let has_payloads = self.record.operation.is_some() || self.record.payloads.is_some();
        let stored = if has_payloads { self.argument_bytes + self.record.bytes_before as usize } else { 0 };
        self.host.0.sweeps.note_request(stored, self.snapshot.config.limits.max_stored);
        self.host.sweep_if_due();
        let (record, store) =
            (self.host.store().try_record(std::mem::take(&mut self.record))?, self.host.store().clone());
        // Once records stop being written, later requests are refused. This one has already happened.
        self.host.spawn_tracked(async move {
            if let Err(error) = store.record(record).await {
                tracing::error!("a call was not recorded: {error}");
            }
        })
    }
}

async fn count(text: &str) -> u64 {
    if text.len() > COUNTED_INLINE || !tokens::is_loaded() {
        offload::heavy(text.len() * (offload::PARSE / COUNTED_INLINE)).await;
    }
    let (counted, mut sum) = (&text[..text.floor_char_boundary(MAX_COUNTED)], 0);
    for (at, slice) in tokens::slices(counted).enumerate() {
        if at > 0 {
            tokio::task::yield_now().await;
        }
        sum += tokens::count(slice) as u64;
    }
    sum * text.len() as u64 / counted.len().max(1) as u64
}

/// A question that observe mode waived, or that an earlier round asked, is recorded as a question.
pub(crate) fn note_verdict(record: &mut Record, verdict: &Verdict) {
    let reason = verdict.reason();
    let waived = reason.would_have_asked();
    waived.unwrap_or(reason).id().clone_into(&mut record.rule);
    record.observed_only = waived.is_some();
    record.verdict = Some(match verdict {
        Verdict::Ask(_) | Verdict::Allow(Reason::Observed(_) | Reason::Resumed(_)) => {
            hostward_store::Verdict::Ask
        }
        Verdict::Allow(_) => hostward_store::Verdict::Allow,
        Verdict::Deny(_) => hostward_store::Verdict::Deny,
    });
    if let Reason::Granted { id, by } | Reason::InProject { id, by } = reason {
        record.approval = Some(Box::new(Approved { id: id.clone(), by: by.clone(), via: "grant".into() }));
    }
}

impl Drop for AuditEntry {
    fn drop(&mut self) {
        if !self.ended {
            self.record.status = Status::Cancelled;
            self.write_in_background();
        }
    }
}
