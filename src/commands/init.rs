//! `hostward init`.

use std::env;
use std::path::{self, PathBuf};

use hostward_host::{Error, Files};
use hostward_import::{Layout, Level, Note, Places, Plan, Undo};
use hostward_store::Secrets;
use indexmap::IndexMap;
use serde_json::json;

use super::no_sandbox::NoSandbox;
use crate::failure::{Failure, Result};
use crate::globals::{Format, Globals};
use crate::terminal::{self, Table, Tone, ask, count};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Import this file only, such as a project's .mcp.json
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Show the changes without making them
    #[arg(long)]
    dry_run: bool,
    /// Give each editor one entry for all of its servers, with tools named SERVER__TOOL
    #[arg(long)]
    single: bool,
    /// Replace such a single entry by one entry for each server, and import nothing
    #[arg(long, conflicts_with_all = ["from", "single"])]
    split: bool,
    /// Take back the edits of the last import
    #[arg(long, conflicts_with_all = ["from", "single", "split"])]
    undo: bool,
    #[command(flatten)]
    format: Format,
}

impl Args {
    pub(crate) async fn run(self, globals: &Globals) -> Result {
        let files = globals.files()?;
        let places = places(&files)?;
        if self.undo {
            return self.undo(&places);
        }
        let review = Review::new(&files, self.dry_run, self.format.json, globals.yes);
        if self.split {
            return self.split(&Plan::split(&places, &stored(&files)?)?, review).await;
        }
        let no_sandbox = NoSandbox::find().await;
        let places = Places { has_sandbox: no_sandbox.is_none(), ..places };
        let plan = self.plan(&places, &stored(&files)?)?;
        let no_sandbox = no_sandbox.as_ref().filter(|_| plan.runs_unconfined());
        let backup = Review { no_sandbox, ..review }.run(&plan).await?;
        if self.format.json {
            return Ok(());
        }
        if let Some(backup) = &backup {
            say!("\nImported {}.", count(plan.servers().len(), "server"));
            say!("`hostward init --undo` takes this back. The originals are in {}.", terminal::path(backup));
        } else if plan.is_empty() {
            say!("There is nothing to import.");
        }
        if !self.single && self.from.is_none() && !self.dry_run {
            self.offer_split(&places, review).await?;
        }
        terminal::next(match backup {
            Some(_) => "review the servers with `hostward pin`, then restart your editor",
            None if plan.is_empty() => {
                "name a file with `hostward init --from FILE`, or run `hostward add NAME -- COMMAND`"
            }
            None => "run this again without --dry-run",
        });
        if !self.dry_run {
            super::hooks::suggest(&places, plan.servers());
        }
        Ok(())
    }

    fn plan(&self, places: &Places, stored: &hostward_import::Secrets) -> Result<Plan> {
        let layout = if self.single { Layout::Single } else { Layout::Named };
        let Some(file) = &self.from else { return Ok(Plan::discover(places, stored, layout)?) };
        let found = path::absolute(file).and_then(|file| file.metadata().map(|_| file));
        let file =
            found.map_err(|error| Failure::usage(format!("cannot read {}: {error}", file.display())))?;
        Ok(Plan::from_file(places, &file, stored, layout)?)
    }

    /// Splitting renames tools that scripts and rules may rely on by now, so `--yes` does not agree to it.
    async fn offer_split(&self, places: &Places, review: Review<'_>) -> Result {
        let plan = Plan::split(places, &stored(review.files)?)?;
        if plan.is_empty() {
            return Ok(());
        }
        let files: Vec<_> = plan.diffs().iter().map(|diff| terminal::path(&diff.path).to_string()).collect();
        say!(
            "\nOne entry offers several servers in {}, so rules that name a server do not apply there.",
            files.join(", ")
        );
        if !review.yes && ask::confirm("See how it would be split into one entry for each server?").await? {
            show(&plan);
            if ask::confirm("Split it?").await? {
                apply(&plan, review.files)?;
                say!("Split it. Restart your editor.");
                return Ok(());
            }
        }
        say!("It keeps working. `hostward init --split` gives each server its own entry.");
        Ok(())
    }

    async fn split(&self, plan: &Plan, review: Review<'_>) -> Result {
        match review.run(plan).await? {
            _ if self.format.json => {}
            Some(_) => {
                say!("\nGave {} an entry each.", count(plan.servers().len(), "server"));
                terminal::next("restart your editor");
            }
            None if plan.is_empty() => say!("There is nothing to split."),
            None => terminal::next("run this again without --dry-run"),
        }
        Ok(())
    }

    fn undo(&self, places: &Places) -> Result {
        let undo = Undo::latest(places)?.ok_or_else(|| Failure::failed("there is no import to undo"))?;
        if !self.dry_run {
            undo.apply()?;
        }
        if self.format.json {
            return terminal::json(&json!({ "notes": undo.notes(), "applied": !self.dry_run }));
        }
        show_notes(undo.notes());
        terminal::next(if self.dry_run { "run this again without --dry-run" } else { "restart your editor" });
        Ok(())
    }
}

/// How a plan is shown and agreed to.
#[derive(Clone, Copy)]
pub(super) struct Review<'a> {
    files: &'a Files,
    dry_run: bool,
    json: bool,
    yes: bool,
    /// Why the plan turns sandboxes off, if this machine is the cause.
    no_sandbox: Option<&'a NoSandbox>,
}

impl<'a> Review<'a> {
    pub(super) fn new(files: &'a Files, dry_run: bool, json: bool, yes: bool) -> Self {
        Self { files, dry_run, json, yes, no_sandbox: None }
    }

    /// Shows the plan, and applies it if the person agrees. Returns its backup, if anything was written.
    pub(super) async fn run(self, plan: &Plan) -> Result<Option<PathBuf>> {
        if !self.json {
            show(plan);
            self.no_sandbox.into_iter().for_each(NoSandbox::explain);
        }
        let question = match self.no_sandbox {
            Some(_) => "Make these changes, and run local servers without a sandbox?",
            None => "Make these changes?",
        };
        let is_wanted = !plan.is_empty() && !self.dry_run;
        let agreed = is_wanted && (self.yes || !self.json && ask::confirm(question).await?);
        let backup = if agreed { apply(plan, self.files)? } else { None };
        if self.json {
            terminal::json(&json!({ "plan": plan, "applied": agreed, "backup": backup }))?;
        }
        if is_wanted && !agreed {
            return Err(Failure::failed("nothing was changed. To agree without being asked, add --yes"));
        }
        Ok(backup)
    }
}

pub(super) fn apply(plan: &Plan, files: &Files) -> Result<Option<PathBuf>> {
    if plan.is_empty() {
        return Ok(None);
    }
    let secrets = Secrets::open(&files.home)?;
    Ok(plan.apply(|name, value| secrets.set(name, value))?)
}

/// Every stored secret.
pub(super) fn stored(files: &Files) -> Result<hostward_import::Secrets> {
    // Opening the secrets would make the state folder, and a dry run leaves nothing behind.
    if !Secrets::path(&files.home).exists() {
        return Ok(hostward_import::Secrets::new());
    }
    Ok(Secrets::open(&files.home)?.all()?)
}

/// Where this user's files are.
pub(super) fn places(files: &Files) -> Result<Places> {
    let home = env::home_dir().filter(|home| home.is_absolute()).ok_or(Error::NoHome)?;
    let config_home = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Ok(Places {
        config_home: config_home.unwrap_or_else(|| home.join(".config")),
        home,
        project: env::current_dir().ok(),
        config: files.config.clone(),
        state: files.home.clone(),
        program: env::current_exe().map_err(Failure::failed)?,
        environment: env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect(),
        has_sandbox: true,
    })
}

/// A note that holds for several servers is shown once.
pub(super) fn show_notes(notes: &[Note]) {
    let general = |note: &Note| note.text.replace(&format!("[servers.{}.", note.subject), "[servers.NAME.");
    let mut groups = IndexMap::<_, Vec<_>>::new();
    notes.iter().for_each(|note| groups.entry((note.level, general(note))).or_default().push(note));
    for ((level, text), notes) in groups {
        let label = match level {
            Level::Action => Tone::Bad.paint("to do:"),
            Level::Warning => Tone::Warn.paint("warning:"),
            Level::Info => Tone::Dim.paint("note:"),
        };
        match notes[..] {
            [note] => say!("{label} {note}"),
            _ => say!(
                "{label} {}: {text}",
                notes.iter().map(|note| &*note.subject).collect::<Vec<_>>().join(", ")
            ),
        }
    }
}

fn show(plan: &Plan) {
    for diff in plan.diffs() {
        diff.text.lines().for_each(|line| say!("{}", terminal::diff_line(line)));
        say!();
    }
    let mut table = Table::new(["SERVER", "CLIENT", "FILE"]);
    for server in plan.servers() {
        let name = format!("{}{}", server.name, if server.enabled { "" } else { " (disabled)" });
        table.row([Tone::Strong.paint(name), server.client.to_string().into(), terminal::path(&server.file)]);
    }
    if !table.is_empty() {
        say!("{table}\n");
    }
    plan.secret_names()
        .for_each(|name| say!("{} {name} goes to the secret store", Tone::Dim.paint("secret:")));
    show_notes(plan.notes());
}
