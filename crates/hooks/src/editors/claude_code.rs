//! Claude Code.

use std::env;
use std::path::{Path, PathBuf};

use hostward_import::Setting;
use serde_json::{Value, json};

use super::Editor;
use crate::confinement::STEERING;
use crate::layers::Layer;
use crate::transcript::{Prompt, is_short};
use crate::{Act, Confinement, Setup};

/// The one that prevails comes first.
const PROJECT_FILES: [&str; 2] = [".claude/settings.local.json", ".claude/settings.json"];
const MANAGED_FILE: &str = "/etc/claude-code/managed-settings.json";
/// The keys with which users open the sandbox a little.
const OPENINGS: [&str; 3] = [
    "sandbox.filesystem.allowRead",
    "sandbox.network.allowUnixSockets",
    "sandbox.network.allowAllUnixSockets",
];

pub(super) struct ClaudeCode;

impl Editor for ClaudeCode {
    fn id(&self) -> &'static str {
        "claude-code"
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn folder(&self) -> (&'static str, &'static str) {
        ("CLAUDE_CONFIG_DIR", ".claude")
    }

    fn hooks_file(&self) -> &'static str {
        "settings.json"
    }

    fn sandbox_file(&self) -> &'static str {
        "settings.json"
    }

    fn transcripts(&self) -> &'static str {
        "projects"
    }

    fn next_step(&self) -> &'static str {
        "restart Claude Code"
    }

    fn outside(&self) -> &'static [&'static str] {
        &["web search", "short pastes", "a project's own hooks", "MCP servers that are not behind Hostward"]
    }

    fn act(&self, tool: &str, input: &Value) -> Act {
        let file = |key: &str| Act::Edit(input[key].as_str().map(PathBuf::from).into_iter().collect());
        match tool {
            "WebFetch" => Act::Fetch(input["url"].clone()),
            "Monitor" if !input["ws"].is_null() => Act::Fetch(input["ws"].clone()),
            "Write" | "Edit" | "MultiEdit" => file("file_path"),
            "NotebookEdit" => file("notebook_path"),
            "Bash" | "PowerShell" | "Monitor" => Act::Command {
                escapes: !matches!(input["dangerouslyDisableSandbox"], Value::Null | Value::Bool(false)),
            },
            _ => Act::Other,
        }
    }

    fn reads_resource(&self, tool: &str) -> bool {
        tool.starts_with("ReadMcpResource")
    }

    fn expands_resource(&self, prompt: &str) -> bool {
        let names_a_server = |word: &str| word.starts_with(['@', '/']) && word.contains(':');
        prompt.starts_with("/mcp__") || prompt.split_whitespace().any(names_a_server)
    }

    fn command_of(&self, variable: &dyn Fn(&str) -> Option<String>) -> Option<String> {
        // Hooks get the session's id too, but with `_harness`.
        variable("AI_AGENT").filter(|name| name.ends_with("_agent")).and(variable("CLAUDE_CODE_SESSION_ID"))
    }

    fn can_ask(&self, event: &Value) -> bool {
        event["permission_mode"] != "dontAsk"
    }

    fn prompt_in(&self, row: &Value) -> Option<Prompt> {
        // What is typed while the model works is attached to a tool's result.
        let queued = &row["attachment"];
        let source = &row["promptSource"];
        let (content, is_human) = match row["type"].as_str()? {
            "attachment" if queued["type"] == "queued_command" => {
                (&queued["prompt"], queued["origin"]["kind"] == "human")
            }
            "user" => {
                // A human's turn also holds the output of a `!` command, and a suggestion of the model's.
                let is_command = source.is_null() && row["origin"]["kind"] == "human";
                let is_keyed = source == "typed" || source == "queued" || is_command;
                (&row["message"]["content"], row["turnOrigin"] == "human" && is_keyed)
            }
            _ => return None,
        };
        let blocks = content.as_array().into_iter().flatten().filter_map(|block| block["text"].as_str());
        let text = content.as_str().into_iter().chain(blocks).collect::<Vec<_>>().join("\n");
        let typed = if source == "system" || row["isMeta"] == true || row["isSidechain"] == true {
            ""
        } else if is_human {
            &text
        } else if source == "sdk" && row["turnOrigin"] == "sdk" && is_short(&text) {
            // `claude -p` puts whatever was piped in on the lines after its argument.
            text.lines().next().unwrap_or_default()
        } else {
            ""
        };
        Some(Prompt { typed: typed.to_owned(), text })
    }

    fn project(&self, _event: &Value) -> Option<PathBuf> {
        env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from)
    }

    fn workspace_of(&self, setup: &Setup, path: &Path) -> Option<PathBuf> {
        let is_worktree = |folder: &&Path| {
            folder.parent().is_some_and(|it| it.ends_with(".claude/worktrees"))
                && folder.join(".git").is_file()
        };
        let plans = setup.folder.join("plans");
        path.ancestors().skip(1).find(|folder| is_worktree(folder) || *folder == plans).map(Path::to_owned)
    }

    fn fail_closed(&self, hook: &mut Value) {
        hook["onFailure"] = "block".into();
    }

    fn runs_hooks(&self, setup: &Setup, project: &Path) -> Result<(), String> {
        let managed = Layer::read(MANAGED_FILE.into())?;
        if managed.value["allowManagedHooksOnly"] == true {
            return Err(managed.sets("allowManagedHooksOnly"));
        }
        let (project, user) =
            (Layer::of_project(setup, project, &PROJECT_FILES)?, Layer::read(setup.hooks_file())?);
        let mut layers = [managed].into_iter().chain(project).chain([user]);
        match layers.find(|layer| !layer.value["disableAllHooks"].is_null()) {
            Some(layer) if layer.value["disableAllHooks"] == true => Err(layer.sets("disableAllHooks")),
            _ => Ok(()),
        }
    }

    fn sandbox_needs(&self) -> &'static [(&'static str, &'static str)] {
        &[("bwrap", "bubblewrap"), ("socat", "socat")]
    }

    fn confine(&self, confinement: &Confinement, own: &Value) -> Vec<Setting> {
        let Confinement { hosts, hidden, read_only, writable, .. } = confinement;
        let files =
            |key, path: &PathBuf| Setting::item(&["sandbox", "filesystem", key], path.to_string_lossy());
        let deny = |rule: String| Setting::item(&["permissions", "deny"], rule);
        let mut settings = Vec::from(switches());
        if own["sandbox"]["autoAllowBashIfSandboxed"].is_null() {
            settings.push(Setting::value(&["sandbox", "autoAllowBashIfSandboxed"], true));
        }
        settings.push(Setting::value(&["sandbox", "excludedCommands"], Value::Null));
        settings.extend(
            hosts.iter().map(|host| Setting::item(&["sandbox", "network", "allowedDomains"], &**host)),
        );
        settings.extend(hidden.iter().map(|path| files("denyRead", path)));
        settings.extend(hidden.iter().chain(read_only).map(|path| files("denyWrite", path)));
        settings.extend(writable.iter().map(|path| files("allowWrite", path)));
        // The Read tool is not in the sandbox, and only a rule can name a file of whichever project is open.
        let within = |path: &Path| if path.is_file() { "" } else { "/**" };
        settings.extend(hidden.iter().map(|path| deny(format!("Read(/{}{})", path.display(), within(path)))));
        // It protects `.mcp.json` by itself, and a rule would also refuse the edits that a person approves.
        let steering = STEERING.into_iter().filter(|name| *name != ".mcp.json").chain([".codex"]);
        settings.extend(steering.map(|name| deny(format!("Edit(./{name})"))));
        settings
    }

    fn confining_keys(&self) -> &'static str {
        "`sandbox` and `permissions.deny`"
    }

    fn is_confined(&self, setup: &Setup, project: &Path) -> Result<(), String> {
        let user = Layer::read(setup.sandbox_file())?;
        let hidden = Setting::item(&["sandbox", "filesystem", "denyRead"], setup.state.to_string_lossy());
        if !switches().iter().chain([&hidden]).all(|switch| switch.holds_in(&user.value)) {
            return Err(format!("the sandbox's settings in {} were changed", user.path.display()));
        }
        if let Some(key) = loosening("sandbox.excludedCommands", &user.value["sandbox"]["excludedCommands"]) {
            return Err(user.sets(&key));
        }
        for layer in Layer::of_project(setup, project, &PROJECT_FILES)? {
            if let Some(key) =
                loosening("sandbox", &layer.value["sandbox"]).or_else(|| widening(&layer.value, project))
            {
                return Err(layer.sets(&key));
            }
        }
        Ok(())
    }

    fn keeps(&self, setup: &Setup, project: &Path, path: &Path) -> Result<(), String> {
        let mut layers = Layer::of_project(setup, project, &PROJECT_FILES)?;
        layers.push(Layer::read(setup.sandbox_file())?);
        let rule = |path: &Path| format!("Edit(./{})", path.display());
        let mut denials = path.ancestors().map(|path| Setting::item(&["permissions", "deny"], rule(path)));
        if denials.any(|denial| layers.iter().any(|layer| denial.holds_in(&layer.value))) {
            return Ok(());
        }
        Err(format!("Add {} to `permissions.deny` in the project's {}", json!(rule(path)), PROJECT_FILES[0]))
    }

    fn exception(&self, setup: &Setup) -> Option<String> {
        let user = Layer::read(setup.sandbox_file()).ok()?;
        let mut keys =
            OPENINGS.iter().map(|key| (key, user.value.pointer(&format!("/{}", key.replace('.', "/")))));
        let (key, _) = keys.find(|(_, value)| value.is_some_and(|it| *it != json!([]) && it != false))?;
        Some(user.sets(key))
    }
}

fn switches() -> [Setting; 4] {
    [
        Setting::value(&["sandbox", "enabled"], true),
        Setting::value(&["sandbox", "failIfUnavailable"], true),
        Setting::value(&["sandbox", "allowUnsandboxedCommands"], false),
        Setting::value(&["sandbox", "network", "strictAllowlist"], true),
    ]
}

/// The first key under `sandbox` that is not known to keep it as tight.
fn loosening(key: &str, value: &Value) -> Option<String> {
    let is_harmless = match key {
        "sandbox" | "sandbox.filesystem" | "sandbox.network" if value.is_object() => {
            let mut members = value.as_object().into_iter().flatten();
            return members.find_map(|(name, value)| loosening(&format!("{key}.{name:.40}"), value));
        }
        "sandbox.enabled" | "sandbox.failIfUnavailable" | "sandbox.network.strictAllowlist" => value == true,
        "sandbox.allowUnsandboxedCommands" => value == false,
        "sandbox.autoAllowBashIfSandboxed"
        | "sandbox.filesystem.denyRead"
        | "sandbox.filesystem.denyWrite"
        | "sandbox.network.deniedDomains" => true,
        _ => value.is_null() || *value == json!([]),
    };
    (!is_harmless).then(|| key.to_owned())
}

/// Commands can also write wherever the editor's permissions let the model edit.
fn widening(settings: &Value, project: &Path) -> Option<String> {
    let list =
        |key: &str| settings["permissions"][key].as_array().into_iter().flatten().filter_map(Value::as_str);
    let leaves =
        |path: &str| path.starts_with('~') || path.contains("..") || !project.join(path).starts_with(project);
    if list("additionalDirectories").any(leaves) {
        return Some("permissions.additionalDirectories".to_owned());
    }
    // In a rule, one slash is the project and two are the root.
    let mut edited =
        list("allow").filter_map(|rule| rule.strip_prefix("Edit(").or(rule.strip_prefix("Write(")));
    edited.any(|path| leaves(path.strip_prefix('/').unwrap_or(path))).then(|| "permissions.allow".to_owned())
}
