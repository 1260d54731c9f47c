//! `hostward generate`: files for shells, `man` and editors, made from the program's own definitions.

mod reference;

use std::fs;
use std::path::PathBuf;

use clap::CommandFactory;
use clap_complete::Shell;
use hostward_rules::config::JSON_SCHEMA;

use crate::Cli;
use crate::failure::{Failure, Result};
use crate::terminal;

#[derive(clap::Subcommand)]
pub(crate) enum Args {
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: Shell,
    },
    /// Write hostward.1, and a man page for each command
    Man {
        /// Where to put them, such as ~/.local/share/man/man1
        folder: PathBuf,
    },
    /// Print the JSON Schema of hostward.toml
    Schema,
    /// Print every command and flag as Markdown
    Reference,
}

impl Args {
    pub(crate) fn run(self) -> Result {
        match self {
            Self::Completions { shell } => {
                // The generator panics if a write fails, so it is kept away from a pipe that may close.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "hostward", &mut script);
                terminal::raw(&script);
            }
            Self::Man { folder } => {
                fs::create_dir_all(&folder)
                    .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
                    .map_err(|error| {
                        Failure::failed(format!(
                            "cannot write to {}: {error}. Name another folder",
                            folder.display()
                        ))
                    })?;
                say!("Wrote the man pages to {}.", terminal::path(&folder));
            }
            Self::Schema => terminal::raw(JSON_SCHEMA.as_bytes()),
            Self::Reference => terminal::raw(reference::page(Cli::command()).as_bytes()),
        }
        Ok(())
    }
}
