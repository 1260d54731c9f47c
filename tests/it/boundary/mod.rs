//! The content boundary, as a client of the gateway sees it.

mod channels;
mod lies;
mod resources;
mod results;

use hostward_canary::{Channel, Group, scan};

use crate::support::{Client, Mcp};

fn eras() -> [Mcp; 2] {
    [Mcp::modern(), Mcp::legacy()]
}

/// The canary's channels whose markers the client has received, but for the definitions that were pinned.
fn got_through(client: &Client) -> Vec<&'static str> {
    let unreviewed =
        |channel: &&Channel| channel.group != Group::Definition || channel.name.contains(".changed.");
    scan(client.received().as_bytes()).into_iter().filter(unreviewed).map(|channel| channel.name).collect()
}
