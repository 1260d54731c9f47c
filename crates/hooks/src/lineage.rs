//! Telling a hook that the user's editor ran from one that a model's command ran, by itself or through a second editor.
//!
//! An editor that is about to run a command is noted, and whatever then comes from below it is not believed. This reads
//! `/proc`, so it finds nothing on other systems. A command that is not confined can still hide its descent, just as it
//! can change the config.

use std::fs::{self, File};
use std::path::PathBuf;
use std::{env, io};

use crate::status::FOLDER;
use crate::{EDITORS, Setup};

/// Bounds the walk up the processes.
const MAX_DEPTH: usize = 128;

/// Where this hook's process comes from.
pub struct Lineage {
    /// Holds an empty file `PID-START-SESSION` for each editor's process and conversation that has run a command.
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
        let (notes, Some(runner)) = (self.notes(), &self.runner) else { return false };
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

    /// Notes that the editor is about to run a command in `session`.
    pub fn note_command(&self, session: &str) -> io::Result<()> {
        let Some(runner) = &self.runner else { return Ok(()) };
        // The cut keeps the name within a file system's limit. Editors' ids are far shorter.
        let path = self.folder.join(format!("{}-{:.200}", runner.name, hex::encode(session)));
        if path.exists() {
            return Ok(());
        }
        for (name, session) in self.notes() {
            let id = name.split('-').next().unwrap_or_default();
            if Process::read(id).is_none_or(|process| process.name != name) {
                // Another hook may have removed it first.
                let _ = fs::remove_file(self.folder.join(format!("{name}-{session}")));
            }
        }
        fs::create_dir_all(&self.folder).and_then(|()| File::create(path)).map(drop)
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
