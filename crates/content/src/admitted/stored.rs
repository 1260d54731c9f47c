//! Keeping a result that could not be delivered, so that a repeat of the call can collect it.

use hostward_wire::RpcError;
use hostward_wire::json::Raw;
use serde::{Deserialize, Serialize};

use super::{Admitted, Facts, Label, Token};

const VERSION: u32 = 1;

/// A stored result that this version cannot read.
#[derive(Debug, thiserror::Error)]
#[error("the stored result is damaged, or was written by another version of Hostward")]
pub struct RestoreError;

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    body: Result<Raw, RpcError>,
    is_error: bool,
    label: Label,
    tokens: Vec<Token>,
}

impl Admitted {
    /// The body with its label and tokens, as text. Its handles are not included: the host has stored those.
    pub fn to_stored(&self) -> String {
        let stored = Stored {
            version: VERSION,
            body: self.body.clone(),
            is_error: self.is_error,
            label: self.facts.label,
            tokens: self.facts.tokens.clone(),
        };
        serde_json::to_string(&stored).unwrap_or_default()
    }

    /// Reads what [`Admitted::to_stored`] wrote.
    pub fn restore(stored: &str) -> Result<Self, RestoreError> {
        match serde_json::from_str(stored) {
            Ok(Stored { version: VERSION, body, is_error, label, tokens }) => {
                Ok(Self::new(body, is_error, Facts { label, tokens, ..Facts::default() }))
            }
            _ => Err(RestoreError),
        }
    }
}
