//! `hostward activity`: what was done, by project and conversation.

use std::path::Path;

use hostward_host::activity::{self, Call, Project, ShownEdit};
use hostward_present::when::{self, When};
use hostward_store::{Cursor, Filter, Time};
use serde::Serialize;

use super::audit::{Paging, Selection, status};
use crate::failure::Result;
use crate::globals::{Format, Globals};
use crate::terminal::{self, Tone};

/// As wide as what stands before a call's name.
const INDENT: &str = "              ";
const MAX_DIFF_LINES: usize = 40;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A day, such as yesterday or monday, or how far back to look, such as 2h [default: the latest calls]
    #[arg(value_name = "WHEN", conflicts_with_all = ["since", "until"])]
    during: Option<When>,
    /// The most records to read
    #[arg(long, short = 'n', default_value_t = 200)]
    limit: usize,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    paging: Paging,
}

/// The value for `--before` or `--after` is there if the record may have more that way.
#[derive(Serialize)]
struct Found {
    projects: Vec<Project>,
    before: Option<i64>,
    after: Option<i64>,
}

impl Args {
    pub(crate) async fn run(mut self, globals: &Globals) -> Result {
        if let Some(during) = self.during {
            self.selection.until = during.has_length().then(|| during.clone());
            self.selection.since = Some(during);
        }
        let (operator, filter) = (globals.operator()?, Filter { details: true, ..self.selection.filter()? });
        let page = operator.stored().audit_search(filter, self.paging.cursor(), self.limit).await?;
        let mut projects = operator.activity(&page).await?;
        for shown in activity::edits(&mut projects) {
            // It may have been undone a moment ago.
            shown.diff = operator.diff(&shown.edit).await.ok();
        }
        if self.format.json {
            let row = |cursor: Option<Cursor>| cursor.map(|(Cursor::Before(row) | Cursor::After(row))| row);
            return terminal::json(&Found { projects, before: row(page.older), after: row(page.newer) });
        }
        if projects.is_empty() {
            note!("No call matches. One is recorded when it ends.");
        }
        projects.iter().for_each(show);
        self.paging.hint(&page);
        Ok(())
    }
}

fn show(project: &Project) {
    let folder = project.project.as_deref().map(|folder| terminal::short_path(Path::new(folder)));
    say!(
        "{}",
        Tone::Strong.paint(folder.map_or("Outside any project".to_owned(), |it| format!("Project {it}")))
    );
    for conversation in &project.conversations {
        say!("\n  {}", Tone::Strong.paint(conversation.title()));
        let mut before: Option<Time> = None;
        for call in &conversation.calls {
            if before.replace(call.at).map(when::day) != Some(when::day(call.at)) {
                say!("    {}", Tone::Dim.paint(format!("{} ({})", when::day(call.at), when::zone())));
            }
            show_call(call);
        }
    }
    say!();
}

fn show_call(call: &Call) {
    let server = if call.server.is_empty() { String::new() } else { format!(" on {}", call.server) };
    let (time, what) =
        (Tone::Dim.paint(when::clock(call.at)), Tone::Plain.paint(call.short_name().to_owned() + &server));
    say!("    {time}  {what}  {}  {}", status(call.status), Tone::Dim.paint(&call.call));
    for target in &call.targets {
        let origin = if target.origin.is_empty() { String::new() } else { format!(" ({})", target.origin) };
        let name = Tone::Dim.paint(&target.argument);
        say!("{INDENT}{name} {}{}", Tone::Plain.paint(&target.value), Tone::Dim.paint(origin));
    }
    if call.more_targets > 0 {
        say!("{INDENT}and {} more", call.more_targets);
    }
    if let Some(asked) = &call.asked {
        let reason = asked.reason.as_ref().map(|reason| format!(" because {reason}")).unwrap_or_default();
        say!("{INDENT}{}", Tone::Warn.paint(format!("Asked{reason}.")));
        say!("{INDENT}{}", Tone::Plain.paint(asked.result()));
    }
    call.note.iter().for_each(|note| say!("{INDENT}{}", Tone::Dim.paint(note)));
    if let Some(ShownEdit { edit, diff }) = &call.edit {
        let mut lines = diff.iter().flat_map(|diff| diff.lines());
        lines.by_ref().take(MAX_DIFF_LINES).for_each(|line| say!("{INDENT}{}", terminal::diff_line(line)));
        if let more @ 1.. = lines.count() {
            say!("{INDENT}… {}: `hostward undo --diff {}`", terminal::count(more, "more line"), edit.id);
        }
        say!("{INDENT}It {}. To undo that: `hostward undo {}`", Tone::Plain.paint(edit.summary()), edit.id);
    }
}
