//! The sections for a gateway that several people share.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use url::Url;

use super::Interpolated;

/// `[store]`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Store {
    /// A PostgreSQL database to use in place of SQLite.
    pub url: Option<Interpolated>,
}

/// `[auth]`: the authorization server whose access tokens name callers.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Auth {
    /// The `iss` of its tokens, exactly. It is a URL without a fragment.
    pub issuer: String,
    /// What their `aud` must hold.
    pub audience: String,
    /// Where its public keys are.
    pub jwks_url: Url,
    /// How long those keys are used before they are fetched again.
    pub jwks_ttl: Duration,
    /// More root certificates for `jwks_url`, in PEM.
    pub extra_ca: Option<PathBuf>,
    /// The scopes that every token must have.
    pub scopes: Vec<String>,
    /// The claim that lists a caller's groups.
    pub groups_claim: String,
}

/// `[console]`: who may use the console of a shared gateway.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Console {
    /// Each approver's token, by the name that the record keeps.
    pub approvers: BTreeMap<String, Interpolated>,
    /// The scope that makes a token from `[auth]` an approver's, and no longer an MCP client's.
    pub scope: Option<String>,
    /// A group that such a token must also list.
    pub group: Option<String>,
    /// The origin at which browsers reach the console.
    pub public_url: Option<Url>,
}

/// `[telemetry]`. By default there is none.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Telemetry {
    /// Where spans are posted, as OTLP over HTTP.
    pub otlp_url: Option<Url>,
    /// The headers that go with them.
    pub otlp_headers: BTreeMap<String, Interpolated>,
    /// The bearer token that reads the metrics. Without one, none are kept.
    pub metrics_token: Option<Interpolated>,
}
