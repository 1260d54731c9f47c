//! `hostward demo`: two stories, on an ordinary config and real child processes.

mod forge;
mod stage;
mod tracker;
mod view;
mod workspace;

use std::path::{self, Path, PathBuf};
use std::{env, fs};

use hostward_canary::{Forge, Server, serve_stdio};
use hostward_host::Options;
use hostward_sandbox::Sandbox;
use serde::Serialize;
use tempfile::TempDir;
use tracing::subscriber::{self, NoSubscriber};

use self::stage::Folder;
use crate::failure::{Failure, Result};
use crate::globals::{Format, with_options};
use crate::terminal::{self, spinner::Spinner};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Args {
    #[command(subcommand)]
    child: Option<Child>,
    /// Run in this new or empty folder, and keep its config and record to explore
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Child {
    /// What the demo's config starts
    #[command(hide = true)]
    Serve {
        #[arg(value_parser = ["tracker", "forge", "workspace"])]
        server: String,
    },
}

/// All that the demo found.
#[derive(Serialize)]
struct Findings {
    /// Whether every claim does.
    holds: bool,
    /// What confined the servers.
    sandbox: Option<String>,
    /// Why nothing did.
    sandbox_error: Option<String>,
    /// The folder, if it is kept.
    folder: Option<PathBuf>,
    tracker: tracker::Story,
    forge: forge::Story,
}

/// Something that the demo says of Hostward, and what was seen.
#[derive(Serialize)]
struct Claim {
    claim: &'static str,
    seen: String,
    holds: bool,
}

impl Args {
    pub(crate) async fn run(self) -> Result {
        if let Some(Child::Serve { server }) = self.child {
            let server = match server.as_str() {
                "forge" => Server::forge(Forge::new(forge::STATE)),
                "workspace" => Server::workspace(),
                _ => Server::tracker(),
            };
            return serve_stdio(server, Default::default()).await.map_err(Failure::failed);
        }
        let findings = match &self.keep {
            Some(folder) => play(&make_empty(folder)?, true).await?,
            None => {
                let folder = TempDir::with_prefix("hostward-demo-").map_err(|error| {
                    Failure::failed(format!("cannot make a temporary folder: {error}. Name one with --keep"))
                })?;
                play(folder.path(), false).await?
            }
        };
        if self.format.json {
            terminal::json(&findings)?;
        } else {
            view::show(&findings);
        }
        if findings.holds { Ok(()) } else { Err(Failure::Shown) }
    }
}

async fn play(path: &Path, is_kept: bool) -> Result<Findings> {
    let _spinner = Spinner::start("Running the demo");
    // The stories hold a call and lose a server on purpose, and say so themselves.
    let _quiet = env::var_os("HOSTWARD_LOG").is_none().then(|| subscriber::set_default(NoSubscriber::new()));
    let sandbox = Sandbox::new().probe().await;
    let folder = Folder::write(path, sandbox.is_ok())?;
    if is_kept {
        env::set_current_dir(folder.project()).map_err(stage::failed)?;
    }
    with_options(Options::new(folder.files()), async |host| {
        stage::pin(host).await?;
        let (tracker, forge) = (tracker::play(host, &folder).await?, forge::play(host, &folder).await?);
        if is_kept {
            workspace::play(host, &folder).await?;
        }
        Ok(Findings {
            holds: tracker.claims.iter().chain(&forge.claims).all(|claim| claim.holds),
            sandbox: sandbox.as_ref().ok().map(ToString::to_string),
            sandbox_error: sandbox.as_ref().err().map(ToString::to_string),
            folder: is_kept.then(|| path.to_owned()),
            tracker,
            forge,
        })
    })
    .await
}

fn make_empty(folder: &Path) -> Result<PathBuf> {
    let unusable = |error| Failure::usage(format!("cannot use {}: {error}", folder.display()));
    fs::create_dir_all(folder).map_err(unusable)?;
    if fs::read_dir(folder).map_err(unusable)?.next().is_some() {
        return Err(Failure::usage(format!("{} is not empty. Name a new folder", folder.display())));
    }
    path::absolute(folder).map_err(unusable)
}
