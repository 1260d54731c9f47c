//! A person's side of an approval: what they are shown, and what their answer does.

use std::fmt::Write;
use std::time::Duration;

use hostward_content::{Admitted, visible_line};
use hostward_rules::decide::Scope;
use hostward_store::{Approval, ApprovalState, Digest, NewGrant, Question, Store};
use hostward_wire::{json, method};
use serde_json::{Value, json};

use crate::{Error, Host};

/// Some clients decline every form unseen. No person reads a question and declines it sooner than this.
const HUMAN_SPEED: Duration = Duration::from_secs(1);
/// Characters of one value in a client's form.
const FORM_VALUE: usize = 2000;

/// What a person says about a held call. `by` names them in the record.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub enum Answer {
    /// It may run, once.
    Approve {
        /// Who said so.
        by: String,
    },
    /// It may run, and so may other calls of the tool within `scope`, for a while.
    Grant {
        /// Who said so.
        by: String,
        /// One of the question's `scopes`.
        scope: Scope,
        /// How long the grant lasts.
        ttl: Duration,
    },
    /// It may not run.
    Deny {
        /// Who said so.
        by: String,
    },
    /// Nobody answered, so it goes to the queue.
    #[default]
    Unanswered,
}

impl Answer {
    /// Gives this answer to the pending approval whose id starts with `id`. `via` names the channel in the record.
    pub async fn give(self, store: &Store, id: &str, via: &str) -> Result<(), Error> {
        match self {
            Self::Unanswered => {}
            Self::Approve { by } => drop(store.answer(id, true, &by, via).await?),
            Self::Deny { by } => drop(store.answer(id, false, &by, via).await?),
            Self::Grant { by, scope, ttl } => {
                let scope = json!(scope);
                if !store.approval(id).await?.question.scopes.contains(&scope) {
                    return Err(Error::Request("a grant for that scope would not cover this call".into()));
                }
                let Approval { context, question, .. } = store.answer(id, true, &by, via).await?;
                let (principal, server, tool) = (context.principal, question.server, question.tool);
                store.grant(NewGrant { principal, server, tool, scope, by, ttl }).await?;
            }
        }
        Ok(())
    }
}

impl Host {
    /// [`Answer::give`], in this host's store.
    pub async fn answer(&self, id: &str, answer: Answer, via: &str) -> Result<(), Error> {
        answer.give(self.store(), id, via).await
    }

    /// Takes back the open question about a call, or its unused approval. A denial stands.
    pub(crate) fn withdraw(&self, binding: Digest) {
        let store = self.store().clone();
        self.see_to(async move {
            if let Err(error) = withdraw(&store, binding).await {
                tracing::warn!("an approval could not be withdrawn: {error}");
            }
        });
    }
}

pub(crate) async fn withdraw(store: &Store, binding: Digest) -> hostward_store::Result<()> {
    match store.approval_for(binding).await? {
        Some(open) if open.state != ApprovalState::Denied => store.withdraw(&open.id).await.map(drop),
        _ => Ok(()),
    }
}

/// A held call as a person should read it, with every control and invisible character spelled out.
///
/// Each value stays on its own line, so that none can pose as another. With `max_chars`, a longer value is cut,
/// and says so.
pub fn describe(question: &Question, max_chars: Option<usize>) -> String {
    let shown = |text: &str| {
        let text = visible_line(text);
        match max_chars.and_then(|limit| text.char_indices().nth(limit)) {
            None => text.into_owned(),
            Some((end, _)) => {
                let (head, rest) = text.split_at(end);
                format!("{head}… ({} more characters: see `hostward approvals list`)", rest.chars().count())
            }
        }
    };
    let mut text = format!("Run {} on \"{}\"?\n", shown(&question.tool), question.server);
    let arguments = json::parse(&question.arguments).unwrap_or_default();
    for (name, value) in arguments.as_object().into_iter().flatten() {
        let _ = writeln!(text, "  {} = {}", shown(name), shown(&value.to_string()));
    }
    for target in &question.targets {
        let _ = writeln!(text, "Reaches {} {}: {}", target.kind, shown(&target.value), target.origin);
    }
    let _ = write!(text, "Asked because {} (rule `{}`).", shown(&question.reason), question.rule);
    text
}

/// The elicitation that puts a held call to a client's user.
pub(crate) fn form(question: &Question) -> Admitted {
    let approve = json!({ "type": "boolean", "title": "Approve this call, once", "default": false });
    Admitted::host_worded(&json!({ "method": method::ELICIT, "params": {
        "message": format!("Hostward: {}", describe(question, Some(FORM_VALUE))),
        "requestedSchema": { "type": "object", "properties": { "approve": approve }, "required": ["approve"] },
    }}))
}

/// Reads a client's response to [`form`], which came `elapsed` after the question.
pub(crate) fn read_form(response: &Value, elapsed: Duration, by: &str) -> Answer {
    let by = by.to_owned();
    match (response["action"].as_str(), response["content"]["approve"].as_bool()) {
        (Some("accept"), Some(true)) => Answer::Approve { by },
        (Some("accept"), Some(false)) => Answer::Deny { by },
        (Some("decline"), _) if elapsed >= HUMAN_SPEED => Answer::Deny { by },
        _ => Answer::Unanswered,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_explicit_true_approves_and_only_a_person_denies() {
        let cases = [
            (json!({ "action": "accept", "content": { "approve": true } }), 0, "Approve"),
            (json!({ "action": "accept", "content": { "approve": false } }), 0, "Deny"),
            (json!({ "action": "accept", "content": { "approve": "true" } }), 5, "Unanswered"),
            (json!({ "action": "accept", "content": {} }), 5, "Unanswered"),
            (json!({ "action": "decline", "content": { "approve": true } }), 0, "Unanswered"),
            (json!({ "action": "decline" }), 5, "Deny"),
            (json!({ "action": "cancel" }), 5, "Unanswered"),
            (json!([]), 5, "Unanswered"),
        ];
        for (response, seconds, expected) in cases {
            let answer = read_form(&response, Duration::from_secs(seconds), "local");
            assert!(format!("{answer:?}").starts_with(expected), "{response} gave {answer:?}");
        }
    }
}
