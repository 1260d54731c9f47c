//! Stderr for a process that serves others, and so must not stop when nobody reads it.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

/// Unwritten bytes, past which lines are dropped and counted.
const MAX_BYTES: usize = 1 << 20;
/// How long an exit waits for the last lines.
const LAST_WAIT: Duration = Duration::from_secs(1);

static IS_ON: AtomicBool = AtomicBool::new(false);
static STATE: Mutex<State> = Mutex::new(State::new());
static CHANGED: Condvar = Condvar::new();

struct State {
    text: String,
    dropped: usize,
    is_writing: bool,
}

impl State {
    const fn new() -> Self {
        Self { text: String::new(), dropped: 0, is_writing: false }
    }

    fn add(&mut self, line: &str) {
        match self.text.len() < MAX_BYTES {
            true => self.text.push_str(line),
            false => self.dropped += 1,
        }
    }

    fn take(&mut self) -> String {
        let text = std::mem::take(&mut self.text);
        match std::mem::take(&mut self.dropped) {
            0 => text,
            lines => {
                format!("{text}warning: {lines} lines were dropped, because stderr was not being read\n")
            }
        }
    }
}

/// From now on, a thread of its own writes to stderr.
pub(crate) fn start() {
    let started = std::thread::Builder::new().name("hostward-stderr".into()).spawn(write);
    IS_ON.store(started.is_ok(), Ordering::Relaxed);
}

/// Whether `line` was taken.
pub(super) fn offer(line: &str) -> bool {
    let is_on = IS_ON.load(Ordering::Relaxed);
    if is_on {
        STATE.lock().add(line);
        CHANGED.notify_all();
    }
    is_on
}

pub(crate) fn flush() {
    CHANGED.wait_while_for(&mut STATE.lock(), |state| state.is_writing || !state.text.is_empty(), LAST_WAIT);
}

fn write() {
    let mut state = STATE.lock();
    loop {
        CHANGED.wait_while(&mut state, |state| state.text.is_empty());
        let text = state.take();
        state.is_writing = true;
        // There is nowhere left to report a failure of stderr.
        let _ = MutexGuard::unlocked(&mut state, || anstream::stderr().write_all(text.as_bytes()));
        state.is_writing = false;
        CHANGED.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_past_the_bound_are_counted() {
        let (mut state, long) = (State::new(), "x".repeat(MAX_BYTES));
        [&long, "a\n", "b\n"].into_iter().for_each(|line| state.add(line));
        assert!(state.take().strip_prefix(&long).unwrap().starts_with("warning: 2 lines were dropped"));
        assert_eq!(state.take(), "");
    }
}
