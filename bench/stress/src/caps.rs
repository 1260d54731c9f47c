//! The caps on a run. Every process that it starts inherits those on resources.

use std::time::Duration;

use hostward_bench::Result;

const WALL_TIME: Duration = Duration::from_mins(20);
#[cfg(unix)]
const CPU_SECONDS: u64 = 600;
#[cfg(unix)]
const MEMORY_BYTES: u64 = 4 << 30;
/// The soft limit that most shells and service managers hand to a program.
const USUAL_DESCRIPTORS: u64 = 1024;

pub(crate) async fn within<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    set(None)?;
    tokio::time::timeout(WALL_TIME, work).await.map_err(|_| format!("not done after {WALL_TIME:?}"))?
}

/// Runs `start`, whose children begin with few descriptors. This process has many, for its clients.
pub(crate) fn with_usual_descriptors<T>(start: impl FnOnce() -> Result<T>) -> Result<T> {
    set(Some(USUAL_DESCRIPTORS))?;
    let started = start();
    set(None).and(started)
}

#[cfg(unix)]
fn set(descriptors: Option<u64>) -> Result {
    use rustix::process::{Resource, getrlimit, setrlimit};
    let caps = [
        (Resource::Cpu, Some(CPU_SECONDS)),
        (Resource::Data, Some(MEMORY_BYTES)),
        (Resource::Nofile, descriptors),
    ];
    for (resource, cap) in caps {
        let mut limit = getrlimit(resource);
        limit.current = cap.into_iter().chain(limit.maximum).min();
        setrlimit(resource, limit)?;
    }
    Ok(())
}

#[cfg(not(unix))]
fn set(_: Option<u64>) -> Result {
    Err("this needs Linux".into())
}
