//! `hostward profiles`.

use std::io::ErrorKind;
use std::path::Path;
use std::{env, fs, io};

use hostward_content::visible;
use hostward_host::Files;
use hostward_rules::profile::{Profile, Profiles};
use hostward_rules::suggest::nearest;
use serde_json::{Value, json};

use crate::failure::{Failure, Result};
use crate::globals::{Format, Globals};
use crate::terminal::{self, Table, Tone};

#[derive(clap::Subcommand)]
pub(crate) enum Args {
    /// Show your own profiles and the built-in ones, with what each one matches
    List(Format),
    /// Print a profile's file, which you can copy to write your own
    Show {
        /// The profile
        name: String,
        #[command(flatten)]
        format: Format,
    },
}

impl Args {
    pub(crate) fn run(self, globals: &Globals) -> Result {
        let profiles = read(&globals.files()?)?;
        match self {
            Self::List(Format { json: true }) => {
                terminal::json(&profiles.iter().map(describe).collect::<Vec<_>>())?
            }
            Self::List(_) => say!("{}", table(&profiles)),
            Self::Show { name, format } => {
                let profile = named(&profiles, &name)?;
                if format.json {
                    let mut described = describe(profile);
                    described["text"] = profile.text.as_str().into();
                    terminal::json(&described)?;
                } else {
                    say!("{}", visible(profile.text.trim_end()));
                }
            }
        }
        Ok(())
    }
}

/// The operator's profiles, in the order of their file names, and then the built-in ones.
pub(super) fn read(files: &Files) -> Result<Profiles> {
    let folder = files.profiles();
    let cannot =
        |path: &Path, error: io::Error| Failure::usage(format!("cannot read {}: {error}", path.display()));
    let entries = match fs::read_dir(&folder).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        entries => entries.map_err(|error| cannot(&folder, error))?,
    };
    let mut texts = Vec::new();
    for path in entries.iter().map(fs::DirEntry::path) {
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
            let text = fs::read_to_string(&path).map_err(|error| cannot(&path, error))?;
            texts.push((path, text));
        }
    }
    texts.sort();
    let files = texts.iter().map(|(path, text)| (path.as_path(), text.as_str()));
    Ok(Profiles::new(files, env::home_dir().as_deref())?)
}

/// The profile that the operator named.
pub(super) fn named<'p>(profiles: &'p Profiles, name: &str) -> Result<&'p Profile> {
    profiles.get(name).ok_or_else(|| {
        let help = match nearest(name, profiles.iter().map(|profile| profile.name.as_str())) {
            Some(near) => format!("Did you mean `{near}`?"),
            None => "`hostward profiles list` shows them".to_owned(),
        };
        Failure::usage(format!("there is no profile `{name}`. {help}"))
    })
}

fn table(profiles: &Profiles) -> Table<4> {
    let mut table = Table::new(["PROFILE", "FROM", "TOOLS", "MATCHES"]).numeric(&[2]);
    for profile in profiles.iter() {
        let mut matches: Vec<_> = profile.matchers().map(|(_, what)| what).collect();
        matches.dedup();
        table.row([
            Tone::Strong.paint(&profile.name),
            if profile.path.is_some() { "yours" } else { "built in" }.into(),
            profile.contracts().count().to_string().into(),
            matches.join(", ").into(),
        ]);
    }
    table
}

fn describe(profile: &Profile) -> Value {
    json!({
        "name": profile.name,
        "path": profile.path.as_deref().map(Path::to_string_lossy),
        "description": profile.description,
        "written_from": profile.written_from,
        "matches": profile.matchers().map(|(key, value)| json!({ "key": key, "value": value })).collect::<Value>(),
        "tools": profile.contracts().map(|(tool, contract)| (tool, json!(contract.effect))).collect::<Value>(),
    })
}
