//! The config lines that `explain` proposes: showing where they go, and writing them.

use std::env;

use hostward_content::visible;
use hostward_host::Files;
use hostward_import::ConfigFile;

use crate::failure::{Failure, Result};
use crate::terminal::{self, Tone, ask};

/// Prints the lines so that appending them to the config leaves it valid. TOML cannot open a table a second time, so
/// lines that belong in an existing one are printed as comments.
pub(super) fn show(files: &Files, lines: &str) -> Result {
    let config = ConfigFile::open(&files.config, env::home_dir().as_deref())?;
    say!("\n{}", Tone::Strong.paint("To change that:"));
    if config.can_append(lines) {
        say!("{}", visible(lines));
        return Ok(());
    }
    let or_write = if is_complete(lines) { ", or run this again with --write" } else { "" };
    say!("# This cannot go at the end of {}. Edit what is there{or_write}.", terminal::path(&files.config));
    lines.lines().for_each(|line| say!("# {}", visible(line.trim_start_matches("# "))));
    Ok(())
}

pub(super) async fn write(files: &Files, lines: Option<&str>, yes: bool) -> Result {
    let lines = lines.ok_or_else(|| Failure::failed("no line of the config would change this"))?;
    if !is_complete(lines) {
        show(files, lines)?;
        return Err(Failure::failed(format!(
            "nothing was written, since this needs a choice of yours. Edit {} by hand",
            terminal::path(&files.config)
        )));
    }
    let mut config = ConfigFile::open(&files.config, env::home_dir().as_deref())?;
    config.merge(lines)?;
    say!("\n{}", visible(lines));
    if !yes && !ask::confirm("Write this to the config?").await? {
        return Err(Failure::failed("nothing was changed. To agree without being asked, add --yes"));
    }
    config.save()?;
    say!("Wrote it to {}.", terminal::path(&files.config));
    Ok(())
}

/// Whether the lines set something, and leave no choice to the person, such as a tool's effect or an argument's name.
fn is_complete(lines: &str) -> bool {
    let mut settings = lines.lines().filter(|line| !line.starts_with(['#', '['])).peekable();
    settings.peek().is_some()
        && settings.all(|line| !line.starts_with("effect") && !line.starts_with("targets"))
}
