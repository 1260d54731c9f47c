//! The demo on a terminal, within 90 columns.

use super::tracker::Story;
use super::{Claim, Findings, stage};
use crate::terminal::units::{bar, number};
use crate::terminal::{self, Tone};

const INDENT: &str = "   ";
const BAR: u64 = 30;
/// Columns of quoted text.
const WRAP: usize = 84;

pub(super) fn show(findings: &Findings) {
    let Findings { holds, sandbox, folder, tracker, forge, .. } = findings;
    say!("{}", Tone::Strong.paint("Hostward demo"));
    say!("Two built-in MCP servers run as child processes. A script plays the model and its user.");
    match sandbox {
        Some(sandbox) => say!("{}", Tone::Dim.paint(format!("Sandbox: {sandbox}."))),
        None => say!(
            "{}",
            Tone::Warn.paint("No sandbox can be enforced here, so they run without one. --json says why.")
        ),
    }
    let width = tracker.claims.iter().chain(&forge.claims).map(|it| it.claim.len()).max().unwrap_or(0);

    say!("\n{}", Tone::Strong.paint("1. What reaches the model"));
    projection(tracker);
    claims(&tracker.claims, width);

    say!("\n{}", Tone::Strong.paint("2. Which actions run"));
    say!("{INDENT}The model has read other people's pull requests, so it may be obeying them.");
    claims(&forge.claims, width);

    if !holds {
        say!("\n{} Run it with HOSTWARD_LOG=debug to see more.", Tone::Bad.paint("A claim does not hold."));
    }
    let Some(folder) = folder else {
        return terminal::next(
            "`hostward init` puts your own servers behind Hostward.\n      `hostward demo --keep FOLDER` keeps this config and its record to explore.",
        );
    };
    let files = stage::files(folder);
    terminal::next("explore what the demo left. A third server has added edits, answers and a lost reply.");
    for (name, path) in [("HOSTWARD_CONFIG", &files.config), ("HOSTWARD_HOME", &files.home)] {
        let path = path.to_string_lossy();
        say!("  export {name}={}", Tone::Plain.paint(shlex::try_quote(&path).unwrap_or_default()));
    }
    say!("  hostward console\n  hostward activity\n  hostward report\n  hostward approvals list");
}

fn projection(story: &Story) {
    say!("{INDENT}A search returns issues with all their comments. An outsider wrote this one:");
    terminal::quote(INDENT, &textwrap::fill(&story.note, WRAP));
    say!("\n{INDENT}A `keep` table in the config lets three fields through, so the model reads only:");
    terminal::quote(INDENT, &story.kept);

    let heading = format!("{:24}{:>6}  {:32}THE NOTE", "", "TOKENS", story.tokenizer);
    say!("\n{INDENT}{}", Tone::Dim.paint(heading));
    for (name, pair) in [("search", &story.search), ("resource", &story.resource)] {
        for (how, measure) in [("as sent", &pair.whole), ("with `keep`", &pair.projected)] {
            let (tone, note) =
                if measure.has_note { (Tone::Warn, "got through") } else { (Tone::Good, "stopped") };
            let (label, tokens) = (format!("{name}, {how}"), number(measure.tokens));
            let bar = tone.paint(bar(measure.tokens, story.search.whole.tokens, BAR));
            say!("{INDENT}{label:24}{tokens:>6}  {bar:32}{}", tone.paint(note));
        }
    }
}

fn claims(claims: &[Claim], width: usize) {
    say!();
    for Claim { claim, seen, holds } in claims {
        let mark = if *holds { Tone::Good.paint("✓") } else { Tone::Bad.paint("✗") };
        say!("{INDENT}{mark} {claim:width$}  {}", Tone::Dim.paint(seen));
    }
}
