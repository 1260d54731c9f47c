//! One module for each command: its `Args`, whose `run` does the work.

mod activity;
mod add;
mod agent;
mod approvals;
mod audit;
mod canary;
mod check;
mod console;
mod contexts;
mod demo;
mod doctor;
mod explain;
mod generate;
mod hooks;
mod init;
mod list;
mod login;
mod no_sandbox;
mod operations;
mod pin;
mod profiles;
mod remedy;
mod remove;
mod report;
mod request;
mod secret;
mod serve;
mod suggest;
mod trim;
mod undo;
mod uninstall;

use tokio::runtime::Builder;

pub(crate) use self::hooks::run::Args as HookArgs;
use crate::failure::Result;
use crate::globals::Globals;

/// The next step for someone who has no servers yet.
const FIRST_STEP: &str =
    "import your editor's servers with `hostward init`, or run `hostward add NAME -- COMMAND`";

/// In the order of `--help`, which [`crate::help`] cuts into groups.
#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// See an attack stopped; needs no account, network or model
    Demo(demo::Args),
    /// Move your editors' MCP servers behind Hostward
    Init(init::Args),
    /// Review and approve what the servers offer
    Pin(pin::Args),
    /// Find out why a server fails, and offer a fix
    Doctor(doctor::Args),

    /// Answer questions and see what happened, in a browser
    Console(console::Args),
    /// Show what was done, by project and conversation
    Activity(activity::Args),
    /// Answer waiting calls, and revoke remembered answers
    #[command(subcommand)]
    Approvals(approvals::Args),
    /// List, show or undo the edits made to your project
    Undo(undo::Args),
    /// Say why a call would ask, and how to change that
    Explain(explain::Args),
    /// Show what the servers cost in tokens, and what to trim
    Report(report::Args),
    /// Hide the tools that you never use, to save tokens
    Trim(trim::Args),
    /// Choose which fields of a tool's result the model gets
    Suggest(suggest::Args),

    /// Add a server to the config and to your editors
    Add(add::Args),
    /// Remove a server from the config and from your editors
    Remove(remove::Args),
    /// Log in to a remote server with OAuth
    Login(login::Args),
    /// Revoke and forget the login to a server
    Logout(login::Whose),
    /// Store the values that the config names as ${secret:NAME}
    #[command(subcommand)]
    Secret(secret::Args),
    /// Validate the config, without starting a server
    Check(check::Args),
    /// Show what Hostward knows of popular servers
    #[command(subcommand)]
    Profiles(profiles::Args),
    /// Also check Claude Code's or Codex's own tools and shell
    #[command(subcommand)]
    Hooks(hooks::Args),
    /// Make your editors launch their servers directly again
    Uninstall(uninstall::Args),

    /// Show the tools and prompts that are offered
    List(list::Args),
    /// Call a tool, and see what a model would get
    Call(request::Named),
    /// Read a document that a server offers as a resource
    Read(request::Read),
    /// Get a prompt that a server offers
    Prompt(request::Named),
    /// Give a task to Hostward's own agent; needs [model]
    Run(agent::run::Args),
    /// Talk with that agent
    Chat(agent::chat::Args),
    /// List or delete the conversations that run and chat saved
    #[command(subcommand)]
    Conversations(agent::conversations::Args),

    /// Read, check and export the record of calls
    #[command(subcommand)]
    Audit(audit::Args),
    /// Say whether an interrupted write took effect
    #[command(subcommand)]
    Operations(operations::Args),
    /// Show or reset what each conversation is known to have read
    #[command(subcommand)]
    Contexts(contexts::Args),

    /// Run the gateway, which your editors talk to
    Serve(serve::Args),
    /// Handle one editor event; `hooks install` sets this up
    Hook(HookArgs),
    /// Test which text an MCP client passes on to its model
    Canary(canary::Args),
    /// Make shell completions, man pages or the config's schema
    #[command(subcommand)]
    Generate(generate::Args),
}

impl Command {
    /// One thread starts fastest, and is enough for one person's requests.
    pub(crate) fn runtime(&self) -> Builder {
        match self {
            Self::Serve(args) => args.runtime(),
            _ => Builder::new_current_thread(),
        }
    }

    pub(crate) async fn run(self, globals: &Globals) -> Result {
        match self {
            Self::Demo(args) => args.run().await,

            Self::Init(args) => args.run(globals).await,
            Self::Add(args) => args.run(globals).await,
            Self::Remove(args) => args.run(globals).await,
            Self::Pin(args) => args.run(globals).await,
            Self::Profiles(args) => args.run(globals),
            Self::Check(args) => args.run(globals).await,
            Self::Doctor(args) => args.run(globals).await,
            Self::Hooks(args) => args.run(globals).await,
            Self::Hook(args) => args.run(globals).await,
            Self::Uninstall(args) => args.run(globals).await,

            Self::Serve(args) => args.run(globals).await,
            Self::List(args) => args.run(globals).await,
            Self::Call(args) => args.call(globals).await,
            Self::Read(args) => args.run(globals).await,
            Self::Prompt(args) => args.prompt(globals).await,

            Self::Run(args) => args.run(globals).await,
            Self::Chat(args) => args.run(globals).await,
            Self::Conversations(args) => args.run(globals).await,

            Self::Report(args) => args.run(globals).await,
            Self::Explain(args) => args.run(globals).await,
            Self::Suggest(args) => args.run(globals).await,
            Self::Trim(args) => args.run(globals).await,

            Self::Activity(args) => args.run(globals).await,
            Self::Console(args) => args.run(globals).await,
            Self::Approvals(args) => args.run(globals).await,
            Self::Undo(args) => args.run(globals).await,
            Self::Operations(args) => args.run(globals).await,
            Self::Contexts(args) => args.run(globals).await,
            Self::Audit(args) => args.run(globals).await,

            Self::Login(args) => args.run(globals).await,
            Self::Logout(whose) => whose.log_out(globals).await,
            Self::Secret(args) => args.run(globals).await,
            Self::Canary(args) => args.run().await,
            Self::Generate(args) => args.run(),
        }
    }
}
