//! A held call, as a person should read it: what would happen, then the whole call, then why they are asked.

mod arguments;
mod headline;
mod letters;
#[cfg(test)]
mod tests;

use std::fmt;

use hostward_store::{Question, Target};
use serde_json::Value;

pub use self::arguments::{Argument, Line, Mark, Shown};
use self::letters::{Strictness, look_alikes, name, quoted, spelled_out};

/// Bytes of a form's preview, which is about what a wide terminal shows.
const MAX_PREVIEW: usize = 120;

/// A question in its parts. Every control and invisible character is spelled out, and nothing is cut.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Wording {
    /// What would happen, as a question.
    pub headline: String,
    /// The tool and its server.
    pub tool: String,
    /// Everything that would be sent.
    pub arguments: Vec<Argument>,
    /// Whom the call reaches, and who chose them: a sentence each.
    pub reaches: Vec<String>,
    /// A sentence about each target that could be mistaken for another.
    pub warnings: Vec<String>,
    /// Why it asks, as a clause.
    pub why: String,
    /// The name of the rule that asks.
    pub rule: String,
}

/// The question as plain text.
pub fn describe(question: &Question) -> String {
    Wording::of(question).to_string()
}

/// The same for a client's form. Claude Code shows only the first three lines, so the tool's line previews the rest.
pub fn describe_for_form(question: &Question) -> String {
    let wording = Wording::of(question);
    Wording { tool: format!("{}{}", wording.tool, wording.preview(&question.targets)), ..wording }.to_string()
}

impl Wording {
    /// The start of what the headline does not show, on one line. A link may be why it asks, so links come first.
    fn preview(&self, targets: &[Target]) -> String {
        let (links, declared): (Vec<_>, Vec<_>) = targets.iter().partition(|target| target.kind == "link");
        let links = links.iter().map(|link| format!("links to {}", quoted(&link.value, Strictness::Address)));
        let is_declared = |name: &str| declared.iter().any(|target| target.argument == name);
        let arguments = self.arguments.iter().filter_map(|Argument { name, value }| match value {
            Shown::Json(json) if is_declared(name) && self.headline.contains(json) => None,
            Shown::Json(json) => Some(format!("{name} = {json}")),
            Shown::Lines(lines) => {
                let is_a_diff = lines.iter().any(|line| line.mark != Mark::Plain);
                let telling =
                    lines.iter().filter(|line| !is_a_diff || line.mark != Mark::Plain).take(MAX_PREVIEW);
                // In quotes, so that a line cannot pass for another line or argument.
                let shown =
                    telling.map(|line| format!(" {} {}", line.mark.sign(), Value::from(line.text.trim())));
                Some(format!("{name}:{}", shown.collect::<String>()))
            }
        });
        let all = links.chain(arguments).collect::<Vec<_>>().join(", ");
        match all.floor_char_boundary(MAX_PREVIEW) {
            0 => String::new(),
            end => format!(": {}{}", &all[..end], if end < all.len() { "…" } else { "" }),
        }
    }

    /// Words a question.
    pub fn of(question: &Question) -> Self {
        let mut warnings: Vec<_> = question.targets.iter().filter_map(warning).collect();
        let mut reaches: Vec<_> = question.targets.iter().filter_map(reach).collect();
        warnings.dedup();
        reaches.dedup();
        Self {
            headline: headline::of(question),
            tool: format!("{} on \"{}\"", name(&question.tool), question.server),
            arguments: arguments::of(question),
            reaches,
            warnings,
            why: spelled_out(&question.reason),
            rule: question.rule.clone(),
        }
    }
}

/// Only Hostward's own sentences start at the margin. The call is indented, which Markdown also takes as plain text.
impl fmt::Display for Wording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.headline)?;
        self.warnings.iter().try_for_each(|warning| writeln!(f, "Careful: {warning}"))?;
        writeln!(f, "\n    {}", self.tool)?;
        for Argument { name, value } in &self.arguments {
            match value {
                Shown::Json(json) => writeln!(f, "    {name} = {json}")?,
                Shown::Lines(lines) => {
                    writeln!(f, "    {name}:")?;
                    lines
                        .iter()
                        .try_for_each(|line| writeln!(f, "    {} {}", line.mark.sign(), line.text))?;
                }
            }
        }
        writeln!(f)?;
        self.reaches.iter().try_for_each(|reach| writeln!(f, "{reach}"))?;
        write!(f, "Asked because {} (rule `{}`).", self.why, self.rule)
    }
}

/// A file or record is in plain sight among the arguments, so only a notable origin gets a line.
fn reach(target: &Target) -> Option<String> {
    let what = match target.kind.as_str() {
        "object" if target.origin.starts_with("chosen by the caller") => return None,
        "object" => "Acts on",
        "link" => "Links to",
        "url" => "Contacts",
        _ => "Reaches",
    };
    Some(format!("{what} {}: {}.", quoted(&target.value, Strictness::of(&target.kind)), target.origin))
}

fn warning(target: &Target) -> Option<String> {
    let strictness = Strictness::of(&target.kind);
    let shown = || quoted(&target.value, strictness);
    if look_alikes(&target.value, strictness).contains(&true) {
        return Some(format!("{} has look-alike letters, written here as \\u{{…}}.", shown()));
    }
    let mut labels = target.value.split(['.', '@', '/']);
    let is_encoded =
        labels.any(|label| label.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("xn--")));
    (is_encoded && strictness == Strictness::Address)
        .then(|| format!("{} is an encoded name, which can stand for look-alike letters.", shown()))
}
