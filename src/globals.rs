//! The options that every command takes.

use std::path::PathBuf;

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Globals {
    /// The config file [default: $HOSTWARD_CONFIG, else hostward.toml in your config folder]
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
    /// Answer yes wherever Hostward would ask you
    #[arg(long, short, global = true)]
    pub(crate) yes: bool,
}

/// Flattened into the arguments of each command that prints data.
#[derive(clap::Args, Clone, Copy)]
pub(crate) struct Format {
    /// Print JSON
    #[arg(long)]
    pub(crate) json: bool,
}
