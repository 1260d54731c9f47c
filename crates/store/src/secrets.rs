use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use secrecy::{ExposeSecret, SecretString};

use crate::sql::json;
use crate::{Error, Keys, Result, files};

const FILE: &str = "secrets";
const WHAT: &str = "secrets file";

/// Named secrets, in one encrypted file of the state folder. Every method blocks on that file.
#[derive(Clone, Debug)]
pub struct Secrets {
    folder: PathBuf,
    keys: Keys,
}

impl Secrets {
    /// The file that holds the secrets of a state folder.
    pub fn path(folder: &Path) -> PathBuf {
        folder.join(FILE)
    }

    /// The secrets of a state folder.
    pub fn open(folder: &Path) -> Result<Self> {
        Ok(Self { folder: folder.to_owned(), keys: Keys::load(folder)? })
    }

    /// A secret's value, if it is set.
    pub fn get(&self, name: &str) -> Result<Option<SecretString>> {
        Ok(self.read()?.remove(name).map(SecretString::from))
    }

    /// Every secret, by its name.
    pub fn all(&self) -> Result<BTreeMap<String, SecretString>> {
        Ok(self.read()?.into_iter().map(|(name, value)| (name, value.into())).collect())
    }

    /// The names that are set, sorted.
    pub fn list(&self) -> Result<Vec<String>> {
        Ok(self.read()?.into_keys().collect())
    }

    /// Sets a secret, replacing any earlier value.
    pub fn set(&self, name: &str, value: &SecretString) -> Result<()> {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
        if !(1..=128).contains(&name.len()) || !name.bytes().all(allowed) {
            return Err(Error::SecretName(name.to_owned()));
        }
        self.change(|all| drop(all.insert(name.to_owned(), value.expose_secret().to_owned())))
    }

    /// Removes a secret, and says whether it was set.
    pub fn remove(&self, name: &str) -> Result<bool> {
        self.change(|all| all.remove(name).is_some())
    }

    fn read(&self) -> Result<BTreeMap<String, String>> {
        let Some(text) = files::read(&self.folder.join(FILE))? else { return Ok(BTreeMap::new()) };
        let [fingerprint, sealed] = files::versioned(&text, "hostward-secrets", WHAT)?[..] else {
            return Err(Error::Damaged(WHAT));
        };
        self.keys.recognize(WHAT, fingerprint)?;
        let plain = self.keys.at_rest.open(WHAT, &[], sealed);
        plain.and_then(|plain| serde_json::from_slice(&plain).ok()).ok_or(Error::Damaged(WHAT))
    }

    fn change<T>(&self, edit: impl FnOnce(&mut BTreeMap<String, String>) -> T) -> Result<T> {
        let _lock = files::lock(&self.folder.join("secrets.lock"))?;
        let mut all = self.read()?;
        let answer = edit(&mut all);
        let sealed = self.keys.at_rest.seal(WHAT, &[], json(&all)?.as_bytes());
        let text = format!("hostward-secrets 1 {}\n{sealed}\n", self.keys.fingerprint());
        files::replace(&self.folder, FILE, &text)?;
        Ok(answer)
    }
}
