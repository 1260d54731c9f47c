//! The processes below this one. As a subreaper it never loses one, whatever group or session they move to.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group, wait};

/// Bounds the walk up from a process, which a reused id could turn into a loop.
const MAX_DEPTH: usize = 4096;

#[derive(Clone, Copy)]
pub(super) struct Process {
    id: Pid,
    parent: Option<Pid>,
    pub(super) group: Option<Pid>,
}

impl Process {
    /// A process or a thread.
    pub(super) fn find(id: Pid) -> Option<Self> {
        let stat = fs::read(format!("/proc/{}/stat", id.as_raw_pid())).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The name before it is the process's own choice, and may hold anything.
        let mut numbers = stat.rsplit_once(')')?.1.split_whitespace().skip(1).map(parse_id);
        Some(Self { id, parent: numbers.next()?, group: numbers.next()? })
    }

    pub(super) fn is_ours(self) -> bool {
        let line = std::iter::successors(Some(self), |process| Self::find(process.parent?));
        line.take(MAX_DEPTH).any(|process| process.parent == Some(getpid()))
    }
}

pub(super) fn descendants() -> Vec<Process> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let all = entries.filter_map(|entry| Process::find(parse_id(entry.file_name().to_str()?)?));
    let (mut others, mut ours): (Vec<_>, Vec<_>) = all.partition(|process| process.parent != Some(getpid()));
    let mut next = 0;
    while let Some(parent) = ours.get(next).map(|process| process.id) {
        ours.extend(others.extract_if(.., |process| process.parent == Some(parent)));
        next += 1;
    }
    ours
}

pub(super) fn signal_all(signal: Signal) {
    for process in descendants() {
        let _ = kill_process(process.id, signal);
    }
}

/// Collects the children that have ended, noting the status of `watched`. Returns whether any remain.
pub(super) fn reap(watched: Pid, status: &mut Option<ExitStatus>) -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some((id, ended))) if id == watched => *status = Some(ExitStatus::from_raw(ended.as_raw())),
            Ok(Some(_)) | Err(Errno::INTR) => {}
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

/// Returns once no descendant is left.
pub(super) fn kill_all(watched: Pid, status: &mut Option<ExitStatus>) {
    let own_group = Process::find(getpid()).and_then(|own| own.group);
    let mut pause = Duration::from_millis(1);
    while reap(watched, status) {
        for process in descendants() {
            // A whole group dies at once, so forking does not outrun this. The server has its own session, and so
            // no outsider is in any of its groups.
            if let Some(group) = process.group.filter(|group| Some(*group) != own_group && !group.is_init()) {
                let _ = kill_process_group(group, Signal::KILL);
            }
            let _ = kill_process(process.id, Signal::KILL);
        }
        std::thread::sleep(pause);
        pause = Duration::from_secs(1).min(pause * 2);
    }
}

fn parse_id(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok().filter(|id| *id > 0)?)
}
