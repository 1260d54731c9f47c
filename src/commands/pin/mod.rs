//! `hostward pin`: start each server, show it, ask, and write what was agreed.

mod claims;
mod oddities;
mod offer;
mod questions;
mod review;
mod summary;
mod survey;
mod write;

use std::sync::Arc;

use hostward_content::tokens::TOKENIZER;
use hostward_host::{Host, Install, Options, Snapshot};
use hostward_rules::config::Server;
use serde::Serialize;
use serde_json::{Value, json};

use self::offer::Offer;
use self::review::{Mode, Review};
pub(super) use self::summary::some_of;
pub(super) use self::survey::survey_all;
use crate::failure::{Failure, Result};
use crate::globals::{self, Format, Globals};
use crate::terminal::{self, Tone, ask, count};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Review only this server. Even if it has not changed, this asks about tools that have no declared effect
    server: Option<String>,
    /// Show how the servers differ from their pins, change nothing, and exit 1 if any does
    #[arg(long)]
    check: bool,
    /// Look for a newer version of each npx or uvx package
    #[arg(long, conflicts_with = "check")]
    update: bool,
    /// Also print all the text that each server would give a model
    #[arg(long, conflicts_with_all = ["json", "quiet"])]
    full: bool,
    /// Print only what goes wrong. Nothing is asked, so use it with --yes or --check
    #[arg(long, short, conflicts_with = "json")]
    quiet: bool,
    #[command(flatten)]
    format: Format,
}

/// How one server is left.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Unchanged,
    Pinned,
    /// It has no pin or differs from it, and nobody agreed.
    Differs,
    Failed,
}

impl Args {
    pub(crate) async fn run(self, globals: &Globals) -> Result {
        let mut options = Options::new(globals.files()?);
        // A policy may name tools that only this pin will bring.
        options.skip_policy = true;
        options.store_optional = true;
        globals::with_options(options, async |host| self.pin_all(host, globals.yes).await).await
    }

    async fn pin_all(&self, host: &Host, yes: bool) -> Result {
        let snapshot = host.snapshot();
        let mode = match yes {
            _ if self.check => Mode::Check,
            true => Mode::Yes,
            // Nobody is asked about what they were not shown.
            false if self.is_shown() && ask::is_interactive() => Mode::Ask,
            false => Mode::Unattended,
        };
        let (mut reviews, mut failures) = self.review_all(host, &snapshot, mode).await?;
        if self.is_shown() {
            self.show(&reviews, &snapshot);
        }
        let mut outcomes = Vec::new();
        for (server, failure) in failures.drain(..) {
            outcomes.push((
                Status::Failed,
                json!({ "server": server.name.as_str(), "error": failure.message() }),
            ));
            failure.report();
        }

        if mode == Mode::Ask {
            questions::ask(&mut reviews).await?;
        }
        let unwritten = if self.check { None } else { write::agreed(host, &reviews).await? };
        for review in &reviews {
            let mut report = json!({ "server": review.name() });
            if self.format.json {
                review.describe(&mut report, &snapshot);
            }
            let mut status = review.status();
            if let Some(failure) = unwritten.as_ref().filter(|_| review.changes_config()) {
                (status, report["error"], report["adopted"]) =
                    (Status::Failed, json!(failure.message()), json!([]));
            }
            outcomes.push((status, report));
        }
        match unwritten {
            Some(failure) => drop(failure.report()),
            None if self.is_shown() => tell(host, &reviews),
            None => {}
        }

        outcomes.sort_by(|(_, one), (_, other)| one["server"].as_str().cmp(&other["server"].as_str()));
        for (status, report) in &mut outcomes {
            report["status"] = json!(status);
        }
        if self.format.json {
            terminal::json(&outcomes.iter().map(|(_, report)| report).collect::<Vec<_>>())?;
        }
        self.conclude(&outcomes)
    }

    /// Starts each server with the profile that it would get. One that fails costs only itself.
    async fn review_all<'a>(
        &self,
        host: &Host,
        snapshot: &'a Snapshot,
        mode: Mode,
    ) -> Result<(Vec<Review<'a>>, Vec<(Arc<Server>, Failure)>)> {
        let profiles = super::profiles::read(host.files())?;
        let (mut offers, mut trials, mut failures) = (Vec::new(), Vec::new(), Vec::new());
        for server in self.servers(snapshot)? {
            match Offer::new(host, &server, &profiles) {
                Ok(offer) => {
                    let trial = offer.as_ref().filter(|_| !self.check).map(|offer| offer.unasked.clone());
                    trials.push(trial.unwrap_or_else(|| server.clone()));
                    offers.push((server, offer));
                }
                Err(failure) => failures.push((server, failure)),
            }
        }
        let install = if self.update { Install::Latest } else { Install::Locked };
        let mut reviews = Vec::new();
        for ((server, offer), survey) in offers.into_iter().zip(survey_all(host, &trials, install).await) {
            match survey {
                Ok(survey) => {
                    let old = snapshot.lock.servers.get(&server.name);
                    reviews.push(Review::new(server, survey, old, offer, mode, self.server.is_some()));
                }
                Err(error) => {
                    let hint = offer.and_then(|offer| offer.hint_on_failure()).unwrap_or_default();
                    failures.push((server, Failure::failed(format!("{error}{hint}"))));
                }
            }
        }
        Ok((reviews, failures))
    }

    fn is_shown(&self) -> bool {
        !self.format.json && !self.quiet
    }

    fn servers(&self, snapshot: &Snapshot) -> Result<Vec<Arc<Server>>> {
        let Some(name) = &self.server else {
            let reviewed = snapshot.config.enabled_servers().filter(|server| !server.dangerous_unpinned);
            return Ok(reviewed.cloned().collect());
        };
        let server = globals::server(&snapshot.config, name)?;
        if !server.enabled {
            return Err(Failure::usage(format!(
                "`{name}` is disabled: remove `enabled = false` from [servers.{name}]"
            )));
        }
        Ok(vec![server.clone()])
    }

    fn show(&self, reviews: &[Review<'_>], snapshot: &Snapshot) {
        let tools = oddities::tool_owners(reviews, &snapshot.lock);
        let mut tokens = 0;
        for review in reviews {
            if self.full {
                review.show_text();
            }
            tokens += summary::show(review, &tools, snapshot);
        }
        if tokens > 0 {
            let rest = if self.full { "" } else { " `hostward pin --check --full` prints their text." };
            say!("\nThese definitions come to {tokens} tokens, counted with {TOKENIZER}.{rest}");
        }
    }

    fn conclude(&self, outcomes: &[(Status, Value)]) -> Result {
        let names = |wanted| {
            let chosen = outcomes.iter().filter(|(status, _)| *status == wanted);
            chosen.filter_map(|(_, report)| report["server"].as_str()).collect::<Vec<_>>().join(", ")
        };
        let (failed, differing) = (names(Status::Failed), names(Status::Differs));
        let mut problems = Vec::new();
        if !failed.is_empty() {
            // Naming the server also brings back a profile or effects that could not be written.
            let server = if failed.contains(',') { "SERVER" } else { &failed };
            problems.push(format!(
                "could not review {failed}. Mend the cause above, then run `hostward pin {server}`"
            ));
        }
        if !differing.is_empty() {
            problems.push(match self.check {
                true => format!("not as pinned: {differing}. Review with `hostward pin`"),
                false => {
                    format!("not pinned: {differing}. To accept, run this again and answer y, or add --yes")
                }
            });
        }
        if !problems.is_empty() {
            return Err(Failure::failed(problems.join("\n       ")));
        }
        if self.is_shown() && outcomes.is_empty() {
            say!("There is no server to pin.");
            terminal::next(super::FIRST_STEP);
        } else if self.is_shown() && !names(Status::Pinned).is_empty() {
            terminal::next(
                "`hostward list` shows what is offered. Restart your editor, or point one at `hostward serve`",
            );
        }
        Ok(())
    }
}

/// Says what was written, and what a person can still agree to.
fn tell(host: &Host, reviews: &[Review<'_>]) {
    let pinned: Vec<_> =
        reviews.iter().filter(|it| it.status() == Status::Pinned).map(Review::name).collect();
    if !pinned.is_empty() {
        say!("\n{} {}.", Tone::Good.paint("Pinned"), pinned.join(", "));
    }
    let agreed = || reviews.iter().filter(|review| review.is_agreed);
    let profiles = agreed().filter(|review| review.profile_to_write().is_some()).count();
    let effects = agreed().map(|review| review.confirmed.len()).sum();
    let written =
        [(profiles, "profile name"), (effects, "effect")].into_iter().filter(|(number, _)| *number > 0);
    let written: Vec<_> = written.map(|(number, noun)| count(number, noun)).collect();
    if !written.is_empty() {
        say!("Wrote {} to {}.", written.join(" and "), terminal::path(&host.files().config));
    }
    for review in agreed().filter(|review| review.confirmed.len() < review.claims.len()) {
        let (name, left) =
            (review.name(), count(review.claims.len() - review.confirmed.len(), "claimed effect"));
        say!(
            "{name}: {left} not adopted; until then each call asks. Confirm with `hostward pin {name}` at a terminal."
        );
    }
}
