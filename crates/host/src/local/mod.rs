//! What the judge needs to know of the disk in order to let a `local` tool run: where its targets lead, whether they
//! are protected, and how far its sandbox reaches.

mod branch;
mod code;
pub(crate) mod disk;
pub(crate) mod git;
mod git_config;
mod place;
mod protect;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use hostward_content::TargetKind;
use hostward_judge::Footprint;
use hostward_rules::Arguments;
use hostward_rules::config::{Command, Launch, Server, ToolRule};
use hostward_rules::targets::Target;

pub(crate) use self::protect::Protected;
use crate::Snapshot;
use crate::files::resolve;
use crate::project::Site;

/// One write, with what only the host's other parts can tell about it.
pub(crate) struct Write<'a> {
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) server: &'a Server,
    pub(crate) rule: &'a ToolRule,
    pub(crate) arguments: &'a Arguments,
    /// Whether the running sandbox has git's hooks and config mounted read-only.
    pub(crate) mounts_git: bool,
    /// The bytes that are left for copies.
    pub(crate) room: usize,
}

impl Write<'_> {
    /// Reads the disk, so it blocks.
    pub(crate) fn footprint(&self) -> Footprint {
        let (snapshot, rule) = (self.snapshot, self.rule);
        let project = snapshot.project.folder().ok();
        let mut found = Footprint { project: project.map(Path::to_owned), ..Footprint::default() };
        let Some(command) = command(snapshot, self.server) else { return found };
        let base = project.filter(|project| resolves_against(snapshot, &command, project));
        let (mut files, mut repositories) = (BTreeSet::new(), BTreeSet::new());
        for name in
            rule.contract.targets.iter().filter(|(_, it)| it.kind == TargetKind::Object).map(|(name, _)| name)
        {
            let values = Target::all_in(name, TargetKind::Object, self.arguments.get(name));
            let list = if rule.names_a_repository(name) { &mut repositories } else { &mut files };
            list.extend(values.into_iter().map(|target| target.value));
        }
        for text in repositories {
            let place = place::of_repository(&text, base);
            let top = place.path.as_deref();
            found.hooks.extend(top.or(project).into_iter().flat_map(git::hooks));
            let branch = self.arguments.get("branch_name").and_then(|name| name.as_str());
            found.switches_elsewhere |= rule.name == "git_checkout"
                && !top.zip(branch).is_some_and(|(top, name)| branch::is_familiar(top, name));
            found.places.insert(text, place);
        }
        found.places.extend(place::of_files(snapshot, files, base, self.room));
        if let Some(project) = project.filter(|_| rule.relies_on_sandbox()) {
            let is_inside = |path: &PathBuf| resolve(path).is_some_and(|real| real.path.starts_with(project));
            found.writes_only_project = command.sandbox.write.iter().all(is_inside);
            found.keeps_git = !git::is_reached(project, &command.sandbox.write)
                || self.mounts_git && git::can_be_kept(project);
        }
        found
    }
}

/// The project, if `server` has a `local` tool that only its sandbox bounds, and could write git's hooks and config there.
pub(crate) fn guarded_repository(snapshot: &Snapshot, server: &Server) -> Option<PathBuf> {
    let project = snapshot.project.folder().ok()?;
    server.local_tools().find(ToolRule::relies_on_sandbox)?;
    let sandbox = command(snapshot, server)?.sandbox;
    (sandbox.enabled && git::is_reached(project, &sandbox.write)).then(|| project.to_owned())
}

/// The server's command with the project filled in.
fn command(snapshot: &Snapshot, server: &Server) -> Option<Command> {
    let Launch::Command(command) = &server.launch else { return None };
    Some(Site::of(snapshot, server).ok()?.map_or_else(|| command.clone(), |site| site.command))
}

/// Whether a relative path can mean nothing but one in the project. A server resolves it against its working folder,
/// the first folder among its arguments, or its first root.
fn resolves_against(snapshot: &Snapshot, command: &Command, project: &Path) -> bool {
    let Ok(expanded) = command.expand(&|reference| snapshot.look_up(reference)) else { return false };
    let words =
        expanded.args.iter().chain(expanded.env.values()).flat_map(|word| word.split(['=', ',', ':']));
    let named = words.filter(|word| !word.is_empty()).filter_map(|word| match word.strip_prefix("~/") {
        Some(rest) => Some(std::env::home_dir()?.join(rest)),
        None if Path::new(word).is_absolute() => Some(word.into()),
        None => Some(expanded.cwd.as_ref()?.join(word)),
    });
    let writable: Vec<_> = command.sandbox.write.iter().flat_map(fs::canonicalize).collect();
    // Against a folder that it cannot write, a relative path changes nothing.
    let matters = |folder: &PathBuf| {
        folder.is_dir() && writable.iter().any(|grant| folder.starts_with(grant) || grant.starts_with(folder))
    };
    let first = named.flat_map(fs::canonicalize).find(matters);
    let bases: Vec<_> = expanded.cwd.iter().flat_map(fs::canonicalize).filter(matters).chain(first).collect();
    (!bases.is_empty() || writable == [project]) && bases.iter().all(|base| base == project)
}
