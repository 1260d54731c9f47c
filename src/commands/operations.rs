//! `hostward operations`: the write journal.

use hostward_store::{Operation, OperationState};
use hostward_wire::json;
use serde_json::Value;

use crate::failure::Result;
use crate::globals::{Format, Globals};
use crate::terminal::person::actor;
use crate::terminal::{self, Table, Text, Tone, units};

#[derive(clap::Subcommand)]
pub(crate) enum Args {
    /// Show the writes that are running or whose outcome is unknown, newest first
    List {
        /// Also show the writes whose outcome is known
        #[arg(long)]
        all: bool,
        /// With --all, the most to show
        #[arg(long, short = 'n', default_value_t = 50, requires = "all")]
        limit: usize,
        #[command(flatten)]
        format: Format,
    },
    /// Say what became of a write, once you have looked at the server
    #[command(group = clap::ArgGroup::new("outcome").required(true))]
    Resolve {
        /// The operation's id, or the start of it
        id: String,
        /// It took effect
        #[arg(long, group = "outcome")]
        done: bool,
        /// It did not take effect
        #[arg(long, group = "outcome")]
        failed: bool,
    },
}

impl Args {
    pub(crate) async fn run(self, globals: &Globals) -> Result {
        let operator = globals.operator()?;
        let store = operator.stored();
        match self {
            Self::List { all, limit, format } => {
                let operations =
                    if all { store.operations(limit).await? } else { store.unsettled_operations().await? };
                if format.json {
                    return terminal::json(&operations);
                }
                let in_doubt = operations.iter().any(|operation| operation.state.is_in_doubt());
                table(operations).print_or(if all {
                    "No write is in the journal."
                } else {
                    "No write is running or in doubt. --all shows the settled ones."
                });
                if in_doubt {
                    terminal::next(
                        "look at the server, then `hostward operations resolve ID --done` or `--failed`",
                    );
                }
            }
            Self::Resolve { id, done, failed: _ } => {
                let Operation { id, server, tool, state: now, .. } =
                    operator.settle(&id, done, actor()).await?;
                say!(
                    "Operation {id} ({}) is now {}. The same call from here on is a new write.",
                    Tone::Plain.paint(format!("{tool} on \"{server}\"")),
                    state(now)
                );
            }
        }
        Ok(())
    }
}

fn table(operations: Vec<Operation>) -> Table<7> {
    let mut table = Table::new(["ID", "BEGAN", "STATE", "PRINCIPAL", "SERVER", "TOOL", "ARGUMENTS"]);
    for operation in operations {
        table.row([
            Tone::Strong.paint(operation.id),
            units::relative(operation.created).into(),
            state(operation.state),
            operation.context.principal.into(),
            operation.server.into(),
            operation.tool.into(),
            brief(operation.arguments.unwrap_or_default()).into(),
        ]);
    }
    table
}

/// A long argument is given by its size, so that the short ones, which tell the writes apart, can be seen.
fn brief(arguments: String) -> String {
    const LONG: usize = 1000;
    let Ok(Value::Object(mut members)) = json::parse(&arguments) else { return arguments };
    for value in members.values_mut() {
        let bytes = value.to_string().len();
        if bytes > LONG {
            *value = format!("({}, shown by --json)", units::bytes(bytes as u64)).into();
        }
    }
    Value::Object(members).to_string()
}

fn state(state: OperationState) -> Text {
    let tone = match state {
        OperationState::Done => Tone::Good,
        _ if state.is_in_doubt() => Tone::Warn,
        _ => Tone::Plain,
    };
    tone.paint(state)
}
