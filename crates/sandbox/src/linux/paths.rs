//! Follows a path as the kernel would, remembering the links on the way.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// The kernel's own limit on links in one path.
const MAX_LINKS: usize = 40;

pub(super) struct Resolved {
    /// Absolute and free of links. It need not exist.
    pub(super) real: PathBuf,
    /// Each link's own real path, and its content.
    pub(super) links: Vec<(PathBuf, PathBuf)>,
}

impl Resolved {
    pub(super) fn new(path: &Path) -> Self {
        let mut resolved = Self { real: PathBuf::from("/"), links: Vec::new() };
        resolved.follow(&std::path::absolute(path).unwrap_or_else(|_| path.to_owned()));
        resolved
    }

    /// A link that leads out of a folder which the server can write, and so may be the server's own work.
    pub(super) fn planted_link(&self, writable: &[PathBuf]) -> Option<&Path> {
        let is_writable = |path: &Path| writable.iter().any(|folder| path.starts_with(folder));
        let mut links = self.links.iter().map(|(link, _)| link.as_path());
        let through = links.find(|link| is_writable(link))?;
        // A grant is itself in `writable`, so only a folder that also holds the link can vouch for it.
        let stays =
            writable.iter().any(|folder| through.starts_with(folder) && self.real.starts_with(folder));
        (!stays).then_some(through)
    }

    fn follow(&mut self, path: &Path) {
        for component in path.components() {
            match component {
                Component::RootDir => self.real = PathBuf::from("/"),
                Component::ParentDir => drop(self.real.pop()),
                Component::CurDir | Component::Prefix(_) => {}
                Component::Normal(name) => {
                    self.real.push(name);
                    if let Some(target) =
                        fs::read_link(&self.real).ok().filter(|_| self.links.len() < MAX_LINKS)
                    {
                        self.links.push((self.real.clone(), target.clone()));
                        self.real.pop();
                        self.follow(&target);
                    }
                }
            }
        }
    }
}
