use std::io;
use std::path::{Path, PathBuf};

/// The result of a store method.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the store could not do something. Each message ends with the next step, and none holds a payload.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message is its description")]
pub enum Error {
    #[error("the disk that holds Hostward's state is full; free some space and try again")]
    DiskFull,
    #[error(
        "another process is keeping Hostward's database locked; let it finish or stop it, then try again"
    )]
    Locked,
    #[error("Hostward's database failed: {0}")]
    Database(String),
    #[error(
        "PostgreSQL failed: {0}; check that it is running and that `[store] url` is right, `sslmode` included"
    )]
    Postgres(String),
    #[error(
        "`[store] url` is not a PostgreSQL URL; write postgres://USER:PASSWORD@HOST/DATABASE, with any `@` or \
         `%` in the password percent-encoded"
    )]
    Url,
    #[cfg(not(feature = "postgres"))]
    #[error(
        "`[store] url` is set, but this program was built without PostgreSQL; turn on the `postgres` feature of \
         the hostward crate"
    )]
    NoPostgres,
    #[error("`[store] url` has the parameter `{0}`, which Hostward does not support; remove it")]
    UrlParameter(&'static str),
    #[error(
        "cannot use {}: {cause}; make `sslrootcert=` in `[store] url` name the certificate of PostgreSQL's \
         authority", path.display()
    )]
    RootCertificates { path: PathBuf, cause: String },
    #[error("Hostward's {0} cannot be read, because it is damaged or was edited; restore it from a backup")]
    Damaged(&'static str),
    #[error("the {what} has format {found} and this Hostward reads up to {supported}; upgrade Hostward")]
    Newer { what: &'static str, found: i64, supported: i64 },
    #[error(
        "the {what} was written with another master key than {}; put the original key in that file \
         (replicas must all share one)", key.display()
    )]
    KeyMismatch { what: &'static str, key: PathBuf },
    #[error(
        "{} is missing, and the secrets and database beside it can be read only with it; put it back, or move that \
         folder away to start afresh", .0.display()
    )]
    KeyLost(PathBuf),
    #[error(
        "{} was deleted or replaced while Hostward was running, so nothing can be recorded; put it back, or restart \
         Hostward", .0.display()
    )]
    Gone(PathBuf),
    #[error(
        "the database was deleted or replaced while Hostward was running, and the one that is there now lacks recent \
         writes, which could run twice; put it back, or restart Hostward"
    )]
    Behind,
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: String },
    #[error("`{name}` ({limit}) is reached; {}, or raise it under [limits]", way_to_make_room(name))]
    Limit { name: &'static str, limit: usize },
    #[error("no {what} has an id that starts with {id:?}; list them to see their ids")]
    NotFound { what: &'static str, id: String },
    #[error("more than one {what} has an id that starts with {id:?}; give more of the id")]
    Ambiguous { what: &'static str, id: String },
    #[error("{what} {id} is already {state}, so nothing was changed")]
    Settled { what: &'static str, id: String, state: &'static str },
    #[error("{0:?} cannot name a secret; use 1 to 128 letters, digits, `_`, `-` or `.`")]
    SecretName(String),
    #[error("the store is closed, because Hostward is shutting down")]
    Closed,
}

impl Error {
    pub(crate) fn file(path: &Path, cause: &io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::DiskFull,
            _ => Self::File { path: path.to_owned(), cause: cause.to_string() },
        }
    }
}

fn way_to_make_room(limit: &str) -> &'static str {
    match limit {
        "max_held_approvals" => "answer the calls in `hostward approvals list`",
        _ => "send less, wait for some to expire",
    }
}
