//! Where an HTTP connection gets its bearer token.

use std::pin::Pin;

pub use reqwest::header::HeaderValue;

use crate::error::Failure;
use crate::{Fault, oauth};

/// Supplies the `Authorization` header, and renews it when the server refuses it.
///
/// Its futures run within a request's deadline, and are dropped if the request is given up.
pub trait Credentials: Send + Sync {
    /// The header's value for the next request, if there is one. It is asked before every request.
    fn authorization(&self) -> Consulted<'_, Option<HeaderValue>>;

    /// The server turned a request away with 401 or 403. `true` means that there are better credentials
    /// now, and has the request sent with them. One request is sent again at most three times.
    fn challenged(&self, challenge: Challenge) -> Consulted<'_, bool>;

    /// Stands for the account and its scopes, and stays the same when a token is only renewed. When it changes
    /// the connection is made anew, so nothing that a server tied to one identity is used by the next.
    fn identity(&self) -> Consulted<'_, u64>;

    /// What the server sent, with the token masked wherever it was echoed. Every message passes through here.
    fn conceal(&self, bytes: Vec<u8>) -> Vec<u8>;
}

/// An answer in progress. An error becomes [`Fault::Credentials`](crate::Fault::Credentials), and its own
/// text is shown to the operator alone.
pub type Consulted<'a, T> =
    Pin<Box<dyn Future<Output = Result<T, Box<dyn std::error::Error + Send + Sync>>> + Send + 'a>>;

/// A server's refusal of a request's credentials.
#[derive(Clone, Debug)]
pub struct Challenge {
    /// 401 or 403.
    pub status: u16,
    /// Every `WWW-Authenticate` header, joined by commas. It is empty if there was none.
    pub www_authenticate: String,
    /// What the request carried. If it is no longer the current value, another request has renewed it.
    pub sent: Option<HeaderValue>,
    /// How often this request has been sent again already.
    pub attempt: u32,
}

pub(crate) fn failure(error: Box<dyn std::error::Error + Send + Sync>) -> Failure {
    match error.downcast::<oauth::Error>() {
        Ok(error) => error.0,
        Err(error) => Failure::caused_by(Fault::Credentials("no credentials could be obtained"), &*error),
    }
}
