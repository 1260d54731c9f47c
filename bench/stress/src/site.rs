//! One installation: a config, a state folder, and the commands that run on them.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use hostward_bench::Result;
use hostward_bench::proc::Process;
use hostward_bench::programs::Programs;
use hostward_bench::server::{Server, free_address};
use serde_json::json;
use tempfile::TempDir;

use crate::caps;
use crate::client::Client;
use crate::cost::Cost;

/// The rules for a server's tools. They continue its table.
pub(crate) const RULES: &str = include_str!("../tools.toml");

pub(crate) struct Site {
    hostward: PathBuf,
    folder: TempDir,
}

pub(crate) struct Gateway {
    pub(crate) client: Client,
    pub(crate) process: Process,
    _server: Server,
}

/// The table of a sandboxed server on stdio.
pub(crate) fn server(programs: &Programs, name: &str, args: &str) -> String {
    let args: Vec<_> = ["server"].into_iter().chain(args.split_whitespace()).collect();
    format!("[servers.{name}]\ncommand = {}\nargs = {}\n{RULES}", json!(programs.own), json!(args))
}

impl Site {
    pub(crate) fn new(programs: &Programs, config: &str) -> Result<Self> {
        let site =
            Self { hostward: programs.hostward.clone(), folder: tempfile::tempdir_in(&programs.target)? };
        fs::write(site.path("hostward.toml"), format!("version = 1\n{config}"))?;
        Ok(site)
    }

    /// Pins every server, and starts the gateway.
    pub(crate) async fn serve(&self) -> Result<Gateway> {
        if !self.path("hostward.lock").exists() {
            self.run("pin --yes --quiet").await?;
        }
        let address = free_address()?;
        let mut command = self.command(&format!("serve --contexts declared --no-auth --http {address}"));
        command.stderr(File::create(self.path("gateway.log"))?);
        let server = caps::with_usual_descriptors(|| Server::start(&mut command, address))?;
        Ok(Gateway { client: Client::new(address), process: Process(server.id()), _server: server })
    }

    /// Runs a command that must succeed.
    pub(crate) async fn run(&self, args: &str) -> Result<Cost> {
        match self.attempt(args).await? {
            (cost, true) => Ok(cost),
            _ => Err(format!("hostward {args}: {:.2000}", self.printed()?).into()),
        }
    }

    /// What a command cost, as last seen before it ended, and whether it succeeded.
    pub(crate) async fn attempt(&self, args: &str) -> Result<(Cost, bool)> {
        let (mut command, output) = (self.command(args), File::create(self.path("output"))?);
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        let mut command = tokio::process::Command::from(command);
        let mut child = caps::with_usual_descriptors(|| Ok(command.kill_on_drop(true).spawn()?))?;
        let (process, mut cost) = (Process(child.id().ok_or("it has no id")?), Cost::default());
        loop {
            cost = Cost::so_far(process).unwrap_or(cost);
            if let Ok(status) = tokio::time::timeout(Duration::from_millis(5), child.wait()).await {
                return Ok((cost, status?.success()));
            }
        }
    }

    /// What the last command wrote.
    pub(crate) fn printed(&self) -> Result<String> {
        Ok(fs::read_to_string(self.path("output"))?)
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn command(&self, args: &str) -> Command {
        let mut command = Command::new(&self.hostward);
        command.args(args.split(' '));
        command.env("HOSTWARD_CONFIG", self.path("hostward.toml")).env("HOSTWARD_HOME", self.path("state"));
        command
    }
}
