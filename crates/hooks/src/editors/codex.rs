//! Codex.

use std::path::{Path, PathBuf};

use hostward_import::Setting;
use serde_json::Value;

use super::Editor;
use crate::confinement::STEERING;
use crate::layers::Layer;
use crate::transcript::{Prompt, is_short};
use crate::{Act, Confinement, Crossing, Setup};

const PROJECT_FILES: [&str; 1] = [".codex/config.toml"];
const PROFILE: &str = "hostward";
/// Bounds a chain of profiles that extend each other.
const MAX_PROFILES: usize = 16;
/// The lines of a patch that name a file.
const HEADINGS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];
/// The keys through which a project chooses the sandbox, or who answers when a command would leave it.
const SANDBOX_KEYS: [&str; 7] = [
    "sandbox_mode",
    "sandbox_workspace_write",
    "default_permissions",
    "permissions",
    "approvals_reviewer",
    "profile",
    "profiles",
];

pub(super) struct Codex;

impl Editor for Codex {
    fn id(&self) -> &'static str {
        "codex"
    }

    fn title(&self) -> &'static str {
        "Codex"
    }

    fn folder(&self) -> (&'static str, &'static str) {
        ("CODEX_HOME", ".codex")
    }

    fn hooks_file(&self) -> &'static str {
        "hooks.json"
    }

    fn sandbox_file(&self) -> &'static str {
        "config.toml"
    }

    fn transcripts(&self) -> &'static str {
        "sessions"
    }

    fn takes_a_bom(&self) -> bool {
        false
    }

    fn next_step(&self) -> &'static str {
        "start Codex, and trust the hooks when it asks; until then it skips them"
    }

    fn outside(&self) -> &'static [&'static str] {
        &[
            "web search",
            "short pastes",
            "input to a running command",
            "a project's own hooks",
            "MCP servers that are not behind Hostward",
        ]
    }

    fn act(&self, tool: &str, input: &Value) -> Act {
        match tool {
            "apply_patch" => {
                let lines = input["command"].as_str().unwrap_or_default().lines().map(str::trim);
                let named =
                    lines.filter_map(|line| HEADINGS.iter().find_map(|heading| line.strip_prefix(heading)));
                // Whether Codex trims the name or not, one of the two is the file.
                let spellings = named.flat_map(|name| [name.trim(), name.strip_prefix(' ').unwrap_or(name)]);
                let mut files: Vec<_> = spellings.map(PathBuf::from).collect();
                files.dedup();
                Act::Edit(files)
            }
            "Bash" => Act::Command { escapes: false },
            _ => Act::Other,
        }
    }

    fn crossing(&self, tool: &str, input: &Value) -> Option<Crossing> {
        match tool {
            "mcp__codex_tui__read_thread" | "mcp__codex_tui__wait_threads" => Some(Crossing::Reads),
            "mcp__codex_tui__send_message_to_thread" => thread(&input["threadId"]).map(Crossing::Tells),
            // It is meant for subagents, but takes any thread's id, the caller's own included.
            _ if tool.ends_with("send_input") => thread(&input["target"]).map(Crossing::Prompts),
            _ => None,
        }
    }

    fn reads_resource(&self, tool: &str) -> bool {
        tool == "read_mcp_resource"
    }

    fn command_of(&self, variable: &dyn Fn(&str) -> Option<String>) -> Option<String> {
        variable("CODEX_SESSION_ID")
    }

    fn can_ask(&self, _event: &Value) -> bool {
        false
    }

    fn prompt_in(&self, row: &Value) -> Option<Prompt> {
        let message =
            Some(&row["payload"]).filter(|it| row["type"] == "response_item" && it["role"] == "user")?;
        let kinds = &message["internal_chat_message_metadata_passthrough"]["content_item_kinds"];
        let blocks = message["content"].as_array()?.iter().enumerate();
        let own =
            blocks.filter(|(at, _)| kinds[at] == "user.text").filter_map(|(_, block)| block["text"].as_str());
        let text = own.collect::<Vec<_>>().join("\n");
        Some(Prompt { typed: if self.may_be_typed(&text) { text.clone() } else { String::new() }, text })
    }

    fn may_be_typed(&self, prompt: &str) -> bool {
        // Codex marks no paste.
        is_short(prompt)
    }

    fn project(&self, event: &Value) -> Option<PathBuf> {
        event["workspace_cwd"].as_str().map(PathBuf::from)
    }

    fn workspace_of(&self, setup: &Setup, path: &Path) -> Option<PathBuf> {
        let worktrees = setup.folder.join("worktrees");
        path.ancestors()
            .skip(1)
            .find(|folder| folder.ancestors().nth(2) == Some(&worktrees))
            .map(Path::to_owned)
    }

    fn runs_hooks(&self, setup: &Setup, project: &Path) -> Result<(), String> {
        let (project, user) =
            (Layer::of_project(setup, project, &PROJECT_FILES)?, Layer::read(setup.sandbox_file())?);
        for key in ["hooks", "codex_hooks"] {
            let deciding =
                project.iter().chain([&user]).find(|layer| !layer.value["features"][key].is_null());
            if let Some(layer) = deciding.filter(|layer| layer.value["features"][key] == false) {
                return Err(layer.sets(&format!("features.{key} = false")));
            }
        }
        let states = &user.value["hooks"]["state"];
        for (event, group, _) in setup.installed() {
            let event = event.chars().fold(String::new(), |snake, c| {
                match c.is_ascii_uppercase() && !snake.is_empty() {
                    true => format!("{snake}_{c}"),
                    false => format!("{snake}{c}"),
                }
            });
            let place = format!("hooks.json:{}:{group}:0", event.to_lowercase());
            let state = states.as_object().into_iter().flatten().find(|(key, _)| key.ends_with(&place));
            if !state.is_some_and(|(_, state)| state["trusted_hash"].is_string() && state["enabled"] != false)
            {
                return Err(
                    "Codex has not been told to trust them. Start it, and review them under /hooks".into()
                );
            }
        }
        Ok(())
    }

    fn sandbox_needs(&self) -> &'static [(&'static str, &'static str)] {
        // It brings its own bubblewrap.
        &[]
    }

    fn confine(&self, confinement: &Confinement, users: &Value) -> Vec<Setting> {
        let Confinement { hosts, hidden, read_only, writable, .. } = confinement;
        let profile = |name: &str| &users["permissions"][name];
        let parents =
            std::iter::successors(Some(base_profile(users)), |name| profile(name)["extends"].as_str());
        let bases: Vec<_> = parents.take(MAX_PROFILES).collect();
        // A key of ours prevails over the same key of the user's, so a stricter one is repeated.
        let own = |keys: &[&str], value: Value| {
            let mut theirs =
                bases.iter().map(|name| keys.iter().fold(profile(name), |table, key| &table[key]));
            let stricter = theirs.find(|it| !it.is_null()).filter(|it| is_stricter(it, &value)).cloned();
            Setting::value(&[&["permissions", PROFILE], keys].concat(), stricter.unwrap_or(value))
        };
        let mut settings = Vec::from(switches());
        settings.push(own(&["extends"], base_profile(users).into()));
        let is_read_only = base_profile(users) == ":read-only";
        let writable = if is_read_only { &[][..] } else { writable };
        for (paths, access) in [(&hidden[..], "deny"), (read_only, "read"), (writable, "write")] {
            settings.extend(
                paths.iter().map(|path| own(&["filesystem", &path.to_string_lossy()], access.into())),
            );
        }
        // The built-in profiles keep the last two read-only already.
        let unless_built_in =
            [".git", ".codex"].into_iter().filter(|_| !base_profile(users).starts_with(':'));
        let steering = STEERING.into_iter().chain([".claude"]).chain(unless_built_in);
        settings.extend(steering.map(|path| own(&["filesystem", ":workspace_roots", path], "read".into())));
        // Even with no hosts, since tests listen on the sandbox's own loopback. The proxy admits only those listed.
        settings.push(own(&["network", "enabled"], (!is_read_only).into()));
        settings.extend(hosts.iter().map(|host| own(&["network", "domains", host], "allow".into())));
        settings
    }

    fn confining_keys(&self) -> &'static str {
        "`default_permissions`, `permissions.hostward` and `features.network_proxy`"
    }

    fn is_confined(&self, setup: &Setup, project: &Path) -> Result<(), String> {
        let user = Layer::read(setup.sandbox_file())?;
        let hidden =
            Setting::value(&["permissions", PROFILE, "filesystem", &setup.state.to_string_lossy()], "deny");
        if !switches().iter().chain([&hidden]).all(|switch| switch.holds_in(&user.value)) {
            return Err(format!("the sandbox's settings in {} were changed", user.path.display()));
        }
        for layer in Layer::of_project(setup, project, &PROJECT_FILES)? {
            if let Some(key) = SANDBOX_KEYS.into_iter().find(|key| !layer.value[key].is_null()) {
                return Err(layer.sets(key));
            }
            if !matches!(layer.value["features"]["network_proxy"], Value::Null | Value::Bool(true)) {
                return Err(layer.sets("features.network_proxy"));
            }
        }
        Ok(())
    }

    fn keeps(&self, setup: &Setup, _project: &Path, path: &Path) -> Result<(), String> {
        let user = Layer::read(setup.sandbox_file())?;
        let in_project = &user.value["permissions"][PROFILE]["filesystem"][":workspace_roots"];
        if path.ancestors().any(|path| is_stricter(&in_project[&*path.to_string_lossy()], &"write".into())) {
            return Ok(());
        }
        Err(format!(
            "Add `{} = \"read\"` under [permissions.{PROFILE}.filesystem.\":workspace_roots\"] in {}",
            Value::from(path.to_string_lossy()),
            user.path.display()
        ))
    }

    fn exception(&self, setup: &Setup) -> Option<String> {
        let user = Layer::read(setup.sandbox_file()).ok()?;
        let base = Some(base_profile(&user.value)).filter(|base| !base.starts_with(':'))?;
        Some(format!("whatever your own profile `{base}` allows in {} is allowed too", user.path.display()))
    }
}

/// The profile that ours adds to. Replacing the user's own would drop its restrictions.
fn base_profile(settings: &Value) -> &str {
    match settings["default_permissions"].as_str() {
        Some(PROFILE) => settings["permissions"][PROFILE]["extends"].as_str().unwrap_or(":workspace"),
        Some(own) if own == ":read-only" || !own.starts_with(':') => own,
        _ if settings["sandbox_mode"] == "read-only" => ":read-only",
        _ => ":workspace",
    }
}

fn is_stricter(theirs: &Value, ours: &Value) -> bool {
    (theirs == "deny" || theirs == "none") && ours != "deny"
        || theirs == false
        || theirs == "read" && ours == "write"
}

/// A thread's id as hooks are given it, from any way of writing a UUID.
fn thread(id: &Value) -> Option<String> {
    let mut id = id.as_str()?.rsplit(':').next()?.to_ascii_lowercase();
    id.retain(|c| c.is_ascii_hexdigit());
    (id.len() == 32).then(|| [&id[..8], &id[8..12], &id[12..16], &id[16..20], &id[20..]].join("-"))
}

fn switches() -> [Setting; 3] {
    [
        Setting::value(&["default_permissions"], PROFILE),
        Setting::value(&["sandbox_mode"], Value::Null),
        Setting::value(&["features", "network_proxy"], true),
    ]
}
