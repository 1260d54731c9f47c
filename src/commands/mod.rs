//! One module for each command: its `Args`, whose `run` does the work.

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

use crate::failure::Result;
use crate::globals::Globals;

/// The next step for someone who has no servers yet.
const FIRST_STEP: &str =
    "import your editor's servers with `hostward init`, or run `hostward add NAME -- COMMAND`";

/// In the order of `--help`.
#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// See what Hostward does, on two built-in servers; it needs no account, network or model
    Demo(demo::Args),

    /// Move your editors' MCP servers behind Hostward
    Init(init::Args),
    /// Add a server to the config
    Add(add::Args),
    /// Remove a server from the config, with its pin and its entries in your editors
    Remove(remove::Args),
    /// Review and approve what the servers offer
    Pin(pin::Args),
    /// List or print the profiles of known servers
    #[command(subcommand)]
    Profiles(profiles::Args),
    /// Validate the config, without starting a server
    Check(check::Args),
    /// Test each server, and say what is enforced on this machine
    Doctor(doctor::Args),
    /// Let Claude Code or Codex tell Hostward of their conversations, and of their own tools
    #[command(subcommand)]
    Hooks(hooks::Args),
    /// Handle one event from an editor; `hooks install` has the editor run this
    Hook(hooks::run::Args),
    /// Make your editors launch their servers directly again
    Uninstall(uninstall::Args),

    /// Run the gateway: one MCP server in front of all of yours
    Serve(serve::Args),
    /// Show the tools and prompts that are offered
    List(list::Args),
    /// Call a tool, as a client would
    Call(request::Named),
    /// Read a resource
    Read(request::Read),
    /// Get a prompt
    Prompt(request::Named),

    /// Have the configured model carry out a task
    Run(agent::run::Args),
    /// Talk with the configured model
    Chat(agent::chat::Args),
    /// List or delete the conversations that run and chat saved
    #[command(subcommand)]
    Conversations(agent::conversations::Args),

    /// Show what enters a model's context, what was saved, and what to trim next
    Report(report::Args),
    /// Say how a call would be judged, and which config line would change that
    Explain(explain::Args),
    /// Draft a `keep` table from a tool's result, and save it
    Suggest(suggest::Args),
    /// Hide the tools that were never used, so that their definitions cost no tokens
    Trim(trim::Args),

    /// Open a web page for held calls, servers, context cost, pins and the record
    Console(console::Args),
    /// Answer held calls, and manage what is remembered
    #[command(subcommand)]
    Approvals(approvals::Args),
    /// List the edits that local tools made, show them as diffs, or put files back
    Undo(undo::Args),
    /// Settle writes whose outcome is unknown
    #[command(subcommand)]
    Operations(operations::Args),
    /// Show or reset what each conversation has been exposed to
    #[command(subcommand)]
    Contexts(contexts::Args),
    /// Read, check and export the record of calls
    #[command(subcommand)]
    Audit(audit::Args),

    /// Log in to a remote server with OAuth
    Login(login::Args),
    /// Revoke and forget the login to a server
    Logout(login::Whose),
    /// Keep the values that the config refers to as ${secret:NAME}
    #[command(subcommand)]
    Secret(secret::Args),
    /// Run a server that marks every channel, to test any MCP client
    Canary(canary::Args),
    /// Make shell completions, man pages or the config's JSON Schema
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
