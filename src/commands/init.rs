//! `hostward init`.

use std::env;
use std::path::{self, PathBuf};

use hostward_host::{Error, Files};
use hostward_import::{Level, Note, Places, Plan, Undo};
use hostward_store::Secrets;
use indexmap::IndexMap;
use serde_json::json;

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
    /// Put back the files that the last import changed
    #[arg(long, conflicts_with = "from")]
    undo: bool,
    #[command(flatten)]
    format: Format,
}

impl Args {
    pub(crate) async fn run(self, globals: &Globals) -> Result {
        let files = globals.files()?;
        if self.undo { self.undo(&files) } else { self.import(&files, globals.yes).await }
    }

    async fn import(&self, files: &Files, yes: bool) -> Result {
        let plan = self.plan(files)?;
        if !self.format.json {
            show(&plan);
        }
        let is_wanted = !plan.is_empty() && !self.dry_run;
        let agreed = is_wanted && (yes || !self.format.json && ask::confirm("Make these changes?").await?);
        let mut backup = None;
        if agreed {
            let secrets = Secrets::open(&files.home)?;
            backup = plan.apply(|name, value| secrets.set(name, value))?;
        }
        if self.format.json {
            terminal::json(&json!({ "plan": plan, "applied": agreed, "backup": backup }))?;
        } else if let Some(backup) = backup {
            say!("\nImported {}.", count(plan.servers().len(), "server"));
            say!("`hostward init --undo` restores the originals from {}.", terminal::path(&backup));
            terminal::next("review the servers with `hostward pin`, then restart your editor");
        } else if plan.is_empty() {
            say!("There is nothing to import.");
            terminal::next(
                "name a file with `hostward init --from FILE`, or run `hostward add NAME -- COMMAND`",
            );
        } else if self.dry_run {
            terminal::next("run this again without --dry-run");
        }
        if is_wanted && !agreed {
            return Err(Failure::failed("nothing was changed. To agree without being asked, add --yes"));
        }
        Ok(())
    }

    fn plan(&self, files: &Files) -> Result<Plan> {
        let (places, mut stored) = (places(files)?, hostward_import::Secrets::new());
        // Opening the secrets would make the state folder, and a dry run leaves nothing behind.
        if files.home.exists() {
            let secrets = Secrets::open(&files.home)?;
            for name in secrets.list()? {
                stored.extend(secrets.get(&name)?.map(|value| (name, value)));
            }
        }
        let Some(file) = &self.from else { return Ok(Plan::discover(&places, &stored)?) };
        let found = path::absolute(file).and_then(|file| file.metadata().map(|_| file));
        let file =
            found.map_err(|error| Failure::usage(format!("cannot read {}: {error}", file.display())))?;
        Ok(Plan::from_file(&places, &file, &stored)?)
    }

    fn undo(&self, files: &Files) -> Result {
        let undo = Undo::latest(&files.home)?.ok_or_else(|| Failure::failed("there is no import to undo"))?;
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
