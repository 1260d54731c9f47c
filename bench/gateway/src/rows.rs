//! What is measured, and the target for each.

use std::time::{Duration, Instant};

use tokio::time::sleep;

use crate::Result;
use crate::report::median;
use crate::stage::{Running, Stage, Subject, Upstream};
use crate::tools::Tool;

const MANY: usize = 32;
const WARM_UP: Duration = Duration::from_millis(200);
/// Longer than Hostward may keep an audit record in its queue, so that the writer's CPU is counted.
const SETTLE: Duration = Duration::from_millis(150);

pub(crate) struct Row {
    pub(crate) title: &'static str,
    pub(crate) work: Work,
    pub(crate) target: Target,
}

#[derive(Clone, Copy)]
pub(crate) enum Work {
    /// Microseconds of CPU for a call, with 32 in flight.
    Cpu(Tool, Upstream),
    /// The median microseconds of a small call, with one in flight.
    Latency(Upstream),
    /// Writes a second, with this many in flight.
    Writes(usize),
    /// Mebibytes under this label of `smaps_rollup`, after one call has started the server.
    IdleMemory(&'static str),
    /// Milliseconds from launch to the list of tools.
    StartUp,
}

#[derive(Clone, Copy)]
pub(crate) enum Target {
    None,
    /// At most this share of the peer's figure.
    OfPeer(f64),
    /// It adds no more to the direct figure than the peer does.
    AddsNoMore,
    /// At least this many times the row above.
    TimesAbove(f64),
}

pub(crate) const ROWS: &[Row] = {
    use Target::{AddsNoMore, OfPeer, TimesAbove};
    use Upstream::{Http, Stdio};
    use Work::{Cpu, IdleMemory, Latency, StartUp, Writes};
    const fn row(title: &'static str, work: Work, target: Target) -> Row {
        Row { title, work, target }
    }
    &[
        row("Small read to stdio, µs of CPU", Cpu(Tool::Small, Stdio), OfPeer(0.4)),
        row("Small read to HTTP, µs of CPU", Cpu(Tool::Small, Http), OfPeer(0.4)),
        row("Latency to stdio, µs", Latency(Stdio), AddsNoMore),
        row("Latency to HTTP, µs", Latency(Http), AddsNoMore),
        row("200 KB of JSON in text, µs of CPU", Cpu(Tool::Text, Stdio), OfPeer(0.8)),
        row("200 KB of JSON in text, with escapes, µs of CPU", Cpu(Tool::Escaped, Stdio), OfPeer(1.0)),
        row("200 KB structured, µs of CPU", Cpu(Tool::Structured, Stdio), OfPeer(0.2)),
        row("200 KB structured, projected, µs of CPU", Cpu(Tool::Projected, Stdio), OfPeer(0.2)),
        row("200 KB with an outputSchema, µs of CPU", Cpu(Tool::Validated, Stdio), OfPeer(0.2)),
        row("200 KB with an outputSchema, projected, µs of CPU", Cpu(Tool::Both, Stdio), OfPeer(0.2)),
        row("Journalled writes a second, 1 in flight", Writes(1), Target::None),
        row("Journalled writes a second, 32 in flight", Writes(MANY), TimesAbove(5.0)),
        row("Idle memory, MiB", IdleMemory("Pss:"), OfPeer(1.5)),
        row("Idle memory less mapped files, MiB", IdleMemory("Pss_Anon:"), Target::None),
        row("Launch to a list of 250 tools, ms", StartUp, OfPeer(10.0)),
    ]
};

impl Work {
    pub(crate) fn applies_to(self, subject: Subject) -> bool {
        match self {
            Self::Latency(_) => true,
            Self::Writes(_) => subject == Subject::Hostward,
            Self::Cpu(..) | Self::IdleMemory(_) | Self::StartUp => subject != Subject::Direct,
        }
    }

    /// One figure, from a process that is started for it.
    pub(crate) async fn measure(self, stage: &mut Stage, subject: Subject, length: Duration) -> Result<f64> {
        let upstream = match self {
            Self::Cpu(_, upstream) | Self::Latency(upstream) => upstream,
            Self::Writes(_) | Self::IdleMemory(_) => Upstream::Stdio,
            Self::StartUp => Upstream::Large,
        };
        let running = stage.start(subject, upstream)?;
        let figure = self.figure(&running, length).await;
        stage.stop(subject, running).await?;
        figure
    }

    async fn figure(self, running: &Running, length: Duration) -> Result<f64> {
        let client = &running.client;
        match self {
            Self::Cpu(tool, _) => {
                client.load(tool, MANY, WARM_UP).await?;
                sleep(SETTLE).await;
                let family = running.family()?;
                let before = family.cpu()?;
                let calls = client.load(tool, MANY, length).await?.len();
                sleep(SETTLE).await;
                Ok(micros(family.cpu()? - before) / calls as f64)
            }
            Self::Latency(_) => {
                client.load(Tool::Small, 1, WARM_UP).await?;
                let latencies = client.load(Tool::Small, 1, length).await?;
                Ok(median(latencies.into_iter().map(micros).collect()).ok_or("no call was made")?)
            }
            Self::Writes(in_flight) => {
                client.load(Tool::Write, in_flight, WARM_UP).await?;
                let start = Instant::now();
                let calls = client.load(Tool::Write, in_flight, length).await?.len();
                Ok(calls as f64 / start.elapsed().as_secs_f64())
            }
            Self::IdleMemory(label) => {
                client.load(Tool::Small, 1, Duration::ZERO).await?;
                sleep(length).await;
                Ok(running.family()?.memory_kib(label)? / 1024.0)
            }
            Self::StartUp => {
                client.list(Upstream::Large.tools()).await?;
                Ok(micros(running.launched.elapsed()) / 1e3)
            }
        }
    }
}

fn micros(time: Duration) -> f64 {
    time.as_secs_f64() * 1e6
}
