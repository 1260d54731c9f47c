//! Stdio servers.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use hostward_client::{Client, Launch, Launched, Launcher, Spec, Transport};
use hostward_wire::{Era, method};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe::{self, Receiver, Sender};
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::sync::mpsc;

use super::{discovered, initialized, result, soon};

/// A server that is a shell script, run in `folder`.
pub(crate) fn shell(folder: &Path, script: &str) -> Spec {
    Spec::new("tracker", Transport::Stdio(Arc::new(Shell(folder.to_owned(), script.to_owned()))))
}

struct Shell(PathBuf, String);

impl Launcher for Shell {
    fn launch(&self) -> Launch<'_> {
        Box::pin(async {
            let mut command = Command::new("sh");
            command.args(["-c", &self.1]).current_dir(&self.0);
            let child =
                command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
            Ok(Launched { child, guard: Box::new(()) })
        })
    }
}

/// A server whose every process is a [`Peer`].
pub(crate) fn piped() -> (Spec, Launches) {
    let (sender, launches) = mpsc::unbounded_channel();
    (Spec::new("tracker", Transport::Stdio(Arc::new(Puppet(sender)))), Launches(launches))
}

/// Launches a `cat` that only stands for the process: its pipes are swapped for ones that lead to the test.
struct Puppet(mpsc::UnboundedSender<Peer>);

impl Launcher for Puppet {
    fn launch(&self) -> Launch<'_> {
        Box::pin(async {
            let mut child = Command::new("cat").stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
            let ((to_peer, input), (output, from_peer)) = (pipe::pipe()?, pipe::pipe()?);
            let life = child.stdin.replace(ChildStdin::from_std(to_peer.into_blocking_fd()?.into())?);
            child.stdout = Some(ChildStdout::from_std(from_peer.into_blocking_fd()?.into())?);
            let _ = self.0.send(Peer { input: BufReader::new(input), output, _life: life });
            Ok(Launched { child, guard: Box::new(()) })
        })
    }
}

pub(crate) struct Launches(mpsc::UnboundedReceiver<Peer>);

impl Launches {
    pub(crate) async fn next(&mut self) -> Peer {
        soon(self.0.recv()).await.unwrap()
    }

    /// The next process, once it has answered the handshake of `era`.
    pub(crate) async fn greet(&mut self, era: Era) -> Peer {
        let mut peer = self.next().await;
        match era {
            Era::Modern => drop(peer.answer(method::DISCOVER, discovered()).await),
            Era::Legacy => peer.initialize("2025-11-25").await,
        }
        peer
    }

    /// A client that speaks only `era`, and its running server.
    pub(crate) async fn connect(&mut self, spec: Spec, era: Era) -> (Client, Peer) {
        let client = Client::new(Spec { era: Some(era), ..spec });
        let (connected, peer) = tokio::join!(client.connect(), self.greet(era));
        connected.unwrap();
        (client, peer)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// The server's end of the pipes. The process exits when this is dropped.
pub(crate) struct Peer {
    pub(crate) input: BufReader<Receiver>,
    pub(crate) output: Sender,
    _life: Option<ChildStdin>,
}

impl Peer {
    /// The next line, which is empty once stdin has closed.
    pub(crate) async fn line(&mut self) -> String {
        let mut line = String::new();
        soon(self.input.read_line(&mut line)).await.unwrap();
        line
    }

    pub(crate) async fn receive(&mut self) -> Value {
        serde_json::from_str(&self.line().await).unwrap()
    }

    pub(crate) async fn expect(&mut self, method: &str) -> Value {
        let message = self.receive().await;
        assert_eq!(message["method"], method, "{message}");
        message
    }

    pub(crate) async fn send(&mut self, line: impl Display) {
        self.output.write_all(format!("{line}\n").as_bytes()).await.unwrap();
    }

    /// Answers the next request, and gives it.
    pub(crate) async fn answer(&mut self, method: &str, answer: Value) -> Value {
        let request = self.expect(method).await;
        self.send(result(&request, answer)).await;
        request
    }

    pub(crate) async fn initialize(&mut self, revision: &str) {
        self.answer(method::INITIALIZE, initialized(revision)).await;
        self.expect(method::INITIALIZED).await;
    }

    /// Shows that the client has read all that was sent, and has sent nothing since.
    pub(crate) async fn assert_quiet(&mut self) {
        self.send(r#"{"jsonrpc":"2.0","id":"quiet","method":"ping"}"#).await;
        assert_eq!(self.receive().await["id"], "quiet");
    }

    /// Answers nothing more, and exits when stdin closes.
    pub(crate) async fn ignore_the_rest(mut self) {
        while !self.line().await.is_empty() {}
    }
}
