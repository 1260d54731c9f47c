//! Errors, and replies that the boundary cannot use.

use hostward_wire::json::RawValue;
use hostward_wire::{RpcError, code};

use super::{Admission, Pass, cause};
use crate::handle::REVEAL;
use crate::json::Json;
use crate::{Admitted, Errors, Projection};

/// Why the host's words replace the server's.
#[derive(Clone, Copy)]
pub(crate) enum Failure {
    Reported,
    Malformed,
    Unfit,
    CostlyExtract,
    BreaksSchema,
    TooCostly,
    BrokenByScrubbing,
}

impl Failure {
    fn sentence(self) -> &'static str {
        match self {
            Self::Reported => "The server reported an error.",
            Self::Malformed => "The server replied, but not with a well-formed result.",
            Self::Unfit => "The server replied, but its result fits none of the `keep` paths.",
            Self::CostlyExtract => {
                "The server replied, but `extract` ran out of its budget on the result. Ask for a shorter one."
            }
            Self::BreaksSchema => "The server replied, but its result breaks the tool's outputSchema.",
            Self::TooCostly => {
                "The server replied, but checking its result against the tool's outputSchema would exceed the \
                 validation budget. Ask for a smaller result."
            }
            Self::BrokenByScrubbing => {
                "The server replied, but its result breaks the tool's outputSchema once secrets and hidden \
                 characters are taken out."
            }
        }
    }
}

impl Admission<'_> {
    /// Admits a JSON-RPC error. Its code always passes.
    pub fn error(&self, error: &RpcError) -> Admitted {
        let data = error.data.as_deref().map(Json::of);
        let mut pass = Pass::new(self, error.message.len() + data.map_or(0, |data| data.text().len()));
        if !self.passes_errors() {
            let data = data.map(|data| pass.scrubber.data(data));
            let original = [Some(error.message.as_str()), data.as_deref()].into_iter().flatten();
            return pass.fail_request(
                error.code,
                Failure::Reported,
                &original.collect::<Vec<_>>().join("\n"),
            );
        }
        let message = pass.free_text(&error.message);
        let data = data.and_then(|data| {
            let data = pass.data(data);
            let fits = pass.within_room(&data).is_some_and(|shown| shown == data);
            fits.then(|| RawValue::from_string(data.into_owned()).ok()).flatten()
        });
        pass.finish_error(RpcError { code: error.code, message, data })
    }

    /// Whether the server's own words for an error reach the model.
    pub(super) fn passes_errors(&self) -> bool {
        match self.boundary.errors {
            Errors::Auto => self.passes_free_text(),
            Errors::Text => self.carried.is_none(),
            Errors::Handle => false,
        }
    }
}

impl Pass<'_> {
    /// Drops whatever was admitted so far, and words the failure as `errors` says.
    pub(super) fn explain(&mut self, failure: Failure, original: &str) -> String {
        *self = self.restart();
        let (admission, sentence) = (self.admission, failure.sentence());
        if admission.boundary.errors == Errors::Text && admission.carried.is_none() {
            return format!("{sentence} It said:\n{}", self.free_text(original));
        }
        // The model is not shown this text, so it needs no note about what scrubbing did to it.
        let original = { self.scrubber }.text(original);
        let kept = original.floor_char_boundary(admission.boundary.max_result.max(MIN_WITHHELD_BYTES));
        self.facts.withheld = Some(original[..kept].to_owned());
        let is_error = matches!(failure, Failure::Reported) || cause::is_error_body(&original);
        let sentence = match is_error.then(|| cause::of(&original)).flatten() {
            Some(cause) => format!("{sentence} It reads as: {cause}."),
            None => sentence.to_owned(),
        };
        if admission.projection().and_then(Projection::rest).is_some() {
            let id = self.mint_for_reading(&original);
            return format!("{sentence} To read its text, call {REVEAL} with handle {id}.");
        }
        let is_closed = admission.boundary.errors == Errors::Auto
            && (admission.projection().is_some() || !matches!(failure, Failure::Reported));
        if is_closed {
            return format!(
                "{sentence} Its text is withheld. The user can read it with `hostward audit show`, or allow it with errors = \"text\"."
            );
        }
        format!("{sentence} To read its text, call {REVEAL} with handle {}.", self.mint(&original))
    }

    /// A JSON-RPC error in the host's words.
    pub(super) fn fail_request(mut self, code: i64, failure: Failure, original: &str) -> Admitted {
        let message = self.explain(failure, original);
        self.finish_error(RpcError::new(code, message))
    }

    pub(super) fn fail_malformed(self, result: &RawValue) -> Admitted {
        let original = { self.scrubber }.data(Json::of(result));
        self.fail_request(code::INTERNAL_ERROR, Failure::Malformed, &original)
    }

    fn free_text(&mut self, text: &str) -> String {
        let text = self.scrubber.text(text);
        let shown = self.within_room(&text).unwrap_or_default();
        self.taint(shown.len());
        shown.to_owned()
    }
}

/// A small `max_result` protects the model's context; it should not hide an error from the operator.
const MIN_WITHHELD_BYTES: usize = 64 * 1024;
