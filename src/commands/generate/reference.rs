//! The text of `docs/3-reference/cli.md`.

use clap::builder::StyledStr;
use clap::{Arg, ArgAction, Command};

use crate::help;

const HEADING: &str = "\
# Command reference

Every command and flag, as `hostward generate reference` prints them. [Conventions](commands.md) says what they share.
Every command takes `--help`, and these:";

pub(super) fn page(program: Command) -> String {
    let mut program = program.disable_help_subcommand(true);
    program.build();
    let mut blocks = vec![HEADING.to_owned()];
    blocks.extend(arguments(&program, Arg::is_global_set));
    for (heading, commands) in help::groups(&program) {
        blocks.push(format!("## {heading}"));
        commands.into_iter().for_each(|command| describe(command, &mut blocks));
    }
    blocks.join("\n\n") + "\n"
}

/// A command that only holds others gets no entry of its own.
fn describe(command: &Command, blocks: &mut Vec<String>) {
    if !command.is_subcommand_required_set() {
        let is_json = |arg: &Arg| arg.get_long() == Some("json");
        let json = if command.get_arguments().any(is_json) { " Takes `--json`." } else { "" };
        blocks.push(format!("### {}", command.get_bin_name().unwrap_or_default()));
        blocks.push(format!("{}.{json}", prose(command.get_long_about().or(command.get_about()))));
        blocks.extend(arguments(command, |arg| {
            !arg.is_global_set() && !is_json(arg) && !matches!(arg.get_action(), ArgAction::Help)
        }));
    }
    let shown = command.get_subcommands().filter(|command| !command.is_hide_set());
    shown.for_each(|command| describe(command, blocks));
}

fn arguments(command: &Command, is_wanted: impl Fn(&Arg) -> bool) -> Option<String> {
    let item = |arg: &Arg| {
        let short = arg.get_short().map(|short| format!("`-{short}`, ")).unwrap_or_default();
        let dashes = if arg.is_last_set() { "-- " } else { "" };
        format!("- {short}`{dashes}{arg}`: {}", meaning(arg))
    };
    let shown = command.get_arguments().filter(|arg| !arg.is_hide_set() && is_wanted(arg));
    let items: Vec<_> = shown.map(item).collect();
    (!items.is_empty()).then(|| items.join("\n"))
}

fn meaning(arg: &Arg) -> String {
    let mut parts = vec![prose(arg.get_long_help().or(arg.get_help()))];
    if arg.get_action().takes_values() {
        let choices =
            arg.get_possible_values().iter().map(|value| format!("`{}`", value.get_name())).collect();
        let defaults =
            arg.get_default_values().iter().map(|value| format!("`{}`", value.display())).collect();
        let lists: [(_, Vec<_>); 2] = [("One of", choices), ("Default:", defaults)];
        let lists = lists.iter().filter(|(_, values)| !values.is_empty());
        parts.extend(lists.map(|(label, values)| format!("{label} {}", values.join(", "))));
    }
    parts.join(". ")
}

/// Help text on one line, without its last full stop, and with nothing that would open a tag.
fn prose(help: Option<&StyledStr>) -> String {
    let help = help.map(StyledStr::to_string).unwrap_or_default();
    let words: Vec<_> = help.trim_end_matches('.').split_whitespace().collect();
    words.join(" ").replace('<', "&lt;")
}
