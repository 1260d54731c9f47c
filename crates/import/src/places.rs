use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Where things are on this machine. Every path must be absolute.
#[derive(Clone)]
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
    /// The user's environment variables, which can move a client's files. The crate reads none itself.
    pub environment: BTreeMap<String, String>,
    /// Whether this machine can enforce a sandbox. If not, a new local server is written to run without one.
    pub has_sandbox: bool,
}

impl Places {
    /// The path that a variable names, if it is set.
    pub(crate) fn named_by(&self, variable: &str) -> Option<PathBuf> {
        let path = Path::new(
            self.environment.get(variable).map(|path| path.trim()).filter(|path| !path.is_empty())?,
        );
        Some(match path.strip_prefix("~") {
            Ok(rest) => self.home.join(rest),
            Err(_) => self.project.as_ref().unwrap_or(&self.home).join(path),
        })
    }

    /// The folder that a variable names, else `default` in the home folder.
    pub fn folder(&self, variable: &str, default: &str) -> PathBuf {
        self.named_by(variable).unwrap_or_else(|| self.home.join(default))
    }

    /// Whether `${project}` can stand for this folder. It is never the home folder or in one of its dot-folders.
    pub(crate) fn can_be_project(&self, folder: &Path) -> bool {
        let is_hidden =
            folder.strip_prefix(&self.home).is_ok_and(|rest| rest.to_string_lossy().starts_with('.'));
        !self.holds_home(folder) && !is_hidden
    }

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
