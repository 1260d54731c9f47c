//! The few lines that a person is shown of one server.

use std::fmt::Display;
use std::path::PathBuf;

use hostward_host::Snapshot;
use hostward_rules::config::{Access, Effect, Interpolated, Launch, Server};
use hostward_rules::pins::{DiffEntry, Kind, Package, PinnedLaunch};
use hostward_rules::profile::Match;

use super::oddities::{self, ToolOwners};
use super::offer::{self, Offer};
use super::review::{Mode, Review};
pub(crate) use crate::terminal::units::some_of;
use crate::terminal::{self, Text, Tone, count};

/// Names of tools in one line. The rest are counted.
const MAX_NAMES: usize = 12;

/// Prints the summary, and returns the tokens that it reported.
pub(super) fn show(review: &Review<'_>, owners: &ToolOwners<'_>, snapshot: &Snapshot) -> usize {
    let (name, definitions) = (Tone::Strong.paint(review.name()), &review.survey.pin.definitions);
    let is_brief = !review.needs_answer() && review.claims.is_empty() && !review.asks_about_grants();
    if review.old.is_some() {
        review.survey.diff.changes().for_each(|entry| show_entry(review.name(), entry));
        show_profile_changes(review);
    }
    let gap = if is_brief { "" } else { "\n" };
    match (review.old, review.differs()) {
        (None, _) => say!("\n{name}: new"),
        (Some(_), true) => say!("\n{name}: {}", Tone::Warn.paint("changed since it was pinned")),
        (Some(_), false) => say!("{gap}{name}: unchanged, {}", count(definitions.tools.len(), "tool")),
    }
    let mut tokens = 0;
    if !is_brief {
        tokens = review.survey.diff.entries.iter().filter_map(DiffEntry::tokens).sum();
        line("runs", runs(review));
        line("offers", format!("{}, in {tokens} tokens", offers(review)));
        show_claims(review);
        line("sandbox", sandbox(&review.server, snapshot));
    }
    if let Some(offer) = &review.offer {
        show_profile(review, offer, is_brief, snapshot);
    }
    oddities::find(review, owners).into_iter().for_each(|oddity| line("odd", oddity));
    if !is_brief {
        definitions.notes().into_iter().for_each(|note| line("note", note));
    }
    for rejected in &definitions.rejected {
        line("warning", Tone::Warn.paint(rejected));
    }
    tokens
}

/// Prints one definition's lines, as a diff.
pub(super) fn show_entry(server: &str, entry: &DiffEntry) {
    say!("\n{}", Tone::Strong.paint(format!("{server}: {} ({})", title(entry), entry.change)));
    entry.lines.iter().for_each(|line| say!("{}", terminal::diff_line(&line.to_string())));
}

pub(super) fn title(entry: &DiffEntry) -> String {
    format!("{} {}", entry.kind, entry.name).trim_end().to_owned()
}

/// What `server` gets from its profile, one phrase for each kind of grant.
pub(super) fn grants(server: &Server, snapshot: &Snapshot) -> Vec<String> {
    let Some(granted) = offer::granted(server) else { return Vec::new() };
    let written = |value: &Interpolated| value.as_written().to_owned();
    let mut phrases = reach(&granted.read, &granted.write, &granted.hosts, granted.ask_hosts);
    phrases.extend(phrase("starts in", granted.cwd.iter().map(written)));
    phrases.extend(phrase("is passed", granted.args.iter().map(written)));
    phrases
        .extend(phrase("has", granted.env.iter().map(|(name, value)| format!("{name}={}", written(value)))));
    phrases.extend(phrase("inherits", &granted.inherit_env));
    // A host or a path can come from a secret's value.
    phrases.iter().map(|phrase| snapshot.masker.mask(phrase).into_owned()).collect()
}

fn line(label: &str, text: impl Into<Text>) {
    say!("  {:8} {}", Tone::Dim.paint(label), text.into());
}

fn runs(review: &Review<'_>) -> String {
    match (&review.survey.pin.hints.package, &review.survey.pin.launch) {
        (Some(Package { name, version }), _) => {
            let was = review.replaced_package().map(|old| format!(" in place of {}", old.version));
            format!("{name} {version}{}", was.unwrap_or_default())
        }
        (None, PinnedLaunch::Command { line, .. }) => line.join(" "),
        (None, PinnedLaunch::Url(url)) => format!("at {url}"),
    }
}

/// `9 tools (3 read, 6 commit), 1 prompt`.
fn offers(review: &Review<'_>) -> String {
    let definitions = &review.survey.pin.definitions;
    let kind = |tool: &String| match review.proposed().tool(tool) {
        rule if rule.access == Access::Deny => "denied",
        rule => rule.contract.effect.map_or("undeclared", Effect::as_str),
    };
    let kinds: Vec<_> = definitions.tools.keys().map(kind).collect();
    let tally = |wanted: &str| {
        let number = kinds.iter().filter(|kind| **kind == wanted).count();
        (number > 0).then(|| format!("{number} {wanted}"))
    };
    let names = Effect::ALL.iter().map(|(name, _)| *name).chain(["undeclared", "denied"]);
    let tallies: Vec<_> = names.filter_map(tally).collect();
    let mut parts = vec![match tallies.is_empty() {
        true => "no tools".to_owned(),
        false => format!("{} ({})", count(kinds.len(), "tool"), tallies.join(", ")),
    }];
    let others = [(definitions.prompts.len(), Kind::Prompt), (definitions.templates.len(), Kind::Template)];
    parts.extend(
        others
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, kind)| count(*number, &kind.to_string())),
    );
    parts.extend(definitions.instructions.iter().map(|_| "instructions".to_owned()));
    parts.join(", ")
}

fn show_claims(review: &Review<'_>) {
    for (name, effect) in Effect::ALL {
        let claimed = review.claims.iter().filter(|claim| claim.effect == effect);
        let tools = some_of(claimed.map(|claim| &claim.tool), MAX_NAMES);
        if !tools.is_empty() {
            line("claims", format!("{name}, by the server's claim: {tools}"));
        }
    }
}

/// What the config itself grants.
fn sandbox(server: &Server, snapshot: &Snapshot) -> Text {
    let Launch::Command(command) = &server.launch else { return "none: it runs elsewhere".into() };
    let own = &command.as_written().sandbox;
    if !own.enabled {
        return Tone::Bad.paint("off: it can read, write and reach all that you can");
    }
    match reach(&own.read, &own.write, &own.hosts, own.ask_hosts).join("; ") {
        nothing if nothing.is_empty() => "your config grants no files and no network".into(),
        phrases => snapshot.masker.mask(&phrases).into_owned().into(),
    }
}

fn reach(read: &[PathBuf], write: &[PathBuf], hosts: &[String], ask_hosts: bool) -> Vec<String> {
    let paths = |paths: &[PathBuf]| paths.iter().map(|path| terminal::short_path(path)).collect::<Vec<_>>();
    let hosts = hosts.iter().map(|host| if host == "*" { "every public host" } else { host });
    let hosts = hosts.chain(ask_hosts.then_some("a host that you approve for a call"));
    [phrase("reads", paths(read)), phrase("writes", paths(write)), phrase("reaches", hosts)]
        .into_iter()
        .flatten()
        .collect()
}

/// Every item is named, since each is something to agree to.
fn phrase(verb: &str, items: impl IntoIterator<Item = impl Display>) -> Option<String> {
    Some(some_of(items, usize::MAX)).filter(|items| !items.is_empty()).map(|items| format!("{verb} {items}"))
}

fn show_profile_changes(review: &Review<'_>) {
    let changes = review.profile_changes();
    if !changes.is_empty() {
        say!("\n{}", Tone::Strong.paint(format!("{}: profile (changed)", review.name())));
        changes.iter().for_each(|line| say!("{}", terminal::diff_line(line)));
    }
}

fn show_profile(review: &Review<'_>, offer: &Offer, is_brief: bool, snapshot: &Snapshot) {
    let (server, name) = (review.name(), &offer.name);
    if review.taken_offer().is_none() {
        if review.mode != Mode::Check && (offer.has_new_grants() || !review.known_effects().is_empty()) {
            line("profile", format!("{name} knows this server; `hostward pin {server}` offers it"));
        }
        return;
    }
    let shown = if review.asks_about_grants() { &offer.whole } else { review.proposed() };
    if !is_brief {
        let whose = if offer.is_built_in { "built in" } else { "your own" };
        let (tone, how) = match offer.matched {
            Some(Match::Package) => (Tone::Plain, "matched by its package"),
            Some(Match::Image) => (Tone::Plain, "matched by its image"),
            Some(Match::Url) => (Tone::Plain, "matched by its URL"),
            Some(Match::FileName) => (Tone::Warn, "matched only by a file name"),
            None => (Tone::Warn, "named in your config, and written for another command"),
        };
        line("profile", tone.paint(format!("{name}, {whose}, {how}")));
        grants(shown, snapshot).into_iter().for_each(|grant| line("  grants", Tone::Warn.paint(grant)));
        for (key, lost) in shown.adopted.iter().flat_map(|adopted| &adopted.granted.replaced) {
            let lost = snapshot.masker.mask(&lost.join(", ")).into_owned();
            line("", format!("your `{key}` replaces the profile's, so it does not get {lost}"));
        }
    }
    let trimmed = |server| offer::trimmed(server, review.survey.pin.definitions.tools.keys());
    if !is_brief && !trimmed(shown).is_empty() {
        line("  trims", format!("results of {}; the model can reveal the rest", some_of(trimmed(shown), 4)));
    }
    if offer.withholds_trims() && !review.asks_about_grants() && !trimmed(&offer.whole).is_empty() {
        line(
            "profile",
            format!("{name} can trim results; `hostward pin {server}` at a terminal offers that"),
        );
    }
    if let Some(cause) = offer.withheld_because().filter(|_| !review.asks_about_grants()) {
        line("withheld", format!("{}, since {cause}", grants(&offer.whole, snapshot).join("; ")));
        line(
            "",
            format!(
                "to give it these grants of the profile {name}, run `hostward pin {server}` at a terminal"
            ),
        );
    }
}
