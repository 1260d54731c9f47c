//! The work that compiling or validating may still do. It is counted, not timed, so a verdict never depends on load.

/// Steps that are left. One is about the work of checking the type of a value.
pub(super) struct Budget(usize);

/// The budget ran out.
#[derive(Debug)]
pub(super) struct Exhausted;

pub(super) type Metered<T> = Result<T, Exhausted>;

impl Budget {
    pub(super) const fn new(steps: usize) -> Self {
        Self(steps)
    }

    /// For validating this many bytes. Ordinary schemas take under one step for each, and patterns about four.
    pub(super) fn for_value(bytes: usize) -> Self {
        Self(bytes.saturating_mul(20).saturating_add(2_000_000).min(200_000_000))
    }

    pub(super) fn left(&self) -> usize {
        self.0
    }

    #[inline]
    pub(super) fn spend(&mut self, steps: usize) -> Metered<()> {
        self.0 = self.0.checked_sub(steps).ok_or(Exhausted)?;
        Ok(())
    }

    /// Pays for decoding, comparing or copying `text` once.
    #[inline]
    pub(super) fn read(&mut self, text: &str) -> Metered<()> {
        self.spend(1 + text.len() / 8)
    }
}
