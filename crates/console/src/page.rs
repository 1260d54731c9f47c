//! What every page shares: its frame, and the one way in which a template becomes a response.

use askama::Template;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use hostward_content::visible;
use hostward_host::Actor;
use hostward_present::question::Shown;
use hostward_present::units;
use hostward_store::Status;
use hostward_wire::json;
use serde_json::Value;

use crate::destination::Destination;
use crate::pages::Waiting;
use crate::session::Visit;

pub(crate) type Page = Result<Response, Problem>;

/// The template has escaped all markup. Spelling out invisible characters here covers every text on every page.
pub(crate) fn show(template: &impl Template) -> Page {
    let html = template.render().map_err(|error| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error))?;
    Ok(Html(visible(&html).into_owned()).into_response())
}

/// Each page that has a tab, with its label.
pub(crate) const TABS: [(&str, &str); 8] = [
    ("approvals", "Approvals"),
    ("activity", "Activity"),
    ("outcomes", "Outcomes"),
    ("waivers", "Waivers"),
    ("servers", "Servers"),
    ("cost", "Context cost"),
    ("pins", "Pins"),
    ("record", "Record"),
];

/// What `base.html` shows around a page.
pub(crate) struct Frame {
    /// The path of the tab that the page is under.
    pub(crate) current: &'static str,
    pub(crate) waiting: Waiting,
    pub(crate) who: String,
    pub(crate) csrf: String,
    pub(crate) flash: Option<Flash>,
}

pub(crate) struct Flash {
    pub(crate) tone: &'static str,
    pub(crate) text: String,
    pub(crate) way_back: Option<WayBack>,
}

/// A button that reverses what was just done.
pub(crate) struct WayBack {
    pub(crate) label: &'static str,
    pub(crate) action: &'static str,
    pub(crate) id: String,
}

impl Frame {
    pub(crate) fn is_under(&self, tab: &str) -> bool {
        self.current == tab
    }
}

impl Visit {
    /// Who decides, for the record.
    pub(crate) fn actor(&self) -> Actor<'_> {
        Actor { name: &self.who, via: "console" }
    }

    /// The frame of a page under the tab with this path.
    pub(crate) async fn frame(&self, current: &'static str) -> Result<Frame, Problem> {
        Ok(Frame {
            current,
            waiting: Waiting::at(&self.host).await?,
            who: self.who.clone(),
            csrf: self.session.csrf.clone(),
            flash: self.session.flash.lock().take(),
        })
    }

    /// Ends an action: the browser goes to `page`, which says how it went.
    pub(crate) fn conclude(&self, page: &str, outcome: Result<String, impl ToString>) -> Redirect {
        *self.session.flash.lock() = Some(match outcome {
            Ok(text) => Flash { tone: "good", text, way_back: None },
            Err(error) => Flash {
                tone: "bad",
                text: format!("That did not work: {}", error.to_string()),
                way_back: None,
            },
        });
        Redirect::to(page)
    }

    /// Adds a button to what the next page says.
    pub(crate) fn offer(&self, way_back: Option<WayBack>) {
        if let Some(flash) = &mut *self.session.flash.lock() {
            flash.way_back = way_back;
        }
    }
}

/// A page without the frame, for whoever is not let in or cannot be served.
#[derive(Template)]
#[template(path = "problem.html")]
pub(crate) struct Problem {
    status: StatusCode,
    text: Option<String>,
    asks_for_token: bool,
    /// Where to go once they are let in.
    next: Option<Destination>,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, text: impl ToString) -> Self {
        Self { status, text: Some(text.to_string()), asks_for_token: false, next: None }
    }

    pub(crate) fn locked(asks_for_token: bool, why: Option<String>) -> Self {
        Self { status: StatusCode::UNAUTHORIZED, text: why, asks_for_token, next: None }
    }

    pub(crate) fn on_the_way_to(self, next: Option<Destination>) -> Self {
        Self { next, ..self }
    }
}

impl From<hostward_store::Error> for Problem {
    fn from(error: hostward_store::Error) -> Self {
        hostward_host::Error::from(error).into()
    }
}

impl From<hostward_host::Error> for Problem {
    fn from(error: hostward_host::Error) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, error)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let next = self.next.as_ref().map(|next| [(header::SET_COOKIE, next.keep())]);
        (self.status, next, show(&self).unwrap_or_default()).into_response()
    }
}

/// One argument of a call, whole.
pub(crate) struct Argument {
    pub(crate) name: String,
    pub(crate) value: String,
    /// A text of several lines is shown as those lines. Any other value is shown as JSON.
    pub(crate) is_prose: bool,
}

/// Each member of a JSON object. Anything else is shown as it is, and never as no arguments.
pub(crate) fn arguments(text: &str) -> Vec<Argument> {
    let Ok(Value::Object(members)) = json::parse(text) else {
        return vec![Argument { name: String::new(), value: text.to_owned(), is_prose: true }];
    };
    let argument = |(name, value)| match value {
        Value::String(value) if value.contains('\n') => Argument { name, value, is_prose: true },
        value => Argument { name, value: format!("{value:#}"), is_prose: false },
    };
    members.into_iter().map(argument).collect()
}

/// The size of a text that is long enough to scroll in its box, so that nobody takes its start for all of it.
pub(crate) fn extent(text: &str) -> String {
    extent_of(text.lines().count(), text.chars().count())
}

pub(crate) fn shown_extent(value: &Shown) -> String {
    match value {
        Shown::Json(json) => extent(json),
        Shown::Lines(lines) => {
            extent_of(lines.len(), lines.iter().map(|line| line.text.chars().count()).sum())
        }
    }
}

fn extent_of(lines: usize, characters: usize) -> String {
    match (lines, characters) {
        (8.., _) => format!("{} lines in all", units::number(lines as u64)),
        (_, 200..) => format!("{} characters in all", units::number(characters as u64)),
        _ => String::new(),
    }
}

/// The CSS class of a status.
pub(crate) fn tone(status: &Status) -> &'static str {
    match status {
        Status::Ok => "good",
        Status::NeedsInput | Status::Cancelled => "plain",
        Status::Pending | Status::Unknown | Status::Unverified => "warn",
        _ => "bad",
    }
}
