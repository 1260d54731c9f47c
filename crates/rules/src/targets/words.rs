//! The user's own words, as whole tokens.

use std::collections::HashSet;

use hostward_content::TargetKind;

use super::{Host, Target, fold_email};

/// Punctuation that is never inside an address.
const SEPARATORS: &str = ",;<>()[]{}\"`|“”‘’«»，。、；：！？（）「」";

/// Every token that the user wrote. A part of one counts for nothing: `ann@example.com` vouches
/// neither for `ann` nor for `example.com`.
#[derive(Debug, Clone, Default)]
pub(crate) struct Words {
    names: HashSet<String>,
    hosts: HashSet<String>,
}

impl Words {
    pub(crate) fn add(&mut self, text: &str) {
        for token in text.split(|c: char| c.is_whitespace() || SEPARATORS.contains(c)) {
            let token =
                token.trim_start_matches(['\'', '*']).trim_end_matches(['\'', '*', '.', ':', '!', '?']);
            self.hosts.extend(Host::of_address(token).map(|host| host.to_string()));
            // People write `@ann` and `#general` where tools take the bare name.
            let bare = token.strip_prefix(['@', '#']).unwrap_or(token);
            self.names.extend([token.to_owned(), bare.to_owned(), fold_email(token)]);
        }
    }

    pub(crate) fn name(&self, target: &Target) -> bool {
        match target.kind {
            TargetKind::Url => self.hosts.contains(&target.value),
            // Naming a file is not saying what may be done to it, and small ids are everyday words.
            TargetKind::Object => false,
            _ => self.names.contains(&target.value),
        }
    }
}
