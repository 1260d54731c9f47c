//! A temporary user, the real binary, and servers for it to talk to.
//!
//! The fixture servers are an example program, which cargo builds only when no target or test is named before
//! the `--`. To run some tests, use `cargo test -- FILTER`.

#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports, reason = "some tests need Linux"))]

mod home;
mod mcp;
#[cfg(target_os = "linux")]
pub(crate) mod nginx;
mod process;
mod stub;

use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{env, thread};

pub(crate) use self::home::Home;
pub(crate) use self::mcp::{Client, Mcp, http, serve_http, text};
pub(crate) use self::process::{Output, Running};
pub(crate) use self::stub::Stub;

/// How long anything may take on a machine under heavy load.
pub(crate) const PATIENCE: Duration = Duration::from_secs(120);

/// Waits until `probe` gives something.
#[track_caller]
pub(crate) fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(10).max(started.elapsed() / 20));
    }
}

/// The program that runs the servers in [`hostward_canary::fixtures`].
pub(crate) fn fixture() -> PathBuf {
    hostward_canary::fixtures::program().unwrap()
}

/// A third-party program or folder, such as `node/bin/npx` or `py/bin/python`.
#[track_caller]
pub(crate) fn tool(path: &str) -> PathBuf {
    let folder = env::var_os("HOSTWARD_TEST_TOOLS")
        .expect("HOSTWARD_TEST_TOOLS must name the folder that `.ci/install` filled");
    let path = PathBuf::from(folder).join(path);
    assert!(path.exists(), "{} is missing: run `.ci/install`", path.display());
    path
}
