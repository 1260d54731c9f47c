//! Child processes that never outlive their test, and what they printed.

use std::fmt;
use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;
use serde_json::Value;

use super::{eventually, fixture};

/// A process whose output is collected as it comes. Dropping this kills it.
pub(crate) struct Running {
    child: Child,
    stdin: Option<Box<dyn Write + Send + Sync>>,
    stdout: Capture,
    stderr: Capture,
}

impl Running {
    pub(crate) fn start(command: &mut Command) -> Self {
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        let (stdout, stderr) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
        let stdin = Box::new(child.stdin.take().unwrap());
        Self { child, stdin: Some(stdin), stdout: Capture::of(stdout), stderr: Capture::of(stderr) }
    }

    /// Starts it on a terminal of its own. All that it shows there counts as its stdout, and Enter is `\r`.
    #[cfg(target_os = "linux")]
    pub(crate) fn on_terminal(mut command: Command) -> Self {
        use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
        use rustix::termios::{Winsize, tcsetwinsize};

        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let ours = std::fs::File::from(openpt(flags).unwrap());
        unlockpt(&ours).unwrap();
        tcsetwinsize(&ours, Winsize { ws_row: 50, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        let theirs = || ioctl_tiocgptpeer(&ours, flags).unwrap();
        let child = command.stdin(theirs()).stdout(theirs()).stderr(theirs()).spawn().unwrap();
        let stdin = Box::new(ours.try_clone().unwrap());
        Self { child, stdin: Some(stdin), stdout: Capture::of(ours), stderr: Capture::of(std::io::empty()) }
    }

    /// Waits for `question` on its terminal, and then presses `keys`.
    #[track_caller]
    pub(crate) fn answer(&mut self, question: &str, keys: &str) {
        self.wait_for(question, |output| output.stdout.contains(question).then_some(()));
        self.send(keys);
    }

    /// The fixture with `args`, over HTTP on a free port, and its URL.
    pub(crate) fn http_fixture(args: &[&str]) -> (Self, String) {
        let mut server = Self::start(Command::new(fixture()).args(args).args(["--http", "127.0.0.1:0"]));
        let url = server.url();
        (server, url)
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    /// Writes to its stdin.
    pub(crate) fn send(&mut self, input: impl AsRef<[u8]>) {
        self.stdin.as_mut().unwrap().write_all(input.as_ref()).unwrap();
    }

    /// Sends a signal by its name, such as `INT`.
    pub(crate) fn signal(&self, name: &str) {
        let kill = format!("kill -s {name} {}", self.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// What it has printed so far.
    pub(crate) fn output(&self) -> Output {
        Output { code: None, stdout: self.stdout.text(), stderr: self.stderr.text() }
    }

    /// Waits until `find` sees something in what it has printed. It fails at once if the process ends first.
    #[track_caller]
    pub(crate) fn wait_for<T>(&mut self, what: &str, mut find: impl FnMut(&Output) -> Option<T>) -> T {
        eventually(what, || {
            let ended = self.has_ended();
            let found = find(&self.output());
            assert!(found.is_some() || !ended, "it ended without {what}: {}", self.output());
            found
        })
    }

    /// Waits for the first whole line with an `http://` address, and returns the address.
    #[track_caller]
    pub(crate) fn url(&mut self) -> String {
        self.wait_for("a URL", |output| {
            [&output.stdout, &output.stderr].into_iter().find_map(|text| {
                let (url, _) = text[text.find("http://")?..].split_once(char::is_whitespace)?;
                Some(url.to_owned())
            })
        })
    }

    /// Closes its stdin and waits for its end.
    #[track_caller]
    pub(crate) fn finish(mut self) -> Output {
        self.stdin = None;
        eventually("the process to end", || self.has_ended().then_some(()));
        Output { code: self.child.wait().unwrap().code(), ..self.output() }
    }

    /// Sends SIGKILL at once, and gives all that it had printed.
    #[track_caller]
    pub(crate) fn kill(mut self) -> Output {
        self.child.kill().unwrap();
        self.finish()
    }

    fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
            && self.stdout.reader.is_finished()
            && self.stderr.reader.is_finished()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if thread::panicking() {
            eprintln!("process {}: {}", self.id(), self.output());
        }
    }
}

struct Capture {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Capture {
    fn of(mut stream: impl Read + Send + 'static) -> Self {
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let sink = bytes.clone();
        let reader = thread::spawn(move || {
            let mut chunk = vec![0; 64 * 1024];
            while let Ok(length @ 1..) = stream.read(&mut chunk) {
                sink.lock().extend_from_slice(&chunk[..length]);
            }
        });
        Self { bytes, reader }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock()).into_owned()
    }
}

/// What a process printed. The assertions chain, and show all of it when they fail.
pub(crate) struct Output {
    /// `None` while it runs, or if a signal ended it.
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Output {
    #[track_caller]
    pub(crate) fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    /// `text` is on stdout.
    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "{text:?} is not on stdout: {self}");
        self
    }

    /// `text` is on stderr.
    #[track_caller]
    pub(crate) fn notes(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "{text:?} is not on stderr: {self}");
        self
    }

    /// `text` is on neither.
    #[track_caller]
    pub(crate) fn lacks(self, text: &str) -> Self {
        assert!(!self.stdout.contains(text) && !self.stderr.contains(text), "{text:?} was printed: {self}");
        self
    }

    /// Stdout, which must be one JSON value.
    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self}"))
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "exit {:?}\n--- stdout\n{:.20000}--- stderr\n{:.20000}",
            self.code, self.stdout, self.stderr
        )
    }
}
