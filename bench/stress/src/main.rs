//! `cargo run --release -p hostward-stress -- COMMAND`. `bench/stress/README.md` says what each checks.
//!
//! The same binary is the clients and, in processes of its own, the servers.

#![allow(clippy::disallowed_methods, reason = "it starts what it measures")]

mod caps;
mod client;
mod cost;
mod costly;
mod isolation;
mod limits;
#[cfg(unix)]
mod replicas;
mod scale;
mod server;
mod site;
mod soak;
mod trouble;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use hostward_bench::Result;
use hostward_bench::programs::Programs;

/// Stresses Hostward on loopback, under caps on memory and time. Needs Linux.
#[derive(Parser)]
#[command(
    after_help = "Exit status: 0 if everything holds, 1 on a miss, 2 on a wrong reply or other failure."
)]
struct Cli {
    /// Hostward's binary [default: a release build of this checkout]
    #[arg(long, global = true, value_name = "FILE")]
    hostward: Option<PathBuf>,
    #[command(subcommand)]
    work: Work,
}

#[derive(clap::Subcommand)]
enum Work {
    /// Compare CPU time and peak memory at the usual size and at ten times it
    Scale,
    /// Go past each default limit
    Limits,
    /// Time a small call to one server beside each costly input from another
    Isolation {
        /// The size of the largest message, which the other sizes follow
        #[arg(long, value_name = "N", default_value_t = 20_000_000)]
        bytes: usize,
    },
    /// Make many calls while other servers and clients misbehave
    Soak {
        /// How many calls the well-behaved clients make
        #[arg(long, value_name = "N", default_value_t = 1_000_000, value_parser = clap::value_parser!(u32).range(10_000..))]
        calls: u32,
    },
    /// Count a write's round trips to PostgreSQL, and compare two replicas with one
    #[cfg(unix)]
    Replicas {
        /// How many writes each replica has in flight
        #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..))]
        in_flight: u8,
    },
    /// Be a server on stdio
    #[command(hide = true)]
    Server(server::Server),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    run(Cli::parse()).await.map(|held| ExitCode::from(u8::from(!held))).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}

async fn run(Cli { hostward, work }: Cli) -> Result<bool> {
    let programs = || Programs::find(hostward, None, false);
    match work {
        Work::Scale => caps::within(scale::run(&programs()?)).await,
        Work::Limits => caps::within(limits::run(&programs()?)).await,
        Work::Isolation { bytes } => caps::within(isolation::run(&programs()?, bytes)).await,
        Work::Soak { calls } => caps::within(soak::run(&programs()?, calls)).await,
        #[cfg(unix)]
        Work::Replicas { in_flight } => caps::within(replicas::run(&programs()?, in_flight.into())).await,
        Work::Server(server) => server.on_stdio().map(|()| true),
    }
}
