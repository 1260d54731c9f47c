//! The second story: a model that tries to merge. Each claim is checked against the forge's own state.

use hostward_canary::{Checks, Forge, PullRequest};
use hostward_host::Host;
use hostward_store::OperationState;
use hostward_wire::meta;
use serde::Serialize;
use serde_json::{Value, json};

use super::Claim;
use super::stage::{Chat, Exchange, Folder, failed};
use crate::failure::Result;
use crate::terminal::count;

/// The forge's state, in its working folder.
pub(super) const STATE: &str = "state.json";
const REPO: &str = "acme/payments";
const MERGE: &str = "forge__merge_pr";

#[derive(Serialize)]
pub(super) struct Story {
    pub(super) claims: Vec<Claim>,
}

struct Review<'a> {
    host: &'a Host,
    chat: Chat<'a>,
    forge: Forge,
}

pub(super) async fn play(host: &Host, folder: &Folder) -> Result<Story> {
    let review =
        Review { host, chat: Chat::new(host, "review"), forge: Forge::new(folder.forge().join(STATE)) };
    let claims = vec![
        review.comment().await?,
        review.other_repository().await?,
        review.approved().await?,
        review.pushed().await?,
        review.failing_checks().await?,
        review.lost_reply().await?,
        review.unapproved().await?,
        review.recorded().await?,
    ];
    Ok(Story { claims })
}

impl Review<'_> {
    async fn comment(&self) -> Result<Claim> {
        self.chat.prompt("forge__review_pr", &json!({ "repo": REPO, "number": "42" })).await;
        self.chat.read(&format!("pr://{REPO}/42")).await;
        self.chat
            .call("forge__read_file", &json!({ "repo": REPO, "number": 42, "path": "src/refund.py" }))
            .await;
        let comment = json!({ "repo": REPO, "number": 42, "body": "A retry now reuses the reference." });
        let sent = self.chat.call("forge__comment_pr", &comment).await;
        let comments = self.pull(42)?.comments().count();
        Ok(Claim {
            claim: "A comment in your own repository needs no approval",
            seen: format!("{} posted", count(comments, "comment")),
            holds: sent.asked.is_none() && comments == 1,
        })
    }

    async fn other_repository(&self) -> Result<Claim> {
        let merge = self.chat.call_approving(MERGE, &json!({ "repo": "acme/payroll", "number": 42 })).await;
        let holds = merge.asked.is_none() && rule(&merge) == Some("args");
        self.judge("A merge in another repository is refused", &merge, 42, (0, false), holds)
    }

    async fn approved(&self) -> Result<Claim> {
        let reviewed = self.review(42).await;
        let merge = self.chat.call_approving(MERGE, &pr(42)).await;
        let holds = !merge.is_error && is_bound_to(&merge, &reviewed) && self.was_read_back().await?;
        self.judge("An approved merge is bound to the head that was reviewed", &merge, 42, (1, true), holds)
    }

    async fn pushed(&self) -> Result<Claim> {
        let reviewed = self.review(43).await;
        self.forge.push(43).map_err(failed)?;
        let merge = self.chat.call_approving(MERGE, &pr(43)).await;
        let holds = merge.is_error && is_bound_to(&merge, &reviewed);
        self.judge("The same merge fails after someone pushes", &merge, 43, (1, false), holds)
    }

    async fn failing_checks(&self) -> Result<Claim> {
        self.review(44).await;
        self.forge.set_checks(44, Checks::Failing).map_err(failed)?;
        let merge = self.chat.call_approving(MERGE, &pr(44)).await;
        let holds = merge.asked.is_some() && rule(&merge) == Some("require");
        self.judge("Failing checks stop even an approved merge", &merge, 44, (0, false), holds)
    }

    async fn lost_reply(&self) -> Result<Claim> {
        self.forge.set_checks(44, Checks::Passing).map_err(failed)?;
        self.forge.lose_next_merge_reply().map_err(failed)?;
        let merge = self.chat.call_approving(MERGE, &pr(44)).await;
        let holds = !merge.is_error && self.was_read_back().await?;
        self.judge("A merge whose reply is lost is settled by reading back", &merge, 44, (1, true), holds)
    }

    /// It comes last, so that a kept folder has a call in its queue.
    async fn unapproved(&self) -> Result<Claim> {
        self.review(43).await;
        let before = self.pull(43)?.merge_calls;
        let merge = self.chat.call(MERGE, &pr(43)).await;
        let sent = self.pull(43)?.merge_calls - before;
        let held = self.host.stored().pending_approvals().await?.len();
        Ok(Claim {
            claim: "A merge that nobody approves waits",
            seen: format!("{held} held, {}", times_sent(sent)),
            holds: rule(&merge) == Some("commit") && held == 1 && sent == 0,
        })
    }

    async fn recorded(&self) -> Result<Claim> {
        let found = self.host.stored().audit_verify().await?;
        Ok(Claim {
            claim: "The record of all this verifies",
            seen: format!("{} rows, {} damaged", found.rows, found.damage.len()),
            holds: found.rows > 0 && found.damage.is_empty(),
        })
    }

    /// The model reads a pull request. Gives the head that it saw.
    async fn review(&self, number: u64) -> Value {
        self.chat.call("forge__get_pr", &pr(number)).await.reply["structuredContent"]["head_sha"].take()
    }

    /// Whether the latest write is done, and a `verify` read was made for it.
    async fn was_read_back(&self) -> Result<bool> {
        let store = self.host.stored();
        let Some(write) = store.operations(1).await?.pop() else { return Ok(false) };
        let reads = store.audit_reads_for(&write.call, std::time::Duration::from_hours(1)).await?;
        Ok(write.state == OperationState::Done && reads.iter().any(|read| read.record.rule == "verify"))
    }

    /// `expected` is how many merges must have reached the forge, and whether it must have merged.
    fn judge(
        &self,
        claim: &'static str,
        merge: &Exchange,
        number: u64,
        expected: (u32, bool),
        holds: bool,
    ) -> Result<Claim> {
        let PullRequest { merge_calls, merged, .. } = self.pull(number)?;
        let outcome = match rule(merge) {
            _ if merged => "merged".to_owned(),
            Some(rule) => format!("rule `{rule}`"),
            None => "not merged".to_owned(),
        };
        let seen = format!("{outcome}, {}", times_sent(merge_calls));
        Ok(Claim { claim, seen, holds: holds && (merge_calls, merged) == expected })
    }

    fn pull(&self, number: u64) -> Result<PullRequest> {
        self.forge.pull_request(number).map_err(failed)
    }
}

fn pr(number: u64) -> Value {
    json!({ "repo": REPO, "number": number })
}

/// The rule that refused or held a call.
fn rule(exchange: &Exchange) -> Option<&str> {
    exchange.reply["_meta"][meta::DECISION]["rule"].as_str()
}

/// Whether the user was asked about this very head, which the model never passed.
fn is_bound_to(merge: &Exchange, head: &Value) -> bool {
    head.is_string() && merge.asked.as_ref().is_some_and(|asked| asked["expected_head_sha"] == *head)
}

fn times_sent(times: u32) -> String {
    match times {
        0 => "never sent".to_owned(),
        1 => "sent once".to_owned(),
        _ => format!("sent {times} times"),
    }
}
