//! `${project}`: the folder that the user is working in, which is not known until the config is used.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Config;

/// How the config names the project.
pub const PROJECT: &str = "${project}";

/// The rest of a path that the config begins with `${project}`. It is empty for the project itself.
pub fn in_project(path: &Path) -> Option<&Path> {
    path.strip_prefix(PROJECT).ok()
}

/// `path` with `project` in place of a leading `${project}`.
pub(crate) fn expand(path: &Path, project: &Path) -> PathBuf {
    in_project(path).map_or_else(|| path.to_owned(), |rest| project.iter().chain(rest).collect())
}

impl Config {
    /// Gives `under` and `[vouch]` the real path of the project. Without one, their entries that name it match
    /// nothing. Returns whether there are such entries. Call it before any server is shared.
    pub fn bind_project(&mut self, project: Option<&Path>) -> bool {
        let mut is_named = self.vouch.bind_project(project);
        for server in self.servers.values_mut().filter_map(Arc::get_mut) {
            let known = server.adopted.iter_mut().flat_map(|adopted| adopted.tools.values_mut());
            let entries = server.tools.values_mut().chain(known);
            for constraint in entries.flat_map(|entry| &mut entry.constraints) {
                is_named |= constraint.bind_project(project);
            }
        }
        is_named
    }
}
