//! A first `[sandbox]` table for a server, from the paths and addresses that its own entry names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hostward_rules::profile::Package;
use serde_json::{Value, json};
use url::Url;

use crate::definition::{Command, is_blank, path_in};
use crate::note::Remarks;
use crate::project::is_script;
use crate::template::{PROJECT, Template};
use crate::{Level, Places, memory, profile};

/// Servers whose purpose is to change the folders that they are given.
const WRITERS: [&str; 3] = ["server-filesystem", "mcp-server-git", "mcp_server_git"];
const BROWSERS: [&str; 3] = ["playwright", "puppeteer", "chrome-devtools"];
const FETCHERS: [&str; 2] = ["mcp-server-fetch", "mcp_server_fetch"];
/// The schemes of addresses that a server connects to, and each one's usual port. A web host is granted on any port.
const SCHEMES: [(&str, Option<u16>); 9] = [
    ("http", None),
    ("https", None),
    ("postgres", Some(5432)),
    ("postgresql", Some(5432)),
    ("mysql", Some(3306)),
    ("mariadb", Some(3306)),
    ("mongodb", Some(27017)),
    ("redis", Some(6379)),
    ("rediss", Some(6379)),
];
/// Files that mark the top of a script's code.
const MANIFESTS: [&str; 2] = ["package.json", "pyproject.toml"];
const SQLITE_ENDINGS: [&str; 3] = ["db", "sqlite", "sqlite3"];
/// The sandbox supplies its own of these.
const SUPPLIED_VARIABLES: [&str; 3] = ["HOME", "PATH", "TMPDIR"];
const SUPPLIED_FOLDERS: [&str; 3] = ["/dev", "/proc", "/sys"];

/// A new server's `sandbox` table. `is_foreign` says that someone else wrote its entry.
pub(crate) fn table(
    command: &Command,
    name: &str,
    is_foreign: bool,
    places: &Places,
    remarks: &mut Remarks,
) -> Value {
    if let Some(table) = for_container(command, is_foreign, remarks) {
        return table;
    }
    if command.cwd.as_ref().is_some_and(Template::names_project) && command.holds_secrets() {
        let text = "holds secrets, so it starts only in projects that you trust. List their folders in \
                    `trusted_projects`, at the top of the config";
        remarks.add(Level::Action, text);
    }
    if places.has_sandbox {
        return propose(command, name, is_foreign, places, remarks);
    }
    if is_foreign {
        let text = format!(
            "will not start, because this machine has no sandbox and someone else may have written its command. Read \
             it; to run it with all of your rights, put `enabled = false` under [servers.{name}.sandbox]"
        );
        remarks.add(Level::Action, text);
        return Value::Null;
    }
    remarks.add(Level::Warning, "runs with all of your rights, because this machine has no sandbox");
    json!({ "enabled": false })
}

/// The `sandbox` table of a command that starts a container, which cannot run confined. Access to an engine can amount
/// to root, so someone else's entry does not get it by an import.
fn for_container(command: &Command, is_foreign: bool, remarks: &mut Remarks) -> Option<Value> {
    let args: Vec<_> = command.args.iter().map(Template::sketch).collect();
    let program = hostward_sandbox::container_launcher(&command.program.sketch(), &args)?;
    if is_foreign {
        let text = format!(
            "a sandbox keeps {program} from its engine, and would not confine the container. Read its command; \
             `hostward doctor --fix` then offers to run it outside the sandbox"
        );
        remarks.add(Level::Action, text);
        return Some(Value::Null);
    }
    let text = format!(
        "runs outside Hostward's sandbox, which cannot confine a container. The options of {program} alone decide \
         its files and network. Its calls are still judged"
    );
    remarks.add(Level::Warning, text);
    Some(json!({ "enabled": false }))
}

/// Grants from what the command names. They never turn the sandbox off, and never hold the whole home folder.
fn propose(command: &Command, name: &str, is_foreign: bool, places: &Places, remarks: &mut Remarks) -> Value {
    let table = format!("[servers.{name}.sandbox]");
    let mentions = |words: &[&str]| words.iter().any(|word| command.mentions(word));
    let granted = profile::granted(command, places);
    let lacks_profile = granted.is_none();
    if lacks_profile && mentions(&BROWSERS) {
        let text = format!(
            "drives a browser, which needs more than the sandbox grants. Under {table}, list the browser's folder \
             in `read` and its sites in `hosts`, or set `enabled = false`"
        );
        remarks.add(Level::Action, text);
    }

    if fetches_at_start(command) {
        let text = "fetches packages as it starts, and a sandbox has neither your caches nor the registry. Make its \
                    `command` npx or uvx, which `hostward pin` installs, or install it and name its program";
        remarks.add(Level::Action, text);
    }
    if command.mentions("mcp-remote") {
        let text = "is a bridge, which cannot open a browser from a sandbox. It stays, because the config has no \
                    equal of one of its options. If its server needs a login, replace `command` with its `url`";
        remarks.add(Level::Warning, text);
    }

    let mut paths = paths(command, mentions(&WRITERS), places);
    if let Some((database, folder)) = sqlite_database(command) {
        let why = format!("SQLite keeps a journal beside {}", database.display());
        if is_foreign || places.holds_home(&folder) {
            let text = format!(
                "cannot change its database, because {why}. Put it in a folder of its own, and list that in `write` under {table}"
            );
            remarks.add(Level::Action, text);
        } else {
            remarks.add(Level::Warning, format!("may change all of {}, because {why}", folder.display()));
            paths.retain(|(path, _)| *path != database);
            paths.push((folder, true));
        }
    }
    let (mut read, mut write) = (BTreeSet::new(), BTreeSet::new());
    for (path, writable) in paths {
        if path.is_absolute() && places.holds_home(&path) {
            let text = format!(
                "is not given {}, which holds all of your files. List the folders that it needs in `read` or \
                 `write` under {table}",
                path.display()
            );
            remarks.add(Level::Action, text);
        } else {
            if writable { &mut write } else { &mut read }.insert(path.to_string_lossy().into_owned());
        }
    }
    let mut hosts = command.args.iter().chain(command.env.values()).filter_map(host).collect::<BTreeSet<_>>();
    if let Some(granted) = &granted {
        // The profile knows whether the server reads the folder that it starts in.
        if !command.args.iter().any(|arg| [PROJECT, "."].contains(&path_in(&arg.sketch()))) {
            read.remove(PROJECT);
        }
        profile::defer_to(granted, [&mut read, &mut write, &mut hosts]);
    } else if mentions(&WRITERS) && write.is_empty() {
        remarks.add(Level::Action, format!("has no folder to work in. List one in `write` under {table}"));
    }
    read.retain(|path| !write.contains(path));
    if !read.is_empty() {
        remarks.add(
            Level::Info,
            format!("may only read the paths in `read` under {table}; `write` lets it change them"),
        );
    }

    if lacks_profile && mentions(&FETCHERS) {
        let text =
            format!("fetches only from the `hosts` under {table}; `hosts = [\"*\"]` allows any public one");
        remarks.add(Level::Action, text);
    } else if lacks_profile && hosts.is_empty() {
        remarks.add(
            Level::Info,
            format!("no network is granted. List any service that is called in `hosts` under {table}"),
        );
    }
    let grants = [("read", json!(read)), ("write", json!(write)), ("hosts", json!(hosts))];
    grants.into_iter().filter(|(_, list)| !is_blank(list)).collect()
}

/// Whether it needs a registry in a way that `pin` does not provide for.
fn fetches_at_start(command: &Command) -> bool {
    let args: Vec<_> = command.args.iter().map(Template::sketch).collect();
    if Package::parse(Path::new(&command.program.sketch()), &args).is_some() {
        return false;
    }
    let line = args.join(" ");
    let has = |wanted: &[&str]| line.split([' ', '=']).any(|word| wanted.contains(&word));
    match command.program_name().as_str() {
        "bunx" | "pnpx" | "pipx" => true,
        "bun" | "npm" | "pnpm" | "yarn" => has(&["dlx", "exec", "x"]),
        "uv" => has(&["tool", "--with"]),
        "sh" | "bash" | "zsh" | "dash" | "env" => has(&["npx", "uvx", "bunx"]),
        _ => false,
    }
}

/// The paths that the command names, and whether each has to be writable.
fn paths(command: &Command, is_writer: bool, places: &Places) -> Vec<(PathBuf, bool)> {
    let cwd = command.cwd.as_ref().map(Template::sketch);
    let cwd = cwd.as_deref().map(Path::new);
    let existing = |text: &str| {
        // What is in the open project cannot be looked at yet, so only words that are plainly paths count.
        let in_project = match Path::new(text) {
            path if path.starts_with(PROJECT) => Some(path.to_owned()),
            path => {
                cwd.filter(|cwd| cwd.starts_with(PROJECT) && path.starts_with(".")).map(|cwd| cwd.join(path))
            }
        };
        if let Some(path) = in_project {
            return Some(path.components().collect());
        }
        let path: PathBuf = cwd.unwrap_or(Path::new("")).join(text).components().collect();
        let is_supplied = SUPPLIED_FOLDERS.iter().any(|folder| path.starts_with(folder));
        (!text.is_empty() && path.is_absolute() && path.exists() && !is_supplied).then_some(path)
    };
    // A command that is started in the home folder to name something in it needs that, not the whole folder.
    let is_only_a_base = |cwd: &Path| {
        let mut named = command.words().filter_map(|word| existing(path_in(&word.sketch())));
        cwd.is_absolute() && places.holds_home(cwd) && named.any(|path| path.starts_with(cwd))
    };
    let workplace = cwd.filter(|cwd| !is_only_a_base(cwd)).and_then(|_| existing("."));
    let mut paths: Vec<_> = workplace.map(|cwd| (cwd, false)).into_iter().collect();
    for path in command.args.iter().filter_map(|arg| existing(path_in(&arg.sketch()))) {
        paths.push(code_folder(&path, places).map_or((path, is_writer), |code| (code, false)));
    }
    for (name, value) in command.env.iter().filter(|(name, _)| !SUPPLIED_VARIABLES.contains(&name.as_str())) {
        let value = value.sketch();
        match Path::new(&value) {
            path if path.is_relative() && !path.starts_with(PROJECT) => {}
            path if name == memory::VARIABLE => {
                paths.extend(path.parent().map(|folder| (folder.to_owned(), true)))
            }
            _ => paths.extend(existing(&value).map(|path| (path, false))),
        }
    }
    paths
}

/// The file that a SQLite server is given, which need not exist yet, and its folder.
fn sqlite_database(command: &Command) -> Option<(PathBuf, PathBuf)> {
    let words = command.words().map(|word| PathBuf::from(path_in(&word.sketch())));
    let is_database =
        |path: &PathBuf| path.extension().is_some_and(|it| SQLITE_ENDINGS.iter().any(|ending| it == *ending));
    let (databases, others): (Vec<_>, Vec<_>) = words.partition(is_database);
    let database = databases
        .into_iter()
        .next()
        .filter(|_| others.iter().any(|it| it.to_string_lossy().contains("sqlite")))?;
    let folder =
        database.parent().filter(|it| it.is_absolute() && it.is_dir() || it.starts_with(PROJECT))?.to_owned();
    Some((database, folder))
}

/// For a script, what it needs to load its modules: the project around it, or else itself alone.
fn code_folder(path: &Path, places: &Places) -> Option<PathBuf> {
    if !path.is_file() || !is_script(path) {
        return None;
    }
    let mut folders = path.ancestors().skip(1).take_while(|folder| !places.holds_home(folder));
    let project = folders.find(|folder| MANIFESTS.iter().any(|manifest| folder.join(manifest).is_file()));
    Some(project.unwrap_or(path).to_owned())
}

fn host(value: &Template) -> Option<String> {
    let url = Url::parse(path_in(&value.sketch())).ok()?;
    let (_, usual_port) = SCHEMES.into_iter().find(|(scheme, _)| *scheme == url.scheme())?;
    // A variable or a wildcard in the name would grant something other than what the server calls.
    let host = url.host_str().filter(|host| hostward_net::parse_host(host).is_some())?;
    Some(url.port().or(usual_port).map_or_else(|| host.to_owned(), |port| format!("{host}:{port}")))
}
