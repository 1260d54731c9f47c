//! Questions for the person at the terminal. Without a terminal nothing prompts.

use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::time::Duration;

use crossterm::event;
use crossterm::terminal::{disable_raw_mode, enable_raw_mode};
use hostward_content::visible_line;
use inquire::error::InquireResult;
use inquire::{Confirm, InquireError, Select};
use tokio::sync::{Mutex, MutexGuard};

use super::spinner;
use crate::failure::{Failure, Result};

/// Held by the thread that reads keys.
static KEYBOARD: Mutex<()> = Mutex::const_new(());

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
    let keyboard = take_keyboard().await?;
    let asking = tokio::task::spawn_blocking(move || {
        let _keyboard = keyboard;
        ask()
    });
    match asking.await.map_err(Failure::failed)? {
        Ok(answer) => Ok(Some(answer)),
        Err(InquireError::OperationCanceled) => Ok(None),
        Err(InquireError::OperationInterrupted) => Err(Failure::Interrupted),
        Err(error) => Err(Failure::failed(format!("cannot ask at this terminal: {error}"))),
    }
}

/// A prompt that was given up goes on reading keys, and only a key can end it. Its answer goes nowhere.
async fn take_keyboard() -> Result<MutexGuard<'static, ()>> {
    if let Ok(keyboard) = KEYBOARD.try_lock() {
        return Ok(keyboard);
    }
    note!("\nAn earlier question was withdrawn. Press Escape to go on.");
    // `Mode` left raw mode without telling crossterm, which would otherwise not enter it again.
    disable_raw_mode().and_then(|()| enable_raw_mode()).map_err(Failure::failed)?;
    let keyboard = KEYBOARD.lock().await;
    // Keys that were meant for the old prompt must not answer the new one.
    while event::poll(Duration::ZERO).unwrap_or(false) && event::read().is_ok() {}
    Ok(keyboard)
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
