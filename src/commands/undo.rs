//! `hostward undo`: the edits that `local` tools made.

use hostward_host::Operator;
use hostward_host::undo::{Edit, Selection, Undone};
use hostward_store::Time;
use serde::Serialize;

use super::pin::some_of;
use crate::failure::{Failure, Result};
use crate::globals::{Format, Globals};
use crate::terminal::person::actor;
use crate::terminal::{self, Table, Tone, ask, count, units};

/// How many paths or edits a line names.
const MAX_NAMED: usize = 3;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Put back this edit; its id, or the start of it. Without an id or --since, the edits are listed
    #[arg(conflicts_with_all = ["since", "all"])]
    id: Option<String>,
    /// Put back every edit since then, such as 30m or 2026-05-01, newest first
    #[arg(long, value_name = "WHEN", value_parser = units::parse_since)]
    since: Option<Time>,
    /// Show the edits as diffs, and put nothing back
    #[arg(long)]
    diff: bool,
    /// Include the edits of every project, not only the one in this folder
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    format: Format,
}

/// An edit with what was asked about it.
#[derive(Serialize)]
struct Row<'a> {
    #[serde(flatten)]
    edit: &'a Edit,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
    #[serde(flatten)]
    undone: Option<Undone>,
}

impl Args {
    pub(crate) async fn run(self, globals: &Globals) -> Result {
        let operator = globals.operator()?;
        let here = std::env::current_dir().and_then(std::fs::canonicalize).ok().filter(|_| !self.all);
        let edits = match &self.id {
            Some(id) => vec![operator.edit(id).await?],
            None => operator.edits(Selection { folder: here.as_deref(), since: self.since }).await?,
        };
        if edits.is_empty() && !self.format.json {
            let others = if self.all { "" } else { " here. --all includes other projects" };
            say!("There is no edit to undo{others}.");
            return Ok(());
        }
        if self.diff {
            return self.show(&operator, &edits).await;
        }
        if self.id.is_none() && self.since.is_none() {
            if self.format.json {
                return terminal::json(&edits);
            }
            list(&edits);
            terminal::next(
                "`hostward undo --diff ID` shows one, and `hostward undo ID` or `--since 1h` puts files back",
            );
            return Ok(());
        }
        if self.id.is_none() && !globals.yes && !edits.is_empty() {
            if !self.format.json {
                list(&edits);
            }
            if !ask::confirm(&format!("Undo {}?", count(edits.len(), "edit"))).await? {
                return Err(Failure::failed("nothing was put back. Answer yes, or add --yes"));
            }
        }
        self.undo(&operator, &edits).await
    }

    async fn show(&self, operator: &Operator, edits: &[Edit]) -> Result {
        let mut rows = Vec::new();
        for edit in edits {
            let diff = operator.diff(edit).await?;
            if self.format.json {
                rows.push(Row { edit, diff: Some(diff), undone: None });
                continue;
            }
            let (when, project) = (units::relative(edit.time), terminal::path(&edit.project));
            say!("{} {} in {project}, {when}", Tone::Strong.paint(&edit.id), Tone::Plain.paint(author(edit)));
            diff.lines().for_each(|line| say!("{}", terminal::diff_line(line)));
        }
        if self.format.json { terminal::json(&rows) } else { Ok(()) }
    }

    async fn undo(&self, operator: &Operator, edits: &[Edit]) -> Result {
        let mut rows = Vec::new();
        for edit in edits {
            let undone = operator.undo(edit, actor()).await?;
            if !self.format.json {
                report(edit, &undone);
            }
            rows.push(Row { edit, diff: None, undone: Some(undone) });
        }
        if self.format.json {
            terminal::json(&rows)?;
        }
        match rows.iter().filter(|row| matches!(row.undone, Some(Undone::Refused { .. }))).count() {
            0 => Ok(()),
            refused => Err(Failure::failed(format!(
                "{} not undone. `hostward undo --diff ID` shows the old text",
                count(refused, "edit")
            ))),
        }
    }
}

fn list(edits: &[Edit]) {
    let mut table = Table::new(["ID", "WHEN", "PROJECT", "BY", "CHANGES"]);
    for edit in edits {
        let (when, project) = (units::relative(edit.time), terminal::path(&edit.project));
        table.row([
            Tone::Strong.paint(&edit.id),
            when.into(),
            project,
            author(edit).into(),
            edit.summary().into(),
        ]);
    }
    table.print_or("");
}

fn report(edit: &Edit, undone: &Undone) {
    let id = Tone::Strong.paint(&edit.id);
    match undone {
        Undone::Restored { replaced } => {
            say!("{} {id}, which {}", Tone::Good.paint("Undid"), Tone::Plain.paint(edit.summary()));
            if let Some(replaced) = replaced {
                say!(
                    "  It was cut short, so what it left was kept. `hostward undo {replaced}` brings that back."
                );
            }
        }
        Undone::Refused { changed, later } => {
            let paths = some_of(changed.iter().map(|path| path.display()), MAX_NAMED);
            say!("{} {id}: {} changed since", Tone::Bad.paint("Refused"), Tone::Plain.paint(paths));
            if !later.is_empty() {
                say!("  First undo {}.", some_of(later.iter(), MAX_NAMED));
            }
        }
    }
}

fn author(edit: &Edit) -> String {
    let note = match edit {
        Edit { server, .. } if server.is_empty() => return "your undo".to_owned(),
        Edit { interrupted: true, .. } => " (still running, or interrupted)",
        Edit { asked: true, .. } => " (approved)",
        _ => "",
    };
    format!("{} on {}{note}", edit.tool, edit.server)
}
