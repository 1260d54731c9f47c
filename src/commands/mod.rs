//! One module for each command: its `Args`, whose `run` does the work.

mod canary;

use tokio::runtime::Builder;

use crate::failure::Result;
use crate::globals::Globals;

/// In the order of `--help`.
#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Run a server that marks every channel, to test any MCP client
    Canary(canary::Args),
}

impl Command {
    /// One thread starts fastest, and is enough for one person's requests.
    pub(crate) fn runtime(&self) -> Builder {
        Builder::new_current_thread()
    }

    pub(crate) async fn run(self, _globals: &Globals) -> Result {
        match self {
            Self::Canary(args) => args.run().await,
        }
    }
}
