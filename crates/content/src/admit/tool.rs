//! Tool results.

use std::borrow::Cow;

use hostward_wire::json::RawValue;
use serde_json::Value;

use super::failure::Failure;
use super::reshape::{redact, shorten};
use super::{Admission, Pass};
use crate::admitted::{complete, note_block, text_block};
use crate::handle::REVEAL;
use crate::json::Json;
use crate::reply::text_in;
use crate::{Admitted, Projection, Reply};

/// A tool's pinned `outputSchema`.
#[derive(Clone, Copy)]
pub struct OutputSchema<'a> {
    /// The schema itself, whose words are approved.
    pub schema: &'a Value,
    /// Whether some JSON text satisfies it.
    pub judge: &'a dyn Fn(&str) -> Conformance,
}

/// Whether a value satisfies a schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conformance {
    /// It does.
    Fits,
    /// It does not.
    Breaks,
    /// Finding out would exceed the validation budget.
    TooCostly,
}

impl From<bool> for Conformance {
    fn from(fits: bool) -> Self {
        if fits { Self::Fits } else { Self::Breaks }
    }
}

#[derive(Default)]
pub(super) struct Parts<'a> {
    pub(super) blocks: Vec<String>,
    pub(super) structured: Option<Cow<'a, str>>,
    pub(super) is_error: bool,
}

impl Admission<'_> {
    /// Admits a finished `tools/call` result.
    ///
    /// What comes back is an error or satisfies the advertised schema: the projection's, else `pinned`.
    pub fn tool_result(&self, result: &RawValue, pinned: Option<OutputSchema<'_>>) -> Admitted {
        let mut pass = Pass::new(self, result.get().len());
        let mut parts = match Reply::parse(result) {
            Some(reply) => pass
                .reply(&reply, pinned)
                .unwrap_or_else(|failure| pass.failed(failure, &reply.material().prose())),
            None => pass.failed(Failure::Malformed, &{ pass.scrubber }.data(Json::of(result))),
        };
        parts.blocks.extend(pass.notes().map(|notes| note_block(&notes)));
        let result = complete()
            .list("content", &parts.blocks)
            .maybe("structuredContent", parts.structured)
            .maybe("isError", parts.is_error.then_some("true"));
        pass.finish(result, parts.is_error)
    }
}

impl Pass<'_> {
    fn reply<'r>(
        &mut self,
        reply: &Reply<'r>,
        pinned: Option<OutputSchema<'_>>,
    ) -> Result<Parts<'r>, Failure> {
        let admission = self.admission;
        if reply.is_error() && !(admission.passes_errors() && admission.passes_free_text()) {
            return Err(Failure::Reported);
        }
        let judged = pinned.map(|pinned| reply.structured().map_or(Conformance::Breaks, pinned.judge));
        let conforms = match judged {
            None | Some(Conformance::Fits) => true,
            Some(_) if reply.is_error() => false,
            Some(Conformance::Breaks) => return Err(Failure::BreaksSchema),
            Some(Conformance::TooCostly) => return Err(Failure::TooCostly),
        };
        match admission.projection() {
            Some(projection) if projection.rest().is_some() => self.trimmed(reply, projection),
            Some(projection) => self.projected(reply, projection),
            None if admission.carried.is_some() => Ok(self.withheld(reply, pinned)),
            None => {
                let blocks = reply.blocks.iter().filter_map(|block| self.block(block)).collect();
                // Some clients check an error's structuredContent too.
                let structured = reply.structured.filter(|_| conforms);
                let parts = Parts { blocks, structured: None, is_error: reply.is_error() };
                structured
                    .into_iter()
                    .try_fold(parts, |parts, json| self.with_structured(parts, json, pinned))
            }
        }
    }

    fn with_structured<'r>(
        &mut self,
        parts: Parts<'r>,
        json: Json<'r>,
        pinned: Option<OutputSchema<'_>>,
    ) -> Result<Parts<'r>, Failure> {
        let scrubbed = self.scrubber.data(json);
        if matches!(scrubbed, Cow::Owned(_)) && !accepts(pinned, &scrubbed) {
            return if parts.is_error { Ok(parts) } else { Err(Failure::BrokenByScrubbing) };
        }
        let shown = self.shortened(Json::written(&scrubbed));
        if shown.as_ref().is_some_and(|shown| !accepts(pinned, shown)) {
            self.note(
                "The tool ran. This is marked as an error only because the cut breaks its outputSchema.",
            );
            return Ok(Parts { is_error: true, ..parts });
        }
        let shown = shown.map_or(scrubbed, Cow::Owned);
        self.taint(shown.len());
        Ok(Parts { structured: Some(shown), ..parts })
    }

    fn projected(&mut self, reply: &Reply<'_>, projection: &Projection) -> Result<Parts<'static>, Failure> {
        let whole = projection.apply(&reply.material(), self)?;
        let shortened = self.shortened(Json::written(&whole));
        let value = shortened.unwrap_or(whole);
        let text = match projection.render(Json::written(&value), self) {
            Some(rendered) => self.within_room(&rendered).map(text_block),
            None => Some(text_block(&value)),
        };
        Ok(Parts { blocks: text.into_iter().collect(), structured: Some(value.into()), is_error: false })
    }

    /// The reply to a call that carried a handle. It must not look like a failure, or the write would be repeated.
    fn withheld(&mut self, reply: &Reply<'_>, pinned: Option<OutputSchema<'_>>) -> Parts<'static> {
        let mut scrubber = self.scrubber;
        let id = self.mint(&scrubber.text(&reply.material().prose()));
        self.note(format!(
            "The tool ran and reported no error. Its reply is withheld because the call carried a handle; to \
             read it, call {REVEAL} with handle {id}."
        ));
        let Some((schema, json)) = pinned.zip(reply.structured) else { return Parts::default() };
        let redacted = redact(Json::written(&scrubber.data(json)), schema.schema, &id);
        let redacted = shorten(Json::written(&redacted), self.room).unwrap_or(redacted);
        if !accepts(pinned, &redacted) {
            self.note(
                "This is marked as an error only because a withheld reply breaks the tool's outputSchema.",
            );
            return Parts { is_error: true, ..Parts::default() };
        }
        Parts { structured: Some(redacted.into()), ..Parts::default() }
    }

    /// `structuredContent` usually repeats the text, so it has a `max_result` of its own.
    pub(super) fn shortened(&mut self, json: Json<'_>) -> Option<String> {
        let shortened = shorten(json, self.admission.boundary.max_result)?;
        self.note_cut(&text_in(json));
        Some(shortened)
    }

    fn failed(&mut self, failure: Failure, original: &str) -> Parts<'static> {
        Parts { blocks: vec![text_block(&self.explain(failure, original))], structured: None, is_error: true }
    }
}

fn accepts(pinned: Option<OutputSchema<'_>>, json: &str) -> bool {
    pinned.is_none_or(|pinned| (pinned.judge)(json) == Conformance::Fits)
}
