//! Slowing down a server that keeps talking without answering anything.
//!
//! Reading such a server as fast as it writes would take a whole core from every other server's calls. Nothing is
//! dropped: it waits for room in its pipe or socket.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

/// What handling a message costs beside its bytes, in bytes.
const PER_MESSAGE: usize = 512;
/// What is read for each millisecond of pause: about a hundred short messages.
const PER_MILLISECOND: usize = 64 << 10;

/// How much has been received since the last answer or pause.
#[derive(Default)]
pub(crate) struct Pace(AtomicUsize);

impl Pace {
    pub(super) fn received(&self, bytes: usize) {
        self.0.fetch_add(bytes + PER_MESSAGE, Ordering::Relaxed);
    }

    pub(super) fn answered(&self) {
        self.0.store(0, Ordering::Relaxed);
    }

    /// A reader calls this after each message. With no pause due, it still lets other tasks run now and then.
    pub(crate) async fn keep(&self) {
        match self.0.load(Ordering::Relaxed) / PER_MILLISECOND {
            0 => tokio::task::coop::consume_budget().await,
            due => {
                self.0.store(0, Ordering::Relaxed);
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
}
