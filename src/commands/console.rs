//! `hostward console`.

use std::net::SocketAddr;

use hostward_console::Console;
use hostward_host::{Host, Options};
use tokio::net::TcpListener;

use super::serve::{Stops, address};
use crate::failure::{Failure, Result};
use crate::globals::Globals;
use crate::terminal::browser;
use crate::terminal::person::user;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The address to listen on; port 0 takes a free one
    #[arg(long, value_name = "ADDR", value_parser = address, default_value = "127.0.0.1:0")]
    http: SocketAddr,
    /// Only print the link. Without a display, that is all that happens anyway
    #[arg(long)]
    no_browser: bool,
}

impl Args {
    pub(crate) async fn run(self, globals: &Globals) -> Result {
        let mut options = Options::new(globals.files()?);
        // The console calls no tool, and a policy may name tools that only a pin approved here will bring.
        options.skip_policy = true;
        let stops = Stops::listen().map_err(Failure::failed)?;
        let host = Host::open(options)?;
        crate::lasting::begin();
        host.watch();
        let served = tokio::select! {
            served = self.serve(&host) => served,
            () = stops.reach(1) => Ok(()),
        };
        served.and(host.shutdown().await.map_err(Failure::from))
    }

    async fn serve(&self, host: &Host) -> Result {
        let console = Console::new(host.clone(), self.http, user()).map_err(Failure::usage)?;
        let cannot = |error| Failure::failed(format!("cannot listen on {}: {error}", self.http));
        let listener = TcpListener::bind(self.http).await.map_err(cannot)?;
        let address = listener.local_addr().map_err(cannot)?;
        note!("{}", console.invitation(address));
        if let Some(link) = console.local_link(address).filter(|_| !self.no_browser && browser::has_display())
        {
            browser::open(&link);
        }
        console.serve(listener).await.map_err(cannot)
    }
}
