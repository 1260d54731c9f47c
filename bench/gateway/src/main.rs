//! `cargo run --release -p hostward-bench`. The method and the current table are in `bench/gateway/README.md`.
//!
//! The same binary is the load, the upstream server and the bare relay, each in a process of its own.

#![allow(clippy::disallowed_methods, reason = "it starts what it measures")]

mod chromium;
mod console;
mod entries;
mod hooks;
mod load;
mod report;
mod rows;
mod sandbox;
mod stage;
mod tools;
mod upstream;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use clap::Parser;
use hostward_bench::link::Link;
use hostward_bench::programs::Programs;
use hostward_bench::{Result, listen, proc};

use crate::report::Samples;
use crate::rows::{ROWS, Work};
use crate::stage::{Stage, Subject};

/// Measures Hostward's gateway beside a direct connection, a bare relay and mcp-proxy. Needs Linux.
#[derive(Parser)]
#[command(
    after_help = "Exit status: 0 if every target holds, 1 on a miss, 2 on a wrong reply or other failure."
)]
struct Cli {
    /// Hostward's binary [default: a release build of this checkout]
    #[arg(long, value_name = "FILE")]
    hostward: Option<PathBuf>,
    /// The peer's binary [default: installed from crates.io, under the target folder]
    #[arg(long, value_name = "FILE")]
    peer: Option<PathBuf>,
    /// How many runs each median is of
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// How long each load lasts
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=60))]
    seconds: u64,
    /// Only the rows whose title has this text
    #[arg(long, value_name = "TEXT", default_value = "")]
    rows: String,
    /// Only these subjects
    #[arg(long, value_delimiter = ',', default_value = "direct,relay,peer,hostward")]
    subjects: Vec<Subject>,
    #[command(subcommand)]
    role: Option<Role>,
}

#[derive(clap::Subcommand)]
enum Role {
    /// Measure only thirteen entries of one editor: their idle memory, and the time to list their tools
    Entries,
    /// Measure only what an editor's hook adds to a tool call, in a conversation of 2,000 turns
    Hooks,
    /// Measure only how long each page of the console takes in Chromium, with 8 servers. Needs chromedriver
    Console {
        /// How many calls to record first
        #[arg(long, value_name = "N", default_value_t = 100_000)]
        records: usize,
        /// Also save each page as images: wide and light, and on a phone in the dark theme
        #[arg(long, value_name = "FOLDER")]
        screenshots: Option<PathBuf>,
    },
    /// Measure the sandbox's network and a confined start instead
    Sandbox {
        /// Another build of Hostward, with which the start is compared
        #[arg(long, value_name = "FILE")]
        baseline: Option<PathBuf>,
    },
    /// Be the server that downloads
    #[command(hide = true)]
    Downloader,
    /// Be the upstream server, on stdio unless there is an address
    #[command(hide = true)]
    Upstream { tools: usize, address: Option<SocketAddr> },
    /// Be the bare relay, to an HTTP server or else to a child
    #[command(hide = true)]
    Relay { address: SocketAddr, tools: usize, upstream: Option<SocketAddr> },
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let cli = Cli::parse();
    let done = match cli.role {
        None => measure(cli).await,
        Some(Role::Entries) => Programs::find(cli.hostward, None, false)
            .and_then(|programs| entries::measure(&programs, cli.runs, Duration::from_secs(cli.seconds))),
        Some(Role::Hooks) => {
            Programs::find(cli.hostward, None, false).and_then(|programs| hooks::measure(&programs, cli.runs))
        }
        Some(Role::Console { records, screenshots }) => Programs::find(cli.hostward, None, false)
            .and_then(|programs| console::measure(&programs, cli.runs, records, screenshots.as_deref())),
        Some(Role::Sandbox { baseline }) => Programs::find(cli.hostward, None, false)
            .and_then(|programs| sandbox::measure(&programs, baseline, cli.runs)),
        Some(Role::Downloader) => upstream::serve_downloads().map(|()| true),
        Some(Role::Upstream { tools, address }) => upstream::serve(tools, address).await.map(|()| true),
        Some(Role::Relay { address, tools, upstream }) => {
            relay(address, tools, upstream).await.map(|()| true)
        }
    };
    done.map(|passed| ExitCode::from(u8::from(!passed))).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}

/// Whether every target that was measured holds.
async fn measure(cli: Cli) -> Result<bool> {
    let rows = ROWS.iter().filter(|row| row.title.contains(&cli.rows));
    let mut table: Vec<_> = rows.map(Samples::new).collect();
    if table.is_empty() {
        return Err(format!("no row's title has {:?}", cli.rows).into());
    }
    if !proc::Family::can_read_memory() {
        eprintln!("Idle memory is left out, since only root can measure it.");
        table.retain(|samples| !matches!(samples.row.work, Work::IdleMemory(_)));
    }
    let programs = Programs::find(cli.hostward, cli.peer, cli.subjects.contains(&Subject::Peer))?;
    let (machine, before) = (proc::machine()?, proc::load_average()?);
    let mut stage = Stage::new(programs)?;
    let mut subjects = cli.subjects;
    for run in 1..=cli.runs {
        eprintln!("run {run} of {}", cli.runs);
        for samples in &mut table {
            let row = samples.row;
            for &subject in subjects.iter().filter(|subject| row.work.applies_to(**subject)) {
                let value = row.work.measure(&mut stage, subject, Duration::from_secs(cli.seconds)).await;
                samples.add(subject, value.map_err(|error| format!("{}: {subject:?}: {error}", row.title))?);
            }
        }
        // No subject always runs first.
        subjects.rotate_left(1);
    }
    let records = stage.check_audit()?;
    let passed = report::print(&table);
    println!("\n{machine}. Load average {before} before and {} after.", proc::load_average()?);
    println!("Runs: {}. Every reply was checked, and Hostward's {records} audit records verify.", cli.runs);
    Ok(passed)
}

/// The least that any gateway must do: take a message over HTTP, pass it on, and bring back its answer.
async fn relay(address: SocketAddr, tools: usize, upstream: Option<SocketAddr>) -> Result {
    let link = Arc::new(Link::to_upstream(tools, upstream)?);
    listen::serve(address, move |headers, body| {
        let link = link.clone();
        async move { link.send(headers, body).await.map(Some) }
    })
    .await
}
