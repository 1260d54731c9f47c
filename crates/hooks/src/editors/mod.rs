//! What differs from one editor to the next. A new editor is one file here, and a line in [`EDITORS`].

mod claude_code;
mod codex;

use std::path::{Path, PathBuf};

use hostward_import::Setting;
use serde_json::Value;

use crate::transcript::Prompt;
use crate::{Act, Confinement, Crossing, Setup};

/// Every editor whose hooks are known.
pub const EDITORS: [&dyn Editor; 2] = [&claude_code::ClaudeCode, &codex::Codex];

/// The editor with this [`Editor::id`].
pub fn editor(id: &str) -> Option<&'static dyn Editor> {
    EDITORS.into_iter().find(|editor| editor.id() == id)
}

/// One editor. An `Err` is a clause that names the file and the key at fault.
pub trait Editor: Sync {
    /// Its name on the command line and in the record.
    fn id(&self) -> &'static str;
    /// Its name in a sentence.
    fn title(&self) -> &'static str;
    /// The variable that names its own folder, and that folder's usual name in the home folder.
    fn folder(&self) -> (&'static str, &'static str);
    /// The file in that folder that lists the user's hooks.
    fn hooks_file(&self) -> &'static str;
    /// The file in that folder that configures its sandbox.
    fn sandbox_file(&self) -> &'static str;
    /// The folder in that folder that holds its transcripts.
    fn transcripts(&self) -> &'static str;
    /// Whether it reads its file of hooks after a byte order mark.
    fn takes_a_bom(&self) -> bool {
        true
    }
    /// What a person does to make newly installed hooks run.
    fn next_step(&self) -> &'static str;
    /// What hooks cannot cover in it.
    fn outside(&self) -> &'static [&'static str];

    /// What one of its own tools does.
    fn act(&self, tool: &str, input: &Value) -> Act;
    /// How a tool call carries text from one of its conversations to another, if it does.
    fn crossing(&self, _tool: &str, _input: &Value) -> Option<Crossing> {
        None
    }
    /// Whether one of its own tools reads an MCP server's resource.
    fn reads_resource(&self, tool: &str) -> bool;
    /// Whether a prompt may have had it read a resource or an MCP prompt already.
    fn expands_resource(&self, _prompt: &str) -> bool {
        false
    }
    /// The conversation whose model ran a command, if `variable` looks up that command's environment.
    fn command_of(&self, variable: &dyn Fn(&str) -> Option<String>) -> Option<String>;
    /// Whether a hook can have it ask the person during this event.
    fn can_ask(&self, event: &Value) -> bool;
    /// The prompt in one row of a transcript, if it has one.
    fn prompt_in(&self, row: &Value) -> Option<Prompt>;
    /// False if the text alone shows that a prompt's words must not vouch.
    fn may_be_typed(&self, _prompt: &str) -> bool {
        true
    }
    /// The folder that a conversation was started in, where the model can make `cwd` another.
    fn project(&self, event: &Value) -> Option<PathBuf>;
    /// The folder under which `path` is ordinary work, if that is one of the editor's own, such as a worktree.
    fn workspace_of(&self, setup: &Setup, path: &Path) -> Option<PathBuf>;

    /// Adds its own keys to the hook that runs before a tool.
    fn fail_closed(&self, _hook: &mut Value) {}
    /// Whether its settings let hooks run in `project`.
    fn runs_hooks(&self, setup: &Setup, project: &Path) -> Result<(), String>;

    /// The programs that its sandbox needs on Linux, each with its Debian package.
    fn sandbox_needs(&self) -> &'static [(&'static str, &'static str)];
    /// The settings that confine its shell, and loosen nothing that the user has in `own`.
    fn confine(&self, confinement: &Confinement, own: &Value) -> Vec<Setting>;
    /// Where those settings are, for a person who has to take them out.
    fn confining_keys(&self) -> &'static str;
    /// Whether those are in force in `project`, and not loosened by it.
    fn is_confined(&self, setup: &Setup, project: &Path) -> Result<(), String>;
    /// Whether its settings keep commands from writing `path`, which is relative to `project`. The error says how to
    /// make them.
    fn keeps(&self, setup: &Setup, project: &Path, path: &Path) -> Result<(), String>;
    /// An exception that the user has made in their own settings. It is theirs to make, so it is only reported.
    fn exception(&self, _setup: &Setup) -> Option<String> {
        None
    }
}
