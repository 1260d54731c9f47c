//! The lines of the config that give up a protection, and the edit that ends each.

use toml_edit::{Item, Key, TableLike, Value};

use super::ConfigFile;
use crate::Error;
use crate::document::toml;

/// One setting, or one entry of a list, that gives up a protection.
#[derive(Debug, Clone)]
pub struct Waiver {
    /// What it gives up.
    pub kind: WaiverKind,
    /// The keys that lead to it.
    pub keys: Vec<String>,
    /// Its value, or its entry in the list.
    value: Value,
}

/// The ways in which the config gives up a protection.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum WaiverKind {
    /// `mode = "observe"`.
    Observe,
    /// `access = "allow"`.
    Allow,
    /// `dangerous_unpinned = true`.
    Unpinned,
    /// `sandbox.enabled = false`.
    Unconfined,
    /// `trust = "trusted"`.
    TrustedServer,
    /// `trusted = true` on a pattern under `keep`.
    TrustedField,
    /// A client's `contexts = "declared"`.
    DeclaredContexts,
    /// An entry of `trusted_projects`.
    TrustedProject,
    /// An entry under `[vouch]`.
    Vouched,
}

impl WaiverKind {
    fn of(keys: &[&str], value: &Value) -> Option<Self> {
        Some(match (keys, value.as_str(), value.as_bool()) {
            (["mode"], Some("observe"), _) => Self::Observe,
            (
                ["servers", _, "access"] | ["servers", _, "tools" | "resources" | "prompts", _, "access"],
                Some("allow"),
                _,
            ) => Self::Allow,
            (["servers", _, "dangerous_unpinned"], _, Some(true)) => Self::Unpinned,
            (["servers", _, "sandbox", "enabled"], _, Some(false)) => Self::Unconfined,
            (["servers", _, "trust"], Some("trusted"), _) => Self::TrustedServer,
            (["servers", _, _, _, "keep", _, "trusted"], _, Some(true)) => Self::TrustedField,
            (["clients", _, "contexts"], Some("declared"), _) => Self::DeclaredContexts,
            (["trusted_projects"], Some(_), _) => Self::TrustedProject,
            (["vouch", _], Some(_), _) => Self::Vouched,
            _ => return None,
        })
    }

    /// What takes its place. A removed `access` could bring back a wider one, so the default is written out.
    fn default(self) -> Option<Value> {
        Some(match self {
            Self::Observe => "enforce".into(),
            Self::Allow => "auto".into(),
            Self::Unpinned | Self::TrustedField => false.into(),
            Self::Unconfined => true.into(),
            Self::TrustedServer => "untrusted".into(),
            Self::DeclaredContexts => "tainted".into(),
            Self::TrustedProject | Self::Vouched => return None,
        })
    }
}

impl Waiver {
    /// It as one line of TOML, which also identifies it.
    pub fn line(&self) -> String {
        let keys: Vec<_> = self.keys.iter().map(|key| Key::new(key).to_string()).collect();
        let value =
            self.value.as_str().map_or_else(|| self.value.as_bool().unwrap_or_default().into(), Value::from);
        match self.kind.default() {
            Some(_) => format!("{} = {value}", keys.join(".")),
            None => format!("{} = [{value}]", keys.join(".")),
        }
    }
}

impl ConfigFile {
    /// Every waiver, the widest kinds first.
    pub fn waivers(&self) -> Vec<Waiver> {
        let mut found = Vec::new();
        collect(self.document.as_table(), &mut Vec::new(), &mut found);
        found.sort_by_key(|waiver| waiver.kind);
        found
    }

    /// Ends the waiver with this [`line`](Waiver::line).
    pub fn revoke(&mut self, line: &str) -> Result<(), Error> {
        let gone = self.uneditable("it no longer has that setting");
        let waiver = self.waivers().into_iter().find(|waiver| waiver.line() == line);
        let revoked = waiver.and_then(|Waiver { kind, keys, value }| {
            let (key, path) = keys.split_last()?;
            let table = toml::descend(&mut self.document, path)?;
            match (kind.default(), table.get_mut(key)?.as_array_mut()) {
                (Some(default), _) => toml::set(table, key, Item::Value(default)),
                (None, Some(list)) => list.retain(|entry| entry.as_str() != value.as_str()),
                (None, None) => drop(table.remove(key)),
            }
            Some(())
        });
        revoked.ok_or(gone)
    }
}

fn collect<'a>(table: &'a dyn TableLike, keys: &mut Vec<&'a str>, found: &mut Vec<Waiver>) {
    for (key, item) in table.iter() {
        keys.push(key);
        if let Some(table) = item.as_table_like() {
            collect(table, keys, found);
        }
        for value in item.as_array().into_iter().flatten().chain(item.as_value()) {
            let keys_of = || keys.iter().map(|key| (*key).to_owned()).collect();
            found.extend(WaiverKind::of(keys, value).map(|kind| Waiver {
                kind,
                keys: keys_of(),
                value: value.clone(),
            }));
        }
        keys.pop();
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn each_kind_is_found_and_ended_and_the_rest_is_kept() {
        let text = "version = 1\nmode = 'observe' # for now\ntrusted_projects = ['/a']\n\
            clients.ci = { token = 't', contexts = 'declared' }\n\
            vouch.party = ['a@a.example', 'b@a.example']\n\
            [servers.one]\ncommand = 'x'\nenv.access = 'allow'\naccess = 'allow'\ntrust = 'trusted'\n\
            sandbox = { enabled = false }\ndangerous_unpinned = true\nprompts.p.access = 'allow'\n\
            [servers.one.tools.'a.*']\naccess = 'allow'\nkeep.'$.id' = { pattern = '[a-z]{3}', trusted = true }\n";
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("hostward.toml");
        fs::write(&path, text).unwrap();
        let mut config = ConfigFile::open(&path, None).unwrap();
        let lines: Vec<_> = config.waivers().iter().map(Waiver::line).collect();
        assert_eq!(lines.len(), 12, "{lines:#?}");
        assert!(lines.contains(&r#"servers.one.tools."a.*".access = "allow""#.to_owned()), "{lines:#?}");
        for (ended, line) in (1..).zip(&lines) {
            config.revoke(line).unwrap();
            assert!(config.revoke(line).is_err());
            assert_eq!(config.waivers().len(), lines.len() - ended);
        }
        config.save().unwrap();
        let saved = fs::read_to_string(&path).unwrap();
        assert!(
            saved.contains("mode = \"enforce\" # for now") && saved.contains("env.access = 'allow'"),
            "{saved}"
        );
    }
}
