//! What an editor gives a hook on stdin.

use std::path::PathBuf;

use hostward_wire::json;
use serde_json::Value;

use crate::Editor;

/// The most that a hook reads. A call that writes a file holds all of its text.
pub const MAX_INPUT: usize = 64 << 20;
/// The event whose hook can stop a tool call.
pub const BEFORE_TOOL: &str = "PreToolUse";
pub(crate) const START: &str = "SessionStart";
pub(crate) const PROMPT: &str = "UserPromptSubmit";

/// Ids go into the record and into contexts' names.
const MAX_ID: usize = 200;

/// One event in one conversation.
#[derive(Debug)]
pub struct Event {
    /// The editor's id for the conversation. A subagent has its parent's.
    pub session: String,
    /// The absolute folder that relative paths start from.
    pub cwd: PathBuf,
    /// The absolute folder that the conversation was started in.
    pub project: PathBuf,
    /// Where the editor says that the conversation is written down.
    pub transcript: Option<PathBuf>,
    /// What happens.
    pub happening: Happening,
}

/// The events that matter here.
#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "a hook's process holds one event")]
pub enum Happening {
    /// The conversation begins, with nothing in it.
    Start,
    /// It begins as a copy of another.
    Fork,
    /// It goes on after a pause.
    Resume,
    /// A prompt is submitted, by the person or not.
    Prompt(String),
    /// A tool is about to run.
    Tool(ToolUse),
    /// Anything else, such as a brief to a subagent.
    Other,
}

/// A tool call that has not run yet.
#[derive(Debug)]
pub struct ToolUse {
    /// The editor's id for the call, which it repeats to an MCP server.
    pub id: Option<String>,
    /// The editor's name for the tool.
    pub name: String,
    /// Its arguments.
    pub input: Value,
    /// What it does.
    pub act: Act,
    /// How it carries text between conversations, if it does.
    pub crossing: Option<Crossing>,
    /// Whether a hook can have the editor ask the person about it.
    pub can_ask: bool,
}

/// What a tool does, as far as the decision cares.
#[derive(Debug, PartialEq)]
pub enum Act {
    /// It calls an MCP server's tool.
    Mcp,
    /// It opens this URL.
    Fetch(Value),
    /// It changes these files. Empty if they cannot be told.
    Edit(Vec<PathBuf>),
    /// It runs a command.
    Command {
        /// Whether the model asks to run it outside the editor's sandbox.
        escapes: bool,
    },
    /// It is left to the editor.
    Other,
}

/// A way in which text gets into a conversation from outside it.
#[derive(Debug, PartialEq)]
pub enum Crossing {
    /// The model reads others.
    Reads,
    /// The model reads a server's resource, which a gateway cannot tie to any one conversation.
    Resource,
    /// The model sends a message to this session.
    Tells(String),
    /// The model sends one that arrives in this session exactly as if the person had typed it.
    Prompts(String),
}

/// Why an event cannot be read. It quotes none of the input.
#[derive(Debug, thiserror::Error)]
pub enum BadInput {
    /// It is over [`MAX_INPUT`].
    #[error("its input is over the limit of {} MiB", MAX_INPUT >> 20)]
    TooLarge,
    /// It is not JSON, or repeats a key.
    #[error("its input is not JSON that can be read in only one way")]
    NotJson,
    /// A member is missing or unusable.
    #[error("its input has no usable `{0}`")]
    Lacks(&'static str),
}

impl Event {
    /// Reads one event of `editor`.
    pub fn parse(editor: &dyn Editor, input: &[u8]) -> Result<Self, BadInput> {
        let mut event = value(input)?;
        let session = id(&event, "session_id")?;
        let cwd = path(&event, "cwd").ok_or(BadInput::Lacks("cwd"))?;
        let project = editor.project(&event).filter(|it| it.is_absolute()).unwrap_or_else(|| cwd.clone());
        let transcript = path(&event, "transcript_path");
        let happening = match string(&event, "hook_event_name")? {
            START => match event["source"].as_str() {
                Some("startup" | "clear") => Happening::Start,
                Some("resume" | "compact") => Happening::Resume,
                _ => Happening::Fork,
            },
            PROMPT if event["agent_id"].is_null() => Happening::Prompt(string(&event, "prompt")?.to_owned()),
            BEFORE_TOOL => {
                let name = string(&event, "tool_name")?.to_owned();
                let (id, can_ask) = (id(&event, "tool_use_id").ok(), editor.can_ask(&event));
                let input = event["tool_input"].take();
                let act = if name.starts_with("mcp__") { Act::Mcp } else { editor.act(&name, &input) };
                let resource = editor.reads_resource(&name).then_some(Crossing::Resource);
                let crossing = resource.or_else(|| editor.crossing(&name, &input));
                Happening::Tool(ToolUse { id, name, input, act, crossing, can_ask })
            }
            _ => Happening::Other,
        };
        Ok(Self { session, cwd, project, transcript, happening })
    }

    /// Whether an input that [`Self::parse`] refuses is plainly about nothing that a hook would stop. Other editors
    /// load Claude Code's hooks too, and give them events and tools of their own.
    pub fn is_harmless(editor: &dyn Editor, input: &[u8], confines_shell: bool) -> bool {
        let Ok(event) = value(input) else { return false };
        let is_unjudged = |tool| match editor.act(tool, &event["tool_input"]) {
            Act::Mcp | Act::Other => editor.crossing(tool, &event["tool_input"]).is_none(),
            Act::Command { .. } => !confines_shell,
            Act::Fetch(_) | Act::Edit(_) => false,
        };
        event["hook_event_name"].as_str().is_some_and(|name| name != BEFORE_TOOL)
            || event["tool_name"].as_str().is_some_and(is_unjudged)
    }
}

impl ToolUse {
    /// Whether the editor's name for a tool stands for the one that a server offers as `offered`. Editors put the
    /// server's name first, and respell what a model's API would refuse.
    pub fn is_name_of(name: &str, offered: &str) -> bool {
        let respelled = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        respelled(name).strip_suffix(&respelled(offered)).is_some_and(|server| server.ends_with("__"))
    }
}

fn value(input: &[u8]) -> Result<Value, BadInput> {
    if input.len() > MAX_INPUT {
        return Err(BadInput::TooLarge);
    }
    let text = str::from_utf8(input).map_err(|_| BadInput::NotJson)?;
    json::parse(text.trim_start_matches('\u{feff}')).map_err(|_| BadInput::NotJson)
}

fn string<'a>(event: &'a Value, key: &'static str) -> Result<&'a str, BadInput> {
    event[key].as_str().ok_or(BadInput::Lacks(key))
}

fn id(event: &Value, key: &'static str) -> Result<String, BadInput> {
    let id = string(event, key)?;
    let is_plain = (1..=MAX_ID).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_graphic());
    is_plain.then(|| id.to_owned()).ok_or(BadInput::Lacks(key))
}

fn path(event: &Value, key: &str) -> Option<PathBuf> {
    event[key].as_str().map(PathBuf::from).filter(|path| path.is_absolute())
}
