//! What a server's `WWW-Authenticate` header asks for (RFC 9110 section 11.6.1, RFC 6750 section 3).

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// Bound what a server can add, challenge by challenge, to a record and to a login's URL.
const MAX_SCOPES: usize = 64;
const MAX_SCOPE_BYTES: usize = 200;

/// The parameters of a `Bearer` challenge.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Wanted {
    pub(super) resource_metadata: Option<String>,
    pub(super) scopes: Scopes,
}

#[derive(Debug, Default)]
pub(super) struct Bearer {
    pub(super) wanted: Wanted,
    pub(super) insufficient_scope: bool,
}

impl Bearer {
    pub(super) fn parse(header: &str) -> Self {
        let (mut bearer, mut scheme) = (Self::default(), String::new());
        for (words, value) in parameters(header) {
            let mut words: Vec<_> = words.split_whitespace().map(str::to_ascii_lowercase).collect();
            let name = value.as_ref().and_then(|_| words.pop());
            scheme = words.into_iter().next().unwrap_or(scheme);
            match (scheme.as_str(), name.as_deref(), value) {
                ("bearer", Some("resource_metadata"), url) => bearer.wanted.resource_metadata = url,
                ("bearer", Some("scope"), Some(scopes)) => bearer.wanted.scopes.add(scopes.split(' ')),
                ("bearer", Some("error"), Some(error)) => {
                    bearer.insufficient_scope = error == "insufficient_scope"
                }
                _ => {}
            }
        }
        bearer
    }
}

/// Each item between commas: what stands before its `=`, and its value without quotes.
fn parameters(header: &str) -> Vec<(String, Option<String>)> {
    let mut items = Vec::new();
    let (mut words, mut value, mut quoted) = (String::new(), None::<String>, false);
    let mut chars = header.chars().chain([',']);
    while let Some(char) = chars.next() {
        match (char, &mut value) {
            (',', _) if !quoted => items.push((std::mem::take(&mut words), value.take())),
            ('=', None) => value = Some(String::new()),
            (_, None) => words.push(char),
            ('"', Some(_)) => quoted = !quoted,
            ('\\', Some(value)) if quoted => value.extend(chars.next()),
            (_, Some(value)) if quoted || !value.is_empty() || !char.is_whitespace() => value.push(char),
            (_, Some(_)) => {}
        }
    }
    items
}

/// A bounded set of well-formed scopes (RFC 6749 section 3.3), which are safe to print.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Scopes(BTreeSet<String>);

impl Scopes {
    pub(super) fn of(scopes: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut set = Self::default();
        set.add(scopes);
        set
    }

    pub(super) fn add(&mut self, scopes: impl IntoIterator<Item = impl AsRef<str>>) {
        for scope in scopes {
            let scope = scope.as_ref();
            let is_scope = (1..=MAX_SCOPE_BYTES).contains(&scope.len())
                && scope.bytes().all(|byte| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\'));
            if is_scope && self.0.len() < MAX_SCOPES {
                self.0.insert(scope.to_owned());
            }
        }
    }

    pub(super) fn covers(&self, other: &Self) -> bool {
        self.0.is_superset(&other.0)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &String> {
        self.0.iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_bearer_challenge_is_read() {
        let bearer = Bearer::parse(concat!(
            r#"Negotiate YWJj==, Basic realm="a, scope=\"x\"", scope=basic, bearer Scope = "b a", "#,
            r#"error=insufficient_scope,resource_metadata="https://a.example/m?x=1,2", DPoP scope="proof""#,
        ));
        assert_eq!(bearer.wanted.scopes, Scopes::of(["a", "b"]));
        assert_eq!(bearer.wanted.resource_metadata.as_deref(), Some("https://a.example/m?x=1,2"));
        assert!(bearer.insufficient_scope);
    }

    #[test]
    fn a_header_without_parameters_wants_nothing() {
        for header in ["", "Bearer", "=,=\"", "Bearer scope=\"unclosed", "scope=a"] {
            assert_eq!(Bearer::parse(header).wanted, Wanted::default(), "{header}");
        }
    }

    #[test]
    fn scopes_are_well_formed_and_bounded() {
        assert!(Scopes::of(["", "a\u{1b}[2J", "a\"b", "é", &"x".repeat(201)]).is_empty());
        assert_eq!(Scopes::of((0..1000).map(|n| n.to_string())).iter().count(), MAX_SCOPES);
    }
}
