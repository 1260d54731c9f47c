//! `hostward audit`: the record of calls.

mod show;

use hostward_store::{Entry, Filter, Reader, Status, Time, Verdict};

use crate::failure::{Failure, Result};
use crate::globals::{Format, Globals};
use crate::terminal::{self, Table, Text, Tone, units};

#[derive(clap::Subcommand)]
pub(crate) enum Args {
    /// Show the latest records, newest first
    List {
        #[command(flatten)]
        selection: Selection,
        /// The most to show
        #[arg(long, short = 'n', default_value_t = 50)]
        limit: usize,
        #[command(flatten)]
        format: Format,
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
        /// Include the arguments, results and withheld errors that are still stored
        #[arg(long)]
        payloads: bool,
        /// Every command that prints data takes this. An export is JSON either way.
        #[arg(long, hide = true)]
        json: bool,
    },
}

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub(crate) struct Selection {
    /// A server's name in the config
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// A tool's or a prompt's name in `hostward list`, or a resource's URI
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Who called
    #[arg(long, value_name = "NAME")]
    principal: Option<String>,
    /// A context's id
    #[arg(long, value_name = "ID")]
    context: Option<String>,
    /// allow, ask or deny
    #[arg(long)]
    verdict: Option<Verdict>,
    /// How it ended, such as ok, error, denied, pending or unknown
    #[arg(long)]
    status: Option<Status>,
    /// How long ago, such as 2h, or a UTC date or time
    #[arg(long, value_name = "WHEN", value_parser = units::parse_since)]
    since: Option<Time>,
}

impl Selection {
    fn filter(self, payloads: bool) -> Filter {
        let Self { server, tool, principal, context, verdict, status, since } = self;
        Filter { server, tool, principal, context, verdict, status, since, payloads, ..Filter::default() }
    }
}

impl Args {
    pub(crate) async fn run(self, globals: &Globals) -> Result {
        let operator = globals.operator()?;
        let store = operator.stored();
        match self {
            Self::List { selection, limit, format } => {
                let entries = store.audit_list(selection.filter(false), limit).await?;
                if format.json {
                    return terminal::json(&entries);
                }
                table(entries).print_or("No record matches.");
                Ok(())
            }
            Self::Show { id, format } => show::run(store, id, format).await,
            Self::Verify { format } => verify(store, format).await,
            Self::Export { selection, payloads, json: _ } => export(store, selection.filter(payloads)).await,
        }
    }
}

fn table(entries: Vec<Entry>) -> Table<6> {
    let mut table = Table::new(["CALL", "TIME (UTC)", "PRINCIPAL", "STATUS", "DECISION", "REQUEST"]);
    for Entry { at, record, .. } in entries {
        let decision = record.verdict.map(|verdict| format!("{verdict}: {}", record.rule));
        let request = if record.name.is_empty() { record.method } else { record.name };
        table.row([
            Tone::Dim.paint(record.call),
            units::moment(at).into(),
            record.principal.into(),
            status(record.status),
            decision.unwrap_or_default().into(),
            request.into(),
        ]);
    }
    table
}

fn status(status: Status) -> Text {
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
