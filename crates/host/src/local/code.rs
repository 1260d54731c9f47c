//! Which files are a configured server's own code.

use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};

use hostward_rules::config::{Launch, Server};

use crate::Snapshot;
use crate::files::resolve;

const SCRIPTS: [&str; 12] = ["js", "mjs", "cjs", "ts", "mts", "py", "rb", "php", "pl", "sh", "go", "jar"];
const MANIFESTS: [&str; 5] = ["package.json", "pyproject.toml", "Cargo.toml", "go.mod", "deno.json"];
/// A folder that follows one of these words is a package to run, not one to work on.
const RUNNERS: [&str; 7] =
    ["--directory", "--project", "--from", "--prefix", "--with-editable", "run", "node"];
/// These run a package by its name, so a `--project` among their arguments is the server's own option.
const FETCHERS: [&str; 3] = ["uvx", "npx", "bunx"];

/// What the configured servers would run at their next start.
#[derive(Default)]
pub(super) struct Code {
    /// Real paths, each with all that it holds.
    pub(super) paths: Vec<PathBuf>,
    /// The endings of scripts that run from the project's top folder, and can load any neighbour of their kind.
    pub(super) endings_at_top: Vec<String>,
    /// Those that were looked at. Many servers share one program.
    scripts: Vec<PathBuf>,
    home: OnceCell<Option<PathBuf>>,
}

impl Code {
    pub(super) fn add(&mut self, snapshot: &Snapshot, server: &Server, project: Option<&Path>) {
        let Launch::Command(written) = &server.launch else { return };
        let command = project.map_or_else(|| written.clone(), |project| written.in_project(project));
        // A server whose secret is missing today may start tomorrow.
        let look_up =
            |reference: &_| Ok(Some(snapshot.look_up(reference).ok().flatten().unwrap_or_default()));
        let Ok(command) = command.expand(&look_up) else { return };
        let cwd = command.cwd.or(project.filter(|_| written.prefers_project()).map(Path::to_owned));
        let locate = |word: &str| {
            let path = if Path::new(word).is_absolute() { word.into() } else { cwd.as_ref()?.join(word) };
            Some(resolve(&path)?.path)
        };
        let is_project = |word| locate(word).as_deref() == project;
        if command.program.is_absolute() {
            self.add_script(resolve(&command.program).map(|real| real.path), project);
        }
        let mut previous = command.program.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        let is_fetched = FETCHERS.contains(&previous);
        for word in command.args.iter().flat_map(|arg| arg.splitn(2, '=')).filter(|word| !word.is_empty()) {
            match locate(word) {
                _ if previous == "-m" => {
                    let module = word.split('.').next().unwrap_or(word);
                    self.paths.extend([module, &format!("src/{module}")].into_iter().filter_map(locate));
                    self.add_script(locate(&format!("{module}.py")), project);
                }
                _ if is_fetched && matches!(previous, "--project" | "--directory") && is_project(word) => {}
                Some(path) if path.is_dir() => self.paths.extend(RUNNERS.contains(&previous).then_some(path)),
                Some(path) if SCRIPTS.contains(&ending(&path).as_str()) => {
                    self.add_script(Some(path), project)
                }
                // Its settings, which can name code.
                path => self.paths.extend(path.filter(|path| path.is_file())),
            }
            previous = word;
        }
    }

    /// A script stands for its package, or else its folder, unless that is the whole project.
    fn add_script(&mut self, script: Option<PathBuf>, project: Option<&Path>) {
        let Some(script) = script.filter(|script| !self.scripts.contains(script)) else { return };
        self.scripts.push(script.clone());
        let home = self.home.get_or_init(|| fs::canonicalize(std::env::home_dir()?).ok());
        let is_narrow =
            |folder: &&Path| !project.into_iter().chain(home.as_deref()).any(|it| it.starts_with(folder));
        let folders = || script.ancestors().skip(1).take_while(is_narrow);
        let package =
            folders().take(4).find(|folder| MANIFESTS.iter().any(|name| folder.join(name).is_file()));
        self.paths.extend(package.or_else(|| folders().next()).map(Path::to_owned));
        if script.parent() == project {
            self.endings_at_top.extend(Some(ending(&script)).filter(|ending| !ending.is_empty()));
        }
        self.paths.push(script);
    }
}

pub(super) fn ending(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
