//! The gateway as an OAuth resource server.

use std::io::Read;
use std::time::Instant;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp};
use reqwest::Method;
use serde_json::{Value, json};

use super::issuer::{AUDIENCE, Issuer, Key};
use crate::support::{Home, Mcp, Running, eventually, http, serve_http};

struct Scene {
    issuer: Issuer,
    home: Home,
    gateway: Running,
    url: String,
}

impl Scene {
    /// `toml` continues `[auth]`.
    fn new(toml: &str) -> Self {
        let (issuer, home) = (Issuer::start(), Home::new());
        home.configure(&(issuer.config() + toml));
        let (gateway, url) = serve_http(&home, &[]);
        Self { issuer, home, gateway, url }
    }

    /// The status of a list, and its challenge.
    fn list(&self, token: &str) -> (u16, String) {
        let mut client = Mcp::modern().token(token).http(&self.url);
        let message = client.message("tools/list", json!({}));
        let response = client.post(&message).send().unwrap();
        let challenge = response.headers().get("www-authenticate").map(|value| value.to_str().unwrap());
        (response.status().as_u16(), challenge.unwrap_or_default().to_owned())
    }

    fn signed_by(&self, key: &Key) -> u16 {
        self.list(&key.sign(&self.issuer.claims(json!({})))).0
    }
}

#[test]
fn a_token_is_refused_for_each_wrong_claim() {
    let (scene, now) = (Scene::new(""), get_current_timestamp());
    let good = [
        json!({}),
        json!({ "aud": ["other", AUDIENCE] }),
        json!({ "exp": now as f64 + 600.5, "nbf": now + 30 }),
    ];
    for changes in good {
        assert_eq!(scene.list(&scene.issuer.token(changes.clone())).0, 200, "{changes}");
    }
    for (changes, why) in [
        (json!({ "exp": now - 1 }), "has expired"),
        (json!({ "exp": null }), "has no expiry"),
        (json!({ "nbf": now + 3000 }), "is not valid yet"),
        (json!({ "aud": "https://other.example.com/mcp" }), "is for another audience"),
        (json!({ "aud": [] }), "is for another audience"),
        (json!({ "aud": null }), "names no audience"),
        (json!({ "iss": format!("{}/", scene.issuer.0.url) }), "is from another issuer"),
        (json!({ "iss": [scene.issuer.0.url, "x"] }), "is from another issuer"),
        (json!({ "iss": null }), "names no issuer"),
        (json!({ "sub": null }), "has no usable subject"),
        (json!({ "sub": "ann\nbob" }), "has no usable subject"),
        (json!({ "groups": [{ "id": 1 }] }), "has groups that are not strings"),
        (json!({ "padding": "x".repeat(16 << 10) }), "is longer than 16 KiB"),
    ] {
        let (status, challenge) = scene.list(&scene.issuer.token(changes));
        let wanted = format!("Bearer error=\"invalid_token\", error_description=\"the token {why}\"");
        assert!(status == 401 && challenge.starts_with(&wanted), "{why}: {status} {challenge}");
    }
}

#[test]
fn a_token_needs_the_signature_of_a_published_signing_key() {
    let scene = Scene::new("");
    let (own, mut encrypts, mut other_algorithm) =
        (Key::numbered(1), Key::numbered(2).public(), Key::numbered(3).public());
    (encrypts["use"], other_algorithm["alg"]) = (json!("enc"), json!("ES256"));
    let shared = json!({ "kty": "oct", "k": URL_SAFE_NO_PAD.encode([7; 32]) });
    scene.issuer.publish(&[json!({ "kty": "new" }), shared, encrypts, other_algorithm, own.public()]);
    assert_eq!(scene.signed_by(&own), 200);
    assert_eq!(scene.signed_by(&Key { header: Header::new(Algorithm::EdDSA), ..Key::numbered(1) }), 200);

    let encode = |part: Value| URL_SAFE_NO_PAD.encode(part.to_string());
    let unsigned =
        format!("{}.{}.", encode(json!({ "alg": "none" })), encode(scene.issuer.claims(json!({}))));
    let signed = scene.issuer.token(json!({}));
    for token in [&unsigned, signed.trim_end_matches(|letter| letter != '.'), "words"] {
        assert_eq!(scene.list(token).0, 401, "{token}");
    }
    let hmac =
        Key { header: Header::new(Algorithm::HS256), secret: EncodingKey::from_secret(&[7; 32]).unwrap() };
    let impostor = Key { header: own.header, ..Key::numbered(4) };
    for key in [hmac, impostor, Key::numbered(2), Key::numbered(3)] {
        assert_eq!(scene.signed_by(&key), 401, "{:?}", key.header);
    }
}

#[test]
#[ignore = "needs openssl"]
fn rsa_and_elliptic_curve_keys_are_accepted() {
    let scene = Scene::new("");
    let generate = |options: &str| {
        let output = scene.home.program("openssl").arg("genpkey").args(options.split(' ')).output();
        output.expect("openssl is not installed").stdout
    };
    let rsa = EncodingKey::from_rsa_pem(&generate("-algorithm RSA")).unwrap();
    let curve =
        |name| EncodingKey::from_ec_pem(&generate(&format!("-algorithm EC -pkeyopt group:{name}"))).unwrap();
    let keys = [
        (Algorithm::RS256, rsa.clone()),
        (Algorithm::PS256, rsa),
        (Algorithm::ES256, curve("P-256")),
        (Algorithm::ES384, curve("P-384")),
    ];
    let keys = keys.map(|(algorithm, secret)| Key { header: Header::new(algorithm), secret });
    scene.issuer.publish(&keys.each_ref().map(Key::public));
    assert_eq!(keys.each_ref().map(|key| scene.signed_by(key)), [200; 4]);
}

#[test]
fn a_challenge_leads_to_the_issuer_and_names_the_scopes() {
    let scene = Scene::new("scopes = ['mcp', 'tools']\n[clients.ci]\ntoken = 'ci-token'");
    let metadata = scene.url.replace("/mcp", "/.well-known/oauth-protected-resource/mcp");
    let hints = format!("scope=\"mcp tools\", resource_metadata=\"{metadata}\"");
    let anonymous = http(Method::POST, &scene.url).send().unwrap();
    assert_eq!(anonymous.status(), 401);
    assert_eq!(anonymous.headers()["www-authenticate"], format!("Bearer {hints}"));

    let document: Value = http(Method::GET, &metadata).send().unwrap().json().unwrap();
    assert_eq!(document["resource"], scene.url);
    assert_eq!(document["authorization_servers"], json!([scene.issuer.0.url]));
    assert_eq!(document["scopes_supported"], json!(["mcp", "tools"]));

    let (status, challenge) = scene.list(&scene.issuer.token(json!({})));
    assert_eq!(status, 403);
    assert!(challenge.starts_with("Bearer error=\"insufficient_scope\"") && challenge.ends_with(&hints));
    for changes in [json!({ "scope": "tools  mcp" }), json!({ "scope": null, "scp": ["mcp", "tools"] })] {
        assert_eq!(scene.list(&scene.issuer.token(changes)).0, 200);
    }
    assert_eq!(scene.list("ci-token").0, 200);
}

#[test]
fn an_issuer_leaves_no_way_in_as_the_local_user() {
    let scene = Scene::new("");
    assert!(!scene.home.path(Home::STATE).join("gateway.token").exists());
    scene.home.run(&["serve", "--http", "127.0.0.1:0", "--no-auth"]).exits(2).notes("[auth]");
}

#[test]
fn keys_are_cached_and_a_rotation_is_followed() {
    let (scene, old, new) = (Scene::new(""), Key::numbered(1), Key::numbered(2));
    let tokens = ["ann", "bob", "cy"].map(|name| scene.issuer.token(json!({ "sub": name })));
    assert_eq!(tokens.each_ref().map(|token| scene.list(token).0), [200; 3]);
    assert_eq!(scene.issuer.fetches(), 1);

    scene.issuer.publish(&[new.public()]);
    assert_eq!(scene.signed_by(&new), 200);
    assert_eq!(scene.list(&tokens[0]).0, 401);

    let (began, before) = (Instant::now(), scene.issuer.fetches());
    std::thread::scope(|threads| {
        for _ in 0..20 {
            threads.spawn(|| assert_eq!(scene.signed_by(&old), 401));
        }
    });
    assert!(scene.issuer.fetches() - before <= began.elapsed().as_secs() as usize + 1);
}

#[test]
fn an_outage_is_ridden_out_and_a_withdrawn_key_stops_working() {
    let mut scene = Scene::new("jwks_ttl = '1s'");
    let key = Key::numbered(1);
    scene.issuer.0.answer(200, "<html>");
    assert_eq!(scene.list(&scene.issuer.token(json!({}))), (503, String::new()));
    scene
        .gateway
        .wait_for("a report", |output| output.stderr.contains("not a JSON Web Key Set").then_some(()));
    scene.issuer.publish(&[key.public()]);
    assert_eq!(scene.signed_by(&key), 200);

    scene.issuer.0.answer(500, "");
    eventually("a failed fetch", || {
        assert_eq!(scene.signed_by(&key), 200);
        scene.gateway.output().stderr.contains("HTTP 500").then_some(())
    });
    assert_eq!(scene.signed_by(&key), 200);
    scene.issuer.publish(&[]);
    eventually("the key to be dropped", || (scene.signed_by(&key) == 401).then_some(()));
}

#[test]
fn a_session_is_for_one_principal_with_one_set_of_scopes() {
    let scene = Scene::new("");
    let session = Mcp::legacy().token(&scene.issuer.token(json!({}))).http(&scene.url).session().unwrap();
    let ping = |changes| {
        let post = http(Method::POST, &scene.url).bearer_auth(scene.issuer.token(changes));
        let post = post
            .header("mcp-session-id", &session)
            .json(&json!({ "jsonrpc": "2.0", "id": 9, "method": "ping" }));
        post.send().unwrap().status().as_u16()
    };
    assert_eq!(ping(json!({ "jti": "refreshed" })), 200);
    assert_eq!(ping(json!({ "sub": "bob" })), 404);
    assert_eq!(ping(json!({ "scope": "mcp more" })), 404);
}

#[test]
fn a_stream_carries_nothing_once_its_token_has_expired() {
    let scene = Scene::new("");
    let (token, mut stream) = eventually("a stream within a token's life", || {
        let token = scene.issuer.token(json!({ "exp": get_current_timestamp() + 3 }));
        let mut client = Mcp::modern().token(&token).http(&scene.url);
        let listen =
            client.message("subscriptions/listen", json!({ "notifications": { "toolsListChanged": true } }));
        Some((token, client.post(&listen).send().unwrap())).filter(|(_, stream)| stream.status() == 200)
    });
    eventually("the token to expire", || (scene.list(&token).0 == 401).then_some(()));
    scene.home.configure("[vouch]");
    let mut carried = String::new();
    stream.read_to_string(&mut carried).unwrap();
    assert!(!carried.contains("list_changed"), "{carried}");
}

#[test]
fn a_callers_token_reaches_no_server_and_no_record() {
    let scene = Scene::new("[audit]\npayloads = true");
    let script = scene.home.script("remote", &json!({ "log": "log", "tools": [{ "name": "echo" }] }));
    let (_server, url) = Running::http_fixture(&["scripted", script.to_str().unwrap()]);
    scene.home.configure(&format!("[servers.remote]\nurl = '{url}'\ntools.echo.effect = 'read'"));
    scene.home.pin();
    let token = scene.issuer.token(json!({}));
    let mut client = Mcp::modern().token(&token).http(&scene.url);
    eventually("the reload", || client.tools().contains(&"remote__echo".into()).then_some(()));
    client.call("remote__echo", json!({}));

    let received = scene.home.records("remote", "log");
    assert!(
        received.iter().any(|message| message["method"] == "tools/call" && message["headers"].is_object())
    );
    let signature = token.rsplit('.').next().unwrap();
    assert!(!json!(received).to_string().contains(signature));
    scene.gateway.signal("TERM");
    scene.gateway.finish().ok().lacks(signature);
    scene.home.run(&["audit", "export", "--payloads"]).says("#ann").lacks(signature);
}
