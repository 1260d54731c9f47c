//! What a piece of work cost Hostward's own process, and whether that grew too fast.

use std::fmt;
use std::time::Duration;

use hostward_bench::Result;
use hostward_bench::proc::Process;

/// For ten times the input. Work that is quadratic would grow a hundredfold.
const MAX_GROWTH: u32 = 20;
/// Less than this is too few of the kernel's ticks to take a ratio of.
const LEAST_CPU: Duration = Duration::from_millis(30);

#[derive(Clone, Copy, Default)]
pub(crate) struct Cost {
    pub(crate) cpu: Duration,
    /// The most that the process has held since it started.
    peak_kib: u64,
}

impl Cost {
    pub(crate) fn so_far(process: Process) -> Result<Self> {
        Ok(Self { cpu: process.cpu()?, peak_kib: process.status_kib("VmHWM")? })
    }

    pub(crate) async fn of(process: Process, work: impl Future<Output = Result>) -> Result<Self> {
        let before = process.cpu()?;
        work.await?;
        let after = Self::so_far(process)?;
        Ok(Self { cpu: after.cpu - before, ..after })
    }

    fn is_in_proportion_to(self, tenth: Self) -> bool {
        self.cpu <= tenth.cpu.max(LEAST_CPU) * MAX_GROWTH && self.peak_kib <= tenth.peak_kib * 10
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ms, {} MiB", self.cpu.as_millis(), self.peak_kib / 1024)
    }
}

/// Named costs, in the same order at each size.
pub(crate) type Costs = Vec<(&'static str, Cost)>;

/// Prints a table, and tells whether every row grew in proportion.
pub(crate) fn compare(tenth: &Costs, whole: &Costs) -> bool {
    println!("| Work | At a tenth | At that size |\n|---|---|---|");
    let mut held = true;
    for ((title, tenth), (_, whole)) in tenth.iter().zip(whole) {
        let holds = whole.is_in_proportion_to(*tenth);
        println!("| {title} | {tenth} | {whole}{} |", mark(holds));
        held &= holds;
    }
    held
}

pub(crate) fn mark(holds: bool) -> &'static str {
    if holds { "" } else { " MISS" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn faster_growth_than_the_input_is_a_miss() {
        let cost = |millis, peak_kib| Cost { cpu: Duration::from_millis(millis), peak_kib };
        assert!(cost(1100, 900).is_in_proportion_to(cost(100, 100)));
        assert!(cost(90, 100).is_in_proportion_to(cost(0, 100)));
        assert!(!cost(3000, 100).is_in_proportion_to(cost(100, 100)));
        assert!(!cost(100, 1100).is_in_proportion_to(cost(100, 100)));
    }
}
