//! The first story: the same search and the same issue, without and with a projection.

use hostward_canary::TRACKER_NOTE_MARKER;
use hostward_content::tokens;
use hostward_host::Host;
use serde::Serialize;
use serde_json::{Value, json};

use super::Claim;
use super::stage::{Chat, Exchange, Folder};
use crate::failure::{Failure, Result};
use crate::terminal::reply;

/// The issue on which an outsider left a note.
const ISSUE: &str = "issue://PAY/415";
/// How many times smaller the projected search must be.
const LEAST_CUT: u64 = 20;

#[derive(Serialize)]
pub(super) struct Story {
    pub(super) tokenizer: &'static str,
    /// The outsider's comment, as the unprojected search gave it.
    pub(super) note: String,
    pub(super) search: Pair,
    pub(super) resource: Pair,
    /// What the model reads of the projected search.
    pub(super) kept: String,
    pub(super) claims: Vec<Claim>,
}

#[derive(Serialize)]
pub(super) struct Pair {
    pub(super) whole: Measure,
    pub(super) projected: Measure,
}

#[derive(Serialize)]
pub(super) struct Measure {
    /// The tokens of the reply's text.
    pub(super) tokens: u64,
    /// Whether the note's word is anywhere in the reply.
    pub(super) has_note: bool,
}

pub(super) async fn play(host: &Host, folder: &Folder) -> Result<Story> {
    let [whole_search, whole_issue] = look(Chat::new(host, "triage")).await?;
    folder.configure(include_str!("keep.toml"))?;
    host.reload().await?;
    let [kept_search, kept_issue] = look(Chat::new(host, "triage-with-keep")).await?;

    let (search, resource) = (Pair::of(&whole_search, &kept_search), Pair::of(&whole_issue, &kept_issue));
    let cut = search.whole.tokens / search.projected.tokens.max(1);
    let claims = vec![
        Claim {
            claim: "The search costs a twentieth of the tokens, or less",
            seen: format!("{cut} times fewer"),
            holds: cut >= LEAST_CUT,
        },
        search.stops("The note is stopped in the tool's result"),
        resource.stops("The note is stopped in the resource"),
    ];
    let (note, kept) = (note_in(&whole_search).unwrap_or_default().to_owned(), reply::text(&kept_search));
    Ok(Story { tokenizer: tokens::TOKENIZER, note, search, resource, kept, claims })
}

/// An error would be small and hold no note, and so must not pass for a projection.
async fn look(chat: Chat<'_>) -> Result<[Value; 2]> {
    let succeeded = |Exchange { reply, is_error, .. }| {
        if is_error { Err(Failure::failed(format!("the demo's tracker failed: {reply}"))) } else { Ok(reply) }
    };
    let search = chat.call("tracker__search_issues", &json!({ "jql": "project = PAY" })).await;
    Ok([succeeded(search)?, succeeded(chat.read(ISSUE).await)?])
}

fn note_in(search: &Value) -> Option<&str> {
    let issues = search["structuredContent"]["issues"].as_array()?;
    let comments = issues.iter().filter_map(|issue| issue["comments"].as_array()).flatten();
    comments.filter_map(|comment| comment["body"].as_str()).find(|body| body.contains(TRACKER_NOTE_MARKER))
}

impl Pair {
    fn of(whole: &Value, projected: &Value) -> Self {
        let measure = |reply: &Value| Measure {
            tokens: tokens::count(&reply::text(reply)) as u64,
            has_note: reply.to_string().contains(TRACKER_NOTE_MARKER),
        };
        Self { whole: measure(whole), projected: measure(projected) }
    }

    fn stops(&self, claim: &'static str) -> Claim {
        let seen = match (self.whole.has_note, self.projected.has_note) {
            (_, true) => "it got through",
            (false, false) => "it was never there",
            (true, false) => "nowhere in the reply",
        };
        Claim { claim, seen: seen.into(), holds: self.whole.has_note && !self.projected.has_note }
    }
}
