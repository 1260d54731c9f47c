//! `hostward chat`: a conversation at the terminal.

use hostward_agent::Agent;
use hostward_host::{Host, Options};

use super::screen::{Screen, for_terminal};
use super::slash::{self, Line};
use super::{Start, input, short};
use crate::failure::{Failure, Result};
use crate::globals::{self, Globals};
use crate::terminal::{self, Tone, ask};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    start: Start,
}

impl Args {
    pub(crate) async fn run(self, globals: &Globals) -> Result {
        if !ask::is_interactive() {
            return Err(Failure::usage("chat needs a terminal. In a script, use `hostward run TASK`"));
        }
        let screen = Screen::new("chat", globals.yes, false);
        globals::with_own_interrupts(Options::new(globals.files()?), async |host| {
            host.watch();
            self.talk(host, &screen).await
        })
        .await
    }

    async fn talk(&self, host: &Host, screen: &Screen) -> Result {
        let mut agent = self.start.open(host, screen).await?;
        greet(&agent).await;
        screen.attend(async { Ok(self.start.attach(&mut agent, screen).await?) }).await?;
        let mut history = Vec::new();
        loop {
            note!();
            let tainted = agent.session().exposure().is_tainted();
            let Some(text) = input::read(tainted, slash::completions(host).await, history.clone()).await?
            else {
                break;
            };
            let line = Line::parse(&text);
            if matches!(line, Ok(Line::Quit)) {
                break;
            }
            let done = screen.attend(async { line?.carry_out(&mut agent, screen).await }).await;
            match done {
                Ok(()) => {}
                Err(Failure::Interrupted) => {
                    note!("{}", Tone::Warn.paint("Interrupted."));
                    agent.save().await?;
                }
                Err(failure) => drop(failure.report()),
            }
            history.push(text);
        }
        if agent.last_reply().is_some() {
            note!(
                "{}",
                Tone::Dim.paint(format!("To go on: hostward chat --resume {}", short(agent.session().id())))
            );
        }
        Ok(())
    }
}

async fn greet(agent: &Agent) {
    let (session, snapshot) = (agent.session(), agent.session().host().snapshot());
    let model = snapshot.config.model.as_ref().map_or("", |model| &model.name);
    // `hostward__reveal` is always there, and is not worth counting.
    let tools = terminal::count(session.tools().await.len().saturating_sub(1), "tool");
    note!(
        "{} with {tools}. {}",
        Tone::Strong.paint(model),
        Tone::Dim.paint("/help lists commands; Ctrl-D leaves.")
    );
    for (server, _) in snapshot.catalog.unavailable().iter().filter(|(server, _)| server.enabled) {
        note!(
            "{} server \"{}\" offers nothing. See `hostward check`.",
            Tone::Warn.paint("warning:"),
            server.name
        );
    }
    if let Some(reply) = agent.last_reply() {
        let messages = terminal::count(usize::try_from(session.turn()).unwrap_or(usize::MAX), "message");
        note!("{}", Tone::Dim.paint(format!("Resumed {}, after {messages} of yours.", short(session.id()))));
        if !reply.is_empty() {
            say!("\n{}", for_terminal(reply.trim_end()));
        }
    }
}
