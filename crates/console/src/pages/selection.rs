//! The filters and the paging that Activity and Record share. Their form is in `selection.html`.

use hostward_host::Host;
use hostward_present::when::{self, When};
use hostward_store::{Cursor, Filter, Page};
use serde::Deserialize;
use url::form_urlencoded::Serializer;

use crate::page::Problem;

/// The filters as they were typed. An empty one matches everything.
#[derive(Deserialize, Default)]
#[serde(default)]
pub(super) struct Selection {
    pub(super) since: String,
    pub(super) until: String,
    pub(super) project: String,
    pub(super) context: String,
    pub(super) server: String,
    pub(super) tool: String,
    pub(super) principal: String,
    pub(super) verdict: String,
    pub(super) status: String,
    before: Option<i64>,
    after: Option<i64>,
}

/// A selection, and what it found.
pub(super) struct Found {
    pub(super) asked: Selection,
    pub(super) page: Page,
    /// The period as it was understood, if there is one.
    pub(super) period: String,
    /// Why the filters cannot be used.
    pub(super) mistake: Option<String>,
    /// To choose from.
    pub(super) servers: Vec<String>,
}

impl Selection {
    pub(super) async fn search(self, host: &Host, rows: usize) -> Result<Found, Problem> {
        let servers = host.snapshot().config.servers.keys().map(ToString::to_string).collect();
        let (page, period, mistake) = match self.filter() {
            Ok((filter, cursor)) => {
                let ends = [("from", filter.since), ("before", filter.until)];
                let ends = ends.map(|(word, time)| time.map(|it| format!("{word} {}", when::full(it))));
                let period = ends.into_iter().flatten().collect::<Vec<_>>().join(", ");
                (host.stored().audit_page(filter, cursor, rows).await?, period, None)
            }
            Err(mistake) => (Page::default(), String::new(), Some(mistake)),
        };
        Ok(Found { asked: self, page, period, mistake, servers })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.given().next().is_none()
    }

    /// Whether a filter is set that the form folds away.
    pub(super) fn has_more(&self) -> bool {
        self.given().any(|(name, _)| !["since", "until", "tool"].contains(&name))
    }

    /// The query of the page that is shown.
    pub(super) fn query(&self) -> String {
        self.query_at(self.cursor())
    }

    fn query_at(&self, cursor: Option<Cursor>) -> String {
        let place = cursor.map(|cursor| match cursor {
            Cursor::Before(row) => ("before", row.to_string()),
            Cursor::After(row) => ("after", row.to_string()),
        });
        Serializer::new(String::new()).extend_pairs(self.given()).extend_pairs(place).finish()
    }

    fn cursor(&self) -> Option<Cursor> {
        self.after.map(Cursor::After).or(self.before.map(Cursor::Before))
    }

    fn given(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let Self { since, until, project, context, server, tool, principal, verdict, status, .. } = self;
        let names =
            ["since", "until", "project", "context", "server", "tool", "principal", "verdict", "status"];
        let values = [since, until, project, context, server, tool, principal, verdict, status];
        names.into_iter().zip(values.map(|value| value.trim())).filter(|(_, value)| !value.is_empty())
    }

    fn filter(&self) -> Result<(Filter, Cursor), String> {
        let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let moment = |label: &str, text: &str| {
            given(text).map(|text| text.parse::<When>()).transpose().map_err(|why| format!("{label}: {why}."))
        };
        let (start, end) = (moment("Since", &self.since)?, moment("Until", &self.until)?);
        let (since, until) =
            when::period(start.as_ref(), end.as_ref()).map_err(|why| format!("Until: {why}."))?;
        let verdict = given(&self.verdict).map(|word| word.parse()).transpose();
        let status = given(&self.status).map(|word| word.parse()).transpose();
        let filter = Filter {
            server: given(&self.server),
            tool: given(&self.tool),
            principal: given(&self.principal),
            context: given(&self.context),
            project: given(&self.project),
            verdict: verdict.map_err(|why| format!("Verdict: {why}."))?,
            status: status.map_err(|why| format!("Status: {why}."))?,
            since,
            until,
            details: true,
            ..Filter::default()
        };
        // Whoever names a moment wants to see that moment, and not the latest of all that followed it.
        let first =
            if start.is_some_and(|start| start.has_length()) { Cursor::OLDEST } else { Cursor::NEWEST };
        Ok((filter, self.cursor().unwrap_or(first)))
    }
}

impl Found {
    /// Each way through the record, with its query if there is more that way.
    pub(super) fn ways(&self) -> [(&'static str, Option<String>); 4] {
        let Page { older, newer, .. } = self.page;
        let ways = [
            ("Newest", newer.and(Some(Cursor::NEWEST))),
            ("Newer", newer),
            ("Older", older),
            ("Oldest", older.and(Some(Cursor::OLDEST))),
        ];
        ways.map(|(label, cursor)| (label, cursor.map(|cursor| self.asked.query_at(Some(cursor)))))
    }

    pub(super) fn has_other_pages(&self) -> bool {
        self.page.older.or(self.page.newer).is_some()
    }
}
