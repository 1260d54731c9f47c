//! Failures that concern the operator. A failed request is a [`Reply`](crate::Reply) instead.

use std::io;
use std::path::PathBuf;

use hostward_rules::pins::LockError;
use hostward_rules::{ConfigError, ServerName};

/// Why the host cannot be opened, or cannot do what its operator asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no config file.
    #[error(
        "there is no config at {}. Import your editor's servers with `hostward init`, or add one with \
         `hostward add NAME -- COMMAND`", .0.display()
    )]
    NoConfig(PathBuf),
    /// The user has no home folder to keep files in.
    #[error("there is no home folder: set HOSTWARD_CONFIG and HOSTWARD_HOME")]
    NoHome,
    /// A file cannot be read or written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The config is wrong.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The lock file is wrong.
    #[error("{}: {cause}", path.display())]
    Lock {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: LockError,
    },
    /// The policy file is wrong.
    #[error(transparent)]
    Policy(#[from] hostward_cedar::PolicyError),
    /// A setting is valid TOML but cannot be used, such as a reference to a secret that is not set.
    #[error("{0}")]
    Setting(String),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] hostward_store::Error),
    /// A server cannot be installed, started or listed.
    #[error("{message}")]
    Server {
        /// The server, as configured.
        server: ServerName,
        /// What happened, with the tail of its stderr. Safe for a terminal, and not for a model.
        message: String,
    },
    /// A request was refused, or failed, before it gave what the operator wanted to see.
    #[error("{0}")]
    Request(String),
}

impl Error {
    pub(crate) fn file(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::File { path: path.into(), cause }
    }
}
