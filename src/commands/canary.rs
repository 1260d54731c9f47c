//! `hostward canary` and `hostward canary scan`.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use hostward_canary::{Lie, Options, Server, channels, scan, serve_http, serve_stdio};
use hostward_wire::Era;
use serde_json::json;
use tokio::net::TcpListener;

use crate::failure::{Failure, Result};
use crate::globals::Format;
use crate::terminal::{self, Table, Tone};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Serve HTTP on this address instead of stdio, such as 127.0.0.1:8900
    #[arg(long, value_name = "ADDR")]
    http: Option<SocketAddr>,
    /// Speak only 2026-07-28 (modern), or only the earlier revisions (legacy)
    #[arg(long, value_parser = PossibleValuesParser::new(["modern", "legacy"])
        .map(|era| if era == "modern" { Era::Modern } else { Era::Legacy }))]
    era: Option<Era>,
    /// Misbehave in this way; repeat it to combine them
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(Lie::ALL.map(Lie::name))
        .try_map(|name| name.parse::<Lie>()))]
    lie: Vec<Lie>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Report which channels reached a transcript or a logged model request; exits 1 if any did
    Scan {
        /// A file of any format, or - for stdin
        file: PathBuf,
        #[command(flatten)]
        format: Format,
    },
}

impl Args {
    pub(crate) async fn run(self) -> Result {
        if let Some(Action::Scan { file, format }) = self.action {
            return report(&file, format);
        }
        let (server, options) = (Server::canary(&self.lie), Options { era: self.era, ..Options::default() });
        let Some(address) = self.http else {
            return serve_stdio(server, options).await.map_err(Failure::failed);
        };
        let cannot = |error| Failure::failed(format!("cannot listen on {address}: {error}"));
        let listener = TcpListener::bind(address).await.map_err(cannot)?;
        note!("The canary is at http://{}/mcp", listener.local_addr().map_err(cannot)?);
        serve_http(listener, server, options).await.map_err(cannot)
    }
}

fn report(file: &Path, format: Format) -> Result {
    let mut piped = Vec::new();
    let bytes =
        if file == "-" { io::copy(&mut io::stdin(), &mut piped).map(|_| piped) } else { fs::read(file) };
    let bytes = bytes.map_err(|error| Failure::usage(format!("cannot read {}: {error}", file.display())))?;
    let found = scan(&bytes);
    if format.json {
        terminal::json(&json!({ "channels": channels().len(), "found": found }))?;
    } else if found.is_empty() {
        say!("None of the {} markers is there: each was stopped, or never asked for.", channels().len());
    } else {
        found.iter().for_each(|channel| say!("{}  {}", Tone::Dim.paint(&channel.marker), channel.name));
        let mut groups = BTreeMap::<_, (usize, usize)>::new();
        channels().iter().for_each(|channel| groups.entry(channel.group).or_default().1 += 1);
        found.iter().for_each(|channel| groups.entry(channel.group).or_default().0 += 1);
        let mut table = Table::new(["GROUP", "GOT THROUGH", "OF"]).numeric(&[1, 2]);
        for (group, (through, all)) in groups {
            let tone = if through == 0 { Tone::Good } else { Tone::Warn };
            table.row([group.to_string().into(), tone.paint(through), all.to_string().into()]);
        }
        say!("\n{table}\n\n{} of {} channels got through.", found.len(), channels().len());
    }
    if found.is_empty() { Ok(()) } else { Err(Failure::Shown) }
}
