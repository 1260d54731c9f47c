//! An authorization server's keys and tokens.

use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp};
use serde_json::{Value, json};

use crate::support::Stub;

pub(super) const AUDIENCE: &str = "https://mcp.example.com/mcp";
/// What precedes an Ed25519 seed in PKCS #8, by RFC 8410.
const ED25519: [u8; 16] = [0x30, 0x2e, 2, 1, 0, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 4, 0x22, 4, 0x20];

pub(super) struct Key {
    pub(super) header: Header,
    pub(super) secret: EncodingKey,
}

impl Key {
    pub(super) fn numbered(seed: u8) -> Self {
        let header = Header { kid: Some(format!("key-{seed}")), ..Header::new(Algorithm::EdDSA) };
        Self { header, secret: EncodingKey::from_ed_der(&[&ED25519[..], &[seed; 32]].concat()) }
    }

    pub(super) fn public(&self) -> Value {
        let mut public = json!(Jwk::from_encoding_key(&self.secret, self.header.alg).unwrap());
        public["kid"] = json!(self.header.kid);
        public
    }

    pub(super) fn sign(&self, claims: &Value) -> String {
        jsonwebtoken::encode(&self.header, claims, &self.secret).unwrap()
    }
}

/// It begins with key 1.
pub(super) struct Issuer(pub(super) Stub);

impl Issuer {
    pub(super) fn start() -> Self {
        let issuer = Self(Stub::start());
        issuer.publish(&[Key::numbered(1).public()]);
        issuer
    }

    pub(super) fn publish(&self, keys: &[Value]) {
        self.0.answer(200, json!({ "keys": keys }));
    }

    pub(super) fn fetches(&self) -> usize {
        self.0.requests.lock().len()
    }

    /// The `[auth]` table, to which more keys can be appended.
    pub(super) fn config(&self) -> String {
        format!("[auth]\nissuer = '{0}'\naudience = '{AUDIENCE}'\njwks_url = '{0}/keys?set=1'\n", self.0.url)
    }

    /// A good token's claims, with `changes`. A null removes a claim.
    pub(super) fn claims(&self, changes: Value) -> Value {
        let expires = get_current_timestamp() + 3600;
        let mut claims =
            json!({ "iss": self.0.url, "aud": AUDIENCE, "sub": "ann", "exp": expires, "scope": "mcp" });
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        claims
    }

    pub(super) fn token(&self, changes: Value) -> String {
        Key::numbered(1).sign(&self.claims(changes))
    }
}
