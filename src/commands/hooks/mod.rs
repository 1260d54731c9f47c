//! `hostward hooks`, and in `run` the hook itself.

pub(super) mod run;
mod status;

use clap::builder::PossibleValuesParser;
use hostward_hooks::{Changes, Confinement, EDITORS, Editor, REGISTRIES, Setup};
use hostward_host::Files;
use hostward_import::{Imported, Places};
use hostward_store::Secrets;

use super::init::places;
use crate::failure::{Failure, Result};
use crate::globals::{Format, Globals};
use crate::terminal::{self, Tone, ask};

#[derive(clap::Subcommand)]
pub(crate) enum Args {
    /// Add the hooks to an editor's settings
    Install(Install),
    /// Take the hooks, and the shell's confinement, out of an editor's settings
    Remove {
        #[command(flatten)]
        client: Client,
        /// Show the changes without making them
        #[arg(long)]
        dry_run: bool,
    },
    /// Say whether hooks are arriving, whether the shell is confined here, and what they do not cover
    Status(Format),
}

#[derive(clap::Args)]
pub(crate) struct Install {
    #[command(flatten)]
    client: Client,
    /// Also turn on the editor's sandbox, so that commands write only in the project and reach only the hosts under [vouch]
    #[arg(long)]
    confine_shell: bool,
    /// Do not offer to let those commands reach package registries
    #[arg(long, requires = "confine_shell")]
    no_registries: bool,
    /// Show the changes without making them
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub(crate) struct Client {
    /// The editor
    #[arg(value_parser = PossibleValuesParser::new(EDITORS.map(|editor| editor.id())))]
    client: String,
}

impl Client {
    fn editor(&self) -> Result<&'static dyn Editor> {
        hostward_hooks::editor(&self.client).ok_or_else(|| Failure::usage("there is no such editor"))
    }
}

impl Args {
    pub(crate) async fn run(self, globals: &Globals) -> Result {
        let files = globals.files()?;
        let places = places(&files)?;
        match self {
            Self::Install(install) => install.run(&files, &places, globals.yes).await,
            Self::Status(format) => status::show(&files, &places, format),
            Self::Remove { client, dry_run } => {
                let setup = Setup::new(client.editor()?, &places);
                if !remove(&setup, Consent { dry_run, yes: globals.yes, json: false }).await? {
                    say!("{} has no hooks of Hostward's.", setup.editor.title());
                }
                let is_other =
                    |other: &&Setup| other.editor.id() == client.client && other.folder != setup.folder;
                for other in Setup::all(&places).iter().filter(is_other) {
                    let (folder, command) = (terminal::path(&other.folder), other.command_to("remove"));
                    say!("Those in {folder} stay. `{command}` removes them.");
                }
                Ok(())
            }
        }
    }
}

impl Install {
    async fn run(self, files: &Files, places: &Places, yes: bool) -> Result {
        let (setup, config) = (Setup::new(self.client.editor()?, places), files.read_config()?);
        let title = setup.editor.title();
        let mut confinement = self.confine_shell.then(|| Confinement::new(places, &config));
        if let Some(confinement) = &mut confinement {
            if let Some(obstacle) = Confinement::obstacle(setup.editor) {
                return Err(Failure::failed(format!("{obstacle}. Nothing was changed")));
            }
            for host in &confinement.left_out {
                say!(
                    "{} commands will not reach {host}: the sandbox takes only names, without a port",
                    Tone::Warn.paint("warning:")
                );
            }
            say!("{title} runs a confined command without asking, unless your own settings say otherwise.");
            if !self.no_registries {
                say!("Builds fetch packages from {}.", REGISTRIES.join(", "));
                say!(
                    "A command that reaches a registry can also upload to it, and can change your package caches.\n"
                );
                if yes || self.dry_run || ask::confirm("Let commands use these registries?").await? {
                    confinement.allow_registries(&places.home);
                }
            }
        }
        let changes = setup.install(places, confinement.as_ref())?;
        let is_new = show(&changes)?;
        if is_new && self.dry_run {
            terminal::next("run this again without --dry-run");
            return Ok(());
        }
        if is_new {
            Consent { dry_run: false, yes, json: false }.require().await?;
        }
        if !self.dry_run {
            // This makes the state folder private before anything is put in it.
            Secrets::open(&files.home)?;
            changes.apply()?;
        }
        if let Some(clause) = setup.ignored() {
            say!("{} the hooks will not run yet: {clause}.", Tone::Warn.paint("warning:"));
        }
        if !is_new {
            say!("{title} has the hooks already.");
            return Ok(());
        }
        say!("Installed the hooks for {title}. `{}` takes this back.", setup.command_to("remove"));
        if !self.confine_shell {
            say!(
                "Its shell is not confined, so a command can go round Hostward. --confine-shell prevents that."
            );
        }
        terminal::next(format!(
            "{}. Then `hostward hooks status` shows whether they arrive",
            setup.editor.next_step()
        ));
        Ok(())
    }
}

/// How changes are agreed to.
#[derive(Clone, Copy)]
pub(super) struct Consent {
    pub(super) dry_run: bool,
    pub(super) yes: bool,
    /// Print nothing, and ask nothing.
    pub(super) json: bool,
}

impl Consent {
    async fn require(self) -> Result {
        if self.yes || !self.json && ask::confirm("Make these changes?").await? {
            return Ok(());
        }
        Err(Failure::failed("nothing was changed. To agree without being asked, add --yes"))
    }
}

/// Removes the hooks of every editor that has them.
pub(super) async fn remove_all(places: &Places, consent: Consent) -> Result {
    for setup in Setup::all(places).iter().filter(|setup| setup.serves(places)) {
        remove(setup, consent).await?;
    }
    Ok(())
}

/// Names the hooks as a further step, for each editor that these servers came from.
pub(super) fn suggest(places: &Places, servers: &[Imported]) {
    for editor in EDITORS {
        let (id, title) = (editor.id(), editor.title());
        if servers.iter().any(|server| server.client.to_string() == title)
            && !Setup::new(editor, places).serves(places)
        {
            say!(
                "Then run `hostward hooks install {id}`, so that what you type in {title} spares you questions."
            );
        }
    }
}

/// False if there was nothing to remove.
async fn remove(setup: &Setup, consent: Consent) -> Result<bool> {
    let changes = setup.remove()?;
    let has_changes = if consent.json { !changes.diffs()?.is_empty() } else { show(&changes)? };
    if let Some(settings) = setup.leaves_confinement() {
        let label = Tone::Warn.paint("warning:");
        note!(
            "{label} the record of what was installed is gone, so the sandbox's settings stay. Look at {settings}"
        );
    }
    if consent.dry_run {
        return Ok(has_changes);
    }
    if has_changes {
        consent.require().await?;
    }
    changes.apply()?;
    if has_changes && !consent.json {
        say!("Removed the hooks from {}. Restart it.", setup.editor.title());
    }
    Ok(has_changes)
}

/// False if nothing would change.
fn show(changes: &Changes) -> Result<bool> {
    let diffs = changes.diffs()?;
    for diff in &diffs {
        diff.text.lines().for_each(|line| say!("{}", terminal::diff_line(line)));
        say!();
    }
    Ok(!diffs.is_empty())
}
