//! Stands in for the engine in a build without Cedar, where a config that names a policy file is refused.

use std::path::{Path, PathBuf};

use hostward_rules::Catalog;
use serde_json::{Map, Value};

use crate::{Principal, Ruling, Subject};

/// A policy file. None can be loaded in this build.
#[derive(Debug)]
pub enum Policies {}

/// A policy file that this build cannot apply.
#[derive(Debug, thiserror::Error, miette::Diagnostic)]
#[error("{}: this program was built without Cedar policies; turn on the `cedar` feature of the hostward crate", .0.display())]
pub struct PolicyError(PathBuf);

impl Policies {
    /// Refuses the file at `path`.
    pub fn load(_: &str, path: &Path, _: &Catalog) -> Result<Self, PolicyError> {
        Err(PolicyError(path.to_owned()))
    }

    /// Cannot be called.
    pub fn judge(&self, _: &Principal<'_>, _: Subject<'_>, _: &Map<String, Value>, _: bool) -> Ruling {
        match *self {}
    }

    /// Cannot be called.
    pub fn could_use(&self, _: &Principal<'_>, _: Subject<'_>) -> bool {
        match *self {}
    }
}
