//! What people do: pin, approve, deny, grant, revoke, settle and reset. Each decision is recorded as it is stored.

use std::time::Duration;

use hostward_judge::Scope;
use hostward_store::{
    Approval, Approved, ContextKey, Operation, Question, Reader, Record, Remember, Status, Store, call_id,
};

use crate::remember::{self, Giving};
use crate::{Error, Files, Host, Survey};

/// The way to a store for a face. It needs no server, pin or policy, so it works while those are broken.
#[derive(Clone)]
pub struct Operator(pub(crate) Store);

/// Who decides something, for the record.
#[derive(Debug, Clone, Copy)]
pub struct Actor<'a> {
    /// The person.
    pub name: &'a str,
    /// The channel, such as `console`.
    pub via: &'a str,
}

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
    /// It may run, and so may what the question's offer for `remember` says.
    Remember {
        /// Who said so.
        by: String,
        /// `Once`, or one of the question's `offers`.
        remember: Remember,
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
    /// For an answer that cannot be given again: a choice that `question` does not offer counts as `once`.
    pub fn as_offered(self, question: &Question) -> Self {
        match self {
            Self::Remember { by, remember } if question.offer(remember).is_none() => {
                if remember != Remember::Once {
                    tracing::warn!("`{remember}` was not on offer, so the approval is not remembered");
                }
                Self::Approve { by }
            }
            answer => answer,
        }
    }
}

impl Host {
    /// [`Operator::answer`], for someone whom the config makes an approver. Their grants end when it no longer does.
    pub async fn answer_as_approver(&self, id: &str, answer: Answer, actor: Actor<'_>) -> Result<(), Error> {
        let approver = remember::approver(&self.snapshot().config, actor.name);
        self.operator().give(id, answer, actor.via, approver).await
    }
}

impl Operator {
    /// What is stored, to show it.
    pub fn stored(&self) -> &Reader {
        &self.0
    }

    /// Answers the pending approval whose id starts with `id`. `via` names the channel in the record.
    pub async fn answer(&self, id: &str, answer: Answer, via: &str) -> Result<(), Error> {
        self.give(id, answer, via, None).await
    }

    async fn give(&self, id: &str, answer: Answer, via: &str, approver: Option<String>) -> Result<(), Error> {
        let held = self.0.approval(id).await?;
        let (approve, by, giving) = match &answer {
            Answer::Unanswered => return Ok(()),
            Answer::Deny { by } => (false, by, None),
            Answer::Approve { by } | Answer::Remember { by, remember: Remember::Once } => (true, by, None),
            Answer::Remember { by, remember } => (true, by, Some(Giving::remembered(&held, by, *remember)?)),
            Answer::Grant { by, scope, ttl } => (true, by, Some(Giving::timed(&held, by, scope, *ttl)?)),
        };
        let record = |verb, noun| Actor { name: by, via }.answer(verb, noun, &held);
        let answered = if approve { record("approve", "approval of") } else { record("deny", "denial of") };
        let Some(mut giving) = giving else {
            self.recording(answered).await?.answer(&held.id, approve, by, via).await?;
            return Ok(());
        };
        giving.0.iter_mut().for_each(|grant| grant.bounds.approver.clone_from(&approver));
        let (store, grants) = (self.recording(record("grant", "grant for")).await?, giving.0.clone());
        Ok(store.approve_granting(&held.id, answered, grants, move |other| giving.spares(other)).await?)
    }

    /// Takes back the denial or the unused approval whose id starts with `id`, and gives its question as it then is.
    pub async fn take_back(&self, id: &str, actor: Actor<'_>) -> Result<Approval, Error> {
        let held = self.0.approval(id).await?;
        let record = actor.answer("revoke", "revocation of the answer about", &held);
        Ok(self.recording(record).await?.reopen(&held.id).await?)
    }

    /// Takes back an unused approval, because someone who was asked about the same call refused it.
    pub(crate) async fn overrule(&self, approval: &Approval, actor: Actor<'_>) -> hostward_store::Result<()> {
        self.0.flush().await?;
        self.0.recording(actor.answer("deny", "denial of", approval)).withdraw(&approval.id).await.map(drop)
    }

    /// Records that a server's pin was taken out of the lock file.
    pub async fn unpinned(&self, server: &str, actor: Actor<'_>) -> Result<(), Error> {
        self.0.record(actor.record("unpin", format!("removal of the pin of {server}"))).await?;
        self.0.revoke_all(server).await?;
        self.withdraw_where(|question| question.server == server).await?;
        Ok(self.0.flush().await?)
    }

    /// Ends the grant whose id starts with `id`, and gives its whole id.
    pub async fn revoke(&self, id: &str, actor: Actor<'_>) -> Result<String, Error> {
        let grant = self.0.find_grant(id).await?;
        let name = match (grant.server.as_str(), grant.tool.as_str()) {
            ("", _) => "revocation of a grant for local tools".to_owned(),
            (server, "") => format!("revocation of a grant for a host on {server}"),
            (server, tool) => format!("revocation of a grant for {tool} on {server}"),
        };
        let record = Record {
            approval: Some(Box::new(Approved { id: grant.id.clone(), by: grant.by, via: "grant".into() })),
            ..actor.record("revoke", name)
        };
        Ok(self.recording(record).await?.revoke(&grant.id).await?)
    }

    /// Says whether the write in doubt whose id starts with `id` took effect.
    pub async fn settle(&self, id: &str, happened: bool, actor: Actor<'_>) -> Result<Operation, Error> {
        let Operation { id, call, context, server, tool, .. } = self.0.operation(id).await?;
        let project = self.0.audit_call(&call).await?.pop().and_then(|entry| entry.record.project);
        let name =
            format!("settlement of {tool} on {server} as {}", if happened { "done" } else { "failed" });
        let record = Record {
            context: context.id,
            project,
            operation: Some(id.clone()),
            ..actor.record("settle", name)
        };
        Ok(self.recording(record).await?.resolve(&id, happened, actor.name).await?)
    }

    /// Makes a context start over.
    pub async fn reset(&self, key: &ContextKey, actor: Actor<'_>) -> Result<(), Error> {
        let name = format!("reset of a context of {}", key.principal);
        let record = Record { context: key.id.clone(), ..actor.record("reset", name) };
        Ok(self.recording(record).await?.reset_context(key).await?)
    }

    /// Deletes a saved conversation.
    pub async fn delete_conversation(&self, key: &ContextKey, actor: Actor<'_>) -> Result<(), Error> {
        let name = format!("deletion of a conversation of {}", key.principal);
        let record = Record { context: key.id.clone(), ..actor.record("delete", name) };
        self.recording(record).await?.delete_conversation(key).await?;
        Ok(())
    }

    /// Writes what the surveys found to the lock file. A pin that is the same as before decides nothing, and gets no record.
    pub(crate) async fn pin(
        &self,
        files: &Files,
        surveys: &[&Survey],
        actor: Actor<'_>,
    ) -> Result<(), Error> {
        let (mut changed, mut redefined) = (Vec::new(), Vec::new());
        files.edit_lock(|lock| {
            for Survey { server, pin, diff, .. } in surveys {
                let old = lock.servers.insert(server.name.clone(), pin.clone());
                for (name, before) in old.iter().flat_map(|old| &old.definitions.tools) {
                    if pin.definitions.tools.get(name).is_none_or(|now| now.to_value() != before.to_value()) {
                        redefined.push((server.name.to_string(), name.clone()));
                    }
                }
                if diff.needs_review()
                    || old.is_none_or(|old| {
                        old.hints.package != pin.hints.package || old.profile != pin.profile
                    })
                {
                    changed.push(server.name.as_str());
                }
            }
        })?;
        // An approval is bound to the definition, so an answer to one of these would run nothing.
        if !redefined.is_empty() {
            self.withdraw_where(|it| redefined.contains(&(it.server.clone(), it.tool.clone()))).await?;
        }
        for server in changed {
            self.0.record(actor.record("pin", format!("pin of {server}"))).await?;
        }
        Ok(self.0.flush().await?)
    }

    async fn withdraw_where(&self, is_stale: impl Fn(&Question) -> bool) -> Result<(), Error> {
        for held in self.0.pending_approvals().await? {
            if is_stale(&held.question) {
                self.0.withdraw(&held.id).await?;
            }
        }
        Ok(())
    }

    /// Queued records go first, so that a question stands before its answer.
    pub(crate) async fn recording(&self, record: Record) -> Result<Store, Error> {
        self.0.flush().await?;
        Ok(self.0.recording(record))
    }
}

impl Actor<'_> {
    fn answer(self, verb: &str, noun: &str, approval: &Approval) -> Record {
        let Approval { id, context, question, .. } = approval;
        Record {
            context: context.id.clone(),
            project: question.basis.project.clone(),
            approval: Some(Box::new(Approved { id: id.clone(), by: self.name.into(), via: self.via.into() })),
            ..self.record(verb, format!("{noun} {} on {}", question.tool, question.server))
        }
    }

    /// It has no `server`, so it is not counted or listed as one of a server's calls.
    pub(crate) fn record(self, verb: &str, name: String) -> Record {
        Record {
            call: call_id(),
            principal: self.name.to_owned(),
            caller: self.via.to_owned(),
            method: format!("{}{verb}", Record::DECISION),
            name,
            status: Status::Ok,
            ..Record::default()
        }
    }
}
