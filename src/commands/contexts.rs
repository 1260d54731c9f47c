//! `hostward contexts`: what each conversation has been exposed to.

use hostward_host::{Error, SHARED_CONTEXT};
use hostward_store::{ContextKey, ContextSummary};

use crate::failure::{Failure, Result};
use crate::globals::{Format, Globals};
use crate::terminal::person::actor;
use crate::terminal::{self, Table, Tone, units};

#[derive(clap::Subcommand)]
pub(crate) enum Args {
    /// Show each conversation's context, most recently used first
    List {
        /// The most to show
        #[arg(long, short = 'n', default_value_t = 50)]
        limit: usize,
        #[command(flatten)]
        format: Format,
    },
    /// Forget what a conversation has read. Do this only once its conversation has been cleared
    Reset {
        /// The context's id
        id: String,
        /// Whose context it is
        #[arg(long, default_value = "local", value_name = "NAME")]
        principal: String,
    },
}

impl Args {
    pub(crate) async fn run(self, globals: &Globals) -> Result {
        let operator = globals.operator()?;
        let store = operator.stored();
        match self {
            Self::List { limit, format } => {
                let mut contexts = store.contexts(limit).await?;
                // Whatever is stored, the host judges the shared context as tainted.
                contexts.iter_mut().for_each(|context| context.tainted |= context.key.id == SHARED_CONTEXT);
                if format.json {
                    return terminal::json(&contexts);
                }
                table(contexts).print_or("No context has been used yet.");
            }
            Self::Reset { id, principal } => {
                let key = ContextKey::new(principal, id);
                operator.reset(&key, actor()).await.map_err(|error| match error {
                    Error::Store(hostward_store::Error::NotFound { .. }) => Failure::failed(format!(
                        "`{}` has no context `{}`. See `hostward contexts list`, and name another principal with \
                         --principal",
                        key.principal, key.id
                    )),
                    error => error.into(),
                })?;
                let state = match key.id.as_str() {
                    SHARED_CONTEXT => {
                        "It is still judged as tainted, because Hostward cannot see its conversations."
                    }
                    _ if key.is_an_editors() => {
                        "It is still judged as tainted, as an editor's conversations are."
                    }
                    _ if store.conversation(&key).await?.is_some() => {
                        "Its messages are saved, so resuming them brings back their taint and secret marks."
                    }
                    _ => "It is clean.",
                };
                let id = Tone::Strong.paint(&key.id);
                say!("Context {id} has lost its secret marks, handles, facts and unused approvals. {state}");
                // It was used just now, so it is among the first.
                let mut all = store.contexts(20).await?.into_iter();
                if all.any(|it| it.key == key && !it.secrets.is_empty()) {
                    let from = if key.id == SHARED_CONTEXT {
                        "conversations in editors"
                    } else {
                        "the context `default`"
                    };
                    say!("It still shares the secret marks of {from}. `hostward contexts list` shows them.");
                }
            }
        }
        Ok(())
    }
}

fn table(contexts: Vec<ContextSummary>) -> Table<7> {
    let headings = ["ID", "PRINCIPAL", "STATE", "FACTS", "HANDLES", "USED", "SECRETS FROM"];
    let mut table = Table::new(headings).numeric(&[3, 4]);
    for context in contexts {
        table.row([
            Tone::Strong.paint(context.key.id),
            context.key.principal.into(),
            if context.tainted { Tone::Warn.paint("tainted") } else { Tone::Good.paint("clean") },
            context.facts.to_string().into(),
            context.handles.to_string().into(),
            units::relative(context.used).into(),
            context.secrets.join(", ").into(),
        ]);
    }
    table
}
