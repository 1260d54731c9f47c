//! What a person should know about a pin, beyond what its definitions say.

use std::collections::BTreeSet;

use super::leeway::Names;
use super::variation::Variation;
use super::{Definitions, Kind, excerpt};

/// Items that one note names, and the characters of each name.
const LISTED: usize = 3;
const MAX_NAME: usize = 64;

impl Definitions {
    /// At most six sentences, however many tools there are. They are safe to print.
    pub fn notes(&self) -> Vec<String> {
        let varying = |is_date: bool| {
            let parts =
                self.leeway.varies.iter().flat_map(|(kind, all)| all.iter().map(move |part| (*kind, part)));
            let chosen =
                parts.filter(|(_, (_, all))| all.values().any(|how| (*how == Variation::Date) == is_date));
            chosen.map(|(kind, (name, _))| (kind, name)).collect()
        };
        let tools = || self.tools.iter().map(|(name, tool)| ((Kind::Tool, name), tool));
        let unenforced: Vec<_> = tools()
            .flat_map(|(key, tool)| {
                tool.schemas().flat_map(|one| one.unenforced()).map(move |word| (key, word))
            })
            .collect();
        let keywords: BTreeSet<_> = unenforced.iter().map(|(_, keyword)| format!("`{keyword}`")).collect();
        let invalid = format!("an invalid {} is not enforced", Vec::from_iter(keywords).join(" or "));
        let notes: [(BTreeSet<_>, &str); 6] = [
            (varying(false), "some text differs at each start; clients get the pinned text"),
            (varying(true), "it holds the current date or time; clients get that of the pin"),
            (listed(&self.leeway.late), "not listed at every start; offered while the server lists it"),
            (
                listed(&self.leeway.unstable),
                "its structure differed between two starts, so it is withheld whenever it is not as pinned",
            ),
            (unenforced.iter().map(|(key, _)| *key).collect(), &invalid),
            (
                tools().filter(|(_, tool)| tool.has_empty_output_schema()).map(|(key, _)| key).collect(),
                "its outputSchema says nothing, and is neither offered nor enforced",
            ),
        ];
        notes
            .iter()
            .filter(|(parts, _)| !parts.is_empty())
            .map(|(parts, note)| format!("{}: {note}", some_of(parts)))
            .collect()
    }
}

fn listed(names: &Names) -> BTreeSet<(Kind, &String)> {
    names.iter().flat_map(|(kind, names)| names.iter().map(|name| (*kind, name))).collect()
}

fn some_of(parts: &BTreeSet<(Kind, &String)>) -> String {
    let title =
        |(kind, name): &(Kind, &String)| format!("{kind} {}", excerpt(name, MAX_NAME)).trim_end().to_owned();
    let first = parts.iter().take(LISTED).map(title).collect::<Vec<_>>().join(", ");
    match parts.len().saturating_sub(LISTED) {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}
