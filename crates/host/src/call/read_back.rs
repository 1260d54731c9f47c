//! The reads that the host makes itself, for `require` and `verify`. They are recorded, and reach no context.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hostward_client::Event;
use hostward_content::Reply;
use hostward_judge::{Action, Reason};
use hostward_load::offload;
use hostward_rules::Arguments;
use hostward_rules::catalog::OfferedTool;
use hostward_rules::config::Check;
use hostward_wire::json::Raw;
use hostward_wire::method;
use serde_json::Value;

use super::{Call, Input, Subject, decide, validate};
use crate::audit::AuditEntry;
use crate::permit::{Authorized, Permit};
use crate::refusal::{Flow, Refusal, Stop};
use crate::upstream::Attempt;
use crate::{Caller, Host, Snapshot};

/// Milliseconds before each attempt: enough to outlast the pause before a server that died is started again.
const RESTART_PAUSES: [u64; 3] = [0, 500, 2000];

/// All that is needed to read on a write's behalf, even after that write's call has returned.
struct Reader {
    host: Host,
    snapshot: Arc<Snapshot>,
    caller: Caller,
    write: Arc<OfferedTool>,
    arguments: Arc<Arguments>,
    parent: String,
}

/// A write's `verify`, if it has one.
pub(super) struct Verifier(Option<Box<Reader>>);

pub(super) fn verifier(call: &Call, input: &Input, entry: &AuditEntry) -> Verifier {
    let write = call.subject.tool().filter(|tool| tool.rule.contract.verify.is_some());
    Verifier(write.map(|write| Reader::new(call, write, &input.arguments, entry)))
}

impl Verifier {
    /// Whether reading back shows that the write took effect. A read that fails shows nothing.
    pub(super) async fn verify(&self) -> Option<bool> {
        let reader = self.0.as_ref()?;
        let check = reader.write.rule.contract.verify.as_ref()?;
        Some(Box::pin(reader.value(check, "verify")).await.is_some_and(|value| check.unmet(&value).is_none()))
    }
}

/// Reads `require` live. A call that fails it loses its approval, which was given for things as they were.
pub(super) async fn require(call: &Call, authorized: &Authorized, entry: &AuditEntry) -> Flow<()> {
    let Some(write) = call.subject.tool() else { return Ok(()) };
    let Some(check) = &write.rule.contract.require else { return Ok(()) };
    let (reader, tool) =
        (Reader::new(call, write, &authorized.judged().facts().arguments, entry), check.lookup.tool.clone());
    let refusal = match Box::pin(reader.value(check, "require")).await.map(|value| check.unmet(&value)) {
        Some(None) => return Ok(()),
        Some(Some(expected)) => Refusal::Judged(Reason::Require { tool, expected }),
        None => Refusal::RequireUnread { tool },
    };
    if let Some(approval) = authorized.approval() {
        call.host.store().withdraw(approval).await?;
    }
    Err(refusal.into())
}

impl Reader {
    fn new(
        call: &Call,
        write: &Arc<OfferedTool>,
        arguments: &Arc<Arguments>,
        entry: &AuditEntry,
    ) -> Box<Self> {
        Box::new(Self {
            host: call.host.clone(),
            snapshot: call.snapshot.clone(),
            caller: call.caller.clone(),
            write: write.clone(),
            arguments: arguments.clone(),
            parent: entry.call().to_owned(),
        })
    }

    /// The value that `check` addresses. `None` if the read fails, or is not in service.
    async fn value(&self, check: &Check, purpose: &str) -> Option<Value> {
        let Self { host, snapshot, caller, .. } = self;
        let catalog = host.catalog(snapshot, &caller.principal);
        let tool = catalog.servers().get(&self.write.server.name)?.tools.get(&check.lookup.tool)?;
        let mut entry = AuditEntry::begin(host, snapshot, caller, method::TOOLS_CALL, &tool.name);
        entry.record.parent = Some(self.parent.clone());
        let result = async {
            let subject = Subject::Tool(tool.clone());
            let mut call = Call::open(host, snapshot.clone(), caller.clone(), subject, &mut entry).await?;
            let input = Input::new(Action::ReadBack, check.lookup.arguments(&self.arguments));
            validate(&call, &input, &mut entry)?;
            let judged = decide(&mut call, &input, false, false, &mut entry).await?;
            purpose.clone_into(&mut entry.record.rule);
            read(&call, &judged.without_approval()?.unjournalled(host.store()).await?, &mut entry).await
        };
        let result = result.await;
        let result = entry.record(result).await.ok()?;
        offload::above(offload::PARSE, result.get().len()).await;
        Reply::parse(&result)?.source(tool.rule.boundary.projection.as_deref())
    }
}

/// The result of a declared read, as its server sent it.
pub(super) async fn read(call: &Call, permit: &Permit, entry: &mut AuditEntry) -> Flow<Raw> {
    let deadline = Instant::now() + call.subject.timeout();
    let mut outcome = Err(Stop::failed("The read timed out."));
    for (retries, pause) in (0..).zip(RESTART_PAUSES) {
        entry.record.retries = retries;
        tokio::time::sleep(Duration::from_millis(pause)).await;
        outcome = attempt(call, permit, deadline, entry).await;
        let is_worth_another = matches!(&outcome, Err(Stop::Connection(error)) if error.rpc().is_none());
        if !is_worth_another || Instant::now() >= deadline {
            break;
        }
    }
    outcome
}

async fn attempt(call: &Call, permit: &Permit, deadline: Instant, entry: &mut AuditEntry) -> Flow<Raw> {
    let (caller, generation) = (&call.caller, Some(validate::against_pin(call).await?.generation));
    let attempt = Attempt { caller, deadline, generation, state: None, trace: entry.sending(caller) };
    let reply = call.upstream.ask(permit, attempt).await;
    entry.received(&reply);
    match reply? {
        Event::Complete(result) => Ok(result),
        _ => Err(Stop::failed(format!(
            "{} asked for input, which only a caller can give.",
            call.subject.name()
        ))),
    }
}
