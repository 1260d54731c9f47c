//! Opening a page in the user's browser.

use std::env;
use std::ffi::OsString;
use std::process::Stdio;

/// The program that `BROWSER` names.
pub(crate) fn chosen() -> Option<OsString> {
    variable("BROWSER")
}

/// Whether a window that is opened here would be in front of the user.
pub(crate) fn has_display() -> bool {
    match cfg!(any(target_os = "macos", windows)) {
        true => variable("SSH_CONNECTION").is_none(),
        false => variable("DISPLAY").or_else(|| variable("WAYLAND_DISPLAY")).is_some(),
    }
}

/// The URL is one argument, and no shell reads it. Print it too, so that a failure costs nothing.
pub(crate) fn open(url: &str) {
    let usual = match env::consts::OS {
        "macos" => "open",
        "windows" => "explorer",
        _ => "xdg-open",
    };
    #[expect(clippy::disallowed_methods, reason = "the user's browser, with no shell")]
    let mut command = tokio::process::Command::new(chosen().unwrap_or_else(|| usual.into()));
    // Ctrl-C is for Hostward, and must not close a browser that it started.
    #[cfg(unix)]
    command.process_group(0);
    let _ = command.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}
