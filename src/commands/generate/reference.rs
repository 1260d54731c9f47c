//! The text of `docs/3-reference/cli.md`.

use clap::builder::StyledStr;
use clap::{Arg, ArgAction, Command};

const HEADING: &str = "\
# Command reference

Every command and flag, as `hostward generate reference` prints them. [Commands](commands.md) has the conventions that they share.";

pub(super) fn page(program: Command) -> String {
    let mut program = program.disable_help_subcommand(true);
    program.build();
    let row = |command: &Command| {
        format!("| [`{0}`](#hostward-{0}) | {1} |", command.get_name(), prose(command.get_about()))
    };
    let mut blocks = vec![HEADING.to_owned()];
    blocks.extend(table("| Command | Does |", subcommands(&program).map(row)));
    blocks.push("Every command takes `--help`, and these:".to_owned());
    blocks.extend(arguments(&program, Arg::is_global_set));
    subcommands(&program).for_each(|command| describe(command, "##", &mut blocks));
    blocks.join("\n\n") + "\n"
}

fn describe(command: &Command, level: &str, blocks: &mut Vec<String>) {
    blocks.push(format!("{level} {}", command.get_bin_name().unwrap_or_default()));
    blocks.push(format!("{}.", prose(command.get_long_about().or(command.get_about()))));
    if !command.is_subcommand_required_set() {
        let usage = command.clone().render_usage().to_string();
        let forms: Vec<_> = usage.trim_start_matches("Usage:").lines().map(str::trim).collect();
        blocks.push(format!("```text\n{}\n```", forms.join("\n")));
    }
    blocks.extend(arguments(command, |arg| {
        !arg.is_global_set() && !matches!(arg.get_action(), ArgAction::Help)
    }));
    subcommands(command).for_each(|command| describe(command, "###", blocks));
}

fn subcommands(command: &Command) -> impl Iterator<Item = &Command> {
    command.get_subcommands().filter(|command| !command.is_hide_set())
}

fn arguments(command: &Command, is_wanted: impl Fn(&Arg) -> bool) -> Option<String> {
    let shown = command.get_arguments().filter(|arg| !arg.is_hide_set() && is_wanted(arg));
    let row = |arg: &Arg| {
        let short = arg.get_short().map(|short| format!("`-{short}`, ")).unwrap_or_default();
        format!("| {short}`{arg}` | {} |", meaning(arg))
    };
    table("| Argument | Meaning |", shown.map(row))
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

fn table(header: &str, rows: impl Iterator<Item = String>) -> Option<String> {
    let rows: Vec<_> = rows.collect();
    (!rows.is_empty()).then(|| format!("{header}\n|---|---|\n{}", rows.join("\n")))
}

/// Help text on one line, without its last full stop, and with nothing that would end a cell or open a tag.
fn prose(help: Option<&StyledStr>) -> String {
    let help = help.map(StyledStr::to_string).unwrap_or_default();
    let words: Vec<_> = help.trim_end_matches('.').split_whitespace().collect();
    words.join(" ").replace('|', "\\|").replace('<', "&lt;")
}
