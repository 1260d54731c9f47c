//! `hostward audit show`: one call, from who asked to what came of it.

use hostward_present::{History, Step, when};
use hostward_store::{Entry, Filter, Reader, Record};

use super::status;
use crate::failure::{Failure, Result};
use crate::globals::Format;
use crate::terminal::{self, Tone};

pub(super) async fn run(store: &Reader, id: Option<String>, format: Format) -> Result {
    let id = match id {
        Some(id) => id.trim().to_ascii_lowercase(),
        None => {
            let latest =
                store.audit_list(Filter { requests_only: true, ..Filter::default() }, 1).await?.pop();
            let Record { parent, call, .. } =
                latest.ok_or_else(|| Failure::failed("no call has been recorded yet"))?.record;
            parent.unwrap_or(call)
        }
    };
    let history = History::of(store, &id).await?.ok_or_else(|| {
        Failure::failed(format!(
            "no record has the call id `{id}`. Give a whole id from `hostward audit list`"
        ))
    })?;
    if format.json {
        return terminal::json(&history);
    }
    let Some(Entry { record: last, .. }) = history.rounds.last() else { return Ok(()) };
    say!("{}  {}\n", Tone::Strong.paint(format!("{} {}", last.method, last.name)), status(last.status));
    for (label, fact) in history.facts() {
        say!("{:11}{}", Tone::Dim.paint(label), Tone::Plain.paint(fact));
    }
    say!();
    for Step { at, status: ended, what, detail, .. } in history.steps() {
        let (what, detail) = (Tone::Plain.paint(what), Tone::Dim.paint(detail));
        say!("{} {}  {:11}  {what}  {detail}", when::full(at), when::zone(), status(ended));
    }
    for (title, text) in history.texts() {
        say!("\n{}", Tone::Strong.paint(title));
        terminal::quote("", text);
    }
    Ok(())
}
