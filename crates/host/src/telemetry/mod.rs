//! Spans and metrics of the recorded requests, named as OpenTelemetry's conventions for MCP name them.
//!
//! Neither holds an argument, a result, a principal or any words of a server's.

mod exporter;
mod metrics;
mod spans;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hostward_client::{Error, Fault};
use hostward_content::Admitted;
use hostward_rules::config::Server;
use hostward_store::{Record, Status};
use hostward_wire::json::Object;
use hostward_wire::method;

use self::exporter::Exporter;
use self::metrics::Metrics;
use self::spans::Spans;
use crate::{Caller, Host, Snapshot};

pub(crate) struct Telemetry {
    exporter: Option<Exporter>,
    metrics: Option<Metrics>,
}

impl Telemetry {
    /// `None` if the config asks for neither.
    pub(crate) fn new(snapshot: &Snapshot) -> Option<Arc<Self>> {
        let exporter = Exporter::new(snapshot);
        let metrics = snapshot.config.telemetry.metrics_token.as_ref().map(|_| Metrics::new());
        (exporter.is_some() || metrics.is_some()).then(|| Arc::new(Self { exporter, metrics }))
    }

    pub(crate) fn watch(self: &Arc<Self>, caller: &Caller) -> Box<Watch> {
        let spans =
            self.exporter.as_ref().and_then(Exporter::tracer).map(|tracer| Spans::new(tracer, caller));
        Box::new(Watch { telemetry: self.clone(), spans, attempts: Vec::new(), fault: None })
    }

    /// Exports the spans that are still queued.
    pub(crate) async fn shutdown(&self) {
        if let Some(exporter) = &self.exporter {
            exporter.shutdown().await;
        }
    }
}

impl Host {
    /// The metrics in the OpenMetrics text format, if the host was opened with `telemetry.metrics_token`.
    pub fn metrics(&self) -> Option<String> {
        self.0.telemetry.as_ref()?.metrics.as_ref().map(Metrics::text)
    }
}

/// One request, while it runs.
pub(crate) struct Watch {
    telemetry: Arc<Telemetry>,
    spans: Option<Spans>,
    attempts: Vec<Attempt>,
    /// What was wrong with the answer that the caller got.
    fault: Option<ErrorType>,
}

/// One sending of a request to its server.
struct Attempt {
    began: Instant,
    took: Option<Duration>,
    error: Option<ErrorType>,
}

/// The conventions' `error.type`.
#[derive(Clone, Copy)]
enum ErrorType {
    Rpc(i64),
    Named(&'static str),
}

impl ErrorType {
    const TOOL: Self = Self::Named("tool_error");
    const CANCELLED: Self = Self::Named("cancelled");

    fn text(self) -> Cow<'static, str> {
        match self {
            Self::Rpc(code) => code.to_string().into(),
            Self::Named(name) => name.into(),
        }
    }
}

/// A request that has ended.
struct Ended<'a> {
    record: &'a Record,
    /// The tool or prompt, if it is a pinned one. Any other name is a caller's or a server's choice.
    target: Option<&'a str>,
    error: Option<ErrorType>,
    attempts: &'a [Attempt],
}

impl Watch {
    /// Makes this request the parent of those that are made with `trace`.
    pub(crate) fn adopt(&mut self, record: &Record, trace: &mut Object) {
        if let Some(spans) = &mut self.spans {
            spans.adopt(record, trace);
        }
    }

    /// The request is about to be sent with `trace`.
    pub(crate) fn sending(&mut self, record: &Record, trace: &mut Object) {
        self.attempts.push(Attempt { began: Instant::now(), took: None, error: Some(ErrorType::CANCELLED) });
        if let Some(spans) = &mut self.spans {
            spans.sending(record, trace);
        }
    }

    /// The server has answered, or has failed to.
    pub(crate) fn heard(&mut self, error: Option<&Error>) {
        let Some(attempt) = self.attempts.last_mut() else { return };
        attempt.took = Some(attempt.began.elapsed());
        attempt.error = error.map(|error| match error.fault() {
            Fault::Rpc(rpc) => ErrorType::Rpc(rpc.code),
            Fault::Timeout => ErrorType::Named("timeout"),
            _ => ErrorType::Named("transport_error"),
        });
    }

    pub(crate) fn answered(&mut self, answer: &Admitted) {
        self.fault = match answer.body() {
            Err(error) => Some(ErrorType::Rpc(error.code)),
            Ok(_) => answer.is_error().then_some(ErrorType::TOOL),
        };
    }

    pub(crate) fn end(mut self, record: &Record, server: Option<&Server>) {
        if let Some(last) = self.attempts.last_mut().filter(|_| record.status == Status::Error) {
            last.error.get_or_insert(ErrorType::TOOL);
        }
        let is_named = matches!(record.method.as_str(), method::TOOLS_CALL | method::PROMPTS_GET);
        let is_pinned = is_named && server.is_some_and(|server| !server.dangerous_unpinned);
        let ended = Ended {
            record,
            target: is_pinned.then_some(&record.name),
            error: if record.status == Status::Cancelled { Some(ErrorType::CANCELLED) } else { self.fault },
            attempts: &self.attempts,
        };
        if let Some(metrics) = &self.telemetry.metrics {
            metrics.count(&ended);
        }
        if let Some(spans) = self.spans {
            spans.end(&ended);
        }
    }
}

impl Attempt {
    fn duration(&self) -> Duration {
        self.took.unwrap_or_else(|| self.began.elapsed())
    }
}
