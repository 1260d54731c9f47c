//! What `init` and `add` say on a machine that cannot confine a server.

use hostward_sandbox::{Error, Sandbox};

use crate::terminal::Tone;

/// The reason that no sandbox can be enforced here.
pub(super) struct NoSandbox(String);

impl NoSandbox {
    /// `None` also if the trial itself fails: a passing fault is no ground for turning a sandbox off.
    pub(super) async fn find() -> Option<Self> {
        match Sandbox::new().probe().await {
            Err(Error::Unavailable { reason, .. }) => Some(Self(reason)),
            _ => None,
        }
    }

    pub(super) fn explain(&self) {
        say!("\n{} {}.", Tone::Warn.paint("This machine has no sandbox:"), Tone::Plain.paint(&self.0));
        say!(
            "A local server starts here only with `enabled = false` in its sandbox table. It can then use your \
             files and network,\nas it does without Hostward, and can read or change Hostward's own files. Pins, \
             trimming, rules and the record still apply."
        );
    }
}
