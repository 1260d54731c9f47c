//! `hostward doctor`.

mod faults;
mod finding;
mod fix;
mod machine;

use std::sync::Arc;

use hostward_host::{Host, Install};
use hostward_rules::config::Server;
use serde_json::json;

use self::finding::Finding;
use self::machine::Machine;
use super::pin::survey_all;
use crate::failure::{Failure, Result};
use crate::globals::{self, Format, Globals};
use crate::terminal::{self, Tone, count};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Test only this server
    server: Option<String>,
    /// Offer each fix as a change to the config
    #[arg(long, conflicts_with = "json")]
    fix: bool,
    #[command(flatten)]
    format: Format,
}

impl Args {
    pub(crate) async fn run(self, globals: &Globals) -> Result {
        globals.with_host(async |host| self.report(host, globals.yes).await).await
    }

    async fn report(&self, host: &Host, yes: bool) -> Result {
        let snapshot = host.snapshot();
        let servers: Vec<_> = match &self.server {
            Some(name) => vec![globals::server(&snapshot.config, name)?.clone()],
            None => snapshot.config.servers.values().cloned().collect(),
        };
        let machine = Machine::examine(host).await;
        // A package that could not be pinned has to be installed before anything can be learned from its start.
        let mut findings =
            examine(host, &servers, if self.fix { Install::Locked } else { Install::Never }).await;
        if self.fix {
            fix::offer_all(host, &mut findings, yes).await?;
        }

        let problems = findings.iter().filter(|finding| finding.is_problem()).count();
        if self.format.json {
            let mut report = machine.to_json();
            report["servers"] = json!(findings);
            terminal::json(&report)?;
        } else {
            machine.show(host);
            findings.iter().for_each(|finding| finding.show(host, self.fix));
            self.conclude(&machine, &findings, problems);
        }
        if problems == 0 && machine.store.is_ok() { Ok(()) } else { Err(Failure::Shown) }
    }

    fn conclude(&self, machine: &Machine, findings: &[Finding], problems: usize) {
        let erring = findings.iter().filter(|finding| !finding.errors.is_empty()).count();
        if machine.store.is_err() {
            say!("\n{}", Tone::Bad.paint("Calls are refused until the store is mended."));
        } else if findings.is_empty() {
            terminal::next(super::FIRST_STEP);
        } else if problems > 0 {
            say!("\n{} to look at.", Tone::Bad.paint(count(problems, "server")));
        } else if erring > 0 {
            let servers = Tone::Warn.paint(count(erring, "server"));
            say!("\nEvery enabled server starts, but the latest calls to {servers} failed.");
        } else {
            say!("\n{}", Tone::Good.paint("Every enabled server starts and matches its pin."));
        }
        let mut faults = findings.iter().flat_map(|finding| &finding.faults);
        if !self.fix && faults.any(|fault| fault.fix.is_some() && !fault.declined) {
            terminal::next("`hostward doctor --fix` offers each remedy as a change to the config");
        } else if self.fix && findings.iter().any(Finding::is_ready_to_pin) {
            terminal::next("review what is not pinned with `hostward pin`");
        }
    }
}

async fn examine(host: &Host, servers: &[Arc<Server>], install: Install) -> Vec<Finding> {
    let enabled: Vec<_> = servers.iter().filter(|server| server.enabled).cloned().collect();
    let mut surveys = survey_all(host, &enabled, install).await.into_iter();
    let mut findings = Vec::new();
    for server in servers {
        let survey = if server.enabled { surveys.next() } else { None };
        findings.push(Finding::new(host, server, survey).await);
    }
    findings
}

fn line(label: &str, text: impl std::fmt::Display) {
    say!("  {:8} {text}", Tone::Dim.paint(label));
}
