//! What `doctor` finds out about this machine: its sandbox, its limits and the store.

use std::path::Path;

use bytesize::ByteSize;
use hostward_host::Host;
use hostward_sandbox::{Enforcement, Limits, Tier};
use hostward_store::Error;
use serde_json::{Value, json};

use super::line;
use crate::terminal::{self, Tone};

/// With less free space than this, the store's next write may fail.
#[cfg(unix)]
const MIN_FREE: u64 = bytesize::MIB / 4;

pub(super) struct Machine {
    sandbox: Result<Enforcement, String>,
    /// Whether `max_processes` and `max_memory` are enforced.
    limits_processes: bool,
    /// What is wrong with it, and the remedy.
    pub(super) store: Result<(), String>,
}

impl Machine {
    pub(super) async fn examine(host: &Host) -> Self {
        let (folder, is_local) = (&host.files().home, host.snapshot().config.store.url.is_none());
        let store = match host.stored().check_integrity().await {
            Ok(()) if is_local && is_full(folder) => Err(Error::DiskFull.to_string()),
            Err(error @ (Error::Damaged(_) | Error::Database(_))) if is_local => Err(format!(
                "{error}. Without a backup, stop Hostward and move {}* aside: that keeps the config, pins and \
                 secrets, and loses the record, grants, logins and the journal of writes",
                folder.join("hostward.db").display()
            )),
            checked => checked.map_err(|error| error.to_string()),
        };
        let sandbox = host.sandbox().probe().await.map_err(|error| error.to_string());
        Self { sandbox, limits_processes: host.sandbox().limits_processes(), store }
    }

    pub(super) fn to_json(&self) -> Value {
        let sandbox =
            self.sandbox.as_ref().map_or_else(|error| json!({ "error": error }), |holds| json!(holds));
        let limits = [
            ("max_processes", self.limits_processes),
            ("max_memory", self.limits_processes),
            ("max_disk", true),
        ];
        let enforced = limits.into_iter().filter(|(_, is_enforced)| *is_enforced && self.sandbox.is_ok());
        let enforced: Vec<_> = enforced.map(|(name, _)| name).collect();
        json!({
            "sandbox": sandbox,
            "limits": { "defaults": Limits::default(), "enforced": enforced },
            "store": { "error": self.store.as_ref().err() },
        })
    }

    pub(super) fn show(&self, host: &Host) {
        say!("{}", Tone::Strong.paint("This machine"));
        line("config", terminal::path(&host.files().config));
        line("state", terminal::path(&host.files().home));
        line(
            "store",
            self.store.as_ref().map_or_else(|error| Tone::Bad.paint(error), |()| Tone::Good.paint("intact")),
        );
        let holds = match &self.sandbox {
            Ok(holds) => holds,
            Err(error) => return line("sandbox", Tone::Bad.paint(error)),
        };
        line("sandbox", Tone::Good.paint(holds));
        line(
            "limits",
            format_args!("{} for each confined server; none on CPU time", describe(&Limits::default())),
        );
        if !self.limits_processes {
            let why =
                "This kernel does not list a process's children, so only the limit on disk is enforced.";
            line("weaker", Tone::Warn.paint(why));
        }
        holds.weaker.iter().for_each(|sentence| line("weaker", Tone::Warn.paint(sentence)));
        holds.notes.iter().for_each(|sentence| line("note", Tone::Plain.paint(sentence)));
        if holds.tier == Tier::Landlock {
            line(
                "remedy",
                "Chromium does not start in this tier. Allow Hostward to make user namespaces, or turn off that server's sandbox.",
            );
        }
    }
}

pub(super) fn describe(limits: &Limits) -> String {
    let (memory, disk) = (ByteSize(limits.max_memory), ByteSize(limits.max_disk));
    format!("{} processes and threads, {memory} of memory, {disk} of disk", limits.max_processes)
}

#[cfg(unix)]
fn is_full(folder: &Path) -> bool {
    rustix::fs::statvfs(folder).is_ok_and(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) < MIN_FREE)
}

#[cfg(not(unix))]
fn is_full(_: &Path) -> bool {
    false
}
