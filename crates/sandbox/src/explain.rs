//! Reads a server's complaints for signs that the sandbox caused them. The kernel tells us nothing of a refusal.

use std::path::{Path, PathBuf};

use crate::Plan;

const FILE_ERRORS: &[&str] = &[
    "EACCES",
    "ENOENT",
    "EROFS",
    "Permission denied",
    "No such file",
    "Read-only file system",
    "Cannot find module",
    "does not exist",
    "not found",
    "Cannot access",
];
const NETWORK_ERRORS: &[&str] = &[
    "ENETUNREACH",
    "EAI_AGAIN",
    "ENOTFOUND",
    "ECONNREFUSED",
    "Network is unreachable",
    "Connection refused",
    "name resolution",
    "Could not resolve host",
];
const SOCKET_ERRORS: &[&str] = &["listen EPERM", "connect EPERM", "Operation not permitted"];
/// Lines that are read, from the end.
const MAX_LINES: usize = 200;
/// Bytes in a path that is repeated to the operator.
const MAX_PATH: usize = 512;

impl Plan {
    /// Sentences for the operator on how the sandbox may have caused a failure, each with its remedy.
    /// `output` is the end of the server's stderr, or an error that it returned. With the sandbox off there are none.
    ///
    /// These are guesses from the server's own words. Of those, only the path of an existing file is repeated.
    pub fn explain(&self, output: &str) -> Vec<String> {
        if !self.policy.enabled {
            return Vec::new();
        }
        let table = format!("[servers.{}.sandbox]", self.server);
        let mentions = |line: &str, signs: &[&str]| signs.iter().any(|sign| line.contains(sign));
        let lines: Vec<_> = output.lines().rev().take(MAX_LINES).collect();
        let complaints = lines.iter().filter(|line| mentions(line, FILE_ERRORS));
        // Whatever the words around it: git calls a folder that it cannot read "not a valid repository".
        let arguments =
            self.args.iter().filter(|arg| lines.iter().any(|line| line.contains(*arg))).map(Path::new);
        let is_hidden =
            |path: &&Path| path.is_absolute() && path.is_dir() && !within(path, &self.policy.read);
        let quoted = complaints.flat_map(|line| line.split(['\'', '"', '`']).flat_map(candidates));
        let mut named = arguments.filter(is_hidden).chain(quoted);
        let mut hints = Vec::new();
        if let Some((path, key)) = named.find_map(|path| self.missing_grant(path)) {
            hints.push(format!(
                "The server complained about a file that the sandbox keeps from it. If it should have access, \
                 add {path:?} to {key} under {table}."
            ));
        }
        if lines.iter().any(|line| mentions(line, NETWORK_ERRORS)) {
            hints.push(format!(
                "The server seems to connect directly. In the sandbox it must use the proxy in HTTPS_PROXY, which \
                 database drivers and Node before 22.21 do not, and the host must be in `hosts` under {table}."
            ));
        }
        if lines.iter().any(|line| mentions(line, SOCKET_ERRORS)) {
            hints.push(
                "The server may need a port or a Unix socket, which only namespaces allow it.".to_owned(),
            );
        }
        hints
    }

    /// What to grant so that `path` can be used, and under which key.
    fn missing_grant(&self, path: &Path) -> Option<(PathBuf, &'static str)> {
        // A file that is missing outside the sandbox too may be one that the server tried to create.
        let (path, is_new) =
            if path.exists() { (path, false) } else { (path.parent().filter(|p| p.is_dir())?, true) };
        // A guess is no reason to hand over the whole home.
        let is_too_wide = std::env::home_dir().unwrap_or_else(|| "/".into()).starts_with(path);
        let is_system = ["/usr", "/bin", "/proc"].iter().any(|top| path.starts_with(top));
        if is_too_wide
            || is_system
            || path.starts_with(&self.folder)
            || within(path, &self.policy.protected)
            || within(path, &self.policy.write)
        {
            return None;
        }
        Some((
            path.to_owned(),
            if is_new || within(path, &self.policy.read) { "`write`" } else { "`read` or `write`" },
        ))
    }
}

/// A quoted piece may be one path with spaces in it; otherwise any word may be a path.
fn candidates(piece: &str) -> impl Iterator<Item = &Path> {
    let words = piece.split([' ', ':']).map(|word| word.trim_end_matches([',', '.', ')']));
    let whole = Some(piece).filter(|piece| !piece.contains(": "));
    whole
        .into_iter()
        .chain(words)
        .filter(|text| text.starts_with('/') && text.len() <= MAX_PATH)
        .map(Path::new)
}

fn within(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}
