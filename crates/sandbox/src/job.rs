//! A plan with its program found and its folders made.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::environment::{self, Environment};
use crate::program::Finder;
use crate::{Error, Plan, container, memory, package};

/// One process to start: a server, or a step of an install.
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only the Linux sandbox reads every field"))]
pub(crate) struct Job {
    pub(crate) plan: Plan,
    pub(crate) program: PathBuf,
    pub(crate) finder: Finder,
    pub(crate) env: Environment,
    pub(crate) home: PathBuf,
    /// The installed package, inside the server's folder.
    pub(crate) package: Option<PathBuf>,
    /// Further programs that it will run.
    pub(crate) tools: Vec<PathBuf>,
    pub(crate) purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// The package is read-only, and only listed hosts are reached.
    Serve,
    /// The package is writable, and the network is the user's own.
    Fetch,
    /// The package is writable, and only listed hosts are reached.
    Build,
}

impl Job {
    pub(crate) fn server(mut plan: Plan) -> Result<Self, Error> {
        if let Some(path) = plan.cwd.clone().filter(|cwd| !cwd.is_dir()) {
            return Err(Error::NoWorkingDirectory { path });
        }
        let mut finder = Finder::new(&plan);
        let (program, package, tools) = match plan.package.clone() {
            None => (finder.find(&plan.program)?, None, Vec::new()),
            Some(package) => package::locate(&mut plan, &package, &mut finder)?,
        };
        container::refuse(&plan, &program)?;
        let home = plan.home();
        make_private(&home)?;
        let mut job = Self::new(plan, program, finder, home, Purpose::Serve);
        (job.package, job.tools) = (package, tools);
        memory::redirect(&mut job)?;
        Ok(job)
    }

    pub(crate) fn new(plan: Plan, program: PathBuf, finder: Finder, home: PathBuf, purpose: Purpose) -> Self {
        let mut env = environment::for_server(&plan);
        env.insert("PATH".into(), finder.path.clone());
        Self { plan, program, finder, env, home, package: None, tools: Vec::new(), purpose }
    }

    pub(crate) fn cwd(&self) -> &Path {
        self.plan.cwd.as_deref().unwrap_or(&self.home)
    }
}

/// Makes a folder, and any missing above it, for this user alone.
fn make_private(folder: &Path) -> Result<(), Error> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).map_err(Error::at("creating", folder))
}

/// A new folder in `parent`, removed when it is dropped.
pub(crate) fn fresh_folder(parent: &Path) -> Result<TempDir, Error> {
    make_private(parent)?;
    TempDir::with_prefix_in("", parent).map_err(Error::at("creating a folder in", parent))
}

/// Writes by renaming, so that a reader sees all or nothing, and a link that a server left at `path` is replaced
/// rather than followed.
pub(crate) fn replace_file(path: &Path, content: &[u8]) -> Result<(), Error> {
    let write = || -> std::io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(content)?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(Error::at("writing", path))
}
