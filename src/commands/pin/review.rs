//! What a person is shown of one server before pinning it.

use std::collections::BTreeSet;

use hostward_content::{tokens, visible_line};
use hostward_host::Survey;
use hostward_rules::config::Access;
use hostward_rules::pins::{Change, DiffEntry, Kind, Package, ServerPin};
use serde_json::{Value, json};

use super::proposals::{Proposal, Source};
use crate::commands::list::effect_text;
use crate::terminal::{self, Table, Text, Tone, count};

pub(super) struct Review<'a> {
    survey: &'a Survey,
    old: Option<&'a ServerPin>,
    pub(super) proposals: Vec<Proposal>,
}

impl<'a> Review<'a> {
    pub(super) fn new(survey: &'a Survey, old: Option<&'a ServerPin>) -> Self {
        Self { survey, old, proposals: Vec::new() }
    }

    /// Another version of a package is other code, even if it defines the same tools.
    pub(super) fn needs_answer(&self) -> bool {
        self.survey.diff.needs_review() || self.replaced_package().is_some()
    }

    /// The server's names for the tools that are not as pinned.
    pub(super) fn changed_tools(&self) -> BTreeSet<&'a String> {
        let old = self.old.map(|old| &old.definitions.tools);
        let tools = self.survey.pin.definitions.tools.iter();
        let changed = tools.filter(|(name, tool)| {
            old.and_then(|old| old.get(*name)).is_none_or(|old| old.to_value() != tool.to_value())
        });
        changed.map(|(name, _)| name).collect()
    }

    /// Adds everything that [`Self::show`] would say to a JSON object.
    pub(super) fn describe(&self, report: &mut Value) {
        let costed = |entry: &DiffEntry| {
            let mut value = json!(entry);
            value["tokens"] = entry.tokens().into();
            value
        };
        report["package"] = json!(self.survey.pin.hints.package);
        report["changes"] = self.survey.diff.changes().map(costed).collect();
        report["rejected"] = json!(self.survey.pin.definitions.rejected);
        report["proposals"] = json!(self.proposals);
    }

    pub(super) fn show(&self) {
        let Survey { server, pin, diff } = self.survey;
        let name = Tone::Strong.paint(&server.name);
        if self.needs_answer() {
            say!("\n{name}: {}", if self.old.is_some() { "changed since it was pinned" } else { "new" });
        } else {
            say!("{name}: unchanged, {}", count(pin.definitions.tools.len(), "tool"));
        }
        diff.changes().for_each(show_lines);
        if self.needs_answer() || !self.proposals.is_empty() {
            self.summarise();
        }
        for entry in diff.changes().filter(|entry| entry.hides_text) {
            let title = title(entry);
            say!("{} {title} has hidden characters that a model would read", Tone::Bad.paint("warning:"));
        }
        for rejected in &pin.definitions.rejected {
            say!("{} {rejected}", Tone::Warn.paint("warning:"));
        }
    }

    fn replaced_package(&self) -> Option<&Package> {
        self.old?.hints.package.as_ref().filter(|old| Some(*old) != self.survey.pin.hints.package.as_ref())
    }

    fn summarise(&self) {
        let Survey { pin, diff, .. } = self.survey;
        let mut table = Table::new(["DEFINITION", "CHANGE", "TOKENS", "EFFECT", "FROM"]).numeric(&[2]);
        let mut total = 0;
        for entry in diff.entries.iter().filter(|entry| entry.kind >= Kind::Instructions) {
            let tokens = entry.tokens();
            let tool = pin.definitions.tools.get_key_value(&entry.name).map(|(name, _)| name);
            let tool =
                tool.or_else(|| pin.definitions.tools.keys().find(|name| visible_line(name) == entry.name));
            let tool = tool.filter(|_| entry.kind == Kind::Tool);
            let proposal = self.proposals.iter().find(|proposal| Some(&proposal.tool) == tool);
            total += tokens.unwrap_or(0);
            if entry.change != Change::Same || proposal.is_some() {
                let [effect, from] =
                    tool.map_or_else(|| ["".into(), "".into()], |tool| self.effect(tool, proposal));
                let tokens = tokens.map(|tokens| tokens.to_string()).unwrap_or_default();
                table.row([title(entry).into(), change(entry.change), tokens.into(), effect, from]);
            }
        }
        say!();
        if !table.is_empty() {
            say!("{table}\n");
        }
        if let Some(Package { name, version }) = &pin.hints.package {
            let was = self
                .replaced_package()
                .map(|old| format!(" in place of {}", old.version))
                .unwrap_or_default();
            say!("{}", Tone::Plain.paint(format!("It runs {name} {version}{was}.")));
        }
        say!("Its definitions come to {total} tokens, counted with {}.", tokens::TOKENIZER);
    }

    fn effect(&self, tool: &str, proposal: Option<&Proposal>) -> [Text; 2] {
        let rule = self.survey.server.tool(tool);
        match (proposal, rule.contract.effect) {
            _ if rule.access == Access::Deny => [Tone::Dim.paint("denied"), "your config".into()],
            (Some(Proposal { effect, source: Source::Profile, .. }), _) => {
                [effect_text(*effect), "profile".into()]
            }
            (Some(claim), _) => [effect_text(claim.effect), Tone::Warn.paint("the server's claim")],
            (None, Some(effect)) => [effect_text(effect), "your config".into()],
            (None, None) => [Tone::Dim.paint("undeclared"), "".into()],
        }
    }
}

fn show_lines(entry: &DiffEntry) {
    say!("\n{}", Tone::Strong.paint(title(entry)));
    entry.lines.iter().for_each(|line| say!("{}", terminal::diff_line(&line.to_string())));
}

fn title(entry: &DiffEntry) -> String {
    format!("{} {}", entry.kind, entry.name).trim_end().to_owned()
}

fn change(change: Change) -> Text {
    match change {
        Change::Same => Tone::Dim.paint("none"),
        Change::New => Tone::Good.paint("new"),
        Change::Prose => Tone::Warn.paint("reworded"),
        Change::Changed => Tone::Warn.paint("changed"),
        Change::Vanished => Tone::Bad.paint("vanished"),
    }
}
