//! Configuring, starting and stopping each subject.

use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use hostward_bench::link::Link;
use hostward_bench::proc::Family;
use hostward_bench::programs::{Programs, output};
use hostward_bench::server::{Server, free_address};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::Result;
use crate::load::Client;
use crate::tools::Tool;

/// What both gateways put before the upstream's names.
pub(crate) const PREFIX: &str = "up__";
/// With a secret in the config, every result is also searched for it.
const SECRET: &str = "made-up-7Qx2LmV9cRt4Kp8ZsW3nB6yHd1Fg5Ju0";

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(crate) enum Subject {
    Direct,
    Relay,
    Peer,
    Hostward,
}

/// The one server behind a subject.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Upstream {
    Stdio,
    Http,
    /// On stdio, with 250 tools.
    Large,
}

impl Upstream {
    pub(crate) fn tools(self) -> usize {
        if self == Self::Large { 250 } else { Tool::ALL.len() }
    }
}

pub(crate) struct Stage {
    programs: Programs,
    /// Under the target folder, because `/tmp` may be in memory, where a sync costs nothing.
    folder: TempDir,
    http_upstream: SocketAddr,
    _http_server: Server,
    hostward_calls: u64,
}

/// A subject that is ready for requests.
pub(crate) struct Running {
    /// Dropped first, so that the server has no connection to wait for.
    pub(crate) client: Client,
    pub(crate) launched: Instant,
    server: Option<Server>,
}

impl Stage {
    /// Starts the HTTP upstream, and writes and pins Hostward's configs.
    pub(crate) fn new(programs: Programs) -> Result<Self> {
        let (folder, http_upstream) = (tempfile::tempdir_in(&programs.target)?, free_address()?);
        let mut command = Command::new(&programs.own);
        command.args(["upstream", &Upstream::Http.tools().to_string(), &http_upstream.to_string()]);
        let _http_server = Server::start(&mut command, http_upstream)?;
        let stage = Self { programs, folder, http_upstream, _http_server, hostward_calls: 0 };
        let secret = stage.folder.path().join("secret");
        fs::write(&secret, SECRET)?;
        for upstream in [Upstream::Stdio, Upstream::Http, Upstream::Large] {
            let config = stage.config(upstream);
            fs::create_dir_all(config.with_file_name(""))?;
            let (launch, tools) = (stage.launch_keys(upstream), include_str!("../tools.toml"));
            let token = if upstream == Upstream::Http { "headers.X-Token" } else { "env.TOKEN" };
            fs::write(
                config,
                format!("version = 1\n[servers.up]\n{launch}\n{token} = \"${{secret:up}}\"\n{tools}"),
            )?;
            output(stage.hostward(upstream).args(["secret", "set", "up"]).stdin(fs::File::open(&secret)?))?;
            output(stage.hostward(upstream).args(["pin", "--yes"]))?;
        }
        Ok(stage)
    }

    pub(crate) fn start(&self, subject: Subject, upstream: Upstream) -> Result<Running> {
        let address = free_address()?;
        let over_http = (upstream == Upstream::Http).then_some(self.http_upstream);
        let (mut command, path) = match subject {
            Subject::Direct => {
                let link = Link::to_upstream(upstream.tools(), over_http)?;
                return Ok(Running {
                    client: Client::new(link, subject),
                    launched: Instant::now(),
                    server: None,
                });
            }
            Subject::Relay => {
                let mut command = Command::new(&self.programs.own);
                command.args(["relay", &address.to_string(), &upstream.tools().to_string()]);
                command.args(over_http.map(|address| address.to_string()));
                (command, "/mcp")
            }
            Subject::Peer => (self.peer(upstream, address)?, "/"),
            Subject::Hostward => {
                let mut command = self.hostward(upstream);
                command.args(["serve", "--no-auth", "--http", &address.to_string()]);
                (command, "/mcp")
            }
        };
        let log = self.folder.path().join("stderr");
        command.stderr(fs::File::create(&log)?);
        let launched = Instant::now();
        let server = Server::start(&mut command, address)
            .map_err(|error| format!("{error}\n{}", fs::read_to_string(log).unwrap_or_default()))?;
        Ok(Running {
            client: Client::new(Link::http(address, path), subject),
            launched,
            server: Some(server),
        })
    }

    pub(crate) async fn stop(&mut self, subject: Subject, running: Running) -> Result {
        if subject == Subject::Hostward {
            self.hostward_calls += running.client.calls();
        }
        let Running { client, server, .. } = running;
        drop(client);
        // Waiting elsewhere lets this thread close the client's connections, which the server waits for.
        Ok(tokio::task::spawn_blocking(|| drop(server)).await?)
    }

    /// How many audit records Hostward wrote. It is an error unless they verify and each call has one.
    pub(crate) fn check_audit(&self) -> Result<u64> {
        let verified = output(self.hostward(Upstream::Stdio).args(["audit", "verify", "--json"]))?;
        let records = serde_json::from_slice::<Value>(&verified)?["rows"].as_u64().unwrap_or_default();
        if records < self.hostward_calls {
            return Err(format!("{} calls left only {records} audit records", self.hostward_calls).into());
        }
        Ok(records)
    }

    fn config(&self, upstream: Upstream) -> PathBuf {
        self.folder.path().join(format!("{upstream:?}/hostward.toml"))
    }

    fn hostward(&self, upstream: Upstream) -> Command {
        let mut command = Command::new(&self.programs.hostward);
        command.env("HOSTWARD_CONFIG", self.config(upstream));
        command.env("HOSTWARD_HOME", self.folder.path().join("state"));
        command
    }

    fn peer(&self, upstream: Upstream, address: SocketAddr) -> Result<Command> {
        let transport = if upstream == Upstream::Http { "http" } else { "stdio" };
        let (port, launch) = (address.port(), self.launch_keys(upstream));
        let config = format!(
            r#"
            proxy = {{ name = "peer", separator = "__", listen = {{ host = "127.0.0.1", port = {port} }} }}
            observability = {{ log_level = "warn" }}
            [[backends]]
            name = "up"
            transport = "{transport}"
            {launch}"#
        );
        let path = self.folder.path().join("peer.toml");
        fs::write(&path, config)?;
        let mut command = Command::new(&self.programs.peer);
        command.arg("--config").arg(path);
        Ok(command)
    }

    /// How to reach the upstream. Both gateways spell it alike.
    fn launch_keys(&self, upstream: Upstream) -> String {
        if upstream == Upstream::Http {
            return format!(r#"url = "http://{}/mcp""#, self.http_upstream);
        }
        let command = json!(self.programs.own.to_string_lossy());
        format!("command = {command}\nargs = [\"upstream\", \"{}\"]", upstream.tools())
    }
}

impl Running {
    pub(crate) fn family(&self) -> Result<Family> {
        Family::of(self.server.as_ref().ok_or("a direct connection has no process")?.id())
    }
}
