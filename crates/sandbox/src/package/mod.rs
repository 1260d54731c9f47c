//! Entries that name a package, such as `npx` and `uvx` ones: installed once, then run directly and offline.

mod installer;
mod local;
mod locate;
mod npm;
mod options;
mod record;
mod settings;
mod uv;
mod venv;

use std::fmt;

use serde::Serialize;

use self::installer::{Installer, Progress};
#[cfg(target_os = "linux")]
pub(crate) use self::local::npm_project;
pub(crate) use self::locate::locate;
use self::record::Record;
use crate::{Error, Plan, Sandbox};

/// Stands for the version of a copy that the project or the user has installed, which is run in place.
const LOCAL: &str = "local";

/// What a command line such as `npx …` or `uvx …` asks for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Package {
    /// Which tool the entry names.
    pub runner: Runner,
    /// The package's bare name, such as `@acme/tracker-mcp`.
    pub name: String,
    /// The package as written, such as `@acme/tracker-mcp@^2`, `tracker[cli]==1.0`, a URL or a folder.
    pub spec: String,
    /// The command, where the entry names it apart from the package (`npx -p`, `uvx --from`).
    pub executable: Option<String>,
    /// The runner's other options with their values, such as `--registry=…`, `--with x` or `--python 3.12`.
    /// They are passed to the installer.
    pub options: Vec<String>,
    /// The version in the lock file. A launch needs it; an install without it resolves `spec` afresh.
    pub version: Option<String>,
}

/// A tool that fetches a package and runs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub enum Runner {
    /// `npx`, or `npm exec`.
    Npx,
    /// `uvx`, or `uv tool run`.
    Uvx,
    /// `bunx`, or `bun x`.
    Bunx,
    /// `pnpm dlx`, or `pnpx`.
    PnpmDlx,
    /// `uv run --with`.
    UvRun,
    /// `pipx run`.
    Pipx,
}

impl Runner {
    fn is_python(self) -> bool {
        matches!(self, Self::Uvx | Self::UvRun | Self::Pipx)
    }
}

impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.version.iter().try_for_each(|version| write!(f, " {version}"))
    }
}

pub(crate) async fn install(
    sandbox: &Sandbox,
    plan: &Plan,
    package: &Package,
    progress: Progress<'_>,
) -> Result<String, Error> {
    if local::find(plan, package)?.is_some() {
        return Ok(LOCAL.to_owned());
    }
    if let Some(record) = Record::find(&plan.folder, package) {
        return Ok(record.version);
    }
    let mut installer = Installer::new(sandbox, plan, package, progress)?;
    if let Some(locked) = package.version.as_deref().filter(|locked| !is_version(locked)) {
        return Err(installer
            .failure(format!("the lock file's {locked:?} is not a version. Remove it and pin again")));
    }
    let (version, program) = match package.runner {
        Runner::Npx | Runner::Bunx | Runner::PnpmDlx => npm::install(&mut installer).await?,
        Runner::UvRun => venv::install_with_uv(&mut installer).await?,
        Runner::Pipx => venv::install_with_pip(&mut installer).await?,
        Runner::Uvx => uv::install(&mut installer).await?,
    };
    if !is_version(&version) {
        return Err(installer.failure("it states no usable version"));
    }
    if package.version.as_ref().is_some_and(|locked| *locked != version) {
        return Err(installer.failure(format!("its source now gives version {version}, not the locked one")));
    }
    installer.finish(&version, &program)?;
    Ok(version)
}

/// A version is the package's own text, bound for the lock file and for command lines.
fn is_version(text: &str) -> bool {
    text.len() <= 128
        && text.starts_with(|c: char| c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || ".+-!_".contains(c))
}
