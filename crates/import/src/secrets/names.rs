use std::collections::BTreeMap;

use secrecy::{ExposeSecret, SecretString};

use crate::text::{numbered, slug};

/// Secrets by name. A plan is given all that the store holds, so that it reuses an equal one and overwrites none.
pub type Secrets = BTreeMap<String, SecretString>;

/// Names one server's secrets `SERVER.LABEL`. A server's name has no dot, so whatever a client's file calls things,
/// it cannot come to refer to another server's secret. No stored secret is overwritten.
pub(crate) struct SecretNames<'a> {
    server: &'a str,
    stored: &'a Secrets,
    /// What has to be stored.
    pub(crate) new: Secrets,
    /// What the user has to supply: the client's name for each, by ours.
    pub(crate) missing: BTreeMap<String, String>,
}

impl<'a> SecretNames<'a> {
    pub(crate) fn new(server: &'a str, stored: &'a Secrets) -> Self {
        Self { server, stored, new: Secrets::new(), missing: BTreeMap::new() }
    }

    /// The reference to write in place of a secret.
    pub(crate) fn reference(&mut self, label: &str, value: Option<&str>) -> String {
        let base = format!("{}.{}", self.server, slug(label, "secret").to_lowercase().replace('_', "-"));
        let name = numbered(&base, |name| match value {
            Some(value) => {
                let held = self.new.get(name).or(self.stored.get(name));
                !self.missing.contains_key(name) && held.is_none_or(|held| held.expose_secret() == value)
            }
            None => !self.new.contains_key(name) && self.missing.get(name).is_none_or(|id| id == label),
        });
        match value {
            _ if self.stored.contains_key(&name) => {}
            Some(value) => drop(self.new.insert(name.clone(), value.into())),
            None => drop(self.missing.insert(name.clone(), label.to_owned())),
        }
        format!("${{secret:{name}}}")
    }
}
