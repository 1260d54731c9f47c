//! `hostward login` and `hostward logout`.

mod redirect;

use std::io::{self, IsTerminal};

use hostward_client::oauth::Logout;
use hostward_content::visible_line;
use hostward_host::{Host, Options, Principal};
use hostward_rules::config::{Endpoint, Launch, Server};

use self::redirect::Redirect;
use crate::failure::Result;
use crate::globals::{self, Globals};
use crate::terminal::{self, Tone, browser};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    whose: Whose,
    /// Only print the URL. Without a terminal or $BROWSER, that is all that happens anyway
    #[arg(long)]
    no_browser: bool,
}

#[derive(clap::Args)]
pub(crate) struct Whose {
    /// The server, as configured
    server: String,
    /// A caller of the HTTP gateway, whose account this is
    #[arg(long = "as", value_name = "PRINCIPAL", default_value_t = Principal::local().name.clone())]
    principal: String,
}

impl Args {
    pub(crate) async fn run(self, globals: &Globals) -> Result {
        with_server(globals, &self.whose.server, async |host, server| self.log_in(host, server).await).await
    }

    async fn log_in(&self, host: &Host, server: &Server) -> Result {
        let configured = match &server.launch {
            Launch::Endpoint(Endpoint { oauth: Some(oauth), .. }) => oauth.redirect_uri.as_ref(),
            _ => None,
        };
        let redirect = Redirect::listen(configured).await?;
        let (account, pending) = host.begin_login(server, &self.whose.principal, redirect.uri()).await?;
        let name = Tone::Strong.paint(&server.name);
        note!("Log in to {name}{} at:\n\n  {}\n", with_scopes(&pending.scopes()), pending.url());
        note!(
            "If that browser is on another machine, paste here the address of the page that it fails to load."
        );
        if !self.no_browser && (browser::chosen().is_some() || io::stderr().is_terminal()) {
            browser::open(pending.url());
        }

        let query = redirect.answer(pending.state()).await?;
        let failed = |error| host.login_failed(server, &error);
        let login = account.redeem(pending, &query).await.map_err(failed)?;
        let scopes = with_scopes(&login.scopes());
        account.adopt(login).await.map_err(failed)?;
        say!("Logged in to {name}{scopes}.");
        if !server.dangerous_unpinned && !host.snapshot().lock.servers.contains_key(&server.name) {
            terminal::next(format!("review what it offers with `hostward pin {}`", server.name));
        }
        Ok(())
    }
}

impl Whose {
    pub(crate) async fn log_out(self, globals: &Globals) -> Result {
        let log_out = async |host: &Host, server: &Server| {
            if !end_login(host, server, &self.principal).await? {
                say!("There was no login to {}.", Tone::Strong.paint(&server.name));
            }
            Ok(())
        };
        with_server(globals, &self.server, log_out).await
    }
}

/// Ends every principal's login to a server.
pub(super) async fn end_all(globals: &Globals, server: &str) -> Result {
    let end = async |host: &Host, server: &Server| {
        let keys = host.stored().list_credentials().await?;
        for key in keys.iter().filter(|key| key.server == server.name.as_str()) {
            end_login(host, server, &key.principal).await?;
        }
        Ok(())
    };
    with_server(globals, server, end).await
}

/// Says how that went, and returns whether there was a login.
async fn end_login(host: &Host, server: &Server, principal: &str) -> Result<bool> {
    let name = Tone::Strong.paint(&server.name);
    match host.logout(server, principal).await? {
        Logout::NotLoggedIn => return Ok(false),
        Logout::Revoked => say!("Logged out of {name}, and its authorization server revoked the login."),
        Logout::Forgotten(error) => {
            let why =
                error.map_or("its authorization server offers no revocation".into(), |it| it.for_operator());
            say!("Logged out of {name}. The tokens are deleted but not revoked: {}.", visible_line(&why));
        }
    }
    Ok(true)
}

async fn with_server(
    globals: &Globals,
    name: &str,
    work: impl AsyncFnOnce(&Host, &Server) -> Result,
) -> Result {
    let find = async |host: &Host| work(host, globals::server(&host.snapshot().config, name)?).await;
    let mut options = Options::new(globals.files()?);
    // A policy may name tools that cannot be pinned before this login.
    options.skip_policy = true;
    globals::with_options(options, find).await
}

fn with_scopes(scopes: &[String]) -> String {
    if scopes.is_empty() {
        String::new()
    } else {
        format!(" with the scopes {}", visible_line(&scopes.join(", ")))
    }
}
