//! `hostward add`.

use hostward_import::{ConfigFile, NewServer, Plan};
use hostward_rules::ServerName;
use hostward_rules::config::Launch;
use hostward_sandbox::container_launcher;

use super::init::{apply, places, show_notes};
use super::no_sandbox::NoSandbox;
use crate::failure::{Failure, Result};
use crate::globals::Globals;
use crate::terminal::{self, Tone, ask};

#[derive(clap::Args)]
#[command(
    override_usage = "hostward add [OPTIONS] <NAME> -- <COMMAND>...\n       hostward add [OPTIONS] <NAME> --url <URL>"
)]
pub(crate) struct Args {
    /// Your name for the server, here and in your editors
    name: ServerName,
    /// The program that starts a local server, and its arguments
    #[arg(last = true, required_unless_present = "url", conflicts_with = "url")]
    command: Vec<String>,
    /// A variable for a local server, such as 'TOKEN=${secret:NAME}'
    #[arg(long, value_name = "NAME=VALUE", conflicts_with = "url")]
    env: Vec<String>,
    /// The endpoint of a remote server
    #[arg(long)]
    url: Option<String>,
    /// A header for a remote server, such as 'Authorization: Bearer ${secret:NAME}'
    #[arg(long, value_name = "NAME: VALUE", conflicts_with = "command")]
    header: Vec<String>,
}

impl Args {
    pub(crate) async fn run(self, globals: &Globals) -> Result {
        let (files, name) = (globals.files()?, &self.name);
        let (server, mut places) = (self.server()?, places(&files)?);
        // A container runs outside the sandbox on any machine, and its own note says so.
        let needs_sandbox = self
            .command
            .split_first()
            .is_some_and(|(program, args)| container_launcher(program, args).is_none());
        // Asked before the config is locked, since a person can take any time.
        if needs_sandbox && let Some(no_sandbox) = NoSandbox::find().await {
            no_sandbox.explain();
            places.has_sandbox = !(globals.yes || ask::confirm("Run it without a sandbox?").await?);
            if places.has_sandbox {
                say!("It will not start until you put `enabled = false` under [servers.{name}.sandbox].");
            }
        }
        let mut file = ConfigFile::open_locked(&files.config, Some(&places.home))?;
        let notes = file.add_server(name, &server, &places)?;
        let config = file.save()?;

        say!("Added {} to {}.", Tone::Strong.paint(name), terminal::path(&files.config));
        if let Some(Launch::Command(command)) = config.servers.get(name).map(|server| &server.launch) {
            let sandbox = &command.sandbox;
            sandbox.read.iter().for_each(|path| say!("  may read   {}", terminal::path(path)));
            sandbox.write.iter().for_each(|path| say!("  may write  {}", terminal::path(path)));
            sandbox.hosts.iter().for_each(|host| say!("  may reach  {}", Tone::Plain.paint(host)));
        }
        show_notes(&notes);

        let offer = Plan::offer(&places, name.as_str())?;
        apply(&offer, &files)?;
        offer.diffs().iter().for_each(|diff| say!("Offered it in {}.", terminal::path(&diff.path)));
        show_notes(offer.notes());
        terminal::next(format_args!("review what it offers with `hostward pin {name}`"));
        Ok(())
    }

    fn server(&self) -> Result<NewServer> {
        Ok(match self.command.split_first() {
            Some((program, args)) => NewServer::Command {
                program: program.clone(),
                args: args.to_vec(),
                env: pairs(&self.env, '=', "--env takes NAME=VALUE")?,
            },
            None => {
                let mut headers = pairs(&self.header, ':', "--header takes 'NAME: VALUE'")?;
                headers.iter_mut().for_each(|(_, value)| *value = value.trim().to_owned());
                NewServer::Url { url: self.url.clone().unwrap_or_default(), headers }
            }
        })
    }
}

/// Split here because clap would repeat a malformed value, which may be a token.
fn pairs(given: &[String], separator: char, usage: &str) -> Result<Vec<(String, String)>> {
    let split = |pair: &String| pair.split_once(separator).map(|(name, value)| (name.into(), value.into()));
    given.iter().map(split).collect::<Option<_>>().ok_or_else(|| Failure::usage(usage))
}
