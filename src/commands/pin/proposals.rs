//! What a server's tools might do, and writing that into the config once a person agrees.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::{env, fs, io};

use hostward_content::visible_line;
use hostward_host::Files;
use hostward_import::ConfigFile;
use hostward_rules::config::{Access, Effect, Server};
use hostward_rules::pins::{Definitions, Tool};
use hostward_rules::profile::{Profile, Profiles};
use inquire::MultiSelect;
use inquire::error::InquireResult;
use serde::Serialize;

use crate::failure::{Failure, Result};
use crate::terminal::{ask, count};

/// An effect for a tool that has none in the config.
#[derive(Clone, Serialize)]
pub(super) struct Proposal {
    /// The server's name for the tool.
    pub(super) tool: String,
    pub(super) effect: Effect,
    pub(super) source: Source,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Source {
    Profile,
    /// The server's own annotations. Only a person can adopt these: `--yes` never does.
    Claim,
}

/// The operator's profiles, in the order of their file names, and then the built-in ones.
pub(super) fn profiles(files: &Files) -> Result<Profiles> {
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
    Ok(Profiles::new(texts.iter().map(|(path, text)| (path.as_path(), text.as_str())))?)
}

pub(super) fn propose(
    server: &Server,
    definitions: &Definitions,
    profile: Option<&Profile>,
) -> Vec<Proposal> {
    let propose = |(name, tool): (&String, &Arc<Tool>)| {
        let rule = server.tool(name);
        // The config would read a `*` in the name as a pattern, which covers other tools.
        if rule.contract.effect.is_some() || rule.access == Access::Deny || name.contains('*') {
            return None;
        }
        let known = profile.and_then(|profile| profile.tools.get(name)?.contract.effect);
        let claimed = || Some((tool.claimed_effect()?, Source::Claim));
        let (effect, source) = known.map(|effect| (effect, Source::Profile)).or_else(claimed)?;
        Some(Proposal { tool: name.clone(), effect, source })
    };
    definitions.tools.iter().filter_map(propose).collect()
}

/// The proposals that the person agrees to.
pub(super) async fn choose(proposals: &[Proposal], yes: bool) -> Result<Vec<Proposal>> {
    let (mut chosen, claims): (Vec<_>, Vec<_>) =
        proposals.iter().cloned().partition(|proposal| proposal.source == Source::Profile);
    let question = format!("Adopt the profile's effects for {}?", count(chosen.len(), "tool"));
    if !yes && !chosen.is_empty() && !ask::confirm(&question).await? {
        chosen.clear();
    }
    if !yes && !claims.is_empty() {
        chosen.extend(ask::prompt(move || choose_claims(claims)).await?.unwrap_or_default());
    }
    Ok(chosen)
}

fn choose_claims(mut claims: Vec<Proposal>) -> InquireResult<Vec<Proposal>> {
    const NONE: &str = "None: these tools will ask at each call";
    const EACH: &str = "Choose one by one";
    let reads = claims.iter().filter(|claim| claim.effect == Effect::Read).count();
    let all_reads = format!("Its {}, which will run without asking", count(reads, "read"));
    let options = [NONE, &all_reads, EACH].into_iter().filter(|option| reads > 0 || *option != all_reads);
    match ask::menu("Which of the server's claims do you confirm?", options.collect()).prompt()? {
        NONE => claims.clear(),
        EACH => {
            let label =
                |claim: &Proposal| format!("{:6}  {}", claim.effect.as_str(), visible_line(&claim.tool));
            let select = MultiSelect::new("Confirm:", claims.iter().map(label).collect()).with_page_size(15);
            return Ok(select
                .raw_prompt()?
                .iter()
                .filter_map(|option| claims.get(option.index).cloned())
                .collect());
        }
        _ => claims.retain(|claim| claim.effect == Effect::Read),
    }
    Ok(claims)
}

/// Writes each contract into the config, where the operator can read and change it.
pub(super) fn adopt(
    files: &Files,
    server: &Server,
    profile: Option<&Profile>,
    chosen: &[Proposal],
) -> Result {
    if chosen.is_empty() {
        return Ok(());
    }
    let (mut file, name) =
        (ConfigFile::open(&files.config, env::home_dir().as_deref())?, server.name.as_str());
    for Proposal { tool, effect, .. } in chosen {
        match profile.and_then(|profile| profile.tools.get(tool)) {
            Some(known) => {
                let mut keys = known.table.clone();
                if server.tool(tool).boundary.secret {
                    keys.remove("secret");
                }
                file.set_tool(name, tool, &keys)?;
            }
            None => file.set_effect(name, tool, *effect)?,
        }
    }
    file.save()?;
    Ok(())
}
