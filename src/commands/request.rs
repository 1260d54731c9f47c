//! `hostward call`, `read` and `prompt`: one request by hand, on the path that every request takes.

use std::io;
use std::sync::Arc;

use hostward_host::Request;
use hostward_wire::json::Raw;
use hostward_wire::{Id, method};
use serde_json::Value;

use crate::failure::{Failure, Result};
use crate::globals::{Format, Globals};
use crate::terminal::spinner::Spinner;
use crate::terminal::{Person, reply};

#[derive(clap::Args)]
pub(crate) struct Named {
    /// Its name in `hostward list`
    name: String,
    #[command(flatten)]
    arguments: Arguments,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub(crate) struct Read {
    /// The resource's URI
    uri: String,
    #[command(flatten)]
    format: Format,
}

/// `--args`, for each command that takes a tool's or a prompt's arguments.
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The arguments as a JSON object, or - to read them from stdin
    #[arg(long, value_name = "JSON")]
    args: Option<String>,
}

impl Arguments {
    /// The text as it was written, so that the host sees a repeated key.
    pub(crate) fn read(&self) -> Result<Option<Raw>> {
        let bad = |why: &dyn std::fmt::Display| {
            Failure::usage(format!(
                "--args takes a JSON object, such as '{{\"path\": \"notes.txt\"}}': {why}"
            ))
        };
        let text = match self.args.as_deref() {
            None => return Ok(None),
            Some("-") => io::read_to_string(io::stdin()).map_err(|error| bad(&error))?,
            Some(text) => text.to_owned(),
        };
        let raw: Raw =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| bad(&error))?;
        if raw.get().starts_with('{') { Ok(Some(raw)) } else { Err(bad(&"this is another kind of value")) }
    }
}

impl Named {
    pub(crate) async fn call(self, globals: &Globals) -> Result {
        send(globals, Request::Tool { name: self.name, arguments: self.arguments.read()? }, self.format).await
    }

    pub(crate) async fn prompt(self, globals: &Globals) -> Result {
        send(globals, Request::Prompt { name: self.name, arguments: self.arguments.read()? }, self.format)
            .await
    }
}

impl Read {
    pub(crate) async fn run(self, globals: &Globals) -> Result {
        send(globals, Request::Resource { uri: self.uri }, self.format).await
    }
}

async fn send(globals: &Globals, request: Request, format: Format) -> Result {
    let person = Person::new(globals.yes);
    let work = async |host: &hostward_host::Host| {
        let spinner = Arc::new(Spinner::start(request.name()));
        let mut caller = person.caller("command line");
        let shown = Arc::downgrade(&spinner);
        caller.progress_token = Some(Id::from(0));
        caller.notify = Some(Arc::new(move |kind, notice| {
            if let (method::PROGRESS, Some(spinner), Ok(params)) = (kind, shown.upgrade(), notice.body()) {
                spinner.detail(&progress(&serde_json::from_str(params.get()).unwrap_or_default()));
            }
        }));
        let reply = person.attend(host.run(caller, &request, &person)).await?;
        drop(spinner);
        reply::show(&reply.delivered(), format)
    };
    globals.with_host(work).await
}

fn progress(params: &Value) -> String {
    let total = params.get("total").map(|total| format!(" of {total}")).unwrap_or_default();
    format!("{}{total} {}", params["progress"], params["message"].as_str().unwrap_or_default())
}
