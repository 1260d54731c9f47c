//! `hostward run`: one task, to its end.

use hostward_host::{Host, Options};
use serde_json::json;
use tokio::io::AsyncReadExt;

use super::screen::Screen;
use super::{Start, short};
use crate::failure::{Failure, Result};
use crate::globals::{self, Format, Globals};
use crate::terminal::Tone;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What to do, in your own words. An address that you name here needs no approval
    task: String,
    #[command(flatten)]
    start: Start,
    /// Add standard input, as a third party's text
    #[arg(long)]
    stdin: bool,
    #[command(flatten)]
    format: Format,
}

impl Args {
    pub(crate) async fn run(self, globals: &Globals) -> Result {
        if self.task.trim().is_empty() {
            return Err(Failure::usage("the task is empty. Say what to do: hostward run \"TASK\""));
        }
        let screen = Screen::new("run", globals.yes, self.format.json);
        globals::with_own_interrupts(Options::new(globals.files()?), async |host| {
            host.watch();
            self.carry_out(host, &screen).await
        })
        .await
    }

    async fn carry_out(&self, host: &Host, screen: &Screen) -> Result {
        let mut agent = self.start.open(host, screen).await?;
        let id = agent.session().id().to_owned();
        screen.json(&json!({ "event": "start", "conversation": id }));
        let done = screen.attend(async {
            self.start.attach(&mut agent, screen).await?;
            if self.stdin {
                let text = read_stdin(host.snapshot().config.limits.max_message).await?;
                agent.attach_text("standard input", &text, screen).await?;
            }
            Ok(agent.say(&self.task, screen).await?)
        });
        let done = done.await;
        let done = done.and(agent.save().await.map_err(Failure::from));

        let (status, error) = match &done {
            Ok(()) => ("done", None),
            Err(Failure::Interrupted) => ("interrupted", None),
            Err(Failure::Failed(why) | Failure::Usage(why)) => ("failed", Some(why)),
            Err(_) => ("failed", None),
        };
        let tainted = agent.session().exposure().is_tainted();
        screen.json(&json!({ "event": "end", "status": status, "error": error, "tainted": tainted }));
        if done.is_err() && !self.format.json && agent.last_reply().is_some() {
            note!("{}", Tone::Dim.paint(format!("To go on: hostward run --resume {} \"…\"", short(&id))));
        }
        done
    }
}

async fn read_stdin(limit: usize) -> Result<String> {
    let (mut bytes, mut input) = (Vec::new(), tokio::io::stdin().take((limit as u64).saturating_add(1)));
    input
        .read_to_end(&mut bytes)
        .await
        .map_err(|error| Failure::failed(format!("standard input: {error}")))?;
    if bytes.len() > limit {
        return Err(Failure::failed(format!("standard input is over `max_message` ({limit} bytes)")));
    }
    let text = String::from_utf8(bytes)
        .map_err(|_| Failure::usage("standard input is not UTF-8; convert it first"))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
