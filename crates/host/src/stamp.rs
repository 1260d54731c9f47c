//! Telling whether a file has changed, mostly without reading it.

use std::fs::{self, File, Metadata};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Longer than the tick of any file system's clock. Until then, a second change can leave every time as it was.
const SETTLING: Duration = Duration::from_secs(3);

/// One file as it was at one moment. Size and modification time alone would miss a change, as under Nix or `cp -p`.
#[derive(Clone)]
pub(crate) struct Stamp {
    pub(crate) path: PathBuf,
    /// `None` if there is no such file.
    status: Option<Status>,
    /// Of the content, if it was read.
    hash: Option<u64>,
    is_settled: bool,
}

#[derive(Clone, Copy, PartialEq)]
struct Status {
    length: u64,
    /// Its device, its inode, and the time of its last change, which no program can set.
    identity: Option<(u64, u64, Duration)>,
}

impl Stamp {
    pub(crate) fn of(path: PathBuf) -> Self {
        Self { path, status: None, hash: None, is_settled: true }.again()
    }

    /// The same file now. It equals this stamp unless the file has changed.
    pub(crate) fn again(&self) -> Self {
        let file = fs::metadata(&self.path).ok();
        let status = file.as_ref().map(|file| match file.is_file() {
            true => Status { length: file.len(), identity: identity(file) },
            // Reading a pipe changes its times, and may work only once.
            false => Status { length: 1, identity: None },
        });
        if status == self.status && self.is_settled {
            return self.clone();
        }
        let is_old =
            |(_, _, changed)| std::time::UNIX_EPOCH.elapsed().is_ok_and(|now| now > changed + SETTLING);
        let is_settled =
            !file.is_some_and(|file| file.is_file()) || status.and_then(|it| it.identity).is_some_and(is_old);
        let hash = (!is_settled || status == self.status).then(|| hash(&self.path).ok()).flatten();
        Self { path: self.path.clone(), status, hash, is_settled }
    }

    /// Whether there is no such file, or nothing in it.
    pub(crate) fn is_empty(&self) -> bool {
        self.status.is_none_or(|status| status.length == 0)
    }
}

impl PartialEq for Stamp {
    fn eq(&self, other: &Self) -> bool {
        // One without a hash was taken when the file had settled, and its status says it all.
        self.status == other.status && self.hash.zip(other.hash).is_none_or(|(one, other)| one == other)
    }
}

/// A lock file can have megabytes, which an idle gateway should not hold.
fn hash(path: &Path) -> io::Result<u64> {
    let (mut file, mut hasher, mut buffer) = (File::open(path)?, DefaultHasher::new(), [0; 8192]);
    while let length @ 1.. = file.read(&mut buffer)? {
        hasher.write(&buffer[..length]);
    }
    Ok(hasher.finish())
}

#[cfg(unix)]
fn identity(file: &Metadata) -> Option<(u64, u64, Duration)> {
    use std::os::unix::fs::MetadataExt;
    let changed = Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?);
    Some((file.dev(), file.ino(), changed))
}

/// Without one, the content is compared every time.
#[cfg(not(unix))]
fn identity(_: &Metadata) -> Option<(u64, u64, Duration)> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_within_one_tick_of_the_clock_is_seen() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        fs::write(&path, "900").unwrap();
        let before = Stamp::of(path.clone());
        assert!(before.again() == before);
        fs::write(&path, "100").unwrap();
        let same_tick = Stamp { status: Stamp::of(path).status, ..before };
        assert!(same_tick.again() != same_tick);
    }

    #[test]
    fn what_is_no_plain_file_never_counts_as_changed() {
        let folder = tempfile::tempdir().unwrap();
        let before = Stamp::of(folder.path().to_owned());
        fs::write(folder.path().join("file"), "").unwrap();
        assert!(before.again() == before);
    }
}
