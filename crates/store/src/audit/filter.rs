//! Which records to read, and that as a condition in SQL.

use std::fmt::Write;

use super::{Record, Status, Verdict};
use crate::sql::{ToParam, json};
use crate::{Result, Time};

/// Which records to read. Every field that is set must match.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// The server's name in the config.
    pub server: Option<String>,
    /// The record's `name`: a tool or a prompt, with or without its server's prefix, or a URI.
    pub tool: Option<String>,
    /// Who called.
    pub principal: Option<String>,
    /// The context's id.
    pub context: Option<String>,
    /// The project's folder.
    pub project: Option<String>,
    /// What was decided.
    pub verdict: Option<Verdict>,
    /// How it ended.
    pub status: Option<Status>,
    /// Recorded at or after this time.
    pub since: Option<Time>,
    /// Recorded before this time.
    pub until: Option<Time>,
    /// Leave out the decisions of people.
    pub requests_only: bool,
    /// Also decrypt the payloads that have not expired.
    pub payloads: bool,
    /// Also decrypt the details that have not expired.
    pub details: bool,
}

/// In these tests, `?` stands for the one value that is looked for. A gateway with `--no-prefix` records bare names.
const TOOL: &str = "(name = ? OR server || '__' || name = ?
    OR substr(name, length(name) - length(CAST(? AS TEXT)) - 1) = '__' || ?)";
const PROJECT: &str = r#"(body LIKE ? ESCAPE '!'
    OR upstream IN (SELECT digest FROM audit_upstreams WHERE description LIKE ? ESCAPE '!')
    AND body NOT LIKE '%"project":%')"#;

impl Filter {
    /// What [`Self::narrow`] needs for the project.
    pub(super) fn project_pattern(&self) -> Result<Option<String>> {
        let literal = |text: String| text.replace('!', "!!").replace('%', "!%").replace('_', "!_");
        let quoted = self.project.as_ref().map(json).transpose()?;
        Ok(quoted.map(|quoted| format!("%\"project\":{}%", literal(quoted))))
    }

    /// Appends its tests to `condition`, the cheapest first, and their values to `params`.
    pub(super) fn narrow<'a>(
        &'a self,
        project: &'a Option<String>,
        condition: &mut String,
        params: &mut Vec<&'a dyn ToParam>,
    ) {
        let tests: [(&str, bool, &dyn ToParam); 9] = [
            ("at >= ?", self.since.is_some(), &self.since),
            ("at < ?", self.until.is_some(), &self.until),
            ("server = ?", self.server.is_some(), &self.server),
            ("principal = ?", self.principal.is_some(), &self.principal),
            ("context = ?", self.context.is_some(), &self.context),
            ("verdict = ?", self.verdict.is_some(), &self.verdict),
            ("status = ?", self.status.is_some(), &self.status),
            (TOOL, self.tool.is_some(), &self.tool),
            (PROJECT, project.is_some(), project),
        ];
        for (test, _, value) in tests.into_iter().filter(|&(_, set, _)| set) {
            params.push(value);
            let _ = write!(condition, " AND {}", test.replace('?', &format!("?{}", params.len())));
        }
        if self.requests_only {
            let _ = write!(condition, " AND body NOT LIKE '%\"method\":\"{}%'", Record::DECISION);
        }
    }
}
