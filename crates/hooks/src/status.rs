//! Whether an editor's hooks are installed, arriving and in force.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hostward_import::Places;
use serde::Serialize;
use serde::de::IgnoredAny;

use crate::install::{CONFINE_FLAG, EVENTS};
use crate::layers::Layer;
use crate::{Confinement, Setup};

/// In the state folder. It exists once hooks were installed or heard from.
pub(crate) const FOLDER: &str = "hooks";

/// How things stand for one editor in one project. The texts name the project's files, so show them with care.
#[derive(Debug, Serialize)]
pub struct Status {
    /// The editor's id.
    pub client: &'static str,
    /// The editor's own folder.
    pub folder: PathBuf,
    /// Whether its settings have the hooks.
    pub installed: bool,
    /// Why they do not run here, if they do not.
    pub problem: Option<String>,
    /// How they differ from what would be installed now, if they run another program or serve other files.
    pub mismatch: Option<String>,
    /// When a hook last ran, in any project.
    #[serde(skip)]
    pub last_heard: Option<SystemTime>,
    /// Whether commands are confined here.
    pub shell_confined: bool,
    /// What is wrong with the confinement that was asked for.
    pub shell_problem: Option<String>,
    /// What hooks cannot cover.
    pub outside: Vec<&'static str>,
}

/// Whether any hook may have announced a call to this state folder. It spares the database where none is installed.
pub fn has_been_heard(state: &Path) -> bool {
    state.join(FOLDER).exists()
}

impl Setup {
    /// Notes that a hook has run.
    pub fn note_heard(&self) -> std::io::Result<()> {
        let path = self.state_file("heard");
        // Truncating would have ext4 flush the file when it is closed.
        let open = || File::options().append(true).create(true).open(&path);
        let file = open().or_else(|_| fs::create_dir_all(self.state.join(FOLDER)).and_then(|()| open()))?;
        file.set_modified(SystemTime::now())
    }

    /// Says so if commands in `project` could rewrite the editor's transcripts, which decide whose words vouch.
    pub fn exposed_by(&self, project: &Path) -> Option<String> {
        self.folder.starts_with(project).then(|| {
            format!(
                "commands that start in {} can change the editor's own files. Start it in a project",
                project.display()
            )
        })
    }

    /// Says so if the editor will ignore the file of hooks. Editors take stricter JSON than Hostward edits.
    pub fn ignored(&self) -> Option<String> {
        let (path, title) = (self.hooks_file(), self.editor.title());
        let text = fs::read_to_string(&path).ok()?;
        let text = if self.editor.takes_a_bom() { text.trim_start_matches('\u{feff}') } else { &text };
        let line = serde_json::from_str::<IgnoredAny>(text).err()?.line();
        Some(format!(
            "{title} ignores {}, which is not plain JSON at line {line}. Take out comments, trailing commas and any byte \
             order mark",
            path.display()
        ))
    }

    /// Whether the hooks were installed with the shell confined.
    pub fn confines(&self) -> bool {
        self.installed().iter().any(|(_, _, command)| command.contains(CONFINE_FLAG))
    }

    /// The command that installs them again as they are.
    fn again(&self) -> String {
        self.command_to("install") + if self.confines() { " --confine-shell" } else { "" }
    }

    /// Says so if the installed command, as `words`, is not for this program and its files.
    fn mismatch(&self, words: &[String], places: &Places) -> Option<String> {
        let after = |flag: &str| words.iter().skip_while(|word| *word != flag).nth(1);
        let named = [
            (words.first(), &places.program),
            (after("--config"), &places.config),
            (after("--state"), &places.state),
            (after("--folder"), &self.folder),
        ];
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        named.into_iter().find_map(|(found, wanted)| {
            let found = found.filter(|found| real(found.as_ref()) != real(wanted))?;
            Some(format!("they use {found}, not {}. Run `{}`", wanted.display(), self.again()))
        })
    }

    /// How things stand in `project`. `wanted` is the confinement that the config asks for now, and `loosened` is why
    /// the hook would ask before a command there.
    pub fn status(
        &self,
        places: &Places,
        project: &Path,
        wanted: Option<&Confinement>,
        loosened: Option<String>,
    ) -> Status {
        let (hooks, confines, again) = (self.installed(), self.confines(), self.again());
        let words = hooks.first().and_then(|(_, _, command)| shlex::split(command)).unwrap_or_default();
        let problem = match words.first() {
            None => Layer::read(self.hooks_file()).err(),
            Some(_) if hooks.len() < EVENTS.len() => {
                Some(format!("some of them were deleted. Run `{again}`"))
            }
            Some(_) if self.is_narrowed() => {
                Some(format!("a `matcher` keeps them from some tools or events. Run `{again}`"))
            }
            Some(program) if !Path::new(&program).is_file() => {
                Some(format!("{program} is gone. Run `{again}`"))
            }
            Some(_) => self.ignored().or_else(|| self.editor.runs_hooks(self, project).err()),
        };
        let broken = || loosened.or_else(|| Confinement::obstacle(self.editor));
        let ignored = self.ignored().filter(|_| self.hooks_file() == self.sandbox_file());
        let broken = confines.then(|| ignored.or_else(broken)).flatten();
        let caveat = || {
            let outdated = wanted.and_then(|wanted| self.outdated(wanted));
            outdated.or_else(|| self.editor.exception(self)).or_else(|| self.exposed_by(project))
        };
        let shell_confined = confines && broken.is_none();
        let shell = (!shell_confined).then_some("everything that a command does");
        Status {
            client: self.editor.id(),
            folder: self.folder.clone(),
            installed: !hooks.is_empty(),
            mismatch: self.mismatch(&words, places).filter(|_| problem.is_none()),
            problem,
            last_heard: self.state_file("heard").metadata().and_then(|file| file.modified()).ok(),
            shell_confined,
            shell_problem: broken.or_else(|| confines.then(caveat).flatten()),
            outside: shell.into_iter().chain(self.editor.outside().iter().copied()).collect(),
        }
    }
}
