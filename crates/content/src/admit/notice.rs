//! The small channels beside a result: progress, logs, task status and completions.

use std::borrow::Cow;

use hostward_wire::json::RawValue;
use hostward_wire::{LogLevel, json as wire, meta};
use serde::Serialize;

use super::reshape::shorten;
use super::shape::Shape;
use super::{Admission, Pass};
use crate::Admitted;
use crate::admitted::complete;
use crate::json::{Json, Object};

/// The protocol's limit for one completion result.
const MAX_COMPLETIONS: usize = 100;

impl Admission<'_> {
    /// Admits the parameters of `notifications/progress`, under the caller's `token`. `None` if malformed.
    pub fn progress(&self, params: &RawValue, token: &(impl Serialize + ?Sized)) -> Option<Admitted> {
        let mut pass = Pass::new(self, params.get().len());
        let given = Json::of(params).members()?;
        let params = Object::new()
            .json(meta::PROGRESS_TOKEN, wire::raw(token).get())
            .json("progress", &pass.field(&given, "progress", &Shape::Number)?)
            .maybe("total", pass.field(&given, "total", &Shape::Number))
            .maybe(
                "message",
                given.get("message").filter(|text| text.is_string()).and_then(|text| pass.aside(text)),
            );
        Some(pass.finish(params, false))
    }

    /// Admits the parameters of `notifications/message`, with the server's name as the logger's first part.
    ///
    /// `None` if malformed, or if the boundary passes no free text.
    pub fn log(&self, params: &RawValue) -> Option<Admitted> {
        let mut pass = Pass::new(self, params.get().len());
        let given = Json::of(params).members()?;
        let level: LogLevel = serde_json::from_str(given.get("level")?.text()).ok()?;
        let data = pass.aside(given.get("data").unwrap_or(Json::written("null")))?;
        let part = given.get("logger").and_then(|logger| pass.aside(logger));
        let logger = match part.as_deref().and_then(|part| Json::written(part).string()) {
            Some(part) => format!("{}/{part}", self.provenance.server),
            None => self.provenance.server.to_owned(),
        };
        let params = Object::new().json("level", wire::raw(&level).get()).string("logger", &logger);
        Some(pass.finish(params.json("data", &data), false))
    }

    /// Admits a task's `statusMessage`, as a JSON string. `None` if the boundary passes no free text.
    pub fn task_status(&self, message: &str) -> Option<Admitted> {
        let mut pass = Pass::new(self, message.len());
        let message = RawValue::from_string(pass.aside(Json::of(&wire::raw(message)))?.into_owned()).ok()?;
        pass.notes();
        Some(pass.seal(Ok(message), false))
    }

    /// Admits a `completion/complete` result. A projected prompt or resource offers no values.
    pub fn completion(&self, result: &RawValue) -> Admitted {
        let mut pass = Pass::new(self, result.get().len());
        let given =
            Json::of(result).members().and_then(|result| result.object("completion")).unwrap_or_default();
        let Some(values) = given.get("values").and_then(Json::items) else {
            return pass.fail_malformed(result);
        };
        let mut values = values.filter(|value| value.is_string() && self.passes_free_text()).peekable();
        let mut kept = Vec::new();
        while let Some(value) =
            values.next_if(|value| kept.len() < MAX_COMPLETIONS && value.text().len() <= pass.room)
        {
            kept.extend(pass.body(value).map(Cow::into_owned));
        }
        let mut completion = Object::new().list("values", &kept);
        if self.passes_free_text() {
            let has_more = pass.field(&given, "hasMore", &Shape::Boolean);
            completion = completion
                .maybe("total", pass.field(&given, "total", &Shape::Number))
                .maybe("hasMore", values.peek().map(|_| "true".into()).or(has_more));
        }
        pass.finish(complete().json("completion", &completion.end()), false)
    }
}

impl Pass<'_> {
    /// Text beside a result. A server can send any amount of it, so the excess is cut and gets no handle.
    fn aside<'j>(&mut self, json: Json<'j>) -> Option<Cow<'j, str>> {
        if !self.admission.passes_free_text() {
            return None;
        }
        let scrubbed = self.scrubber.data(json);
        let shortened = shorten(Json::written(&scrubbed), self.room);
        if shortened.is_some() {
            self.note("Text beyond max_result was cut.");
        }
        let shown = shortened.map_or(scrubbed, Cow::Owned);
        self.taint(shown.len());
        Some(shown)
    }
}
