//! The reads that the host makes itself, for `require` and `verify`. They are recorded, and reach no context.

use std::sync::Arc;
use std::time::Instant;

use hostward_client::{Event, Request};
use hostward_content::Reply;
use hostward_rules::catalog::OfferedTool;
use hostward_rules::config::Check;
use hostward_rules::pins::Kind;
use hostward_store::{Consent, Verdict};
use hostward_wire::json::{self, Object, Raw};
use hostward_wire::method;
use serde_json::Value;

use super::send::named;
use super::{Call, Flow, Stop, Trail};
use crate::upstream::Upstream;
use crate::{Caller, Host, Snapshot};

/// Enough to outlast the pause before a server that died is started again.
const RESTART_PAUSES: [u64; 3] = [0, 500, 2000];

/// All that is needed to read on a call's behalf, even after that call has returned.
pub(super) struct Reader {
    host: Host,
    snapshot: Arc<Snapshot>,
    caller: Caller,
    upstream: Arc<Upstream>,
    parent: String,
}

/// A write's `verify`, if it has one.
pub(super) struct Verifier(Option<(Reader, Arc<OfferedTool>, Object)>);

impl Verifier {
    /// Whether reading back shows that the write took effect. A read that fails shows nothing.
    pub(super) async fn verify(&self) -> Option<bool> {
        let (reader, tool, arguments) = self.0.as_ref()?;
        let check = tool.rule.contract.verify.as_ref()?;
        Some(
            reader
                .value(tool, check, arguments, "verify")
                .await
                .is_some_and(|value| check.test(&value).is_ok()),
        )
    }
}

impl Call {
    /// Reads `require` live. A call that fails it loses its approval, which was given for things as they were.
    pub(super) async fn require(&self, consent: Option<&Consent>, trail: &Trail) -> Flow<()> {
        let Some(tool) = self.subject.tool() else { return Ok(()) };
        let Some(check) = &tool.rule.contract.require else { return Ok(()) };
        let stop = match Box::pin(self.reader(trail).value(tool, check, &self.arguments, "require")).await {
            Some(value) => match check.test(&value) {
                Ok(()) => return Ok(()),
                Err(reason) => reason.into(),
            },
            None => Stop::denied(
                "require",
                format!(
                    "Refused by the rule `require`: {} could not be read, so this was not sent. Try again later.",
                    check.lookup.tool
                ),
            ),
        };
        if let Some(consent) = consent {
            self.host.store().withdraw(&consent.id).await?;
        }
        Err(stop)
    }

    pub(super) async fn verify(&self, trail: &Trail) -> Option<bool> {
        self.verifier(trail).verify().await
    }

    pub(super) fn verifier(&self, trail: &Trail) -> Verifier {
        let tool = self.subject.tool().filter(|tool| tool.rule.contract.verify.is_some());
        Verifier(tool.map(|tool| (self.reader(trail), tool.clone(), Object::clone(&self.arguments))))
    }

    pub(super) fn reader(&self, trail: &Trail) -> Reader {
        Reader {
            host: self.host.clone(),
            snapshot: self.snapshot.clone(),
            caller: self.caller.clone(),
            upstream: self.upstream.clone(),
            parent: trail.call().to_owned(),
        }
    }
}

impl Reader {
    /// The value that `check` addresses. `None` if the read fails, or is not in service.
    async fn value(
        &self,
        write: &OfferedTool,
        check: &Check,
        arguments: &Object,
        purpose: &str,
    ) -> Option<Value> {
        let catalog = self.host.catalog(&self.snapshot, &self.caller.principal);
        let read = catalog.servers().get(&write.server.name)?.tools.get(&check.lookup.tool)?;
        let arguments = check.lookup.arguments(arguments);
        let mut trail =
            Trail::begin(&self.host, &self.snapshot, &self.caller, method::TOOLS_CALL, &read.name);
        trail.record.parent = Some(self.parent.clone());
        trail.record.verdict = Some(Verdict::Allow);
        trail.record.rule = purpose.to_owned();
        let canonical = json::canonical(&Value::Object(arguments.clone()));
        trail.record.arguments_hash =
            Some(self.host.store().keys().hash("arguments", &[canonical.as_bytes()]));
        let result = self.read(read, &arguments, &mut trail).await;
        let result = trail.close(result).await.ok()?;
        Reply::parse(&result)?.source(read.rule.boundary.projection.as_deref())
    }

    /// The result of a declared read, as its server sent it.
    pub(super) async fn read(&self, tool: &OfferedTool, arguments: &Object, trail: &mut Trail) -> Flow<Raw> {
        trail.via(&self.upstream, &tool.server);
        if !tool.rule.is_read() {
            return Err(Stop::denied(
                "no-effect",
                format!("{} is not declared with effect = \"read\".", tool.name),
            ));
        }
        let deadline = Instant::now() + tool.rule.timeout;
        let mut outcome = Err(Stop::failed("The read timed out."));
        for (attempt, pause) in (0..).zip(RESTART_PAUSES) {
            trail.record.retries = attempt;
            tokio::time::sleep(std::time::Duration::from_millis(pause)).await;
            outcome = match self.attempt(tool, arguments, deadline, trail).await {
                Ok(settled) => return settled,
                Err(error) => Err(error.into()),
            };
            if Instant::now() >= deadline {
                break;
            }
        }
        outcome
    }

    /// The outer error is worth another attempt.
    async fn attempt(
        &self,
        tool: &OfferedTool,
        arguments: &Object,
        deadline: Instant,
        trail: &mut Trail,
    ) -> Result<Flow<Raw>, hostward_client::Error> {
        let live = self.upstream.live(&self.host, &self.snapshot, &tool.server).await?;
        if !live.change(Kind::Tool, &tool.rule.name).in_service() {
            return Ok(Err(Stop::denied("drift", format!("{} has changed since it was pinned.", tool.name))));
        }
        let mut request = Request::new(method::TOOLS_CALL, named(&tool.rule.name, arguments), deadline);
        request.name = Some(tool.rule.name.clone());
        request.param_headers = tool.headers.headers(arguments);
        request.trace.clone_from(&self.caller.trace);
        request.generation = Some(live.handshake.generation);
        trail.sending(&mut request.trace);
        let said = async { self.upstream.client.request(request).await?.next().await }.await;
        trail.heard(&said);
        match said {
            Ok(Event::Complete(result)) => Ok(Ok(result)),
            Ok(_) => {
                Ok(Err(Stop::failed(format!("{} asked for input, which only a caller can give.", tool.name))))
            }
            Err(error) if error.rpc().is_some() => Ok(Err(error.into())),
            Err(error) => Err(error),
        }
    }
}
