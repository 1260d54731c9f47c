//! The stdio framing: one message per line.

use crate::Oversized;
use crate::skeleton::Bounded;

/// A line without its ending, or what is known of one that was too long.
pub type Line = Result<Vec<u8>, Oversized>;

/// Cuts a byte stream into lines, never holding more than the limit. Blank lines are passed over.
#[derive(Debug)]
pub struct Decoder(Bounded);

impl Decoder {
    /// A decoder for lines of at most `max_bytes`.
    pub fn new(max_bytes: usize) -> Self {
        Self(Bounded::new(max_bytes))
    }

    /// Takes bytes from the front of `input` until a line ends. `None` means that all of them were taken.
    pub fn next(&mut self, input: &mut &[u8]) -> Option<Line> {
        while let Some(end) = memchr::memchr(b'\n', input) {
            self.0.extend(&input[..end]);
            *input = &input[end + 1..];
            if let Some(line) = self.finish() {
                return Some(line);
            }
        }
        self.0.extend(std::mem::take(input));
        None
    }

    /// The last line, when the stream ends without a line ending.
    pub fn finish(&mut self) -> Option<Line> {
        let mut line = self.0.take();
        if let Ok(bytes) = &mut line {
            bytes.truncate(bytes.trim_ascii_end().len());
        }
        Some(line).filter(|line| !line.as_ref().is_ok_and(Vec::is_empty))
    }
}
