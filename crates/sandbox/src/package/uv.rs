//! Installs what a `uvx` entry names.

#![allow(clippy::disallowed_methods, reason = "the user's own tool is asked where a runtime is")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::installer::Installer;
use super::settings::RegistrySettings;
use crate::Error;
use crate::job::{Purpose, replace_file};
use crate::program::ask;

/// `uv tool install` builds the same environment as `uvx`, from the same options. Returns the version and the program.
pub(super) async fn install(installer: &mut Installer<'_>) -> Result<(String, PathBuf), Error> {
    let (package, root) = (installer.package, installer.root().to_owned());
    let uv = installer.finder.find("uv")?;
    let mut settings = RegistrySettings::uv(installer.plan);
    let request = requested_python(&package.options).or(settings.env.get("UV_PYTHON").map(String::as_str));
    // The user's Pythons are out of sight in the sandbox, so uv chooses among them first. Failing that, it
    // downloads one into the package's folder.
    let find = ["python", "find", "--system", "--no-project", "--"];
    let python = ask(Command::new(&uv)
        .args(find)
        .args(request)
        .env("PATH", &installer.finder.path)
        .current_dir(&root));
    if let Some(python) = python.map(PathBuf::from) {
        installer.finder.prefer_beside(&python);
        installer.tools.push(python);
    }
    for (variable, folder) in
        [("UV_TOOL_DIR", "tools"), ("UV_TOOL_BIN_DIR", "bin"), ("UV_PYTHON_INSTALL_DIR", "python")]
    {
        settings.env.insert(variable.to_owned(), root.join(folder).to_string_lossy().into_owned());
    }

    // The package is read-only when it runs, so Python could not keep bytecode later.
    let mut args =
        ["tool", "install", "--no-cache", "--compile-bytecode", "--color=never"].map(String::from).to_vec();
    settings.env.remove("UV_CACHE_DIR");
    args.extend(package.options.iter().cloned());
    let is_name = package.name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    if let Some(version) = package.version.as_ref().filter(|_| is_name) {
        replace_file(&root.join("locked.txt"), format!("{}=={version}\n", package.name).as_bytes())?;
        args.push("--constraints=locked.txt".to_owned());
    }
    let source = installer
        .local_source()
        .map_or_else(|| package.spec.clone(), |path| path.to_string_lossy().into_owned());
    args.extend(["--".to_owned(), source]);
    installer.run(Purpose::Fetch, &uv, args, settings).await?;

    let tool = names(&root.join("tools")).into_iter().find(|name| !name.starts_with('.'));
    let tool = tool.ok_or_else(|| installer.failure("uv installed nothing"))?;
    let venv = root.join("tools").join(&tool);
    // The receipt repeats the index addresses, which may hold a password.
    let _ = fs::remove_file(venv.join("uv-receipt.toml"));
    let command = package.executable.as_ref().unwrap_or(if is_name { &package.name } else { &tool });
    let program = installer.command(&venv.join("bin"), command, &names(&root.join("bin")))?;
    Ok((installed_version(&venv, &tool).unwrap_or_default(), program))
}

fn requested_python(options: &[String]) -> Option<&str> {
    let separate =
        options.windows(2).find(|pair| pair[0] == "--python" || pair[0] == "-p").map(|pair| pair[1].as_str());
    separate.or_else(|| options.iter().find_map(|option| option.strip_prefix("--python=")))
}

/// Read from the name of the `<name>-<version>.dist-info` folder.
fn installed_version(venv: &Path, tool: &str) -> Option<String> {
    let lib = venv.join("lib");
    names(&lib).iter().flat_map(|python| names(&lib.join(python).join("site-packages"))).find_map(|entry| {
        let (name, version) = entry.strip_suffix(".dist-info")?.rsplit_once('-')?;
        name.replace(['_', '.'], "-").eq_ignore_ascii_case(tool).then(|| version.to_owned())
    })
}

fn names(folder: &Path) -> Vec<String> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .flat_map(|entry| entry.file_name().into_string())
        .collect()
}
