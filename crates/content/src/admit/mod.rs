//! The one `admit`, with a method for each channel.

mod block;
mod cause;
mod failure;
mod notice;
mod pass;
mod prompt;
mod question;
mod reshape;
mod resource;
mod shape;
mod tool;
mod trimmed;

use std::time::SystemTime;

pub(crate) use self::cause::is_error_body;
pub(crate) use self::failure::Failure;
pub(crate) use self::pass::Pass;
pub use self::question::{QuestionError, substitute_key};
pub(crate) use self::reshape::compact;
pub use self::tool::{Conformance, OutputSchema};
use crate::{Boundary, Masker, Token};

/// Everything needed to admit what a server says about one request.
///
/// Protocol objects are rebuilt from known fields, so nothing else passes: no `_meta`, no icons, no unknown keys.
#[derive(Clone, Copy)]
pub struct Admission<'a> {
    /// The rules of the tool, resource or prompt that was asked for; for a listing, the server's.
    pub boundary: &'a Boundary,
    /// The configured secrets.
    pub masker: &'a Masker,
    /// Where the content comes from.
    pub provenance: Provenance<'a>,
    /// Set if the request carried a handle.
    pub carried: Option<Carried>,
    /// The time, for `max_age`.
    pub now: SystemTime,
    /// Gives 16 unguessable bytes for a new handle.
    pub random: &'a (dyn Fn() -> [u8; 16] + Sync),
    /// Whether the operator or the user gave exactly this value. Any other token taints.
    pub is_given: &'a (dyn Fn(&Token) -> bool + Sync),
    /// Gives the rules of a URI (or URI template) on this server, or `None` if it is closed.
    pub resource: &'a (dyn Fn(&str) -> Option<Boundary> + Sync),
}

/// The host's own names for the origin of some content.
#[derive(Debug, Clone, Copy, Default)]
pub struct Provenance<'a> {
    /// The server, as configured.
    pub server: &'a str,
    /// The tool, prompt or URI, as the caller named it.
    pub name: &'a str,
    /// The call's id in the record.
    pub call: &'a str,
}

/// The request carried a handle's text, which the reply may echo, so the reply's free text goes behind a handle too.
#[derive(Debug, Clone, Copy, Default)]
pub struct Carried {
    /// Whether any of the handles was confidential.
    pub secret: bool,
}
