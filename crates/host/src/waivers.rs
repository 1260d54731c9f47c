//! The config's waivers: listing them, and ending one on a person's word.

use std::env;

use hostward_import::{ConfigFile, Waiver};

use crate::{Actor, Error, Host};

impl Host {
    /// Those in the config file as it is now.
    pub fn waivers(&self) -> Result<Vec<Waiver>, Error> {
        Ok(ConfigFile::open(&self.files().config, env::home_dir().as_deref()).map_err(unusable)?.waivers())
    }

    /// Edits the config so that the waiver with this [`line`](Waiver::line) ends, records that, and reloads.
    pub async fn revoke_waiver(&self, line: &str, actor: Actor<'_>) -> Result<(), Error> {
        // The file is not touched while the record cannot be written.
        self.store().check().await?;
        let (path, wanted) = (self.files().config.clone(), line.to_owned());
        let edit = move || {
            let mut config = ConfigFile::open_locked(&path, env::home_dir().as_deref())?;
            config.revoke(&wanted)?;
            config.save().map(drop)
        };
        let edited =
            tokio::task::spawn_blocking(edit).await.map_err(|error| Error::Setting(error.to_string()))?;
        edited.map_err(unusable)?;
        self.store().record(actor.record("revoke", format!("revocation of {line}"))).await?;
        self.store().flush().await?;
        // The waiver has ended even if some other fault keeps the files from loading. `load_failure` has that.
        let _ = self.reload().await;
        Ok(())
    }
}

fn unusable(error: hostward_import::Error) -> Error {
    Error::Setting(error.to_string())
}
