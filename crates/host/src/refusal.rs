//! The ways in which a request ends without a server's result, and the words that a model is given for each.
//!
//! No sentence here may quote a server, or an argument's value.

use std::fmt;
use std::time::Duration;

use hostward_client::Fault;
use hostward_content::Outcome;
use hostward_judge::Reason;
use hostward_rules::ServerName;
use hostward_rules::arguments::ArgumentError;
use hostward_rules::catalog::Missing;
use hostward_rules::uri::Closed;
use hostward_store::Status;
use hostward_wire::Capabilities;

pub(crate) type Flow<T> = Result<T, Stop>;

#[derive(Debug)]
pub(crate) enum Stop {
    /// A rule ended it.
    Refused(Box<Refusal>),
    /// It names nothing that can be used, or the caller lacks something. It is a JSON-RPC error.
    Invalid(Box<Invalid>),
    /// The connection gave no answer. Its error names the method and the server.
    Connection(hostward_client::Error),
    /// There is no answer for another reason, which this sentence gives.
    Failed(String),
}

/// The rule that ended a request, with what its sentence needs.
#[derive(Debug)]
pub(crate) enum Refusal {
    Judged(Reason),
    Arguments(ArgumentError),
    Schema(String),
    /// `hide` lists the tool that has this name on the command line.
    Hidden(String),
    UnknownHandle,
    /// The handle came from this server, which has a gateway of its own.
    ForeignHandle(String),
    MisplacedHandle,
    RevealOnly,
    TooLargeExpanded,
    Drift {
        name: String,
        server: ServerName,
    },
    Vanished {
        name: String,
        server: ServerName,
    },
    Rate {
        server: ServerName,
        wait: Duration,
    },
    TooManyCalls {
        server: ServerName,
        max: usize,
    },
    MayRequest {
        server: ServerName,
        forbidden: Capabilities,
    },
    RequireUnread {
        tool: String,
    },
    NotARead {
        tool: String,
    },
    Store(hostward_store::Error),
    /// The question waits in the queue under this approval.
    Held(Reason, String),
    /// It was approved under a config that has since been replaced.
    Reloaded(Reason),
    /// One of those two, about answers to a server that has the call already.
    AnswersHeld(Box<Refusal>),
    NobodyToAsk(Reason),
    /// It would need an approval, and a subscription cannot wait for one.
    Subscribe,
    ApprovalDenied,
    ApprovalExpired,
    ApprovalUsed,
    /// It was held because the same write may have run, and that one did.
    AlreadyDone,
    /// A person's answer could not be applied.
    Approval(String),
    Running,
    OutcomeUnknown {
        operation: String,
        cause: Stop,
    },
}

/// What is wrong with a request itself.
#[derive(Debug)]
pub(crate) enum Invalid {
    UnknownName {
        what: &'static str,
        why: Missing,
    },
    NothingToComplete,
    ClosedPrompt,
    ClosedResource {
        uri: String,
        why: Closed,
    },
    AmbiguousResource {
        uri: String,
        servers: Vec<ServerName>,
    },
    /// A parameter, in a sentence that says what it must be.
    Params(&'static str),
    StateExpired,
    StateForeign,
    StateUsed,
    StateNotHere,
    UnknownTask,
    TaskRefused,
    Capability {
        server: ServerName,
        needs: Capabilities,
    },
    TooManySubscriptions(usize),
}

impl Stop {
    pub(crate) fn failed(sentence: impl Into<String>) -> Self {
        Self::Failed(sentence.into())
    }

    /// A setting of the server's cannot be used. `cause` is for the operator.
    pub(crate) fn misconfigured(server: &str, cause: &str) -> Self {
        tracing::error!("{cause}");
        Self::Failed(format!(
            "Server \"{server}\" cannot be started with its settings. Ask the user to run `hostward doctor`."
        ))
    }

    /// The rule's name, if it was turned down rather than held or failed.
    pub(crate) fn denied_by(&self) -> Option<&'static str> {
        match self {
            Self::Refused(refusal) => (refusal.outcome() == Outcome::Denied).then(|| refusal.rule()),
            Self::Invalid(invalid) => Some(invalid.rule()),
            Self::Connection(_) | Self::Failed(_) => None,
        }
    }

    pub(crate) fn status(&self) -> Status {
        match self {
            Self::Refused(refusal) => match refusal.outcome() {
                Outcome::Denied => Status::Denied,
                Outcome::Pending => Status::Pending,
                Outcome::Unknown => Status::Unknown,
                Outcome::Unverified => Status::Unverified,
            },
            Self::Invalid(_) => Status::Denied,
            Self::Connection(error) if matches!(error.fault(), Fault::Timeout) => Status::Timeout,
            Self::Connection(_) | Self::Failed(_) => Status::Failed,
        }
    }

    pub(crate) fn needs_login(&self) -> bool {
        matches!(self, Self::Connection(error) if matches!(error.fault(), Fault::Login { .. }))
    }

    /// The sentence for `principal`. A failure starts with the `place` where it happened, unless it names that itself.
    pub(crate) fn sentence(&self, place: Option<&str>, principal: &str) -> String {
        match (self, place) {
            (Self::Connection(error), _) if self.needs_login() => format!(
                "{error}. The call did not run. Ask the user to run {} where Hostward runs, then repeat it.",
                crate::login::command(error.server(), principal)
            ),
            (_, Some(place)) if self.lacks_a_place() => format!("{place} failed: {self}"),
            _ => self.to_string(),
        }
    }

    fn lacks_a_place(&self) -> bool {
        match self {
            Self::Failed(_) => true,
            Self::Connection(_) => false,
            Self::Refused(it) => {
                matches!(&**it, Refusal::OutcomeUnknown { cause, .. } if !matches!(cause, Self::Connection(_)))
            }
            Self::Invalid(it) => {
                matches!(**it, Invalid::Capability { .. } | Invalid::UnknownTask | Invalid::TaskRefused)
            }
        }
    }
}

impl Refusal {
    /// Its name in `_meta` and in the record. These never change.
    pub(crate) fn rule(&self) -> &'static str {
        match self {
            Self::Judged(reason)
            | Self::Held(reason, _)
            | Self::Reloaded(reason)
            | Self::NobodyToAsk(reason) => reason.id(),
            Self::AnswersHeld(held) => held.rule(),
            Self::Arguments(_) => "arguments",
            Self::Schema(_) => "schema",
            Self::Hidden(_) => "hide",
            Self::UnknownHandle | Self::ForeignHandle(_) | Self::MisplacedHandle | Self::RevealOnly => {
                "handle"
            }
            Self::TooLargeExpanded => "max_message",
            Self::Drift { .. } => "drift",
            Self::Vanished { .. } => "vanished",
            Self::Rate { .. } => "rate",
            Self::TooManyCalls { .. } => "max_queued_calls",
            Self::MayRequest { .. } => "may_request",
            Self::RequireUnread { .. } => "require",
            Self::NotARead { .. } => "no-effect",
            Self::Store(hostward_store::Error::Limit { name, .. }) => name,
            Self::Store(_) => "store",
            Self::Subscribe => "subscribe",
            Self::ApprovalDenied => "approval-denied",
            Self::ApprovalExpired => "approval-expired",
            Self::ApprovalUsed => "approval-used",
            Self::AlreadyDone => "already-done",
            Self::Approval(_) => "approval",
            Self::Running => "running",
            Self::OutcomeUnknown { .. } => "outcome-unknown",
        }
    }

    pub(crate) fn outcome(&self) -> Outcome {
        match self {
            Self::Held(..) | Self::Reloaded(_) | Self::AnswersHeld(_) | Self::Running => Outcome::Pending,
            Self::OutcomeUnknown { .. } => Outcome::Unknown,
            _ => Outcome::Denied,
        }
    }

    /// The cause and the next step, without the rule's name or a final full stop.
    pub(crate) fn why(&self) -> String {
        match self {
            Self::Judged(reason) => reason.why(),
            Self::Arguments(error) => error.to_string(),
            Self::Schema(violations) => format!("the arguments do not fit the tool's schema: {}", violations.trim_end_matches('.')),
            Self::Hidden(name) => format!(
                "this tool was hidden to save context. Ask the user to bring it back with `hostward trim --restore {name}`"
            ),
            Self::UnknownHandle => "a handle has expired, or belongs to another conversation. Repeat the read that gave it".into(),
            Self::ForeignHandle(server) => format!("this handle came from the server {server}. Reveal it with that server's own tool"),
            Self::MisplacedHandle => "a handle stands in an argument that is not declared as content or a target, where \
                                      it would not be expanded. Reveal it and pass the text, or ask the user to list \
                                      the argument under `content`".into(),
            Self::RevealOnly => "this handle stands for a whole result, and cannot be passed to a tool. Reveal the \
                                 part that you need, and pass its text".into(),
            Self::TooLargeExpanded => "with its handles expanded, the call is too large".into(),
            Self::Drift { name, server } => format!(
                "{name} has changed since it was approved, on server \"{server}\". Ask the user to review it with \
                 `hostward pin {server}`"
            ),
            Self::Vanished { name, server } => format!(
                "{name} is no longer offered by server \"{server}\". Ask the user to review it with `hostward pin {server}`"
            ),
            Self::Rate { server, wait } => format!(
                "server \"{server}\" has reached its `rate` limit. Try again in {} s",
                wait.as_secs() + 1
            ),
            Self::TooManyCalls { server, max } => format!(
                "limits.max_queued_calls ({max}) is reached on server \"{server}\", so this was not sent. Try again \
                 when some of its calls have ended"
            ),
            Self::MayRequest { server, forbidden } => format!(
                "server \"{server}\" asked for {}. The user can list that under `may_request` in Hostward's config",
                names(*forbidden)
            ),
            Self::RequireUnread { tool } => format!("{tool} could not be read, so this was not sent. Try again later"),
            Self::NotARead { tool } => format!(
                "{tool} is not declared with effect = \"read\". If it only reads, put that line in its table under \
                 [servers.NAME.tools] in Hostward's config"
            ),
            Self::Store(error) => error.to_string(),
            Self::Held(reason, approval) => format!(
                "{}. Nothing was sent. Ask the user to answer approval {approval} in `hostward approvals list` or the \
                 console, then repeat this call with the same arguments",
                reason.why()
            ),
            Self::Reloaded(_) => "This call was approved, but Hostward's config changed while it waited. Nothing was \
                                  sent. Repeat it with the same arguments".into(),
            Self::AnswersHeld(held) => format!(
                "The server has the call, and waits for answers that were not sent: {}. Repeat the request with the \
                 same requestState and inputResponses",
                match &**held {
                    Self::Held(reason, approval) => format!(
                        "{}. Ask the user to answer approval {approval} in `hostward approvals list` or the console",
                        reason.why()
                    ),
                    _ => "Hostward's config changed while they waited".into(),
                }
            ),
            Self::NobodyToAsk(reason) => format!(
                "{}, and no person could be asked. The user can add \"queue\" to `via` under [approvals] in \
                 Hostward's config{}",
                reason.why(),
                match reason {
                    Reason::UnvouchedTarget(_) | Reason::UnvouchedLink(_) => ", or list it under [vouch]",
                    _ => "",
                }
            ),
            Self::Subscribe => "only a resource that can be read without an approval can be subscribed to".into(),
            Self::ApprovalDenied => "a person declined this call. Do not repeat it".into(),
            Self::ApprovalExpired => "its approval has expired. Repeat the call to ask again".into(),
            Self::ApprovalUsed => "its approval has been used or withdrawn, so this was not sent. If it should run \
                                   again, repeat the call to ask again".into(),
            Self::AlreadyDone => "the identical call that was sent before has taken effect, so this one was not sent. \
                                  Do not repeat it".into(),
            Self::Approval(why) => why.clone(),
            Self::Running => "An identical call is still running, so this one was not sent. Repeat it later to get \
                              that call's result".into(),
            Self::OutcomeUnknown { operation, cause } => format!(
                "{}. It may have taken effect, so its outcome is unknown. Do not work around this: ask the user to \
                 check, and to settle it with `hostward operations resolve {operation}`",
                cause.to_string().trim_end_matches('.')
            ),
        }
    }
}

impl Invalid {
    fn rule(&self) -> &'static str {
        match self {
            Self::UnknownName { .. } | Self::NothingToComplete => "unknown-name",
            Self::ClosedPrompt | Self::ClosedResource { .. } => "closed",
            Self::AmbiguousResource { .. } => "ambiguous",
            Self::Params(_) => "arguments",
            Self::StateExpired | Self::StateForeign | Self::StateUsed | Self::StateNotHere => "request-state",
            Self::UnknownTask | Self::TaskRefused => "task",
            Self::Capability { .. } => "capability",
            Self::TooManySubscriptions(_) => "subscribe",
        }
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(refusal) => refusal.fmt(f),
            Self::Invalid(invalid) => invalid.fmt(f),
            Self::Connection(error) => error.fmt(f),
            Self::Failed(sentence) => f.write_str(sentence),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Judged(reason) => reason.fmt(f),
            Self::Held(..) => write!(f, "Held by the rule `{}`: {}.", self.rule(), self.why()),
            Self::Reloaded(_) | Self::AnswersHeld(_) | Self::Running | Self::OutcomeUnknown { .. } => {
                write!(f, "{}.", self.why())
            }
            _ => write!(f, "Refused by the rule `{}`: {}.", self.rule(), self.why()),
        }
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const AGAIN: &str = "Make the request again without it.";
        match self {
            Self::UnknownName { what, why } => write!(f, "Unknown {what}: {why}"),
            Self::NothingToComplete => f.write_str("No open prompt or resource template has this name."),
            Self::ClosedPrompt => f.write_str(
                "This prompt is closed. The user can open it with a [servers.NAME.prompts.\"…\"] table in Hostward's \
                 config.",
            ),
            Self::ClosedResource { why, .. } => write!(f, "This resource cannot be read: {why}."),
            Self::AmbiguousResource { servers, .. } => write!(
                f,
                "It is unclear which server this resource belongs to ({}). The user can narrow their `resources` \
                 patterns.",
                servers.iter().map(ServerName::as_str).collect::<Vec<_>>().join(", ")
            ),
            Self::Params(sentence) => f.write_str(sentence),
            Self::StateExpired => write!(f, "The requestState has expired. {AGAIN}"),
            Self::StateForeign => write!(f, "The requestState was altered, or belongs to another request or caller. {AGAIN}"),
            Self::StateUsed => f.write_str("This requestState has been used, or has expired. The call was not sent again."),
            Self::StateNotHere => f.write_str(
                "The call that this requestState belongs to is not waiting here: it was answered already, or has \
                 expired, or is held by another Hostward process. It was not sent again.",
            ),
            Self::UnknownTask => f.write_str("Unknown task."),
            Self::TaskRefused => f.write_str("The server does not know this task, or refused the request."),
            Self::Capability { server, needs } => write!(
                f,
                "Server \"{server}\" needs the client capability {}, which this client lacks.",
                names(*needs)
            ),
            Self::TooManySubscriptions(limit) => write!(f, "A client can have at most {limit} subscriptions."),
        }
    }
}

fn names(capabilities: Capabilities) -> String {
    capabilities.names().collect::<Vec<_>>().join(", ")
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(Box::new(refusal))
    }
}

impl From<Invalid> for Stop {
    fn from(invalid: Invalid) -> Self {
        Self::Invalid(Box::new(invalid))
    }
}

impl From<Reason> for Stop {
    fn from(reason: Reason) -> Self {
        Refusal::Judged(reason).into()
    }
}

impl From<hostward_store::Error> for Stop {
    fn from(error: hostward_store::Error) -> Self {
        tracing::error!("{error}");
        Refusal::Store(error).into()
    }
}

impl From<hostward_client::Error> for Stop {
    fn from(error: hostward_client::Error) -> Self {
        Self::Connection(error)
    }
}
