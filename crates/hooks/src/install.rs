//! Putting the hooks into an editor's settings, and taking them out.

use std::fs;
use std::path::{Path, PathBuf};

use hostward_import::{Diff, Error, Places, Receipt, Setting, SettingsFile, write_atomic};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::event::{BEFORE_TOOL, PROMPT, START};
use crate::layers::Layer;
use crate::status::FOLDER;
use crate::{Confinement, EDITORS, Editor};

pub(crate) const EVENTS: [&str; 3] = [START, PROMPT, BEFORE_TOOL];
pub(crate) const CONFINE_FLAG: &str = "--confine-shell";
/// Seconds that the editor waits for a hook, which gives up well before.
const TIMEOUT: u64 = 30;
const VERSION: u32 = 1;

/// One editor, with one of its folders. A user may have several, as for two accounts.
#[derive(Clone)]
pub struct Setup {
    /// The editor.
    pub editor: &'static dyn Editor,
    /// The editor's own folder.
    pub folder: PathBuf,
    /// Hostward's state folder.
    pub state: PathBuf,
}

/// Edits of an editor's settings that are not saved yet.
pub struct Changes {
    files: Vec<SettingsFile>,
    /// Where the receipts are kept.
    path: PathBuf,
    receipts: Receipts,
}

/// `STATE/hooks/EDITOR-HASH.json`: the way back.
#[derive(Serialize, Deserialize)]
struct Receipts {
    version: u32,
    editor: String,
    /// The editor's own folder.
    folder: PathBuf,
    /// In the order of adding.
    added: Vec<Receipt>,
    /// What of the config the confinement was made from.
    basis: Option<Vec<String>>,
    /// Whether the file had the confinement of an earlier install, whose receipts were lost.
    #[serde(default)]
    is_incomplete: bool,
}

impl Setup {
    /// The editor as the environment places it.
    pub fn new(editor: &'static dyn Editor, places: &Places) -> Self {
        let (variable, usual) = editor.folder();
        let folder = places.folder(variable, usual);
        let real = folder.canonicalize().ok();
        let is_this = |known: &Self| {
            known.editor.id() == editor.id() && real.is_some() && known.folder.canonicalize().ok() == real
        };
        let known = Self::recorded(&places.state).into_iter().find(is_this);
        known.unwrap_or_else(|| Self { editor, folder, state: places.state.clone() })
    }

    /// Each editor as the environment places it, then every other folder that has the hooks.
    pub fn all(places: &Places) -> Vec<Self> {
        let mut all = Vec::from(EDITORS.map(|editor| Self::new(editor, places)));
        let mut others = Self::recorded(&places.state);
        others.retain(|other| all.iter().all(|setup| setup.state_file("json") != other.state_file("json")));
        all.extend(others);
        all
    }

    fn recorded(state: &Path) -> Vec<Self> {
        let files = fs::read_dir(state.join(FOLDER)).into_iter().flatten().flatten();
        let setup = |Receipts { editor, folder, .. }| {
            Some(Self { editor: crate::editor(&editor)?, folder, state: state.to_owned() })
        };
        let mut all: Vec<_> = files.filter_map(|file| setup(Receipts::read(&file.path())?)).collect();
        all.sort_by(|a, b| a.folder.cmp(&b.folder));
        all
    }

    /// The command `hostward hooks VERB` for this editor, with the variable that names its folder if that is not the
    /// usual one.
    pub fn command_to(&self, verb: &str) -> String {
        let (variable, usual) = self.editor.folder();
        let is_usual = std::env::home_dir().is_some_and(|home| home.join(usual) == self.folder);
        let prefix = format!("{variable}={} ", quote(&self.folder.to_string_lossy()));
        format!("{}hostward hooks {verb} {}", if is_usual { "" } else { &prefix }, self.editor.id())
    }

    /// Installs the hooks in place of any earlier ones, and confines the shell or stops doing so.
    pub fn install(&self, places: &Places, confinement: Option<&Confinement>) -> Result<Changes, Error> {
        let mut changes = self.remove()?;
        changes.receipts.is_incomplete = self.leaves_confinement().is_some();
        let hooks = EVENTS.map(|event| self.hook(event, places, confinement.is_some()));
        let receipt = changes.file(&self.hooks_file())?.add(&hooks)?;
        changes.receipts.added.push(receipt);
        if let Some(confinement) = confinement {
            let file = changes.file(&self.sandbox_file())?;
            let receipt = file.add(&self.editor.confine(confinement, file.value()))?;
            changes.receipts.added.push(receipt);
            changes.receipts.basis = Some(confinement.basis.clone());
        }
        Ok(changes)
    }

    /// Takes back what was installed. Without its receipts it still finds the hooks, though not the sandbox's settings.
    pub fn remove(&self) -> Result<Changes, Error> {
        let (editor, folder) = (self.editor.id().to_owned(), self.folder.clone());
        let receipts = Receipts {
            version: VERSION,
            editor,
            folder,
            added: Vec::new(),
            basis: None,
            is_incomplete: false,
        };
        let mut changes = Changes { files: Vec::new(), path: self.state_file("json"), receipts };
        for receipt in self.receipts().iter().flat_map(|it| it.added.iter().rev()) {
            changes.file(&receipt.path)?.take_back(receipt)?;
        }
        let file = changes.file(&self.hooks_file())?;
        for event in EVENTS {
            file.remove_from_groups(&["hooks", event], "hooks", |hook| self.is_ours(hook))?;
        }
        Ok(changes)
    }

    /// Whether it has hooks that need this config or this state folder.
    pub fn serves(&self, places: &Places) -> bool {
        let options = [("--config", &places.config), ("--state", &self.state)];
        let options = options.map(|(name, path)| format!("{name} {} ", quote(&path.to_string_lossy())));
        self.state_file("json").exists()
            || self.installed().iter().any(|(_, _, command)| options.iter().any(|it| command.contains(it)))
    }

    /// How to get rid of a hook that fails, as a sentence.
    pub fn way_out(&self) -> String {
        let (remove, file) = (self.command_to("remove"), self.hooks_file());
        format!("To remove it, run `{remove}`, or delete its entries in {}.", file.display())
    }

    /// Says so if the config has changed since the shell was confined. `wanted` is what it asks for now.
    pub fn outdated(&self, wanted: &Confinement) -> Option<String> {
        (self.receipts()?.basis? != wanted.basis).then(|| {
            format!(
                "the config's vouched hosts or secret files have changed since the shell was confined. Run `{} \
                 {CONFINE_FLAG}`",
                self.command_to("install")
            )
        })
    }

    fn receipts(&self) -> Option<Receipts> {
        Receipts::read(&self.state_file("json"))
    }

    /// Each event that has a hook of ours, with the index of its group and its command.
    pub(crate) fn installed(&self) -> Vec<(&'static str, usize, String)> {
        let Ok(Layer { value, .. }) = Layer::read(self.hooks_file()) else { return Vec::new() };
        let find = |event| {
            value["hooks"][event].as_array()?.iter().enumerate().find_map(|(index, group)| {
                let hook = group["hooks"].as_array()?.iter().find(|hook| self.is_ours(hook))?;
                Some((event, index, hook["command"].as_str()?.to_owned()))
            })
        };
        EVENTS.into_iter().filter_map(find).collect()
    }

    pub(crate) fn hooks_file(&self) -> PathBuf {
        self.folder.join(self.editor.hooks_file())
    }

    pub(crate) fn sandbox_file(&self) -> PathBuf {
        self.folder.join(self.editor.sandbox_file())
    }

    /// The files that hold every editor's hooks and sandbox. Other editors are looked for in `home`.
    pub fn settings_files(&self, home: Option<&Path>) -> Vec<PathBuf> {
        let usual = |editor: &'static dyn Editor| {
            Some(Self { editor, folder: home?.join(editor.folder().1), state: self.state.clone() })
        };
        let setups = EDITORS.into_iter().filter_map(usual).chain([self.clone()]);
        setups.flat_map(|setup| [setup.hooks_file(), setup.sandbox_file()]).collect()
    }

    /// The sandbox's settings that [`Self::remove`] would leave for want of a receipt, and their file.
    pub fn leaves_confinement(&self) -> Option<String> {
        let leaves = self.receipts().map_or_else(|| self.confines(), |receipts| receipts.is_incomplete);
        leaves.then(|| format!("{} in {}", self.editor.confining_keys(), self.sandbox_file().display()))
    }

    /// Whether a `matcher` keeps one of the hooks from some tools or events.
    pub(crate) fn is_narrowed(&self) -> bool {
        let Ok(Layer { value, .. }) = Layer::read(self.hooks_file()) else { return false };
        let matcher = |(event, group, _): &(&str, usize, _)| value["hooks"][event][group]["matcher"].as_str();
        self.installed().iter().filter_map(matcher).any(|matcher| !["", "*", ".*"].contains(&matcher))
    }

    pub(crate) fn state_file(&self, extension: &str) -> PathBuf {
        let folder: PathBuf = self.folder.components().collect();
        let hash = hex::encode(&Sha256::digest(folder.as_os_str().as_encoded_bytes())[..6]);
        self.state.join(FOLDER).join(format!("{}-{hash}.{extension}", self.editor.id()))
    }

    fn is_ours(&self, hook: &Value) -> bool {
        let signature = format!(" hook {} ", self.editor.id());
        hook["command"]
            .as_str()
            .is_some_and(|command| command.contains(&signature) && command.contains(" --state "))
    }

    fn hook(&self, event: &str, places: &Places, confines: bool) -> Setting {
        let command = self.command(event, &places.program, &places.config, confines);
        let mut hook = json!({ "type": "command", "command": command, "timeout": TIMEOUT });
        if event == BEFORE_TOOL {
            self.editor.fail_closed(&mut hook);
        }
        Setting::item(&["hooks", event], json!({ "hooks": [hook] }))
    }

    /// Every place is spelled out, because a project can set a hook's environment. A program that is gone stops
    /// nothing, and the person is told at each prompt.
    fn command(&self, event: &str, program: &Path, config: &Path, confines: bool) -> String {
        let [program, config, state, folder] =
            [program, config, &self.state, &self.folder].map(|path| quote(&path.to_string_lossy()));
        let (id, flag) =
            (self.editor.id(), if confines { format!(" {CONFINE_FLAG}") } else { String::new() });
        let run =
            format!("{program} hook {id} {event} --config {config} --state {state} --folder {folder}{flag}");
        if event == BEFORE_TOOL {
            // Without `exec`, dash starts a second process for every tool call.
            return format!("[ ! -x {program} ] || exec {run}");
        }
        let warning = format!("The Hostward hook cannot run. {}", self.way_out());
        format!("{run} || printf %s {}", quote(&json!({ "systemMessage": warning }).to_string()))
    }
}

impl Receipts {
    fn read(path: &Path) -> Option<Self> {
        let receipts: Self = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
        (receipts.version == VERSION).then_some(receipts)
    }
}

impl Changes {
    /// How each file would change.
    pub fn diffs(&self) -> Result<Vec<Diff>, Error> {
        self.files.iter().filter_map(|file| file.diff().transpose()).collect()
    }

    /// Saves the files. The way back is written before them, and deleted after.
    pub fn apply(&self) -> Result<(), Error> {
        self.files.iter().try_for_each(SettingsFile::ensure_unchanged)?;
        if !self.receipts.added.is_empty() {
            write_atomic(&self.path, json!(self.receipts).to_string().as_bytes())?;
        }
        if !self.diffs()?.is_empty() {
            // Earlier hooks say nothing of whether these will arrive.
            let _ = fs::remove_file(self.path.with_extension("heard"));
        }
        self.files.iter().try_for_each(SettingsFile::save)?;
        if self.receipts.added.is_empty() {
            // Receipts that stay behind take back nothing that is not there.
            let _ = fs::remove_file(&self.path);
        }
        Ok(())
    }

    fn file(&mut self, path: &Path) -> Result<&mut SettingsFile, Error> {
        let index = self.files.iter().position(|file| file.path() == path).unwrap_or(self.files.len());
        if index == self.files.len() {
            self.files.push(SettingsFile::open(path)?);
        }
        Ok(&mut self.files[index])
    }
}

/// One word for `sh`. No path holds a NUL, which alone cannot be quoted.
fn quote(text: &str) -> String {
    shlex::try_quote(text).unwrap_or_default().into_owned()
}
