//! Building Hostward and installing the peer.

use std::env;
use std::path::{PathBuf, absolute};
use std::process::{Command, Stdio};

use crate::Result;

const PEER: &str = "mcp-proxy@0.6.0";
const PEER_FEATURES: &str = "protocol-2026-07-28,metrics,oauth";

/// What a run starts.
pub struct Programs {
    /// Hostward's binary.
    pub hostward: PathBuf,
    /// The peer's binary.
    pub peer: PathBuf,
    /// This binary.
    pub own: PathBuf,
    /// Cargo's target folder.
    pub target: PathBuf,
}

impl Programs {
    /// Builds or installs whichever is needed and not given.
    pub fn find(hostward: Option<PathBuf>, peer: Option<PathBuf>, needs_peer: bool) -> Result<Self> {
        let own = env::current_exe()?;
        let target = own.ancestors().nth(2).ok_or("run it with cargo run")?.to_owned();
        if hostward.is_none() {
            output(cargo().args(["build", "--release", "--bin", "hostward", "--target-dir"]).arg(&target))?;
        }
        let root = target.join(PEER);
        let installed = root.join("bin/mcp-proxy");
        if needs_peer && peer.is_none() && !installed.exists() {
            let features = ["--no-default-features", "--features", PEER_FEATURES];
            output(cargo().args(["install", PEER]).args(features).arg("--root").arg(root))?;
        }
        let hostward = absolute(hostward.unwrap_or_else(|| target.join("release/hostward")))?;
        Ok(Self { hostward, peer: absolute(peer.unwrap_or(installed))?, own, target })
    }
}

/// Runs a command to its end, and gives what it wrote to stdout.
pub fn output(command: &mut Command) -> Result<Vec<u8>> {
    let output =
        command.stderr(Stdio::inherit()).output().map_err(|error| format!("{command:?}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{command:?}: {}", output.status).into());
    }
    Ok(output.stdout)
}

fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
    // `cargo run` sets these. Build scripts watch some of them, and would run again.
    let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    for name in names.filter(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
        cargo.env_remove(name);
    }
    cargo
}
