//! Where the config, the pins and the state are, and reading and writing them.

use std::io::{ErrorKind, Write};
use std::path::{self, Path, PathBuf};
use std::{env, fs};

use etcetera::BaseStrategy;
use hostward_rules::constraints::Resolved;
use hostward_rules::{Config, Lock, ServerName};
use hostward_store::{Clock, Store};

use crate::values::Values;
use crate::{Error, Operator};

/// The places of one host's files. Both are absolute.
#[derive(Debug, Clone)]
pub struct Files {
    /// `hostward.toml`.
    pub config: PathBuf,
    /// The state folder.
    pub home: PathBuf,
}

impl Files {
    /// Takes what is given, else `$HOSTWARD_CONFIG` and `$HOSTWARD_HOME`, else the user's own folders.
    ///
    /// The working directory is never searched, because a config runs commands.
    pub fn locate(config: Option<PathBuf>, home: Option<PathBuf>) -> Result<Self, Error> {
        let user = etcetera::choose_base_strategy().ok();
        let choose = |given: Option<PathBuf>, variable, default: Option<PathBuf>| {
            let named = env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
            let path = given.or(named).or(default).ok_or(Error::NoHome)?;
            path::absolute(&path).map_err(Error::file(path))
        };
        let config_folder = user.as_ref().map(|user| user.config_dir().join("hostward"));
        let state_folder = user.map(|user| user.state_dir().unwrap_or(user.data_dir()).join("hostward"));
        Ok(Self {
            config: choose(config, "HOSTWARD_CONFIG", config_folder.map(|dir| dir.join("hostward.toml")))?,
            home: choose(home, "HOSTWARD_HOME", state_folder)?,
        })
    }

    /// `hostward.lock`, beside the config.
    pub fn lock(&self) -> PathBuf {
        self.config.with_file_name("hostward.lock")
    }

    /// The folder of the operator's own profiles, beside the config.
    pub fn profiles(&self) -> PathBuf {
        self.config.with_file_name("profiles")
    }

    /// A server's private home, temporary folder and packages.
    pub fn server_folder(&self, server: &ServerName) -> PathBuf {
        self.home.join("servers").join(server.as_str())
    }

    /// Reads the config.
    pub fn read_config(&self) -> Result<Config, Error> {
        let text = read(&self.config)?.ok_or_else(|| Error::NoConfig(self.config.clone()))?;
        Ok(Config::parse(&text, &self.config, env::home_dir().as_deref())?)
    }

    /// Whether the config may have a `store` key, however that is spelled. It need not be valid.
    pub fn may_name_a_store(&self) -> bool {
        let names_it = |line: &str| {
            let key = line.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '#');
            key.to_ascii_lowercase().starts_with("store")
        };
        fs::read_to_string(&self.config).map_or(true, |text| text.lines().any(names_it))
    }

    /// Reads the pins. There are none until the file exists.
    pub fn read_lock(&self) -> Result<Lock, Error> {
        let path = self.lock();
        let lock = read(&path)?.map(|text| Lock::parse(&text)).transpose();
        Ok(lock.map_err(|cause| Error::Lock { path, cause })?.unwrap_or_default())
    }

    /// Opens the store that `config` describes, or without one the state folder's own. It needs no server, pin
    /// or policy, so that the record can be read and a held call answered while those are broken.
    pub fn open_operator(&self, config: Option<&Config>) -> Result<Operator, Error> {
        self.open_store(config, Clock::default()).map(Operator)
    }

    pub(crate) fn open_store(&self, config: Option<&Config>, clock: Clock) -> Result<Store, Error> {
        self.open_store_at(config, self.store_url(config)?, clock)
    }

    /// For a process that ends within milliseconds.
    pub(crate) fn open_store_briefly(&self, config: Option<&Config>) -> Result<Store, Error> {
        let mut options = self.store_options(config, self.store_url(config)?);
        options.is_brief = true;
        Ok(Store::open(options)?)
    }

    fn store_url(&self, config: Option<&Config>) -> Result<Option<String>, Error> {
        let expand = |url| {
            let values = Values::read(&self.home, std::iter::once(url))?;
            values.expand(url).map_err(|error| Error::Setting(format!("store.url: {error}")))
        };
        let url = config.and_then(|config| config.store.url.as_ref());
        url.map(expand).transpose()
    }

    pub(crate) fn open_store_at(
        &self,
        config: Option<&Config>,
        url: Option<String>,
        clock: Clock,
    ) -> Result<Store, Error> {
        let mut options = self.store_options(config, url);
        options.clock = clock;
        Ok(Store::open(options)?)
    }

    fn store_options(&self, config: Option<&Config>, url: Option<String>) -> hostward_store::Options {
        let mut options = hostward_store::Options::new(&self.home);
        options.url = url.map(Into::into);
        if let Some(Config { limits, contexts, .. }) = config {
            // Without hooks, a mark would have lasted this long.
            options.editor_live_for = options.editor_live_for.max(contexts.ttl);
            options.max_handles = limits.max_handles;
            options.max_stored = limits.max_stored as u64;
            options.max_held_approvals = limits.max_held_approvals;
        }
        options
    }

    /// Changes the pins. Readers see the old file or the new one, and two writers lose nothing of each other's.
    pub fn edit_lock(&self, edit: impl FnOnce(&mut Lock)) -> Result<(), Error> {
        // A file that is a link, into a dotfiles repository say, stays one.
        let path = fs::canonicalize(self.lock()).unwrap_or_else(|_| self.lock());
        let folder = path.parent().unwrap_or(&self.home);
        #[cfg(unix)]
        let _turn = fs::File::open(folder)
            .and_then(|turn| turn.lock().map(|()| turn))
            .map_err(Error::file(folder))?;
        let mut lock = self.read_lock()?;
        edit(&mut lock);
        let replace = || {
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(lock.to_text().as_bytes())?;
            if let Ok(like) = fs::metadata(&path).or_else(|_| fs::metadata(&self.config)) {
                file.as_file().set_permissions(like.permissions())?;
            }
            file.as_file().sync_all()?;
            file.persist(&path).map(drop).map_err(|failed| failed.error)
        };
        replace().map_err(Error::file(&path))
    }
}

/// A text file's contents, or `None` if there is no such file.
pub(crate) fn read(path: &Path) -> Result<Option<String>, Error> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(Some(text)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            Err(Error::file(path)(std::io::Error::other("the file is not UTF-8; save it as UTF-8")))
        }
        Err(error) => Err(Error::file(path)(error)),
    }
}

/// Where an absolute path leads once links are followed, though its end need not exist yet.
pub(crate) fn resolve(path: &Path) -> Option<Resolved> {
    let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok())?;
    let rest = path.strip_prefix(existing).ok()?;
    // `..` after a missing folder could lead anywhere once that folder is made.
    let plain = rest.components().all(|part| matches!(part, path::Component::Normal(_)));
    let real = fs::canonicalize(existing).ok().filter(|_| plain)?;
    Some(Resolved { path: real.iter().chain(rest).collect(), exists: existing == path })
}
