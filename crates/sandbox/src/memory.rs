//! The reference memory server keeps its data inside its package, which is read-only here and is replaced by
//! every upgrade. Its file goes to the private home instead.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::job::{Job, replace_file};
use crate::plan::private_home;

const PACKAGE: &str = "@modelcontextprotocol/server-memory";
const VARIABLE: &str = "MEMORY_FILE_PATH";
const FILE: &str = "memory.jsonl";

/// Where the reference memory server keeps its data, given its [`crate::Plan::folder`], unless its `env` says otherwise.
pub fn memory_file(folder: &Path) -> PathBuf {
    private_home(folder).join(FILE)
}

pub(crate) fn redirect(job: &mut Job) -> Result<(), Error> {
    let first_argument = job.plan.args.first().map(|script| job.cwd().join(script));
    let mut entries =
        [Some(job.program.clone()), first_argument].into_iter().flatten().flat_map(fs::canonicalize);
    let Some(entry) = entries.find(|entry| entry.ancestors().any(|folder| folder.ends_with(PACKAGE))) else {
        return Ok(());
    };
    // The server reads a relative path against its own code.
    let named = Path::new(job.plan.env.get(VARIABLE).map_or(FILE, String::as_str));
    let Some(name) = named.file_name().filter(|_| named.is_relative()) else { return Ok(()) };
    let file = job.home.join(name);
    // A copy that the user installed may have been collecting data before it was listed here.
    let earlier = entry.with_file_name(named);
    if job.package.is_none()
        && job.plan.tenant.is_none()
        && !file.exists()
        && earlier.symlink_metadata().is_ok_and(|found| found.is_file())
    {
        replace_file(&file, &fs::read(&earlier).map_err(Error::at("reading", &earlier))?)?;
    }
    job.env.insert(VARIABLE.into(), file.into());
    Ok(())
}
