use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Projection, RuleError};

/// The operator's rules for what one tool, resource or prompt may put into context.
#[derive(Debug, Clone)]
pub struct Boundary {
    /// Whose text this is.
    pub trust: Trust,
    /// Which fields survive. Without one, everything passes as text.
    pub projection: Option<Arc<Projection>>,
    /// What the model sees of an error.
    pub errors: Errors,
    /// Bytes of text in one result; the excess goes behind a handle.
    pub max_result: usize,
    /// Whether what is returned is confidential.
    pub secret: bool,
    /// For a resource: how old its `lastModified` may be.
    pub max_age: Option<Duration>,
}

impl Boundary {
    /// The default `max_result`, 1 MB.
    pub const DEFAULT_MAX_RESULT: usize = 1_000_000;
}

impl Default for Boundary {
    fn default() -> Self {
        Self {
            trust: Trust::default(),
            projection: None,
            errors: Errors::default(),
            max_result: Self::DEFAULT_MAX_RESULT,
            secret: false,
            max_age: None,
        }
    }
}

/// Whose text a server returns.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Trust {
    /// Third parties may have written it: it is cleaned, and it taints.
    #[default]
    Untrusted,
    /// The operator's own: it passes unchanged but for secrets, and never taints.
    Trusted,
}

impl Trust {
    /// The spelling in the config and the record.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Untrusted => "untrusted",
            Self::Trusted => "trusted",
        }
    }
}

impl FromStr for Trust {
    type Err = RuleError;

    fn from_str(word: &str) -> Result<Self, RuleError> {
        [Self::Untrusted, Self::Trusted].into_iter().find(|trust| trust.as_str() == word).ok_or_else(|| {
            RuleError::new(format!("{word:?} is not a level of trust"), r#"write "untrusted" or "trusted""#)
        })
    }
}

/// What the model sees of a server's error, or of a result that the boundary cannot use.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Errors {
    /// Withheld under a projection; otherwise an error passes as cleaned text.
    #[default]
    #[serde(skip)]
    Auto,
    /// Cleaned text, which taints.
    Text,
    /// A handle to the text.
    Handle,
}

impl FromStr for Errors {
    type Err = RuleError;

    fn from_str(word: &str) -> Result<Self, RuleError> {
        match word {
            "text" => Ok(Self::Text),
            "handle" => Ok(Self::Handle),
            _ => Err(RuleError::new(
                format!("{word:?} is not a way to treat errors"),
                r#"write "text" or "handle", or leave the key out"#,
            )),
        }
    }
}
