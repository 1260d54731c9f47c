//! Putting an editor's own fetch, edits and commands before the judge, as tools of a server that stands for the editor.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use hostward_hooks::{Act, Decision, ToolUse};
use hostward_judge::{
    Action, Context, EditorStep, Fact, Facts, Footprint, Kind, Place, Policy, Protection, Reason, Rules,
    Subject, Verdict, judge,
};
use hostward_rules::Config;
use hostward_store::{Payloads, Record, Status};
use hostward_wire::json::Object;
use serde_json::{Value, json};

use super::ask::Asked;
use super::{Visit, words};
use crate::audit::note_verdict;
use crate::{Error, Options, Principal, ProjectSource, Snapshot, details, files};

const SERVER: &str = "editor";
/// Nothing is ever sent to it.
const CONTRACTS: &str = r#"version = 1
[servers.editor]
url = "https://editor.invalid"
tools.fetch = { effect = "fetch", targets.url = "url" }
tools.edit = { effect = "commit", targets.paths = "object" }
tools.command = { effect = "commit" }
"#;

impl Visit<'_> {
    /// Judges the call if it is one of the editor's ways out, and notes the verdict in `record`.
    pub(super) async fn decide(
        &self,
        tool: &ToolUse,
        record: &mut Record,
    ) -> Result<Option<Decision>, Error> {
        // The detail is for the person, and names a file.
        let (snapshot, facts, detail) = match &tool.act {
            Act::Fetch(url) => self.fetch(url).await?,
            Act::Edit(paths) => self.edit(paths)?,
            Act::Command { escapes } => match self.hook.unconfined(&self.event.project, *escapes) {
                Some(why) => {
                    let facts = self.facts("command", Action::Editor(EditorStep::Unconfined), Object::new());
                    (self.snapshot(None)?, facts, why)
                }
                None => return Ok(None),
            },
            Act::Mcp | Act::Other => return Ok(None),
        };
        let rules = rules(&snapshot);
        let verdict = judge(&rules, &facts);
        note_verdict(record, &verdict);
        record.details = snapshot.config.servers.get(SERVER).and_then(|editor| {
            details::of_call(&editor.tool(&facts.subject.name), &facts.arguments, rules.masker)
        });
        let arguments = || snapshot.strong_masker().mask(&tool.input.to_string()).into_owned();
        if snapshot.config.audit.payloads {
            record.payloads =
                Some(Box::new(Payloads { arguments: Some(arguments()), ..Payloads::default() }));
        }
        match verdict {
            Verdict::Allow(_) => Ok(None),
            Verdict::Deny(reason) => {
                record.status = Status::Denied;
                Ok(Some(Decision::Deny(format!("Hostward refused this. {reason}"))))
            }
            Verdict::Ask(reason) => {
                let targets = rules.targets(&facts);
                let why = match &reason {
                    Reason::UnvouchedTarget(host) if host.can_be_listed() => {
                        format!(
                            "{}. To be asked no more, add \"{}\" to `url` under [vouch]",
                            reason.why(),
                            host.value
                        )
                    }
                    _ if detail.is_empty() => reason.why(),
                    _ => format!("{}: {detail}", reason.why()),
                };
                self.ask(
                    &snapshot,
                    tool,
                    Asked { rule: reason.id(), why, targets, arguments: arguments() },
                    record,
                )
                .await
            }
        }
    }

    async fn fetch(&self, url: &Value) -> Result<(Snapshot, Facts, String), Error> {
        let snapshot = self.snapshot(None)?;
        // No other fact could spare a question, and a long conversation has thousands.
        let marks = self.store.conversation_secrets(&self.key).await?.into_iter().map(Fact::Secret);
        let mut context = Context::clean();
        marks.chain([Fact::Tainted]).for_each(|fact| context.learn(fact));
        let facts = self.facts("fetch", Action::Call, Object::from_iter([("url".to_owned(), url.clone())]));
        let mut facts = Facts { context: Arc::new(context), ..facts };
        let unvouched = words::unvouched(&rules(&snapshot), &facts);
        words::confirm(&self.store, &self.key, unvouched, &mut facts.context).await?;
        Ok((snapshot, facts, String::new()))
    }

    fn edit(&self, paths: &[PathBuf]) -> Result<(Snapshot, Facts, String), Error> {
        let setup = &self.hook.setup;
        let paths: Vec<_> = paths.iter().map(|path| self.absolute(path)).collect();
        let workspace = paths.first().and_then(|path| setup.editor.workspace_of(setup, path));
        let workspace =
            workspace.filter(|folder| !folder.components().any(|part| part == Component::ParentDir));
        let snapshot = self.snapshot(workspace.as_deref())?;
        // Its settings and transcripts decide what is believed here, wherever the user keeps them.
        let own =
            setup.settings_files(std::env::home_dir().as_deref()).into_iter().chain([setup.folder.clone()]);
        let own: Vec<_> =
            own.flat_map(|path| [files::resolve(&path).map(|real| real.path), Some(path)]).collect();
        let is_the_editors = |path: &Path| {
            let real = files::resolve(path).map_or(path.to_owned(), |real| real.path);
            own.iter().flatten().any(|own| real.starts_with(own))
                && !snapshot.project.folder().is_ok_and(|it| workspace.is_some() && real.starts_with(it))
        };
        let (mut footprint, mut detail) = (Footprint::default(), String::new());
        for path in &paths {
            let protection = snapshot.protection(path).or(is_the_editors(path).then_some(Protection::Rules));
            if let Some(protection) = protection.filter(|_| detail.is_empty()) {
                detail = format!("{} ({protection})", path.display());
            }
            let place = Place { path: Some(path.clone()), protection, uncopied: None };
            footprint.places.insert(path.display().to_string(), place);
        }
        let arguments =
            Object::from_iter([("paths".to_owned(), json!(Vec::from_iter(footprint.places.keys())))]);
        let facts = self.facts("edit", Action::Editor(EditorStep::Edit), arguments);
        Ok((snapshot, Facts { local: Some(Arc::new(footprint)), ..facts }, detail))
    }

    /// Editors expand `~`.
    fn absolute(&self, path: &Path) -> PathBuf {
        let in_home = path.strip_prefix("~").ok().zip(std::env::home_dir());
        in_home.map_or_else(|| self.event.cwd.join(path), |(rest, home)| home.join(rest))
    }

    fn snapshot(&self, workspace: Option<&Path>) -> Result<Snapshot, Error> {
        let mut options = Options::new(self.hook.files.clone());
        options.skip_policy = true;
        options.project =
            workspace.map_or_else(|| ProjectSource::folder(&self.event.project), ProjectSource::workspace);
        let mut snapshot = Snapshot::without_pins(&options)?;
        snapshot.config.servers = Config::parse(CONTRACTS, &self.hook.files.config, None)?.servers;
        Ok(snapshot)
    }

    fn facts(&self, name: &str, action: Action, arguments: Object) -> Facts {
        Facts {
            principal: Principal::local(),
            subject: Subject { server: SERVER.to_owned(), kind: Kind::Tool, name: name.to_owned() },
            action,
            arguments: Arc::new(arguments.into()),
            answers: Object::new(),
            handles: None,
            drifted: false,
            outcome_unknown: false,
            paths: Default::default(),
            local: None,
            context: Arc::new(Context::opaque()),
            grants: Vec::new(),
            now: self.store.now().into(),
        }
    }
}

/// A policy can name only pinned tools, so it has no say here.
fn rules(snapshot: &Snapshot) -> Rules<'_> {
    Rules {
        config: &snapshot.config,
        catalog: &snapshot.catalog,
        policy: &Policy::Absent,
        masker: snapshot.strong_masker(),
    }
}
