//! What the revisions that open with `initialize` need: a session, real requests to the client, older forms.
//!
//! A stdio connection has a [`Session`] in either era, since cancellation names a running request there.

pub(crate) mod older;
mod questions;
mod running;
mod session;
mod subscriptions;

pub(crate) use self::questions::Asker;
pub(crate) use self::session::Session;
