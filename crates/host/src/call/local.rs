//! Around a write that names files: looking at them for the judge, and copying them for `undo` before it is sent.

use std::sync::Arc;

use hostward_content::TargetKind;
use hostward_judge::{Action, Footprint, Reason, Verdict};
use hostward_rules::config::{Access, Launch};
use hostward_rules::targets::Target;
use hostward_sandbox::Tier;

use super::send::{Sent, ServerReply, Unanswered};
use super::{Call, Input};
use crate::local::Write;
use crate::permit::Permit;
use crate::refusal::{Flow, Stop};
use crate::undo::copy::{Origin, Running, Turn};

/// What a call was last judged on.
#[derive(Default)]
pub(super) struct Judgement {
    pub(super) footprint: Option<Arc<Footprint>>,
    /// Whether it may run only because of what the footprint says.
    is_decisive: bool,
    is_asked: bool,
}

impl Judgement {
    pub(super) fn note(&mut self, verdict: &Verdict) {
        self.is_decisive = matches!(verdict.reason(), Reason::InProject { .. } | Reason::Granted { .. });
        self.is_asked = matches!(verdict, Verdict::Ask(_));
    }
}

/// Looks at the disk, if the verdict or a copy can depend on it.
pub(super) async fn gather(call: &mut Call, input: &Input) -> Flow<()> {
    let (Some(tool), Launch::Command(command)) = (call.subject.tool(), &call.subject.server().launch) else {
        return Ok(());
    };
    let (rule, sandbox) = (&tool.rule, &command.sandbox);
    // No grant covers a protected path, whatever the tool's effect.
    let may_write_files = rule.access == Access::Auto
        && (!sandbox.enabled || !sandbox.write.is_empty())
        && rule.contract.targets.values().any(|target| target.kind == TargetKind::Object);
    if (rule.is_local() || may_write_files) && matches!(input.action, Action::Call | Action::Resume) {
        call.local.footprint = Box::pin(footprint(call, input)).await?.map(Arc::new);
    }
    Ok(())
}

async fn footprint(call: &Call, input: &Input) -> Flow<Option<Footprint>> {
    let Some(tool) = call.subject.tool().cloned() else { return Ok(None) };
    let room = match names_files(call) {
        true => call.snapshot.config.undo.max_size.saturating_sub(call.host.store().edit_bytes().await?),
        false => 0,
    };
    let mounts_git = call.upstream.git.as_ref().is_some_and(|git| !git.is_stale())
        && call.host.sandbox().probe().await.is_ok_and(|enforced| enforced.tier == Tier::Namespaces);
    let (snapshot, server, arguments) =
        (call.snapshot.clone(), call.subject.server().clone(), input.arguments.clone());
    let look = move || {
        Write {
            snapshot: &snapshot,
            server: &server,
            rule: &tool.rule,
            arguments: &arguments,
            mounts_git,
            room,
        }
        .footprint()
    };
    tokio::task::spawn_blocking(look)
        .await
        .map(Some)
        .map_err(|_| Stop::failed("The call's files could not be checked."))
}

fn names_files(call: &Call) -> bool {
    call.subject
        .tool()
        .is_some_and(|tool| tool.rule.is_local() && tool.rule.file_arguments().next().is_some())
}

/// Stores the files that a `local` call names, as they are before it is sent.
pub(super) async fn copy(
    call: &Call,
    input: &Input,
    permit: &Permit,
    call_id: &str,
) -> Result<Option<Box<Running>>, Unanswered> {
    if call.local.footprint.is_none() || !names_files(call) {
        return Ok(None);
    }
    // An earlier round did arrive.
    let may_have_run = permit.operation().is_some_and(|started| started.round() > 0);
    match Box::pin(begin_edit(call, input, call_id)).await {
        Err(stop) if call.local.is_decisive => Err(Unanswered { stop, may_have_run }),
        copied => Ok(copied.ok().flatten()),
    }
}

/// Stores the same files as the call has left them.
pub(super) async fn end_edit(call: &Call, edit: Option<Box<Running>>, sent: &Sent) {
    if let Some(edit) = edit {
        let may_go_on = matches!(sent, Ok(ServerReply::Task(_)) | Err(Unanswered { may_have_run: true, .. }));
        Box::pin(edit.end(may_go_on.then(|| call.subject.timeout()))).await;
    }
}

/// `None` if the call names nothing that can be copied.
async fn begin_edit(call: &Call, input: &Input, call_id: &str) -> Flow<Option<Box<Running>>> {
    let (Some(judged), Some(tool)) = (&call.local.footprint, call.subject.tool()) else { return Ok(None) };
    let Some(project) = &judged.project else { return Ok(None) };
    let not_sent = |why: &str| Stop::failed(format!("Nothing was sent, because {why}. Repeat the call."));
    let turn = Turn::take(call.host.store(), project, call.subject.timeout()).await?;
    let turn = turn.ok_or_else(|| not_sent("another edit in this project has not ended"))?;
    // The edit before this one may have moved something into its way.
    let found = footprint(call, input).await?.unwrap_or_default();
    if call.local.is_decisive && found.places != judged.places {
        return Err(not_sent("its files changed while it was checked"));
    }
    let files = tool
        .rule
        .file_arguments()
        .flat_map(|(name, rule)| Target::all_in(name, rule.kind, input.arguments.get(name)));
    let copyable = |target: Target| {
        let place = found.places.get(&target.value).filter(|place| place.uncopied.is_none())?;
        place.path.clone().filter(|path| path.starts_with(project))
    };
    let Some(paths) = files.map(copyable).collect::<Option<Vec<_>>>().filter(|paths| !paths.is_empty())
    else {
        return Ok(None);
    };
    let origin = Origin {
        call: call_id.to_owned(),
        server: tool.rule.server.to_string(),
        tool: tool.rule.name.clone(),
        asked: call.local.is_asked,
    };
    let running = turn.begin(origin, paths, &call.snapshot.config.undo).await?;
    running.map(|running| Some(Box::new(running))).ok_or_else(|| not_sent("its files could not be copied"))
}
