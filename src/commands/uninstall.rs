//! `hostward uninstall`.

use std::fs;
use std::path::Path;

use hostward_host::Files;
use hostward_import::Plan;
use hostward_sandbox::PrivateHome;

use super::hooks::{Consent, remove_all};
use super::init::{Review, places, stored};
use crate::failure::{Failure, Result};
use crate::globals::{Format, Globals};
use crate::terminal::{self, ask, count};

/// What Hostward keeps in the state folder, with the lock and journal files that add a suffix to these names. The
/// user chooses that folder, and may keep other things in it.
const STATE: [&str; 8] =
    ["backups", "hooks", "servers", "secrets", "master.key", "master.lock", "hostward.db", "gateway.token"];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Show the changes without making them
    #[arg(long)]
    dry_run: bool,
    /// Also delete the secrets, logins, record, backups and servers' private folders; --yes alone keeps them
    #[arg(long, conflicts_with = "dry_run")]
    delete_state: bool,
    #[command(flatten)]
    format: Format,
}

impl Args {
    pub(crate) async fn run(self, globals: &Globals) -> Result {
        let (files, json) = (globals.files()?, self.format.json);
        let places = places(&files)?;
        // First, because Codex keeps its servers and its sandbox in one file.
        remove_all(&places, Consent { dry_run: self.dry_run, yes: globals.yes, json }).await?;
        let plan = Plan::uninstall(&places, &stored(&files)?)?;
        let backup = Review::new(&files, self.dry_run, json, globals.yes).run(&plan).await?;
        match backup {
            _ if json => {}
            Some(_) => say!("\nReturned {} to your editors.", count(plan.servers().len(), "server")),
            None if plan.is_empty() => say!("No editor launches Hostward with this config."),
            None => terminal::next("run this again without --dry-run"),
        }
        if self.dry_run {
            return Ok(());
        }
        if plan.is_partial() {
            return Err(Failure::failed(
                "some entries may still launch Hostward, so its state was kept. Mend what is named above, and run this again",
            ));
        }

        warn_of_private_data(&files);
        let is_needed = names_a_private_file(&files);
        let may_ask = !globals.yes && !json && !is_needed && !plan.needs_state() && files.home.exists();
        let question = "Also delete the secrets, logins, record, backups and servers' private folders? That cannot be undone.";
        if self.delete_state && is_needed {
            return Err(Failure::failed(
                "the state was kept, because the config names a file in it. Move that file first",
            ));
        }
        if self.delete_state && plan.needs_state() {
            return Err(Failure::failed(
                "the state was kept, because it holds the only copy of a token. Do as the warning above says, and run this again",
            ));
        }
        let deletes = self.delete_state || may_ask && ask::confirm(question).await?;
        if deletes {
            delete_state(&files.home).map_err(|error| {
                Failure::failed(format!("cannot delete {}: {error}", files.home.display()))
            })?;
        }
        if !json {
            if deletes {
                say!("Deleted the state in {}.", terminal::path(&files.home));
            } else if files.home.exists() {
                say!("The state stays in {}; --delete-state deletes it.", terminal::path(&files.home));
            }
            terminal::next("restart your editor. You can then delete the config and the hostward program");
        }
        Ok(())
    }
}

/// A server that is launched directly no longer finds what it kept in its private home.
fn warn_of_private_data(files: &Files) {
    let servers = files.home.join("servers").read_dir().into_iter().flatten().flatten();
    let data: Vec<_> = servers.flat_map(|server| PrivateHome::data_of(&server.path())).collect();
    if !data.is_empty() {
        tracing::warn!(
            "servers that are launched directly will not find these files of theirs. Copy what you need:"
        );
        data.iter().for_each(|file| note!("  {}", terminal::path(file)));
    }
}

/// Whether the config, and so an entry written from it, names something in a server's private folder.
fn names_a_private_file(files: &Files) -> bool {
    fs::read_to_string(&files.config)
        .is_ok_and(|text| text.contains(&*files.home.join("servers").to_string_lossy()))
}

fn delete_state(folder: &Path) -> std::io::Result<()> {
    if !folder.exists() {
        return Ok(());
    }
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name();
        let suffix = |ours| name.to_str()?.strip_prefix(ours);
        if STATE.into_iter().filter_map(suffix).any(|suffix| ["", ".lock", "-wal", "-shm"].contains(&suffix))
        {
            if entry.file_type()?.is_dir() {
                fs::remove_dir_all(entry.path())
            } else {
                fs::remove_file(entry.path())
            }?;
        }
    }
    if fs::read_dir(folder)?.next().is_none() && !folder.is_symlink() {
        fs::remove_dir(folder)?;
    }
    Ok(())
}
