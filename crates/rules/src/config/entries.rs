//! A server's `[tools.NAME]` tables, indexed so that no lookup reads them all.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::tool::ToolEntry;
use crate::glob::Glob;

#[derive(Debug, Clone)]
pub(crate) struct ToolEntries {
    /// Most specific first, so exact names come before every pattern.
    all: Vec<(Glob, ToolEntry)>,
    exact: BTreeMap<String, usize>,
    /// Those that have a `bind`.
    binding: Vec<usize>,
}

impl ToolEntries {
    pub(super) fn new(mut all: Vec<(Glob, ToolEntry)>) -> Self {
        // Between equally narrow patterns, the stricter access wins, and then the earlier entry.
        all.sort_by_cached_key(|(glob, entry)| Reverse((glob.specificity(), entry.access)));
        let exact = all.iter().enumerate().filter(|(_, (glob, _))| glob.is_exact());
        let exact = exact.map(|(at, (glob, _))| (glob.as_str().to_owned(), at)).collect();
        let binds =
            |at: &usize| all[*at].1.contract.as_ref().is_some_and(|contract| !contract.bind.is_empty());
        Self { binding: (0..all.len()).filter(binds).collect(), exact, all }
    }

    /// Most specific first.
    pub(super) fn matching<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a (Glob, ToolEntry)> {
        let patterns = self.all[self.exact.len()..].iter().filter(move |(glob, _)| glob.matches(name));
        self.exact.get(name).map(|at| &self.all[*at]).into_iter().chain(patterns)
    }

    pub(super) fn with_binds(&self) -> impl Iterator<Item = &ToolEntry> {
        self.binding.iter().map(|at| &self.all[*at].1)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &(Glob, ToolEntry)> {
        self.all.iter()
    }

    pub(super) fn values_mut(&mut self) -> impl Iterator<Item = &mut ToolEntry> {
        self.all.iter_mut().map(|(_, entry)| entry)
    }
}
