//! Editors' hooks. Each event is handled by a short process of its own, which opens no [`Host`](crate::Host) and reads
//! no pins. What it stores, the gateway uses in `join` and `words`.

mod ask;
mod join;
mod own_tools;
pub(crate) mod words;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use futures_util::future::try_join;
use hostward_hooks::{
    Act, Answer, Crossing, Event, Happening, Lineage, Setup, ToolUse, Transcript, mentions,
};
use hostward_store::{Announcement, ContextKey, Occasion, Record, Status, Store, call_id};

pub use self::join::EditorCall;
use crate::local::git;
use crate::{Error, Files, Principal, project};

/// The `method` in the record of one of an editor's own tools.
const METHOD: &str = "editor/tool";
/// Characters kept of a tool's name.
const MAX_NAME: usize = 128;

/// One editor's hook, as it was installed.
pub struct Hook {
    /// Hostward's files.
    pub files: Files,
    /// The editor.
    pub setup: Setup,
    /// Whether commands are meant to run in the editor's sandbox.
    pub confines_shell: bool,
}

/// One event, while it is handled.
struct Visit<'a> {
    hook: &'a Hook,
    event: &'a Event,
    store: Store,
    key: ContextKey,
    /// Whether a model's command led to it, so that it must earn nothing.
    is_from_a_command: bool,
    lineage: Lineage,
}

impl Hook {
    /// Stores what the event tells, and judges a tool of the editor's own.
    pub async fn handle(&self, event: &Event) -> Result<Answer, Error> {
        let (began, lineage) = (Instant::now(), Lineage::of_this_hook(&self.setup));
        let is_from_a_command = lineage.is_from_a_command();
        // First, because most tools run even if the config or the store is broken.
        if let Happening::Tool(_) = event.happening {
            lineage.note_tool(&event.session).map_err(Error::file(&self.files.home))?;
        }
        // Most events need nothing from the config, so it is parsed only if it may name another database.
        let config = self.files.may_name_a_store().then(|| self.files.read_config()).transpose()?;
        let visit = Visit {
            is_from_a_command,
            lineage,
            store: self.files.open_store_briefly(config.as_ref())?,
            key: self.key(&event.session),
            hook: self,
            event,
        };
        self.setup.note_heard().map_err(Error::file(&self.files.home))?;
        if !matches!(event.happening, Happening::Tool(_) | Happening::Other) {
            visit.lineage.note_editor().map_err(Error::file(&self.files.home))?;
        }
        let answer = visit.handle(began).await?;
        visit.store.close().await?;
        Ok(answer)
    }

    /// Whether the call must not run unasked if it cannot be judged.
    pub fn guards(&self, event: &Event, tool: &ToolUse) -> bool {
        match tool.act {
            Act::Fetch(_) | Act::Edit(_) => true,
            Act::Command { escapes } => self.unconfined(&event.project, escapes).is_some(),
            Act::Mcp | Act::Other => tool.crossing.as_ref().is_some_and(|way| *way != Crossing::Resource),
        }
    }

    /// Why the editor's sandbox does not hold commands in `project` as `--confine-shell` promises.
    pub fn loosened(setup: &Setup, project: &Path) -> Option<String> {
        let is_open = |path: PathBuf| {
            let remedy = setup.editor.keeps(setup, project, &path).err()?;
            Some(format!("a command could change {}, which git runs or reads. {remedy}", path.display()))
        };
        let loosened = setup.editor.is_confined(setup, project).err();
        loosened.or_else(|| git::among_the_work(project).into_iter().find_map(is_open))
    }

    /// Why a command in `folder` may not be confined, although it is meant to be.
    fn unconfined(&self, folder: &Path, escapes: bool) -> Option<String> {
        if !self.confines_shell {
            return None;
        }
        let loosened = Self::loosened(&self.setup, folder).or_else(|| self.setup.exposed_by(folder));
        loosened.or_else(|| escapes.then(|| "the model asks to run it outside".to_owned()))
    }

    fn key(&self, session: &str) -> ContextKey {
        ContextKey::new(&Principal::local().name, format!("{}{session}", self.family()))
    }

    /// What starts the id of each of this editor's contexts.
    fn family(&self) -> String {
        format!("{}{}/", ContextKey::EDITOR, self.setup.editor.id())
    }
}

impl Visit<'_> {
    async fn handle(&self, began: Instant) -> Result<Answer, Error> {
        match &self.event.happening {
            Happening::Tool(tool) => return self.before_tool(tool, began).await,
            Happening::Other => {}
            happening if self.is_from_a_command => {
                self.enter(Occasion::Fork).await?;
                if !matches!(happening, Happening::Prompt(_)) {
                    return Ok(Answer { decision: None, warning: Some(self.lineage.warning()) });
                }
                // It goes into the transcript as typed, where it would confirm a word that another prompt files.
                self.store.note_prompt_by_model(&self.key).await?;
            }
            Happening::Start => self.enter(Occasion::Start).await?,
            Happening::Fork => self.enter(Occasion::Fork).await?,
            Happening::Resume => self.enter(Occasion::Resume).await?,
            Happening::Prompt(_) if self.store.is_prompted_by_model(&self.key).await? => {
                self.enter(Occasion::Fork).await?;
            }
            Happening::Prompt(prompt) => {
                let is_reading = self.hook.setup.editor.expands_resource(prompt);
                self.enter(if is_reading { Occasion::Resource } else { Occasion::Resume }).await?;
                let prompt = if self.hook.setup.editor.may_be_typed(prompt) { prompt.as_str() } else { "" };
                let transcript = Transcript::of(&self.hook.setup, self.event);
                let (place, offset) = (serde_json::json!(transcript).to_string(), transcript.length());
                self.store.add_mentions(&self.key, place, offset, mentions(prompt)).await?;
            }
        }
        Ok(Answer::default())
    }

    async fn before_tool(&self, tool: &ToolUse, began: Instant) -> Result<Answer, Error> {
        let arguments = join::digest(&self.store, &tool.input);
        let mut record = Record {
            call: call_id(),
            principal: self.key.principal.clone(),
            caller: format!("{} hook", self.hook.setup.editor.id()),
            context: self.key.id.clone(),
            method: METHOD.to_owned(),
            name: tool.name.chars().take(MAX_NAME).collect(),
            arguments_hash: Some(arguments),
            status: Status::Ok,
            ..Record::default()
        };
        let judged = async {
            record.project = project::accept(&self.event.project).ok().map(|it| it.display().to_string());
            self.decide(tool, &mut record).await
        };
        // The store's thread opens the database while this one reads the config. Its jobs run in the order of asking.
        let ((), decision) = try_join(self.enter_for(tool), judged).await?;
        if let (Act::Mcp, Some(id)) = (&tool.act, &tool.id) {
            let (context, project) = (self.key.id.clone(), record.project.clone());
            if !self.is_from_a_command {
                let call = Announcement { context, project, tool: tool.name.clone(), arguments };
                self.store.announce_call(id, call).await?;
            }
            if self.goes_through_a_gateway(&tool.name) {
                return Ok(Answer::default());
            }
        }
        record.latency_us = began.elapsed().as_micros().try_into().unwrap_or(u64::MAX);
        self.store.record(record).await?;
        Ok(Answer { decision, warning: None })
    }

    /// Renews the conversation, and notes any text that the tool carries between it and another.
    async fn enter_for(&self, tool: &ToolUse) -> Result<(), Error> {
        self.enter(if self.is_from_a_command { Occasion::Fork } else { Occasion::Call }).await?;
        match &tool.crossing {
            Some(Crossing::Resource) => self.enter(Occasion::Resource).await?,
            Some(Crossing::Reads) => self.enter(Occasion::Fork).await?,
            Some(Crossing::Tells(session)) => {
                self.store
                    .enter_conversation(&self.hook.key(session), &self.hook.family(), Occasion::Fork)
                    .await?;
            }
            Some(Crossing::Prompts(session)) => {
                self.store.note_prompt_by_model(&self.hook.key(session)).await?
            }
            None => {}
        }
        Ok(())
    }

    async fn enter(&self, occasion: Occasion) -> Result<(), Error> {
        Ok(self.store.enter_conversation(&self.key, &self.hook.family(), occasion).await?)
    }

    /// Whether a gateway will record this MCP call. It goes by the server's name, so a wrong guess costs only a row.
    fn goes_through_a_gateway(&self, tool: &str) -> bool {
        let server = tool.split("__").nth(1).unwrap_or_default().replace('-', "_");
        let config = fs::read_to_string(&self.hook.files.config).unwrap_or_default().replace('-', "_");
        server == "hostward" || config.contains(&format!("[servers.{server}]"))
    }
}
