//! Reads a server's complaints for signs that the sandbox caused them. The kernel tells us nothing of a refused file.

use std::path::{Component, Path, PathBuf};

use super::entry::{MAX_PATH, as_path, is_code, is_database, is_too_wide};
use super::{Denial, users_home, within};
use crate::{Plan, platform};

/// How a path looks that is hidden. All signs are in lower case.
const MISSING: &[&str] = &[
    "enoent",
    "no such file",
    "file not found",
    "nosuchfileexception",
    "filenotfoundexception",
    "sqlite_cantopen",
    "can't open",
    "cannot open",
    "could not open",
    "unable to open",
    "cannot access",
    "not accessible",
];
/// These are said of much besides files, so they count only beside a path.
const ABSENT: &[&str] = &["not found", "does not exist", "cannot find", "not a valid"];
const FORBIDDEN: &[&str] = &["eacces", "permission denied", "accessdeniedexception"];
const READ_ONLY: &[&str] = &[
    "erofs",
    "read-only file",
    "read only file",
    "readonly file",
    "readonlyfilesystem",
    "file system is read-only",
    "filesystem is read-only",
    "not writable",
    "not writeable",
    "readonly database",
    "read-only database",
    "sqlite_readonly",
];
/// What is said of a database that cannot be made, or whose journal cannot.
const NO_DATABASE: &[&str] =
    &["unable to open database", "unable to open the database", "cannot open database", "sqlite_cantopen"];
const CREATING: &[&str] = &["mkdir", "create", "touch", "rename", "write"];
const SOCKETS: &[&str] = &[
    "listen eperm",
    "listen eacces",
    "connect eperm",
    "bind: operation not permitted",
    "socket() failed: operation not permitted",
];
const NAMESPACES: &[&str] = &["no usable sandbox", "failed to move to new namespace", "without --no-sandbox"];
/// How Node and Python begin an error of the file system.
const ERROR_CODES: [&str; 6] = ["EROFS:", "EACCES:", "ENOENT:", "[Errno 30]", "[Errno 13]", "[Errno 2]"];
/// SQLite's own words for a file, or a journal beside it, that it may not write.
const SQLITE_ERRORS: [&str; 2] = ["attempt to write a readonly database", "unable to open database file"];
/// A longer result is taken for content, whatever it holds.
const MAX_ERROR_RESULT: usize = 1024;
/// Lines that are read, from the end.
const MAX_LINES: usize = 200;
/// Paths that are looked up for one complaint.
const MAX_PATHS: usize = 64;

/// A failure, as the server put it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Complaint<'a> {
    /// Its error, or the end of its stderr.
    pub text: &'a str,
    /// The strings among the arguments of the call that failed.
    pub arguments: &'a [String],
    /// What that call was declared to do.
    pub intent: Intent,
}

impl Complaint<'_> {
    /// Whether a result that is not marked as an error reads like an error of the file system.
    pub fn is_in(result: &str) -> bool {
        result.len() <= MAX_ERROR_RESULT
            && (mentions(result, &ERROR_CODES) || mentions(result, &SQLITE_ERRORS))
    }
}

/// What a call does to the files that it names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Intent {
    /// It only reads.
    Read,
    /// It changes something.
    Write,
    /// Nobody has said.
    #[default]
    Unknown,
}

impl Plan {
    /// What the sandbox probably denied the server, to judge by its complaint. It asks for the least that could help:
    /// a path that exists is read before it is written.
    pub fn suspects(&self, complaint: &Complaint<'_>) -> Vec<Denial> {
        if !self.policy.enabled {
            return Vec::new();
        }
        let lines: Vec<_> = complaint.text.lines().rev().take(MAX_LINES).collect();
        let all = lines.join("\n").to_ascii_lowercase();
        let others = [(SOCKETS, Denial::Socket), (NAMESPACES, Denial::Namespaces)];
        let others = others.into_iter().filter(|(signs, _)| mentions(&all, signs)).map(|(_, denial)| denial);
        self.suspected_file(complaint, &lines, &all).into_iter().chain(others).collect()
    }

    /// Whether `denial` is about a path that the server's own entry names, or the folder of a database that it names.
    pub fn entry_names(&self, denial: &Denial) -> bool {
        let holds_journal =
            |folder: &Path, named: &Path| is_database(named) && named.parent() == Some(folder);
        matches!(denial, Denial::Read(path) | Denial::Write(path) | Denial::Folder(path)
            if self.configured_paths().any(|named| named == *path || holds_journal(path, &named)))
    }

    fn suspected_file(&self, complaint: &Complaint<'_>, lines: &[&str], all: &str) -> Option<Denial> {
        let is_about_files =
            |text: &str| [MISSING, FORBIDDEN, READ_ONLY].iter().any(|signs| mentions(text, signs));
        let mut named = Vec::new();
        for line in lines {
            let words = line.to_ascii_lowercase();
            if is_about_files(&words) || mentions(&words, ABSENT) {
                let room = MAX_PATHS - named.len();
                let mut paths: Vec<_> =
                    self.paths_in(line).filter(|path| !self.is_own_code(path)).take(room).collect();
                // A line often begins with the path of the program that complains.
                paths.sort_by_key(|path| line.starts_with(&*path.to_string_lossy()));
                named.extend(paths.into_iter().map(|path| (path, words.clone())));
            }
        }
        let given: Vec<_> =
            complaint.arguments.iter().filter_map(|text| as_path(text)).take(MAX_PATHS).collect();
        let is_unplaced = given.is_empty()
            && named
                .iter()
                .all(|(path, words)| !words.contains(&path.to_string_lossy().to_ascii_lowercase()));
        if is_unplaced && let Some(folder) = self.read_only_folder(complaint, lines, all) {
            return Some(Denial::Write(folder));
        }
        // A program that makes the folders on its way to a file fails at the first that is hidden, far above the file.
        let lack = |(path, words): &(PathBuf, String)| {
            let mut goals = given.iter().map(|path| path.to_path_buf()).chain(self.configured_paths());
            let goal = goals.find(|goal| goal.starts_with(path) && goal != path && !is_code(goal));
            self.lack(goal.as_ref().unwrap_or(path), words, complaint.intent)
        };
        if let Some(denial) = named.iter().find_map(lack) {
            return Some(denial);
        }
        // The error may name no path, or call a folder that it cannot see something else, such as "no repository".
        let is_vague = (named.is_empty() || is_unplaced && mentions(all, NO_DATABASE)) && is_about_files(all);
        let is_suspect =
            |path: &PathBuf| is_vague || lines.iter().any(|line| line.contains(&*path.to_string_lossy()));
        // A file that the operator named, and that does not exist, is one for the server to make.
        let mut configured: Vec<_> =
            self.configured_paths().filter(is_suspect).filter(|path| !is_code(path)).collect();
        if is_about_a_database(all) && configured.iter().any(|path| is_database(path)) {
            configured.retain(|path| is_database(path));
        }
        (given.iter().find_map(|path| self.lack_for_argument(path, all, complaint.intent)))
            .or_else(|| configured.iter().find_map(|path| self.lack(path, all, Intent::Write)))
    }

    /// The folder that a refused write with no absolute path was probably meant for. A server takes relative paths
    /// from a folder that its entry names, so the one that already holds most of such a path is chosen.
    fn read_only_folder(&self, complaint: &Complaint<'_>, lines: &[&str], all: &str) -> Option<PathBuf> {
        let is_read_only = mentions(all, READ_ONLY);
        let is_refused = is_read_only || mentions(all, FORBIDDEN) && complaint.intent != Intent::Read;
        if !is_refused || is_about_a_database(all) && self.configured_paths().any(|path| is_database(&path)) {
            return None;
        }
        let words = lines.iter().flat_map(|line| line.split([' ', ':', '\'', '"', '`']));
        let texts = complaint.arguments.iter().map(String::as_str).chain(words);
        let relative: Vec<_> = (texts.filter(|text| text.len() <= MAX_PATH).map(Path::new))
            .filter(|path| path.is_relative() && path.file_name().is_some())
            .take(MAX_PATHS)
            .collect();
        let held = |folder: &PathBuf| {
            let depth = |path: &&Path| path.ancestors().filter(|part| folder.join(part).exists()).count();
            relative.iter().map(depth).max()
        };
        let granted = self.policy.read.iter().filter(|_| is_read_only).cloned();
        let folders = self.configured_paths().chain(granted).filter(|folder| {
            folder.is_dir()
                && self.lack(folder, READ_ONLY[0], Intent::Write).is_some()
                && within(folder, &self.policy.read)
        });
        folders.min_by_key(|folder| std::cmp::Reverse(held(folder)))
    }

    /// A call that names a path out of the server's reach has failed for that, whatever its error says. Many say only
    /// "unexpected error", so the need to write is taken from the call.
    fn lack_for_argument(&self, path: &Path, words: &str, intent: Intent) -> Option<Denial> {
        let is_missing = mentions(words, MISSING) || mentions(words, ABSENT);
        let is_writing = match intent {
            Intent::Unknown => !is_missing && (!path.exists() || mentions(words, CREATING)),
            intent => intent == Intent::Write && !is_missing,
        };
        self.lack(path, if is_writing { FORBIDDEN[0] } else { words }, intent)
    }

    /// A quoted piece may be one path with spaces in it, or a relative one; otherwise any word may be a path.
    fn paths_in(&self, line: &str) -> impl Iterator<Item = PathBuf> {
        line.split(['\'', '"', '`']).enumerate().flat_map(move |(place, piece)| {
            let is_quoted = place % 2 == 1 && !piece.is_empty() && piece.len() <= MAX_PATH;
            if let Some(path) = as_path(piece).filter(|_| is_quoted && !piece.contains(": ")) {
                return vec![path.to_owned()];
            }
            let relative =
                self.cwd.as_ref().filter(|_| is_quoted && !piece.contains(' ')).map(|cwd| cwd.join(piece));
            // Without quotes, only a path that exists can be told from the words after it.
            let phrases = piece.split(": ").filter_map(as_path).take(MAX_PATHS).filter(|path| path.exists());
            let words = piece.split([' ', ':', '(']).map(|word| word.trim_end_matches([',', '.', ')']));
            phrases.chain(words.filter_map(as_path)).map(Path::to_owned).chain(relative).collect()
        })
    }

    /// The grant that `path` lacks, given the lower-case `words` of the error.
    fn lack(&self, path: &Path, words: &str, intent: Intent) -> Option<Denial> {
        if path.components().any(|part| part == Component::ParentDir) {
            return None;
        }
        let path: PathBuf = path.components().collect();
        // It looked in its private home for what is in the user's.
        let path = match path.strip_prefix(self.home()) {
            Ok(inside) if path.exists() && !within(&users_home().join(inside), &self.policy.read) => {
                return None;
            }
            Ok(inside) => Some(users_home().join(inside)).filter(|real| real.exists())?,
            Err(_) => path,
        };
        let (is_new, existing) = (!path.exists(), path.ancestors().find(|above| above.exists())?);
        if existing.starts_with(&self.folder) || platform::is_system(existing) {
            return None;
        }
        let is_refused = [READ_ONLY, FORBIDDEN, NO_DATABASE].iter().any(|signs| mentions(words, signs));
        let has_journal = existing.is_file()
            && (is_database(&path) || is_about_a_database(words))
            && !words.contains("eacces");
        let changed = existing.parent().filter(|_| has_journal).unwrap_or(existing);
        if within(changed, &self.policy.write) {
            return None;
        }
        let is_visible = within(existing, &self.policy.read) || within(existing, &self.policy.write);
        if is_too_wide(changed) {
            if has_journal && !is_visible && !is_too_wide(existing) {
                return Some(Denial::Read(path));
            }
            let is_needed = (is_refused || words.contains("mkdir")) && (is_new || has_journal);
            let is_named = changed.parent().is_some() && self.configured_paths().any(|it| it == path);
            return (is_needed && is_named).then_some(Denial::Folder(path));
        }
        let (read, write) = (Denial::Read(existing.to_owned()), Denial::Write(changed.to_owned()));
        match (is_visible, is_new) {
            (true, _) => {
                (is_refused || is_database(&path) && words.contains("unable to open")).then_some(write)
            }
            (false, false) => Some(if mentions(words, READ_ONLY) { write } else { read }),
            // No grant helps a read of what does not exist.
            (false, true) if intent == Intent::Read => None,
            (false, true) if intent == Intent::Write || is_refused || mentions(words, CREATING) => {
                Some(write)
            }
            (false, true) => Some(read).filter(|_| path.parent() == Some(existing)),
        }
    }
}

fn is_about_a_database(words: &str) -> bool {
    mentions(words, NO_DATABASE) || mentions(words, &["only database", "sqlite_readonly"])
}

fn mentions(text: &str, signs: &[&str]) -> bool {
    signs.iter().any(|sign| text.contains(sign))
}
