//! Questions for the person at the terminal. Without a terminal nothing prompts.

use std::fmt::Display;
use std::io::{self, IsTerminal};

use hostward_content::visible_line;
use inquire::error::InquireResult;
use inquire::{Confirm, InquireError, Select};

use super::spinner;
use crate::failure::{Failure, Result};

/// Whether there is a person to ask.
pub(crate) fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// A question whose default answer is no. Without a terminal the answer is no.
pub(crate) async fn confirm(question: &str) -> Result<bool> {
    let question = visible_line(question).into_owned();
    Ok(prompt(move || Confirm::new(&question).with_default(false).prompt()).await? == Some(true))
}

/// A few fixed options, of which Enter alone takes the first. Prompt it inside [`prompt`].
pub(crate) fn menu<T: Display>(question: &str, options: Vec<T>) -> Select<'_, T> {
    Select::new(question, options).without_filtering().with_help_message("↑↓ to move, enter to select")
}

/// Runs an `inquire` prompt while the runtime goes on. Escape, or having no terminal, gives `None`.
pub(crate) async fn prompt<T: Send + 'static>(
    ask: impl FnOnce() -> InquireResult<T> + Send + 'static,
) -> Result<Option<T>> {
    if !is_interactive() {
        return Ok(None);
    }
    let _pause = spinner::pause();
    #[cfg(unix)]
    let _mode = Mode(rustix::termios::tcgetattr(io::stdin()).ok());
    match tokio::task::spawn_blocking(ask).await.map_err(Failure::failed)? {
        Ok(answer) => Ok(Some(answer)),
        Err(InquireError::OperationCanceled) => Ok(None),
        Err(InquireError::OperationInterrupted) => Err(Failure::Interrupted),
        Err(error) => Err(Failure::failed(format!("cannot ask at this terminal: {error}"))),
    }
}

/// Puts the terminal's mode back. A prompt does that itself, but not if it is given up while it waits for a key.
#[cfg(unix)]
struct Mode(Option<rustix::termios::Termios>);

#[cfg(unix)]
impl Drop for Mode {
    fn drop(&mut self) {
        if let Some(mode) = &self.0 {
            let _ = rustix::termios::tcsetattr(io::stdin(), rustix::termios::OptionalActions::Now, mode);
        }
    }
}
