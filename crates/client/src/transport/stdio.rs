//! Messages as lines on a child's pipes. One task writes and one reads, however many calls are open.

use std::sync::Arc;

use hostward_wire::{Message, lines};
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
        message: &Message,
        call: Option<Arc<Call>>,
        slot: Option<OwnedSemaphorePermit>,
    ) {
        let mut line = message.to_vec();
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
    let mut batch = Vec::new();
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
            if call.is_none_or(|call| !call.has_ended() && call.depart()) {
                batch.extend_from_slice(&line);
            }
            next = (batch.len() < CHUNK).then(|| queued.try_recv().ok()).flatten();
        }
        if stdin.write_all(&batch).await.is_err() {
            return;
        }
        batch.clear();
        batch.shrink_to(CHUNK);
    }
}

pub(super) async fn read(link: Arc<Link>, mut stdout: ChildStdout) {
    let mut decoder = lines::Decoder::new(link.spec.limits.max_message);
    let mut buffer = vec![0; CHUNK];
    while let Ok(count @ 1..) = stdout.read(&mut buffer).await {
        let mut input = &buffer[..count];
        while let Some(line) = decoder.next(&mut input) {
            link.receive(line, None);
            // A flood of short lines must not keep other tasks from running.
            tokio::task::coop::consume_budget().await;
        }
    }
    if let Some(line) = decoder.finish() {
        link.receive(line, None);
    }
}
