//! `hostward audit`: the record of calls.

mod selection;
mod show;

use hostward_present::when;
use hostward_store::{Entry, Filter, Reader, Status};

pub(super) use self::selection::{Paging, Selection};
use crate::failure::{Failure, Result};
use crate::globals::{Format, Globals};
use crate::terminal::{self, Table, Text, Tone};

#[derive(clap::Subcommand)]
pub(crate) enum Args {
    /// Show the latest records, newest first
    List {
        /// The most to show
        #[arg(long, short = 'n', default_value_t = 50)]
        limit: usize,
        #[command(flatten)]
        format: Format,
        #[command(flatten)]
        selection: Selection,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show who asked for one call, who allowed it, and what came of it
    Show {
        /// The call's id [default: the latest call]
        id: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Check that no record was edited, removed or moved
    Verify {
        #[command(flatten)]
        format: Format,
    },
    /// Print the records as JSON Lines, oldest first
    Export {
        #[command(flatten)]
        selection: Selection,
        /// Include the targets, arguments, results and withheld errors that are still stored
        #[arg(long)]
        payloads: bool,
        /// Every command that prints data takes this. An export is JSON either way.
        #[arg(long, hide = true)]
        json: bool,
    },
}

impl Args {
    pub(crate) async fn run(self, globals: &Globals) -> Result {
        let operator = globals.operator()?;
        let store = operator.stored();
        match self {
            Self::List { selection, paging, limit, format } => {
                let filter = Filter { details: !format.json, ..selection.filter()? };
                let page = store.audit_search(filter, paging.cursor(), limit).await?;
                if format.json {
                    return terminal::json(&page.entries);
                }
                table(&page.entries).print_or("No record matches.");
                paging.hint(&page);
                Ok(())
            }
            Self::Show { id, format } => show::run(store, id, format).await,
            Self::Verify { format } => verify(store, format).await,
            Self::Export { selection, payloads, json: _ } => {
                export(store, Filter { payloads, details: payloads, ..selection.filter()? }).await
            }
        }
    }
}

fn table(entries: &[Entry]) -> Table<6> {
    let time = format!("TIME ({})", when::zone());
    let mut table = Table::new(["CALL", &time, "PRINCIPAL", "STATUS", "DECISION", "REQUEST"]);
    for Entry { at, record, .. } in entries {
        let decision = record.verdict.map(|verdict| format!("{verdict}: {}", record.rule));
        let request = if record.name.is_empty() { &record.method } else { &record.name };
        let targets = record.details.iter().flat_map(|details| &details.targets);
        table.row([
            Tone::Dim.paint(&record.call),
            when::full(*at).into(),
            record.principal.as_str().into(),
            status(record.status),
            decision.unwrap_or_default().into(),
            targets.fold(request.clone(), |line, target| format!("{line}  {}", target.value)).into(),
        ]);
    }
    table
}

pub(super) fn status(status: Status) -> Text {
    let tone = match status {
        Status::Ok => Tone::Good,
        Status::NeedsInput | Status::Cancelled => Tone::Plain,
        Status::Pending | Status::Unknown | Status::Unverified => Tone::Warn,
        Status::Error | Status::Failed | Status::Denied | Status::Timeout => Tone::Bad,
    };
    tone.paint(status)
}

async fn verify(store: &Reader, format: Format) -> Result {
    let found = store.audit_verify().await?;
    let rows = terminal::count(usize::try_from(found.rows).unwrap_or(usize::MAX), "row");
    if format.json {
        terminal::json(&found)?;
    } else if found.damage.is_empty() {
        say!("{} {rows} checked.", Tone::Good.paint("The record is intact:"));
        if found.pruned > 0 {
            say!("Rows up to {} were removed by `retain`.", found.pruned);
        }
        if found.last_seq > 0 {
            say!("Row {} has the hash {}.", found.last_seq, found.last_hash);
        }
    } else {
        say!("{} {rows} checked.", Tone::Bad.paint("The record is not as it was written:"));
        found.damage.iter().for_each(|damage| say!("  {damage}"));
        terminal::next(
            "keep a copy of the database as it is, and compare it with a backup or an earlier export",
        );
    }
    if found.damage.is_empty() { Ok(()) } else { Err(Failure::Shown) }
}

async fn export(store: &Reader, filter: Filter) -> Result {
    let mut export = store.audit_export(filter).await?;
    while !terminal::is_closed()
        && let Some(page) = export.next_page().await?
    {
        let mut lines = String::new();
        for entry in &page {
            lines += &serde_json::to_string(entry).map_err(Failure::failed)?;
            lines.push('\n');
        }
        terminal::raw(terminal::escape_hidden(&lines).as_bytes());
    }
    Ok(())
}
