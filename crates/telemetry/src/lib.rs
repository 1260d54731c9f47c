//! Spans and metrics of the recorded requests, named as OpenTelemetry's conventions for MCP name them.
//!
//! Neither holds an argument, a result, a principal or any words of a server's.
//!
//! This crate is internal to Hostward, and any release may change its API. Programs use the `hostward` crate.

mod exporter;
mod metrics;
mod spans;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hostward_client::{Error, Fault};
use hostward_rules::config::{self, ExpandError, Interpolated};
use hostward_store::{Record, Status};
use hostward_wire::json::Object;
use hostward_wire::{Id, RpcError, method};

use self::exporter::Exporter;
use self::metrics::Metrics;
use self::spans::Spans;

/// The exporter and the metrics of one host.
pub struct Telemetry {
    exporter: Option<Exporter>,
    metrics: Option<Metrics>,
}

impl Telemetry {
    /// `None` if the config asks for neither. `expand` fills in the references of a header's value.
    pub fn new(
        settings: &config::Telemetry,
        expand: impl Fn(&Interpolated) -> Result<String, ExpandError>,
    ) -> Option<Arc<Self>> {
        let exporter = Exporter::new(settings, expand);
        let metrics = settings.metrics_token.as_ref().map(|_| Metrics::new());
        (exporter.is_some() || metrics.is_some()).then(|| Arc::new(Self { exporter, metrics }))
    }

    /// Starts to observe a request that came with this trace context and JSON-RPC id.
    pub fn watch(self: &Arc<Self>, trace: &Object, id: Option<&Id>) -> Box<Watch> {
        let spans =
            self.exporter.as_ref().and_then(Exporter::tracer).map(|tracer| Spans::new(tracer, trace, id));
        Box::new(Watch { telemetry: self.clone(), spans, attempts: Vec::new(), fault: None })
    }

    /// Exports the spans that are still queued.
    pub async fn shutdown(&self) {
        if let Some(exporter) = &self.exporter {
            exporter.shutdown().await;
        }
    }

    /// The metrics in the OpenMetrics text format, if the config has `telemetry.metrics_token`.
    pub fn metrics(&self) -> Option<String> {
        self.metrics.as_ref().map(Metrics::text)
    }
}

/// One request, while it runs.
pub struct Watch {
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
    pub fn adopt(&mut self, record: &Record, trace: &mut Object) {
        if let Some(spans) = &mut self.spans {
            spans.adopt(record, trace);
        }
    }

    /// The request is about to be sent with `trace`.
    pub fn sending(&mut self, record: &Record, trace: &mut Object) {
        self.attempts.push(Attempt { began: Instant::now(), took: None, error: Some(ErrorType::CANCELLED) });
        if let Some(spans) = &mut self.spans {
            spans.sending(record, trace);
        }
    }

    /// The server has answered, or has failed to.
    pub fn heard(&mut self, error: Option<&Error>) {
        let Some(attempt) = self.attempts.last_mut() else { return };
        attempt.took = Some(attempt.began.elapsed());
        attempt.error = error.map(|error| match error.fault() {
            Fault::Rpc(rpc) => ErrorType::Rpc(rpc.code),
            Fault::Timeout => ErrorType::Named("timeout"),
            _ => ErrorType::Named("transport_error"),
        });
    }

    /// The caller is answered: with this JSON-RPC error, or else with a result that may have `isError`.
    pub fn answered(&mut self, error: Option<&RpcError>, is_error: bool) {
        self.fault = error.map(|error| ErrorType::Rpc(error.code)).or(is_error.then_some(ErrorType::TOOL));
    }

    /// The request has ended. `pinned` says that it went to a server whose names were reviewed.
    pub fn end(mut self, record: &Record, pinned: bool) {
        if let Some(last) = self.attempts.last_mut().filter(|_| record.status == Status::Error) {
            last.error.get_or_insert(ErrorType::TOOL);
        }
        let is_named = matches!(record.method.as_str(), method::TOOLS_CALL | method::PROMPTS_GET);
        let ended = Ended {
            record,
            target: (is_named && pinned).then_some(&record.name),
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
