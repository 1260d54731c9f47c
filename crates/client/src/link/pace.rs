//! Slowing down a server that keeps talking without answering anything.
//!
//! Reading such a server as fast as it writes would take a whole core from every other server's calls. Nothing is
//! dropped: it waits for room in its pipe or socket.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

/// What handling a message costs beside its bytes, in bytes.
const PER_MESSAGE: usize = 512;
/// The same for finding a line.
const PER_LINE: usize = 32;
/// Passing over bytes, against parsing them.
const SKIPPING_IS_FASTER_BY: usize = 4;
/// What is read for each millisecond of pause: about a hundred short messages.
const PER_MILLISECOND: usize = 64 << 10;

#[derive(Default)]
pub(crate) struct Pace {
    /// The cost of what has arrived since the last answer or pause.
    owed: AtomicUsize,
    /// The bytes read since the last answer.
    unanswered: AtomicUsize,
}

impl Pace {
    pub(crate) fn received(&self, bytes: usize) {
        self.owed.fetch_add(bytes + PER_MESSAGE, Ordering::Relaxed);
    }

    /// Charges for bytes that may never make a message: blank lines, comments, or a line without end. The first
    /// `max_message` could be one answer, so only their lines count.
    pub(crate) fn read(&self, chunk: &[u8], max_message: usize) {
        let lines = memchr::memchr_iter(b'\n', chunk).count() + memchr::memchr_iter(b'\r', chunk).count();
        let is_excess = self.unanswered.fetch_add(chunk.len(), Ordering::Relaxed) > max_message;
        let skipped = if is_excess { chunk.len() / SKIPPING_IS_FASTER_BY } else { 0 };
        self.owed.fetch_add(lines * PER_LINE + skipped, Ordering::Relaxed);
    }

    pub(super) fn answered(&self) {
        self.owed.store(0, Ordering::Relaxed);
        self.unanswered.store(0, Ordering::Relaxed);
    }

    /// A reader calls this after each message and each read. With no pause due, it still lets other tasks run now and then.
    pub(crate) async fn keep(&self) {
        match self.owed.load(Ordering::Relaxed) / PER_MILLISECOND {
            0 => tokio::task::coop::consume_budget().await,
            due => {
                self.owed.store(0, Ordering::Relaxed);
                tokio::time::sleep(Duration::from_millis(due as u64)).await;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::Instant;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_flood_is_slowed_and_answers_are_not() {
        let pause = async |messages, bytes, answers| {
            let (pace, start) = (Pace::default(), Instant::now());
            for _ in 0..messages {
                pace.received(bytes);
                if answers {
                    pace.answered();
                }
                pace.keep().await;
            }
            start.elapsed().as_millis()
        };
        assert_eq!(pause(50, 100, false).await, 0);
        assert_eq!(pause(1280, 0, false).await, 10);
        assert_eq!(pause(1, 1 << 20, false).await, 16);
        assert_eq!(pause(1280, 1 << 20, true).await, 0);
    }

    #[tokio::test(start_paused = true)]
    async fn bytes_that_make_no_message_are_slowed_and_a_long_answer_is_not() {
        let pause = async |byte, reads| {
            let (pace, start) = (Pace::default(), Instant::now());
            for _ in 0..reads {
                pace.read(&vec![byte; 64 << 10], 1 << 20);
                pace.keep().await;
            }
            start.elapsed().as_millis()
        };
        assert_eq!((pause(b'\n', 1).await, pause(b'\r', 1).await), (32, 32));
        assert_eq!(pause(b'a', 16).await, 0);
        assert_eq!(pause(b'a', 17 + 40).await, 10);
    }
}
