//! The user's words in an editor. A prompt's words are only filed when it arrives, because the transcript that says who
//! wrote it comes later. One is confirmed when a call first needs it, and needs no search from then on.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hostward_hooks::{Confirmation, Transcript};
use hostward_judge::{Context, Fact, Facts, Rules};
use hostward_store::{ContextKey, Found, Mentions, Result, Store};

/// How long a call waits, in all, for the editor to write its prompt down.
const PATIENCE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(20);
/// A call with more unvouched targets than this is asked about.
const MAX_TARGETS: usize = 64;

/// Teaches `context` the words that the person typed for `values`, in the conversation `key`.
pub(crate) async fn confirm(
    store: &Store,
    key: &ContextKey,
    values: BTreeSet<String>,
    context: &mut Arc<Context>,
) -> Result<()> {
    let deadline = Instant::now() + PATIENCE;
    for value in values {
        let Some(mentions) = store.mentions(key, &value).await? else { continue };
        let mut found = mentions.found.clone();
        if !matches!(found, Some(Found::Typed(_))) {
            let searched = mentions.clone();
            found = tokio::task::spawn_blocking(move || search(&searched, deadline)).await.ok().flatten();
            found.iter().for_each(|found| store.note_found(key, &value, mentions.clone(), found.clone()));
        }
        if let Some(Found::Typed(word)) = found {
            Arc::make_mut(context).learn(Fact::UserText(word));
        }
    }
    Ok(())
}

/// The values of the targets and links that nothing vouches for yet.
pub(crate) fn unvouched(rules: &Rules<'_>, facts: &Facts) -> BTreeSet<String> {
    let targets = rules.targets(facts).into_iter().filter(|(_, origin)| !origin.vouches());
    targets.map(|(target, _)| target.value).take(MAX_TARGETS).collect()
}

/// `None` if the words are in prompts that nobody typed.
fn search(Mentions { words, offsets, found, transcript }: &Mentions, deadline: Instant) -> Option<Found> {
    let transcript: Transcript = serde_json::from_str(transcript).ok()?;
    // A prompt that was waited for in vain is not waited for again, and only what is new is searched.
    let searched = if let Some(Found::Nothing(length)) = found { Some(*length) } else { None };
    let length = transcript.length();
    let mut found = transcript.confirm(words, offsets, Some(searched.unwrap_or(0)));
    while found == Confirmation::Absent && searched.is_none() && Instant::now() < deadline {
        std::thread::sleep(POLL);
        found = transcript.confirm(words, offsets, None);
    }
    match found {
        Confirmation::Typed(word) => Some(Found::Typed(word)),
        Confirmation::Absent => Some(Found::Nothing(length)),
        Confirmation::Refuted => None,
    }
}
