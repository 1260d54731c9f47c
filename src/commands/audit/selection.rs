//! The options that choose records, for `audit` and `activity`.

use std::path::{self, PathBuf};

use hostward_present::when::{self, When};
use hostward_store::{Cursor, Filter, Page, Status, Verdict};

use crate::failure::{Failure, Result};

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub(crate) struct Selection {
    /// A server's name in the config
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// A tool's or a prompt's name, with or without its prefix, or a resource's URI
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Who called
    #[arg(long, value_name = "NAME")]
    principal: Option<String>,
    /// A context's id
    #[arg(long, value_name = "ID", visible_alias = "conversation")]
    context: Option<String>,
    /// A project's folder; a dot is this one
    #[arg(long, value_name = "FOLDER")]
    project: Option<PathBuf>,
    /// allow, ask or deny
    #[arg(long)]
    verdict: Option<Verdict>,
    /// How it ended, such as ok, error, denied, pending or unknown
    #[arg(long)]
    status: Option<Status>,
    /// From then on: 2h, 04:05, yesterday, "30 Dec 4pm", or in UTC 2026-03-01
    #[arg(long, value_name = "WHEN")]
    pub(crate) since: Option<When>,
    /// Up to the end of that minute or day
    #[arg(long, value_name = "WHEN")]
    pub(crate) until: Option<When>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Paging")]
pub(crate) struct Paging {
    /// Take the newest matches below this row
    #[arg(long, value_name = "ROW", conflicts_with = "after")]
    before: Option<i64>,
    /// Take the oldest matches above this row; 0 starts at the beginning
    #[arg(long, value_name = "ROW")]
    after: Option<i64>,
}

impl Selection {
    pub(crate) fn filter(self) -> Result<Filter> {
        let Self { server, tool, principal, context, project, verdict, status, since, until } = self;
        let (since, until) = when::period(since.as_ref(), until.as_ref()).map_err(Failure::usage)?;
        // The folder may be gone by now.
        let real =
            |folder: PathBuf| folder.canonicalize().or_else(|_| path::absolute(&folder)).unwrap_or(folder);
        let project = project.map(|folder| real(folder).components().as_path().display().to_string());
        Ok(Filter {
            server,
            tool,
            principal,
            context,
            project,
            verdict,
            status,
            since,
            until,
            ..Filter::default()
        })
    }
}

impl Paging {
    pub(crate) fn cursor(&self) -> Cursor {
        self.after.map(Cursor::After).or(self.before.map(Cursor::Before)).unwrap_or(Cursor::NEWEST)
    }

    /// Says how to go on in the same direction, if there is more.
    pub(crate) fn hint(&self, page: &Page) {
        match if self.after.is_some() { page.newer } else { page.older } {
            Some(Cursor::Before(row)) => {
                note!("For older records add `--before {row}`, or for the oldest `--after 0`.")
            }
            Some(Cursor::After(row)) => note!("For newer records use `--after {row}`."),
            None => {}
        }
    }
}
