//! Signs of life on stderr while something is slow. Nothing is drawn unless stderr is a terminal.

use std::fmt::Display;
use std::sync::OnceLock;
use std::time::Duration;

use hostward_content::visible_line;
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};

/// Characters of detail. A line as wide as the terminal would wrap on the echo of Ctrl-C, and not be cleared.
const MAX_DETAIL: usize = 48;

static SPINNERS: OnceLock<MultiProgress> = OnceLock::new();

/// One line that is cleared when this is dropped. Several can run at once.
pub(crate) struct Spinner(ProgressBar);

impl Spinner {
    pub(crate) fn start(task: impl Display) -> Self {
        let bar = SPINNERS.get_or_init(MultiProgress::new).add(ProgressBar::new_spinner());
        if let Ok(style) = ProgressStyle::with_template("{spinner} {prefix} {elapsed:.dim} {msg:.dim}") {
            bar.set_style(style);
        }
        bar.set_prefix(visible_line(&task.to_string()).into_owned());
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(bar)
    }

    /// Says how far the task has come, in anyone's words.
    pub(crate) fn detail(&self, detail: &str) {
        self.0.set_message(visible_line(detail).chars().take(MAX_DETAIL).collect::<String>());
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

/// Hides the spinners until the result is dropped.
pub(super) fn pause() -> impl Drop {
    struct Pause;
    impl Drop for Pause {
        fn drop(&mut self) {
            SPINNERS.get().inspect(|spinners| spinners.set_draw_target(ProgressDrawTarget::stderr()));
        }
    }
    if let Some(spinners) = SPINNERS.get() {
        let _ = spinners.clear();
        spinners.set_draw_target(ProgressDrawTarget::hidden());
    }
    Pause
}

/// Runs `write` with the spinners out of its way. It must not itself call `say!` or `note!`.
pub(super) fn suspend<T>(write: impl FnOnce() -> T) -> T {
    match SPINNERS.get() {
        Some(spinners) => spinners.suspend(write),
        None => write(),
    }
}
