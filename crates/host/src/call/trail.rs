//! The record of one request, built as it goes and written however it ends.

use std::sync::Arc;
use std::time::Instant;

use hostward_content::{Admitted, Outcome, tokens};
use hostward_rules::config::Server;
use hostward_store::{Record, Status, Tokens, Verdict, call_id};
use hostward_wire::json::Object;
use hostward_wire::{Capabilities, method};

use super::{Continuation, Flow, Step, Stop};
use crate::memory::Memory;
use crate::telemetry::Watch;
use crate::upstream::Upstream;
use crate::{Caller, Host, Snapshot};

/// Characters kept of a name, which is the caller's text until it has been resolved.
const MAX_NAME: usize = 512;

/// Dropped before its end, it records the request as cancelled.
pub(crate) struct Trail {
    host: Host,
    snapshot: Arc<Snapshot>,
    pub(crate) record: Record,
    via: Option<(Arc<Upstream>, Arc<Server>)>,
    capabilities: Capabilities,
    began: Instant,
    ended: bool,
    /// `None` unless telemetry is on.
    watch: Option<Box<Watch>>,
}

impl Trail {
    pub(crate) fn begin(
        host: &Host,
        snapshot: &Arc<Snapshot>,
        caller: &Caller,
        method: &str,
        name: &str,
    ) -> Self {
        let mut name = snapshot.masker.mask(name).into_owned();
        name.truncate(name.floor_char_boundary(MAX_NAME));
        let record = Record {
            call: call_id(),
            principal: caller.principal.name.clone(),
            scopes: caller.principal.scopes.clone(),
            caller: caller.face.to_string(),
            context: Memory::id(caller).to_owned(),
            turn: caller.conversation.as_ref().and_then(|conversation| conversation.turn),
            method: method.to_owned(),
            name,
            status: Status::Ok,
            ..Record::default()
        };
        let watch = host.0.telemetry.as_ref().map(|telemetry| telemetry.watch(caller));
        let (host, snapshot, capabilities) = (host.clone(), snapshot.clone(), caller.capabilities);
        Self { host, snapshot, record, via: None, capabilities, began: Instant::now(), ended: false, watch }
    }

    pub(super) fn continue_from(&mut self, earlier: &Continuation) {
        self.record.call.clone_from(&earlier.call);
        self.record.input_rounds = earlier.rounds;
    }

    /// Nothing was done, so nothing will be recorded.
    pub(super) fn discard(&mut self) {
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
    pub(super) fn place(&self) -> Option<String> {
        let (upstream, server) = self.via.as_ref()?;
        let connection = upstream.client.connected();
        let terms =
            connection.map_or("not connected".into(), |it| format!("{}, {}", it.revision, it.transport));
        Some(format!("{} on server `{}` ({terms})", self.record.method, server.name))
    }

    /// Makes this request the parent, in a trace, of those that `caller` goes on to make.
    pub(super) fn adopt(&mut self, caller: &mut Caller) {
        if let Some(watch) = &mut self.watch {
            watch.adopt(&self.record, &mut caller.trace);
        }
    }

    /// Begins an attempt on the server, which is to be sent `trace`.
    pub(crate) fn sending(&mut self, trace: &mut Object) {
        if let Some(watch) = &mut self.watch {
            watch.sending(&self.record, trace);
        }
    }

    /// Ends that attempt.
    pub(crate) fn heard<T>(&mut self, said: &Result<T, hostward_client::Error>) {
        if let Some(watch) = &mut self.watch {
            watch.heard(said.as_ref().err());
        }
    }

    fn answered(&mut self, answer: &Admitted) {
        if let Some(watch) = &mut self.watch {
            watch.answered(answer);
        }
    }

    /// Notes what some content added to the context, beside the server's text that it was made from.
    pub(crate) fn admitted(&mut self, content: &Admitted, original: &str) {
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
            let sum = record.tokens.get_or_insert(Tokens { before: 0, after: 0 });
            sum.before += tokens::count(original) as u64;
            sum.after += tokens::count(text) as u64;
        }
        if audit.payloads {
            record.payloads.get_or_insert_default().result = Some(text.to_owned());
        }
        if let Some(withheld) = content.withheld() {
            record.payloads.get_or_insert_default().withheld = Some(withheld.to_owned());
        }
    }

    pub(super) async fn end(self, outcome: Flow<Step>) -> Step {
        self.close(outcome).await.unwrap_or_else(|refusal| Step::Done(refusal.into()))
    }

    /// Writes the record, and words the stop if there is one.
    pub(crate) async fn close<T>(mut self, outcome: Flow<T>) -> Result<T, Admitted> {
        let outcome = outcome.map_err(|stop| {
            let stop = stop.at(self.place().as_deref());
            self.stopped(&stop);
            let refusal =
                stop.word(self.record.method == method::TOOLS_CALL, self.call(), &self.record.principal);
            self.answered(&refusal);
            refusal
        });
        let record = self.seal();
        // Once records stop being written, later requests are refused. This one has already happened.
        if let Err(error) = self.host.store().record(record).await {
            tracing::error!("a call was not recorded: {error}");
        }
        outcome
    }

    fn stopped(&mut self, stop: &Stop) {
        let record = &mut self.record;
        record.status = stop.status();
        if let Stop::Refused { outcome: Outcome::Denied, rule, .. } | Stop::Invalid { rule, .. } = stop {
            record.verdict = Some(Verdict::Deny);
            record.rule = (*rule).to_owned();
        }
    }

    fn seal(&mut self) -> Record {
        self.ended = true;
        let describe = |(upstream, server): &(Arc<Upstream>, Arc<Server>)| {
            upstream.describe(&self.snapshot, server, self.capabilities)
        };
        self.record.upstream = self.via.as_ref().map(describe);
        self.record.latency_us = self.began.elapsed().as_micros().try_into().unwrap_or(u64::MAX);
        if let Some(watch) = self.watch.take() {
            watch.end(&self.record, self.via.as_ref().map(|(_, server)| &**server));
        }
        std::mem::take(&mut self.record)
    }
}

impl Drop for Trail {
    fn drop(&mut self) {
        if self.ended {
            return;
        }
        self.record.status = Status::Cancelled;
        let (record, store) = (self.seal(), self.host.store().clone());
        self.host.see_to(async move {
            if let Err(error) = store.record(record).await {
                tracing::error!("a cancelled call was not recorded: {error}");
            }
        });
    }
}
