//! Installs what an `npx` entry names.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Package;
use super::installer::Installer;
use super::settings::RegistrySettings;
use crate::Error;
use crate::job::{Purpose, replace_file};

/// Downloads with the user's settings and no scripts, then runs the scripts without the settings, so that a
/// package's code does not meet a registry token. Returns the version and the program.
pub(super) async fn install(installer: &mut Installer<'_>) -> Result<(String, PathBuf), Error> {
    let (package, root) = (installer.package, installer.root().to_owned());
    let (npm, node) = (installer.finder.find("npm")?, installer.finder.find("node")?);
    replace_file(&root.join("package.json"), br#"{"private":true}"#)?;
    let source =
        installer.local_source().map_or_else(|| source(package), |path| path.to_string_lossy().into_owned());
    let common = [
        "--prefix=.",
        "--global=false",
        "--no-update-notifier",
        "--no-audit",
        "--no-fund",
        "--install-links",
    ];

    let mut args: Vec<_> =
        ["install".to_owned()].into_iter().chain(package.options.iter().cloned()).collect();
    args.extend(common.map(String::from));
    args.extend(
        ["--cache=.cache", "--ignore-scripts", "--save", "--loglevel=http", "--", &source].map(String::from),
    );
    installer.run(Purpose::Fetch, &npm, args, RegistrySettings::npm(installer.plan, &node)).await?;
    // The cache holds npm's logs, and the addresses that it fetched from.
    let _ = fs::remove_dir_all(root.join(".cache"));

    let modules = root.join("node_modules");
    let name = read(&root.join("package.json"))["dependencies"]
        .as_object()
        .and_then(|all| all.keys().next().cloned());
    let name = name.ok_or_else(|| installer.failure("npm installed nothing"))?;
    let manifest = read(&modules.join(&name).join("package.json"));
    if has_scripts(&read(&root.join("package-lock.json"))) {
        let args = ["rebuild", "--foreground-scripts"].into_iter().chain(common).map(String::from).collect();
        installer.run(Purpose::Build, &npm, args, RegistrySettings::default()).await?;
    }

    let offered: Vec<_> =
        manifest["bin"].as_object().into_iter().flat_map(|bins| bins.keys().cloned()).collect();
    let command = package.executable.as_deref().unwrap_or_else(|| default_command(&name, &manifest["bin"]));
    let program = installer.command(&modules.join(".bin"), command, &offered)?;
    Ok((manifest["version"].as_str().unwrap_or_default().to_owned(), program))
}

/// The locked version replaces a registry range or tag. Any other source is fetched as written.
fn source(package: &Package) -> String {
    let range = package.spec.strip_prefix(&package.name).filter(|range| !range.contains([':', '/']));
    let is_registry = range.is_some()
        && !package.name.contains(':')
        && package.name.starts_with('@') == package.name.contains('/');
    match &package.version {
        Some(version) if is_registry => format!("{}@{version}", package.name),
        _ => package.spec.clone(),
    }
}

/// As npx chooses: the only script that the package has, else the one named like the package.
fn default_command<'a>(name: &'a str, bin: &'a Value) -> &'a str {
    let only = bin.as_object().and_then(|bins| {
        let (command, script) = bins.iter().next()?;
        bins.values().all(|other| other == script).then_some(command.as_str())
    });
    let command = only.unwrap_or(name);
    command.rsplit('/').next().unwrap_or(command)
}

/// Most servers have none, which saves a second run of npm. Without a lock file, assume that there are some.
fn has_scripts(lock: &Value) -> bool {
    lock["packages"].as_object().is_none_or(|all| all.values().any(|entry| entry["hasInstallScript"] == true))
}

fn read(path: &Path) -> Value {
    fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_locked_version_replaces_only_a_registry_range() {
        for (name, spec, expected) in [
            ("@a/b", "@a/b", "@a/b@1.2.3"),
            ("b", "b@latest", "b@1.2.3"),
            ("b", "b@github:a/b", "b@github:a/b"),
            ("a/b", "a/b", "a/b"),
            ("github:a/b", "github:a/b", "github:a/b"),
        ] {
            let package = Package {
                runner: crate::Runner::Npx,
                name: name.into(),
                spec: spec.into(),
                executable: None,
                options: Vec::new(),
                version: Some("1.2.3".into()),
            };
            assert_eq!(source(&package), expected);
        }
    }

    #[test]
    fn the_command_is_chosen_as_npx_chooses() {
        assert_eq!(default_command("@a/b", &json!({"serve": "x.js"})), "serve");
        assert_eq!(default_command("@a/b", &json!({"other": "x.js", "b": "y.js"})), "b");
        assert_eq!(default_command("@a/b", &json!("x.js")), "b");
    }
}
