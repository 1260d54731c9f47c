//! The user's registry settings, which an installer sees and a running server does not.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::Plan;

const PROXIES: &[&str] = &["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];

/// Variables and files for one step of an install.
#[derive(Default)]
pub(super) struct RegistrySettings {
    pub(super) env: BTreeMap<String, String>,
    pub(super) files: Vec<PathBuf>,
}

impl RegistrySettings {
    /// `npm_config_*`, the user's and the global `npmrc`, and the variables and certificates that those name.
    pub(super) fn npm(plan: &Plan, node: &Path) -> Self {
        let all = variables(plan);
        let mut settings = Self::select(&all, |name| name.starts_with("NPM_CONFIG_"));
        let named = settings.env.iter().find(|(name, _)| name.eq_ignore_ascii_case("npm_config_userconfig"));
        let user =
            named.map(|(_, path)| PathBuf::from(path)).or_else(|| Some(std::env::home_dir()?.join(".npmrc")));
        let global =
            fs::canonicalize(node).ok().and_then(|node| Some(node.parent()?.with_file_name("etc/npmrc")));
        for (variable, file) in [("npm_config_userconfig", user), ("npm_config_globalconfig", global)] {
            let Some((text, file)) = file.and_then(|file| Some((fs::read_to_string(&file).ok()?, file)))
            else {
                continue;
            };
            let is_used = |name: &str| {
                text.contains(&format!("${{{name}}}")) || text.contains(&format!("${{{name}?}}"))
            };
            settings.env.extend(all.clone().into_iter().filter(|(name, _)| is_used(name)));
            let values = text.lines().filter_map(|line| line.split_once('=')).map(|(_, value)| value);
            settings.files.extend(values.filter_map(existing_file));
            settings.offer(variable, file);
        }
        settings
    }

    /// `UV_*`, the user's or else the system's `uv.toml`, and `.netrc`.
    pub(super) fn uv(plan: &Plan) -> Self {
        let mut settings = Self::select(&variables(plan), |name| name.starts_with("UV_") || name == "NETRC");
        let home = std::env::home_dir().unwrap_or_default();
        let config = std::env::var_os("XDG_CONFIG_HOME").map_or_else(|| home.join(".config"), PathBuf::from);
        settings.offer("UV_CONFIG_FILE", config.join("uv/uv.toml"));
        settings.offer("UV_CONFIG_FILE", "/etc/uv/uv.toml".into());
        settings.offer("NETRC", home.join(".netrc"));
        let links = settings.env.get("UV_FIND_LINKS").into_iter().flat_map(|list| list.split(','));
        settings.files.extend(links.map(PathBuf::from).filter(|path| path.is_absolute() && path.exists()));
        settings
    }

    fn select(all: &BTreeMap<String, String>, is_setting: impl Fn(&str) -> bool) -> Self {
        let mut env = all.clone();
        env.retain(|name, _| {
            let name = name.to_ascii_uppercase();
            is_setting(&name)
                || PROXIES.contains(&name.as_str())
                || crate::environment::TLS_ROOTS.contains(&&*name)
        });
        Self { files: env.values().filter_map(|value| existing_file(value)).collect(), env }
    }

    /// Points `variable` at `file`, unless the file is missing or the variable is set already.
    fn offer(&mut self, variable: &str, file: PathBuf) {
        if file.is_file() && !self.env.keys().any(|name| name.eq_ignore_ascii_case(variable)) {
            self.env.insert(variable.to_owned(), file.to_string_lossy().into_owned());
            self.files.push(file);
        }
    }
}

/// Ours, with the entry's own over them: an entry may name its registry in `env`.
fn variables(plan: &Plan) -> BTreeMap<String, String> {
    let ours = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    ours.chain(plan.env.clone()).collect()
}

fn existing_file(value: &str) -> Option<PathBuf> {
    Some(PathBuf::from(value.trim().trim_matches('"'))).filter(|path| path.is_absolute() && path.is_file())
}
