//! What Linux says of a subject's processes, and of the machine.

use std::fs;
use std::time::Duration;

use crate::Result;

/// The unit of times in `/proc/PID/stat`.
const TICK: Duration = Duration::from_millis(10);

/// A running process, by its id.
#[derive(Clone, Copy)]
pub struct Process(pub u32);

/// A subject's process, and those that stand between it and the upstream server.
pub struct Family(Vec<u32>);

impl Process {
    /// User and system time, of every thread.
    pub fn cpu(self) -> Result<Duration> {
        Ok(TICK * (stat_field(self.0, 14)? + stat_field(self.0, 15)?))
    }

    /// A size in `/proc/PID/status`, such as `VmHWM`.
    pub fn status_kib(self, label: &str) -> Result<u64> {
        Ok(labelled(&format!("/proc/{}/status", self.0), label)?.trim_end_matches(" kB").parse()?)
    }

    /// How many it has open.
    pub fn descriptors(self) -> Result<usize> {
        Ok(fs::read_dir(format!("/proc/{}/fd", self.0))?.count())
    }

    /// Its own id, then those of the children that are `wanted`, and so on down.
    pub fn descendants(self, wanted: impl Fn(u32) -> bool) -> Result<Vec<u32>> {
        let ids =
            fs::read_dir("/proc")?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let parents: Vec<(u32, u32)> = ids.filter_map(|id| Some((id, stat_field(id, 4).ok()?))).collect();
        let (mut family, mut next) = (vec![self.0], 0);
        while let Some(&member) = family.get(next) {
            let children = parents.iter().filter(|(_, parent)| *parent == member).map(|(id, _)| *id);
            family.extend(children.filter(|id| wanted(*id)));
            next += 1;
        }
        Ok(family)
    }
}

impl Family {
    /// As it is now.
    pub fn of(root: u32) -> Result<Self> {
        let upstream = std::env::current_exe()?;
        let is_upstream = |id: u32| fs::read_link(format!("/proc/{id}/exe")).is_ok_and(|exe| exe == upstream);
        Process(root).descendants(|id| !is_upstream(id)).map(Self)
    }

    /// Of all its members.
    pub fn cpu(&self) -> Result<Duration> {
        self.0.iter().map(|&id| Process(id).cpu()).sum()
    }

    /// Only root may read the memory map of the sandbox's keeper, which shields itself from the server.
    pub fn can_read_memory() -> bool {
        #[cfg(unix)]
        return rustix::process::geteuid().is_root();
        #[cfg(not(unix))]
        false
    }

    /// A proportional set size, which counts a page that two of them share once.
    pub fn memory_kib(&self, label: &str) -> Result<f64> {
        let size = |id| {
            Ok(labelled(&format!("/proc/{id}/smaps_rollup"), label)?
                .trim_end_matches(" kB")
                .parse::<f64>()?)
        };
        self.0.iter().map(size).sum()
    }
}

/// The processor and the kernel, in words.
pub fn machine() -> Result<String> {
    let (model, cores) = (labelled("/proc/cpuinfo", "model name"), std::thread::available_parallelism()?);
    let model = model.unwrap_or_else(|_| std::env::consts::ARCH.into());
    Ok(format!("{model}, {cores} cores, Linux {}", read("/proc/sys/kernel/osrelease")?.trim()))
}

/// Over the last minute.
pub fn load_average() -> Result<String> {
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
