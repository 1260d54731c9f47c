//! `hostward trim`.

use std::env;

use hostward_host::Host;
use hostward_import::ConfigFile;
use hostward_present::trim::{self, Unused};
use hostward_rules::catalog::offered_name;
use hostward_rules::config::Server;
use hostward_store::{Filter, Time};
use serde_json::json;

use crate::failure::{Failure, Result};
use crate::globals::{self, Format, Globals};
use crate::terminal::units::{self, number};
use crate::terminal::{self, Table, Tone, ask, count};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only these servers
    #[arg(value_name = "SERVER")]
    servers: Vec<String>,
    /// Keep the tools that were called since then, such as 7d or a date; it counts whole UTC days
    #[arg(long, value_name = "WHEN", value_parser = units::parse_since, default_value = "30d")]
    since: Time,
    /// Bring back a hidden tool, or all those of a server
    #[arg(long, value_name = "NAME", num_args = 1.., conflicts_with_all = ["servers", "since", "json"])]
    restore: Vec<String>,
    #[command(flatten)]
    format: Format,
}

impl Args {
    pub(crate) async fn run(self, globals: &Globals) -> Result {
        if !self.restore.is_empty() {
            return restore(globals, &self.restore);
        }
        globals.with_host(async |host| self.trim(host, globals.yes).await).await
    }

    async fn trim(&self, host: &Host, yes: bool) -> Result {
        let (snapshot, report) = (host.snapshot(), host.report(Some(self.since)).await?);
        self.servers.iter().try_for_each(|name| globals::server(&snapshot.config, name).map(drop))?;
        let calls = trim::calls(&snapshot.catalog, &report.results);
        let mut servers = trim::unused(&snapshot.catalog, &report.results);
        // Without a call, every tool would go.
        servers.retain(|it| calls > 0 && (self.servers.is_empty() || self.servers.contains(&it.server)));
        let saved: u64 = servers.iter().map(|server| server.tokens).sum();

        let agreed = match (self.format.json, servers.is_empty()) {
            (true, nothing) => yes && !nothing,
            (false, true) if calls == 0 => {
                say!(
                    "Nothing is hidden: the record has no call of a tool since {} UTC.",
                    units::moment(self.since)
                );
                terminal::next("work as usual for a few days, or look further back with --since");
                return Ok(());
            }
            (false, true) => {
                say!(
                    "Nothing to hide: every listed tool was used. Definitions cost {} tokens.",
                    number(report.tokens)
                );
                return Ok(());
            }
            (false, false) => {
                let first = units::moment(self.first_request(host).await?);
                say!("The record has {} since {first} UTC.\n", count(calls as usize, "call"));
                show(&servers, saved, report.tokens);
                yes || ask::confirm("Hide them?").await?
            }
        };
        let mut after = report.tokens.saturating_sub(saved);
        if agreed {
            let mut file = ConfigFile::open_locked(&host.files().config, env::home_dir().as_deref())?;
            servers.iter().try_for_each(|it| file.hide(&it.server, it.unused.iter().map(String::as_str)))?;
            file.save()?;
            drop(file);
            host.reload().await?;
            after = host.report(Some(self.since)).await?.tokens;
        }
        if self.format.json {
            return terminal::json(&json!({
                "calls": calls, "servers": servers, "written": agreed,
                "tokens_before": report.tokens, "tokens_after": after,
            }));
        }
        if !agreed {
            say!("Not changed. To agree without being asked, add --yes.");
            return Ok(());
        }
        let config = terminal::path(&host.files().config);
        say!("They are under `hide` in {config}. Definitions now cost {} tokens.", number(after));
        terminal::next(
            "restart your editor. `hostward trim --restore NAME` brings back a tool, or a server's",
        );
        Ok(())
    }

    /// The record may be much younger than `--since`, which the person should know before trusting it.
    async fn first_request(&self, host: &Host) -> Result<Time> {
        let filter = Filter { since: Some(self.since), requests_only: true, ..Filter::default() };
        let page = host.stored().audit_export(filter).await?.next_page().await?;
        Ok(page.and_then(|entries| Some(entries.first()?.at)).unwrap_or(self.since))
    }
}

fn show(servers: &[Unused], saved: u64, total: u64) {
    let mut table = Table::new(["SERVER", "HIDES", "TOKENS", "KEEPS"]).numeric(&[1, 2]);
    for Unused { server, used, unused, tokens } in servers {
        let kept = if used.is_empty() { Tone::Warn.paint("nothing") } else { used.join(", ").into() };
        table.row([server.as_str().into(), unused.len().to_string().into(), number(*tokens).into(), kept]);
    }
    let tools = count(servers.iter().map(|server| server.unused.len()).sum(), "unused tool");
    let saved = Tone::Strong.paint(number(saved));
    say!("{table}\n\nHiding {tools} saves {saved} of the {} tokens in every request.", number(total));
}

fn restore(globals: &Globals, names: &[String]) -> Result {
    let files = globals.files()?;
    let config = files.read_config()?;
    let mut file = ConfigFile::open_locked(&files.config, env::home_dir().as_deref())?;
    let mut restored = Vec::new();
    for name in names {
        let before = restored.len();
        for server in config.servers.values() {
            let tools = hidden_as(server, name);
            file.restore(server.name.as_str(), &tools)?;
            restored.extend((!tools.is_empty()).then(|| format!("{}: {}", server.name, tools.join(", "))));
        }
        if restored.len() == before {
            return Err(Failure::failed(format!(
                "nothing is hidden under the name `{name}`. Give a server, or a tool from a `hide` list in {}",
                files.config.display()
            )));
        }
    }
    file.save()?;
    restored.iter().for_each(|line| say!("Restored in {}", Tone::Plain.paint(line)));
    terminal::next("restart your editor if it does not list them");
    Ok(())
}

/// The hidden tools that `name` means: the server's, or one by its own or its offered name.
fn hidden_as<'s>(server: &'s Server, name: &str) -> Vec<&'s str> {
    let is_meant =
        |tool: &&str| [server.name.as_str(), tool, &offered_name(&server.prefix, tool)].contains(&name);
    server.hide.iter().map(String::as_str).filter(is_meant).collect()
}
