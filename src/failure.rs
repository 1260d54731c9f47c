//! How a command ends when it does not succeed.

use std::fmt::Display;
use std::process::ExitCode;

use hostward_content::visible;
use hostward_rules::ConfigError;
use miette::Diagnostic;

use crate::terminal::{self, Tone};

pub(crate) type Result<T = (), E = Failure> = std::result::Result<T, E>;

/// A message says what happened and ends with the next step. It may quote others: it is made visible.
#[derive(Debug)]
pub(crate) enum Failure {
    /// A refusal or a failure: exit 1.
    Failed(String),
    /// The command has shown its refusal or finding already: exit 1.
    Shown,
    /// Bad usage, or a setting that cannot be used: exit 2.
    Usage(String),
    /// A file with problems to underline: exit 2.
    Config(Box<ConfigError>),
    /// The same, for the policy file.
    Policy(Box<dyn Diagnostic + Send + Sync>),
    /// Ctrl-C: exit 130, as a shell expects.
    Interrupted,
}

impl Failure {
    pub(crate) fn failed(message: impl Display) -> Self {
        Self::Failed(message.to_string())
    }

    pub(crate) fn usage(message: impl Display) -> Self {
        Self::Usage(message.to_string())
    }

    /// The message alone, for JSON.
    pub(crate) fn message(&self) -> Option<String> {
        match self {
            Self::Failed(message) | Self::Usage(message) => Some(message.clone()),
            Self::Config(error) => Some(error.to_string()),
            Self::Policy(error) => Some(error.to_string()),
            Self::Shown | Self::Interrupted => None,
        }
    }

    /// Tells the operator, and gives the exit status.
    pub(crate) fn report(self) -> ExitCode {
        match &self {
            Self::Failed(message) | Self::Usage(message) => {
                note!("{} {}", Tone::Bad.paint("error:"), visible(message));
            }
            Self::Config(error) => error.problems().for_each(|problem| terminal::underline(problem)),
            Self::Policy(error) => terminal::underline(&**error),
            Self::Shown | Self::Interrupted => {}
        }
        ExitCode::from(match self {
            Self::Failed(_) | Self::Shown => 1,
            Self::Usage(_) | Self::Config(_) | Self::Policy(_) => 2,
            Self::Interrupted => 130,
        })
    }
}

impl From<ConfigError> for Failure {
    fn from(error: ConfigError) -> Self {
        Self::Config(Box::new(error))
    }
}

impl From<hostward_store::Error> for Failure {
    fn from(error: hostward_store::Error) -> Self {
        use hostward_store::Error::{SecretName, Url};
        match error {
            SecretName(_) | Url => Self::usage(error),
            _ => Self::failed(error),
        }
    }
}

impl From<hostward_host::Error> for Failure {
    fn from(error: hostward_host::Error) -> Self {
        use hostward_host::Error::{Config, File, Lock, NoConfig, NoHome, Policy, Setting, Store};
        match error {
            Config(error) => error.into(),
            Policy(error) => Self::Policy(Box::new(error)),
            Store(error) => error.into(),
            NoConfig(_) | NoHome | File { .. } | Lock { .. } | Setting(_) => Self::usage(error),
            _ => Self::failed(error),
        }
    }
}

impl From<hostward_import::Error> for Failure {
    fn from(error: hostward_import::Error) -> Self {
        use hostward_import::Error::{Config, NoSuchServer, ServerExists, Unreadable, Unrecognised};
        match error {
            Config(error) => Self::Config(error),
            NoSuchServer(_) | ServerExists(_) | Unreadable { .. } | Unrecognised { .. } => Self::usage(error),
            _ => Self::failed(error),
        }
    }
}
