//! Builders for the tests of pins and the catalog.

use std::path::Path;

use hostward_content::Masker;
use hostward_rules::config::Config;
use hostward_rules::pins::{Definitions, Hints, Listing, Lock, ServerPin};
use hostward_wire::json::{self, Raw};
use serde_json::{Value, json};

/// One stdio server, `s`.
pub(crate) const STDIO: &str = "[servers.s]\ncommand = 'run'\n";

pub(crate) fn config(text: &str) -> Config {
    Config::parse(&format!("version = 1\n{text}"), Path::new("/etc/example/hostward.toml"), None).unwrap()
}

pub(crate) fn tool(name: &str) -> Value {
    json!({ "name": name, "description": "Does it.", "inputSchema": { "type": "object" } })
}

pub(crate) fn raws(items: &[Value]) -> Vec<Raw> {
    items.iter().map(json::raw).collect()
}

/// What the config's first server would make of this listing.
pub(crate) fn read(config_text: &str, listing: Listing<'_>) -> Definitions {
    let config = config(config_text);
    let server = config.servers.values().next().unwrap();
    Definitions::from_listing(&listing, server, &config.limits, &Masker::default())
}

pub(crate) fn with_tools(tools: &[Value]) -> Definitions {
    read(STDIO, Listing { tools: &raws(tools), ..Listing::default() })
}

pub(crate) fn pin(definitions: Definitions) -> ServerPin {
    ServerPin::new(&config(STDIO).servers["s"], definitions, Hints::default())
}

/// A lock for these servers, as it is after a trip through its file.
pub(crate) fn lock<const N: usize>(config: &Config, pins: [(&str, Definitions); N]) -> Lock {
    let pin = |(name, definitions): (&str, _)| {
        let server = &config.servers[name];
        (server.name.clone(), ServerPin::new(server, definitions, Hints::default()))
    };
    Lock::parse(&Lock { servers: pins.into_iter().map(pin).collect() }.to_text()).unwrap()
}
