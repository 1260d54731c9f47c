//! `hostward secret`.

use std::io::{self, IsTerminal, Read};

use hostward_content::Masker;
use hostward_host::Files;
use hostward_import::WEAK_SECRET;
use hostward_rules::config::Reference;
use hostward_store::{Error, Options, Secrets, Store};
use inquire::{Password, PasswordDisplayMode};

use crate::failure::{Failure, Result};
use crate::globals::{Format, Globals};
use crate::terminal::{self, Tone, ask};

/// A secret becomes a variable or a header, and Linux takes no variable over 128 KiB.
const MAX_SECRET: usize = 64 * 1024;

#[derive(clap::Subcommand)]
pub(crate) enum Args {
    /// Store a secret, typed at a prompt or piped to stdin
    Set {
        /// The name by which the config refers to it
        name: String,
        /// Caught here, because clap would repeat it in its error.
        #[arg(hide = true)]
        value: Vec<String>,
    },
    /// List the names of the stored secrets
    List {
        #[command(flatten)]
        format: Format,
    },
    /// Remove a secret
    Remove {
        /// Its name
        name: String,
    },
}

impl Args {
    pub(crate) async fn run(self, globals: &Globals) -> Result {
        let files = globals.files()?;
        let secrets = Secrets::open(&files.home)?;
        match self {
            Self::Set { name, value } => {
                if !value.is_empty() || !Reference::is_name(&name) {
                    return Err(Failure::usage(
                        "give only a name, of letters, digits, `_`, `-` and `.`. The value is typed at the \
                         prompt or piped to stdin, so that it stays out of your shell's history",
                    ));
                }
                refuse_another_key(&files).await?;
                let value = read_value(&name).await?;
                let is_weak = Masker::is_weak(&value);
                secrets.set(&name, &value.into())?;
                say!(
                    "Stored {}. In the config, write it as \"${{secret:{name}}}\".",
                    Tone::Strong.paint(&name)
                );
                if is_weak {
                    note!("{} {WEAK_SECRET}", Tone::Warn.paint("warning:"));
                }
            }
            Self::List { format } => {
                let names = secrets.list()?;
                if format.json {
                    return terminal::json(&names);
                }
                names.iter().for_each(|name| say!("{}", Tone::Plain.paint(name)));
                if names.is_empty() {
                    note!("No secret is stored. Add one with `hostward secret set NAME`.");
                }
            }
            Self::Remove { name } => {
                if !secrets.remove(&name)? {
                    return Err(Failure::failed(format!(
                        "there is no secret `{name}`; see `hostward secret list`"
                    )));
                }
                say!("Removed {}.", Tone::Strong.paint(name));
            }
        }
        Ok(())
    }
}

/// A first secret would otherwise be stored under a key that the database beside it rejects, and no key could then read
/// both. PostgreSQL is not asked, since its address may be the secret.
async fn refuse_another_key(files: &Files) -> Result {
    if !files.home.join("hostward.db").exists() || files.may_name_a_store() {
        return Ok(());
    }
    match Store::open(Options::new(&files.home))?.operations(0).await {
        Err(error @ Error::KeyMismatch { .. }) => Err(error.into()),
        _ => Ok(()),
    }
}

async fn read_value(name: &str) -> Result<String> {
    let value = if io::stdin().is_terminal() {
        let label = format!("Value of {name}:");
        let masked = PasswordDisplayMode::Masked;
        let typed = ask::prompt(move || {
            Password::new(&label).without_confirmation().with_display_mode(masked).prompt()
        });
        typed.await?.unwrap_or_default()
    } else {
        let mut bytes = Vec::new();
        io::stdin().take(MAX_SECRET as u64 + 1).read_to_end(&mut bytes).map_err(Failure::failed)?;
        if bytes.len() > MAX_SECRET {
            return Err(Failure::usage("a secret is at most 64 KiB; nothing was stored"));
        }
        let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        let text = text.ok_or_else(|| Failure::usage("the value is not UTF-8 text; nothing was stored"))?;
        text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned()
    };
    if value.trim().is_empty() {
        return Err(Failure::usage(
            "the value is empty; nothing was stored. Type it at the prompt, or pipe it to stdin",
        ));
    }
    Ok(value)
}
