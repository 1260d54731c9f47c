//! Pauses between attempts.

use std::time::Duration;

const FIRST: Duration = Duration::from_millis(250);
const LONGEST: Duration = Duration::from_secs(30);
/// A connection that lasted this long was healthy, and clears the count.
const HEALTHY: Duration = Duration::from_secs(10);

/// Doubles with each failure in a row.
#[derive(Debug, Default)]
pub(crate) struct Backoff {
    failures: u32,
}

impl Backoff {
    /// The pause after an attempt that failed.
    pub(crate) fn after_failure(&mut self) -> Duration {
        let pause = FIRST.saturating_mul(2_u32.saturating_pow(self.failures)).min(LONGEST);
        self.failures = self.failures.saturating_add(1);
        pause
    }

    /// The pause after a connection that worked for a while. The first such end costs none.
    pub(crate) fn after_end(&mut self, lasted: Duration) -> Duration {
        if lasted >= HEALTHY {
            self.failures = 0;
        }
        let pause = self.after_failure();
        if self.failures == 1 { Duration::ZERO } else { pause }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_a_ceiling_and_a_healthy_run_clears_them() {
        let mut backoff = Backoff::default();
        let pauses: Vec<_> = (0..100).map(|_| backoff.after_end(Duration::ZERO).as_millis()).collect();
        assert_eq!(pauses[..4], [0, 500, 1_000, 2_000]);
        assert_eq!(pauses[99], 30_000);
        assert_eq!(backoff.after_end(HEALTHY), Duration::ZERO);
    }
}
