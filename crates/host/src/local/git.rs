//! What a repository's files say. Git itself is never run, since a repository's config names commands.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::{disk, git_config};
use crate::files::resolve;

/// Bounds each file of settings or ignore rules.
const MAX_FILE: usize = 1 << 20;
/// Bounds the config files that are read, since includes can form a circle.
const MAX_CONFIGS: usize = 32;
/// The last parts of the keys whose values name a program, or a file of further settings.
const STEERING_KEYS: &str = "askpass attributesfile clean cmd command driver editor excludesfile external fsmonitor helper \
    hookspath pager process program smudge sshcommand textconv";

/// The user's and one repository's settings, in the order in which they apply.
pub(super) struct Settings {
    top: PathBuf,
    /// Each as `section.name` in lower case, without any subsection.
    values: Vec<(String, String)>,
    files: Vec<PathBuf>,
}

impl Settings {
    /// `top` is the top folder of a working tree.
    pub(super) fn of(top: &Path) -> Self {
        let global = env::var_os("GIT_CONFIG_GLOBAL").map(PathBuf::from);
        let users = [users_file("config"), env::home_dir().map(|home| home.join(".gitconfig")), global];
        Self::read(top, users.into_iter().flatten())
    }

    /// The repository's own settings alone. The sandbox passes on none of the user's that names a program.
    fn own(top: &Path) -> Self {
        Self::read(top, None)
    }

    fn read(top: &Path, first: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut settings = Self { top: top.to_owned(), values: Vec::new(), files: Vec::new() };
        let own = ["config", "config.worktree"].map(|name| git_folder(top).join(name));
        first.into_iter().chain(own).for_each(|file| settings.add(&file));
        settings
    }

    /// Every include is followed whatever its condition, which can only protect more.
    fn add(&mut self, file: &Path) {
        if self.files.len() >= MAX_CONFIGS {
            return;
        }
        self.files.push(file.to_owned());
        for (key, value) in git_config::entries(&text(file).unwrap_or_default()) {
            if key == "include.path" || key == "includeif.path" {
                self.add(&expand(&value, file.parent().unwrap_or(file)));
            }
            self.values.push((key, value));
        }
    }

    fn paths(&self, key: &str) -> impl Iterator<Item = PathBuf> {
        let values = self.values.iter().filter(move |(name, value)| name == key && !value.is_empty());
        values.map(|(_, value)| expand(value, &self.top))
    }

    pub(super) fn ignores_case(&self) -> bool {
        self.values
            .iter()
            .any(|(key, value)| key == "core.ignorecase" && !value.eq_ignore_ascii_case("false"))
    }

    /// The files of ignore rules that apply besides `.gitignore`, weakest first.
    pub(super) fn ignore_files(&self) -> Vec<PathBuf> {
        let own = git_folder(&self.top).join("info/exclude");
        users_file("ignore").into_iter().chain(self.paths("core.excludesfile")).chain([own]).collect()
    }

    /// The files and folders that git would read settings from, or run.
    pub(super) fn steering(&self) -> Vec<PathBuf> {
        let steers =
            |key: &str| STEERING_KEYS.split_whitespace().any(|it| key.rsplit('.').next() == Some(it));
        let commands = self.values.iter().filter(|(key, _)| steers(key) || key.starts_with("alias."));
        let words =
            commands.flat_map(|(_, value)| value.split([' ', '!', ';', '\'']).chain([value.as_str()]));
        let paths = words.filter(|word| word.contains(['/', '.'])).map(|word| expand(word, &self.top));
        paths.chain(self.hook_folders()).chain(self.files.iter().cloned()).collect()
    }

    pub(super) fn hook_folders(&self) -> Vec<PathBuf> {
        self.paths("core.hookspath").chain([git_folder(&self.top).join("hooks")]).collect()
    }
}

/// The names of the hooks that git could run in the repository at `top`.
pub(super) fn hooks(top: &Path) -> Vec<String> {
    let settings = Settings::own(top);
    // Husky has a stub for every hook, which does nothing unless the folder above holds one of that name.
    let real =
        |folder: PathBuf| if folder.ends_with(".husky/_") { folder.with_file_name("") } else { folder };
    let files = settings.hook_folders().into_iter().map(real).flat_map(fs::read_dir).flatten().flatten();
    let names = files
        .filter(|file| file.path().is_file())
        .map(|file| file.file_name().to_string_lossy().into_owned());
    // Newer versions of git also take hooks from the config.
    let events =
        settings.values.iter().filter(|(key, _)| key == "hook.event").map(|(_, event)| event.clone());
    let mut names: Vec<_> = names.filter(|name| !name.contains('.')).chain(events).collect();
    names.sort();
    names
}

/// Whether one of these write grants covers any of the hooks or config of `project`.
pub(super) fn is_reached(project: &Path, grants: &[PathBuf]) -> bool {
    let grants: Vec<_> = grants.iter().filter_map(|grant| resolve(grant)).map(|real| real.path).collect();
    let overlaps = |path: &PathBuf| grants.iter().any(|it| path.starts_with(it) || it.starts_with(path));
    guarded(project).iter().any(overlaps)
}

/// Whether mounts can hold them in place, which they cannot do for a link.
pub(super) fn can_be_kept(project: &Path) -> bool {
    guarded(project).iter().all(|path| is_real(path))
}

/// What a sandbox must mount read-only. A missing `hooks` is made, since the server could otherwise make it.
pub(crate) fn read_only(project: &Path) -> Vec<PathBuf> {
    let _ = disk::make_folder(&project.join(".git/hooks"));
    guarded(project).into_iter().filter(|path| path.exists() && is_real(path)).collect()
}

/// The hooks and config that git takes from `project` outside `.git`, relative to it.
pub(crate) fn among_the_work(project: &Path) -> Vec<PathBuf> {
    let Some(top) = project.ancestors().find(|folder| folder.join(".git").exists()) else {
        return Vec::new();
    };
    let relative = |path: PathBuf| {
        // Husky's stubs run the hooks in the folder above.
        let path = if path.ends_with(".husky/_") { path.parent()? } else { &path };
        Some(path.strip_prefix(project).ok().filter(|path| !path.starts_with(".git"))?.to_owned())
    };
    guarded(top).into_iter().filter_map(relative).collect()
}

fn guarded(project: &Path) -> Vec<PathBuf> {
    let (settings, pointer) = (Settings::own(project), Some(project.join(".git")).filter(|it| it.is_file()));
    let paths = settings.hook_folders().into_iter().chain(settings.files).chain(pointer);
    paths.map(|path| super::place::without_dots(&path)).filter(|path| path.starts_with(project)).collect()
}

fn is_real(path: &Path) -> bool {
    resolve(path).is_some_and(|real| real.path == path)
}

/// Which files the hooks and config of a project were. Git replaces its config whenever it changes a setting, and that
/// takes the read-only mount away from a server that is running.
pub(crate) struct Stamp {
    project: PathBuf,
    files: String,
}

impl Stamp {
    pub(crate) fn of(project: PathBuf) -> Self {
        let identity =
            |path: PathBuf| (path.symlink_metadata().ok().map(|found| disk::identity(&found)), path);
        let files: Vec<_> = read_only(&project).into_iter().map(identity).collect();
        Self { files: format!("{files:?}"), project }
    }

    pub(crate) fn is_stale(&self) -> bool {
        Self::of(self.project.clone()).files != self.files
    }
}

/// A text file that may be behind links. It is empty if there is none, and `None` if it is too large or no plain file.
pub(super) fn text(file: &Path) -> Option<String> {
    let Ok(real) = fs::canonicalize(file) else { return Some(String::new()) };
    let content = disk::read(fs::File::open(Some(real).filter(|it| it.is_file())?).ok()?, MAX_FILE).ok()?;
    Some(String::from_utf8_lossy(&content).trim_start_matches('\u{feff}').to_owned())
}

/// Where the config, hooks, branches and ignore rules are, which worktrees share.
pub(super) fn git_folder(top: &Path) -> PathBuf {
    let own = own_folder(top);
    line(&own.join("commondir")).map_or_else(|| own.clone(), |common| own.join(common))
}

/// Where `HEAD` is. A worktree or submodule has a `.git` file that leads there.
pub(super) fn own_folder(top: &Path) -> PathBuf {
    let named = line(&top.join(".git")).and_then(|line| Some(top.join(line.strip_prefix("gitdir:")?.trim())));
    named.unwrap_or_else(|| top.join(".git"))
}

fn line(file: &Path) -> Option<String> {
    text(file).filter(|text| !text.is_empty()).map(|text| text.trim().to_owned())
}

fn users_file(name: &str) -> Option<PathBuf> {
    let named = env::var_os("XDG_CONFIG_HOME").filter(|value| !value.is_empty()).map(PathBuf::from);
    Some(named.or_else(|| Some(env::home_dir()?.join(".config")))?.join("git").join(name))
}

fn expand(path: &str, base: &Path) -> PathBuf {
    path.strip_prefix("~/")
        .zip(env::home_dir())
        .map_or_else(|| base.join(path), |(rest, home)| home.join(rest))
}
