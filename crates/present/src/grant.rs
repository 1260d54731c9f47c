//! What a grant allows and where, and what follows from an answer.

use std::time::Duration;

use hostward_content::visible_line;
use hostward_judge::Scope;
use hostward_rules::targets::HostPort;
use hostward_store::{Approval, ApprovalState, Grant, Question, Remember};
use serde::Deserialize;

use crate::units::relative;

/// The longest that an answer is remembered for a conversation. Nothing tells when one has ended.
pub const CONVERSATION: Duration = Duration::from_hours(24);
/// How long it is remembered where the caller's conversations cannot be told apart.
pub const NO_CONVERSATION: Duration = Duration::from_hours(1);

/// The label of the choice `once`.
pub const ONCE: &str = "Once: only this exact call runs";

/// The label of a choice of `remember` that gives `scopes` for a call of `tool`.
pub fn label(
    remember: Remember,
    has_conversation: bool,
    project: Option<&str>,
    server: &str,
    tool: &str,
    scopes: &[Scope],
) -> String {
    let when = match remember {
        Remember::Once => return ONCE.to_owned(),
        Remember::Conversation if has_conversation => "For this conversation, up to a day".to_owned(),
        Remember::Conversation => "For an hour".to_owned(),
        Remember::Project => "In the project".to_owned(),
        Remember::Always => "Always".to_owned(),
    };
    let allowed: Vec<_> = scopes.iter().map(|scope| allows(server, tool, scope)).collect();
    let waiver = "This waives the guarantee: text that the model reads could then trigger such calls";
    // Claude Code shows only a label's start, which a folder's name would fill.
    let folder = project.filter(|_| remember == Remember::Project).map(|it| format!(". The project is {it}"));
    visible_line(&format!("{when}: {}. {waiver}{}", allowed.join("; "), folder.unwrap_or_default()))
        .into_owned()
}

/// What a stored grant allows, and where.
pub fn describe(grant: &Grant) -> String {
    let place = match (&grant.bounds.project, &grant.bounds.conversation) {
        (Some(project), _) => format!("In the project {project}"),
        (_, Some(context)) => format!("In the context {context}"),
        _ => "Everywhere".to_owned(),
    };
    let allowed = match Scope::deserialize(&grant.scope) {
        Ok(scope) => allows(&grant.server, &grant.tool, &scope),
        Err(_) => "nothing here, since a newer Hostward gave it".to_owned(),
    };
    visible_line(&format!("{place}: {allowed}")).into_owned()
}

/// `in 59m`, or `when revoked`.
pub fn ends(grant: &Grant) -> String {
    if grant.runs_out() { relative(grant.expires) } else { "when revoked".to_owned() }
}

/// What follows from an approval.
pub fn after_approval(held: &Approval) -> String {
    format!(
        "It runs once: now if its caller still waits, else if it is repeated before the approval expires {}.",
        relative(held.expires)
    )
}

/// What follows from a denial.
pub fn after_denial(held: &Approval) -> String {
    format!(
        "It will not run. A client's repeats of it are refused until the denial expires {}.",
        relative(held.expires)
    )
}

/// One line that tells a denied call from others of the same tool. It is safe to print.
pub fn denied_call(question: &Question) -> String {
    const MAX_BYTES: usize = 160;
    let (Question { tool, server, arguments, .. }, end) =
        (question, question.arguments.floor_char_boundary(MAX_BYTES));
    let cut = if end < arguments.len() { "…" } else { "" };
    visible_line(&format!("{tool} on \"{server}\" with {}{cut}", &arguments[..end])).into_owned()
}

/// What follows from taking an answer back, given the question as it then stands.
pub fn after_taking_back(held: &Approval) -> &'static str {
    match held.state {
        ApprovalState::Pending => "The answer is taken back, and the call waits for another.",
        _ => "The answer is taken back. A repeat of the call is judged anew.",
    }
}

fn allows(server: &str, tool: &str, scope: &Scope) -> String {
    match scope {
        Scope::Host(HostPort { host, port }) => {
            format!("\"{server}\" may open pages at {host}:{port} without asking, and do anything else there")
        }
        Scope::Local(_) => {
            "every server may edit files, commit and click in its browser without asking. Protected files, such \
             as .env, still ask. A file watcher or a build can run an edited file at once"
                .to_owned()
        }
        _ => format!("{tool} on \"{server}\" may run without asking {scope}"),
    }
}
