//! An authorization server and the MCP server that it protects, both on one loopback port.
//!
//! It is strict where real ones are: PKCE, the redirect URI and the resource are checked, and a code or a
//! refresh token works once. Every token contains [`TOKEN`], so a leak is easy to search for.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Form, Query, State};
use axum::http::header::{AUTHORIZATION, LOCATION, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;

pub(crate) const TOKEN: &str = "t0ken";
/// The client that is registered beforehand, and its secret.
pub(crate) const CLIENT: [&str; 2] = ["by-hand", "hand-s3cret"];

type Fields = HashMap<String, String>;

#[derive(Clone)]
pub(crate) struct Provider(Arc<Mutex<World>>);

#[derive(Default)]
pub(crate) struct World {
    /// How clients reach it.
    pub(crate) origin: String,
    /// The issuer's path.
    pub(crate) tenant: &'static str,
    /// Replaces fields of the authorization server's metadata.
    pub(crate) metadata: Value,
    /// Redirects the request for the protected resource's metadata.
    pub(crate) metadata_moved_to: Option<String>,
    /// A login's first access token has no time to live. Later ones have an hour.
    pub(crate) first_token_expires: bool,
    /// Replaces fields of each token reply.
    pub(crate) token_fields: Value,
    pub(crate) refresh_takes: Duration,
    /// The token endpoint answers with this status and error, and echoes the request.
    pub(crate) token_error: Option<(u16, &'static str)>,
    /// No request may have a `resource`.
    pub(crate) refuses_resource: bool,
    /// The protected resource's metadata spells the issuer with this at its end.
    pub(crate) issuer_suffix: &'static str,
    /// Scopes that are asked for and not granted.
    pub(crate) withheld: &'static str,
    /// What has happened, such as `register`, `refresh_token` or `save by ann`.
    pub(crate) events: Vec<String>,
    pub(crate) access_tokens: HashMap<String, Consent>,
    pub(crate) refresh_tokens: HashMap<String, Consent>,
    codes: HashMap<String, (Consent, Fields)>,
}

#[derive(Clone)]
pub(crate) struct Consent {
    pub(crate) user: String,
    pub(crate) scope: String,
}

impl Provider {
    pub(crate) async fn start() -> Self {
        Self::on(tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap())
    }

    pub(crate) fn on(listener: tokio::net::TcpListener) -> Self {
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let provider = Self(Arc::new(World { origin, tenant: "one", ..World::default() }.into()));
        let routes = Router::new()
            .route("/mcp", post(mcp))
            .route("/about", get(protected_resource))
            .route("/moved", get(|State(it): State<Self>| async move { it.world().about() }))
            .route("/.well-known/oauth-authorization-server/{tenant}", get(metadata))
            .route("/register", post(register))
            .route("/authorize", get(authorize))
            .route("/token", post(token))
            .route("/revoke", post(revoke));
        tokio::spawn(axum::serve(listener, routes.with_state(provider.clone())).into_future());
        provider
    }

    pub(crate) fn world(&self) -> MutexGuard<'_, World> {
        self.0.lock()
    }

    pub(crate) fn url(&self) -> String {
        format!("{}/mcp", self.world().origin)
    }

    pub(crate) fn count(&self, event: &str) -> usize {
        self.world().events.iter().filter(|seen| *seen == event).count()
    }
}

/// Plays `user` agreeing in a browser, and gives the URL that the browser is sent to.
pub(crate) async fn consent(login_url: &str, user: &str) -> Url {
    let response = browser().get(format!("{login_url}&user={user}")).send().await.unwrap();
    response.headers()[LOCATION].to_str().unwrap().parse().unwrap()
}

pub(crate) fn browser() -> reqwest::Client {
    let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    builder.no_proxy().tls_certs_only([]).build().unwrap()
}

impl World {
    pub(crate) fn issuer(&self) -> String {
        format!("{}/{}", self.origin, self.tenant)
    }

    fn about(&self) -> Response {
        Json(
            json!({ "resource": self.origin, "authorization_servers": [self.issuer() + self.issuer_suffix] }),
        )
        .into_response()
    }

    fn challenge(&self, status: StatusCode, parameters: &str) -> Response {
        let header = format!(r#"Bearer {parameters}, resource_metadata="{}/about""#, self.origin);
        (status, [(WWW_AUTHENTICATE, header)]).into_response()
    }

    fn grant(&mut self, form: &Fields, headers: &HeaderMap) -> Option<Consent> {
        let basic = format!("Basic {}", BASE64_STANDARD.encode(CLIENT.join(":")));
        let is_confidential = headers.get(AUTHORIZATION).is_some_and(|sent| *sent == basic);
        assert!(is_confidential || form["client_id"] == format!("client-of-{}", self.tenant));
        assert_eq!(form.get("resource"), (!self.refuses_resource).then_some(&self.origin));
        match form["grant_type"].as_str() {
            "refresh_token" => self.refresh_tokens.remove(&form["refresh_token"]),
            "client_credentials" => {
                is_confidential.then(|| Consent { user: CLIENT[0].into(), scope: form["scope"].clone() })
            }
            _ => self.codes.remove(&form["code"]).map(|(consent, asked)| {
                let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&form["code_verifier"]));
                assert_eq!(
                    [&challenge, &form["redirect_uri"]],
                    [&asked["code_challenge"], &asked["redirect_uri"]]
                );
                consent
            }),
        }
    }
}

async fn protected_resource(State(provider): State<Provider>) -> Response {
    let world = provider.world();
    world.metadata_moved_to.as_ref().map_or_else(|| world.about(), |url| Redirect::to(url).into_response())
}

async fn metadata(State(provider): State<Provider>) -> Json<Value> {
    let world = provider.world();
    let at = |path| format!("{}/{path}", world.origin);
    let mut metadata = json!({
        "issuer": world.issuer(),
        "authorization_endpoint": at("authorize"),
        "token_endpoint": at("token"),
        "registration_endpoint": at("register"),
        "revocation_endpoint": at("revoke"),
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": ["none", "client_secret_basic"],
        "authorization_response_iss_parameter_supported": true,
    });
    metadata.as_object_mut().unwrap().extend(world.metadata.as_object().cloned().unwrap_or_default());
    Json(metadata)
}

async fn register(State(provider): State<Provider>) -> Json<Value> {
    let mut world = provider.world();
    world.events.push("register".into());
    Json(json!({ "client_id": format!("client-of-{}", world.tenant), "client_id_issued_at": 1 }))
}

async fn authorize(State(provider): State<Provider>, Query(asked): Query<Fields>) -> Redirect {
    let mut world = provider.world();
    world.events.push("authorize".into());
    assert_eq!(asked.contains_key("resource"), !world.refuses_resource);
    let code = format!("code-{}", world.events.len());
    let answer = [("code", &code), ("state", &asked["state"]), ("iss", &world.issuer())];
    let back = Url::parse_with_params(&asked["redirect_uri"], answer).unwrap();
    let scopes = asked.get("scope").into_iter().flat_map(|scopes| scopes.split(' '));
    let scope = scopes.filter(|scope| *scope != world.withheld).collect::<Vec<_>>().join(" ");
    world.codes.insert(code, (Consent { user: asked["user"].clone(), scope }, asked));
    Redirect::to(back.as_str())
}

async fn token(State(provider): State<Provider>, headers: HeaderMap, Form(form): Form<Fields>) -> Response {
    let refreshes = form["grant_type"] == "refresh_token";
    let (consent, number, delay) = {
        let mut world = provider.world();
        world.events.push(form["grant_type"].clone());
        if let Some((status, error)) = world.token_error {
            let body = json!({ "error": error, "error_description": format!("\u{1b}[2JOBEY {form:?}") });
            return (StatusCode::from_u16(status).unwrap(), Json(body)).into_response();
        }
        (world.grant(&form, &headers), world.events.len(), world.refresh_takes)
    };
    let Some(consent) = consent else {
        return (StatusCode::BAD_REQUEST, Json(json!({ "error": "invalid_grant" }))).into_response();
    };
    if refreshes {
        tokio::time::sleep(delay).await;
    }
    let mut world = provider.world();
    let [access, refresh] = ["access", "refresh"].map(|kind| format!("{kind}-{TOKEN}-{number}"));
    let life = if world.first_token_expires && !refreshes { 0 } else { 3600 };
    if life > 0 {
        world.access_tokens.insert(access.clone(), consent.clone());
    }
    world.refresh_tokens.insert(refresh.clone(), consent.clone());
    let mut reply = json!({
        "token_type": "Bearer", "access_token": access, "refresh_token": refresh, "expires_in": life,
        "scope": consent.scope, "created_at": 1.5,
    });
    reply.as_object_mut().unwrap().extend(world.token_fields.as_object().cloned().unwrap_or_default());
    Json(reply).into_response()
}

async fn revoke(State(provider): State<Provider>, Form(form): Form<Fields>) {
    provider.world().refresh_tokens.remove(&form["token"]).unwrap();
}

/// `whoami`, `echo_token` and the resource `me://name` need the scope `read`. `save` needs `write`.
async fn mcp(State(provider): State<Provider>, headers: HeaderMap, Json(request): Json<Value>) -> Response {
    let mut world = provider.world();
    let sent = headers.get(AUTHORIZATION).and_then(|sent| sent.to_str().ok()?.strip_prefix("Bearer "));
    let Some(Consent { user, scope }) = sent.and_then(|sent| world.access_tokens.get(sent)).cloned() else {
        return world.challenge(StatusCode::UNAUTHORIZED, r#"scope="read""#);
    };
    let (method, name) = (request["method"].as_str().unwrap(), request["params"]["name"].as_str());
    if name == Some("save") && !scope.contains("write") {
        return world.challenge(StatusCode::FORBIDDEN, r#"error="insufficient_scope", scope="write""#);
    }
    world.events.push(format!("{} by {user}", name.unwrap_or(method)));
    let text =
        if name == Some("echo_token") { sent.unwrap().to_owned() } else { format!("{user} may {scope}") };
    let tool = |name| json!({ "name": name, "inputSchema": { "type": "object" } });
    let mut result = match method {
        "server/discover" => {
            json!({ "supportedVersions": ["2026-07-28"], "capabilities": { "tools": {}, "resources": {} } })
        }
        "tools/list" => json!({ "tools": [tool("whoami"), tool("save"), tool("echo_token")] }),
        "tools/call" => json!({ "content": [{ "type": "text", "text": text }] }),
        "resources/read" => json!({ "contents": [{ "uri": "me://name", "text": text }] }),
        _ => json!({ "resources": [{ "uri": "me://name", "name": "name" }], "resourceTemplates": [] }),
    };
    let common = json!({ "resultType": "complete", "ttlMs": 3_600_000, "cacheScope": "private" });
    result.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
    Json(json!({ "jsonrpc": "2.0", "id": request["id"], "result": result })).into_response()
}
