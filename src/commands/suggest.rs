//! `hostward suggest`.

use std::cmp::Reverse;
use std::env;
use std::sync::Arc;

use hostward_content::suggest::{Field, Suggestion};
use hostward_content::tokens::TOKENIZER;
use hostward_host::{Caller, Host, Principal, Request};
use hostward_import::ConfigFile;
use hostward_rules::catalog::OfferedTool;
use hostward_rules::suggest::nearest;
use hostward_wire::json::Raw;

use super::request::Arguments;
use crate::failure::{Failure, Result};
use crate::globals::{Format, Globals};
use crate::terminal::spinner::Spinner;
use crate::terminal::units::{bar, number};
use crate::terminal::{self, Table, Tone, ask, ticks};

/// How many of the fields that are not kept are shown, unless all are asked for.
const DROPPED_ROWS: usize = 12;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The tool's name in `hostward list`. Without --from it is called, and must have effect = "read"
    #[arg(required_unless_present = "from")]
    tool: Option<String>,
    #[command(flatten)]
    arguments: Arguments,
    /// Use the result of this call in `hostward audit list`, recorded with payloads = true
    #[arg(long, value_name = "CALL", conflicts_with = "args")]
    from: Option<String>,
    /// Keep these fields, such as key,summary,status.name. With none, list every field
    #[arg(long, value_name = "FIELDS", num_args = 0..=1, value_delimiter = ',')]
    fields: Option<Vec<String>>,
    /// Save the draft in the config. The model can still ask for the fields that are left out
    #[arg(long)]
    write: bool,
    #[command(flatten)]
    format: Format,
}

impl Args {
    pub(crate) async fn run(self, globals: &Globals) -> Result {
        let (tool, mut suggestion) = globals.with_host(async |host| self.draft(host).await).await?;
        let (named, is_prose) = (self.fields.as_deref().unwrap_or_default(), suggestion.extract.is_some());
        let is_asked =
            ask::is_interactive() && !globals.yes && !self.format.json && named.is_empty() && !is_prose;
        if !named.is_empty() {
            keep_named(&mut suggestion, named)?;
        } else if is_asked {
            suggestion = tick(suggestion).await?.ok_or(Failure::Interrupted)?;
        }
        if !self.format.json {
            show(&suggestion, self.fields.as_ref().is_some_and(Vec::is_empty));
        }
        let writes = self.write || is_asked && ask::confirm("Save it in the config?").await?;
        if writes && is_prose {
            return Err(Failure::failed(
                "nothing was written, because the result is prose and has no fields. Start from the `extract` \
                 line that `hostward suggest` prints, or set `max_result`",
            ));
        }
        let is_chosen = is_asked || !named.is_empty();
        let saves = suggestion.tokens_after < suggestion.tokens_before;
        if writes && !is_chosen && !saves {
            return Err(Failure::failed(
                "nothing was written, because this draft saves nothing. Try arguments that give \
                 a typical result, or choose with --fields",
            ));
        }
        let path = globals.files()?.config;
        if writes {
            let kept = suggestion.fields.iter().filter(|field| field.kept);
            let mut file = ConfigFile::open_locked(&path, env::home_dir().as_deref())?;
            file.set_keep(tool.server.name.as_str(), &tool.rule.name, kept.map(|it| (&*it.path, &*it.rule)))?;
            file.save()?;
        }
        if self.format.json {
            return terminal::json(&suggestion);
        }
        if writes {
            say!(
                "Saved in {}, with rest = \"handle\": a model can reveal what is left out.",
                terminal::path(&path)
            );
        } else if !is_prose {
            terminal::next(
                "add --write to save it, with the rest behind a handle. --fields chooses other fields",
            );
        }
        Ok(())
    }

    async fn draft(&self, host: &Host) -> Result<(Arc<OfferedTool>, Suggestion)> {
        let (tool, result) = match (&self.from, &self.tool) {
            (Some(call), _) => self.recorded(host, call).await?,
            (None, name) => self.called(host, name.as_deref().unwrap_or_default()).await?,
        };
        let (snapshot, server) = (host.snapshot(), &tool.server.name);
        let suggestion =
            Suggestion::new(&result, server.as_str(), &tool.rule.name, snapshot.masker_for(server));
        Ok((tool, suggestion.map_err(Failure::failed)?))
    }

    async fn called(&self, host: &Host, name: &str) -> Result<(Arc<OfferedTool>, Raw)> {
        let request = Request::Tool { name: name.to_owned(), arguments: self.arguments.read()? };
        let _spinner = Spinner::start(name);
        let result = host.sample(Caller::new(Principal::local(), "suggest"), &request).await?;
        let tool = host.tool(&Principal::local(), name).await;
        Ok((tool.ok_or_else(|| Failure::failed(format!("`{name}` is no longer offered")))?, result))
    }

    async fn recorded(&self, host: &Host, call: &str) -> Result<(Arc<OfferedTool>, Raw)> {
        let (server, name, result) = host.recorded_result(&call.trim().to_ascii_lowercase()).await?;
        let snapshot = host.snapshot();
        let mut tools =
            snapshot.catalog.servers().get(server.as_str()).into_iter().flat_map(|it| it.tools.values());
        let tool = match tools.find(|tool| tool.answers_to(&name)) {
            Some(tool) => Some(tool.clone()),
            None => {
                host.tool(&Principal::local(), &name).await.filter(|it| it.server.name.as_str() == server)
            }
        };
        let tool = tool
            .ok_or_else(|| Failure::failed(format!("that was a call of `{name}`, which is not offered")))?;
        match self.tool.as_ref().filter(|given| !tool.answers_to(given)) {
            Some(given) => {
                Err(Failure::usage(format!("that was a call of `{}`, not of `{given}`", tool.name)))
            }
            None => Ok((tool, result)),
        }
    }
}

fn keep_named(suggestion: &mut Suggestion, names: &[String]) -> Result {
    if suggestion.extract.is_some() {
        return Err(Failure::usage(
            "the result is prose, not JSON, so it has no fields. Run this without --fields for an `extract` line to \
             start from, or set `max_result`",
        ));
    }
    let mut places = Vec::new();
    for name in names.iter().map(|name| name.trim()) {
        let found = suggestion.find(name);
        if found.is_empty() {
            let near = nearest(name, suggestion.fields.iter().flat_map(|field| field.path.split(['.', '['])));
            let help = near.map(|near| format!("Did you mean `{near}`? ")).unwrap_or_default();
            return Err(Failure::usage(format!(
                "the result has no field `{name}`. {help}--fields alone lists them"
            )));
        }
        places.extend(found);
    }
    suggestion.keep_only(|at| places.contains(&at));
    Ok(())
}

/// Lets the person change which fields are kept. Those of the draft come first, then the costliest.
async fn tick(mut suggestion: Suggestion) -> Result<Option<Suggestion>> {
    let mut fields: Vec<_> = suggestion.fields.iter().enumerate().collect();
    fields.sort_by_key(|(_, field)| (!field.kept).then_some(Reverse(field.tokens)));
    let width = fields.iter().map(|(_, field)| field.path.len()).max().unwrap_or(0).min(60);
    let row = |it: &Field| format!("{:width$} {:>7}  {}", it.path, number(it.tokens as u64), it.sample);
    let rows: Vec<_> = fields.iter().map(|(_, field)| row(field)).collect();
    let (places, ticked): (Vec<_>, Vec<_>) = fields.iter().map(|(at, field)| (*at, field.kept)).unzip();
    ask::prompt(move || {
        ticks::choose("Which fields does a model need?", &rows, ticked, |ticked| {
            suggestion
                .keep_only(|at| places.iter().zip(ticked).any(|(place, ticked)| *place == at && *ticked));
            saving(&suggestion)
        })?;
        Ok(suggestion)
    })
    .await
}

fn show(suggestion: &Suggestion, lists_all: bool) {
    let Suggestion { fields, has_more_fields, keep, extract, .. } = suggestion;
    let most = fields.iter().map(|field| field.tokens as u64).max().unwrap_or(0);
    let (kept, mut dropped): (Vec<_>, Vec<_>) = fields.iter().partition(|field| field.kept);
    dropped.sort_by_key(|field| Reverse(field.tokens));
    let unlisted = if lists_all { 0 } else { dropped.split_off(DROPPED_ROWS.min(dropped.len())).len() };
    let mut table = Table::new(["", "FIELD", "VALUES", "TOKENS", "", "SAMPLE"]).numeric(&[2, 3]);
    for field in kept.into_iter().chain(dropped) {
        table.row([
            if field.kept { "keep" } else { "" }.into(),
            if field.kept { Tone::Plain } else { Tone::Dim }.paint(&field.path),
            number(field.values as u64).into(),
            number(field.tokens as u64).into(),
            Tone::Dim.paint(bar(field.tokens as u64, most, 10)),
            field.sample.as_str().into(),
        ]);
    }
    say!("{table}");
    if unlisted > 0 {
        say!("{}", Tone::Dim.paint(format!("and {unlisted} smaller ones, which --fields lists")));
    }
    if *has_more_fields {
        say!("{}", Tone::Dim.paint("The result has more fields, which the draft drops."));
    }
    if let Some(extract) = extract {
        return say!(
            "\nThe result is prose. To make records of it, start from this line in the tool's table:\n{extract}"
        );
    }
    say!();
    keep.lines().filter(|line| !line.starts_with('#')).for_each(|line| say!("{line}"));
    say!("\n{}", Tone::Strong.paint(saving(suggestion)));
}

fn saving(Suggestion { tokens_before, tokens_after, .. }: &Suggestion) -> String {
    let [before, after] = [tokens_before, tokens_after].map(|tokens| number(*tokens as u64));
    let saving = match tokens_before.saturating_sub(*tokens_after) * 100 / tokens_before.max(&1) {
        0 => "no saving".to_owned(),
        percent => format!("{percent}% fewer"),
    };
    format!("{before} tokens become {after} ({TOKENIZER}): {saving}.")
}
