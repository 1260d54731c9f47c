//! `hostward hooks status`.

use std::time::{Duration, SystemTime};

use hostward_hooks::{Confinement, Setup, Status};
use hostward_host::{Files, Hook};
use hostward_import::Places;
use serde_json::json;

use crate::failure::Result;
use crate::globals::Format;
use crate::terminal::{self, Text, Tone};

pub(super) fn show(files: &Files, places: &Places, format: Format) -> Result {
    let config = files.read_config();
    let wanted = config.as_ref().ok().map(|config| Confinement::new(places, config));
    let project = places.project.as_ref().unwrap_or(&places.home);
    let setups = Setup::all(places);
    let status =
        |setup: &Setup| setup.status(places, project, wanted.as_ref(), Hook::loosened(setup, project));
    let statuses: Vec<_> = setups.iter().map(status).collect();
    if format.json {
        let object = |status: &Status| {
            let mut object = json!(status);
            object["last_heard"] =
                json!(status.last_heard.map(|at| humantime::format_rfc3339_seconds(at).to_string()));
            object
        };
        return terminal::json(&Vec::from_iter(statuses.iter().map(object)));
    }
    for (setup, status) in setups.iter().zip(&statuses) {
        say!("{} ({})", Tone::Strong.paint(setup.editor.title()), terminal::path(&setup.folder));
        say!("  Hooks:    {}", hooks(setup, status));
        if let Some(mismatch) = &status.mismatch {
            say!("            {}", Tone::Warn.paint(format!("but {mismatch}")));
        }
        if status.installed {
            say!("  Shell:    {}", shell(setup, status));
            say!("  Outside:  {}", status.outside.join("; "));
        }
    }
    if config.is_err() && statuses.iter().any(|status| status.installed) {
        let label = Tone::Warn.paint("warning:");
        say!("{label} the config cannot be read, so no fetch or edit runs unasked. See `hostward check`");
    }
    Ok(())
}

fn hooks(setup: &Setup, status: &Status) -> Text {
    let ago = |at: SystemTime| Duration::from_secs(at.elapsed().unwrap_or_default().as_secs());
    match (&status.problem, status.last_heard) {
        (Some(problem), _) => Tone::Bad
            .paint(format!("not running here, so an address that you type still needs approval: {problem}")),
        (None, _) if !status.installed => {
            Tone::Dim.paint(format!("not installed. Run `{}`", setup.command_to("install")))
        }
        (None, None) => Tone::Warn.paint("installed, but none has arrived yet. Restart the editor"),
        (None, Some(at)) => {
            Tone::Good.paint(format!("arriving; the last was {} ago", humantime::format_duration(ago(at))))
        }
    }
}

fn shell(setup: &Setup, status: &Status) -> Text {
    match (status.shell_confined, &status.shell_problem) {
        (true, None) => Tone::Good.paint("confined"),
        (true, Some(problem)) => Tone::Warn.paint(format!("confined, but {problem}")),
        (false, Some(problem)) => Tone::Bad.paint(format!("not confined here: {problem}")),
        (false, None) => {
            Tone::Warn.paint(format!("not confined. Run `{} --confine-shell`", setup.command_to("install")))
        }
    }
}
