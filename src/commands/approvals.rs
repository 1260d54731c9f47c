//! `hostward approvals`: the queue of held calls, and all that is remembered.

use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use hostward_host::{Answer, Error, Host, Operator, Options};
use hostward_judge::Scope;
use hostward_present::{describe, grant};
use hostward_store::{Approval, ApprovalState, Grant, Reader, Remember};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::failure::{Failure, Result};
use crate::globals::{Format, Globals};
use crate::terminal::person::{actor, user};
use crate::terminal::{self, Tone, units};

/// The channel's name in the record, as under `[approvals] via`.
const VIA: &str = "queue";

#[derive(clap::Subcommand)]
pub(crate) enum Args {
    /// Show the calls that wait for an answer
    List {
        #[command(flatten)]
        format: Format,
    },
    /// Let a held call run, once
    Approve {
        /// The approval's id, or the start of it
        id: String,
        /// Also allow calls like it from now on. `approvals list` says what each choice allows
        #[arg(long, value_name = "WHERE", conflicts_with = "ttl", value_parser = choices())]
        remember: Option<Remember>,
        /// Also allow this tool within a scope for a while, such as 1h
        #[arg(long = "for", value_name = "TIME", value_parser = units::parse_span)]
        ttl: Option<Duration>,
        /// What --for covers, as `approvals list` names it [default: the only one]
        #[arg(long, requires = "ttl")]
        scope: Option<String>,
    },
    /// Refuse a held call
    Deny {
        /// The approval's id, or the start of it
        id: String,
    },
    /// Show the remembered answers and timed grants that are in force
    Grants {
        #[command(flatten)]
        format: Format,
    },
    /// End a grant now, or take back a denial or an unused approval
    Revoke {
        /// The grant's or the approval's id, or the start of it
        id: String,
    },
}

impl Args {
    pub(crate) async fn run(self, globals: &Globals) -> Result {
        let operator = globals.operator()?;
        let store = operator.stored();
        match self {
            Self::List { format } => list(store, format).await?,
            Self::Approve { id, remember, ttl, scope } => {
                let held = store.approval(&id).await?;
                let (answer, also) = approval(&held, remember, ttl, scope.as_deref())?;
                give(&operator, &held, answer).await?;
                say!("{} {}", Tone::Good.paint("Approved."), grant::after_approval(&held));
                if let Some(also) = also {
                    report_grant(globals, store, &held, &also).await?;
                }
            }
            Self::Deny { id } => {
                let held = store.approval(&id).await?;
                give(&operator, &held, Answer::Deny { by: user() }).await?;
                say!("{} {}", Tone::Bad.paint("Denied."), grant::after_denial(&held));
                note!("To take that back, run `hostward approvals revoke {}`.", held.id);
            }
            Self::Grants { format } => grants(globals, store, format).await?,
            Self::Revoke { id } => revoke(&operator, &id).await?,
        }
        Ok(())
    }
}

fn choices() -> impl TypedValueParser<Value = Remember> {
    PossibleValuesParser::new(Remember::ALL.iter().map(|choice| choice.as_str())).try_map(|word| word.parse())
}

async fn list(store: &Reader, format: Format) -> Result {
    let pending = store.pending_approvals().await?;
    if format.json {
        return terminal::json(&pending);
    }
    if pending.is_empty() {
        note!("No call is waiting for an answer.");
        return list_denials(store).await;
    }
    for (index, held) in pending.iter().enumerate() {
        let about = format!(
            "from {} in context {}, held {}, expires {}",
            held.context.principal,
            held.context.id,
            units::relative(held.created),
            units::relative(held.expires)
        );
        let gap = if index == 0 { "" } else { "\n" };
        say!("{gap}{}  {}", Tone::Strong.paint(&held.id), Tone::Dim.paint(about));
        say!("{}", describe(&held.question));
        for offer in &held.question.offers {
            say!("{}", Tone::Dim.paint(format!("--remember {:<12}  {}", offer.remember, offer.label)));
        }
        for scope in scopes(held) {
            say!(
                "{}",
                Tone::Dim.paint(format!("--for 1h --scope {} also allows calls {scope}", name(&scope)))
            );
        }
    }
    list_denials(store).await?;
    terminal::next("`hostward approvals approve ID`, or `hostward approvals deny ID`");
    Ok(())
}

async fn list_denials(store: &Reader) -> Result {
    for Approval { id, question, .. } in store.denials().await? {
        note!(
            "{} stands denied. To take that back: `hostward approvals revoke {id}`",
            grant::denied_call(&question)
        );
    }
    Ok(())
}

/// The answer, and what it allows beyond this call.
fn approval(
    held: &Approval,
    remember: Option<Remember>,
    ttl: Option<Duration>,
    scope: Option<&str>,
) -> Result<(Answer, Option<String>)> {
    let by = user();
    let Some(ttl) = ttl else {
        let remember = remember.unwrap_or(Remember::Once);
        return Ok((
            Answer::Remember { by, remember },
            held.question.offer(remember).map(|it| it.label.clone()),
        ));
    };
    let scope = choose(scopes(held), scope)?;
    let also = format!("For {}, so may any call of this tool {scope}", humantime::format_duration(ttl));
    Ok((Answer::Grant { by, scope, ttl }, Some(also)))
}

async fn give(operator: &Operator, held: &Approval, answer: Answer) -> Result {
    match (operator.answer(&held.id, answer, VIA).await, held.state) {
        (Err(Error::Request(why)), _) => return Err(Failure::usage(why)),
        (Err(error), ApprovalState::Denied | ApprovalState::Approved) => {
            let step = format!("To change the answer, first run `hostward approvals revoke {}`", held.id);
            return Err(Failure::failed(format!("{error}. {step}")));
        }
        (Err(error), ApprovalState::Withdrawn) => {
            let why =
                "Its call has run, was cancelled, or is judged otherwise now. See `hostward approvals list`";
            return Err(Failure::failed(format!("{error}. {why}")));
        }
        (outcome, _) => outcome?,
    }
    say!("{}\n", describe(&held.question));
    Ok(())
}

/// A question can be older than the config, and its grant has then lapsed at once.
async fn report_grant(globals: &Globals, store: &Reader, held: &Approval, allowed: &str) -> Result {
    let newest = store.grants_of(&held.context.principal).await?.pop();
    match newest.and_then(|grant| lapses(globals)(&grant)) {
        Some(_) => {
            say!("Nothing more is allowed, because the rules have changed since the question was put.")
        }
        None => say!("{allowed}. See `hostward approvals grants`."),
    }
    Ok(())
}

async fn revoke(operator: &Operator, id: &str) -> Result {
    let store = operator.stored();
    match (store.find_grant(id).await, store.approval(id).await) {
        (Err(hostward_store::Error::NotFound { .. }), Ok(held)) => {
            let held = operator.take_back(&held.id, actor()).await?;
            say!("{}\n\n{}", describe(&held.question), grant::after_taking_back(&held));
        }
        _ => say!("Revoked grant {}.", Tone::Strong.paint(operator.revoke(id, actor()).await?)),
    }
    Ok(())
}

fn choose(mut offered: Vec<Scope>, wanted: Option<&str>) -> Result<Scope> {
    let names =
        offered.iter().map(|scope| format!("`--scope {}` ({scope})", name(scope))).collect::<Vec<_>>();
    offered.retain(|scope| wanted.is_none_or(|wanted| wanted == name(scope)));
    match (offered.pop(), offered.is_empty()) {
        (Some(scope), true) => Ok(scope),
        _ if names.is_empty() => {
            Err(Failure::usage("no timed grant would cover this call. Leave out --for to approve it once"))
        }
        _ => Err(Failure::usage(format!("nothing was approved. Choose {}", names.join(" or ")))),
    }
}

fn scopes(held: &Approval) -> Vec<Scope> {
    held.question.scopes.iter().filter_map(scope).collect()
}

fn scope(stored: &Value) -> Option<Scope> {
    Scope::deserialize(stored).ok()
}

/// What `--scope` calls it. An argument's name gets a prefix, since it could be `folder`.
fn name(scope: &Scope) -> String {
    match scope {
        Scope::Argument { name, .. } => format!("args.{name}"),
        _ => "folder".to_owned(),
    }
}

/// Says why a grant has lapsed. While the files do not load that cannot be told, and every grant is shown.
fn lapses(globals: &Globals) -> impl Fn(&Grant) -> Option<&'static str> {
    let host = globals.files().ok().and_then(|files| Host::open(Options::new(files)).ok());
    let snapshot = host.map(|host| host.snapshot());
    move |grant| snapshot.as_ref()?.why_lapsed(grant)
}

async fn grants(globals: &Globals, store: &Reader, format: Format) -> Result {
    #[derive(Serialize)]
    struct Listed {
        #[serde(flatten)]
        grant: Grant,
        allows: String,
    }
    let (mut listed, why_lapsed) = (Vec::new(), lapses(globals));
    for grant in store.grants().await? {
        let allows = grant::describe(&grant);
        match why_lapsed(&grant) {
            Some(why) => note!("Grant {} covers nothing, because {why}. It was: {allows}.", grant.id),
            None => listed.push(Listed { grant, allows }),
        }
    }
    if format.json {
        return terminal::json(&listed);
    }
    if listed.is_empty() {
        note!("Nothing is remembered. No timed grant is in force.");
        return Ok(());
    }
    for Listed { grant, allows } in &listed {
        let (given, ends) = (units::relative(grant.created), grant::ends(grant));
        let about = format!("for {}, given by {} {given}, ends {ends}", grant.principal, grant.by);
        say!("{}  {}", Tone::Strong.paint(&grant.id), Tone::Dim.paint(about));
        say!("  {allows}.");
    }
    terminal::next("`hostward approvals revoke ID` ends one");
    Ok(())
}
