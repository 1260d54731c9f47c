//! Messages as lines on a child's pipes. One task writes and one reads, however many calls are open.

use std::sync::Arc;

use hostward_wire::lines;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{OwnedSemaphorePermit, mpsc};

use super::tail::Tail;
use crate::link::{Call, Link};

/// The size of a Linux pipe: what one read can return, and what is gathered for one write.
const CHUNK: usize = 64 << 10;

pub(crate) struct Pipe {
    /// Bounded by the slots that its calls and replies hold.
    outbox: mpsc::UnboundedSender<Outgoing>,
    pub(super) tail: Arc<Tail>,
}

pub(super) struct Outgoing {
    line: Vec<u8>,
    call: Option<Arc<Call>>,
    _slot: Option<OwnedSemaphorePermit>,
}

impl Pipe {
    pub(super) fn new(tail: Arc<Tail>) -> (Self, mpsc::UnboundedReceiver<Outgoing>) {
        let (outbox, queued) = mpsc::unbounded_channel();
        (Self { outbox, tail }, queued)
    }

    pub(super) fn queue(
        &self,
        mut line: Vec<u8>,
        call: Option<Arc<Call>>,
        slot: Option<OwnedSemaphorePermit>,
    ) {
        line.push(b'\n');
        // With the writer gone the link is closing, which fails the call as one that never left.
        let _ = self.outbox.send(Outgoing { line, call, _slot: slot });
    }
}

/// Writes until the pipe breaks, or the link has ended and nothing is queued. Then stdin closes.
pub(super) async fn write(
    link: Arc<Link>,
    mut stdin: ChildStdin,
    mut queued: mpsc::UnboundedReceiver<Outgoing>,
) {
    let mut ended = std::pin::pin!(link.ended());
    let mut batch = Batch::default();
    loop {
        let mut next = tokio::select! {
            biased;
            next = queued.recv() => next,
            () = &mut ended => None,
        };
        if next.is_none() {
            return;
        }
        while let Some(Outgoing { line, call, _slot }) = next {
            batch.add(line, call);
            next = (batch.bytes.len() < CHUNK).then(|| queued.try_recv().ok()).flatten();
        }
        if batch.write_to(&mut stdin).await.is_none() {
            return;
        }
    }
}

/// Lines that go out in one write.
#[derive(Default)]
struct Batch {
    bytes: Vec<u8>,
    written: usize,
    /// Each call, and where its JSON ends.
    calls: Vec<(Arc<Call>, usize)>,
}

impl Batch {
    fn add(&mut self, line: Vec<u8>, call: Option<Arc<Call>>) {
        if call.as_ref().is_some_and(|call| !call.depart()) {
            return;
        }
        if self.bytes.is_empty() {
            self.bytes = line;
        } else {
            self.bytes.extend_from_slice(&line);
        }
        // A server may read a last line that lacks its newline.
        self.calls.extend(call.map(|call| (call, self.bytes.len() - 1)));
    }

    async fn write_to(&mut self, stdin: &mut ChildStdin) -> Option<()> {
        while self.written < self.bytes.len() {
            self.written += stdin.write(&self.bytes[self.written..]).await.ok().filter(|count| *count > 0)?;
        }
        self.calls.clear();
        (self.bytes, self.written) = (Vec::new(), 0);
        Some(())
    }
}

impl Drop for Batch {
    /// The pipe has broken or been given up, so a request that is not all in it will never run.
    fn drop(&mut self) {
        self.calls.iter().filter(|(_, end)| *end > self.written).for_each(|(call, _)| call.turn_back());
    }
}

pub(super) async fn read(link: Arc<Link>, mut stdout: ChildStdout) {
    let max_message = link.spec.limits.max_message;
    let mut decoder = lines::Decoder::new(max_message);
    let mut buffer = vec![0; CHUNK];
    while let Ok(count @ 1..) = stdout.read(&mut buffer).await {
        let mut input = &buffer[..count];
        link.pace.read(input, max_message);
        while let Some(line) = decoder.next(&mut input) {
            link.receive(line, None, None).await;
            link.pace.keep().await;
        }
        link.pace.keep().await;
    }
    if let Some(line) = decoder.finish() {
        link.receive(line, None, None).await;
    }
}
