//! Asking a person about one of an editor's own tools: through the editor, or else in the queue.

use hostward_hooks::{Decision, ToolUse};
use hostward_judge::Origin;
use hostward_rules::config::Via;
use hostward_rules::targets::Target;
use hostward_store::{ApprovalState, Approved, Consent, Hold, Question, Record, Status};
use hostward_wire::json;

use super::Visit;
use crate::call::shown_target;
use crate::{Error, Snapshot, details};

/// What the person is told.
pub(super) struct Asked {
    pub(super) rule: &'static str,
    pub(super) why: String,
    pub(super) targets: Vec<(Target, Origin)>,
    /// The tool's whole input, with secrets masked.
    pub(super) arguments: String,
}

impl Visit<'_> {
    /// `None` if the person has approved this very call in the queue, which spends the approval.
    pub(super) async fn ask(
        &self,
        snapshot: &Snapshot,
        tool: &ToolUse,
        asked: Asked,
        record: &mut Record,
    ) -> Result<Option<Decision>, Error> {
        let (Asked { rule, why, targets, arguments }, approvals) = (asked, &snapshot.config.approvals);
        let targets: Vec<_> = targets.into_iter().map(shown_target).collect();
        details::asked(record, &why, &targets);
        let refused =
            |next: &str| Some(Decision::Deny(format!("Refused by Hostward's rule `{rule}`: {why}. {next}")));
        if tool.can_ask && approvals.via.contains(&Via::Client) {
            record.status = Status::NeedsInput;
            return Ok(Some(Decision::Ask(format!("Hostward's rule `{rule}`: {why}."))));
        }
        record.status = Status::Denied;
        if !approvals.via.contains(&Via::Queue) {
            return Ok(refused("There is no way to ask a person. Tell the user."));
        }
        let (input, cwd) = (json::canonical(&tool.input), self.event.cwd.to_string_lossy());
        let parts = [&self.key.id, &*tool.name, &input, &cwd].map(str::as_bytes);
        let binding = self.store.keys().hash("editor's approval", &parts);
        let question = Question {
            call: record.call.clone(),
            server: self.hook.setup.editor.id().to_owned(),
            tool: record.name.clone(),
            arguments,
            rule: rule.to_owned(),
            reason: why.clone(),
            targets,
            ..Question::default()
        };
        let hold = Hold { context: self.key.clone(), binding, write: None, question, ttl: approvals.expires };
        let approval = match self.store.approval_for(binding).await? {
            Some(standing) => standing,
            None => self.store.hold(hold).await?,
        };
        let (id, answer) = (approval.id.clone(), approval.answer.clone());
        let (by, via) = answer.map(|answer| (answer.by, answer.via)).unwrap_or_default();
        record.approval = Some(Box::new(Approved { id: id.clone(), by, via }));
        Ok(match approval.state {
            ApprovalState::Pending => {
                record.status = Status::Pending;
                let webhook = approvals.webhook.as_ref().map(|url| snapshot.expand(url));
                let notice = hostward_notify::announce(&snapshot.config, webhook, &self.store, &approval);
                // The call is held all the same if a notice is slow.
                let _ = tokio::time::timeout(std::time::Duration::from_secs(3), notice).await;
                Some(Decision::Deny(format!(
                    "Held by Hostward's rule `{rule}`: {why}. Nothing was done. Ask the user to answer approval {id} in \
                     `hostward approvals list` or the console, then repeat this call with the same arguments."
                )))
            }
            ApprovalState::Approved if self.store.spend(Consent { id, binding }).await? => {
                record.status = Status::Ok;
                None
            }
            ApprovalState::Denied => refused("A person denied it. Do not retry."),
            _ => refused("Its approval has been used. Repeat it to ask again."),
        })
    }
}
