//! What the config's `${secret:…}` and `${file:…}` references stood for when they were read.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::{Path, PathBuf};

use hostward_rules::config::{ExpandError, Interpolated, Reference};
use hostward_store::Secrets;
use secrecy::{ExposeSecret, SecretString};

use crate::{Error, files};

pub(crate) struct Values(BTreeMap<Reference, Result<Option<SecretString>, String>>);

impl Values {
    /// A value that is missing or unreadable is an error only where it is used.
    pub(crate) fn read<'a>(home: &Path, of: impl Iterator<Item = &'a Interpolated>) -> Result<Self, Error> {
        let (file, stored) = (Secrets::open(home)?, OnceCell::new());
        let read = |reference: &Reference| {
            let value = match reference {
                Reference::Env(_) => return None,
                Reference::Secret(name) => {
                    let all = stored.get_or_init(|| file.all()).as_ref();
                    all.map(|all| all.get(name).cloned()).map_err(ToString::to_string)
                }
                Reference::File(path) => {
                    files::read(path).map(|text| text.map(Into::into)).map_err(|error| error.to_string())
                }
            };
            Some((reference.clone(), value))
        };
        Ok(Self(of.flat_map(Interpolated::references).filter_map(read).collect()))
    }

    pub(crate) fn secrets(&self) -> impl Iterator<Item = &str> {
        self.0.values().flatten().flatten().map(ExposeSecret::expose_secret)
    }

    pub(crate) fn expand(&self, value: &Interpolated) -> Result<String, ExpandError> {
        value.expand(&|reference| self.look_up(reference))
    }

    pub(crate) fn look_up(&self, reference: &Reference) -> Result<Option<String>, String> {
        if let Reference::Env(name) = reference {
            return Ok(env::var(name).ok());
        }
        let found = self.0.get(reference).cloned().unwrap_or(Ok(None))?;
        Ok(found.map(|value| value.expose_secret().to_owned()))
    }
}

/// The files that `${file:…}` names in these values.
pub(crate) fn files<'a>(of: impl Iterator<Item = &'a Interpolated>) -> Vec<PathBuf> {
    let path =
        |reference: &Reference| if let Reference::File(path) = reference { Some(path.clone()) } else { None };
    of.flat_map(Interpolated::references).filter_map(path).collect::<BTreeSet<_>>().into_iter().collect()
}
