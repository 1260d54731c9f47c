//! Timed grants: one answer that stands for many calls.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hostward_content::{TargetKind, visible_line};
use serde::{Deserialize, Serialize};

use super::{Call, Situation, scalar};
use crate::config::Effect;
use crate::constraints::is_under;
use crate::targets::Target;

/// A person's leave to run one tool within one scope for a while.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Grant {
    /// The server's name in the config.
    pub server: String,
    /// The server's name for the tool.
    pub tool: String,
    /// Which of its calls are covered.
    pub scope: Scope,
    /// The first moment at which it covers nothing.
    pub expires: SystemTime,
}

impl Grant {
    pub(super) fn covers(&self, call: &Call<'_>, situation: &Situation<'_>) -> bool {
        situation.now < self.expires
            && self.server == call.rule.server.as_str()
            && self.tool == call.rule.name
            && self.scope.contains(call, situation)
    }
}

/// The calls that a grant covers. Any target outside the scope must be vouched for in its own right.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Calls whose `object` targets are paths in this folder.
    Folder(PathBuf),
    /// Calls that give an argument exactly this value, such as one repository.
    Argument {
        /// The argument's name.
        name: String,
        /// Its text, or a number's digits.
        value: String,
    },
}

impl Scope {
    /// The scopes to offer a person who is asked about `call`. Each contains it.
    pub fn offers(call: &Call<'_>, situation: &Situation<'_>) -> Vec<Self> {
        let targets = call.targets();
        let paths: Vec<_> = targets.iter().filter(|target| target.kind == TargetKind::Object).collect();
        let folder = paths.first().and_then(|first| {
            let shared = |folder: &&Path| paths.iter().all(|path| Path::new(&path.value).starts_with(folder));
            // Never the root, which would be no scope at all.
            Path::new(&first.value)
                .ancestors()
                .skip(1)
                .filter(|folder| folder.parent().is_some())
                .find(shared)
        });
        let rule = call.rule;
        let mut names: Vec<_> = rule.contract.targets.keys().map(String::as_str).collect();
        names.extend(rule.constraints.iter().map(|constraint| constraint.argument()));
        names.sort_unstable();
        names.dedup();
        let arguments = names.into_iter().filter_map(|name| {
            Some(Self::Argument {
                name: name.to_owned(),
                value: scalar(call.arguments.get(name)?)?.to_owned(),
            })
        });
        let scopes = folder.map(|folder| Self::Folder(folder.to_owned())).into_iter().chain(arguments);
        scopes.filter(|scope| scope.contains(call, situation)).collect()
    }

    /// Whether a grant with this scope would cover `call`.
    pub fn contains(&self, call: &Call<'_>, situation: &Situation<'_>) -> bool {
        let targets = call.targets();
        let within = |target: &Target| match self {
            Self::Folder(folder) => {
                target.kind == TargetKind::Object && is_under(&target.value, folder, situation.resolve)
            }
            Self::Argument { name, .. } => target.argument == *name,
        };
        let anchored = match self {
            Self::Folder(_) => targets.iter().any(within),
            Self::Argument { name, value } => call.arguments.get(name).and_then(scalar) == Some(value),
        };
        // On a send or a fetch, an undeclared argument could be one more addressee.
        let accounted_for =
            call.rule.contract.effect == Some(Effect::Commit) || call.stray_argument().is_none();
        anchored
            && accounted_for
            && !call.lacks_a_target(&targets)
            && targets.iter().all(|target| within(target) || situation.origin(call, target).vouches())
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&visible_line(&match self {
            Self::Folder(folder) => format!("under {}", folder.display()),
            Self::Argument { name, value } => format!("with {name} = {value}"),
        }))
    }
}
