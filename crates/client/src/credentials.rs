//! Where an HTTP connection gets its bearer token.

use std::pin::Pin;

pub use reqwest::header::HeaderValue;

/// Supplies the `Authorization` header, and renews it when the server refuses it.
///
/// Its futures run within a request's deadline, and are dropped if the request is given up.
pub trait Credentials: Send + Sync {
    /// The header's value for the next request, if there is one. It is asked before every request.
    fn authorization(&self) -> Consulted<'_, Option<HeaderValue>>;

    /// The server turned a request away with 401 or 403. `true` means that there are better credentials
    /// now, and has the request sent with them. One request is sent again at most three times.
    fn challenged(&self, challenge: Challenge) -> Consulted<'_, bool>;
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
