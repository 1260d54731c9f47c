//! What `--confine-shell` asks of an editor's sandbox.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use hostward_import::Places;
use hostward_rules::Config;
use hostward_rules::config::{Interpolated, Reference};

use crate::{EDITORS, Editor, Setup};

/// Where npm, pip, cargo, Go, Maven and Bundler get packages by default.
pub const REGISTRIES: [&str; 11] = [
    "registry.npmjs.org",
    "registry.yarnpkg.com",
    "pypi.org",
    "files.pythonhosted.org",
    "index.crates.io",
    "static.crates.io",
    "proxy.golang.org",
    "sum.golang.org",
    "repo.maven.apache.org",
    "rubygems.org",
    "index.rubygems.org",
];

/// Where they keep them, in the home folder. None holds a program on `PATH` or a tool's settings.
const CACHES: [&str; 8] = [
    ".npm/_cacache",
    ".cache/pip",
    ".cache/uv",
    ".cargo/registry",
    ".cargo/git",
    ".cache/go-build",
    "go/pkg",
    ".m2/repository",
];

/// What in a project runs outside the sandbox once it is opened or committed, and that an editor may leave writable.
pub(crate) const STEERING: [&str; 4] = [".envrc", ".githooks", ".husky", ".mcp.json"];

/// What commands may and may not touch, besides writing in the project.
#[derive(Debug)]
pub struct Confinement {
    /// The hosts that they reach.
    pub hosts: Vec<String>,
    /// Entries of `[vouch]` that no editor's sandbox can express.
    pub left_out: Vec<String>,
    /// What they can neither read nor write.
    pub(crate) hidden: Vec<PathBuf>,
    /// What they cannot write, even inside a project.
    pub(crate) read_only: Vec<PathBuf>,
    /// What they can write outside the project.
    pub(crate) writable: Vec<PathBuf>,
    /// The hosts and hidden files that came from the config, to tell when that has changed.
    pub(crate) basis: Vec<String>,
}

impl Confinement {
    /// Keeps commands from Hostward's files, and to the hosts under `[vouch]`.
    pub fn new(places: &Places, config: &Config) -> Self {
        // The sandboxes match names, so an entry with a port would open every port.
        let hosts = config.vouch.hosts().iter().map(ToString::to_string);
        let (hosts, left_out): (Vec<_>, _) = hosts.partition(|host| host != "*" && !host.contains(':'));
        let secrets = config.interpolated().flat_map(Interpolated::references).filter_map(|reference| {
            if let Reference::File(path) = reference { Some(path.clone()) } else { None }
        });
        let beside = |name| places.config.with_file_name(name);
        let files = [places.config.clone(), beside("hostward.lock"), beside("profiles")];
        // A folder of the config's own also covers the files that are not there yet.
        let own = match places
            .config
            .parent()
            .filter(|folder| folder.ends_with("hostward") && !folder.join(".git").exists())
        {
            Some(folder) => vec![folder.to_owned()],
            None => files.to_vec(),
        };
        // A link may lead into a project, such as a repository of dotfiles.
        let editors = EDITORS.map(|editor| Setup::new(editor, places).settings_files(None)).concat();
        let links = files.iter().chain(&config.policy).chain(&editors).filter(|path| path.is_symlink());
        let linked = links.filter_map(|link| link.canonicalize().ok());
        let read_only =
            own.into_iter().chain(config.policy.clone()).chain(linked).chain([places.program.clone()]);
        let hidden: Vec<_> = [places.state.clone()].into_iter().chain(existing(secrets)).collect();
        let basis = hidden.iter().map(|path| path.display().to_string()).chain(hosts.clone()).collect();
        Self { hosts, left_out, hidden, read_only: existing(read_only), writable: Vec::new(), basis }
    }

    /// Also lets builds fetch packages, and keep them in the caches that this user has.
    pub fn allow_registries(&mut self, home: &Path) {
        self.hosts.extend(REGISTRIES.map(str::to_owned));
        self.writable = existing(CACHES.iter().map(|cache| home.join(cache)));
    }

    /// Why the editor's sandbox cannot start on this machine, with the remedy.
    pub fn obstacle(editor: &dyn Editor) -> Option<String> {
        if !cfg!(target_os = "linux") {
            return None;
        }
        let missing = editor.sandbox_needs().iter().filter(|(program, _)| which::which(program).is_err());
        let packages: Vec<_> = missing.map(|(_, package)| *package).collect();
        if !packages.is_empty() {
            let (title, packages) = (editor.title(), packages.join(" "));
            return Some(format!(
                "{title}'s sandbox cannot start. Install what it needs: `sudo apt install {packages}`"
            ));
        }
        #[expect(clippy::disallowed_methods, reason = "a fixed program, with no shell")]
        let mut trial = Command::new("bwrap");
        trial.args(["--unshare-user", "--unshare-net", "--unshare-pid", "--ro-bind", "/", "/", "true"]);
        let status = trial.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status();
        status.is_ok_and(|status| !status.success()).then(|| {
            "bubblewrap cannot make namespaces here. On Ubuntu, install `apparmor-profiles` and load its \
             `bwrap-userns-restrict` profile; in a container, allow user namespaces"
                .to_owned()
        })
    }
}

/// A sandbox would make a placeholder for a path that is missing.
fn existing(paths: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    paths.filter(|path| path.exists()).collect()
}
