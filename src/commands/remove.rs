//! `hostward remove`.

use std::env;

use hostward_import::ConfigFile;

use crate::failure::Result;
use crate::globals::{self, Globals};
use crate::terminal::{self, Tone};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The server's name in the config
    name: String,
}

impl Args {
    pub(crate) fn run(self, globals: &Globals) -> Result {
        let files = globals.files()?;
        // Removing the server may be what mends a config that does not load.
        match files.read_config() {
            Ok(config) => drop(globals::server(&config, &self.name)?),
            Err(hostward_host::Error::Config(_)) => {}
            Err(error) => return Err(error.into()),
        }
        let is_pinned = files.read_lock()?.servers.contains_key(self.name.as_str());
        let mut file = ConfigFile::open(&files.config, env::home_dir().as_deref())?;
        file.remove_server(&self.name)?;
        file.save()?;
        if is_pinned {
            files.edit_lock(|lock| drop(lock.servers.remove(self.name.as_str())))?;
        }
        say!("Removed {} from {}.", Tone::Strong.paint(&self.name), terminal::path(&files.config));
        if let Some(folder) = self.name.parse().ok().map(|name| files.server_folder(&name))
            && folder.exists()
        {
            say!("Its packages and data stay in {}.", terminal::path(&folder));
        }
        Ok(())
    }
}
