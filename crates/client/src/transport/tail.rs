//! The last of what a process wrote beside its messages.

use std::collections::VecDeque;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::link::Pace;

const MAX_BYTES: usize = 2_048;
const MAX_NOISE_BYTES: usize = 200;

#[derive(Default)]
pub(super) struct Tail(Mutex<VecDeque<u8>>);

impl Tail {
    /// Reads to the end, since a process whose stderr fills up stops.
    pub(super) async fn drain(&self, mut stderr: impl AsyncRead + Unpin) {
        let (mut buffer, pace) = (vec![0; 16 << 10], Pace::default());
        while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
            self.push(&buffer[..count]);
            pace.received(count);
            pace.keep().await;
        }
    }

    pub(super) fn push_noise(&self, line: &[u8]) {
        self.push(&[b"(on stdout) ", &line[..line.len().min(MAX_NOISE_BYTES)], b"\n"].concat());
    }

    pub(super) fn text(&self) -> String {
        String::from_utf8_lossy(self.0.lock().make_contiguous()).into_owned()
    }

    fn push(&self, bytes: &[u8]) {
        let mut tail = self.0.lock();
        tail.extend(&bytes[bytes.len().saturating_sub(MAX_BYTES)..]);
        let excess = tail.len().saturating_sub(MAX_BYTES);
        tail.drain(..excess);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_flood_on_stderr_is_slowed_and_its_end_is_kept() {
        let (tail, start) = (Tail::default(), tokio::time::Instant::now());
        tail.drain(tokio::io::repeat(b'x').take(1 << 20).chain(&b"last"[..])).await;
        assert_eq!(start.elapsed().as_millis(), 16);
        assert!(tail.text().ends_with("xlast"));
    }
}
