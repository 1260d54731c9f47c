//! What Linux says of a subject's processes, and of the machine.

use std::fs;
use std::time::Duration;

use crate::Result;

/// The unit of times in `/proc/PID/stat`.
const TICK: Duration = Duration::from_millis(10);

/// A subject's process, and those that stand between it and the upstream server.
pub(crate) struct Family(Vec<u32>);

impl Family {
    pub(crate) fn of(root: u32) -> Result<Self> {
        let ids =
            fs::read_dir("/proc")?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let parents: Vec<(u32, u32)> = ids.filter_map(|id| Some((id, stat_field(id, 4).ok()?))).collect();
        let upstream = std::env::current_exe()?;
        let is_upstream = |id: u32| fs::read_link(format!("/proc/{id}/exe")).is_ok_and(|exe| exe == upstream);
        let (mut family, mut next) = (vec![root], 0);
        while let Some(&member) = family.get(next) {
            let children = parents.iter().filter(|(_, parent)| *parent == member).map(|(id, _)| *id);
            family.extend(children.filter(|id| !is_upstream(*id)));
            next += 1;
        }
        Ok(Self(family))
    }

    /// User and system time, of every thread.
    pub(crate) fn cpu(&self) -> Result<Duration> {
        self.0.iter().map(|&id| Ok(TICK * (stat_field(id, 14)? + stat_field(id, 15)?))).sum()
    }

    /// A proportional set size, which counts a page that two of them share once.
    pub(crate) fn memory_kib(&self, label: &str) -> Result<f64> {
        let size = |id| {
            Ok(labelled(&format!("/proc/{id}/smaps_rollup"), label)?
                .trim_end_matches(" kB")
                .parse::<f64>()?)
        };
        self.0.iter().map(size).sum()
    }
}

pub(crate) fn machine() -> Result<String> {
    let (model, cores) = (labelled("/proc/cpuinfo", "model name"), std::thread::available_parallelism()?);
    let model = model.unwrap_or_else(|_| std::env::consts::ARCH.into());
    Ok(format!("{model}, {cores} cores, Linux {}", read("/proc/sys/kernel/osrelease")?.trim()))
}

pub(crate) fn load_average() -> Result<String> {
    Ok(read("/proc/loadavg")?.split(' ').take(1).collect())
}

/// Fields are numbered as in `proc_pid_stat(5)`. The second is the name, which may hold anything.
fn stat_field(id: u32, number: usize) -> Result<u32> {
    let stat = read(&format!("/proc/{id}/stat"))?;
    let field = stat.rsplit_once(") ").and_then(|(_, rest)| rest.split(' ').nth(number - 3));
    Ok(field.ok_or("a process's stat is cut short")?.parse()?)
}

fn labelled(path: &str, label: &str) -> Result<String> {
    let text = read(path)?;
    let value = text.lines().find_map(|line| line.strip_prefix(label));
    Ok(value.ok_or_else(|| format!("{path} has no {label}"))?.trim_start_matches([' ', '\t', ':']).to_owned())
}

fn read(path: &str) -> Result<String> {
    fs::read_to_string(path).map_err(|error| format!("{path}: {error}").into())
}
