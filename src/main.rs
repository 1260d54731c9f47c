//! The `hostward` command. Its modules are the binary's own; `lib.rs` is the library.

#[macro_use]
mod terminal;

mod commands;
mod failure;
mod globals;
mod help;
mod lasting;
mod logging;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::commands::Command;
use crate::failure::{Failure, Result};
use crate::globals::Globals;

/// glibc's allocator took a quarter of the CPU of a call with a large structured result.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Decides which MCP server is trusted, which text reaches the model and which action runs
#[derive(Parser)]
#[command(
    name = "hostward",
    version,
    max_term_width = 110,
    after_help = "`hostward help COMMAND` shows a command's options.\n\
                  Exit status: 0 on success, 1 on a refusal, failed call or finding, 2 on bad usage or config."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    globals: Globals,
}

impl Cli {
    /// An editor runs `hook` before every tool, so that is parsed without describing the other commands. Help and
    /// errors are left to the whole parser.
    fn of_a_hook() -> Option<Self> {
        #[derive(Parser)]
        struct Alone {
            #[command(flatten)]
            args: commands::HookArgs,
            #[command(flatten)]
            globals: Globals,
        }
        let words = || std::env::args_os().skip(1);
        words().next().filter(|command| command == "hook")?;
        let Alone { args, globals } = Alone::try_parse_from(words()).ok()?;
        Some(Self { command: Command::Hook(args), globals })
    }
}

fn main() -> ExitCode {
    hostward_sandbox::run_if_launcher();
    let cli = Cli::of_a_hook().unwrap_or_else(|| {
        let mut matches = help::grouped(Cli::command()).get_matches();
        Cli::from_arg_matches_mut(&mut matches).unwrap_or_else(|error| error.exit())
    });
    let status = match run(cli).and_then(|()| terminal::finish()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    };
    terminal::backlog::flush();
    status
}

fn run(Cli { command, globals }: Cli) -> Result {
    logging::start()?;
    #[cfg(unix)]
    allow_more_descriptors();
    let runtime = command.runtime().enable_all().build().map_err(Failure::failed)?;
    let result = runtime.block_on(command.run(&globals));
    // A thread that is blocked on stdin would hold up an ordinary drop.
    runtime.shutdown_background();
    result
}

/// The usual soft limit of 1,024 is spent by a hundred servers and a few hundred connections. Servers inherit the
/// new one, so it stops short of a huge hard limit, up to which some programs close every descriptor.
#[cfg(unix)]
fn allow_more_descriptors() {
    use rustix::process::{Resource, getrlimit, setrlimit};

    const WANTED: u64 = 32_768;
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.current.map(|now| now.max(limit.maximum.unwrap_or(WANTED).min(WANTED)));
    // If this is refused, the old limit stays and the error comes when it is reached.
    let _ = setrlimit(Resource::Nofile, limit);
}
