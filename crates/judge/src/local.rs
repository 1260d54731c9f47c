//! The rule `in-project`: when a `local` tool may run without a question.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use hostward_content::TargetKind;
use hostward_rules::config::{Launch, ToolRule};
use hostward_rules::targets::Target;
use serde::{Deserialize, Serialize};

use crate::tool::ToolCall;
use crate::{Protection, Reason, Scope};

/// The only hooks that staging files or making a branch runs.
const BOOKKEEPING_HOOKS: [&str; 2] = ["post-index-change", "reference-transaction"];

/// What the host found on disk for one write.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Footprint {
    /// The project's real path.
    pub project: Option<PathBuf>,
    /// Where each `object` target leads, by the target's text.
    pub places: BTreeMap<String, Place>,
    /// Whether the sandbox writes nothing but the project and its own home.
    pub writes_only_project: bool,
    /// Whether the sandbox cannot change the project's git hooks and config.
    pub keeps_git: bool,
    /// The names of the git hooks in the repositories that it names.
    pub hooks: Vec<String>,
    /// Whether it is a checkout of anything but a branch at the present commit or at a main branch's.
    pub switches_elsewhere: bool,
}

/// What one `object` target names.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// Its real path. `None` if servers could take the text for different files.
    pub path: Option<PathBuf>,
    /// Set if it, or anything in it before or after the call, is protected.
    pub protection: Option<Protection>,
    /// Set if it cannot be copied for `undo`.
    pub uncopied: Option<Uncopied>,
}

/// Why a file or folder cannot be copied.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Uncopied {
    /// It is or holds a symbolic link.
    Link,
    /// It is or holds a file that has another name, which may be anywhere.
    HardLink,
    /// It is or holds something that is no plain, readable file.
    Unreadable,
    /// It passes the limit for one edit.
    TooLarge,
    /// The copies have reached `undo.max_size`.
    Full,
}

/// The condition of `in-project` that a call does not meet. Each `String` is an argument's name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unmet {
    /// There is no project.
    NoProject,
    /// The server is remote, or its sandbox is off.
    Unsandboxed,
    /// The sandbox lists hosts.
    ListedHosts,
    /// It is not certain which file is meant.
    Unclear(String),
    /// The file is outside the project.
    Outside(String),
    /// The repository is not the project's own.
    OtherRepository(String),
    /// The file is protected.
    Protected(String, Protection),
    /// The file cannot be copied.
    Uncopied(String, Uncopied),
    /// The call does not name what it changes, and the sandbox writes outside the project.
    WritesElsewhere,
    /// The call does not name what it changes, and git's hooks and config cannot be kept read-only.
    GitExposed,
    /// The call could run one of the repository's hooks.
    Hooks,
    /// The call is a checkout that could replace protected files.
    Checkout,
}

impl ToolCall<'_> {
    /// Why a `local` call in a tainted context may run, or else why a person must be asked.
    pub(crate) fn in_project(&self) -> Result<Reason, Reason> {
        let project = self.check_local().map_err(Reason::NotLocal)?;
        let mut others = self.targets().iter().filter(|target| target.kind != TargetKind::Object);
        if let Some(target) = others.find(|target| !self.origin(target).vouches()) {
            return Err(Reason::UnvouchedTarget(target.clone()));
        }
        if self.lacks_a_target() {
            return Err(Reason::NoTarget);
        }
        // It could be one more path, or code.
        if let Some(name) = self.stray_argument() {
            return Err(Reason::StrayArgument(name.to_owned()));
        }
        // In a file a link is text. Typed into a site that others read, it is posted.
        if self.server_grants().any(|it| matches!(&it.scope, Scope::Host(open) if open.host != "localhost")) {
            self.check_links(self.links())?;
        }
        let (facts, agreed) = (self.case.facts, Scope::Local(project.to_owned()));
        let grant = facts.grants.iter().find(|grant| facts.now < grant.expires && grant.scope == agreed);
        grant.map(|it| Reason::InProject { id: it.id.clone(), by: it.by.clone() }).ok_or(Reason::FirstLocal)
    }

    /// The first `object` target that is, holds or may lead to a protected path.
    pub(crate) fn protected_target(&self) -> Option<&Target> {
        self.objects().filter(|target| !self.rule.names_a_repository(&target.argument)).find(|target| {
            match self.case.facts.local.as_ref().and_then(|found| found.places.get(&target.value)) {
                Some(place) => place.protection.is_some() || place.path.is_none() && self.rule.is_local(),
                None => Protection::by_name(Path::new(&target.value)).is_some(),
            }
        })
    }

    /// Whether a person may have opened a host to its server. One that another conversation remembers is open too.
    pub(crate) fn has_open_hosts(&self) -> bool {
        matches!(&self.case.server.launch, Launch::Command(command) if command.sandbox.ask_hosts)
    }

    fn objects(&self) -> impl Iterator<Item = &Target> {
        self.targets().iter().filter(|target| target.kind == TargetKind::Object)
    }

    /// The project, if the call stays in it. What is wrong with a file comes first, as it says most to a person.
    fn check_local(&self) -> Result<&Path, Unmet> {
        let Launch::Command(command) = &self.case.server.launch else { return Err(Unmet::Unsandboxed) };
        let found = self.case.facts.local.as_deref().ok_or(Unmet::NoProject)?;
        let project = found.project.as_deref().ok_or(Unmet::NoProject)?;
        for Target { argument, value, .. } in self.objects() {
            let (name, place) = (argument.clone(), found.places.get(value));
            let Some(Place { path: Some(path), protection, uncopied }) = place else {
                return Err(Unmet::Unclear(name));
            };
            return Err(match (protection, uncopied) {
                _ if !path.starts_with(project) => Unmet::Outside(name),
                _ if self.rule.names_a_repository(argument) && path == project => continue,
                _ if self.rule.names_a_repository(argument) => Unmet::OtherRepository(name),
                (Some(why), _) => Unmet::Protected(name, *why),
                (None, Some(why)) => Unmet::Uncopied(name, *why),
                (None, None) => continue,
            });
        }
        self.check_repository()?;
        let is_unnamed = self.rule.relies_on_sandbox();
        let failed = [
            (!command.sandbox.enabled, Unmet::Unsandboxed),
            (!command.sandbox.hosts.is_empty(), Unmet::ListedHosts),
            (is_unnamed && !found.writes_only_project, Unmet::WritesElsewhere),
            (is_unnamed && !found.keeps_git, Unmet::GitExposed),
        ];
        failed.into_iter().find(|(fails, _)| *fails).map_or(Ok(project), |(_, unmet)| Err(unmet))
    }

    /// What git would do that the call does not show, and that no remembered answer could therefore have allowed.
    pub(crate) fn check_repository(&self) -> Result<(), Unmet> {
        match self.case.facts.local.as_deref() {
            Some(found) if found.switches_elsewhere => Err(Unmet::Checkout),
            Some(found) if found.hooks.iter().any(|hook| self.could_run(hook)) => Err(Unmet::Hooks),
            _ => Ok(()),
        }
    }

    /// A hook is the user's, but the tests or scripts that it runs may have been edited unasked.
    fn could_run(&self, hook: &str) -> bool {
        let is_run = match self.rule.name.as_str() {
            _ if BOOKKEEPING_HOOKS.contains(&hook) => true,
            "git_add" | "git_create_branch" | "git_reset" => false,
            "git_checkout" => hook == "post-checkout",
            // Without hosts there is nowhere to push to.
            _ => hook != "pre-push" || !self.rule.is_local(),
        };
        is_run && self.objects().any(|target| self.rule.names_a_repository(&target.argument))
    }
}

impl Unmet {
    /// The change to the config that would meet it, if one can.
    pub(crate) fn remedy(&self, rule: &ToolRule) -> Option<String> {
        let sandbox = |change| format!("[servers.{}.sandbox]\n# {change}", rule.server);
        Some(match self {
            Self::ListedHosts => sandbox("remove hosts, and set ask_hosts = true"),
            Self::WritesElsewhere => sandbox("leave only paths in ${project} under write"),
            Self::Uncopied(_, Uncopied::Full) => "[undo]\n# raise max_size".to_owned(),
            _ => return None,
        })
    }
}

impl fmt::Display for Unmet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoProject => f.write_str("no project is open (`hostward check` says why)"),
            Self::Unsandboxed => f.write_str("this server does not run in a sandbox"),
            Self::ListedHosts => f.write_str("this server has network access, so the call may change more than your project"),
            Self::Unclear(name) => write!(f, "it is not certain which file `{name}` means"),
            Self::Outside(name) => write!(f, "this file (`{name}`) is outside your project"),
            Self::OtherRepository(name) => write!(f, "this repository (`{name}`) is not your project's own"),
            Self::Protected(name, why) => write!(f, "`{name}` names a protected file, or a folder that holds one: {why}"),
            Self::Uncopied(name, why) => {
                let why = match why {
                    Uncopied::Link => "it is or holds a link",
                    Uncopied::HardLink => "it is or holds a file with a second name (a hard link)",
                    Uncopied::Unreadable => "it is or holds something that cannot be read as a plain file",
                    Uncopied::TooLarge => "it is too large",
                    Uncopied::Full => "the copies have reached `undo.max_size`",
                };
                write!(f, "this could not be undone, as `{name}` cannot be copied first: {why}")
            }
            Self::WritesElsewhere => {
                f.write_str("this call does not name what it changes, and its server can write outside your project")
            }
            Self::GitExposed => f.write_str(
                "this call does not name what it changes, and git's hooks and config cannot be kept read-only here",
            ),
            Self::Hooks => f.write_str("this can run the repository's git hooks, and they can run files that were edited"),
            Self::Checkout => f.write_str(
                "this is neither a new branch nor your main one, so switching can replace protected files",
            ),
        }
    }
}
