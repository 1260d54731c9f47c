use std::path::{Path, PathBuf};

/// Where things are on this machine. The crate reads no environment variable; every path must be absolute.
#[derive(Clone, Debug)]
pub struct Places {
    /// The user's home folder.
    pub home: PathBuf,
    /// `$XDG_CONFIG_HOME`, else `~/.config`.
    pub config_home: PathBuf,
    /// The project in which the user ran the command, if any.
    pub project: Option<PathBuf>,
    /// Hostward's config file, which need not exist yet.
    pub config: PathBuf,
    /// Hostward's state folder, which receives the backups.
    pub state: PathBuf,
    /// The `hostward` executable that clients are to launch.
    pub program: PathBuf,
}

impl Places {
    /// The folders in which desktop programs keep their settings on Linux, macOS and Windows.
    pub(crate) fn application_folders(&self) -> [PathBuf; 3] {
        [
            self.config_home.clone(),
            self.home.join("Library/Application Support"),
            self.home.join("AppData/Roaming"),
        ]
    }

    /// Whether a gateway finds the state folder without any variable, which a desktop client would not pass on.
    pub(crate) fn state_is_default(&self) -> bool {
        self.state == self.home.join(".local/state/hostward")
    }

    /// Whether a grant of this folder would cover all of the user's files.
    pub(crate) fn holds_home(&self, folder: &Path) -> bool {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        real(&self.home).starts_with(real(folder))
    }
}
