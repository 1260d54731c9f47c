//! Telling a hook that the user's editor ran from one that a model's command ran, by itself or through a second editor.
//!
//! An editor that is about to use a tool is noted, and whatever then comes from below it is not believed. This reads
//! `/proc`, so it finds nothing on other systems. A command that is not confined can still hide its descent, just as it
//! can change the config.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Duration;
use std::{env, io};

use crate::status::FOLDER;
use crate::{EDITORS, Setup};

/// Bounds the walk up the processes.
const MAX_DEPTH: usize = 128;
/// How long a conversation is remembered, once its editor has gone, for the commands that it left running.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// Where this hook's process comes from.
pub struct Lineage {
    /// Holds an empty file `PID-START-` for each editor's process, and `PID-START-SESSION` for each conversation of
    /// that process that has used a tool.
    folder: PathBuf,
    /// The process that had this hook run.
    runner: Option<Process>,
}

struct Process {
    id: u32,
    parent: u32,
    /// `PID-START`, which no later process has.
    name: String,
}

impl Lineage {
    /// That of this process.
    pub fn of_this_hook(setup: &Setup) -> Self {
        let parent = Process::read("self").and_then(|own| own.parent());
        let runner = parent.and_then(|it| if it.is_the_hooks_shell() { it.parent() } else { Some(it) });
        Self { folder: setup.state.join(FOLDER).join("commands"), runner }
    }

    /// Whether a model's command led to this hook.
    pub fn is_from_a_command(&self) -> bool {
        let (mut notes, Some(runner)) = (self.notes(), &self.runner) else { return false };
        notes.retain(|(_, session)| !session.is_empty());
        if notes.is_empty() {
            return false;
        }
        let is_noted = |process: Process| notes.iter().any(|(name, _)| *name == process.name);
        // A command that takes its shell's place, or leaves its parent, still has the variables that it was given.
        let is_a_commands = |variable: &dyn Fn(&str) -> Option<String>| {
            let mut sessions = EDITORS.into_iter().filter_map(|editor| editor.command_of(variable));
            sessions.any(|session| notes.iter().any(|(_, noted)| *noted == hex::encode(&session)))
        };
        let inherited = runner.list("environ");
        let of_the_runner = |name: &str| {
            inherited.iter().find_map(|entry| Some(entry.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
        };
        is_a_commands(&|name| env::var(name).ok())
            || is_a_commands(&of_the_runner)
            || std::iter::successors(runner.parent(), Process::parent).take(MAX_DEPTH).any(is_noted)
    }

    /// Notes that a conversation starts or gets a prompt, which shows that the runner is an editor. A shell in which
    /// someone tries a hook is none, and nor is the process that takes in an orphan.
    pub fn note_editor(&self) -> io::Result<()> {
        let Some(path) = self.note_of("").filter(|path| !path.exists()) else { return Ok(()) };
        for (name, session) in self.notes() {
            let (id, note) =
                (name.split('-').next().unwrap_or_default(), self.folder.join(format!("{name}-{session}")));
            let age = note.metadata().and_then(|note| note.modified()).ok().and_then(|at| at.elapsed().ok());
            let is_spent = session.is_empty() || age.is_some_and(|age| age > KEPT_FOR);
            if is_spent && Process::read(id).is_none_or(|process| process.name != name) {
                // Another hook may have removed it first.
                let _ = fs::remove_file(note);
            }
        }
        fs::create_dir_all(&self.folder).and_then(|()| File::create(path)).map(drop)
    }

    /// Notes that the editor is about to use a tool in `session`. A server's tool can start a program as a shell can.
    pub fn note_tool(&self, session: &str) -> io::Result<()> {
        match (self.note_of(""), self.note_of(session)) {
            (Some(editor), Some(path)) if !path.exists() && editor.exists() => File::create(path).map(drop),
            _ => Ok(()),
        }
    }

    /// What the person is told of a hook that [comes from a command](Self::is_from_a_command).
    pub fn warning(&self) -> String {
        format!(
            "Hostward: a model's command started this editor, so nothing typed here vouches. If that is not so, delete {}.",
            self.folder.display()
        )
    }

    fn note_of(&self, session: &str) -> Option<PathBuf> {
        let runner = self.runner.as_ref()?;
        // The cut keeps the name within a file system's limit. Editors' ids are far shorter.
        Some(self.folder.join(format!("{}-{:.200}", runner.name, hex::encode(session))))
    }

    /// Each noted process's name, and its session in hexadecimal.
    fn notes(&self) -> Vec<(String, String)> {
        let names = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|file| file.file_name());
        let split = |name: &str| name.rsplit_once('-').map(|(a, b)| (a.to_owned(), b.to_owned()));
        names.filter_map(|name| split(name.to_str()?)).collect()
    }
}

impl Process {
    fn read(id: &str) -> Option<Self> {
        Self::parse(&String::from_utf8_lossy(&fs::read(format!("/proc/{id}/stat")).ok()?))
    }

    /// The program's name comes second, in brackets, and may hold anything. See proc_pid_stat(5).
    fn parse(stat: &str) -> Option<Self> {
        let id = stat.split(' ').next()?.parse().ok()?;
        let mut fields = stat.rsplit_once(") ")?.1.split(' ');
        let (parent, start) = (fields.nth(1)?.parse().ok()?, fields.nth(17)?);
        Some(Self { id, parent, name: format!("{id}-{start}") })
    }

    fn parent(&self) -> Option<Self> {
        Self::read(&self.parent.to_string())
    }

    /// Whether it is the shell that an editor started for the installed command. Before a tool, that shell is gone.
    fn is_the_hooks_shell(&self) -> bool {
        let words = self.list("cmdline").pop().and_then(|script| shlex::split(&script)).unwrap_or_default();
        let own = env::args_os().map(|word| word.to_string_lossy().into_owned());
        let command: Vec<_> = own.chain(["||", "printf"].map(str::to_owned)).collect();
        words.windows(command.len()).any(|part| part == command)
    }

    fn list(&self, file: &str) -> Vec<String> {
        let bytes = fs::read(format!("/proc/{}/{file}", self.id)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_programs_name_cannot_give_it_another_parent() {
        let stat = "7 (a) S 1 1 (b) S 3 7 7 0 -1 4194304 0 0 0 0 0 0 0 0 20 0 1 0 99 8 8";
        let process = Process::parse(stat).unwrap();
        assert_eq!((process.parent, &*process.name), (3, "7-99"));
    }
}
