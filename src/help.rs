//! The commands in `--help`, in groups. clap by itself prints them as one list.

use std::fmt::Write;

use clap::Command;

/// Each group's first command, and its heading. A group runs on, in the order of the commands, until the next begins.
const GROUPS: [(&str, &str); 6] = [
    ("demo", "Getting started"),
    ("console", "Every day"),
    ("add", "Setting up servers and editors"),
    ("list", "Using servers from the terminal"),
    ("audit", "The record"),
    ("serve", "For editors and other programs"),
];

const TEMPLATE: &str = "{about-with-newline}\n{usage-heading} {usage}\n\n{before-help}{options}{after-help}";

/// The commands that are shown, under their headings.
pub(crate) fn groups(program: &Command) -> Vec<(&'static str, Vec<&Command>)> {
    let mut groups: Vec<(_, Vec<_>)> = Vec::new();
    for command in program.get_subcommands().filter(|command| !command.is_hide_set()) {
        match (GROUPS.iter().find(|(first, _)| *first == command.get_name()), groups.last_mut()) {
            (Some((_, heading)), _) => groups.push((*heading, vec![command])),
            (None, Some((_, commands))) => commands.push(command),
            (None, None) => groups.push(("Commands", vec![command])),
        }
    }
    groups
}

/// The same program, whose `--help` lists the commands by group.
pub(crate) fn grouped(program: Command) -> Command {
    let (header, literal) = (program.get_styles().get_header(), program.get_styles().get_literal());
    let width = program.get_subcommands().map(|command| command.get_name().len()).max().unwrap_or_default();
    let mut list = String::new();
    // Writing to a string cannot fail.
    for (heading, commands) in groups(&program) {
        let _ = writeln!(list, "{header}{heading}:{header:#}");
        for command in commands {
            let (name, about) = (command.get_name(), command.get_about().cloned().unwrap_or_default());
            let _ = writeln!(list, "  {literal}{name:width$}{literal:#}  {about}");
        }
        list.push('\n');
    }
    let template = TEMPLATE.replace("{options}", &format!("{header}Options:{header:#}\n{{options}}"));
    program.before_help(list.trim_end().to_owned()).help_template(template)
}
