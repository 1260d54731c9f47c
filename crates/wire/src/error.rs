use serde::{Deserialize, Serialize};

use crate::json::{self, Raw};

/// The `error` member of a JSON-RPC response. It has no `Display`: a peer's message is its own text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RpcError {
    /// One of [`code`], or a peer's own.
    pub code: i64,
    /// A sentence about the failure.
    #[serde(default)]
    pub message: String,
    /// Details, whose shape depends on the code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Raw>,
}

impl RpcError {
    /// An error with no details.
    pub fn new(code: i64, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    /// The same error with details.
    #[must_use]
    pub fn with_data<T: Serialize + ?Sized>(self, data: &T) -> Self {
        Self { data: Some(json::raw(data)), ..self }
    }

    /// Whether only a 2026-07-28 peer sends this code, which makes it proof of the era.
    pub fn is_modern(&self) -> bool {
        matches!(self.code, code::HEADER_MISMATCH | code::MISSING_CAPABILITY | code::UNSUPPORTED_VERSION)
    }
}

/// Error codes of JSON-RPC 2.0 and MCP.
pub mod code {
    /// The text is not JSON.
    pub const PARSE_ERROR: i64 = -32700;
    /// The JSON is not a JSON-RPC message.
    pub const INVALID_REQUEST: i64 = -32600;
    /// The method is unknown.
    pub const METHOD_NOT_FOUND: i64 = -32601;
    /// The parameters are wrong, or name something unknown.
    pub const INVALID_PARAMS: i64 = -32602;
    /// The receiver failed.
    pub const INTERNAL_ERROR: i64 = -32603;
    /// Legacy revisions only: the resource is unknown.
    pub const RESOURCE_NOT_FOUND: i64 = -32002;
    /// A mirrored header is missing, malformed or differs from the body.
    pub const HEADER_MISMATCH: i64 = -32020;
    /// The request needs a client capability that it did not declare.
    pub const MISSING_CAPABILITY: i64 = -32021;
    /// The protocol revision is not supported.
    pub const UNSUPPORTED_VERSION: i64 = -32022;
    /// 2025-11-25 only: the person must visit a URL first.
    pub const URL_ELICITATION_REQUIRED: i64 = -32042;
}
