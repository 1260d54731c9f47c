//! The life of a server's process.

use std::sync::Arc;
use std::time::Duration;

use tokio::process::Child;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::Carrier;
use super::stdio::{self, Pipe};
use super::tail::Tail;
use crate::error::Failure;
use crate::link::Link;
use crate::{Fault, Launched};

/// How long a server has to exit once its stdin is closed, and then once it has been sent SIGTERM.
const AFTER_EOF: Duration = Duration::from_secs(1);
const AFTER_TERM: Duration = Duration::from_secs(2);
/// How long a dying server's last words are waited for. A descendant may hold its pipes open.
const LAST_WORDS: Duration = Duration::from_millis(500);

/// How many more times that long a reply is waited for, if it has been read and is not yet parsed.
const MAX_WAITS_FOR_A_REPLY: u32 = 20;

/// A child that lives until it exits or its link ends.
pub(super) struct Process {
    life: JoinHandle<()>,
    backlog: Option<Backlog>,
}

impl Process {
    pub(super) fn attach(
        Launched { child, guard }: Launched,
        link: impl FnOnce(Carrier) -> Arc<Link>,
    ) -> Result<(Arc<Link>, Self), Failure> {
        let mut child = KillOnDrop(child);
        let (Some(stdin), Some(stdout)) = (child.0.stdin.take(), child.0.stdout.take()) else {
            return Err(Failure::new(Fault::Launch, "the launcher did not pipe stdin and stdout"));
        };
        let (tail, stderr, backlog) = (Arc::new(Tail::default()), child.0.stderr.take(), Backlog::of(&stdin));
        let (pipe, queued) = Pipe::new(tail.clone());
        let link = link(Carrier::Pipe(pipe));
        let pumps = Pumps {
            writer: AbortOnDropHandle::new(tokio::spawn(stdio::write(link.clone(), stdin, queued))),
            reader: AbortOnDropHandle::new(tokio::spawn(stdio::read(link.clone(), stdout))),
            drain: AbortOnDropHandle::new(tokio::spawn(async move {
                if let Some(stderr) = stderr {
                    tail.drain(stderr).await;
                }
            })),
        };
        let life = tokio::spawn({
            let link = link.clone();
            async move {
                pumps.run(&link, &mut child.0).await;
                drop((child, guard));
            }
        });
        Ok((link, Self { life, backlog }))
    }

    pub(super) async fn input_was_read(&self) {
        loop {
            sleep(Duration::from_millis(100)).await;
            if self.backlog.as_ref().is_none_or(Backlog::is_empty) {
                return;
            }
        }
    }

    /// Waits for the child to be gone, once its link has ended.
    pub(super) async fn ended(&mut self) {
        // It is a second handle on stdin, which the child must see closed.
        self.backlog = None;
        let _ = (&mut self.life).await;
    }
}

struct Pumps {
    writer: AbortOnDropHandle<()>,
    reader: AbortOnDropHandle<()>,
    drain: AbortOnDropHandle<()>,
}

impl Pumps {
    async fn run(mut self, link: &Link, child: &mut Child) {
        let output_ended = tokio::select! {
            () = link.ended() => false,
            _ = &mut self.reader => true,
            _ = &mut self.writer => false,
            _ = child.wait() => false,
        };
        if link.is_open() {
            // What is still queued stays unsent, and is reported so.
            self.writer.abort();
            if !output_ended {
                let mut waits = 0..MAX_WAITS_FOR_A_REPLY;
                while timeout(LAST_WORDS, &mut self.reader).await.is_err()
                    && link.has_message_in_hand()
                    && waits.next().is_some()
                {}
            }
            let (status, _) =
                tokio::join!(timeout(LAST_WORDS, child.wait()), timeout(LAST_WORDS, &mut self.drain));
            link.close(match status {
                Ok(Ok(status)) => Failure::new(Fault::Exited, status.to_string()),
                _ => Failure::new(Fault::Exited, "it closed its stdin or stdout"),
            });
        }
        if timeout(AFTER_EOF, child.wait()).await.is_ok() {
            return;
        }
        terminate(child);
        if timeout(AFTER_TERM, child.wait()).await.is_err() {
            let _ = timeout(AFTER_TERM, child.kill()).await;
        }
    }
}

/// Covers a runtime that is dropped while the child runs.
struct KillOnDrop(Child);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        let _ = self.0.start_kill();
    }
}

#[cfg(unix)]
fn terminate(child: &mut Child) {
    use rustix::process::{Pid, Signal, kill_process};
    // There is no id once the child has been reaped, so this cannot reach a process that reuses it.
    if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
        let _ = kill_process(pid, Signal::TERM);
    }
}

#[cfg(not(unix))]
fn terminate(child: &mut Child) {
    let _ = child.start_kill();
}

/// Tells whether the child has read what is in its stdin, and so a slow start from an ignored message.
#[cfg(target_os = "linux")]
struct Backlog(std::os::fd::OwnedFd);

#[cfg(target_os = "linux")]
impl Backlog {
    fn of(stdin: &tokio::process::ChildStdin) -> Option<Self> {
        std::os::fd::AsFd::as_fd(stdin).try_clone_to_owned().ok().map(Self)
    }

    fn is_empty(&self) -> bool {
        !rustix::io::ioctl_fionread(&self.0).is_ok_and(|unread| unread > 0)
    }
}

#[cfg(not(target_os = "linux"))]
enum Backlog {}

#[cfg(not(target_os = "linux"))]
impl Backlog {
    fn of(_: &tokio::process::ChildStdin) -> Option<Self> {
        None
    }

    fn is_empty(&self) -> bool {
        match *self {}
    }
}
