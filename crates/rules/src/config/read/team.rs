//! The sections for a gateway that several people share.

use std::time::Duration;

use url::Url;

use super::oauth::{is_secure, scope, secure_url};
use super::{Node, Table, launch, settings};
use crate::config::launch::web_url;
use crate::config::{Auth, Console, InvalidName, Store, Telemetry};

const JWKS_TTL: Duration = Duration::from_secs(5 * 60);

pub(super) fn store(table: &Table<'_>) -> Store {
    let is_postgres = |url: &str| url.starts_with("postgres://") || url.starts_with("postgresql://");
    let url = |node: &Node<'_>| {
        let url = Some(node.interpolated()?).filter(|url| url.literal().is_none_or(is_postgres));
        node.or_error(url, "not a PostgreSQL URL", "write \"postgres://USER:${secret:NAME}@HOST/DATABASE\"")
    };
    Store { url: table.read("url", url) }
}

pub(super) fn auth(table: &Table<'_>) -> Option<Auth> {
    let word = |node: &Node<'_>| {
        let word = Some(node.string()?).filter(|word| !word.is_empty());
        node.or_error(word, "the value is empty", "copy it from one of the issuer's tokens")
    };
    // Some issuers tell their key sets apart by a query.
    let jwks_url = |node: &Node<'_>| {
        let url = web_url(node.str()?).filter(is_secure);
        node.or_error(url, "not an https URL", "copy `jwks_uri` from the issuer's metadata")
    };
    let issuer = table.require("issuer", |node| secure_url(node).and(node.string()));
    let audience = table.require("audience", word);
    let jwks_url = table.require("jwks_url", jwks_url);
    let jwks_ttl = table.read("jwks_ttl", Node::duration).unwrap_or(JWKS_TTL);
    let extra_ca = table.read("extra_ca", Node::file_path);
    let scopes = table.read("scopes", |node| node.list(scope)).unwrap_or_default();
    let groups_claim = table.read("groups_claim", word).unwrap_or_else(|| "groups".to_owned());
    Some(Auth {
        issuer: issuer?,
        audience: audience?,
        jwks_url: jwks_url?,
        jwks_ttl,
        extra_ca,
        scopes,
        groups_claim,
    })
}

pub(super) fn console(table: &Table<'_>, auth: Option<&Auth>) -> Console {
    let approver = |node: &Node<'_>| {
        if let Err(error) = InvalidName::check(node.name) {
            node.key_error(error, "rename the approver");
        }
        Some((node.name.to_owned(), settings::token(node)?))
    };
    let own_scope = |node: &Node<'_>| {
        let scope = scope(node)?;
        let auth = node.or_error(auth, "needs [auth]", "add that table, or list tokens under `approvers`")?;
        let own = Some(scope).filter(|scope| !auth.scopes.contains(scope));
        node.or_error(own, "every MCP client has this scope", "choose one that is not in `auth.scopes`")
    };
    let origin = |node: &Node<'_>| {
        let url = Some(secure_url(node)?).filter(|url| url.path() == "/");
        node.or_error(url, "the URL has a path", "give the console a host name or a port of its own")
    };
    if table.get("scope").is_none() {
        let fix = "add it: a person's groups are in the tokens of their MCP clients too";
        table.forbid(&["group"], "needs `scope`", fix);
    }
    Console {
        approvers: table.map("approvers", approver),
        scope: table.read("scope", own_scope),
        group: table.read("group", Node::string),
        public_url: table.read("public_url", origin),
    }
}

pub(super) fn telemetry(table: &Table<'_>) -> Telemetry {
    let otlp_headers = launch::headers(table, "otlp_headers");
    if table.get("otlp_url").is_none() {
        table.forbid(&["otlp_headers"], "needs `otlp_url`", "add that key, or remove this one");
    }
    let metrics_token = table.read("metrics_token", settings::token);
    Telemetry { otlp_url: table.read("otlp_url", traces_url), otlp_headers, metrics_token }
}

/// Collectors are usually named without a path, and OTLP then has a default one.
fn traces_url(node: &Node<'_>) -> Option<Url> {
    let fix = "write the collector's HTTP address, such as \"http://127.0.0.1:4318\"";
    let mut url = node.or_error(web_url(node.str()?), "not an http or https URL", fix)?;
    if url.path() == "/" {
        url.set_path("/v1/traces");
    }
    Some(url)
}
